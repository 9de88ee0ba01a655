"""Arrow arrays of any type as trees, column by column."""

from __future__ import annotations

import struct
from binascii import b2a_base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, repeat
from math import isfinite
from typing import Any

import orjson

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.extensions import Extension, extension_of
from jsonvalue.formats.arrow.extra import pa, pc
from jsonvalue.formats.arrow.moments import interval_text, speller_of
from jsonvalue.formats.arrow.periods import period_speller
from jsonvalue.formats.csv.names import unused
from jsonvalue.options import ReaderOptions
from jsonvalue.path import quote
from jsonvalue.reading.documents import load_text
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.from_python import key_text
from jsonvalue.value.tree import CONTAINERS, Tree, non_finite

Read = Callable[[Any], list[Tree]]

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_CLOSED_ENDS = ("left", "right", "both", "neither")
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType)


class Unreadable:
    """Stands in a tree for a value that JSON cannot have, so that its record alone is refused."""

    def __init__(self, reason: str, stored: Tree) -> None:
        self.reason = reason
        self.stored = stored


class Decoder:
    """Makes the readers of one file's columns."""

    def __init__(self, reader: ReaderOptions, leaf_types: Iterator[str]) -> None:
        """`leaf_types` are Parquet's names for its leaves' types, which say more than Arrow's."""
        # Set when an Unreadable is made.
        self.flawed = False
        self.notes: list[str] = []
        self._leaf_types = leaf_types
        reader = replace(reader, encoding="utf-8")
        self._load = partial(load_text, read_plan(reader))
        self._load_exactly = partial(load_text, read_plan(replace(reader, numbers="decimal")))

    def objects(self, fields: list[Any]) -> Callable[[list[Any], int], list[Tree]]:
        """Return the function from these fields' arrays, and their length, to objects."""
        keys = self._distinct([field.name for field in fields])
        reads = [self.reader(field) for field in fields]

        def read(arrays: list[Any], length: int) -> list[Tree]:
            columns = [read(array) for read, array in zip(reads, arrays, strict=True)]
            rows = zip(*columns, strict=True) if columns else repeat((), length)
            return list(map(dict, map(zip, repeat(keys), rows)))

        return read

    def reader(self, field: Any) -> Read:
        type_ = field.type
        if extension := extension_of(field):
            read = self._extension(extension)
            is_known = isinstance(type_, pa.BaseExtensionType)
            return (lambda array: read(array.storage)) if is_known else read
        if isinstance(type_, pa.DictionaryType | pa.RunEndEncodedType):
            decode = _dictionary if isinstance(type_, pa.DictionaryType) else _runs
            return partial(decode, self.reader(field.with_type(type_.value_type)))
        if isinstance(type_, pa.StructType):
            objects = self.objects(list(type_))
            return lambda array: _masked(objects(_children(array), len(array)), array)
        if isinstance(type_, pa.MapType):
            return self._maps(self.reader(type_.key_field), self.reader(type_.item_field))
        if isinstance(type_, (*_LISTS, pa.LargeListViewType)):
            items = self.reader(type_.value_field)
            return lambda array: _lists(items, array)
        if isinstance(type_, pa.UnionType):
            members = [self.reader(member) for member in type_]
            return lambda array: _union(members, array)
        return self._leaf(field, next(self._leaf_types, ""))

    def _leaf(self, field: Any, parquet_type: str) -> Read:
        type_, types = field.type, pa.types
        if types.is_floating(type_):
            return _floats
        if types.is_decimal(type_) and type_.scale <= 0:
            return _each(int)
        if parquet_type == "INTERVAL":
            return _each(_parquet_interval)
        if type_ in _BYTES or types.is_fixed_size_binary(type_):
            return _each(lambda data: b2a_base64(data, newline=False).decode())
        if type_ == pa.month_day_nano_interval():
            return lambda array: [
                interval_text(*value.value) if value.is_valid else None for value in array
            ]
        if types.is_temporal(type_) and not types.is_interval(type_):
            integers = pa.int32() if type_.bit_width == 32 else pa.int64()
            read = _each(self._within_range(speller_of(field)))
            return lambda array: read(array.view(integers))
        plain = (types.is_null, types.is_boolean, types.is_integer, types.is_decimal)
        if type_ in _TEXT or any(test(type_) for test in plain):
            return _as_they_are
        raise JsonError(f"the column {quote(field.name, 40)} is of a type with no JSON form")

    def _extension(self, extension: Extension) -> Read:
        """Return the reader of an extension type's storage."""
        name, parameters, storage = extension
        if name.endswith("parquet.variant"):
            raise variant_error(storage.name)
        read = self.reader(storage)
        if name == "arrow.json" and storage.type in _TEXT:
            return _each(self._parse)
        if name == "arrow.uuid" and storage.type == pa.binary(16):
            from uuid import UUID

            return _each(lambda data: str(UUID(bytes=data)))
        if name == "arrow.bool8":
            return _each(bool)
        is_period = name == "pandas.period" and storage.type == pa.int64()
        if is_period and (spell := period_speller(str(parameters.get("freq")))):
            return _each(self._within_range(spell))
        is_interval = name == "pandas.interval" and pa.types.is_struct(storage.type)
        if is_interval and (closed := parameters.get("closed")) in _CLOSED_ENDS:
            return lambda array: [ends and {**ends, "closed": closed} for ends in read(array)]
        self.notes.append(
            f"the column {quote(storage.name, 40)} is of the extension type {quote(name, 40)}, "
            "and was read as it is stored"
        )
        return read

    def _maps(self, keys: Read, items: Read) -> Read:
        def read(array: Any) -> list[Tree]:
            ends = array.offsets.to_pylist() if len(array) else [0]
            names, values = _children(array.values[ends[0] : ends[-1]])
            pairs = zip(keys(names), items(values), strict=True)
            maps = [_mapping(list(islice(pairs, end - start))) for start, end in pairwise(ends)]
            return _masked(maps, array)

        return read

    def _parse(self, text: str) -> Tree:
        """Read fractions as floats only if that provably keeps their digits."""
        try:
            tree = self._load(text)
            with suppress(TypeError):
                if orjson.dumps(tree).decode() == text:
                    return tree
            return self._load_exactly(text)
        except JsonError as error:
            self.flawed = True
            return Unreadable(f"the text in a JSON column is not valid ({error.reason})", text)

    def _within_range(self, spell: Callable[[int], str]) -> Callable[[int], Tree]:
        def read(count: int) -> Tree:
            try:
                return spell(count)
            except OverflowError:
                self.flawed = True
                return Unreadable("the date is outside the years 1 to 9999", count)

        return read

    def _distinct(self, names: list[str]) -> list[str]:
        keys: dict[str, None] = {}
        taken = set(names)
        for name in names:
            key = unused(name, taken) if name in keys else name
            if key != name:
                taken.add(key)
                self.notes.append(f"the repeated name {quote(name, 40)} became {quote(key, 50)}")
            keys[key] = None
        return list(keys)


def variant_error(column: str) -> JsonError:
    return JsonError(
        f"the column {quote(column, 40)} is of the type VARIANT, which cannot be read",
        hint="cast it to JSON in the tool that wrote the file",
    )


def _as_they_are(array: Any) -> list[Tree]:
    values: list[Tree] = array.to_pylist()
    return values


def _each(convert: Callable[[Any], Tree]) -> Read:
    return lambda array: [None if value is None else convert(value) for value in array.to_pylist()]


def _floats(array: Any) -> list[Tree]:
    if array.type == pa.float32():
        # By way of its shortest text, so that 0.1 is not 0.10000000149011612.
        array = array.cast(pa.string())
    array = array.cast(pa.float64())
    values = _as_they_are(array)
    if pc.is_finite(array).false_count:
        return [v if v is None or isfinite(v) else non_finite(v) for v in values]
    return values


def _parquet_interval(data: bytes) -> str:
    months, days, milliseconds = struct.unpack("<3I", data)
    return interval_text(months, days, milliseconds * 10**6)


def _children(structs: Any) -> list[Any]:
    """What stands under a null is read too, and dropped: `flatten` cannot mask every type."""
    return [structs.field(index) for index in range(structs.type.num_fields)]


def _masked(values: list[Tree], array: Any) -> list[Tree]:
    if not array.null_count:
        return values
    pairs = zip(values, array.is_valid().to_pylist(), strict=True)
    return [value if is_valid else None for value, is_valid in pairs]


def _dictionary(read: Read, array: Any) -> list[Tree]:
    with suppress(pa.ArrowNotImplementedError):
        return read(array.dictionary_decode())
    # pyarrow cannot pick out values of some types, such as views, but it can slice any.
    indices, dictionary = array.indices.to_pylist(), array.dictionary
    used = list(set(indices) - {None})
    values = read(pa.concat_arrays([dictionary.slice(at, 1) for at in used])) if used else []
    return list(map(dict(zip(used, values, strict=True)).get, indices))


def _runs(read: Read, array: Any) -> list[Tree]:
    """Repeat each run's value here, since `run_end_decode` lacks many types."""
    first, count = array.find_physical_offset(), array.find_physical_length()
    ends = array.run_ends.slice(first, count).to_pylist()[:-1]
    edges = [array.offset, *ends, array.offset + len(array)]
    lengths = [end - start for start, end in pairwise(edges)]
    return list(chain.from_iterable(map(repeat, read(array.values.slice(first, count)), lengths)))


def _lists(items: Read, array: Any) -> list[Tree]:
    lengths = pc.list_value_length(array).to_pylist()
    # With no items, `flatten` builds an empty array, which it cannot if a struct holds JSON.
    rest = iter(items(array.flatten()) if any(lengths) else ())
    return [None if size is None else list(islice(rest, size)) for size in lengths]


def _union(members: list[Read], array: Any) -> list[Tree]:
    reads = dict(zip(array.type.type_codes, enumerate(members), strict=True))
    # `type_codes` and `offsets` pass over where a slice starts, so the slice is copied first.
    array = pa.concat_arrays([array])
    columns = {code: read(array.field(index)) for code, (index, read) in reads.items()}
    places = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    return [columns[c][at] for c, at in zip(array.type_codes.to_pylist(), places, strict=True)]


def _mapping(pairs: list[tuple[Tree, Tree]]) -> Tree:
    """Return an object, or the entries themselves where an object would lose some."""
    kinds = {type(key) for key, _ in pairs}
    if Unreadable not in kinds and kinds.isdisjoint(CONTAINERS):
        members = dict(pairs) if kinds == {str} else {key_text(k, None): v for k, v in pairs}
        if len(members) == len(pairs):
            return members
    return [{"key": key, "value": value} for key, value in pairs]
