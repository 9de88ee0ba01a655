"""Writing CSV and TSV. Numbers keep their text, digit for digit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from jsonvalue.formats.base import Encoded, FormatWriter, RecordType
from jsonvalue.formats.batch import Batch, RejectedRow
from jsonvalue.formats.csv.columns import plan_columns
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.csv.encoder import CsvEncoder, UnwritableRow
from jsonvalue.formats.plans import PlanColumn, PlanKind
from jsonvalue.formats.runs import TextRun
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec
from jsonvalue.writing.layout import new_copier

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document


class CsvWriter(FormatWriter):
    """An output is some lines, and the number of their cells that the formula guard changed."""

    def __init__(self, settings: WriteSettings, row_type: RecordType | None) -> None:
        super().__init__(settings, row_type)
        assert row_type
        self._layout = plan_columns(row_type, settings.columns)
        self.column_paths = [column.keys for column in self._layout.columns]
        self.checks_guess = self._layout.is_stable

    def __getstate__(self) -> dict[str, Any]:
        return {key: item for key, item in vars(self).items() if key not in ("_encoder", "_kernel")}

    def encode(self, batch: Batch) -> Encoded:
        outputs: list[tuple[bytes, int]] = []
        run, place, rejected = batch.run, 0, []
        while place < len(run):
            if not isinstance(run, TextRun) and self._kernel:
                lines, place, guarded = self._kernel(run, place, len(run))
                outputs.append((lines, guarded))
            try:
                if place < len(run):
                    outputs.append(self._encoder.row(run.text(place)))
            except UnwritableRow as unwritable:
                rejected.append(RejectedRow(place, unwritable.steps, unwritable.error))
            place += 1
        output = b"".join([lines for lines, _ in outputs]), sum(count for _, count in outputs)
        return Encoded(output if output[0] else None, rejected)

    def write(self, outputs: Iterable[Any], sink: ByteSink, out: Destination) -> int:
        header, total = self._encoder.header(), 0
        # Without the mark, these first bytes would be taken for compressed data, or for UTF-16.
        is_misleading = is_compressed(header[0]) or choose_codec(header[0], None)[0] != "utf-8"
        if self.settings.excel or is_misleading:
            sink.write(BYTE_ORDER_MARK)
        for lines, guarded in chain([header], outputs):
            sink.write(lines)
            total += guarded
        return total

    @cached_property
    def _encoder(self) -> CsvEncoder:
        return CsvEncoder(self._layout, self.settings)

    @cached_property
    def _kernel(self) -> Callable[[Document, int, int], tuple[bytes, int, int]] | None:
        """The accelerator needs a delimiter of one byte, and columns that are all flattened."""
        from jsonvalue.speedups._native import Plan

        encoder, objects, paths = self._encoder, self._layout.objects, self.column_paths
        places = {keys: place for place, keys in enumerate(paths)}
        if not (
            "\0" < encoder.delimiter < "\x80"
            and 0 < len(paths) == len(places)
            and all(not keys or keys[-1] in objects.get(keys[:-1], ()) for keys in paths)
        ):
            return None

        def column_at(keys: Keys) -> PlanColumn:
            members = tuple(column_at((*keys, key)) for key in objects.get(keys, ()))
            kind = PlanKind.STRUCT if members else PlanKind.JSON
            return PlanColumn(kind, keys[-1] if keys else "", members, places.get(keys, -1))

        plan, columns = Plan(column_at(())), self._layout.columns
        style = (
            bytes(
                each.takes_text | each.takes_others << 1 | each.is_mixed << 2 for each in columns
            ),
            encoder.text_cell,
            new_copier(encoder.options, None),
            encoder.delimiter.encode(),
            encoder.special.encode(),
            encoder.options.escape,
        )
        return lambda run, start, stop: plan.csv_rows(run, start, stop, *style)


WRITER = CsvWriter
