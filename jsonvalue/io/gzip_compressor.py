"""Writing gzip in two threads, by the method of pigz. The result is one ordinary gzip member.

`zlib_ng.gzip_ng_threaded` does not serve: it starts threads for the smallest output, and ends the
member at each flush, so that the output of a failed job would look whole.
"""

from __future__ import annotations

import struct
from collections import deque

from zlib_ng import zlib_ng

from jsonvalue.io.threads import BackgroundCall

# At 7, zlib-ng writes no more bytes than zlib does at its default of 6. At 6 and below it misses
# long repeats, and a file of similar records may be a third larger.
_LEVEL = 7
# A thread waits for the GIL a few times a block, which smaller blocks would not pay for.
_BLOCK_SIZE = 1024 * 1024
_WINDOW_SIZE = 32 * 1024
_THREADS = 2
# Deflate, with no name and no time, from an unknown system.
_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"


class GzipCompressor:
    """It has the `compress` and `flush` of the standard library's compressors."""

    def __init__(self) -> None:
        self._done = bytearray(_HEADER)
        self._running: deque[BackgroundCall[bytes]] = deque()
        self._held = bytearray()
        self._window = b""
        self._checksum = self._size = 0

    def compress(self, data: bytes) -> bytes:
        self._held += data
        # Blocks of one size give the same bytes, however the writes were divided.
        while len(self._held) > _BLOCK_SIZE:
            self._wait(_THREADS - 1)
            self._running.append(
                BackgroundCall(_deflate, *self._next_block(), zlib_ng.Z_SYNC_FLUSH)
            )
        return self._take()

    def sync(self) -> bytes:
        """Give up all that is held, without ending the member."""
        return self._drain(zlib_ng.Z_SYNC_FLUSH)

    def flush(self) -> bytes:
        return self._drain(zlib_ng.Z_FINISH) + struct.pack(
            "<II", self._checksum, self._size % 2**32
        )

    def _drain(self, mode: int) -> bytes:
        last = _deflate(*self._next_block(), mode)
        self._wait(0)
        return self._take() + last

    def _next_block(self) -> tuple[bytes, bytes]:
        """Return it with the bytes before it, to which it may refer."""
        block, before = bytes(self._held[:_BLOCK_SIZE]), self._window
        del self._held[:_BLOCK_SIZE]
        self._window = (before + block[-_WINDOW_SIZE:])[-_WINDOW_SIZE:]
        self._checksum = zlib_ng.crc32(block, self._checksum)
        self._size += len(block)
        return block, before

    def _wait(self, most_running: int) -> None:
        while len(self._running) > most_running:
            self._done += self._running[0].result()
            self._running.popleft()

    def _take(self) -> bytes:
        done = bytes(self._done)
        self._done.clear()
        return done


def _deflate(block: bytes, before: bytes, mode: int) -> bytes:
    compressor = zlib_ng.compressobj(_LEVEL, wbits=-zlib_ng.MAX_WBITS, zdict=before)
    return compressor.compress(block) + compressor.flush(mode)
