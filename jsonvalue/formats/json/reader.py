"""Reading JSON and JSON Lines: a whole input, or a span of a file's lines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, BinaryIO

from jsonvalue.advice import Advice
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.json.copying import CopyingSink, RecordPart
from jsonvalue.formats.json.wrappers import (
    HEAD_SIZE,
    LARGE_WRAPPER,
    find_records_in_text,
    wrapper_error,
    wrapper_note,
)
from jsonvalue.formats.runs import TextRun, run_of, run_plan, texts_of
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.encoding import BYTE_ORDER_MARK
from jsonvalue.io.files import LocalFile, StoredFile, input_changed
from jsonvalue.io.raw_errors import Position
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import SourceReader, StreamInfo, read_small
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail
from jsonvalue.reading.batches import Reject, Trails, row_trails
from jsonvalue.reading.delimited import looks_like_lines
from jsonvalue.reading.diagnosis import number_prefix_hint
from jsonvalue.reading.frames import Frame, Run, TextFrame
from jsonvalue.reading.plan import ReadPlan, read_plan
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.sinks import RecordSink
from jsonvalue.speedups.framing import LINES, VALUES
from jsonvalue.value.tree import Tree

_BLOCK_SIZE = 64 * 1024


class _BatchSink(RecordSink):
    builds_values = True

    def __init__(self, plan: ReadPlan, partition: Partition) -> None:
        super().__init__(plan)
        self._partition = partition

    def batch_of(self, run: Run, trails: Trails) -> Batch:
        if self.plan.indexes:
            return Batch.of(run, self._partition, trails)
        text_run = TextRun(texts_of(run), run_plan(self.plan.options), run.trees())
        return Batch.of(text_run, self._partition, trails)

    def take_run(self, run: Run, trails: Trails) -> None:
        self.out.append(self.batch_of(run, trails))

    def take_scalar(self, text: bytes, value: Tree, trail: Trail) -> None:
        run = run_of([plain_text(text, self.plan)], run_plan(self.plan.options))
        self.out.append(Batch.of(run, self._partition, (trail,).__iter__, lambda place: text))

    def open(self, parent: Frame, is_object: bool, trail: Trail) -> Frame:
        return TextFrame(parent, is_object, lambda text: self.take_scalar(text, None, trail))


def plain_text(text: bytes, plan: ReadPlan) -> bytes:
    """Take out of valid text the comments, trailing commas and repeated keys that are not read."""
    text = text.strip()
    if text[0] not in b"[{" and b"/" not in text:
        return text
    # `try_utf8` accepts an opening comment, which would then stay in the text.
    if not text.startswith(b"/") and plan.try_utf8(text, True) is not NotImplemented:
        return text
    options = replace(plan.options, encoding="utf-8", framing="auto")
    reader = JsonReader(Partition(text, "json"), ReadSettings(from_format="json", options=options))
    parts = reader.copy(WriterOptions(non_finite="literal"), whole=True)
    return b"".join(part.run.text(0) if type(part) is Batch else part.text for part in parts)


class JsonReader(FormatReader):
    is_table = False

    def batches(self) -> Iterator[Batch | Reject]:
        items = self.read(_BatchSink(read_plan(self.settings.options), self.partition))
        return items if self.settings.on_wrapper == "allow" else self._minding_wrapper(items)

    def copy(self, writer: WriterOptions, whole: bool) -> Iterator[Any]:
        """Like `batches`, but a record that is not at hand in one piece comes as RecordParts.

        They are laid out as `writer` says. `whole` makes a top-level array one record.
        """
        plan = read_plan(self.settings.options)
        sink = CopyingSink(plan, writer, _BatchSink(plan, self.partition).batch_of)
        items = self._in_memory(self.read(sink, whole))
        return items if self.settings.on_wrapper == "allow" else self._minding_wrapper(items)

    def _in_memory(self, items: Iterator[Any]) -> Iterator[Any]:
        """Split a part whose texts are an iterator into parts that hold lists, which pickle."""
        for item in items:
            if type(item) is not RecordPart:
                yield item
            elif isinstance(item.texts, Iterator):
                yield from (RecordPart([text]) for text in item.texts)
            else:
                yield item._replace(in_sequence=self.summary.is_sequence) if item.first else item

    def _minding_wrapper(self, items: Iterator[Any]) -> Iterator[Any]:
        """If the input is one object, say which path has the records that were probably meant."""
        head = bytearray()
        for item in items:
            if type(item) is RecordPart:
                head += item.text
            elif type(item) is Batch and len(item.run) == 1:
                head += (text := item.run.text(0))[:HEAD_SIZE]
                is_large = self.settings.on_wrapper == "refuse_large" and len(text) > LARGE_WRAPPER
                if is_large and (steps := find_records_in_text(head)):
                    if (following := next(items, None)) is None and not self.summary.is_sequence:
                        raise wrapper_error(steps)
                    items = chain([following] if following else [], items)
            yield item
            if type(item) is not RecordPart or item.last or len(head) >= HEAD_SIZE:
                break
        yield from items
        if self.summary.top_level == "document" and (steps := find_records_in_text(head)):
            self.summary.notes.append(wrapper_note(steps))

    def read(self, sink: RecordSink, whole: bool = False) -> Iterator[Any]:
        """Yield what a sink makes of the records, and any Rejects."""
        settings, summary = self.settings, self.summary
        if run := self._scan_small_file(sink):
            summary.is_sequence = self.partition.format == "jsonl" or len(run) > 1
            summary.top_level = "values" if summary.is_sequence else "document"
            sink.take_run(run, row_trails(0, len(run)))
            yield sink.out.pop()
            return
        with ExitStack() as stack:
            chunks, stream = self._open(stack, settings.batch_size)
            reader = RecordPushReader(
                sink,
                stream,
                settings.at,
                framing="lines" if self.partition.span or self._is_named_lines() else None,
                yields_rejects=settings.skips_bad_records,
                entries=settings.names_events,
                keep_raw=True,
                null_is_empty=settings.null_is_empty,
                whole=whole,
            )
            for result in reader.read_all(chunks):
                summary.top_level, summary.is_sequence = reader.top_level, reader.selector.many
                summary.met_array = reader.selector.met_array or reader.top_level == "array"
                yield result
        summary.top_level, summary.is_sequence = reader.top_level, reader.selector.many
        is_unframed = reader.framing == "auto" and settings.at is None
        if self.partition.span:
            summary.path_progress = reader.selector.progress
        elif is_unframed and (hint := number_prefix_hint(reader.opening.lstrip())):
            summary.notes.append(Advice("a line gives more than one record, since ", hint))

    def _scan_small_file(self, sink: RecordSink) -> Run | None:
        """Take clean lines or objects in one call. Setting up a stream takes five times as long."""
        source, settings, options = self.partition.source, self.settings, self.settings.options
        is_plain = settings.at is None and options.framing == "auto" and sink.takes_runs
        is_small = not self.partition.span and (self.partition.size or 0) <= _BLOCK_SIZE
        if not (is_plain and is_small and isinstance(source, StoredFile) and source.is_cheap):
            return None
        text = bytearray((read_small(source, options, _BLOCK_SIZE) or [b""])[0]) + b"\n"
        is_lines = self.partition.format == "jsonl"
        if not (is_lines or text.startswith(b"{")):
            return None
        framing, limit = LINES if is_lines else VALUES, options.max_record_bytes
        run, end, _ = sink.plan.scanner.scan(text, 0, framing, 0, limit, sink.takes_nan)
        return None if text[end:].strip(b" \t\r\n") else run

    def _open(self, stack: ExitStack, size: int) -> tuple[Iterator[bytes | str], StreamInfo]:
        source, span = self.partition.source, self.partition.span
        if isinstance(source, RecordedStream):
            return source.chunks(), source.source.info()
        if span and isinstance(source, StoredFile):
            stream = StreamInfo(
                "utf-8",
                may_be_compressed=False,
                start=Position(self._line_span[0], 1, 1),
                is_partial=span != (0, self.partition.size),
                reread=partial(source.read_range, size=_BLOCK_SIZE),
                chunk_size=size,
            )
            return source.read_range(*self._line_span, size), stream
        whole = self.source_reader()
        return stack.enter_context(whole.opened()), whole.info()._replace(chunk_size=size)

    def source_reader(self) -> SourceReader:
        source, settings = self.partition.source, self.settings
        if isinstance(source, LocalFile):
            source = source.path
        elif isinstance(source, StoredFile):
            source = source.chunks(settings.options.buffer_size)
        return SourceReader(
            source,
            settings.options,
            is_lines=self.partition.format == "jsonl" or (False if settings.from_format else None),
            on_progress=self.on_progress,
        )

    def _is_named_lines(self) -> bool:
        """Say whether the caller, and not just the file's name, says JSON Lines."""
        return self.settings.from_format == "jsonl" and self.settings.options.framing == "auto"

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
        end = partition.size or 0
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
