"""numpy's scalars and arrays as Python values. It is imported only once numpy has been."""

from __future__ import annotations

from collections.abc import Callable, Iterator, ValuesView
from decimal import Decimal
from typing import Any

import numpy as np

from jsonvalue.value.scalars import format_nanoseconds

# A larger array is converted in parts while it is written.
_MAX_WHOLE_SIZE = 2**16
_COARSE_UNITS = ("Y", "M")


def conversion_of(cls: type) -> Callable[[Any], Any] | None:
    if issubclass(cls, np.ndarray):
        # Another library's subclass may mean more than its numbers, as one with a unit does.
        return _array if cls.__module__.partition(".")[0] == "numpy" else None
    # A timedelta64 is also an integer.
    conversions: dict[type, Callable[[Any], Any]] = {
        np.timedelta64: _duration,
        np.datetime64: _moment,
        np.bool_: bool,
        np.integer: int,
        np.longdouble: _long_float,
        np.floating: _short_float,
        np.void: _structure,
    }
    return next((convert for base, convert in conversions.items() if issubclass(cls, base)), None)


def _short_float(number: Any) -> float:
    """Take the fewest digits that identify the number in its own width: 0.1, not 0.10000000149."""
    return float(np.format_float_scientific(number, unique=True))


def _long_float(number: Any) -> float | Decimal:
    if float(number) == number or not np.isfinite(number):
        return float(number)
    return Decimal(np.format_float_scientific(number, unique=True))


def _in_microseconds(value: Any, dtype: str) -> Any:
    """Return a datetime or a timedelta, or None if that cannot hold the value exactly."""
    cast = value.astype(dtype)
    item = cast.item()
    return item if not isinstance(item, int) and cast.astype(value.dtype) == value else None


def _moment(moment: Any) -> Any:
    if np.isnat(moment):
        return None
    unit, _ = np.datetime_data(moment.dtype)
    if unit in ("W", "D"):
        day = moment.item()
        return str(moment) if isinstance(day, int) else day
    return (unit not in _COARSE_UNITS and _in_microseconds(moment, "M8[us]")) or str(moment)


def _duration(span: Any) -> Any:
    if np.isnat(span):
        return None
    unit, step = np.datetime_data(span.dtype)
    count = int(span.astype(np.int64)) * step
    if unit in _COARSE_UNITS:
        return f"{'-' * (count < 0)}P{abs(count)}{unit}"
    if unit in ("generic", "ps", "fs", "as"):
        raise TypeError("a duration needs a unit of nanoseconds or more")
    if (exact := _in_microseconds(span, "m8[us]")) is not None:
        return exact
    nanoseconds = count * int(np.timedelta64(1, unit).astype("m8[ns]").astype(np.int64))  # type: ignore[call-overload]
    return format_nanoseconds(nanoseconds)


def _structure(row: Any) -> dict[str, Any]:
    if row.dtype.names is None:
        raise TypeError("it holds raw bytes")
    return {name: row[name] for name in row.dtype.names}


def _array(array: Any) -> Any:
    if isinstance(array, np.matrix):
        # A row of a matrix is a matrix again.
        array = np.asarray(array)
    if isinstance(array, np.ma.MaskedArray) and array.dtype.names and not array.ndim:
        return _structure(array)
    if not array.ndim:
        return array[()]
    return _elements(array) if array.size < _MAX_WHOLE_SIZE else _LargeArray(array)


def _elements(array: Any) -> list[Any]:
    if array.dtype.kind in "biuUTO" or array.dtype == np.float64:
        return array.tolist()  # type: ignore[no-any-return]
    if type(array) is np.ndarray and array.ndim == 1 and array.dtype == np.float32:
        return list(map(_short_float, array))
    return list(array)


class _LargeArray(ValuesView[Any]):
    """Writers treat a view as data in memory, which they take in runs."""

    def __init__(self, array: Any) -> None:
        super().__init__(array)
        self._array = array

    def __iter__(self) -> Iterator[Any]:
        array = self._array
        rows = _MAX_WHOLE_SIZE * len(array) // array.size
        if not rows:
            # Each row is itself a large array.
            yield from array
            return
        for start in range(0, len(array), rows):
            yield from _elements(array[start : start + rows])
