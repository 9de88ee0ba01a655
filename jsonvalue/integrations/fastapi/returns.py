"""What a route declares of its response, and whether jsonvalue or FastAPI writes it."""

from __future__ import annotations

from collections import abc
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, suppress
from dataclasses import replace
from functools import partial
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from fastapi import Response
from fastapi.datastructures import DefaultPlaceholder
from fastapi.dependencies.models import _is_async_gen_callable, _is_gen_callable
from fastapi.dependencies.utils import get_stream_item_type, get_typed_return_annotation
from fastapi.sse import ServerSentEvent
from pydantic import BaseModel

from jsonvalue.integrations.fastapi.schemas import PydanticType
from jsonvalue.integrations.fastapi.writers import (
    STREAMS,
    AnnotationWriter,
    CheckedField,
    ContentField,
    Encoded,
    PydanticWriter,
    jsonable,
    map_records,
)
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse
from jsonvalue.options import WriterOptions
from jsonvalue.value.annotations import field_names, is_undefined, parts_of
from jsonvalue.value.omission import is_mark

_FILTERS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
_ARRAYS = (list, abc.Sequence, abc.Iterable)


class Returns:
    """`whole` is the response's type, and `item` that of each record if it is an array."""

    def __init__(self, endpoint: Any, settings: dict[str, Any], options: WriterOptions) -> None:
        if options.default:
            options = replace(options, default=partial(_except_models, options.default))
        self._options = options
        self.yields = _is_gen_callable(endpoint) or _is_async_gen_callable(endpoint)
        given = {name: settings.get(f"response_model_{name}") for name in _FILTERS}
        self._filters: dict[str, Any] = {
            name: each for name, each in given.items() if each not in (None, False)
        }
        self._filters["by_alias"] = settings.get("response_model_by_alias", True)
        declared = settings.get("response_model", DefaultPlaceholder(None))
        asks_for_fastapi = self._filters != {"by_alias": True}
        if isinstance(declared, DefaultPlaceholder):
            declared = _without_responses(get_typed_return_annotation(endpoint))
        else:
            asks_for_fastapi = True
        self.whole: PydanticType | None = None
        self.item: PydanticType | None = None
        self._writer: AnnotationWriter | None = None
        self._item_writer: AnnotationWriter | None = None
        if declared is None or (declared is Any and not asks_for_fastapi):
            return
        bare = declared.__origin__ if get_origin(declared) is Annotated else declared
        if get_origin(bare) in _ARRAYS and get_args(bare):
            self.item = PydanticType(get_args(bare)[0], options.naming)
        elif (item := get_stream_item_type(bare)) is not None:
            self.item, declared = PydanticType(item, options.naming), list[item]  # type: ignore[valid-type]
        self.whole = PydanticType(declared, options.naming)
        if not (asks_for_fastapi or self.whole.needs_pydantic):
            with suppress(TypeError):
                self._writer = AnnotationWriter(self.whole, options)
                self._item_writer = AnnotationWriter(self.item, options) if self.item else None
            if not (self._writer or self.whole.is_known or _names_members(declared)):
                # A DataFrame, say, or a class for `default`: there is nothing to filter by.
                self.whole = self.item = None

    def shown(self, type_: PydanticType) -> Any:
        """Return the annotation for OpenAPI. FastAPI refuses one that nobody can write."""
        return type_.stand_in() if type_.is_known or self._writer else type_.annotation

    def fit_into(self, route: Any) -> None:
        """Change the route from which FastAPI's handler is about to be made."""
        cls = route.response_class
        if is_default := isinstance(cls, DefaultPlaceholder):
            cls = JsonLinesResponse if self.yields else JsonResponse
        # FastAPI would hand a generator to a response class unfiltered.
        we_write = self.whole is None or self._writer or (self.yields and not is_default)
        if not (we_write and issubclass(cls, JsonResponse | JsonLinesResponse)):
            return self._leave_to_fastapi(route)
        route.response_class = partial(_response, cls, self._options)
        route.response_field = ContentField(self._converter(may_encode=cls is JsonResponse))
        if self.yields:
            endpoint = route.dependant.call

            async def start(**arguments: Any) -> object:
                return endpoint(**arguments)

            route.dependant, route.is_json_stream = replace(route.dependant, call=start), False

    def _converter(self, may_encode: bool) -> Callable[[Any], object]:
        if self.whole is None:
            return lambda value: value
        if self._writer is None:
            if not (self.item and self.item.is_known):
                raise TypeError(
                    f"records cannot be written as {self.whole.annotation}; "
                    "declare an Iterator of a known type, or pass response_model=None"
                )
            pydantic = PydanticWriter(self.item)
            filters = self._filters
            return partial(
                map_records, lambda each, at: pydantic.as_sent(pydantic.validated(each), **filters)
            )
        whole, each = self._writer.encoded if may_encode else self._writer.plain, self._item_writer
        return lambda value: (
            map_records(each.plain, value) if each and isinstance(value, STREAMS) else whole(value)
        )

    def _leave_to_fastapi(self, route: Any) -> None:
        """Still use our keys, and see that no member marked `Omit` goes out."""
        convert = partial(jsonable, self._options)
        if not self.yields:
            route.response_field = self._field(self.whole, route.response_field, self._writer)
            return
        if has_field := route.stream_item_field is not None:
            route.stream_item_field = self._field(
                self.item, route.stream_item_field, self._item_writer
            )

        def convert_item(item: object) -> object:
            if isinstance(item, ServerSentEvent):
                return item.model_copy(update={"data": convert(item.data)})
            return item if has_field else convert(item)

        if route.is_sse_stream or (route.is_json_stream and not has_field):
            call = _yielding_converted(route.dependant.call, convert_item)
            route.dependant = replace(route.dependant, call=call)

    def _field(self, type_: PydanticType | None, own: Any, writer: AnnotationWriter | None) -> Any:
        if type_ is None:
            return ContentField(partial(jsonable, self._options))
        if writer and not type_.is_known:
            return ContentField(lambda value: jsonable(self._options, writer.plain(value)))
        return PydanticWriter(type_) if type_.is_known else CheckedField(own)


def _without_responses(annotation: Any) -> Any:
    """A `Response` that an endpoint returns is sent as it is."""
    cases = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    others = tuple(c for c in cases if not (isinstance(c, type) and issubclass(c, Response)))
    return annotation if others == cases else Union[others] if others else None  # noqa: UP007


def _names_members(annotation: Any) -> bool:
    """Look for a class with members, for anything of pydantic's, and for an undefined name."""
    return any(
        hasattr(part, "__get_pydantic_core_schema__")
        or is_mark(part)
        or (isinstance(part, type) and (is_undefined(part) or field_names(part)))
        for part in parts_of(annotation, None)
    )


def _response(cls: Any, options: WriterOptions, content: object, **settings: Any) -> Any:
    if type(content) is Encoded:
        return Response(content.text, media_type=cls.media_type, **settings)
    return cls(content, options=options, **settings)


def _except_models(default: Callable[[Any], Any], value: object) -> object:
    """In FastAPI, a model is written by its own rules, whatever `default` would make of it."""
    return value if isinstance(value, BaseModel) else default(value)


def _yielding_converted(endpoint: Any, convert: Callable[[object], object]) -> Any:
    def blocking(**arguments: Any) -> Iterator[object]:
        with closing(endpoint(**arguments)) as items:
            yield from map(convert, items)

    async def waiting(**arguments: Any) -> AsyncIterator[object]:
        async with aclosing(endpoint(**arguments)) as items:
            async for item in items:
                yield convert(item)

    return waiting if _is_async_gen_callable(endpoint) else blocking
