"""Python records as a source. They are written as JSON Lines, which every later step can read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, SettingsError
from jsonvalue.io.sources import Source, is_source
from jsonvalue.options import WriterOptions
from jsonvalue.reading.batches import OnError

# One source, a list of them, or Python records.
Sources: TypeAlias = Source | Iterable[object]

_CHUNK_SIZE = 64 * 1024


class PythonRecords(NamedTuple):
    lines: Iterator[bytes]


def sources_in(given: Sources) -> Sequence[object]:
    """A list or a tuple is of sources, unless none of its items is one."""
    if not isinstance(given, list | tuple):
        return [given]
    return given if not given or any(map(is_source, given)) else [iter(given)]


def told_apart(
    source: object, reading: ReadSettings, writer: WriterOptions, on_error: OnError | None
) -> object:
    """Return an iterator of records as PythonRecords. Its first item shows that it is no text."""
    if not isinstance(source, Iterator) or hasattr(source, "read"):
        return source
    first = list(islice(source, 1))
    items = chain(first, source)
    if first and isinstance(first[0], str | bytes | bytearray | memoryview):
        # Its name, if it has one, tells its format.
        return _NamedChunks(items, getattr(source, "name", None) or getattr(source, "path", None))
    if reading.from_format in (None, *JSON_FORMATS):
        return PythonRecords(as_json_lines(items, writer, on_error))
    if first:
        raise SettingsError(f"Python records cannot be read as {reading.from_format}")
    return items


class _NamedChunks(Iterator[object]):
    def __init__(self, chunks: Iterator[object], name: object) -> None:
        self._chunks, self.name = chunks, name

    def __next__(self) -> object:
        return next(self._chunks)


def as_json_lines(
    records: Iterable[object], writer: WriterOptions, on_error: OnError | None
) -> Iterator[bytes]:
    from jsonvalue.writing.plan import write_plan
    from jsonvalue.writing.stream_encoder import encode_slowly

    # The other options, and what becomes of NaN, are left to the job's own writer.
    options = WriterOptions(
        naming=writer.naming,
        default=writer.default,
        max_depth=writer.max_depth,
        non_finite="literal",
    )
    plan, text = write_plan(options).for_lines, bytearray()
    for number, record in enumerate(records):
        try:
            text += plan.encode(record, 0) or encode_slowly(plan, record, (None, number), 0)
        except JsonError as error:
            if on_error is None:
                raise
            on_error(error, b"")
        # After a reject too, so that line numbers stay those of the records.
        text += b"\n"
        if len(text) >= _CHUNK_SIZE:
            yield bytes(text)
            text.clear()
    yield bytes(text)
