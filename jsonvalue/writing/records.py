"""Writing records one at a time, as JSON Lines or as the elements of an array."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from threading import RLock
from time import monotonic
from types import TracebackType
from typing import Self

from jsonvalue.errors import WriteError
from jsonvalue.io.destinations import Destination
from jsonvalue.io.guards import open_json_output
from jsonvalue.io.names import named_format
from jsonvalue.options import WriterOptions
from jsonvalue.value.libraries import is_pydantic_model
from jsonvalue.value.nodes import read_node
from jsonvalue.value.tree import Wrapper, describe
from jsonvalue.writing.buffer import OutputBuffer
from jsonvalue.writing.layout import line_break
from jsonvalue.writing.plan import write_plan
from jsonvalue.writing.stream_encoder import StreamEncoder, encode_slowly

_NOT_RECORDS = (str, bytes, bytearray, Mapping)


def serialize_lines(
    out: Destination,
    records: Iterable[object],
    options: WriterOptions | None = None,
    *,
    append: bool = False,
) -> int:
    """Write each record on a line of its own, and return the bytes before any compression.

    With `append`, a named file grows in place, and keeps the lines from before a failure.
    """
    records = as_records(records)
    encoder = StreamEncoder(write_plan(options).for_lines, whole_lines=True)
    with open_json_output(out, append=append) as sink:
        encoder.buffer.send_all(encoder.write_lines(records), sink)
    return encoder.buffer.taken


def as_records(records: object) -> Iterable[object]:
    """Refuse what iterates over something else: characters, keys, fields or columns."""
    cls = type(records)
    if hasattr(cls, "columns") and hasattr(cls, "shape"):
        raise TypeError(
            f"iterating a {cls.__name__} gives its columns, not its rows; "
            "pass to_dict('records') of pandas, iter_rows(named=True) of polars or to_pylist()"
        )
    if isinstance(records, Wrapper):
        if records._tree_type is list:
            return records._children(read_node)
        found = describe(records._outline())
    elif isinstance(records, Iterable) and not (
        isinstance(records, _NOT_RECORDS) or is_pydantic_model(cls)
    ):
        return records
    else:
        found = f"a value of type {cls.__name__}"
    raise TypeError(f"records must be an iterable of records, not {found}")


class RecordWriter:
    """Writes records as they come: the elements of one array, or JSON Lines.

    It writes lines with `lines=True`, and under a name such as `x.jsonl`.

    Leaving its `with` block by an exception leaves the array open, and a named file as it was.
    """

    _open = False

    def __init__(
        self,
        out: Destination,
        options: WriterOptions | None = None,
        *,
        lines: bool | None = None,
        append: bool = False,
    ) -> None:
        is_named_lines = named_format(out) == "jsonl"
        if is_named_lines and lines is False:
            raise ValueError("the name says JSON Lines, so an array would be read as one record")
        lines = lines or is_named_lines
        if append and not lines:
            raise ValueError("an array cannot be appended to; append=True needs lines=True")
        self._plan = plan = write_plan(options).for_lines if lines else write_plan(options)
        self._lines = lines
        self._depth = 0 if lines else 1
        self._lock = RLock()
        self._encode = plan.encoder_at(self._depth)
        self._depth_left = plan.options.max_depth - self._depth
        # What stands before the next record, before each later one, and after each.
        indent = line_break(plan.options, 1)
        self._before, self._between = (b"", b"") if lines else (b"[" + indent, b"," + indent)
        self._after = plan.newline if lines else b""
        self._buffer = OutputBuffer(plan.options)
        self._count = 0
        self._failed = False
        self._destination = ExitStack()
        self._sink = self._destination.enter_context(open_json_output(out, append=append))
        self._open = True

    def write(self, record: object) -> None:
        """Add a record. If it has no JSON form, none of it is written and the writer can go on."""
        buffer = self._buffer
        with self._lock:
            if not self._open:
                raise self._closed()
            text = self._encode(record, self._depth_left)
            text = text or encode_slowly(self._plan, record, (None, self._count), self._depth)
            # Python handles no signal between these, so Ctrl-C cannot leave half a record.
            data = buffer.data
            data += self._before
            data += text
            data += self._after
            self._before = self._between
            self._count += 1
            may_be_due = len(data) >= buffer.limit or monotonic() >= buffer.deadline
            if may_be_due and buffer.end_record(self._count):
                self._send(flush=False)

    def flush(self) -> None:
        """Pass the records so far to the destination, and flush it."""
        with self._lock:
            if not self._open:
                raise self._closed()
            self._send(flush=True)

    def close(self) -> None:
        """Finish the output. A named file appears now; a file object is flushed and left open."""
        with self._lock:
            if self._failed:
                raise self._closed()
            if not self._open:
                return
            self._open = False
            with self._destination:
                if not self._lines:
                    last = line_break(self._plan.options, 0) if self._count else b"["
                    self._buffer.data += last + b"]" + self._plan.ending
                self._sink.write(self._buffer.take())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        else:
            self._abandon(error)

    def __del__(self) -> None:
        if self._open:
            self._abandon(self._closed())
            warnings.warn("a RecordWriter was never closed", ResourceWarning, 1, self)

    def _send(self, flush: bool) -> None:
        try:
            self._buffer.send(self._sink)
            if flush and not self._buffer.wants_flush:
                self._sink.flush()
        except BaseException as error:
            # Records may be missing now, so the output must never be finished.
            self._failed = True
            self._abandon(error)
            raise

    def _abandon(self, error: BaseException) -> None:
        with self._lock:
            if self._open:
                self._open = False
                try:
                    self._buffer.salvage(self._sink)
                finally:
                    self._destination.__exit__(type(error), error, error.__traceback__)

    def _closed(self) -> ValueError:
        if self._failed:
            return WriteError("the output is incomplete, because an earlier write failed")
        return ValueError("the RecordWriter is closed")
