"""`Omit`, pydantic's marks that withhold or mask a member, and finding them in a class."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

from jsonvalue.value.annotations import field_names, is_undefined, member_annotations, parts_of
from jsonvalue.value.libraries import is_instance


@dataclass(frozen=True)
class Omit:
    """`Annotated[str, Omit]` leaves a member out when writing. It is still read."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        return {
            **handler(source),
            "serialization": {"type": "function-plain", "function": refuse_to_write},
        }


def refuse_to_write(value: object) -> NoReturn:
    raise ValueError("pydantic would write a member that is marked Omit; add Field(exclude=True)")


def is_omit(marker: Any) -> bool:
    """pydantic says `Omit` with `Field(exclude=True)`."""
    if is_pydantic_field(marker):
        return marker.exclude is True
    return marker is Omit or isinstance(marker, Omit)


def is_pydantic_field(marker: object) -> bool:
    return is_instance(marker, "pydantic.fields", "FieldInfo")


def is_serializer(marker: object) -> bool:
    names = "PlainSerializer", "WrapSerializer"
    return any(is_instance(marker, "pydantic.functional_serializers", name) for name in names)


def is_mark(marker: object) -> bool:
    """Say whether a marker withholds or masks a value, always or at times."""
    is_conditional = is_pydantic_field(marker) and getattr(marker, "exclude_if", None) is not None
    return is_conditional or is_omit(marker) or is_serializer(marker)


def serializer_methods(cls: type) -> list[tuple[Any, Any]]:
    """Return the settings and the function of each `@field_serializer` and `@model_serializer`."""
    found = [
        (member.decorator_info, member.wrapped)
        for base in cls.__mro__
        for member in vars(base).values()
        if type(member).__name__ == "PydanticDescriptorProxy"
    ]
    if decorators := getattr(cls, "__pydantic_decorators__", None):
        methods = *decorators.field_serializers.values(), *decorators.model_serializers.values()
        found += [(method.info, method.func) for method in methods]
    return [pair for pair in found if "Serializer" in type(pair[0]).__name__]


def _own_parts(cls: type) -> Iterator[tuple[str, Any]]:
    for name, annotation, owner in member_annotations(cls):
        yield from ((name, part) for part in parts_of(annotation, owner))
    if dataclasses.is_dataclass(cls):
        infos = getattr(cls, "__pydantic_fields__", {})
        defaults = ((f.name, infos.get(f.name, f.default)) for f in dataclasses.fields(cls))
        yield from (pair for pair in defaults if is_pydantic_field(pair[1]))


@lru_cache(maxsize=1024)
def has_own_mark(cls: type) -> bool:
    return any(is_mark(part) for _, part in _own_parts(cls))


def hidden_mark(annotation: Any) -> str | None:
    """Describe a mark that a library which ignores ours would pass over in a value of this type.

    It looks in each class that the annotation names, but for models, which pydantic writes.
    """
    pending = [("", part) for part in parts_of(annotation, None)]
    seen = set()
    for place, part in pending:
        if is_mark(part):
            return f"would write a member that is marked Omit or by pydantic: {place}"
        if is_undefined(part):
            return f"might write a member that is marked Omit: {unreadable(place, part)}"
        if isinstance(part, type) and part not in seen and field_names(part):
            seen.add(part)
            if serializer_methods(part):
                return f"would pass over a serializer of {part.__name__}"
            pending += [(f"{part.__name__}.{name}", inner) for name, inner in _own_parts(part)]
    return None


def unreadable(member: str, part: type) -> str:
    name = f"the name {part.__name__!r}" if part.__name__ else "a part of it"
    return (
        f"the annotation of {member} cannot be read, since {name} is undefined; "
        "define or import it at run time, not under TYPE_CHECKING"
    )
