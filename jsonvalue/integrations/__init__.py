"""Thin layers for other libraries, each behind an extra.

Start at `dask`, `starlette/responses` or `fastapi/routes`.
"""
