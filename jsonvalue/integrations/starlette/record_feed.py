"""Turning a body's chunks into typed records, a piece at a time. Any thread may take a turn."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from jsonvalue.codec import Codec
from jsonvalue.errors import ShapeError
from jsonvalue.integrations.starlette.limited_body import (
    LimitedBody,
    check_brackets,
    count_brackets,
)
from jsonvalue.path import WILDCARD, JsonPath, Trail, format_path, parse_path
from jsonvalue.provider.core import Provider, reader_options_of
from jsonvalue.provider.rule_checks import RuleCheck
from jsonvalue.provider.violations import expected_by
from jsonvalue.reading.asynchronous import AsyncBatches, AsyncRecords
from jsonvalue.reading.batches import OnError, each_record
from jsonvalue.value.tree import Tree


class Problem(NamedTuple):
    """An error between two records. It has `raw` if it is one for `on_error`."""

    error: Any
    raw: bytes | None = None


class _Unread(NamedTuple):
    """A source that is never read. Readers recognise JSON Lines by its name."""

    name: str

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield b""


class RecordFeed:
    """`read` puts records and `Problem`s in `ready`, and raises nothing."""

    def __init__(
        self,
        body: LimitedBody,
        types: Provider[Any] | Codec[Any],
        at: JsonPath | None,
        check: RuleCheck | None,
        max_record_bytes: int | None,
        on_error: OnError | None,
    ) -> None:
        ready: deque[Any] = deque()
        self.ready, self.on_error = ready, on_error
        self._body, self._max_record_bytes = body, max_record_bytes
        self._steps, self._count, self.has_ended = parse_path(at or ()), 0, False
        # In the pieces since the last that ended a record.
        self._unfinished_bytes = self._unfinished_brackets = 0
        self._sizes = check.rules.sizes if check else ()
        source = _Unread("body.jsonl" if body.is_lines else "body.json")
        reject = on_error and (lambda error, raw: ready.append(Problem(error, raw)))
        self.records: AsyncRecords[Any]
        if isinstance(types, Codec):
            self.records = types.astream(source, at, on_error=reject)
        elif check is None:
            self.records = types.astream(source, at, validate=True, on_error=reject)
        elif check.rules.is_exact and not (self._sizes and WILDCARD in self._steps[:-1]):
            self.records = _checked_records(types, source, at, check, reject)
        else:
            raise TypeError(
                "a stream cannot check the schema's rules on the whole array, such as uniqueItems; "
                "use read_body, or judge types alone with full=False"
            )

    def read(self, chunk: bytes) -> Iterator[bool]:
        """Yield between pieces, so that the caller can empty `ready`. An empty chunk is the end."""
        reader = self.records._batches.reader
        try:
            for piece in self._body.unpack(chunk, final=not chunk):
                if self.ready:
                    yield True
                self._take(reader.feed(piece))
                if reader.is_finished:
                    break
                if self.ready:
                    self._unfinished_bytes = self._unfinished_brackets = 0
                    continue
                self._unfinished_bytes += len(piece)
                self._unfinished_brackets += count_brackets(piece)
                check_brackets(self._unfinished_brackets, self._max_record_bytes)
                if (limit := self._max_record_bytes) and self._unfinished_bytes > limit:
                    raise HTTPException(413, f"no record ends within {limit:,} bytes")
            if not chunk or reader.is_finished:
                self._take(reader.finish())
                self.has_ended = True
                self._check_count()
        except Exception as error:
            self.ready.append(Problem(error))
            self.has_ended = True

    def _take(self, batches: Iterator[Any]) -> None:
        for batch in batches:
            if self._sizes:
                self._count += len(batch.values)
                self._check_count()
            records = iter(self.records._expand(batch))
            while True:
                try:
                    self.ready.extend(records)
                    break
                except ShapeError as error:
                    # As in any stream, the records go on after one of the wrong shape.
                    self.ready.append(Problem(error))

    def _check_count(self) -> None:
        for keyword, limit in self._sizes:
            is_too_few = keyword == "minItems" and self.has_ended and self._count < limit
            if is_too_few or (keyword == "maxItems" and self._count > limit):
                found = f"an array of {self._count}" + ("" if self.has_ended else " or more")
                raise ShapeError(expected_by(keyword, limit), found, format_path(self._steps))


def _checked_records(
    provider: Provider[Any],
    source: _Unread,
    at: JsonPath | None,
    check: RuleCheck,
    on_error: OnError | None,
) -> AsyncRecords[Any]:
    at, reading, _ = provider._streaming(at, False, on_error)
    # The rules are checked on trees, and not on an index.
    reading["lazy"] = False
    read = provider._reader(check.type)

    def read_checked(raw: Tree, trail: Trail) -> Any:
        check(raw, trail)
        return read(raw, trail)

    batches = AsyncBatches(source, at, reader_options_of(provider), **reading)
    return AsyncRecords(batches, partial(each_record, read_checked, on_error))
