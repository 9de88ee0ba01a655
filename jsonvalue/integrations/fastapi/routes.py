"""`JsonRoute`: deciding whether jsonvalue or FastAPI writes a route's response."""

from __future__ import annotations

import inspect
from collections import abc
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import replace
from functools import partial, update_wrapper
from typing import Any, ClassVar, TypeAlias, cast, get_args, get_origin

from fastapi import Depends, Request, Response, routing
from fastapi.datastructures import DefaultPlaceholder
from fastapi.dependencies.utils import get_typed_return_annotation, get_typed_signature
from fastapi.routing import APIRoute
from pydantic import BaseModel, PydanticUserError, TypeAdapter
from starlette.routing import get_name

from jsonvalue.integrations.fastapi.filtering import ResponseFilter, may_use_pydantic
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse
from jsonvalue.options import WriterOptions

Endpoint: TypeAlias = Callable[..., Any]
# From an endpoint's value and the injected response, to a response or a value for FastAPI.
Respond: TypeAlias = Callable[[object, Response], object]

_INJECTED = "jsonvalue_injected_response"
_UNSET = DefaultPlaceholder(None)
_FILTERS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
_STREAMS = (abc.Iterable, abc.Iterator, abc.Generator)
_ASYNC_STREAMS = (abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)


class JsonRoute(APIRoute):
    """Answers with `JsonResponse`, or for an endpoint that yields with `JsonLinesResponse`.

    FastAPI answers wherever it might leave something out of the value, and for a `response_class`
    of another kind. Set `options` in a subclass.
    """

    options: ClassVar[WriterOptions | None] = None

    def __init__(self, path: str, endpoint: Callable[..., Any], **settings: Any) -> None:
        # Older releases of include_router make a route anew from one that is already ours.
        if getattr(endpoint, "_answers", None) is endpoint:
            endpoint, settings["response_model"] = endpoint._declared
        self._declared = endpoint, settings
        endpoint, settings = _adapted(endpoint, settings, self.options)
        super().__init__(path, endpoint, **settings)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        included = _inclusion(self)
        if included is None or included.response_class is self.response_class:
            return super().get_route_handler()
        # The app or an outer router has a default_response_class, unknown when we were made.
        endpoint, declared = self._declared
        settings = {name: getattr(included, name, value) for name, value in declared.items()}
        settings["response_class"] = included.response_class
        settings["response_model"] = declared.get("response_model", _UNSET)
        endpoint, settings = _adapted(endpoint, settings, self.options)
        return APIRoute(included.path, endpoint, **settings).get_route_handler()


def _inclusion(route: APIRoute) -> Any:
    """Return the route's settings under the include_router that a handler is being made for."""
    # FastAPI passes these to get_route_handler in no other way.
    variable = getattr(routing, "_effective_route_context_var", None)
    context = variable.get() if variable else None
    return context if context and context.original_route is route else None


def _adapted(
    endpoint: Endpoint, settings: dict[str, Any], options: WriterOptions | None
) -> tuple[Endpoint, dict[str, Any]]:
    """Return the endpoint and settings for FastAPI: the same ones, if it is to answer."""
    yields = _is(endpoint, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    response_class = kind = settings.get("response_class", _UNSET)
    is_default = isinstance(kind, DefaultPlaceholder)
    if is_default:
        kind = JsonLinesResponse if yields else JsonResponse
        # Still a placeholder, so that include_router can put another default in its place.
        response_class = DefaultPlaceholder(kind)
    if not issubclass(kind, JsonResponse | JsonLinesResponse) or _asks_to_filter(settings):
        return endpoint, settings
    model = settings.get("response_model", _UNSET)
    returns = None if model is None else _as_array(get_typed_return_annotation(endpoint))
    response_filter = _filter_for(returns)
    if response_filter is None:
        if may_use_pydantic(returns):
            return endpoint, settings
    # FastAPI would hand a generator to a response_class unfiltered, so we filter its records.
    elif not response_filter.is_plain and (is_default or not yields):
        return endpoint, settings
    described = returns if response_filter else None
    if yields and response_filter and not response_filter.is_array:
        response_filter = None
    respond = _responder(kind, settings.get("status_code"), options, response_filter)
    answer: Any = _answering(endpoint, respond, yields)
    answer._answers, answer._declared = answer, (endpoint, model)
    return answer, {**settings, "response_class": response_class, "response_model": described}


def _asks_to_filter(settings: dict[str, Any]) -> bool:
    """Say whether the route's own settings count on FastAPI to leave members out or rename them."""
    return (
        not isinstance(settings.get("response_model"), DefaultPlaceholder | None)
        or not settings.get("response_model_by_alias", True)
        or any(settings.get(f"response_model_{name}") not in (None, False) for name in _FILTERS)
    )


def _as_array(returns: Any) -> Any:
    if get_origin(returns) in (*_STREAMS, *_ASYNC_STREAMS) and get_args(returns):
        return list[get_args(returns)[0]]  # type: ignore[misc]
    return returns


def _filter_for(returns: Any) -> ResponseFilter | None:
    """Return None if there is no annotation, or one that pydantic does not know."""
    if returns is None:
        return None
    try:
        adapter = TypeAdapter(returns)
        adapter.json_schema(mode="serialization")
    except PydanticUserError:
        return None
    return ResponseFilter(adapter)


def _responder(
    kind: type[JsonResponse | JsonLinesResponse],
    status: int | None,
    options: WriterOptions | None,
    response_filter: ResponseFilter | None,
) -> Respond:
    options = options or WriterOptions()
    options = replace(options, default=partial(_dump_model, options.default))

    def respond(value: object, injected: Response) -> object:
        if isinstance(value, Response):
            return value
        if response_filter:
            records = response_filter.is_array and mapped(response_filter.filter_record, value)
            if not (records or response_filter.keeps_all(value)):
                return value
            value = records or value
        response = kind(value, int(injected.status_code or status or 200), options=options)
        response.raw_headers.extend(injected.headers.raw)
        return response

    return respond


def _dump_model(default: Callable[[Any], Any] | None, value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    if default is None:
        raise TypeError(f"a {type(value).__name__} is no pydantic model")
    return default(value)


def _answering(endpoint: Endpoint, respond: Respond, yields: bool) -> Endpoint:
    """Return an endpoint that gives what `respond` does. FastAPI sends a Response as it is."""

    def in_thread(**arguments: Any) -> object:
        injected = arguments.pop(_INJECTED)
        return respond(endpoint(**arguments), injected)

    async def on_loop(**arguments: Any) -> object:
        injected = arguments.pop(_INJECTED)
        value = endpoint(**arguments)
        return respond(value if yields else await value, injected)

    answer: Any = on_loop if yields or _is(endpoint, inspect.iscoroutinefunction) else in_thread
    update_wrapper(answer, endpoint)
    if yields:
        # FastAPI would look through it, and stream the generator itself.
        del answer.__wrapped__
    # By a dependency, since FastAPI fills only one of a function's Response parameters.
    extra = inspect.Parameter(_INJECTED, inspect.Parameter.KEYWORD_ONLY, default=Depends(_injected))
    parameters = [*get_typed_signature(endpoint).parameters.values(), extra]
    answer.__signature__ = inspect.Signature(sorted(parameters, key=lambda each: each.kind))
    answer.__name__ = get_name(endpoint)
    return cast("Endpoint", answer)


async def _injected(response: Response) -> Response:
    return response


def _is(endpoint: Any, *tests: Callable[[Any], bool]) -> bool:
    """Test a function, or the one behind a decorator, a partial or a callable object."""
    while isinstance(endpoint, partial):
        endpoint = endpoint.func
    layers = (endpoint, inspect.unwrap(endpoint), inspect.unwrap(type(endpoint).__call__))
    return any(test(layer) for test in tests for layer in layers)


def mapped(function: Callable[[Any], object], value: object) -> object | None:
    """Return an iterator of the same kind as `value`, or None if that is no iterator."""
    if isinstance(value, AsyncIterable):
        return _AsyncMapped(function, aiter(value))
    return _Mapped(function, value) if isinstance(value, Iterator) else None


# Not generators: closing one that has not started would leave the inner iterator open.
class _Mapped(Iterator[object]):
    def __init__(self, function: Callable[[Any], object], records: Iterator[object]) -> None:
        self._function, self._records = function, records

    def __next__(self) -> object:
        return self._function(next(self._records))

    def close(self) -> None:
        if close := getattr(self._records, "close", None):
            close()


class _AsyncMapped(AsyncIterator[object]):
    def __init__(self, function: Callable[[Any], object], records: AsyncIterator[object]) -> None:
        self._function, self._records = function, records

    async def __anext__(self) -> object:
        return self._function(await anext(self._records))

    async def aclose(self) -> None:
        if aclose := getattr(self._records, "aclose", None):
            await aclose()
