"""JSON text to JSON text, without building values: numbers and repeated keys stay as written."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.reading.plan import read_plan
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing import layout

if TYPE_CHECKING:
    from jsonvalue.reading.frames import Run


class Formatter:
    """Applies all of the options but `escape` to valid text. It must hold no NaN that they refuse.

    `depth` is the number of containers around a value, for its indentation.
    """

    def __init__(self, options: WriterOptions) -> None:
        self._options = options
        self._copier = layout.new_copier(options, None) if ACCELERATED else None
        self._index = read_plan(ReaderOptions()).try_lazy

    def format(self, text: bytes, depth: int) -> bytes:
        if self._copier:
            copied = self._copier.copy(self._index(text), depth, sys.maxsize)
            if copied is not NotImplemented:
                return copied
        return layout.indent_text(self._reshape(layout.drop_spaces(text)), self._options, depth)

    def members(self, run: Run, depth: int) -> bytes:
        """Return a run's members as they stand in a container, each after its line break."""
        if self._copier:
            container = self._copier.copy(run, depth, sys.maxsize)
        else:
            container = self.format(run.as_container(), depth)  # type: ignore[attr-defined]
        return container[1:-1].rstrip()

    def join(self, run: Run, separator: bytes, depth: int) -> bytes:
        """Return a run's values, without any keys."""
        if self._copier:
            return self._copier.join(run, separator, depth)
        # A NUL, which no JSON holds, keeps the values apart while the spaces go.
        texts = b"\0".join(map(run.text, range(len(run))))
        lines = self._reshape(layout.drop_spaces(texts).replace(b"\0", b"\n")).split(b"\n")
        return separator.join([layout.indent_text(line, self._options, depth) for line in lines])

    def _reshape(self, compact: bytes) -> bytes:
        options = self._options
        if options.non_finite == "null":
            compact = layout.nullify_non_finite(compact)
        if options.sort_keys or options.omit_null:
            return layout.rearrange_members(compact, options.sort_keys, options.omit_null)
        return compact
