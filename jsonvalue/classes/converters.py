"""The specs that pass a value through a function: a `Converter`, or a serializer of pydantic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import NoneType
from typing import Any

from jsonvalue.classes.leaves import subclass_of
from jsonvalue.classes.markers import Converter
from jsonvalue.classes.specs import ConversionRules, ConverterSpec, TypeSpec, with_article
from jsonvalue.value import handover
from jsonvalue.value.annotations import is_undefined


@dataclass(eq=False)
class DeclaredModelSpec(ConverterSpec):
    cls: type


def converter_spec(
    marker: Converter, wire: TypeSpec, declared: list[Any], rules: ConversionRules
) -> ConverterSpec:
    if rules.reading:
        return ConverterSpec(wire.label, wire.accepts, wire, marker.decode, rules)
    classes = [cls for cls in dict.fromkeys(declared) if cls is not NoneType]

    def accepts(found: type) -> bool:
        """Go by the declared classes, so that a union can tell this case from the others."""
        if Any in classes or object in classes:
            return True
        try:
            return found is not NoneType and (
                any(map(is_undefined, classes)) or issubclass(found, tuple(classes))
            )
        except TypeError:
            return True

    label = " or ".join(with_article(getattr(cls, "__name__", "value")) for cls in classes)
    return ConverterSpec(label, accepts, wire, marker.encode, rules)


def declared_model_spec(cls: Any, anything: TypeSpec, rules: ConversionRules) -> ConverterSpec:
    """For `serialize`: write a subclass's instance as the declared model, and leave the rest."""

    def convert(value: Any) -> Any:
        if type(value) is cls or not isinstance(value, base):
            return value
        return handover.dump_as(cls.__pydantic_serializer__, value, by_alias=True)

    # `Page(...)` is no instance of `Page[User]`.
    base = cls.__pydantic_generic_metadata__["origin"] or cls
    return DeclaredModelSpec(
        with_article(cls.__name__), subclass_of(base), anything, convert, rules, cls
    )


def serializer_spec(
    annotation: Any, declared: TypeSpec, anything: TypeSpec, rules: ConversionRules
) -> ConverterSpec:
    """The writer of a type with a `PlainSerializer` or a `WrapSerializer`, which pydantic runs."""
    serializer = lazy_serializer(annotation)

    def convert(value: Any) -> Any:
        return handover.dump_as(serializer(), value, by_alias=True)

    return ConverterSpec(declared.label, declared.accepts, anything, convert, rules)


def lazy_serializer(annotation: Any) -> Callable[[], Any]:
    """It is made at the first write, so that a codec can read what pydantic cannot write."""
    from pydantic import PydanticUserError, TypeAdapter

    @cache
    def serializer() -> Any:
        try:
            return TypeAdapter(annotation).serializer
        except PydanticUserError as error:
            raise TypeError(error.message) from None

    return serializer
