"""Trees: the plain data under every node and view.

A tree is what the parsers produce: `dict` with `str` keys, `list`, `str`, `int`, finite `float`,
finite `Decimal`, `bool`, `None` and `NonFinite`, each of exactly that type, and without cycles.
Once wrapped it is never changed and never handed to a caller, so trees share parts freely.

A part is a tree or a node. An edited container holds parts, so that what was not edited need not be
built from the accelerator's index. A plain dict or list within it is always a tree.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from sys import maxsize
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.path import Trail, quote, trail_keys
from jsonvalue.speedups import Value
from jsonvalue.value.pydantic_hooks import DataclassFields, PydanticSerializer

Tree: TypeAlias = Any
Part: TypeAlias = Any

# Every operation works to this depth within Python's default recursion limit.
SAFE_DEPTH = 400
CONTAINERS = frozenset((dict, list))


class NonFinite(float):
    """NaN or an infinity. orjson refuses the subclass, where it would write a float as null."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return non_finite, (float(self),)


NUMBERS = frozenset((int, float, Decimal, NonFinite))
SCALARS = NUMBERS | {str, bool, type(None)}

NAN = NonFinite("nan")
INFINITY = NonFinite("inf")
NEGATIVE_INFINITY = NonFinite("-inf")
NON_FINITE = {"NaN": NAN, "Infinity": INFINITY, "-Infinity": NEGATIVE_INFINITY}


def non_finite(number: float) -> NonFinite:
    """Return the one instance for this value, so that NaN equals itself inside a tree."""
    if math.isnan(number):
        return NAN
    return INFINITY if number > 0 else NEGATIVE_INFINITY


class Wrapper(Value):
    """The base of nodes, typed views and typed collections: a tree, and where it came from.

    The underscored members of this class, of `TypedWrapper` and of `speedups.Value`, such as `_raw`
    and `_at`, are for use throughout jsonvalue. They have an underscore only so that they cannot
    clash with the fields of a user's view.
    """

    __slots__ = ()

    if not TYPE_CHECKING:
        __dataclass_fields__ = DataclassFields()
        __pydantic_serializer__ = PydanticSerializer()

    def _outline(self) -> Tree:
        """Return enough of the tree for `describe`, without building all of an indexed value."""
        if not self._is_indexed:
            return self._parts
        return self._child_keys() if self._tree_type is dict else [None] * self._child_count()

    def _opened(self) -> Any:
        """Return a scalar, or a dict or list of parts which must not be changed."""
        raise NotImplementedError

    def _build_edited(self) -> Tree:
        """Return the tree of an edited container. The accelerator calls this for `_raw`."""
        tree = self._parts.copy()
        pending = [tree]
        while pending:
            copy = pending.pop()
            for key, part in copy.items() if type(copy) is dict else enumerate(copy):
                if not isinstance(part, Wrapper):
                    continue
                if part._is_indexed:
                    copy[key] = part._raw
                else:
                    copy[key] = part._parts.copy()
                    pending.append(copy[key])
        return tree

    def _read_at(self, read: Callable[[Tree, Trail], Any], at: Trail) -> Any:
        """Read this as the value at `at`. The accelerator calls this for a node among parts."""
        # An index knows only where a value stood at first, and an edit may have moved it since.
        if trail_keys(self._at) == trail_keys(at):
            return self._read_as(read)
        return read(self._raw, at)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._child_keys()) if self._tree_type is dict else []

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class TypedWrapper(Wrapper):
    """The base of typed views.

    A class that a provider made has a `_type`, and the `_binding` through which `Codec` reads it.
    """

    __slots__ = ()

    def _with_node(self, changed: Wrapper) -> Any:
        """Validate a changed copy, and return a view of it. A union's case may become another."""
        raise NotImplementedError


def opened(part: Part) -> Any:
    """Return a part's outermost level: a scalar, or a dict or list of parts."""
    return part._opened() if isinstance(part, Wrapper) else part


def tree_of(part: Part) -> Tree:
    return part._raw if isinstance(part, Wrapper) else part


def slice_of(array: Wrapper, indexes: range) -> list[Tree]:
    """Return the trees of some elements. For a small slice, only those are built."""
    if array._is_indexed and 4 * len(indexes) < array._child_count():
        return [array._child(lambda tree, at: tree, index) for index in indexes]
    return list(map(array._raw.__getitem__, indexes))


def too_deep(action: str, path: str = "$") -> LimitError:
    return LimitError(
        f"the value is nested too deeply to {action}",
        path,
        hint=Advice(
            f"every operation works to {SAFE_DEPTH} levels, whatever ",
            Option("max_depth"),
            " allows",
        ),
    )


def deeper_than(tree: Tree, limit: int) -> bool:
    """Say whether more than `limit` containers are nested in one another."""
    level = [tree]
    for _ in range(limit + 1):
        level = [item for item in level if type(item) in CONTAINERS]
        if not level:
            return False
        level = [item for tree in level for item in (tree.values() if type(tree) is dict else tree)]
    return True


def tree_to_python(tree: Tree) -> Any:
    """Return plain data that shares no container with the tree."""
    return copy_converting(tree, NonFinite, float)


def with_floats(tree: Tree) -> Tree:
    """Return a copy with each Decimal turned into a float, unless it is too large for one."""
    return copy_converting(
        tree, Decimal, lambda number: number if math.isinf(number) else float(number)
    )


def copy_converting(tree: Tree, scalar_type: type, convert: Callable[[Any], Any]) -> Any:
    """Copy a tree, passing each scalar of `scalar_type` through `convert`."""
    holder = [tree]
    pending: list[Any] = [holder]
    while pending:
        copy = pending.pop()
        for key, item in copy.items() if type(copy) is dict else enumerate(copy):
            kind = type(item)
            if kind in CONTAINERS:
                copy[key] = item = item.copy()
                pending.append(item)
            elif kind is scalar_type:
                copy[key] = convert(item)
    return holder[0]


def equal(part: Part, other: Any, *, by_spelling: bool = False) -> bool:
    """Compare structurally: true is not 1, 1 is 1.0, and key order does not count.

    With `by_spelling`, a float equals the Decimal that it is written as: 19.99 is 19.99.
    """
    pending = [(part, other)]
    while pending:
        left, right = pending.pop()
        if isinstance(left, Wrapper):
            if isinstance(right, Wrapper) and (left is right or _have_one_text(left, right)):
                continue
            left = left._parts
        if isinstance(right, Wrapper):
            right = right._parts
        if left is right:
            continue
        kind = type(left)
        if kind is dict:
            if not isinstance(right, dict) or left.keys() != right.keys():
                return False
            pending.extend((item, right[key]) for key, item in left.items())
        elif kind is list:
            if not isinstance(right, list) or len(left) != len(right):
                return False
            pending.extend(zip(left, right, strict=True))
        elif by_spelling and {kind, type(right)} == {float, Decimal}:
            if Decimal(str(left)) != Decimal(str(right)):
                return False
        elif kind is bool or type(right) is bool or left != right:
            return False
    return True


def places_of(item: Any, array: list[Tree], start: int = 0, stop: int = maxsize) -> Iterator[int]:
    """Yield the index of each element that is `equal` to an item."""
    item = tree_of(item)
    if type(item) not in SCALARS:
        yield from (n for n in range(start, min(stop, len(array))) if equal(array[n], item))
        return
    # The list's own search is far quicker, but it takes true for 1.
    with suppress(ValueError):
        while True:
            start = array.index(item, start, stop) + 1
            if (type(array[start - 1]) is bool) == (type(item) is bool):
                yield start - 1


def _have_one_text(left: Wrapper, right: Wrapper) -> bool:
    """True proves two values equal, without building either."""
    if not (left._is_indexed and right._is_indexed):
        return False
    text = left._text
    return left._reads_decimals == right._reads_decimals and bool(text) and text == right._text


def hash_of(tree: Tree) -> int:
    """Hash in agreement with `equal`. A scalar hashes as its Python value."""
    try:
        return _hash(tree)
    except RecursionError:
        raise too_deep("hash") from None


def _hash(tree: Tree) -> int:
    # No comprehensions: each would use another stack frame for every level of nesting.
    if type(tree) is dict:
        total = 0
        for key, item in tree.items():
            total += hash((key, _hash(item)))
        return hash((total, "object"))
    if type(tree) is list:
        total = 1
        for item in tree:
            total = hash((total, _hash(item)))
        return total
    return hash(tree)


def describe(tree: Tree) -> str:
    """Name a value in a few words, for an error message."""
    if tree is None:
        return "null"
    kind = type(tree)
    if kind is bool:
        return "true" if tree else "false"
    if kind is str:
        return f"the string {quote(tree, 40)}"
    if kind is list:
        return f"an array of {len(tree)}" if tree else "an empty array"
    if kind is dict:
        return f"an object with {list_keys(tree)}"
    # Decimal prints an integer of any length, whatever sys.set_int_max_str_digits says.
    text = str(Decimal(tree) if kind is int else tree)
    return f"the number {text if len(text) <= 40 else text[:40] + '...'}"


def describe_missing_key(keys: Collection[str]) -> str:
    return f"no such key (the object has {list_keys(keys)})"


def list_keys(keys: Collection[str], limit: int = 20) -> str:
    if not keys:
        return "no keys"
    shown = ", ".join(quote(key, 40) for key in islice(keys, limit))
    more = " and more" if len(keys) > limit else ""
    return f"the key{'s' if len(keys) > 1 else ''} {shown}{more}"
