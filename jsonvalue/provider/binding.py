"""A binding joins a schema to its Python classes, and reads trees as those classes."""

from __future__ import annotations

import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from importlib import import_module
from types import new_class
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Key, Trail, format_trail
from jsonvalue.provider.accessors import field_descriptor, read_only, value_reader
from jsonvalue.provider.constructors import Setters, compile_constructor, signature_of
from jsonvalue.provider.encoding import encode
from jsonvalue.provider.lenient import LenientValidator, for_rfc_3339
from jsonvalue.provider.messages import describe_type, mismatch_hint, wrong_document_hint
from jsonvalue.provider.replacing import replace
from jsonvalue.provider.validation import Validator
from jsonvalue.provider.views import ArrayView, MapView, Read, TupleView, TypedView, View
from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.leeway import NO_LEEWAY, Leeway
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import (
    case_of,
    is_null,
    is_real_tuple,
    member_for,
    needs_decimals,
    unmet_tag,
)
from jsonvalue.schema.scalars import scalar_reader
from jsonvalue.value.navigate import trail_after
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import SAFE_DEPTH, Tree, Wrapper, describe, describe_missing_key

if TYPE_CHECKING:
    from inspect import Signature

_new = object.__new__
# msgspec would overflow a small stack on deep text.
_SHALLOW = WriterOptions(max_depth=SAFE_DEPTH)


class Binding:
    """The classes, readers and validator of one schema, each made on first use.

    `inferred` says that the schema came from samples, so that errors may suggest a hint. `module`
    is the globals of a generated module, whose classes are used in place of new ones. `leeway` is
    what a JSON Schema allows beyond the types.
    """

    # These modules import the views, which therefore reach them through their binding.
    encode = encode
    replace = staticmethod(replace)

    def __init__(
        self,
        schema: Schema,
        inferred: bool,
        module: Mapping[str, Any] | None = None,
        leeway: Leeway = NO_LEEWAY,
    ) -> None:
        self.schema = schema
        self.inferred = inferred
        # Whether a new time must have a zone wherever the samples' times all had one.
        self.needs_zones = inferred
        self._leeway = leeway
        self.validator = Validator(schema) if inferred else LenientValidator(schema, leeway)
        self._classes: dict[Type, Any] = {}
        self._readers: dict[Type, Read] = {}
        self._module_name: str | None = None if module is None else module.get("__name__")
        # Two threads must never make two classes for one record.
        self._lock = threading.RLock()
        if module is not None:
            for record in schema.records:
                self._classes[Ref(record.name)] = self._prepare_class(module[record.name], record)

    def class_of(self, type_: Type) -> Any:
        found = self._classes.get(type_)
        if found is None:
            with self._lock:
                if type_ not in self._classes:
                    self._classes[type_] = self._make_class(type_)
                found = self._classes[type_]
        return found

    def reader(self, type_: Type) -> Read:
        """Return a faster `read` for one type. It takes an index as well as a tree."""
        if type_ not in self._readers:
            self._readers[type_] = value_reader(self, type_)
        return self._readers[type_]

    def read(self, type_: Type, raw: Tree, at: Trail) -> Any:
        """Read a tree as a type, checking no more than its outermost level."""
        if is_null(type_, raw):
            return None
        member = member_for(type_, type(raw))
        match member:
            case Ref(name):
                return self._wrap(Ref(self.record_of(name, raw, at).name), raw, at)
            case ArrayOf() | MapOf():
                return self._wrap(member, raw, at)
            case AnyType():
                return wrap(raw, at)
            case Scalar():
                try:
                    return scalar_reader(member)(raw)
                except ValueError:
                    if not self.inferred and (lenient := for_rfc_3339(type_, raw)):
                        return scalar_reader(lenient)(raw)
            case TupleOf(items) if len(items) == len(raw):
                if not is_real_tuple(member):
                    return self._wrap(member, raw, at)
                return tuple([self.read(item, raw[n], (at, n)) for n, item in enumerate(items)])
            case Embedded(inner):
                return self.read(inner, self.contents(type_, raw, at), at)
        if self._leeway.allows_kind(type_, raw):
            return wrap(raw, at)
        raise self.mismatch(type_, raw, at)

    def contents(self, type_: Type, text: str, at: Trail) -> Tree:
        """Parse a string of embedded JSON."""
        try:
            return parse_embedded(text, exact=self.needs_decimals)
        except ValueError:
            raise self.mismatch(type_, text, at) from None

    @cached_property
    def needs_decimals(self) -> bool:
        return needs_decimals(self.schema)

    def record_of(self, name: str, raw: Tree, at: Trail) -> Record:
        """Return the record that an object is read as. A case takes only its own tag."""
        if unmet := unmet_tag(self.schema, self.schema.record(name), raw):
            key, expected = unmet
            if key not in raw:
                raise self.missing(expected, raw, (at, key))
            raise self.mismatch(expected, raw[key], (at, key))
        return case_of(self.schema, name, raw)

    def mismatch(self, type_: Type, raw: Tree, at: Trail, actual: str | None = None) -> ShapeError:
        hint = mismatch_hint(self.schema, type_, raw, at, self.inferred)
        return ShapeError(
            describe_type(type_), actual or describe(raw), format_trail(at), hint=hint
        )

    def missing(self, type_: Type, parent: Tree, at: Trail) -> ShapeError:
        error = self.mismatch(type_, None, at, describe_missing_key(parent))
        error.hint = wrong_document_hint(self.schema, parent, at) or error.hint
        return error

    def check(self, type_: Type, raw: Tree, at: Trail, closed: bool = False) -> None:
        """Raise the error that reading all of a tree would first meet.

        With `closed`, a key that the types lack is an error too.
        """
        validator = self.validator.closed if closed else self.validator
        for found in validator.findings(type_, raw, at, drift=False):
            if found.kind == "missing":
                raise self.missing(found.type, found.raw, found.at)
            if found.kind == "invalid":
                hint = Advice("to allow it, use ", Option("unknown_keys", "ignore"))
                where = format_trail(found.at)
                raise ShapeError(found.expected, describe(found.raw), where, hint=hint)
            raise self.mismatch(found.type, found.raw, found.at)

    def read_checked(self, type_: Type, raw: Tree, at: Trail) -> Any:
        self.check(type_, raw, at)
        return self.read(type_, raw, at)

    def check_node(self, type_: Type, node: Wrapper) -> None:
        """Do what `check` does, if possible without building what is indexed."""
        from jsonvalue.writing.documents import serialize_bytes

        with suppress(JsonError):
            if self.validator.text_predicate(type_)(serialize_bytes(node, _SHALLOW)):
                return
        self.check(type_, node._raw, node._at)

    def signature(self, record: Record) -> Signature:
        return signature_of(self.schema, record)

    def restore(self, type_: Type, raw: Tree, keys: Sequence[Key]) -> Any:
        """Rebuild a view from its pickle. Stored pickles name this method."""
        return self._wrap(type_, raw, trail_after(None, keys))

    def _wrap(self, type_: Type, raw: Tree, at: Trail) -> Any:
        view = _new(self.class_of(type_))
        view._fill(raw, at)
        return view

    def _make_class(self, type_: Type) -> type[TypedView]:
        members: dict[str, Any] = {"__slots__": (), "_binding": self, "_type": type_}
        members["__module__"] = __package__
        match type_:
            case ArrayOf(item) | MapOf(item):
                kind = ArrayView if isinstance(type_, ArrayOf) else MapView
                members |= {"_item": item, "_item_reader": _LazyItemReader()}
                return type(kind.__name__, (kind,), members)
            case TupleOf(items):
                return type("TupleView", (TupleView,), {**members, "_items": items})
        assert isinstance(type_, Ref)
        record = self.schema.record(type_.name)
        base = View if record.base is None else self.class_of(Ref(record.base))
        made = new_class(record.name, (base,))
        made.__module__, made.__doc__ = members["__module__"], record.doc
        return self._prepare_class(made, record)

    def _prepare_class(self, view_class: type[View], record: Record) -> type[View]:
        """Attach a record's class to this binding, and give it a property for each field."""
        view_class._binding, view_class._record = self, record
        view_class._type, view_class._setters = Ref(record.name), Setters(self, record)

        def first_call(view: View, /, *args: object, **fields: object) -> None:
            constructor = compile_constructor(self, record)
            view_class.__init__ = constructor  # type: ignore[method-assign]
            constructor(view, *args, **fields)

        view_class.__init__ = first_call  # type: ignore[method-assign]
        for field in record.fields:
            first = partial(self._first_read, view_class, field)
            setattr(view_class, field.name, read_only(field, first))
        return view_class

    def _first_read(self, view_class: type[View], field: Field, view: View) -> Any:
        """Replace a field's placeholder property with its real accessor, and read the field."""
        descriptor: Any = field_descriptor(self, view_class, field)
        if self._leeway.may_be_free(view_class._record.name, field.key):
            descriptor = read_only(field, partial(self._read_maybe_free, descriptor, field))
        setattr(view_class, field.name, descriptor)
        return descriptor.__get__(view)

    def _read_maybe_free(self, descriptor: Any, field: Field, view: View) -> Any:
        """Read a field that some alternative of the schema leaves free to hold anything."""
        if field.key in view and self._leeway.is_free(view._record.name, field.key, view):
            value = view[field.key]
            if value._raw is not None and not self.validator.fits(field.type, value._raw):
                return value
        return descriptor.__get__(view)

    def __reduce__(self) -> tuple[Any, ...]:
        provider = getattr(sys.modules.get(self._module_name or ""), "provider", None)
        if getattr(provider, "_binding", None) is self:
            return binding_in, (self._module_name,)
        return _binding_from, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        # Every pickled view carries its schema. Bytes are quick to copy, and to look up in a cache.
        import pickle

        schema = self.schema
        return pickle.dumps(
            (schema.root, schema.records, self.inferred, schema.roots, self._leeway)
        )


_shared: WeakValueDictionary[tuple[object, ...], Binding] = WeakValueDictionary()
_shared_lock = threading.Lock()


def binding_for(schema: Schema, inferred: bool, leeway: Leeway = NO_LEEWAY) -> Binding:
    """Return the one binding of a schema, so that unpickled views have the same classes."""
    # Equal schemas may still differ in this, which validation goes by.
    untyped = tuple(field.untyped for record in schema.records for field in record.fields)
    with _shared_lock:
        return _shared.setdefault(
            (schema, inferred, leeway, untyped), Binding(schema, inferred, None, leeway)
        )


@lru_cache(maxsize=16)
def _binding_from(pickled: bytes) -> Binding:
    """Unpickle a binding that was made at run time. Stored pickles name this function."""
    import pickle

    # Older pickles have neither roots nor leeway.
    root, records, inferred, *newer = pickle.loads(pickled)
    return binding_for(Schema(root, records, *newer[:1]), inferred, *newer[1:])


def binding_in(module: str) -> Any:
    """Unpickle the binding of a generated module. Stored pickles name this function."""
    return import_module(module).provider._binding


class _LazyItemReader:
    """Makes a container's `_item_reader` on first use, since types may be recursive."""

    def __get__(self, container: object, owner: Any) -> Read:
        read: Read = owner._binding.reader(owner._item)
        owner._item_reader = staticmethod(read)
        return read
