"""A FastAPI route class whose plain return values are written by jsonvalue.

Start at `routes`. `filtering` decides whether FastAPI must write a value instead, because it would
leave members out. `keys` tells FastAPI the keys that are written.
"""

try:
    import fastapi  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "jsonvalue.integrations.fastapi needs FastAPI: run pip install fastapi"
    ) from error

from jsonvalue.integrations.fastapi.routes import JsonRoute

__all__ = ["JsonRoute"]
