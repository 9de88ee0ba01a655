"""What an output's name asks for, beyond its format, and which files it may replace."""

from __future__ import annotations

import os
import re
from contextlib import AbstractContextManager

from jsonvalue.errors import JsonError
from jsonvalue.formats.job import Misuse, named_format
from jsonvalue.formats.pieces import is_file
from jsonvalue.io.atomic import atomic_write
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination, is_name, open_destination
from jsonvalue.io.names import COMPRESSION_SUFFIXES
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable

_HEAD_SIZE = 64 * 1024
# Control characters, but for white space, the escape of colour codes and ASCII's separators.
_binary = re.compile(r"[\x00-\x06\x0e-\x19]").search
_PARQUET_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}


def refuse_to_replace_binary(out: Destination, remedy: str) -> None:
    """A file of an unknown suffix that is not text, such as a database, was named by mistake."""
    if is_name(out) and not named_format(out) and is_file(out) and not _is_text(os.fspath(out)):
        name = printable(os.fspath(out))
        raise Misuse(f"{name} exists and is not text, so it is not replaced; {remedy}")


def _is_text(path: str) -> bool:
    from jsonvalue.formats.csv_source import open_lines

    with open(path, "rb") as file:
        if is_compressed(file.read(16)) and not path.lower().endswith(tuple(COMPRESSION_SUFFIXES)):
            return False
    try:
        with open_lines(path, ReaderOptions()) as lines:
            head = lines.peek(_HEAD_SIZE)
            if not head:
                # This raises if the file cannot be unpacked or decoded.
                next(lines, None)
    except JsonError:
        return False
    return not _binary(head)


def parquet_codec(out: Destination) -> str | None:
    """Return the codec of Parquet's own that a name such as x.parquet.zst asks for."""
    return _PARQUET_CODECS.get(os.path.splitext(out)[1].lower()) if is_name(out) else None


def open_parquet(out: Destination) -> AbstractContextManager[ByteSink]:
    """Other programs read Parquet whose pages are compressed, but not a compressed file of it."""
    if not (is_name(out) and parquet_codec(out)):
        return open_destination(out)
    if not os.path.exists(out):
        return atomic_write(os.fspath(out), None)
    return atomic_write(os.fspath(out), os.stat(out)) if is_file(out) else open(out, "wb")
