"""Reading JSON and JSON Lines: a whole input, or a span of a file's lines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, BinaryIO

from jsonvalue.advice import Advice
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.json.wrappers import find_records, wrapper_note
from jsonvalue.io.encoding import BYTE_ORDER_MARK
from jsonvalue.io.files import StoredFile, input_changed
from jsonvalue.io.raw_errors import Position
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import SourceReader, StreamInfo
from jsonvalue.reading.batches import Batch, IndexedBatch
from jsonvalue.reading.delimited import looks_like_lines
from jsonvalue.reading.diagnosis import number_prefix_hint
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.push import CHUNK_SIZE, INDEXED_CHUNK_SIZE
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.sinks import IndexSink, RecordSink, TreeSink

_BLOCK_SIZE = 64 * 1024


class JsonReader(FormatReader):
    needs_file = False
    restarts_line_numbers = True

    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        return self._noting_wrapper(TreeSink(read_plan(self.settings.options)), keep_raw)

    def _indexed_batches(
        self, keep_raw: bool, keep_spelling: bool
    ) -> Iterator[Batch | IndexedBatch]:
        plan = read_plan(self.settings.options)
        return self._noting_wrapper(IndexSink(plan) if plan.indexes else TreeSink(plan), keep_raw)

    def _noting_wrapper(self, sink: TreeSink, keep_raw: bool) -> Iterator[Any]:
        """Yield the sink's batches. If the input is one object, note the path to records."""
        records_at = None
        for batch in self.read(sink, keep_raw=keep_raw):
            if not self.summary.count and self.settings.notes_lone_object:
                first = batch.run.tree(0) if type(batch) is IndexedBatch else batch.values[0]
                records_at = find_records(first)
            yield batch
        if records_at is not None and self.summary.top_level == "document":
            self.summary.note = wrapper_note(records_at)

    def read(
        self, sink: RecordSink, *, keep_raw: bool = False, whole: bool = False
    ) -> Iterator[Any]:
        """Yield what a sink makes of the records. `whole` makes a top-level array one record."""
        settings, summary = self.settings, self.summary
        with ExitStack() as stack:
            takes_large_chunks = sink.plan.indexes and type(sink) is not TreeSink
            chunks, stream = self._open(stack, INDEXED_CHUNK_SIZE if takes_large_chunks else None)
            reader = RecordPushReader(
                sink,
                stream,
                settings.at,
                framing="lines" if self.partition.span or self._is_named_lines() else None,
                on_error=self.on_error,
                keep_raw=keep_raw,
                null_is_empty=settings.null_is_empty,
                whole=whole,
            )
            with self._ending_at_known_error():
                for result in reader.read_all(chunks):
                    summary.is_sequence = reader.selector.many
                    summary.met_array = reader.selector.met_array or reader.top_level == "array"
                    yield result
        summary.top_level, summary.is_sequence = reader.top_level, reader.selector.many
        is_unframed = reader.framing == "auto" and settings.at is None
        if self.partition.span:
            summary.path_progress = reader.selector.progress
        elif reader.left_events_unread:
            summary.note = Advice("the events after [DONE] were not read")
        elif is_unframed and (hint := number_prefix_hint(reader.opening.lstrip())):
            summary.note = Advice("a line gives more than one record, since ", hint)

    def _open(self, stack: ExitStack, size: int | None) -> tuple[Iterator[bytes | str], StreamInfo]:
        source, span = self.partition.source, self.partition.span
        if isinstance(source, RecordedStream):
            return source.chunks(), source.source.info()
        if span and isinstance(source, StoredFile):
            stream = StreamInfo(
                "utf-8",
                may_be_compressed=False,
                start=Position(self._line_span[0], 1, 1),
                is_partial=True,
                reread=partial(source.read_range, size=_BLOCK_SIZE),
                chunk_size=size,
            )
            return source.read_range(*self._line_span, size or CHUNK_SIZE), stream
        whole = self.source_reader()
        return stack.enter_context(whole.opened()), whole.info()._replace(chunk_size=size)

    def source_reader(self) -> SourceReader:
        partition = self.partition
        return SourceReader(
            self._whole_source(),
            self.settings.options,
            is_lines=partition.format == "jsonl" or (None if partition.by_name else False),
            on_progress=self.on_progress,
        )

    def _is_named_lines(self) -> bool:
        """Say whether the caller, and not just the file's name, says JSON Lines."""
        is_given = self.partition.format == "jsonl" and not self.partition.by_name
        return is_given and self.settings.options.framing == "auto"

    @cached_property
    def _line_span(self) -> tuple[int, int]:
        """The offsets around the whole lines that start in the partition's span."""
        assert self.partition.span and isinstance(self.partition.source, StoredFile)
        start, end = self.partition.span
        with self.partition.source.open() as file:
            if file.seek(0, 2) < end:
                raise input_changed()
            start = start and _line_start(file, start, end)
            return (start, _line_start(file, end, None)) if start < end else (end, end)

    def split(self, size: int) -> list[Partition]:
        """Cut at any byte: each span's reader finds its own first line."""
        partition, framing = self.partition, self.settings.options.framing
        may_be_lines = framing == "lines" or (framing == "auto" and partition.format == "jsonl")
        head = self._plain_head() if may_be_lines else b""
        is_sure = framing == "lines" or self._is_named_lines()
        if not (head and (is_sure or looks_like_lines(head.removeprefix(BYTE_ORDER_MARK), True))):
            return [partition]
        assert isinstance(partition.source, StoredFile)
        end = partition.source.version().size
        return [partition._replace(span=(at, min(at + size, end))) for at in range(0, end, size)]


def _line_start(file: BinaryIO, offset: int, limit: int | None) -> int:
    """Return the first start of a line from `offset` on, or else the file's end.

    The search gives up once it is past `limit`, so that the spans inside a huge line stay cheap.
    """
    file.seek(offset - 1)
    while (text := file.readline(_BLOCK_SIZE)) and not text.endswith(b"\n"):
        if limit is not None and file.tell() > limit:
            break
    return file.tell()


READER = JsonReader
