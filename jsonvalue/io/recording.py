"""Reading the start of a stream more than once, without waiting for its end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

from jsonvalue.io.sources import SourceReader

_IN_MEMORY = 1024 * 1024


class RecordedStream:
    """Keeps the chunks that it gives, and gives them again before it reads on."""

    def __init__(self, source: SourceReader, cleanup: ExitStack) -> None:
        import tempfile

        self.source = source
        # Cleared for the last reading, so that a stream of any length takes no room.
        self.is_recording = True
        self._chunks = cleanup.enter_context(source.opened())
        spool = tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix="jsonvalue-")  # noqa: SIM115
        self._spool = cleanup.enter_context(spool)
        self._count = 0
        self._failure: Exception | None = None

    def chunks(self) -> Iterator[bytes | str]:
        import pickle

        self._spool.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._spool)
        if self._failure is not None:
            raise self._failure
        try:
            for chunk in self._chunks:
                if self.is_recording:
                    pickle.dump(chunk if isinstance(chunk, str) else bytes(chunk), self._spool)
                    self._count += 1
                yield chunk
        except Exception as error:
            self._failure = error
            raise
