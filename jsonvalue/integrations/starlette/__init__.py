"""JSON responses and typed request bodies for Starlette, FastAPI and raw ASGI.

Start at `responses` for writing, or at `bodies` for reading. `limited_body` receives the bytes,
and `receiver` lets reading and writing share a request's ASGI messages.
"""

try:
    import starlette  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'jsonvalue.integrations.starlette needs the extra "web": '
        'in a clone, run pip install ".[web]"'
    ) from error

from jsonvalue.integrations.starlette.bodies import read_body, stream_body
from jsonvalue.integrations.starlette.responses import JsonLinesResponse, JsonResponse

__all__ = ["JsonLinesResponse", "JsonResponse", "read_body", "stream_body"]
