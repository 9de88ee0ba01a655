"""The operators by which a scalar node acts as the Python value that it holds."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from jsonvalue.value.tree import CONTAINERS, Wrapper


def _binary(apply: Callable[[Any, Any], Any]) -> Callable[[Operators, Any], Any]:
    def method(self: Operators, other: Any) -> Any:
        if self._tree_type in CONTAINERS:
            return NotImplemented
        return apply(self._scalar(), other)

    return method


def _reflected(apply: Callable[[Any, Any], Any]) -> Callable[[Operators, Any], Any]:
    return _binary(lambda value, other: apply(other, value))


def _unary(apply: Callable[[Any], Any]) -> Callable[[Operators], Any]:
    return lambda self: apply(self._scalar())


class Operators(Wrapper):
    """Results and errors are those of the Python value: `"a" + 1` fails for a node too."""

    __slots__ = ()

    def _scalar(self) -> Any:
        if self._tree_type in CONTAINERS:
            raise TypeError(f"a {type(self).__name__} is not a number or a string")
        return float(self._raw) if isinstance(self._raw, float) else self._raw

    def __format__(self, spec: str) -> str:
        return format(str(self) if self._tree_type in CONTAINERS else self._scalar(), spec)

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._scalar(), digits)

    def __mod__(self, other: Any) -> Any:
        # A string of the data must not serve as a format, which may ask for any amount of memory.
        return NotImplemented if self._tree_type is str else self._scalar() % other

    __lt__, __le__ = _binary(operator.lt), _binary(operator.le)
    __gt__, __ge__ = _binary(operator.gt), _binary(operator.ge)
    __add__, __radd__ = _binary(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _binary(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv), _reflected(operator.floordiv)
    __divmod__, __rdivmod__ = _binary(divmod), _reflected(divmod)
    __pow__, __rpow__ = _binary(operator.pow), _reflected(operator.pow)
    __rmod__ = _reflected(operator.mod)
    __neg__, __pos__, __abs__ = _unary(operator.neg), _unary(operator.pos), _unary(abs)
    __floor__, __ceil__, __trunc__ = _unary(math.floor), _unary(math.ceil), _unary(math.trunc)
