import io
import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace

import pytest


@pytest.fixture
def allocated():
    @contextmanager
    def measure():
        memory = SimpleNamespace()
        tracemalloc.start()
        try:
            yield memory
            memory.peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure


class Watched(io.BytesIO):
    """Keeps what had been written at each flush that had something new."""

    def __init__(self):
        super().__init__()
        self.flushed = []

    def flush(self):
        if self.flushed[-1:] != [self.getvalue()]:
            self.flushed.append(self.getvalue())


@pytest.fixture
def watched():
    return Watched()
