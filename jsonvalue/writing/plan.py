"""What a set of WriterOptions means for the writer, worked out once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from jsonvalue.options import WriterOptions
from jsonvalue.speedups import ACCELERATED, STATUS
from jsonvalue.value.tree import Wrapper
from jsonvalue.writing.fast_encoder import FastEncoder
from jsonvalue.writing.layout import escape_text, new_copier
from jsonvalue.writing.orjson_gate import respell_numbers

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Copier
    from jsonvalue.writing.formatter import Formatter


class WritePlan:
    def __init__(self, options: WriterOptions) -> None:
        self.options = options
        self.fast = FastEncoder(options)
        self.newline = options.newline.encode()
        self.ending = self.newline if options.final_newline else b""
        self.colon = b":" if options.indent is None else b": "
        passes = {
            "omit_null": options.omit_null,
            "indent": options.indent is not None,
            "escape": options.escape != "minimal",
        }
        self._passes = [name for name, needed in passes.items() if needed]
        # Whether compact text needs `restyle`.
        self.restyles = bool(self._passes)

    @cached_property
    def for_lines(self) -> WritePlan:
        return WritePlan(replace(self.options, indent=None))

    @cached_property
    def copier(self) -> Copier:
        """The writer of indexed values."""
        return new_copier(self.options, respell_numbers)

    @cached_property
    def _formatter(self) -> Formatter:
        from jsonvalue.writing.formatter import Formatter

        # The encoders have sorted the keys, and have let only the wanted NaN through.
        return Formatter(replace(self.options, sort_keys=False, non_finite="literal"))

    def whole(self, value: object) -> bytes | None:
        """Return a document from the fast path in one piece, if that can take it."""
        text = self.encode(value, 0)
        return text and text + self.ending

    def encode(self, value: object, depth: int) -> bytes | None:
        """Return the fast path's text for a value that is inside `depth` containers."""
        depth_left = self.options.max_depth - depth
        if not self.restyles:
            return self.fast.encode(value, depth_left)
        if isinstance(value, Wrapper) and value._is_indexed:
            copy = self.copier.copy(value, depth, depth_left)
            return None if copy is NotImplemented else escape_text(copy, self.options)
        text = self.fast.encode(value, depth_left)
        return text and self.restyle(text, depth)

    def restyle(self, compact: bytes, depth: int) -> bytes:
        """Turn compact text into what the options ask for, inside `depth` containers."""
        options = self.options
        if options.indent is not None or (options.omit_null and b'":null' in compact):
            compact = self._formatter.format(compact, depth)
        return escape_text(compact, options)

    def encoder_at(self, depth: int) -> Callable[[object, int], bytes | None]:
        """Return `encode` for a loop, to be called with each value and the levels that are left.

        Without `restyles`, this is the fast encoder's own method,
        which costs no Python frame.
        """
        return (lambda value, _: self.encode(value, depth)) if self.restyles else self.fast.encode

    def explain(self) -> str:
        options = self.options
        notes = [
            f"{name}={getattr(options, name)!r} adds a pass over the text" for name in self._passes
        ]
        if options.default is not None:
            notes.append("default is called from Python for each object of an unknown type")
        copying = ", and loaded ones are copied" if ACCELERATED else ""
        return "; ".join([f"orjson writes the values{copying}, {STATUS}", *notes])


_DEFAULT = WritePlan(WriterOptions())
_cached_plan = lru_cache(maxsize=128)(WritePlan)
# Hashing options takes longer than writing a small record, so the last ones used are remembered.
_latest = (_DEFAULT.options, _DEFAULT)


def write_plan(options: WriterOptions | None) -> WritePlan:
    global _latest
    if options is None:
        return _DEFAULT
    known, plan = _latest
    if options is not known:
        if not isinstance(options, WriterOptions):
            raise TypeError(f"options must be WriterOptions or None, not {type(options).__name__}")
        plan = _cached_plan(options)
        _latest = options, plan
    return plan
