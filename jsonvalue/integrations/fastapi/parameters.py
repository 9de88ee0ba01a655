"""Reading a body parameter with a `Codec`, and wording its mismatches as FastAPI does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import make_dataclass
from functools import cache
from inspect import Parameter
from typing import Annotated, Any

from fastapi import Request, params
from fastapi.dependencies.models import Dependant
from pydantic import Field, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError
from typing_inspection.introspection import AnnotationSource, inspect_annotation

from jsonvalue.classes.markers import Rename
from jsonvalue.classes.specs import RecordSpec, reachable
from jsonvalue.codec import Codec
from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.integrations.fastapi.schemas import PydanticType
from jsonvalue.options import ReaderOptions
from jsonvalue.path import parse_path, quote
from jsonvalue.provider import Mismatch
from jsonvalue.provider.pydantic_fields import error_details
from jsonvalue.writing.documents import serialize_bytes

# A codec reads the request's text, since FastAPI's parser has rounded its numbers to floats.
current_request: ContextVar[Request] = ContextVar("current_request")
# Any more would be of use to nobody, and a body can hold millions.
_MAX_MISMATCHES = 1000


def with_our_reader(parameter: Parameter, options: ReaderOptions) -> Parameter:
    """Give an endpoint's parameter a stand-in annotation, if it is a body with our classes."""
    if parameter.annotation is Parameter.empty:
        return parameter
    try:
        found = inspect_annotation(
            parameter.annotation,
            annotation_source=AnnotationSource.ANY,
            unpack_type_aliases="lenient",
        )
    except TypeError:
        return parameter
    markers = [*found.metadata, parameter.default]
    if any(isinstance(each, params.Depends | params.Param | params.Form) for each in markers):
        return parameter
    bodies = [each for each in markers if isinstance(each, params.Body)]
    body = copy(bodies[-1]) if bodies else params.Body()
    others = [each for each in found.metadata if not isinstance(each, params.Body)]
    if body.discriminator:
        others.append(Field(discriminator=body.discriminator))
        body.discriminator = None
        body._attributes_set = {**body._attributes_set, "discriminator": None}
    stand_in = _stand_in(Annotated[found.type, *others] if others else found.type, options)
    if stand_in is None:
        return parameter
    if isinstance(parameter.default, params.Body):
        return parameter.replace(annotation=stand_in, default=body)
    return parameter.replace(annotation=Annotated[stand_in, body])


def give_dependencies_our_readers(dependant: Dependant, options: ReaderOptions) -> bool:
    """Change the body parameters of each dependency, and say whether there were any."""
    has_changed = False
    for dependency in dependant.dependencies:
        has_changed |= give_dependencies_our_readers(dependency, options)
        for field in dependency.body_params:
            info = field.field_info
            is_json = not isinstance(info, params.Form)
            if is_json and (stand_in := _stand_in(info.annotation, options)):
                field.field_info = copy(info)
                field.field_info.annotation, has_changed = stand_in, True
                field.__post_init__()
    return has_changed


def _stand_in(annotation: Any, options: ReaderOptions) -> Any:
    """Return None for an annotation that is left to FastAPI."""
    type_ = PydanticType(annotation, options.naming)
    if type_.is_known and not (type_.has_records or type_.has_views):
        return None
    if not type_.needs_pydantic:
        try:
            return type_.stand_in(_BodyReader(annotation, options).read)
        except TypeError:
            pass
    return type_.stand_in() if type_.is_known and type_.differs else None


class _BodyCodec(Codec[Any]):
    # As in FastAPI, a client sets no other key of a TypedDict, and no `field(init=False)`.
    _declared_only = True


class _BodyReader:
    def __init__(self, annotation: Any, options: ReaderOptions) -> None:
        self._annotation, self._options = annotation, options
        self._codec: Codec[Any] = _BodyCodec(annotation, options)
        self._codec_for_key = cache(self._embedded_codec)
        # A member with a default would silently keep it, if it were sent under its Python name.
        records = [s for s in reachable(self._codec._read_spec) if isinstance(s, RecordSpec)]
        optional = (m for record in records for m in record.members if not m.required)
        self._keys = {m.name: m.key for m in optional if m.name != m.key}
        names = (re.escape(f'"{name}"'.encode()) for name in self._keys)
        self._names = re.compile(b"|".join(names)) if self._keys else None

    def read(self, value: object) -> Any:
        """`value` is what FastAPI has parsed: the whole body, one of its members, or a default."""
        if isinstance(value, bytes):
            raise PydanticCustomError("json_type", "The Content-Type must be application/json")
        request = current_request.get()
        codec, text, key = self._codec, getattr(request, "_body", b""), None
        if value is not (body := getattr(request, "_json", ...)):
            members = body.items() if type(body) is dict and type(value) in (dict, list) else ()
            if (key := next((key for key, member in members if member is value), None)) is None:
                text = serialize_bytes(value)
            else:
                codec = self._codec_for_key(key)
        try:
            result = codec.decode(text)
        except ShapeError:
            found = codec.validate(text, limit=_MAX_MISMATCHES)
        except JsonError as error:
            raise PydanticCustomError("json_invalid", "{error}", {"error": error.reason}) from None
        else:
            found = list(self._misnamed(codec, text))
            if not found:
                return result if key is None else result.value
        details = [_detail(each, value, is_embedded=key is not None) for each in found]
        raise ValidationError.from_exception_data("body", details)

    def _embedded_codec(self, key: str) -> Codec[Any]:
        """Read one member of a body that holds several parameters."""
        holder = make_dataclass("Body", [("value", Annotated[self._annotation, Rename(key)])])
        return _BodyCodec(holder, self._options)

    def _misnamed(self, codec: Codec[Any], text: bytes) -> Iterator[Mismatch]:
        for found in codec.validate(text) if self._names and self._names.search(text) else ():
            *parents, name = parse_path(found.path)
            if name in self._keys and (parents or codec is self._codec):
                expected = f"the key {quote(self._keys[name])}"
                yield Mismatch(found.path, "invalid", expected, f"the key {quote(name)}")


def _detail(mismatch: Mismatch, value: Any, is_embedded: bool) -> InitErrorDetails:
    location: tuple[Any, ...] = parse_path(mismatch.path)[is_embedded:]
    for step in location:
        # For a missing key, the input is the object that lacks it.
        with suppress(LookupError, TypeError):
            value = value[step]
    return error_details(mismatch, location, value)
