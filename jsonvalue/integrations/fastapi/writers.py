"""Writing what an endpoint returns. These classes take the place of FastAPI's response field.

FastAPI calls a field's `validate` and then its `serialize`, and gives the result to the response
class. For the default class it calls `serialize_json` instead.
"""

from __future__ import annotations

import json
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from dataclasses import is_dataclass
from functools import cache, partial
from itertools import count, repeat
from typing import Any, NamedTuple

from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import ResponseValidationError
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, SchemaSerializer

from jsonvalue.classes.compiler import compiled
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.models import ModelSpec
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    DataclassSpec,
    LeafSpec,
    RecordSpec,
    TypeSpec,
    cases_of,
    reachable,
)
from jsonvalue.errors import ShapeError
from jsonvalue.integrations.fastapi.schemas import PydanticType
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail
from jsonvalue.value.foreign import conversion_of
from jsonvalue.value.handover import check_for_pydantic
from jsonvalue.value.libraries import is_attrs_class
from jsonvalue.value.tree import too_deep
from jsonvalue.writing.documents import planned_encoder, serialize_bytes

Validated = tuple[Any, list[Any]]


class Encoded(NamedTuple):
    text: bytes


class PydanticWriter:
    """Validates and filters as FastAPI does, but with our keys, and without what is `Omit`."""

    def __init__(self, type_: PydanticType) -> None:
        self._type = type_
        self._serializer = SchemaSerializer(type_.keyed())

    def validate(self, value: object, *context: object, **place: object) -> Validated:
        assert self._type.adapter
        try:
            return self._type.adapter.validate_python(value, from_attributes=True), []
        except ValidationError as error:
            errors = error.errors(include_url=False)
            return None, [{**each, "loc": ("response", *each["loc"])} for each in errors]

    def validated(self, value: object) -> Any:
        valid, errors = self.validate(value)
        if errors:
            raise ResponseValidationError(errors, body=value)
        return valid

    def serialize(self, value: object, **filters: Any) -> Any:
        return self._dump(partial(self._serializer.to_python, mode="json", **filters), value)

    def serialize_json(self, value: object, **filters: Any) -> Any:
        return self._dump(partial(self._serializer.to_json, **filters), value)

    def as_sent(self, value: object, **filters: Any) -> Any:
        """Return what a plain route sends. `serialize` may keep more of a mistyped object."""
        return json.loads(self.serialize_json(value, **filters))

    def _dump(self, dump: Callable[..., Any], value: object) -> Any:
        try:
            return dump(value, warnings="error")
        except PydanticSerializationError:
            # pydantic writes a member of the wrong type as it does one under `Any`, and warns.
            check_for_pydantic(value, fits=False)
        return dump(value)


class CheckedField:
    """FastAPI's own field, for an annotation with a name that was not yet defined."""

    def __init__(self, field: Any) -> None:
        self._field = field
        self.serialize, self.serialize_json = field.serialize, field.serialize_json

    def validate(self, value: object, *context: object, **place: object) -> Validated:
        valid, errors = self._field.validate(value, *context, **place)
        check_for_pydantic(valid)
        return valid, errors


class ContentField:
    """Gives the response class what `convert` makes of a value."""

    def __init__(self, convert: Callable[[Any], object]) -> None:
        self._convert = convert

    def validate(self, value: object, *context: object, **place: object) -> Validated:
        return self._convert(value), []

    def serialize(self, content: object, **filters: object) -> object:
        return content

    def serialize_json(self, content: object, **filters: object) -> bytes:
        return serialize_bytes(content)


class AnnotationWriter:
    """Converts a value as a `Codec` of the annotation does, leaving out all that it does not name.

    Raises TypeError if no codec can follow the annotation.
    """

    def __init__(self, type_: PydanticType, options: WriterOptions) -> None:
        rules = _rules(options.naming, options.omit_null)
        spec = describe_type(type_.annotation, rules)
        self._type, self._convert = type_, compiled(spec, rules).convert
        self._pydantic = PydanticWriter(type_) if type_.adapter else None
        # Where the choice of a union's case decides which members go out, pydantic makes it.
        self._validates_first = type_.is_known and any(map(_is_open_to_choice, reachable(spec)))
        self._encode = None if self._validates_first else planned_encoder(spec, rules, options)

    def encoded(self, value: object) -> object:
        """Return the text if the accelerator writes it, and else what `plain` does."""
        text = self._encode and self._encode(value)
        return Encoded(text) if text else self.plain(value)

    def plain(self, value: object, at: Trail = None) -> object:
        try:
            return self._plain(value, at)
        except RecursionError:
            raise too_deep("write") from None

    def _plain(self, value: object, at: Trail) -> object:
        if not self._validates_first:
            try:
                return self._convert(value, at)
            except ShapeError:
                if self._pydantic is None:
                    raise
        assert self._pydantic
        # This makes a dataclass of a dict, and a number of "5".
        valid = self._pydantic.validated(value)
        try:
            return self._convert(valid, at)
        except ShapeError:
            if not self._type.is_known:
                raise
        return self._pydantic.as_sent(valid, by_alias=True)


def _is_open_to_choice(spec: TypeSpec) -> bool:
    """Say whether this is a union in which a value's class may not settle which members go out."""
    rivals = [
        case
        for case in cases_of(spec)
        if not isinstance(case, LeafSpec) or isinstance(case, ModelSpec) or case.accepts(dict)
    ]
    return (
        len(rivals) > 1
        and not all(isinstance(case, DataclassSpec | ModelSpec) for case in rivals)
        and any(isinstance(part, RecordSpec | ModelSpec) for part in reachable(spec))
    )


@cache
def _rules(naming: Any, omit_null: bool) -> ConversionRules:
    def stream_spec(array: ArraySpec) -> LeafSpec:
        def write(items: Any, at: Trail) -> object:
            return map_records(compiled(array.item, rules).convert, items, at)

        return LeafSpec("an iterator", lambda cls: issubclass(cls, STREAMS), write)

    rules = ConversionRules(
        reading=False,
        naming=naming,
        omit_null=omit_null,
        declared_only=True,
        stream_spec=stream_spec,
    )
    return rules


class _HasMembersMeta(type):
    def __instancecheck__(cls, value: object) -> bool:
        kind = type(value)
        return is_dataclass(kind) or is_attrs_class(kind) or conversion_of(kind) is not None


class _HasMembers(metaclass=_HasMembersMeta):
    """Its instances are the objects that `jsonable_encoder` would write whatever their marks."""


def jsonable(options: WriterOptions, value: object) -> Any:
    """Do what FastAPI does with a value that has no annotation, but write objects our way."""

    def convert(instance: object) -> Any:
        return json.loads(serialize_bytes(instance, options))

    return jsonable_encoder(value, custom_encoder={_HasMembers: convert})


STREAMS = (Iterator, AsyncIterable)


def map_records(convert: Callable[[Any, Trail], object], records: Any, at: Trail = None) -> object:
    """Like `map`, for a sync or async iterator. `convert` is given each record's place too."""
    if isinstance(records, AsyncIterable):
        return _AsyncMapped(convert, aiter(records), at)
    return _Mapped(convert, records, at)


# Not generators: closing one that has not started would leave the inner iterator open.
class _Mapping:
    def __init__(self, convert: Callable[[Any, Trail], object], records: Any, at: Trail) -> None:
        self._convert, self._records, self._places = convert, records, zip(repeat(at), count())


class _Mapped(_Mapping, Iterator[object]):
    def __next__(self) -> object:
        return self._convert(next(self._records), next(self._places))

    def close(self) -> None:
        if close := getattr(self._records, "close", None):
            close()


class _AsyncMapped(_Mapping, AsyncIterator[object]):
    async def __anext__(self) -> object:
        return self._convert(await anext(self._records), next(self._places))

    async def aclose(self) -> None:
        if aclose := getattr(self._records, "aclose", None):
            await aclose()
