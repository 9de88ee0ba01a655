"""Handing a value to pydantic or msgspec to convert.

They would write a dataclass under `Any` with all its fields, whatever its marks say, and `ABSENT`
as a string. So the value is searched first, and one that holds either raises ValueError.
"""

from __future__ import annotations

import enum
import typing
from collections import abc, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from types import UnionType
from typing import Any

from jsonvalue.value import libraries
from jsonvalue.value.absent import Absent
from jsonvalue.value.annotations import field_names, member_annotations, parts_of
from jsonvalue.value.omission import Omit, hidden_mark, is_serializer, serializer_methods
from jsonvalue.value.scalars import scalar_type
from jsonvalue.value.tree import SCALARS

# Returns what an instance holds.
_Contents = Callable[[Any], Iterable[Any]]

_ARRAYS = (list, tuple, set, frozenset, deque)
_STREAMS = (abc.Iterable, abc.Iterator, abc.Generator)
# With these, what a value can hold depends on the type arguments alone.
_TRANSPARENT = (*_ARRAYS, dict, abc.Sequence, abc.Mapping, typing.Union, UnionType)


def _search(contents_for: Callable[[type], _Contents | None], value: object) -> list[Any]:
    """Return every value that was met. `contents_for` raises to refuse a class."""
    pending, seen = [value], set()
    for item in pending:
        if type(item) in SCALARS:
            continue
        if (contents := contents_for(type(item))) and id(item) not in seen:
            seen.add(id(item))
            pending += contents(item)
    return pending


def values_in(value: object) -> list[Any]:
    """List the value and all that is in its built-in containers and its fields."""
    return _search(_plain_contents, value)


@lru_cache(maxsize=1024)
def _plain_contents(cls: type) -> _Contents | None:
    if issubclass(cls, dict):
        return dict.values
    if issubclass(cls, _ARRAYS):
        return iter
    if issubclass(cls, enum.Enum):
        return lambda member: [member.value]
    if libraries.is_pydantic_model(cls):
        return libraries.model_values
    if libraries.is_struct(cls):
        from msgspec.structs import astuple

        return astuple
    return _attributes(field_names(cls))


def _attributes(names: tuple[str, ...]) -> _Contents | None:
    def get(value: object) -> Iterable[Any]:
        try:
            return get_all(value)
        except AttributeError:
            return [getattr(value, name, None) for name in names]

    # With one more name, it gives a tuple even for one member.
    get_all = attrgetter(*names, "__doc__")
    return get if names else None


@lru_cache(maxsize=1024)
def _is_iterator(cls: type) -> bool:
    """A cursor has no length. Nor has a model, but that iterates over its own fields."""
    return hasattr(cls, "__next__") or (
        hasattr(cls, "__iter__")
        and not (hasattr(cls, "__len__") or libraries.is_pydantic_model(cls) or field_names(cls))
    )


def holds_iterator(value: object) -> bool:
    """Look for an iterator or a cursor in the value, in built-in containers and in fields."""
    return any(map(_is_iterator, {*map(type, values_in(value))}))


@lru_cache(maxsize=1024)
def _for_msgspec(cls: type) -> _Contents | None:
    if cls is Absent:
        raise ValueError("msgspec would write ABSENT as a string; in a Struct, use msgspec.UNSET")
    if reason := hidden_mark(cls):
        raise ValueError(f"msgspec {reason}")
    # msgspec hands a model back.
    return None if libraries.is_pydantic_model(cls) else _plain_contents(cls)


def struct_as_builtins(struct: object) -> Any:
    import msgspec

    _search(_for_msgspec, struct)
    carrier = libraries.UnknownToMsgspec
    return msgspec.to_builtins(struct, enc_hook=carrier, builtin_types=(carrier,))


@lru_cache(maxsize=1024)
def _for_pydantic(cls: type) -> _Contents | None:
    if cls is Absent:
        raise ValueError("pydantic would write ABSENT as a string; use a dataclass, not a model")
    if hasattr(cls, "__next__"):
        raise ValueError(
            "the items of an iterator cannot be searched for Omit; "
            "declare it as Iterable[YourClass]"
        )
    if not hasattr(cls, "__pydantic_serializer__") and (reason := hidden_mark(cls)):
        raise ValueError(f"pydantic {reason}")
    return _plain_contents(cls)


@lru_cache(maxsize=1024)
def _for_pydantic_by_annotation(cls: type) -> _Contents | None:
    """Pass over the fields of a model whose annotations leave no room for an unknown object."""
    if not libraries.is_pydantic_model(cls):
        return _for_pydantic(cls)
    # The model may be written as any of its bases, which may declare a field as `Any`.
    bases = filter(libraries.is_pydantic_model, cls.__mro__)
    return _attributes(tuple({name for base in bases for name in _fields_reaching(Any, base)}))


def check_for_pydantic(value: object, fits: bool = True) -> None:
    """Raise ValueError if pydantic would pass over a mark in the value.

    `fits` trusts the annotations of models, so pydantic must then be told `warnings="error"`.
    """
    _search(_for_pydantic_by_annotation if fits else _for_pydantic, value)


def model_dumper(cls: Any) -> Callable[[Any], Any]:
    is_closed = _for_pydantic_by_annotation(cls) is None
    is_overridden = not cls.model_dump.__module__.startswith("pydantic.")
    # On a small model, `model_dump` itself takes a third of the time.
    to_python = cls.model_dump if is_overridden else cls.__pydantic_serializer__.to_python

    def dump(model: Any) -> Any:
        if not is_closed:
            check_for_pydantic(model)
        try:
            return to_python(model, mode="json", by_alias=True, warnings="error")
        except ValueError:
            # A field may not be of its declared type. pydantic then treats it as `Any`, and warns.
            check_for_pydantic(model, fits=False)
        return to_python(model, mode="json", by_alias=True)

    return dump


def dump_as(serializer: Any, value: object, **settings: Any) -> Any:
    """Convert by a declared type's serializer, which leaves out what only a subclass has."""
    check_for_pydantic(value)
    try:
        return serializer.to_python(value, mode="json", warnings="error", **settings)
    except ValueError:
        # pydantic's message would show the object's repr.
        check_for_pydantic(value, fits=False)
        raise


@lru_cache(maxsize=1024)
def may_stream(model_class: type) -> bool:
    """Say whether a model declares an `Iterable`, which pydantic would use up."""
    return bool(_fields_reaching(Iterator, model_class))


@lru_cache(maxsize=2048)
def _fields_reaching(goal: Any, cls: type) -> list[str]:
    """Return the fields whose annotations lead to `Any`, or to `Iterator`, at any depth."""

    def reaches(kinds: set[Any]) -> bool:
        pending, seen = list(kinds), {Any, Iterator, *kinds}
        for kind in pending:
            if kind is goal:
                return True
            if kind not in (Any, Iterator):
                inner = set().union(*_kinds_by_field(kind).values())
                pending += inner - (seen - {goal})
                seen |= inner
        return False

    return [name for name, kinds in _kinds_by_field(cls).items() if reaches(kinds)]


@lru_cache(maxsize=1024)
def _kinds_by_field(cls: Any) -> dict[str, set[Any]]:
    """Reduce each field's annotation to `Any`, `Iterator` and the classes with fields in it."""
    if not libraries.is_pydantic_model(cls):
        kinds = {name: _kinds(hint, owner) for name, hint, owner in member_annotations(cls)}
        config = getattr(cls, "__pydantic_config__", {})
    else:
        config = cls.model_config
        kinds = {name: _kinds(f.rebuild_annotation(), cls) for name, f in cls.model_fields.items()}
        for name, computed in cls.model_computed_fields.items():
            kinds[name] = _returned_kinds(computed, computed.wrapped_property, cls)
    if config.get("extra") == "allow" or config.get("polymorphic_serialization"):
        kinds["__pydantic_extra__"] = {Any}
    if any(Any in _returned_kinds(*method, cls) for method in serializer_methods(cls)):
        return {name: {Any, *kinds.get(name, ())} for name in [*kinds, "__pydantic_private__"]}
    return kinds


def _returned_kinds(settings: Any, function: Any, owner: type) -> set[Any]:
    function = getattr(function, "fget", None) or getattr(function, "func", function)
    declared = getattr(function, "__annotations__", {}).get("return", Any)
    is_given = type(settings.return_type).__name__ != "PydanticUndefinedType"
    return _kinds(settings.return_type if is_given else declared, owner)


def _only_reads(marker: object) -> bool:
    return isinstance(marker, Omit) or type(marker).__name__.endswith("Validator")


def _kinds(annotation: Any, owner: type) -> set[Any]:
    kinds: set[Any] = set()
    for part in parts_of(annotation, owner):
        if is_serializer(part):
            kinds |= _returned_kinds(part, part.func, owner)
        elif part in _STREAMS:
            kinds.add(Iterator)
        elif not isinstance(part, type):
            # A marker with a schema of its own, as `SerializeAsAny` has, may write anything.
            has_schema = hasattr(part, "__get_pydantic_core_schema__")
            if isinstance(part, typing.TypeVar) or (has_schema and not _only_reads(part)):
                kinds.add(Any)
        elif libraries.is_pydantic_model(part) or field_names(part):
            kinds.add(part)
        elif part is Absent or not (
            part in _TRANSPARENT or part is Omit or scalar_type(part) or issubclass(part, enum.Enum)
        ):
            kinds.add(Any)
    return kinds
