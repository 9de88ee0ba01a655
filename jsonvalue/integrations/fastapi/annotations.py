"""Searching a return annotation that pydantic cannot build a schema for."""

from __future__ import annotations

from dataclasses import InitVar, fields, is_dataclass
from typing import Annotated, Any, ForwardRef, Literal, get_args, get_origin, get_type_hints

# Where an alias, a NewType and a type variable keep what they stand for.
_LINKS = ("__value__", "__supertype__", "__bound__", "__default__")
_PYDANTIC_MARKS = ("__pydantic_validator__", "__get_pydantic_core_schema__", "__pydantic_config__")


def may_use_pydantic(annotation: object) -> bool:
    """Say whether a model or a rule of pydantic's is anywhere in it, or a name is undefined."""
    pending = [annotation]
    # By id, since metadata may not be hashable. The values keep each id in use.
    seen: dict[int, object] = {}
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        if isinstance(part, str | ForwardRef) or _is_pydantic(part):
            return True
        try:
            pending += _parts(part)
        except (NameError, AttributeError, TypeError):
            return True
    return False


def _is_pydantic(part: object) -> bool:
    is_theirs = type(part).__module__.startswith("pydantic")
    return is_theirs or any(hasattr(part, mark) for mark in _PYDANTIC_MARKS)


def _parts(part: Any) -> list[object]:
    origin, arguments = get_origin(part), get_args(part)
    if origin is Literal:
        return []
    if origin is Annotated:
        return [arguments[0], *filter(_is_pydantic, arguments[1:])]
    if origin is not None:
        return [origin, *arguments]
    if isinstance(part, InitVar):
        return [part.type]
    if isinstance(part, type):
        return _members(part)
    return [*getattr(part, "__constraints__", ()), *(getattr(part, link, None) for link in _LINKS)]


def _members(cls: type) -> list[object]:
    is_record = is_dataclass(cls) or issubclass(cls, dict | tuple)
    # Our own generic classes, such as typed views, hold nothing but JSON.
    if not is_record and any(base.__module__.startswith("jsonvalue.") for base in cls.__mro__):
        return []
    found: list[object] = [*getattr(cls, "__orig_bases__", ())]
    # A class that is defined in a function can name itself, though its module does not know it.
    names = {each.__name__: each for each in (cls, *getattr(cls, "__type_params__", ()))}
    try:
        found += get_type_hints(cls, localns=names, include_extras=True).values()
    except NameError:
        if is_record:
            raise
    attributes = [value for base in cls.__mro__ for value in vars(base).values()]
    defaults = [field.default for field in fields(cls)] if is_dataclass(cls) else []
    return found + list(filter(_is_pydantic, attributes + defaults))
