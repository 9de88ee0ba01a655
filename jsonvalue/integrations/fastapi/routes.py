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
from pydantic import BaseModel, PydanticUserError
from starlette.routing import get_name

from jsonvalue.integrations.fastapi.filtering import ResponseFilter, may_use_pydantic
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse
from jsonvalue.options import WriterOptions

Endpoint: TypeAlias = Callable[..., Any]
# Takes an endpoint's return value and FastAPI's injected Response. Returns our response, or the
# value itself if FastAPI must write it.
Respond: TypeAlias = Callable[[object, Response], object]

_RESPONSE_PARAMETER = "jsonvalue_injected_response"
_UNSET = DefaultPlaceholder(None)
_FILTER_SETTINGS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
_ITERATOR_TYPES = (abc.Iterable, abc.Iterator, abc.Generator)
_ASYNC_ITERATOR_TYPES = (abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)


class JsonRoute(APIRoute):
    """Answers with `JsonResponse`, or for an endpoint that yields with `JsonLinesResponse`.

    FastAPI answers wherever it might leave something out of the value, and for a `response_class`
    of another kind. Set `options` in a subclass.
    """

    options: ClassVar[WriterOptions | None] = None

    def __init__(self, path: str, endpoint: Callable[..., Any], **settings: Any) -> None:
        # Older versions of include_router build a new route from an endpoint that we wrapped.
        # The marker is the wrapper itself, because a user's decorator may copy attributes.
        if getattr(endpoint, "_jsonvalue_wrapper", None) is endpoint:
            endpoint, settings["response_model"] = endpoint._jsonvalue_original
        self._declared = endpoint, settings
        endpoint, settings = _adapt_route(endpoint, settings, self.options)
        super().__init__(path, endpoint, **settings)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        included = _inclusion_context(self)
        if included is None or included.response_class is self.response_class:
            return super().get_route_handler()
        # The app or an outer router has a default_response_class, unknown in `__init__`.
        endpoint, declared = self._declared
        settings = {name: getattr(included, name, value) for name, value in declared.items()}
        settings["response_class"] = included.response_class
        settings["response_model"] = declared.get("response_model", _UNSET)
        endpoint, settings = _adapt_route(endpoint, settings, self.options)
        return APIRoute(included.path, endpoint, **settings).get_route_handler()


def _inclusion_context(route: APIRoute) -> Any:
    """Return the route's settings as changed by the include_router call in progress, if any."""
    # FastAPI passes these to get_route_handler in no other way.
    variable = getattr(routing, "_effective_route_context_var", None)
    context = variable.get() if variable else None
    return context if context and context.original_route is route else None


def _adapt_route(
    endpoint: Endpoint, settings: dict[str, Any], options: WriterOptions | None
) -> tuple[Endpoint, dict[str, Any]]:
    """Return the endpoint and settings to register: unchanged if FastAPI writes the response."""
    yields = _passes_any(endpoint, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    response_class = cls = settings.get("response_class", _UNSET)
    is_default = isinstance(cls, DefaultPlaceholder)
    if is_default:
        cls = JsonLinesResponse if yields else JsonResponse
        # Still a placeholder, so that include_router can put another default in its place.
        response_class = DefaultPlaceholder(cls)
    if not issubclass(cls, JsonResponse | JsonLinesResponse) or _asks_to_filter(settings):
        return endpoint, settings
    model = settings.get("response_model", _UNSET)
    returns = None if model is None else _as_array(get_typed_return_annotation(endpoint))
    response_filter = _filter_for(returns, options)
    if response_filter is None:
        if may_use_pydantic(returns):
            return endpoint, settings
    # FastAPI would hand a generator to a response_class unfiltered, so we filter its records.
    elif not response_filter.is_plain and (is_default or not yields):
        return endpoint, settings
    documented_model = response_filter.model if response_filter else None
    if yields and response_filter and not response_filter.is_array:
        response_filter = None
    respond = _responder(cls, settings.get("status_code"), options, response_filter)
    wrapper: Any = _wrap_endpoint(endpoint, respond, yields)
    wrapper._jsonvalue_wrapper = wrapper
    wrapper._jsonvalue_original = endpoint, model
    return wrapper, {
        **settings,
        "response_class": response_class,
        "response_model": documented_model,
    }


def _asks_to_filter(settings: dict[str, Any]) -> bool:
    """Say whether the route's settings rely on FastAPI to leave members out or rename them."""
    return (
        not isinstance(settings.get("response_model"), DefaultPlaceholder | None)
        or not settings.get("response_model_by_alias", True)
        or any(
            settings.get(f"response_model_{name}") not in (None, False) for name in _FILTER_SETTINGS
        )
    )


def _as_array(returns: Any) -> Any:
    """Turn an annotation such as `Iterator[X]` into `list[X]`."""
    if get_origin(returns) in (*_ITERATOR_TYPES, *_ASYNC_ITERATOR_TYPES) and get_args(returns):
        return list[get_args(returns)[0]]  # type: ignore[misc]
    return returns


def _filter_for(returns: Any, options: WriterOptions | None) -> ResponseFilter | None:
    """Return None if there is no annotation, or one that pydantic does not know."""
    try:
        naming = options.naming if options else None
        return None if returns is None else ResponseFilter(returns, naming)
    except PydanticUserError:
        return None


def _responder(
    cls: type[JsonResponse | JsonLinesResponse],
    status: int | None,
    options: WriterOptions | None,
    response_filter: ResponseFilter | None,
) -> Respond:
    if options and options.default:
        options = replace(options, default=partial(_except_models, options.default))

    def respond(value: object, injected: Response) -> object:
        if isinstance(value, Response):
            return value
        if response_filter:
            records = response_filter.is_array and _map_records(
                response_filter.filter_record, value
            )
            if not (records or response_filter.keeps_all(value)):
                return value
            value = records or value
        response = cls(value, int(injected.status_code or status or 200), options=options)
        response.raw_headers.extend(injected.headers.raw)
        return response

    return respond


def _except_models(default: Callable[[Any], Any], value: object) -> object:
    """In FastAPI, a model is written by its own rules, whatever `default` would make of it."""
    return value if isinstance(value, BaseModel) else default(value)


def _wrap_endpoint(endpoint: Endpoint, respond: Respond, yields: bool) -> Endpoint:
    """Wrap an endpoint so that its value goes through `respond`. FastAPI sends a Response as is."""

    def sync_wrapper(**arguments: Any) -> object:
        injected = arguments.pop(_RESPONSE_PARAMETER)
        return respond(endpoint(**arguments), injected)

    async def async_wrapper(**arguments: Any) -> object:
        injected = arguments.pop(_RESPONSE_PARAMETER)
        value = endpoint(**arguments)
        return respond(value if yields else await value, injected)

    wrapper: Any = (
        async_wrapper
        if yields or _passes_any(endpoint, inspect.iscoroutinefunction)
        else sync_wrapper
    )
    update_wrapper(wrapper, endpoint)
    if yields:
        # Otherwise FastAPI would unwrap it, find a generator, and stream that itself.
        del wrapper.__wrapped__
    # Injected through a dependency, since FastAPI fills only one Response parameter per function.
    extra = inspect.Parameter(
        _RESPONSE_PARAMETER, inspect.Parameter.KEYWORD_ONLY, default=Depends(_injected)
    )
    parameters = [*get_typed_signature(endpoint).parameters.values(), extra]
    wrapper.__signature__ = inspect.Signature(sorted(parameters, key=lambda each: each.kind))
    wrapper.__name__ = get_name(endpoint)
    return cast("Endpoint", wrapper)


async def _injected(response: Response) -> Response:
    return response


def _passes_any(endpoint: Any, *tests: Callable[[Any], bool]) -> bool:
    """Test a function, or the one behind a decorator, a partial or a callable object."""
    while isinstance(endpoint, partial):
        endpoint = endpoint.func
    layers = (endpoint, inspect.unwrap(endpoint), inspect.unwrap(type(endpoint).__call__))
    return any(test(layer) for test in tests for layer in layers)


def _map_records(function: Callable[[Any], object], value: object) -> object | None:
    """Like `map` for a sync or async iterator. Return None if `value` is neither."""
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
