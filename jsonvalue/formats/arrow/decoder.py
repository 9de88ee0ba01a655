"""Converting Arrow arrays of any type to trees, column by column."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, repeat
from math import isfinite
from operator import methodcaller
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    BINARY_TYPES,
    LIST_TYPES,
    TEXT_TYPES,
    ArrowExtension,
    extension_of,
    unique_keys,
)
from jsonvalue.formats.arrow.temporal import format_interval, period_formatter, temporal_formatter
from jsonvalue.options import ReaderOptions
from jsonvalue.path import quote
from jsonvalue.reading.documents import load_text
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.from_python import key_text
from jsonvalue.value.scalars import SCALAR_TYPES
from jsonvalue.value.tree import CONTAINERS, Tree, non_finite
from jsonvalue.writing.orjson_gate import encode_plain_tree

# Converts a `pyarrow.Array` to one tree for each of its values.
DecodeArray = Callable[[Any], list[Tree]]

# The reader marks fields with these extension names, for bytes that their type does not explain.
INTERVAL = "jsonvalue.parquet_interval"
UTF8 = "jsonvalue.utf8"

_format_base64 = SCALAR_TYPES[bytes].write
_INTERVAL_CLOSED_VALUES = ("left", "right", "both", "neither")


class UnreadableValue:
    """A placeholder for a value with no JSON form, so that only its record is rejected."""

    def __init__(self, reason: str, stored: Tree) -> None:
        self.reason = reason
        self.stored = stored


class ArrowDecoder:
    """Makes the functions that decode one file's columns, and collects notes about them."""

    def __init__(self, options: ReaderOptions) -> None:
        # How many UnreadableValues were made, so that a batch that added none is not searched.
        self.unreadable_count = 0
        self.notes: list[str] = []
        options = replace(options, encoding="utf-8")
        self._load = partial(load_text, read_plan(options))
        self._load_with_decimals = partial(
            load_text, read_plan(replace(options, numbers="decimal"))
        )

    def field_decoder(self, field: Any) -> DecodeArray:
        type_ = field.type
        if extension := extension_of(field):
            decode = self._extension_decoder(extension)
            is_registered = isinstance(type_, pa.BaseExtensionType)
            return (lambda array: decode(array.storage)) if is_registered else decode
        if isinstance(type_, pa.DictionaryType | pa.RunEndEncodedType):
            expand = _decode_dictionary if isinstance(type_, pa.DictionaryType) else _decode_runs
            return partial(expand, self.field_decoder(field.with_type(type_.value_type)))
        if isinstance(type_, pa.StructType):
            self.notes += renaming_notes(list(type_))
            decoders = list(map(self.field_decoder, type_))
            return partial(_decode_structs, unique_keys(type_.names), decoders)
        if isinstance(type_, pa.MapType):
            keys, items = map(self.field_decoder, (type_.key_field, type_.item_field))
            return partial(_decode_maps, keys, items)
        if isinstance(type_, LIST_TYPES):
            return partial(_decode_lists, self.field_decoder(type_.value_field))
        if isinstance(type_, pa.UnionType):
            return partial(_decode_union, list(map(self.field_decoder, type_)))
        return self._primitive_decoder(field)

    def _primitive_decoder(self, field: Any) -> DecodeArray:
        type_, types = field.type, pa.types
        if types.is_floating(type_):
            return _decode_floats
        if types.is_decimal(type_) and type_.scale <= 0:
            return _per_value(int)
        if type_ in BINARY_TYPES or types.is_fixed_size_binary(type_):
            return _per_value(_format_base64)
        if type_ == pa.month_day_nano_interval():
            return lambda array: [
                format_interval(*value.value) if value.is_valid else None for value in array
            ]
        if types.is_temporal(type_) and not types.is_interval(type_):
            integers = pa.int32() if type_.bit_width == 32 else pa.int64()
            decode = _per_value(self._catching_overflow(temporal_formatter(field)))
            return lambda array: decode(array.view(integers))
        plain = (types.is_null, types.is_boolean, types.is_integer, types.is_decimal)
        if type_ in TEXT_TYPES or any(test(type_) for test in plain):
            return methodcaller("to_pylist")
        raise JsonError(f"the column {quote(field.name, 40)} is of a type with no JSON form")

    def _extension_decoder(self, extension: ArrowExtension) -> DecodeArray:
        """Return the function that decodes the storage array of an extension type."""
        name, parameters, storage = extension
        if name.endswith("parquet.variant"):
            raise variant_error(storage.name)
        decode = self.field_decoder(storage)
        if name == "arrow.json" and storage.type in TEXT_TYPES:
            return _per_value(self._parse_json)
        if name == "arrow.uuid" and storage.type == pa.binary(16):
            from uuid import UUID

            return _per_value(lambda data: str(UUID(bytes=data)))
        if name == INTERVAL and storage.type == pa.binary(12):
            return _per_value(_parquet_interval)
        if name == UTF8:
            return _per_value(self._decode_utf8)
        if name == "arrow.bool8":
            return _per_value(bool)
        is_period = name == "pandas.period" and storage.type == pa.int64()
        if is_period and (formatter := period_formatter(str(parameters.get("freq")))):
            return _per_value(self._catching_overflow(formatter))
        is_interval = name == "pandas.interval" and pa.types.is_struct(storage.type)
        if is_interval and (closed := parameters.get("closed")) in _INTERVAL_CLOSED_VALUES:
            return lambda array: [ends and {**ends, "closed": closed} for ends in decode(array)]
        self.notes.append(
            f"the column {quote(storage.name, 40)} is of the extension type {quote(name, 40)}, "
            "and was read as it is stored"
        )
        return decode

    def _parse_json(self, text: str) -> Tree:
        """Parse a JSON column's text. Fractions are Decimals unless floats give the same text."""
        try:
            tree = self._load(text)
            with suppress(TypeError):
                if encode_plain_tree(tree).decode() == text:
                    return tree
            return self._load_with_decimals(text)
        except JsonError as error:
            return self._unreadable(
                f"the text in a JSON column is not valid ({error.reason})", text
            )

    def _decode_utf8(self, data: bytes) -> Tree:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return self._unreadable("the bytes are not UTF-8 text", _format_base64(data))

    def _catching_overflow(self, formatter: Callable[[int], str]) -> Callable[[int], Tree]:
        def decode(count: int) -> Tree:
            try:
                return formatter(count)
            except OverflowError:
                return self._unreadable("the date is infinite, or its year is out of range", count)

        return decode

    def _unreadable(self, reason: str, stored: Tree) -> Tree:
        self.unreadable_count += 1
        return UnreadableValue(reason, stored)


def renaming_notes(fields: list[Any]) -> Iterator[str]:
    names = [field.name for field in fields]
    for name, key in zip(names, unique_keys(names), strict=True):
        if key != name:
            yield f"the repeated name {quote(name, 40)} became {quote(key, 50)}"


def variant_error(column: str) -> JsonError:
    return JsonError(
        f"the column {quote(column, 40)} is of the type VARIANT, which cannot be read",
        hint="cast it to JSON in the tool that wrote the file",
    )


def _per_value(convert: Callable[[Any], Tree]) -> DecodeArray:
    return lambda array: [None if value is None else convert(value) for value in array.to_pylist()]


def _decode_floats(array: Any) -> list[Tree]:
    if array.type == pa.float32():
        # Convert through the shortest text, so that 0.1 is not 0.10000000149011612.
        array = array.cast(pa.string())
    values = array.cast(pa.float64()).to_pylist()
    return [value if value is None or isfinite(value) else non_finite(value) for value in values]


def _parquet_interval(data: bytes) -> str:
    months, days, milliseconds = struct.unpack("<3I", data)
    return format_interval(months, days, milliseconds * 10**6)


def _with_nulls(values: list[Tree], array: Any) -> list[Tree]:
    if not array.null_count:
        return values
    pairs = zip(values, array.is_valid().to_pylist(), strict=True)
    return [value if is_valid else None for value, is_valid in pairs]


def _decode_structs(keys: list[str], decoders: list[DecodeArray], array: Any) -> list[Tree]:
    # `flatten` cannot always apply the struct's nulls to its fields.
    columns = [decode(array.field(index)) for index, decode in enumerate(decoders)]
    rows = zip(*columns, strict=True) if columns else repeat((), len(array))
    return _with_nulls(list(map(dict, map(zip, repeat(keys), rows))), array)


def _decode_dictionary(decode: DecodeArray, array: Any) -> list[Tree]:
    with suppress(pa.ArrowNotImplementedError):
        return decode(array.dictionary_decode())
    # `dictionary_decode` lacks some types, such as string views, but slicing works for all.
    indices, dictionary = array.indices.to_pylist(), array.dictionary
    used = list(set(indices) - {None})
    values = decode(pa.concat_arrays([dictionary.slice(at, 1) for at in used])) if used else []
    return list(map(dict(zip(used, values, strict=True)).get, indices))


def _decode_runs(decode: DecodeArray, array: Any) -> list[Tree]:
    """Expand a run-end encoded array in Python, since `run_end_decode` lacks many types."""
    first, count = array.find_physical_offset(), array.find_physical_length()
    ends = array.run_ends.slice(first, count).to_pylist()[:-1]
    edges = [array.offset, *ends, array.offset + len(array)]
    lengths = [end - start for start, end in pairwise(edges)]
    return list(chain.from_iterable(map(repeat, decode(array.values.slice(first, count)), lengths)))


def _decode_lists(items: DecodeArray, array: Any) -> list[Tree]:
    import pyarrow.compute as pc

    lengths = pc.list_value_length(array).to_pylist()
    # If all lists are empty, `flatten` fails for elements that are structs with a JSON field.
    elements = iter(items(array.flatten()) if any(lengths) else ())
    return [None if size is None else list(islice(elements, size)) for size in lengths]


def _decode_maps(keys: DecodeArray, items: DecodeArray, array: Any) -> list[Tree]:
    ends = array.offsets.to_pylist() if len(array) else [0]
    entries = array.values[ends[0] : ends[-1]]
    pairs = zip(keys(entries.field(0)), items(entries.field(1)), strict=True)
    maps = [_map_to_tree(list(islice(pairs, end - start))) for start, end in pairwise(ends)]
    return _with_nulls(maps, array)


def _decode_union(members: list[DecodeArray], array: Any) -> list[Tree]:
    decoders = dict(zip(array.type.type_codes, enumerate(members), strict=True))
    # `type_codes` and `offsets` ignore where a slice starts, so the slice is copied first.
    array = pa.concat_arrays([array])
    columns = {code: decode(array.field(index)) for code, (index, decode) in decoders.items()}
    positions = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    return [columns[c][at] for c, at in zip(array.type_codes.to_pylist(), positions, strict=True)]


def _map_to_tree(pairs: list[tuple[Tree, Tree]]) -> Tree:
    """Return an object, or a list of entries if a key repeats or cannot be made a string."""
    kinds = {type(key) for key, _ in pairs}
    if UnreadableValue not in kinds and kinds.isdisjoint(CONTAINERS):
        members = dict(pairs) if kinds == {str} else {key_text(k, None): v for k, v in pairs}
        if len(members) == len(pairs):
            return members
    return [{"key": key, "value": value} for key, value in pairs]
