"""Quick proofs that data fits a type: msgspec checks it against Structs made from the schema.

True is exact. False may only mean that msgspec declined, as it does `3.0` for an integer or an
unseen tag, and then `validation` decides.

msgspec gets only the types that it judges as views do. Any other, such as an epoch, is deferred: a
hook sets the value aside, and it is checked afterwards. Deferring also ends each recursive type, so
no check recurses with the data.
"""

from __future__ import annotations

import operator
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial, reduce
from types import GenericAlias, NoneType
from typing import Annotated, Any, Literal, get_origin

import msgspec

from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, is_null, member_for, members_of, takes_empty
from jsonvalue.schema.scalars import scalar_reader
from jsonvalue.value.scalars import UUID_TEXT
from jsonvalue.value.tree import CONTAINERS, SCALARS, Tree

Predicate = Callable[[Tree], bool]
# Raises one of `_DECLINING` for what does not fit.
_Check = Callable[[Any], object]

_DECLINING = (ValueError, TypeError, ArithmeticError, RecursionError, msgspec.DecodeError)
# Without bounds, msgspec would take the Decimal 1e400 for infinity.
_NUMBER = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
# msgspec's own dates and UUIDs take more spellings than views do, and deferring each is slow.
_DAY = (
    r"(?!0000)(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    r"|(?:0[13578]|1[02])-31)|(?:\d\d(?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
)
_HOUR = r"(?:[01]\d|2[0-3])"
_TIME = rf"{_HOUR}:[0-5]\d(?::[0-5]\d(?:\.\d{{1,6}}0*)?)?(?:Z|[+-]{_HOUR}(?::?[0-5]\d)?)?"
_PATTERNS = {"date": _DAY, "datetime": f"{_DAY}[T ]{_TIME}", "uuid": UUID_TEXT}
_PLAIN = {"bool": bool, "str": str, "int": int, "float": _NUMBER, "decimal": _NUMBER} | {
    kind: Annotated[str, msgspec.Meta(pattern=rf"(?a)\A{pattern}\Z")]
    for kind, pattern in _PATTERNS.items()
}
# One check makes no more Structs than this, so that a huge schema is compiled as data needs it.
_MAX_STRUCTS = 300
_MAX_NESTING = 16


class _Deferred(threading.local):
    """The values that this thread has set aside, each with its check."""

    def __init__(self) -> None:
        self.values: list[tuple[_Check, Tree]] = []


_deferred = _Deferred()


def _defer(marker: Any, raw: Tree) -> object:
    _deferred.values.append((marker.check, raw))
    return marker.instance


def _passes(check: _Check, data: object) -> bool:
    values = _deferred.values
    start = len(values)
    try:
        check(data)
        while len(values) > start:
            check, data = values.pop()
            check(data)
    except BaseException as error:
        del values[start:]
        if isinstance(error, _DECLINING):
            return False
        raise
    return True


def _decline(raw: object) -> None:
    raise ValueError


class Predicates:
    """The predicates of one schema.

    With `closed`, an unknown key fails. With `drift`, so does an unexpected null, and a value in a
    field that the samples left untyped.
    """

    def __init__(self, schema: Schema, closed: bool, drift: bool) -> None:
        self._schema, self._closed, self._drift = schema, closed, drift
        self._structs: dict[str, Any] = {}
        self._marker = cache(self._make_marker)
        self.for_trees, self.for_text = cache(self._for_trees), cache(self._for_text)

    def _for_trees(self, type_: Type) -> Predicate:
        return partial(_passes, self._marker(type_).check)

    def _for_text(self, type_: Type) -> Callable[[bytes], bool]:
        try:
            annotation = self._annotation(type_, _Progress())
            decoder = msgspec.json.Decoder(annotation, dec_hook=_defer, float_hook=Decimal)
        except _DECLINING:
            return partial(_passes, _decline)
        return partial(_passes, decoder.decode)

    def _make_marker(self, type_: Type) -> Any:
        """Return the class that stands for a deferred type. Its `check` takes a tree."""
        check_of: Callable[[type], _Check] = cache(partial(self._check_of, type_))
        marker: Any = type("Deferred", (), {"check": lambda raw: check_of(type(raw))(raw)})
        marker.instance = marker()
        return marker

    def _check_of(self, type_: Type, kind: type) -> _Check:
        """Return the check of a type, for trees of one Python type."""
        member = member_for(type_, kind)
        if member == ANY or (kind is NoneType and isinstance(type_, Nullable)):
            return type
        check: _Check = _decline
        # Text gives Decimals here, and a view may read a whole one as a float that is no integer.
        if isinstance(member, Scalar) and not (kind is Decimal and member.kind == "int"):
            check = scalar_reader(member)
        elif isinstance(member, Embedded):
            inner = self._marker(member.inner)
            check = lambda text: _defer(inner, parse_embedded(text))  # noqa: E731
        elif member and kind in CONTAINERS:
            check = self._conversion(member)
        if takes_empty(type_) and kind in SCALARS:
            return lambda raw: is_null(type_, raw) or check(raw)
        return check

    def _conversion(self, member: Type) -> _Check:
        with suppress(*_DECLINING):
            if annotation := self._native(member, _Progress()):
                # msgspec studies a Struct once, and any other type at each call.
                box = msgspec.defstruct("Box", [("value", annotation)], array_like=True, gc=False)
                return lambda raw: msgspec.convert((raw,), box, dec_hook=_defer)
        return _decline

    def _annotation(self, type_: Type, progress: _Progress, untyped: bool = False) -> Any:
        members = members_of(type_)
        if ANY in members:
            return NoneType if untyped else Any
        natives = [self._native(member, progress, untyped) for member in members]
        # In a union, msgspec mixes up a constraint with another member's pointers, and crashes.
        is_unsafe = len(natives) > 1 and any(get_origin(each) is Annotated for each in natives)
        if None in natives or is_unsafe or takes_empty(type_):
            return NoneType if untyped else self._marker(type_)
        return reduce(operator.or_, natives + [None] * isinstance(type_, Nullable))

    def _native(self, member: Type, progress: _Progress, untyped: bool = False) -> Any:
        """Return msgspec's type for one member of a union, or None to defer it."""
        inner = partial(self._annotation, progress=progress, untyped=untyped)
        match member:
            case Scalar(kind, None | "z", None, enum=None, truncate=False):
                return _PLAIN.get(kind)
            case Scalar(kind, None, tuple(choices), enum=None):
                return Literal[choices] if _kind_of_labels(choices) == kind else None
            case ArrayOf(item):
                return GenericAlias(list, inner(item))
            case MapOf(item):
                return GenericAlias(dict, (str, inner(item)))
            case TupleOf(items):
                return GenericAlias(tuple, tuple(map(inner, items)))
            case Ref(name):
                if name not in self._structs and progress.allows(name):
                    progress.open.append(name)
                    self._structs[name] = self._record(self._schema.record(name), progress)
                    progress.open.pop()
                return self._structs.get(name)
        return None

    def _record(self, record: Record, progress: _Progress) -> Any:
        """Return a Struct, a union of tagged ones, or None if msgspec refuses a key or a tag."""
        base = self._schema.record(record.base or record.name)
        cases = [(tag, case) for tag, case in base.cases if record.name in (base.name, case)]
        if cases and not _kind_of_labels(tuple(tag for tag, _ in cases)):
            return None
        try:
            structs = [
                self._struct(self._schema.record(case), progress, base.tag, tag, len(cases) > 1)
                for tag, case in cases
            ]
            return reduce(operator.or_, structs or [self._struct(record, progress)])
        except ValueError:
            return None

    def _struct(
        self,
        record: Record,
        progress: _Progress,
        tag_key: str | None = None,
        tag: Any = None,
        in_union: bool = False,
    ) -> Any:
        progress.structs += 1
        members: dict[str, Any] = {}
        for field in record.fields:
            annotation = self._annotation(field.type, progress, self._drift and field.untyped)
            if field.optional and not self._drift and annotation is not Any:
                annotation |= None
            members[field.key] = (annotation, None) if field.optional else (annotation,)
        tagging: dict[str, Any] = {}
        if tag_key is not None and in_union:
            members.pop(tag_key, None)
            tagging = {"tag_field": tag_key, "tag": tag}
        elif tag_key is not None:
            # msgspec requires a tag only in a union.
            members[tag_key] = (Literal[tag],)
        names = {f"_{number}": key for number, key in enumerate(members)}
        declared: list[Any] = [(name, *members[key]) for name, key in names.items()]
        return msgspec.defstruct(
            "Check",
            declared,
            rename=names,
            kw_only=True,
            gc=False,
            forbid_unknown_fields=self._closed,
            **tagging,
        )


class _Progress:
    """How far the making of one check has gone."""

    def __init__(self) -> None:
        self.open: list[str] = []
        self.structs = 0

    def allows(self, name: str) -> bool:
        """A recursive record is unrolled once, which is as deep as most data goes."""
        is_large = self.structs >= _MAX_STRUCTS or len(self.open) >= _MAX_NESTING
        return not is_large and self.open.count(name) < 2


def _kind_of_labels(values: tuple[object, ...]) -> str | None:
    """Return the one kind of some tags or choices, if msgspec can look them up."""
    if values and all(type(value) is str for value in values):
        return "str"
    if values and all(type(value) is int and abs(value) < 2**63 for value in values):
        return "int"
    return None
