"""A schema joined to its classes. Classes and accessors are made when they are first needed."""

from __future__ import annotations

import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from importlib import import_module
from types import new_class
from typing import Any
from weakref import WeakValueDictionary

from jsonvalue.errors import ShapeError
from jsonvalue.path import Key, Trail, format_trail
from jsonvalue.provider.accessors import field_descriptor, read_only, value_reader
from jsonvalue.provider.construct import construct
from jsonvalue.provider.messages import expectation, mismatch_hint, unlike_hint
from jsonvalue.provider.validation import Validator
from jsonvalue.provider.views import ArrayView, MapView, Read, TupleView, Typed, View
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import case_of, is_real_tuple, member_for
from jsonvalue.schema.scalars import scalar_reader
from jsonvalue.value.navigate import trail_after
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import Tree, describe, describe_missing_key

_new = object.__new__


class Binding:
    """`inferred` says that the schema came from samples, so that a hint could change it."""

    def __init__(
        self, schema: Schema, inferred: bool, module: Mapping[str, Any] | None = None
    ) -> None:
        self.schema = schema
        self.inferred = inferred
        self.validator = Validator(schema)
        self._classes: dict[Type, Any] = {}
        self._readers: dict[Type, Read] = {}
        self._module_name: str | None = None if module is None else module.get("__name__")
        # Two threads must never make two classes for one record.
        self._lock = threading.RLock()
        if module is not None:
            for record in schema.records:
                self._classes[Ref(record.name)] = self._equip(module[record.name], record)

    def class_of(self, shape: Type) -> Any:
        found = self._classes.get(shape)
        if found is None:
            with self._lock:
                if shape not in self._classes:
                    self._classes[shape] = self._make_class(shape)
                found = self._classes[shape]
        return found

    def reader(self, shape: Type) -> Read:
        """Return a faster `read` for one type. It takes an index as well as a tree."""
        if shape not in self._readers:
            self._readers[shape] = value_reader(self, shape)
        return self._readers[shape]

    def read(self, shape: Type, raw: Tree, at: Trail) -> Any:
        """Read a tree as a type, checking no more than its outermost level."""
        if raw is None and isinstance(shape, Nullable):
            return None
        member = member_for(shape, type(raw))
        match member:
            case Ref(name):
                return self._wrap(Ref(case_of(self.schema, name, raw).name), raw, at)
            case ArrayOf() | MapOf():
                return self._wrap(member, raw, at)
            case AnyType():
                return wrap(raw, at)
            case Scalar():
                try:
                    return scalar_reader(member)(raw)
                except ValueError:
                    pass
            case TupleOf(items) if len(items) == len(raw):
                return self._read_tuple(member, raw, at)
        raise self.mismatch(shape, raw, at)

    def mismatch(self, shape: Type, raw: Tree, at: Trail, actual: str | None = None) -> ShapeError:
        hint = mismatch_hint(self.schema, shape, raw, at, self.inferred)
        return ShapeError(expectation(shape), actual or describe(raw), format_trail(at), hint=hint)

    def missing(self, shape: Type, parent: Tree, at: Trail) -> ShapeError:
        error = self.mismatch(shape, None, at, describe_missing_key(parent))
        error.hint = unlike_hint(self.schema, parent, at) or error.hint
        return error

    def check(self, shape: Type, raw: Tree, at: Trail) -> None:
        """Raise the error that reading all of a tree would first meet."""
        for found in self.validator.findings(shape, raw, at, drift=False):
            if found.kind == "missing":
                raise self.missing(found.shape, found.raw, found.at)
            raise self.mismatch(found.shape, found.raw, found.at)

    def construct(self, record: Record, arguments: Mapping[str, object]) -> Tree:
        return construct(self, record, arguments)

    def restore(self, shape: Type, raw: Tree, keys: Sequence[Key]) -> Any:
        """Make a view again from its pickle."""
        return self._wrap(shape, raw, trail_after(None, keys))

    def _wrap(self, shape: Type, raw: Tree, at: Trail) -> Any:
        view = _new(self.class_of(shape))
        view._raw = raw
        view._at = at
        return view

    def _read_tuple(self, shape: TupleOf, raw: Tree, at: Trail) -> Any:
        if is_real_tuple(shape):
            return tuple(
                [self.read(item, raw[place], (at, place)) for place, item in enumerate(shape.items)]
            )
        return self._wrap(shape, raw, at)

    def _make_class(self, shape: Type) -> type[Typed]:
        members: dict[str, Any] = {"__slots__": (), "_binding": self, "_shape": shape}
        members["__module__"] = __package__
        match shape:
            case ArrayOf(item):
                members |= {"_item": item, "_item_reader": _ItemReader()}
                return type("ArrayView", (ArrayView,), members)
            case MapOf(item):
                members |= {"_item": item, "_item_reader": _ItemReader()}
                return type("MapView", (MapView,), members)
            case TupleOf(items):
                return type("TupleView", (TupleView,), {**members, "_items": items})
        assert isinstance(shape, Ref)
        record = self.schema.record(shape.name)
        base = View if record.base is None else self.class_of(Ref(record.base))
        made = new_class(record.name, (base,))
        made.__module__ = members["__module__"]
        return self._equip(made, record)

    def _equip(self, view_class: type[View], record: Record) -> type[View]:
        view_class._binding, view_class._record = self, record
        view_class._shape = Ref(record.name)
        for field in record.fields:
            first = partial(self._first_read, view_class, field)
            setattr(view_class, field.name, read_only(field, first))
        return view_class

    def _first_read(self, view_class: type[View], field: Field, view: View) -> Any:
        descriptor: Any = field_descriptor(self, view_class, field)
        setattr(view_class, field.name, descriptor)
        return descriptor.__get__(view)

    def __reduce__(self) -> tuple[Any, ...]:
        provider = getattr(sys.modules.get(self._module_name or ""), "provider", None)
        if getattr(provider, "_binding", None) is self:
            return binding_in, (self._module_name,)
        return _binding_from, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        # Bytes are quick to send with every view, and to recognise at the other end.
        import pickle

        return pickle.dumps((self.schema.root, self.schema.records, self.inferred))


_shared: WeakValueDictionary[tuple[Schema, bool], Binding] = WeakValueDictionary()
_shared_lock = threading.Lock()


def binding_for(schema: Schema, inferred: bool) -> Binding:
    """Equal schemas share their classes, so a view from another process still matches them."""
    with _shared_lock:
        return _shared.setdefault((schema, inferred), Binding(schema, inferred))


@lru_cache(maxsize=16)
def _binding_from(pickled: bytes) -> Binding:
    import pickle

    root, records, inferred = pickle.loads(pickled)
    return binding_for(Schema(root, records), inferred)


def binding_in(module: str) -> Any:
    return import_module(module).provider._binding


class _ItemReader:
    """Stands for a container's `_item_reader` until its first use."""

    def __get__(self, container: object, owner: Any) -> Read:
        read: Read = owner._binding.reader(owner._item)
        owner._item_reader = staticmethod(read)
        return read
