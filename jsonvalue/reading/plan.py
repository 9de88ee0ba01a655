"""Reader options, compiled once into a scanner."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import orjson

from jsonvalue.io.encoding import is_utf8
from jsonvalue.options import ReaderOptions
from jsonvalue.reading import dialect
from jsonvalue.speedups import ACCELERATED, STATUS, Scanner
from jsonvalue.speedups.framing import ELEMENTS
from jsonvalue.value.tree import NON_FINITE

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

_opening_comments = re.compile(rb"(?s)(?:[ \t\r\n]*+(?:%b))++" % dialect.COMMENT).match


class ReadPlan:
    """Reader options, compiled. It holds no state of a read, so threads share it.

    Throughout this package, `lazy` allows an index to be returned in place of a tree. Only
    `read_node` and the readers of views accept one.
    """

    def __init__(self, options: ReaderOptions, plain: bool = False) -> None:
        """`plain` is for values that go to the caller: NaN is then an ordinary float."""
        self.options = options
        self.non_finite = {k: float(v) if plain else v for k, v in NON_FINITE.items()}
        self.read_number = partial(dialect.read_number, options.numbers == "decimal")
        self.fast = options.engine == "auto"
        # Whether the runs that the scanner gives are indexed.
        self.indexes = self.fast and ACCELERATED
        scanner: Any = Scanner if self.fast else _NoScanner
        self.scanner: Scanner = scanner(
            max_depth=options.max_depth,
            allow_nan=options.allow_nan,
            unique_keys=options.duplicate_keys != "last",
            exact_fractions=options.numbers == "decimal",
            loads=orjson.loads,
            decimal=Decimal,
            read_number=self.read_number,
            non_finite=self.non_finite,
        )
        self._is_utf8 = options.encoding is None or is_utf8(options.encoding)
        # For a small document each call counts, so callers try these first. They take
        # anything, and return NotImplemented for all but clean JSON in bytes or a str.
        self.try_lazy: Callable[[object], Any] = self.scanner.load if self._is_utf8 else _decline
        self.try_tree: Callable[[object], Any] = (
            self.scanner.load_tree if self._is_utf8 else _decline
        )

    def explain(self) -> str:
        options = self.options
        if not self.fast:
            return f'ijson alone, {STATUS}: engine="ijson" turns the scan off'
        costs = [
            (options.numbers == "decimal", 'numbers="decimal" rules out orjson'),
            (
                options.duplicate_keys != "last",
                f'duplicate_keys="{options.duplicate_keys}" adds a check of the keys',
            ),
            (not self._is_utf8, f'encoding="{options.encoding}" adds a pass that decodes bytes'),
        ]
        return "; ".join([f"the scan, {STATUS}", *(cost for applies, cost in costs if applies)])

    def try_utf8(self, text: bytes, lazy: bool) -> Any:
        """Read a document that is clean JSON after any opening comments, or decline."""
        if self.options.allow_comments and (comments := _opening_comments(text)):
            text = text[comments.end() :]
        return (self.scanner.load if lazy else self.scanner.load_tree)(text)

    def index_elements(self, array: bytes, count: int) -> Document | None:
        """Return a run of the `count` elements of a JSON array, if the scan takes them all."""
        data = bytearray(array)
        run: Document | None = self.scanner.scan(data, 1, ELEMENTS, 0, len(data))[0]
        return run if run and len(run) == count else None


class _NoScanner:
    """The scanner under `engine="ijson"`, which leaves every token to the event reader."""

    def __init__(self, **options: object) -> None:
        self.load = self.load_tree = _decline

    def scan(self, data: bytearray, start: int, *_: object, **__: object) -> tuple[None, int, bool]:
        return None, start, False


def _decline(data: object) -> Any:
    return NotImplemented


_cached_plan = lru_cache(maxsize=128)(ReadPlan)
DEFAULT_PLAN = ReadPlan(ReaderOptions())


def read_plan(options: ReaderOptions | None, plain: bool = False) -> ReadPlan:
    if options is None:
        return _cached_plan(DEFAULT_PLAN.options, True) if plain else DEFAULT_PLAN
    if not isinstance(options, ReaderOptions):
        raise TypeError(f"options must be ReaderOptions, not {type(options).__name__}")
    return _cached_plan(options, plain)
