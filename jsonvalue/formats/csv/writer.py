"""Writing CSV and TSV. Numbers from JSON input keep their text, digit for digit."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

from jsonvalue.formats.base import FormatReader, FormatWriter, RecordType, Written
from jsonvalue.formats.csv.columns import plan_columns
from jsonvalue.formats.csv.encoder import CsvEncoder, EncodedRows, UnwritableRecord
from jsonvalue.formats.csv.row_plan import RowPlan, has_row_plan
from jsonvalue.formats.plans import run_plan
from jsonvalue.formats.rejecting import fitting_batches, reject_each
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, WriteSettings
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec
from jsonvalue.options import ReaderOptions
from jsonvalue.path import format_trail
from jsonvalue.reading import dialect
from jsonvalue.reading.batches import Batch
from jsonvalue.value.tree import NON_FINITE, Tree, too_deep
from jsonvalue.writing.fast_encoder import RawJson

# msgspec reads -0 as 0. A match inside a string only costs time.
_find_minus_zero = re.compile(rb"-0(?![0-9.eE])").search
_DECLINING_ERRORS = (ValueError, RecursionError)


class CsvWriter(FormatWriter):
    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        super().__init__(settings, reading, record_type)
        assert record_type
        self._layout = plan_columns(record_type, settings.columns)

    def encode(self, reader: FormatReader) -> Iterator[EncodedRows]:
        encoder = CsvEncoder(self._layout, self.settings)
        fallback = partial(_encode_or_reject, encoder, reader)
        if not has_row_plan(self._layout, encoder.delimiter):
            return chain.from_iterable(map(fallback, fitting_batches(reader, keep_spelling=True)))
        plan = RowPlan(self._layout, encoder, self.settings.options)
        return run_plan(reader, plan.take, fallback, keep_spelling=True)

    def write(self, encoded: Iterable[EncodedRows], sink: ByteSink, out: Destination) -> Written:
        header = CsvEncoder(self._layout, self.settings).header()
        if self.settings.excel or _needs_byte_order_mark(header.text):
            sink.write(BYTE_ORDER_MARK)
        records = guarded = 0
        for rows in chain([header], encoded):
            sink.write(rows.text)
            records += rows.records
            guarded += rows.guarded
        return Written(records, guarded)


def _needs_byte_order_mark(header: bytes) -> bool:
    """Say whether the header's first bytes would be taken for UTF-16, -32 or compressed data."""
    return is_compressed(header) or choose_codec(header, None)[0] != "utf-8"


def _encode_or_reject(
    encoder: CsvEncoder, reader: FormatReader, batch: Batch
) -> Iterator[EncodedRows]:
    if reader.partition.format in JSON_FORMATS:
        batch = batch._replace(values=_reparse_keeping_digits(batch, reader.settings.options))
    try:
        yield encoder.encode(batch.values)
    except UnwritableRecord:
        for writable in reject_each(reader, batch, encoder.find_error):
            yield encoder.encode(writable.values)


def _keep_first_of_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, item in pairs:
        members.setdefault(key, item)
    return members


def _parse_integer(text: str) -> object:
    return RawJson(text) if text == "-0" else dialect.read_integer(text)


_FALLBACK_DECODERS = {
    first_key_wins: json.JSONDecoder(
        parse_float=RawJson,
        parse_int=_parse_integer,
        parse_constant=NON_FINITE.__getitem__,
        object_pairs_hook=_keep_first_of_repeated_keys if first_key_wins else None,
    ).decode
    for first_key_wins in (False, True)
}


@cache
def _lines_decoder() -> Callable[[bytes], list[Tree]]:
    """orjson cannot keep a number's text, and the standard library is about 1.5 times slower."""
    # Imported late, since most jobs on the accelerator never get here.
    import msgspec

    return msgspec.json.Decoder(float_hook=RawJson).decode_lines


def _parse_lines_keeping_digits(text: bytes, options: ReaderOptions) -> list[Tree] | None:
    """The fast path of `_reparse_keeping_digits`, for checked JSON Lines. It may return None."""
    if options.duplicate_keys == "first" or options.engine != "auto":
        return None
    try:
        return None if _find_minus_zero(text) else _lines_decoder()(text)
    except _DECLINING_ERRORS:
        return None


def _reparse_keeping_digits(batch: Batch, options: ReaderOptions) -> list[Tree]:
    """Parse a batch's records again, with fractions as `RawJson`, so that no digit is lost."""
    texts = list(map(batch.raw, range(len(batch.values))))
    if (trees := _parse_lines_keeping_digits(b"\n".join(texts), options)) is not None:
        return trees
    decode = _FALLBACK_DECODERS[options.duplicate_keys == "first"]
    trees = []
    for text, trail in zip(texts, batch.trails(), strict=True):
        try:
            trees.append(decode(dialect.strip_extensions(text + b"\n", options).decode()))
        except RecursionError:
            raise too_deep("write as CSV", format_trail(trail)) from None
    return trees


WRITER = CsvWriter
