"""Compression: input is recognised by its content, and output is chosen by its suffix.

The libraries' own `open` functions do not serve for reading. They cannot be fed chunks as these
arrive, and `bz2.open` and `lzma.open` drop in silence what follows padding.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import IO, Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError, WriteError
from jsonvalue.io.raw_errors import TransportError

_MAGIC = {
    b"\x1f\x8b": "gzip",
    **{
        b"BZh%d%b" % (level, block): "bzip2"
        for level in range(1, 10)
        for block in (b"1A", b"\x17r")
    },
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    # Skippable frames, which hold metadata.
    **{bytes([first]) + b"\x2a\x4d\x18": "zstd" for first in range(0x50, 0x60)},
}
_MAGICS = tuple(_MAGIC)
_PARTIAL_MAGICS = {magic[:size] for magic in _MAGIC for size in range(len(magic))}

# An xz or zstd header names the window that must be kept in memory. No preset needs over 128 MiB.
_DEFAULT_WINDOW = 512 * 1024 * 1024
# The most that the xz and zstd commands can be told to use.
_LARGEST_WINDOW = 2**31
# What xz needs beside its window.
_XZ_OVERHEAD = 1024 * 1024
_CHUNK_SIZE = 1024 * 1024


class DamagedData(TransportError):
    """What was decompressed before this error may be wrong. Data that is only cut is right."""


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MAGICS)


def _format_of(head: bytes) -> str | None:
    return next(_MAGIC[m] for m in _MAGIC if head.startswith(m)) if is_compressed(head) else None


class _Zlib:
    """zlib-ng's decompressor, with the interface that the other three share."""

    def __init__(self, window_bits: int) -> None:
        from zlib_ng import zlib_ng

        self._inner = zlib_ng.decompressobj(window_bits)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        inner = self._inner
        piece = inner.decompress(inner.unconsumed_tail + data, max_length)
        self.needs_input = len(piece) < max_length
        self.eof, self.unused_data = inner.eof, inner.unused_data
        return piece


def _open_member(name: str, head: bytes, max_window: int) -> Any:
    if name == "gzip":
        return _Zlib(31)
    if name == "deflate":
        # HTTP asks for a zlib header, which some servers leave out.
        return _Zlib(15 if head[0] & 0x0F == 8 else -15)
    if name == "bzip2":
        return import_module("bz2").BZ2Decompressor()
    if name == "xz":
        return import_module("lzma").LZMADecompressor(memlimit=max_window + _XZ_OVERHEAD)
    zstd = import_zstd()
    window_log = zstd.DecompressionParameter.window_log_max
    allowed = min(max_window.bit_length() - 1, window_log.bounds()[1])
    return zstd.ZstdDecompressor(options={window_log: allowed})


def import_zstd() -> Any:
    try:
        return import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        )
    except ImportError:
        raise ImportError(
            'zstd needs the extra "zstd": in a clone, run pip install ".[zstd]"'
        ) from None


class Decompressor:
    """Passes plain input through. Either way, no piece is larger than `size`.

    A `max_record_bytes` above 512 MiB allows a window of that size. `deflate` says that input
    without a magic number is in that format, which has none.
    """

    def __init__(self, size: int, max_record_bytes: int = 0, *, deflate: bool = False) -> None:
        self._size = size
        self._max_window = min(max(max_record_bytes, _DEFAULT_WINDOW), 2 * _LARGEST_WINDOW)
        self._unmarked = "deflate" if deflate else None
        self._head: bytes | None = b""
        self.name: str | None = None
        self._member: Any = None
        # Whether the current member is only stray bytes after the last real one.
        self._is_stray = False

    def decompress_all(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Feed a whole input."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.feed(b"", final=True)

    def feed(self, chunk: bytes, final: bool = False) -> Iterator[bytes]:
        if self._head is not None:
            chunk = self._head + chunk
            if chunk[:16] in _PARTIAL_MAGICS and not final:
                self._head = chunk
                return
            self._head, self.name = None, _format_of(chunk) or self._unmarked
        for start in range(0, len(chunk), self._size):
            piece = chunk[start : start + self._size]
            yield from self._decompress(self.name, piece) if self.name else (piece,)
        if final and self._member is not None:
            raise TransportError(f"the {self.name} data ends too early", truncated=True)

    def _decompress(self, name: str, data: bytes) -> Iterator[bytes]:
        while True:
            if self._member is None:
                # Tapes and xz pad between members with zeros. Bare deflate may start with one.
                data = data if name == "deflate" else data.lstrip(b"\0")
                if not data:
                    return
                self._member = _open_member(name, data, self._max_window)
                self._is_stray = not (is_compressed(data) or data[:16] in _PARTIAL_MAGICS)
            member = self._member
            try:
                piece = member.decompress(data, self._size)
            except MemoryError:
                raise
            except Exception as error:  # Each of the four libraries has a class of its own.
                raise self._failure(str(error)) from None
            data = b""
            if piece:
                yield piece
            if member.eof:
                data, self._member = member.unused_data, None
            elif member.needs_input and not piece:
                return

    def _failure(self, cause: str) -> Exception:
        """Only the libraries' messages tell a refused window size from damaged data."""
        if "Allocation error" in cause:
            return MemoryError(f"no memory for the window of the {self.name} data")
        if "too much memory" in cause or "Memory usage limit" in cause:
            can_raise = self._max_window < _LARGEST_WINDOW
            return TransportError(
                f"the {self.name} data was compressed with a window (dictionary) that needs more "
                f"than the {self._max_window >> 20:,} MiB of memory allowed",
                hint=Advice(Option("max_record_bytes", _LARGEST_WINDOW), " allows 2 GiB")
                if can_raise
                else None,
                kind=LimitError,
            )
        if "Dictionary mismatch" in cause:
            return TransportError(
                "the zstd data needs the dictionary file that it was compressed with",
                hint="unpack it first, with zstd -d -D",
            )
        kind = TransportError if self._is_stray else DamagedData
        return kind(f"the {self.name} data is damaged ({cause})")


@dataclass(frozen=True)
class Compression:
    """`start()` makes a compressor. `sync(compressor)` gives up what it holds, if it can."""

    name: str
    start: Callable[[], Any]
    sync: Callable[[Any], bytes] = lambda compressor: b""

    def compress(self, data: bytes) -> bytes:
        """Return a whole member, trailer and all."""
        compressor = self.start()
        return b"".join((compressor.compress(data), compressor.flush()))

    def last_byte(self, file: IO[bytes]) -> bytes:
        decompressor, last = Decompressor(_CHUNK_SIZE), b""
        try:
            for piece in decompressor.decompress_all(iter(partial(file.read, _CHUNK_SIZE), b"")):
                last = piece[-1:]
            if decompressor.name != self.name:
                raise TransportError(f"it is not {self.name} data")
        except TransportError as error:
            reason = f"cannot append to a damaged compressed file: {error.reason}"
            raise WriteError(reason) from None
        return last


def compression_for(name: str) -> Compression | None:
    suffix = os.path.splitext(name)[1].lower()
    if suffix in (".gz", ".gzip"):
        from jsonvalue.io.gzip_compressor import GzipCompressor

        return Compression("gzip", GzipCompressor, GzipCompressor.sync)
    if suffix == ".bz2":
        import bz2

        return Compression("bzip2", bz2.BZ2Compressor)
    if suffix == ".xz":
        import lzma

        return Compression("xz", lzma.LZMACompressor)
    if suffix in (".zst", ".zstd"):
        zstd = import_zstd()
        checked = {zstd.CompressionParameter.checksum_flag: True}
        return Compression(
            "zstd",
            lambda: zstd.ZstdCompressor(options=checked),
            lambda it: it.flush(it.FLUSH_BLOCK),
        )
    return None
