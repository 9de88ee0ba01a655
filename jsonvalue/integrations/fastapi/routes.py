"""`JsonRoute`: fitting our readers and writers into FastAPI's handler."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterator
from copy import copy
from dataclasses import replace
from functools import partial, update_wrapper
from inspect import Signature
from typing import Any, ClassVar

from fastapi import Request, Response, routing
from fastapi.dependencies.utils import _get_body_field, _get_flat_body_params, get_typed_signature
from fastapi.routing import APIRoute
from starlette.routing import get_name

from jsonvalue.integrations.fastapi.parameters import (
    current_request,
    give_dependencies_our_readers,
    with_our_reader,
)
from jsonvalue.integrations.fastapi.returns import Returns
from jsonvalue.integrations.starlette import JsonResponse
from jsonvalue.options import ReaderOptions, WriterOptions


class JsonRoute(APIRoute):
    """Reads body parameters and writes return values by their annotations, as a `Codec` does.

    Set `options`, and perhaps `reader_options`, in a subclass. Both have the `naming` of `options`.
    """

    options: ClassVar[WriterOptions | None] = None
    reader_options: ClassVar[ReaderOptions] = ReaderOptions(numbers_from_strings=True)

    def __init__(self, path: str, endpoint: Callable[..., Any], **settings: Any) -> None:
        options = self.options or WriterOptions()
        self._reading = replace(self.reader_options, naming=options.naming)
        self._returns = returns = Returns(endpoint, settings, options)
        declared = signature = get_typed_signature(endpoint)
        if returns.whole is None:
            settings["response_model"] = None
        elif not returns.yields or settings.get("response_class") is JsonResponse:
            settings["response_model"] = returns.shown(returns.whole)
        elif returns.item:
            stream = Iterator[returns.shown(returns.item)]  # type: ignore[misc,valid-type]
            signature = signature.replace(return_annotation=stream)
        ours = [with_our_reader(each, self._reading) for each in declared.parameters.values()]
        if (signature := signature.replace(parameters=ours)) != declared:
            endpoint = _with_signature(endpoint, signature)
        super().__init__(path, endpoint, **settings)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        # FastAPI gives the settings that include_router has changed in no other way.
        included = routing._effective_route_context_var.get()
        route: Any = included if included and included.original_route is self else self
        if give_dependencies_our_readers(route.dependant, self._reading):
            route.body_field = _get_body_field(
                body_params=_get_flat_body_params(route.dependant),
                name=route.unique_id,
                embed_body_fields=route._embed_body_fields,
            )
        # OpenAPI is made from the route, so the handler is made from a copy.
        changed = copy(self)
        vars(changed).update((k, getattr(route, k, own)) for k, own in vars(self).items())
        self._returns.fit_into(changed)
        handler = super(JsonRoute, changed).get_route_handler()
        if route.body_field is None:
            return handler

        async def handle(request: Request) -> Response:
            token = current_request.set(request)
            try:
                return await handler(request)
            finally:
                current_request.reset(token)

        return handle


def _with_signature(endpoint: Callable[..., Any], signature: Signature) -> Any:
    """FastAPI looks through a partial to tell whether an endpoint awaits or yields."""
    wrapper: Any = update_wrapper(partial(endpoint), endpoint)
    wrapper.__signature__, wrapper.__name__ = signature, get_name(endpoint)
    return wrapper
