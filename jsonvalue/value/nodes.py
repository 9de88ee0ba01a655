"""JsonValue and its six cases: thin wrappers, made on access, around a tree."""

from __future__ import annotations

from collections.abc import (
    Callable,
    Collection,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    ValuesView,
)
from decimal import Decimal
from operator import attrgetter, index
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, cast, final, overload

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.options import WriterOptions
from jsonvalue.path import (
    WILDCARD,
    JsonPath,
    PointerKey,
    Step,
    Trail,
    format_trail,
    is_pointer,
    is_query,
    parse_path,
    printable,
    settle_pointer,
)
from jsonvalue.speedups import ACCELERATED
from jsonvalue.value import navigate, scalars
from jsonvalue.value.editing import REMOVE, Draft
from jsonvalue.value.from_python import index_from_python, tree_from_python
from jsonvalue.value.operators import Operators
from jsonvalue.value.tree import (
    CONTAINERS,
    NUMBERS,
    SAFE_DEPTH,
    SCALARS,
    NonFinite,
    Part,
    Tree,
    deeper_than,
    describe,
    equal,
    hash_of,
    places_of,
    slice_of,
    too_deep,
    tree_to_python,
)

if TYPE_CHECKING:
    from datetime import date, datetime, time, timedelta
    from uuid import UUID

    _Sequence: TypeAlias = Sequence["Json"]
    _Mapping: TypeAlias = Mapping[str, "Json"]
else:
    # The classes are registered instead: with ABCMeta, each `case` that fails would be slow.
    class _Sequence:
        __slots__ = ()
        __reversed__ = Sequence.__reversed__

    class _Mapping:
        __slots__ = ()
        __reversed__, keys = None, Mapping.keys


T = TypeVar("T")

_STRING = (str,)
# Printing a value must not fail because it holds NaN.
_DISPLAY = WriterOptions(non_finite="literal")
_REPR_LIMIT = 200
# This costs no Python frame.
_HELD_VALUE = property(attrgetter("_raw"))


class _NotAContainerError(ShapeError, TypeError):
    """A TypeError too, since `urlencode` and others tell a scalar by that error from `len`."""


class JsonValue(Operators):
    """An immutable JSON value. It is always one of the six cases in `Json`."""

    __slots__ = ()

    def __new__(cls) -> Self:
        raise TypeError("make a JsonValue with JsonValue.of(value), or with one of its six cases")

    @staticmethod
    def of(value: object) -> Json:
        """Copy and check Python data."""
        return read_node(index_from_python(value), None)

    def __getitem__(self, key: str | int) -> Json:
        if not isinstance(key, str) and (not isinstance(key, int) or isinstance(key, bool)):
            if isinstance(key, slice):
                raise self._mismatch("an array")
            raise TypeError(f"a key is a str and an index is an int, not {type(key).__name__}")
        child: Json = self._child(read_node, key)
        if child is NotImplemented:
            raise navigate.step_error(self._outline(), key, self._at)
        return child

    @overload
    def get(self, key: str | int, /) -> Json | None: ...
    @overload
    def get(self, key: str | int, /, default: T) -> Json | T: ...
    def get(self, key: str | int, /, default: object = None) -> object:
        """Return the member or element, or `default` if there is none."""
        self._check_container()
        child = self._child(read_node, key)
        return default if child is NotImplemented else child

    # A scalar lacks this method, or requests would take it for a list of parameters. A loop over
    # one fails in `__getitem__`.
    if TYPE_CHECKING:
        # Any, because an object yields its keys: `for row in v["rows"]` must still type-check.
        def __iter__(self) -> Iterator[Any]: ...

    def __len__(self) -> int:
        self._check_container()
        return self._child_count()

    def __contains__(self, item: object) -> bool:
        self._check_container()
        return self._has_key(item)

    def __bool__(self) -> bool:
        return bool(self._child_count() if self._is_indexed else self._parts)

    def select(self, path: JsonPath) -> list[Json]:
        """Return every value that `path` matches, which may be none. It takes all of RFC 9535."""
        if isinstance(path, str) and is_query(path):
            from jsonvalue.value.query import run_query

            return [wrap(*match) for match in run_query(self._raw, path, self._at)]
        steps = settle_pointer(parse_path(path), self._matches)
        if navigate.may_be_pointer(path) and not is_pointer(path) and not self._matches(steps[0]):
            # This raises if the path was meant as a JSON Pointer.
            navigate.parse_path_in(self, path, self._at)
        # `navigate.select` would need the whole tree, which an indexed value has not built.
        found = [self._read_as(read_node)]
        for step in steps:
            found = [child for node in found for child in node._matches(step)]
        return found

    def _matches(self, step: Step) -> list[Json]:
        if type(step) is PointerKey:
            step = step.step_in(self._tree_type is list)
        if step is not WILDCARD:
            child = self._child(read_node, step)
            return [] if child is NotImplemented else [child]
        if self._tree_type is dict:
            return [self._child(read_node, key) for key in self._child_keys()]
        return list(self._children(read_node)) if self._tree_type is list else []

    def set(self, path: JsonPath, value: object) -> Json:
        """Return a tree with `value` at `path`. Only the last key of the path may be new."""
        steps = navigate.parse_path_in(self, path, self._at, adds=True)
        draft = Draft(self, self._at)
        draft.edit(steps, tree_from_python(value, navigate.trail_after(self._at, steps)))
        return node_of(draft)

    def remove(self, path: JsonPath) -> Json:
        """Return a tree without the member or element at `path`."""
        draft = Draft(self, self._at)
        draft.edit(navigate.parse_path_in(self, path, self._at), REMOVE)
        return node_of(draft)

    def to_python(self) -> Any:
        """Return plain data that the caller owns."""
        return self._build_plain() if self._is_indexed else tree_to_python(self._raw)

    def as_str(self) -> str:
        if self._tree_type is not str:
            raise self._mismatch("a string")
        return self._raw  # type: ignore[no-any-return]

    def as_bool(self) -> bool:
        if self._tree_type is not bool:
            raise self._mismatch("a boolean")
        return self._raw  # type: ignore[no-any-return]

    def as_int(self) -> int:
        return self._read_scalar("an integer", NUMBERS, scalars.exact_int)

    def as_float(self) -> float:
        return self._read_scalar("a number that a float holds", NUMBERS, scalars.exact_float)

    def as_decimal(self) -> Decimal:
        return self._read_scalar("a number", NUMBERS, scalars.exact_decimal)

    def as_date(self) -> date:
        return self._read_scalar("an ISO date", _STRING, scalars.parse_date)

    def as_datetime(self) -> datetime:
        return self._read_scalar(
            "an ISO date-time in whole microseconds", _STRING, scalars.parse_datetime
        )

    def as_time(self) -> time:
        return self._read_scalar("an ISO time in whole microseconds", _STRING, scalars.parse_time)

    def as_timedelta(self) -> timedelta:
        return self._read_scalar(
            "a duration such as PT90S or 00:01:30", _STRING, scalars.parse_timedelta
        )

    def as_uuid(self) -> UUID:
        return self._read_scalar("a hyphenated UUID", _STRING, scalars.parse_uuid)

    def as_array(self) -> JsonArray:
        if not isinstance(self, JsonArray):
            raise self._mismatch("an array")
        return self

    def as_object(self) -> JsonObject:
        if not isinstance(self, JsonObject):
            raise self._mismatch("an object")
        return self

    def __eq__(self, other: object) -> bool:
        if type(other) is self._tree_type and type(other) in SCALARS:
            return self._raw == other  # type: ignore[no-any-return]
        return equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __hash__(self) -> int:
        return hash_of(self._raw)

    def __str__(self) -> str:
        if self._tree_type not in CONTAINERS:
            return str(self._scalar())
        from jsonvalue.writing.documents import serialize

        return serialize(self, _DISPLAY)

    def __repr__(self) -> str:
        try:
            text = str(self) if self._tree_type in CONTAINERS else repr(tree_to_python(self._raw))
        except (JsonError, ValueError):
            text = f"<{describe(self._outline())}>"
        ellipsis = "..." if len(text) > _REPR_LIMIT else ""
        return f"{type(self).__name__}({printable(text[:_REPR_LIMIT])}{ellipsis})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's hook for printing over several lines."""
        if self._tree_type not in CONTAINERS:
            printer.text(repr(self))
            return
        name = type(self).__name__
        with printer.group(len(name) + 1, f"{name}(", ")"):
            printer.pretty(self.to_python())

    def __rich_repr__(self) -> Iterator[object]:
        return iter(() if self._tree_type is type(None) else (self.to_python(),))

    def __reduce__(self) -> tuple[Any, ...]:
        if deeper_than(self._raw, SAFE_DEPTH):
            raise too_deep("pickle", format_trail(self._at))
        return wrap, (self._raw,)

    def _opened(self) -> Any:
        return self._open(read_node)

    def _check_container(self) -> None:
        if self._tree_type not in CONTAINERS:
            found, path = describe(self._raw), format_trail(self._at)
            raise _NotAContainerError("an array or an object", found, path)

    def _read_scalar(
        self, expected: str, kinds: Collection[type], convert: Callable[[Any], T]
    ) -> T:
        if self._tree_type not in kinds:
            raise self._mismatch(expected)
        try:
            return convert(self._raw)
        except ValueError:
            is_too_fine = scalars.is_too_fine(self._raw, convert)
        hint = f"{scalars.TOO_FINE}; as_str() reads it as text" if is_too_fine else None
        raise self._mismatch(expected, hint)

    def _mismatch(self, expected: str, hint: str | None = None) -> ShapeError:
        return ShapeError(expected, describe(self._outline()), format_trail(self._at), hint=hint)

    @classmethod
    def _holding(cls, value: object) -> Self:
        node = JsonValue.of(value)
        if not isinstance(node, cls):
            raise TypeError(f"{cls.__name__} cannot hold {describe(node._outline())}")
        return node


@final
class JsonNull(JsonValue):
    __slots__ = ()

    def __new__(cls) -> Self:
        return cls._holding(None)

    def __repr__(self) -> str:
        return "JsonNull()"


@final
class JsonBool(JsonValue):
    __slots__ = ()
    __match_args__ = ("value",)

    def __new__(cls, value: bool) -> Self:
        return cls._holding(value)

    if TYPE_CHECKING:

        @property
        def value(self) -> bool: ...

    else:
        value = _HELD_VALUE


@final
class JsonNumber(JsonValue):
    __slots__ = ()
    __match_args__ = ("value",)

    def __new__(cls, value: int | float | Decimal) -> Self:
        return cls._holding(value)

    @property
    def value(self) -> int | float | Decimal:
        number: int | float | Decimal = self._raw
        return float(number) if type(number) is NonFinite else number

    def __index__(self) -> int:
        return index(self._raw)


@final
class JsonString(JsonValue):
    __slots__ = ()
    __match_args__ = ("value",)

    def __new__(cls, value: str) -> Self:
        return cls._holding(value)

    if TYPE_CHECKING:

        @property
        def value(self) -> str: ...

    else:
        value = _HELD_VALUE


@final
class JsonArray(JsonValue, _Sequence):
    __slots__ = ()
    __match_args__ = ("_elements",)

    def __new__(cls, items: Iterable[object] = ()) -> Self:
        return cls._holding(items if isinstance(items, str | Mapping | list) else iter(items))

    @property
    def _elements(self) -> Sequence[Json]:
        return self

    @overload
    def __getitem__(self, key: str | int) -> Json: ...
    @overload
    def __getitem__(self, key: slice) -> JsonArray: ...
    def __getitem__(self, key: str | int | slice) -> Json:
        if not isinstance(key, slice):
            return JsonValue.__getitem__(self, key)
        return wrap(slice_of(self, range(self._child_count())[key]))

    def __iter__(self) -> Iterator[Json]:
        return self._children(read_node)

    def __contains__(self, item: object) -> bool:
        return any(True for _ in places_of(item, self._raw))

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        for place in self._places_of(value, range(self._child_count())[start:stop]):
            return place
        raise ValueError("the value is not in the array")

    def count(self, value: object) -> int:
        return sum(1 for _ in self._places_of(value, range(self._child_count())))

    def _places_of(self, value: object, among: range) -> Iterator[int]:
        if isinstance(value, _COMPARABLE):
            return places_of(value, self._raw, among.start, among.stop)
        # Another type, such as one of numpy's, has an equality of its own.
        return (place for place in among if self[place] == value)


@final
class JsonObject(JsonValue, _Mapping):
    __slots__ = ()
    __match_args__ = ("_members",)

    def __new__(cls, members: Mapping[str, object] | None = None) -> Self:
        return cls._holding({} if members is None else members)

    @property
    def _members(self) -> Mapping[str, Json]:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(self._child_keys())

    def items(self) -> ItemsView[str, Json]:
        return self._member_nodes().items()

    def values(self) -> ValuesView[Json]:
        return self._member_nodes().values()

    def _member_nodes(self) -> dict[str, Json]:
        if self._is_indexed:
            return self._read_members(read_node)  # type: ignore[no-any-return]
        return {key: self._child(read_node, key) for key in self._parts}


Sequence.register(JsonArray)
Mapping.register(JsonObject)

_COMPARABLE: tuple[Any, ...] = (JsonValue, *SCALARS, *CONTAINERS)

Json: TypeAlias = JsonNull | JsonBool | JsonNumber | JsonString | JsonArray | JsonObject

NODE_CLASSES: dict[type, type[Json]] = {
    type(None): JsonNull,
    bool: JsonBool,
    str: JsonString,
    list: JsonArray,
    dict: JsonObject,
    **dict.fromkeys(NUMBERS, JsonNumber),
}
_new = object.__new__


def wrap(tree: Tree, at: Trail = None) -> Json:
    """Make the node for a tree without copying it. No user's code may hold the tree."""
    node = _new(NODE_CLASSES[type(tree)])
    node._fill(tree, at)
    return node


def node_of(draft: Draft) -> Json:
    """Return a finished draft as a node."""
    root: Part = draft.holder[0]
    return cast(Json, root) if isinstance(root, JsonValue) else wrap(root, draft.at)


def _indexed_node_reader() -> Callable[[Any, Trail], Json]:
    from jsonvalue.speedups._native import Reader

    return Reader(wrap, scalar_classes=NODE_CLASSES, array_class=JsonArray, object_class=JsonObject)


# Like `wrap`, but it also takes the accelerator's indexed documents.
read_node = _indexed_node_reader() if ACCELERATED else wrap
