"""Copies of the inputs that cannot be read twice, or whose reader needs a local file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Partition
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.settings import CSV_FORMATS, JSON_FORMATS, ReadSettings
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec, is_utf8
from jsonvalue.io.files import LocalFile, StoredFile, open_temporary, temporary_path
from jsonvalue.io.raw_errors import Position, TransportError
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import Source, SourceReader
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.buffer import position_after

# Up to this far past the limit, a row is left to the CSV reader, whose error says more.
_LEEWAY = 1024 * 1024
_CHUNK_SIZE = 1024 * 1024


def name_input(error: JsonError, name: str) -> None:
    if name and not error.reason.startswith((f"{name} ", f"{name}: ")):
        error.reason = f"{name}: {error.reason}"


def is_arrow_stream(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__")


def recorded(whole: Partition, settings: ReadSettings, cleanup: ExitStack) -> Partition:
    """Let the start of a stream of JSON be read again, without waiting for its end."""
    if whole.format not in JSON_FORMATS or isinstance(whole.source, StoredFile | RecordedStream):
        return whole
    source = JsonReader(whole, settings).source_reader()
    return whole._replace(source=RecordedStream(source, cleanup))


def local_copy(
    whole: Partition, settings: ReadSettings, reads_twice: bool, cleanup: ExitStack
) -> Partition:
    """Return the input as a temporary file, unless it can be read as it is."""
    source, format_ = whole.source, whole.format
    reads_in_place = format_ in JSON_FORMATS or is_arrow_stream(source)
    if isinstance(source, LocalFile) or (reads_in_place and not reads_twice):
        return whole
    if is_arrow_stream(source):
        from jsonvalue.formats.arrow import pa

        path = cleanup.enter_context(temporary_path())
        with open_temporary(path) as file, pa.ipc.new_stream(file, source.schema) as writer:
            for batch in source:
                writer.write_batch(batch)
    else:
        limit_rows = format_ in CSV_FORMATS and not settings.skips_bad_records
        chunks = source.chunks() if isinstance(source, RecordedStream) else source
        path, is_lines = cleanup.enter_context(spooled(chunks, settings.options, limit_rows))
        if is_lines and format_ == "json" and not settings.from_format:
            format_ = "jsonl"
    size = os.path.getsize(path)
    return whole._replace(source=LocalFile(path), format=format_, size=size, snapshot=None)


@contextmanager
def spooled(
    source: Source | StoredFile, options: ReaderOptions, limit_rows: bool = False
) -> Iterator[tuple[str, bool]]:
    """Give the path of a file that holds the source as it is stored; text becomes UTF-8.

    With it comes whether a server called the source JSON Lines.
    `limit_rows` refuses a line of CSV that is too large without waiting for its end.
    """
    names_codec = options.encoding is not None and not is_utf8(options.encoding)
    source = source.chunks(_CHUNK_SIZE) if isinstance(source, StoredFile) else source
    original = SourceReader(source, options, as_text=True)
    with temporary_path() as path:
        end, line_start = Position(0, 1, 1), 0
        with open_temporary(path) as copy, original.opened() as chunks:
            try:
                for chunk in chunks:
                    data = chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk
                    if names_codec and isinstance(chunk, str) and not end.offset:
                        # The mark keeps text from being decoded a second time.
                        data = data and BYTE_ORDER_MARK + data.removeprefix(BYTE_ORDER_MARK)
                    copy.write(data)
                    if not end.offset and data:
                        limit_rows = limit_rows and not names_codec and _is_plain(bytes(data[:16]))
                    if limit_rows and (last := max(map(bytes(data).rfind, b"\r\n"))) >= 0:
                        line_start = end.offset + last + 1
                    end = position_after(end, data)
                    if limit_rows and end.offset - line_start > options.max_record_bytes + _LEEWAY:
                        from jsonvalue.formats.csv.lines import row_too_large

                        error = row_too_large(options.max_record_bytes, 0)
                        raise error.located(Position(line_start, end.line, 1), "$")
            except TransportError as interruption:
                raise interruption.located(end, "$") from None
        yield path, original.served_as_lines


def _is_plain(head: bytes) -> bool:
    return not is_compressed(head) and choose_codec(head, None)[0] == "utf-8"
