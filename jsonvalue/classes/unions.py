"""Choosing which case of a union a value belongs to, and refusing ambiguous unions.

The choice is made by looking at the value, before any object is built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache, partial
from itertools import combinations, repeat
from types import NoneType
from typing import Any, TypeAlias

from jsonvalue.classes.converters import DeclaredModelSpec
from jsonvalue.classes.leaves import ANYTHING, CHOICE, EXACT, WIDER
from jsonvalue.classes.runtime import UNSET, apply_converter, with_exact_keys
from jsonvalue.classes.specs import (
    ArraySpec,
    ConstrainedSpec,
    ConversionRules,
    ConverterSpec,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    MemberSpec,
    RecordSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    UnionSpec,
    cases_of,
    is_nullable,
    optional_case,
)
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.tree import describe_missing_key, equal

Choose: TypeAlias = Callable[[Any, Trail], int]
# How many levels of a value are examined. Unbounded, a recursive union could take exponential time.
_LOOKAHEAD = 4
_JSON_TYPES = (dict, list, str, int, float, Decimal, bool, NoneType)


class CaseChooser:
    """Picks the case of a union that a value belongs to."""

    def __init__(self, union: UnionSpec, rules: ConversionRules) -> None:
        self._union, self._reading = union, rules.reading
        self._declared_only = rules.declared_only
        # Worked out at the first value of each class, since the cases' specs are not complete yet.
        self._strategy: Callable[[type], Any] = lru_cache(maxsize=256)(self._strategy_for)

    def choose(self, value: Any, at: Trail) -> int:
        strategy = self._strategy(type(value))
        return strategy if type(strategy) is int else strategy(value, at)

    def tag_table(self) -> tuple[str, dict[Any, int]] | None:
        """If a tag tells objects apart, return its key, and the case for each of its values."""
        cases = self._union.cases
        indexes = [index for index, case in enumerate(cases) if case.accepts(dict)]
        if len(indexes) < 2 or not all(_takes_dict(cases[index]) for index in indexes):
            return None
        tag = _find_tag([cases[index] for index in indexes])
        return tag and (tag[0], _cases_by_tag(indexes, tag[1]))

    def _strategy_for(self, cls: type) -> int | Choose:
        """Return the index of the case, or a function to find it if the class does not decide."""
        cases = self._union.cases
        if cls is not NoneType and (only := optional_case(self._union)):
            return cases.index(only)
        indexes = [index for index, case in enumerate(cases) if case.accepts(cls)]
        indexes.sort(key=lambda index: self._rank(cases[index], cls))
        # There are several if cases of one generic class differ in their type arguments.
        exact = [index for index in indexes if getattr(cases[index], "cls", None) is cls]
        if len(indexes) == 1 or (cls is not tuple and indexes and exact == indexes[:1]):
            return indexes[0]
        if not indexes or not all(_takes_dict(cases[index]) for index in indexes):
            return partial(self._by_fit, indexes)
        tag = _find_tag([cases[index] for index in indexes])
        return self._tag_strategy(indexes, *tag) if tag else self._keys_strategy(indexes)

    def _tag_strategy(self, indexes: list[int], key: str, choices: list[list[Any]]) -> Choose:
        table = _cases_by_tag(indexes, choices)

        def by_tag(value: Any, at: Trail) -> int:
            found = value.get(key)
            if type(found) in (str, int) and found in table:
                return table[found]
            return self._by_fit(indexes, value, at, key)

        return by_tag

    def _keys_strategy(self, indexes: list[int]) -> Choose:
        """Choose the record with exactly the value's keys, unless another has all of them too."""
        cases: list[Any] = self._union.cases
        known = {index: {*map(str.casefold, cases[index].by_input_key)} for index in indexes}
        table = {
            frozenset(cases[index].by_input_key): index
            for index in indexes
            if sum(known[index] <= keys for keys in known.values()) == 1
            and not any(_is_tag(member.spec) for member in cases[index].members)
        }

        def by_keys(value: Any, at: Trail) -> int:
            index = table.get(frozenset(value))
            return self._by_fit(indexes, value, at) if index is None else index

        return by_keys

    def _rank(self, case: TypeSpec, cls: type) -> float:
        if isinstance(case, ConstrainedSpec):
            return self._rank(case.wire, cls)
        if isinstance(case, ConverterSpec) and not isinstance(case, DeclaredModelSpec):
            if cls is NoneType:
                # None bypasses a converter if another case takes it.
                return ANYTHING + 1
            return self._rank(case.wire, cls) - 0.1 if self._reading else CHOICE
        if isinstance(case, LeafSpec):
            return case.rank(cls)
        if not self._reading and isinstance(case, DataclassSpec | TupleSpec | DeclaredModelSpec):
            if self._declared_only and case.cls is not cls:
                # The first base class in the union, as pydantic chooses.
                return WIDER
            # The nearest base class first.
            mro = cls.__mro__
            return mro.index(case.cls) / len(mro) if case.cls in mro else WIDER
        if isinstance(case, ArraySpec) and case.build in (set, frozenset):
            return WIDER + 0.5
        return EXACT if isinstance(case, RecordSpec | TupleSpec) else WIDER

    def _by_fit(self, indexes: list[int], value: Any, at: Trail, tag: str | None = None) -> int:
        """Choose the first case that fits. Among records, try only those that drop fewest keys."""
        cases = self._union.cases
        distances = {index: _distance(cases[index], value, at) for index in indexes}
        fewest = min((distance[0] for distance in distances.values() if distance), default=0)
        records = [
            index for index, distance in distances.items() if distance and distance[0] == fewest
        ]
        records.sort(key=lambda index: distances[index] or ())
        others = [index for index in indexes if not _takes_dict(cases[index])]
        for index in [*others, *records] if fewest else [*records, *others]:
            if self._fits(cases[index], value, _LOOKAHEAD):
                return index
        if tag is not None and not records:
            self._check_tag([cases[index] for index in indexes], tag, value, at)
        # Nothing fits. Return the closest case, because converting it gives a more exact error.
        likely = records or [index for index in indexes if not isinstance(cases[index], LeafSpec)]
        if not likely:
            raise self._union.mismatch(value, at)
        return min(likely, key=lambda index: not _tags_match(cases[index], value, at))

    def _check_tag(self, cases: list[Any], tag: str, value: Any, at: Trail) -> None:
        if any(_tags_match(case, value, at, tag) for case in cases):
            return
        label = " or ".join(case.by_input_key[tag].spec.label for case in cases)
        members, tag_at = _normalized(cases[0], value, at), (at, cases[0].by_input_key[tag].key)
        if tag in members:
            raise TypeSpec(label, cases[0].accepts).mismatch(members[tag], tag_at)
        raise ShapeError(label, describe_missing_key([*map(str, value)]), format_trail(tag_at))

    def _fits(self, spec: TypeSpec, value: Any, depth_left: int) -> bool:
        """Say whether the value matches the spec, looking `depth_left` levels down."""
        if isinstance(spec, LeafSpec):
            return spec.can_convert(value)
        if isinstance(spec, UnionSpec):
            return any(self._fits(case, value, depth_left) for case in spec.cases)
        if isinstance(spec, ConstrainedSpec):
            length_checks = () if isinstance(spec.wire, ConverterSpec) else spec.length_checks
            return self._fits(spec.wire, value, depth_left) and all(
                holds(value) for holds in length_checks
            )
        if isinstance(spec, ConverterSpec) and self._reading:
            return self._fits(spec.wire, value, depth_left) and _converter_takes(spec, value)
        if not spec.accepts(type(value)):
            return False
        if isinstance(spec, TupleSpec) and not spec.min_length <= len(value) <= len(spec.items):
            return False
        if _takes_dict(spec) and _distance(spec, value, None) is None:
            return False
        return not depth_left or all(
            self._fits(*pair, depth_left - 1) for pair in _children_with_specs(spec, value)
        )


def _converter_takes(custom: ConverterSpec, value: Any) -> bool:
    """Call the converter only if it takes a scalar. Any other needs its whole value built."""
    try:
        if isinstance(custom.wire, LeafSpec):
            apply_converter(custom, custom.wire.convert(value, None), None)
    except ShapeError:
        return False
    return True


def _takes_dict(spec: TypeSpec) -> bool:
    """Say whether this is a record whose input is a dict."""
    return isinstance(spec, TypedDictSpec) or (
        isinstance(spec, DataclassSpec) and spec.rules.reading
    )


def _normalized(record: Any, value: Any, at: Trail) -> Any:
    return with_exact_keys(record, value, at) if record.by_folded_key else value


def _children_with_specs(spec: Any, value: Any) -> Iterator[tuple[TypeSpec, Any]]:
    if isinstance(spec, ArraySpec) and not isinstance(value, Iterator):
        yield from zip(repeat(spec.item), value)
    elif isinstance(spec, TupleSpec):
        yield from zip(spec.items, value, strict=False)
    elif isinstance(spec, MapSpec):
        yield from zip(repeat(spec.key), value)
        yield from zip(repeat(spec.item), value.values())
    elif _takes_dict(spec):
        found = _normalized(spec, value, None)
        yield from ((m.spec, found[key]) for key, m in spec.by_input_key.items() if key in found)
    elif isinstance(spec, DataclassSpec):
        members = ((m, getattr(value, m.name, UNSET)) for m in spec.members)
        yield from ((m.spec, item) for m, item in members if item is None or item is not m.absent)


def _distance(spec: Any, value: Any, at: Trail) -> tuple[int, int, int] | None:
    """Measure how far a dict is from a record, or return None if it cannot be that record.

    The counts are of unknown keys, of absent keys that are always written, and of all absent keys.
    """
    if not _takes_dict(spec) or not _tags_match(spec, value, at):
        return None
    found = _normalized(spec, value, at)
    absent = [member for key, member in spec.by_input_key.items() if key not in found]
    if any(member.required for member in absent):
        return None
    unknown = len(found) - len(spec.by_input_key) + len(absent)
    return unknown, sum(_is_always_written(spec, member) for member in absent), len(absent)


def _is_tag(spec: TypeSpec) -> bool:
    """A tag is a member with one allowed value, such as `Literal["sale"]`."""
    return isinstance(spec, LeafSpec) and len(spec.choices or ()) == 1


def _tags_match(spec: Any, value: Any, at: Trail, tag: str | None = None) -> bool:
    if not _takes_dict(spec):
        return True
    found = _normalized(spec, value, at)
    if tag is not None:
        return tag in found and spec.by_input_key[tag].spec.can_convert(found[tag])
    return all(
        member.spec.can_convert(found[key])
        for key, member in spec.by_input_key.items()
        if key in found and _is_tag(member.spec)
    )


def _cases_by_tag(indexes: list[int], choices: list[list[Any]]) -> dict[Any, int]:
    return {choice: index for index, own in zip(indexes, choices, strict=True) for choice in own}


def _find_tag(cases: list[Any]) -> tuple[str, list[list[Any]]] | None:
    """Find a member that all the records have, with choices that no two of them share."""
    for key in cases[0].by_input_key:
        specs = [
            case.by_input_key[key].spec if key in case.by_input_key else None for case in cases
        ]
        if all(isinstance(spec, LeafSpec) and spec.choices for spec in specs):
            tables = [list(spec.table) for spec in specs]  # type: ignore[union-attr]
            if all(_are_distinct(*pair) for pair in combinations(specs, 2)):
                return key, tables
    return None


def refuse_ambiguous(union: UnionSpec, error_prefix: str, rules: ConversionRules) -> None:
    """Raise TypeError if a value of one case would be read back as another class."""
    cases = [case.wire if isinstance(case, ConstrainedSpec) else case for case in union.cases]
    # The choice by tags and keys cannot see a record inside a constrained case.
    constrained = [part for case in cases if case not in union.cases for part in cases_of(case)]
    has_several_containers = sum(not isinstance(case, LeafSpec) for case in cases) > 1
    if has_several_containers and any(isinstance(part, RecordSpec) for part in constrained):
        raise TypeError(f"{error_prefix}a constraint on a class belongs on the whole union")
    for left, right in combinations(cases if rules.reading else (), 2):
        if _look_alike(left, right) or _look_alike(right, left):
            raise TypeError(
                f"{error_prefix}{_name(left)} and {_name(right)} look the same in JSON; "
                "a Literal member in each, or a Converter, would tell them apart"
            )


def _name(spec: TypeSpec) -> str:
    return getattr(getattr(spec, "cls", None), "__name__", spec.label)


def _look_alike(left: TypeSpec, right: TypeSpec) -> bool:
    if (
        isinstance(left, DataclassSpec)
        and isinstance(right, RecordSpec)
        and left.cls is not right.cls
    ):
        keys = _keys_always_written(left) | _keys_always_written(right)
        either_could_write = keys <= _members_by_key(left).keys() & _members_by_key(right).keys()
        return either_could_write and not _differ_in_a_member(left, right, keys, _LOOKAHEAD)
    if isinstance(left, TupleSpec) and isinstance(right, TupleSpec) and left.cls is not right.cls:
        pairs = list(zip(left.items, right.items, strict=False))
        return len(left.items) == len(right.items) and not any(_are_distinct(*p) for p in pairs)
    if isinstance(left, LeafSpec) and isinstance(right, LeafSpec):
        if left.choices and right.choices:
            results = [(case.table or {}).items() for case in (left, right)]
            return any(
                a == b and x is not y and x != y for a, x in results[0] for b, y in results[1]
            )
        # Bytes beside a string type: most words are valid base64.
        return left.needs_annotation and right.accepts(str) and right.rank(str) < ANYTHING
    return False


def _are_distinct(left: Any, right: Any, depth_left: int = _LOOKAHEAD - 1) -> bool:
    """Say whether the JSON of either spec can never be read as the other."""
    if isinstance(left, UnionSpec) or isinstance(right, UnionSpec):
        union, other = (left, right) if isinstance(left, UnionSpec) else (right, left)
        return all(_are_distinct(case, other, depth_left) for case in union.cases)
    if isinstance(left, RecordSpec) and isinstance(right, RecordSpec):
        if _requires_key_unknown_to(left, right) and _requires_key_unknown_to(right, left):
            return True
        return depth_left > 0 and _differ_in_a_member(
            left, right, _keys_always_written(left) & _keys_always_written(right), depth_left
        )
    if getattr(left, "choices", None) and getattr(right, "choices", None):
        return not any(equal(one, other) for one in left.choices for other in right.choices)
    return not any(left.accepts(cls) and right.accepts(cls) for cls in _JSON_TYPES)


def _differ_in_a_member(
    left: RecordSpec, right: RecordSpec, keys: set[str], depth_left: int
) -> bool:
    lefts, rights = _members_by_key(left), _members_by_key(right)
    return any(_are_distinct(lefts[key].spec, rights[key].spec, depth_left - 1) for key in keys)


def _requires_key_unknown_to(record: RecordSpec, other: RecordSpec) -> bool:
    return any(
        m.required and key not in _members_by_key(other)
        for key, m in _members_by_key(record).items()
    )


def _members_by_key(record: RecordSpec) -> dict[str, MemberSpec]:
    return record.by_folded_key or record.by_input_key


def _keys_always_written(record: RecordSpec) -> set[str]:
    """Return the keys that are written whatever the values are."""
    return {
        key for key, member in _members_by_key(record).items() if _is_always_written(record, member)
    }


def _is_always_written(record: RecordSpec, member: MemberSpec) -> bool:
    if member.absent is not None or (record.rules.omit_null and is_nullable(member.spec)):
        return False
    return (
        not isinstance(record, TypedDictSpec) or member.required or member.make_default is not None
    )
