"""The fast path from CSV, on which the accelerator writes rows as JSON text and indexes that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.csv.blocks import RowBlock
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.csv.records import ColumnParser, CsvRecordBuilder
from jsonvalue.options import WriterOptions
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.speedups._native import csv_as_json
from jsonvalue.value.nodes import wrap
from jsonvalue.writing.documents import serialize_bytes
from jsonvalue.writing.layout import encode_string

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

_CELL_OPTIONS = WriterOptions(non_finite="literal")
_CELLS_REMEMBERED = 256
_BLOCKS_SKIPPED_AFTER_FALLBACK = 16


class _Kind(IntEnum):
    """These match `MemberKind` in csv_blocks.c."""

    TEXT = 0
    VALUE = 1
    OTHER = 2
    OBJECT = 3
    NULLABLE = 4


class _Member(NamedTuple):
    kind: _Kind
    label: bytes
    # A cell's column, or how many members an object has. Those follow it.
    number: int
    convert: Callable[[str], bytes] | None = None


class RowIndexer:
    """Gives the same records as `CsvRecordBuilder`, whose parsers it asks about unusual cells."""

    def __init__(
        self,
        builder: CsvRecordBuilder,
        parsers: Sequence[ColumnParser],
        plain_parsers: tuple[ColumnParser | None, ColumnParser],
        plan: ReadPlan,
        keep_spelling: bool,
    ) -> None:
        """`plain_parsers` are those of untrimmed text, and of values as JSON spells them."""
        kinds = dict(zip(plain_parsers, (_Kind.TEXT, _Kind.VALUE), strict=True))
        remembered = lru_cache(maxsize=_CELLS_REMEMBERED)
        converters = {parser: remembered(partial(_cell_text, parser)) for parser in set(parsers)}

        def members(label: bytes, member: int | Keys) -> Iterator[_Member]:
            if isinstance(member, int):
                parser = parsers[member]
                yield _Member(kinds.get(parser, _Kind.OTHER), label, member, converters[parser])
                return
            own = builder.objects[member]
            yield _Member(
                _Kind.NULLABLE if member in builder.filled else _Kind.OBJECT, label, len(own)
            )
            for key, inner in own.items():
                yield from members(encode_string(key) + b":", inner)

        self._members, self._plan = tuple(members(b"", ())), plan
        self._keep_spelling, self._blocks_to_skip = keep_spelling, 0

    def index(self, block: RowBlock) -> Document | None:
        if self._blocks_to_skip:
            self._blocks_to_skip -= 1
            return None
        try:
            text = csv_as_json(block.text, self._members) if block.text else NotImplemented
        except (RecursionError, JsonError):
            # The fallback finds the row with the cell that is too deep.
            return None
        run = None if text is NotImplemented else self._plan.index_elements(text, block.size)
        if run and self._keep_spelling and not run.is_written_form():
            # Its trees would have a float for 1.50. The next blocks are likely to be the same.
            self._blocks_to_skip = _BLOCKS_SKIPPED_AFTER_FALLBACK
            return None
        return run


def _cell_text(parse: ColumnParser, cell: str) -> bytes:
    return serialize_bytes(wrap(parse([cell])[0]), _CELL_OPTIONS)
