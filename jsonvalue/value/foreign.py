"""Other libraries' objects as values that have a JSON form: numpy's, models, paths and rows.

A writer tries these only after the caller's `default` has declined.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from typing import Any

from jsonvalue.errors import JsonError, WriteError
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value import handover, libraries
from jsonvalue.value.tree import too_deep

# It takes one step, so its result may hold more such objects. It raises TypeError or ValueError.
Conversion = Callable[[Any], Any]


def _conversion_of(cls: type) -> Conversion | None:
    """attrs classes have none, since they are written as dataclasses are."""
    if libraries.is_missing_type(cls):
        return lambda missing: None
    if libraries.is_numpy_scalar(cls) or libraries.is_numpy_array(cls):
        from jsonvalue.value import numpy_values

        return numpy_values.conversion_of(cls)
    if libraries.is_pydantic_model(cls):
        return handover.model_dumper(cls)
    if libraries.is_generated_struct(cls):
        return attrgetter("json_value")
    if libraries.is_struct(cls):
        return handover.struct_as_builtins
    if libraries.derives_from(cls, "msgspec", "Raw"):
        import msgspec

        return msgspec.json.Decoder(float_hook=Decimal).decode
    if libraries.is_path(cls):
        return str
    if libraries.derives_from(cls, "sqlite3", "Row"):
        return lambda row: _by_column(row.keys(), row)
    if libraries.derives_from(cls, "sqlalchemy.engine.row", "Row"):
        return lambda row: _by_column(row._fields, row)
    return None


conversion_of: Callable[[type], Conversion | None] = lru_cache(maxsize=1024)(_conversion_of)


def _by_column(names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    members = dict(zip(names, row, strict=True))
    if len(members) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise ValueError(f"two columns are named {quote(repeated, 40)}; rename one with AS")
    return members


def converted(convert: Conversion, value: object, at: Trail) -> Any:
    """Apply a conversion, and report its failure with the value's path."""
    try:
        return convert(value)
    except JsonError as error:
        error.path = format_trail(at) + error.path[1:]
        raise
    except RecursionError:
        raise too_deep("write", format_trail(at)) from None
    except (TypeError, ValueError) as error:
        reason = f"a value of type {printable(type(value).__name__)} cannot be written"
        raise WriteError(reason, format_trail(at), hint=printable(str(error)[:300])) from error
