"""The specs of types that one function converts.

These are scalars, enums, Literals and dict keys, and the types whose values are passed on whole:
`Any`, `JsonValue` and typed views.
"""

from __future__ import annotations

import dataclasses
import enum
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from jsonvalue.classes.runtime import apply_converter
from jsonvalue.classes.specs import (
    AcceptsClass,
    ConversionRules,
    ConverterSpec,
    LeafSpec,
    RawMismatch,
    TypeSpec,
    with_article,
)
from jsonvalue.errors import UNKNOWN_KEY, JsonError, ShapeError, WriteError
from jsonvalue.path import Trail, format_trail, printable
from jsonvalue.value import foreign, libraries, scalars
from jsonvalue.value.from_python import ARRAY_LIKE, key_text, to_json_compatible, tree_from_python
from jsonvalue.value.nodes import NODE_CLASSES, JsonValue, wrap
from jsonvalue.value.omission import unreadable
from jsonvalue.value.scalars import ScalarType
from jsonvalue.value.tree import (
    CONTAINERS,
    NON_FINITE,
    NUMBERS,
    Tree,
    TypedWrapper,
    equal,
    tree_to_python,
    with_floats,
)

# The ranks of a union's cases, from the first to be tried to the last: an enum or a Literal, an
# exact match, a more general type, a number in a string, and `Any`.
CHOICE, EXACT, WIDER, QUOTED, ANYTHING = range(5)

_MAX_CHOICES_SHOWN = 12
# The keys that stand for a value which is neither a string nor a finite number.
_KEY_LITERALS = {"true": True, "false": False, "null": None, **NON_FINITE}


def leaf_for(cls: type[Any], rules: ConversionRules) -> LeafSpec | None:
    """Return the spec of a scalar type, a path, a node class or a view class, or else None."""
    if scalar := scalars.scalar_type(cls):
        leaf = _scalar_leaf(cls, scalar, rules)
        return leaf if rules.reading or rules.lenient else _or_numpy(leaf)
    is_view = issubclass(cls, TypedWrapper) and hasattr(cls, "_type")
    if is_view or issubclass(cls, JsonValue):
        return _wrapper_leaf(cls, rules)
    # For `serialize`, the caller's `default` has the first say about other libraries' classes.
    if rules.lenient:
        return None
    if libraries.is_generated_struct(cls):
        return _wrapper_leaf(cls, rules)
    if not libraries.is_path(cls):
        return None
    if rules.reading:
        return LeafSpec("a path", subclass_of(str), lambda text, at: cls(text))
    return LeafSpec("a path", subclass_of(cls), lambda path, at: str(path))


def _scalar_leaf(cls: type, scalar: ScalarType, rules: ConversionRules) -> LeafSpec:
    if scalar.form == "same":
        return LeafSpec(scalar.label, subclass_of(cls), _write_scalar, cls, rank=lambda _: WIDER)
    if scalar.form == "number":
        return _number_reader(cls, scalar, rules) if rules.reading else _number_writer(cls, scalar)
    return _text_reader(cls, scalar, rules) if rules.reading else _text_writer(cls, scalar)


def _from_numpy(value: Any, at: Trail) -> Any:
    convert = foreign.conversion_of(type(value))
    return foreign.converted(convert, value, at) if convert else value


def _or_numpy(leaf: LeafSpec) -> LeafSpec:
    """Extend the writer of a scalar to the numpy scalars that stand for one."""

    def write(value: Any, at: Trail) -> Any:
        if leaf.accepts(type(value)):
            return leaf.function(value, at)
        return leaf.convert(_from_numpy(value, at), at)

    return dataclasses.replace(
        leaf,
        accepts=lambda cls: leaf.accepts(cls) or libraries.is_numpy_scalar(cls),
        function=write,
    )


def subclass_of(*classes: type, but: tuple[type, ...] = ()) -> AcceptsClass:
    return lambda cls: issubclass(cls, classes) and not issubclass(cls, but)


def any_leaf(rules: ConversionRules) -> LeafSpec:
    def read(raw: Tree, at: Trail) -> Any:
        return tree_to_python(with_floats(raw) if rules.restores_floats else raw)

    function = read if rules.reading else lambda value, at: value
    return LeafSpec("any value", subclass_of(object), function, object, rank=lambda _: ANYTHING)


def _write_scalar(value: Any, at: Trail) -> Any:
    return value if value is None or type(value) is bool else to_json_compatible(value)


def _number_reader(cls: type, scalar: ScalarType, rules: ConversionRules) -> LeafSpec:
    label, exact = scalar.label, scalar.read
    # Other libraries write a Decimal as a string, so that no reader rounds it to a float.
    quoted = rules.numbers_from_strings or cls is Decimal
    # For each type of JSON number, the declared types from the best match to the worst.
    order = {
        int: (int, Decimal, float),
        float: (float, Decimal, int),
        Decimal: (Decimal, float, int),
    }

    def rank(found: type) -> float:
        if found is str:
            return QUOTED + order[int].index(cls) / 4
        return EXACT + order.get(found, order[float]).index(cls) / 4

    def read(raw: Tree, at: Trail) -> Any:
        return exact(scalars.unquote(raw) if type(raw) is str else raw)

    classes = NUMBERS | {str} if quoted else NUMBERS
    return LeafSpec(
        label, classes.__contains__, read, cls, rank=rank, needs_decimals=cls is Decimal
    )


def _number_writer(cls: type, scalar: ScalarType) -> LeafSpec:
    accepts = subclass_of(cls, int, but=(bool,))
    fast_type = cls if scalar.orjson_writes else None
    return LeafSpec(scalar.label, accepts, _write_scalar, fast_type, needs_decimals=cls is Decimal)


def _text_reader(cls: type, scalar: ScalarType, rules: ConversionRules) -> LeafSpec:
    read = scalar.read
    truncates = rules.truncate_times and scalar.form == "temporal"
    return LeafSpec(
        scalar.label,
        subclass_of(str),
        lambda text, at: read(scalars.cut_to_microseconds(text) if truncates else text),
        needs_annotation=scalar.form == "base64",
        is_temporal=scalar.form == "temporal",
        text_class=cls,
    )


def _text_writer(cls: type, scalar: ScalarType) -> LeafSpec:
    if scalar.form == "base64":
        accepts = subclass_of(bytes, bytearray, memoryview)
        return LeafSpec(
            "bytes", accepts, lambda data, at: scalar.write(data), needs_annotation=True
        )
    is_instance_type = subclass_of(cls, but=(datetime,) if cls is date else ())
    return LeafSpec(
        scalar.label,
        lambda found: is_instance_type(found) and not scalars.is_nat_type(found),
        _write_scalar,
        cls if scalar.orjson_writes else None,
        is_temporal=scalar.form == "temporal",
    )


def or_missing(leaf: LeafSpec, rules: ConversionRules) -> LeafSpec:
    """Extend a writer to write the missing values of pandas and numpy as null."""
    is_missing_type = scalars.is_nat_type if rules.lenient else libraries.is_missing_type

    def write(value: Any, at: Trail) -> Any:
        cls = type(value)
        is_nat = leaf.is_temporal and libraries.is_numpy_scalar(cls) and value != value
        return None if is_nat or is_missing_type(cls) else leaf.function(value, at)

    return dataclasses.replace(
        leaf, accepts=lambda cls: leaf.accepts(cls) or is_missing_type(cls), function=write
    )


def _wrapper_leaf(cls: Any, rules: ConversionRules) -> LeafSpec:
    is_view = not issubclass(cls, JsonValue)
    exact = is_view and cls._binding.needs_decimals
    label = with_article(cls.__name__)
    if not rules.reading:
        is_struct = libraries.is_struct(cls)
        return LeafSpec(
            label,
            subclass_of(cls),
            lambda value, at: value.json_value._raw if is_struct else value,
            needs_decimals=exact,
            node_class=None if is_struct else cls,
            planned_as=cls._writing_spec if is_struct else None,
        )
    refuses_keys = is_view and rules.refuses_unknown_keys
    make = partial(cls._binding.read_checked, cls._type) if is_view else wrap
    classes = (
        {dict} if is_view else {raw for raw, case in NODE_CLASSES.items() if issubclass(case, cls)}
    )

    def mismatches(raw: Tree, at: Trail) -> Iterator[RawMismatch]:
        for finding in cls._binding.validator.findings(cls._type, raw, at, drift=True):
            path, kind, expected, actual = dataclasses.astuple(finding.to_mismatch())
            is_refused = refuses_keys and expected == UNKNOWN_KEY
            yield RawMismatch(path, "invalid" if is_refused else kind, expected, actual)

    def read(raw: Tree, at: Trail) -> Any:
        for found in mismatches(raw, at) if refuses_keys else ():
            if found.expected == UNKNOWN_KEY:
                raise ShapeError(found.expected, found.actual, found.path)
        return make(with_floats(raw) if rules.restores_floats and not exact else raw, at)

    rank = EXACT if is_view else ANYTHING
    leaf = LeafSpec(label, classes.__contains__, read, rank=lambda _: rank, needs_decimals=exact)
    if is_view:
        leaf.mismatches = mismatches
    return leaf


def refusing_leaf(reason: str, lets_pass: Callable[[Any], bool] = lambda value: False) -> LeafSpec:
    """For `serialize`: a type that may hide a mark, so that its values cannot be written."""

    def write(value: Any, at: Trail) -> Any:
        if value is None or lets_pass(value):
            return value
        raise WriteError(reason, format_trail(at))

    anything = subclass_of(object)
    return LeafSpec("any value", anything, write, rank=lambda _: ANYTHING, needs_annotation=True)


def undefined_leaf(member: str, cases: list[type], is_whole_member: bool) -> LeafSpec:
    """For `serialize`: undefined names, each of which may be an alias that holds `Omit`.

    A value passes if its class has one of the names. Inside a container an alias could only stand
    for a TypedDict with such a member, or for a container of those.
    """
    names = {case.__name__.casefold() for case in cases}

    def lets_pass(value: object) -> bool:
        is_named = any(base.__name__.casefold() in names for base in type(value).__mro__)
        return is_named or not (is_whole_member or isinstance(value, (Mapping, *ARRAY_LIKE)))

    return refusing_leaf(unreadable(member, cases[0]), lets_pass)


def enum_leaf(cls: type[enum.Enum], rules: ConversionRules) -> LeafSpec:
    members = list(cls.__members__.values())
    if not members:
        raise TypeError(f"{cls.__name__} has no members; declare the enums that derive from it")
    if rules.reading:
        return _choice_reader(members, rules, cls)
    classes = {*map(type, _choices_as_trees(members))}
    if rules.lenient and classes & CONTAINERS:
        # The value may hold a dataclass, whose keys depend on the writer's `naming`.
        return any_leaf(rules)
    # Generated code reads `_value_`, which is faster, and the same unless `value` is overridden.
    simple = all(type(m.value) in (str, int) and m.value is m._value_ for m in members)
    return LeafSpec(
        with_article(cls.__name__),
        subclass_of(cls),
        tree_from_python,
        cls if simple else None,
        rank=lambda _: CHOICE,
        needs_decimals=Decimal in classes,
    )


def literal_leaf(values: Sequence[Any], rules: ConversionRules) -> LeafSpec:
    if rules.reading:
        return _choice_reader(values, rules, None)
    trees = _choices_as_trees(values)
    allowed = {(type(value), value): tree for value, tree in zip(values, trees, strict=True)}

    def write(value: Any, at: Trail) -> Tree:
        if (type(value), value) not in allowed:
            raise ValueError("not one of the choices")
        return allowed[type(value), value]

    accepts = {*map(type, values)}.__contains__
    fast_type, table = _lookup_table(values, trees)
    return LeafSpec(
        _choices_label(trees), accepts, write, fast_type, table, lambda _: CHOICE, trees
    )


def _choice_reader(
    values: Sequence[Any], rules: ConversionRules, cls: type[enum.Enum] | None
) -> LeafSpec:
    trees = _choices_as_trees(values)
    classes = {*map(type, trees)}
    quoted = rules.numbers_from_strings and bool(classes & NUMBERS)
    classes |= (NUMBERS if classes & NUMBERS else set()) | ({str} if quoted else set())
    fast_type, table = _lookup_table(trees, values)

    def read(raw: Tree, at: Trail) -> Any:
        if type(raw) is fast_type and raw in table:
            return table[raw]
        rounded = with_floats(raw)
        for tree, value in zip(trees, values, strict=True):
            if equal(tree, raw) or equal(tree, rounded):
                return value
        if quoted and type(raw) is str:
            return read(scalars.unquote(raw), at)
        if cls is None or type(raw) not in (str, int):
            raise ValueError("not one of the choices")
        # Flags combine, and `_missing_` may know other spellings.
        try:
            return cls(raw)
        except (LookupError, TypeError):
            raise ValueError("not one of the choices") from None

    label = _choices_label(trees)
    if cls and issubclass(cls, enum.Flag):
        label = f"{with_article(cls.__name__)} as a number"
    return LeafSpec(label, classes.__contains__, read, fast_type, table, lambda _: CHOICE, trees)


def _lookup_table(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[type, dict[Any, Any]]:
    """Return a class and a lookup table for it. One class only, as a dict takes `True` for 1."""
    fast_type = str if str in map(type, inputs) else int
    pairs = zip(inputs, outputs, strict=True)
    return fast_type, {given: result for given, result in pairs if type(given) is fast_type}


def _choices_as_trees(values: Sequence[Any]) -> list[Tree]:
    try:
        return [tree_from_python(value) for value in values]
    except JsonError as error:
        raise TypeError(f"among its choices, {error.reason}") from None


def _choices_label(trees: list[Tree]) -> str:
    texts = list(dict.fromkeys(json.dumps(tree, ensure_ascii=False, default=str) for tree in trees))
    shown = printable(", ".join(texts[:_MAX_CHOICES_SHOWN])) + (
        ", ..." if len(texts) > _MAX_CHOICES_SHOWN else ""
    )
    return shown if len(texts) == 1 else f"one of {shown}"


def key_leaf(spec: TypeSpec, rules: ConversionRules) -> LeafSpec:
    """Return the spec of a dict's keys, which are strings in JSON whatever their type."""
    if isinstance(spec, ConverterSpec):
        return _converted_key(spec, key_leaf(spec.wire, rules))
    if not isinstance(spec, LeafSpec) or (
        rules.reading and spec.accepts(dict) and not spec.fast_type
    ):
        if rules.lenient:
            return key_leaf(any_leaf(rules), rules)
        raise TypeError(f"{spec.label} cannot be the key of an object")

    def read(text: str, at: Trail) -> Any:
        try:
            return spec.convert(text, at)
        except ShapeError:
            pass
        try:
            return spec.convert(
                _KEY_LITERALS[text] if text in _KEY_LITERALS else scalars.unquote(text), at
            )
        except ShapeError:
            raise ValueError("not such a key") from None

    def write(key: Any, at: Trail) -> str:
        try:
            return key_text(key if spec.fast_type is object else spec.convert(key, at), at)
        except ShapeError:
            raise ValueError("not such a key") from None

    is_text = spec.fast_type in (str, object) and spec.table is None
    return LeafSpec(
        f"{spec.label} as the key",
        (lambda cls: True) if rules.reading else spec.accepts,
        read if rules.reading else write,
        str if is_text else None,
        needs_annotation=spec.needs_annotation,
        is_temporal=spec.is_temporal and rules.reading,
    )


def _converted_key(spec: ConverterSpec, wire: LeafSpec) -> LeafSpec:
    def convert(key: Any, at: Trail) -> Any:
        if spec.rules.reading:
            return apply_converter(spec, wire.convert(key, at), at)
        return wire.convert(apply_converter(spec, key, at), at)

    return LeafSpec(wire.label, lambda cls: True, convert, needs_annotation=True)
