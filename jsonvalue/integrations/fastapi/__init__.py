"""A FastAPI route class that reads bodies and writes responses by their annotations.

Start at `routes`. `parameters` reads a request, and `returns` chooses among the `writers` of a
response. `schemas` tells pydantic our keys, for OpenAPI and for what FastAPI still reads or writes.
"""

try:
    from fastapi.routing import _effective_route_context_var  # noqa: F401
except ImportError as error:
    raise ImportError(
        "jsonvalue.integrations.fastapi needs FastAPI 0.170 or newer: run pip install fastapi -U"
    ) from error

from jsonvalue.integrations.fastapi.routes import JsonRoute

__all__ = ["JsonRoute"]
