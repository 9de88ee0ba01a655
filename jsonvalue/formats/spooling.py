"""Temporary copies of inputs that cannot be read twice."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jsonvalue.formats.csv_source import too_large
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec, is_utf8
from jsonvalue.io.raw_errors import Position, TransportError
from jsonvalue.io.sources import Source, SourceReader
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.buffer import position_after

# Up to this far past the limit, a row is left to the CSV reader, whose error says more.
_LEEWAY = 1024 * 1024


@contextmanager
def temporary_path() -> Iterator[str]:
    """Give the path of an empty file, which workers can open too.

    On Linux the file is in no folder, so that even a killed process leaves nothing behind.
    """
    with tempfile.TemporaryFile(prefix="jsonvalue-") as nameless:
        if path := _descriptor_path(nameless.fileno()):
            yield path
            return
    descriptor, path = tempfile.mkstemp(prefix="jsonvalue-")
    try:
        os.close(descriptor)
        yield path
    finally:
        os.unlink(path)


def _descriptor_path(descriptor: int) -> str | None:
    path = f"/proc/{os.getpid()}/fd/{descriptor}"
    with suppress(OSError), open(path, "rb") as again:
        # A process that has changed its user does not own the folder, and workers are kept out.
        is_ours = os.stat(os.path.dirname(path)).st_uid == os.geteuid() == os.getuid()
        if is_ours and os.path.sameopenfile(descriptor, again.fileno()):
            return path
    return None


@contextmanager
def spooled(
    source: Source, options: ReaderOptions, limit_rows: bool = False
) -> Iterator[tuple[str, bool]]:
    """Give the path of a file that holds the source as it is stored; text becomes UTF-8.

    With it comes whether a server called the source JSON Lines.
    `limit_rows` refuses a line of CSV that is too large without waiting for its end.
    """
    names_codec = options.encoding is not None and not is_utf8(options.encoding)
    original = SourceReader(source, options, as_text=True)
    with temporary_path() as path:
        end, line_start = Position(0, 1, 1), 0
        with open(path, "wb") as copy, original.opened() as chunks:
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
                        flaw = too_large(options.max_record_bytes, 0)
                        raise flaw.located(Position(line_start, end.line, 1), "$")
            except TransportError as interruption:
                raise interruption.located(end, "$") from None
        yield path, original.served_as_lines


def _is_plain(head: bytes) -> bool:
    return not is_compressed(head) and choose_codec(head, None)[0] == "utf-8"
