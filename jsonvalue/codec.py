"""Codec: the user's own classes, read from JSON and written to it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast, overload

from jsonvalue.classes.compiler import compiled
from jsonvalue.classes.interpreter import interpreted
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.plans import reading_plan
from jsonvalue.classes.specs import (
    ArraySpec,
    ConstrainedSpec,
    ConversionRules,
    Convert,
    LeafSpec,
    TypeSpec,
    reachable,
)
from jsonvalue.errors import UNKNOWN_KEY, ShapeError
from jsonvalue.io.sources import is_source
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath, Trail, format_path, format_trail, parse_path, trail_keys
from jsonvalue.reading.batches import Batch, OnError, each_record
from jsonvalue.reading.documents import tree_of
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.records import Batches, Records, records_of
from jsonvalue.value.navigate import select
from jsonvalue.value.nodes import read_node
from jsonvalue.value.tree import Tree, Wrapper, too_deep
from jsonvalue.writing.documents import planned_encoder, serialize_bytes
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING:
    from jsonvalue.io.sources import Source
    from jsonvalue.provider import Mismatch
    from jsonvalue.reading.asynchronous import AsyncRecords, AsyncSource

T = TypeVar("T")
R = TypeVar("R")

Mode = Literal["generated", "reflect"]

_FILE_HINT = "decode takes JSON text; for a file, give it a Path"
_TOO_DEEP = object()


class Codec(Generic[T]):
    """Converts one type to and from JSON, and checks every value. Threads may share one.

    If only one of `reader` and `writer` is given, the other takes its `naming`.
    """

    # For request bodies: a client sets no `init=False` field, and no other key of a TypedDict.
    _declared_only: ClassVar[bool] = False

    @overload
    def __init__(
        self,
        kind: type[T],
        /,
        reader: ReaderOptions | None = None,
        writer: WriterOptions | None = None,
        mode: Mode = "generated",
    ) -> None: ...
    @overload
    def __init__(
        self: Codec[Any],
        kind: Any,
        /,
        reader: ReaderOptions | None = None,
        writer: WriterOptions | None = None,
        mode: Mode = "generated",
    ) -> None: ...
    def __init__(
        self,
        kind: Any,
        /,
        reader: ReaderOptions | None = None,
        writer: WriterOptions | None = None,
        mode: Mode = "generated",
    ) -> None:
        if mode not in ("generated", "reflect"):
            raise ValueError(f"mode must be 'generated' or 'reflect', not {mode!r}")
        self._arguments = kind, reader, writer, mode
        given_reader, given_writer = read_plan(reader).options, write_plan(writer).options
        reader = reader or dataclasses.replace(given_reader, naming=given_writer.naming)
        writer = writer or dataclasses.replace(given_writer, naming=given_reader.naming)
        self._mode = mode
        self._converters = interpreted if mode == "reflect" else compiled

        self._write_rules = ConversionRules(
            reading=False, naming=writer.naming, omit_null=writer.omit_null
        )
        self._write_spec = describe_type(kind, self._write_rules)
        self._write = self._converters(self._write_spec, self._write_rules).convert
        self._writer = writer
        self._try_encode = None
        if mode == "generated":
            self._try_encode = planned_encoder(self._write_spec, self._write_rules, writer)

        rules = ConversionRules(
            reading=True,
            naming=reader.naming,
            omit_null=writer.omit_null,
            case_insensitive=reader.case_insensitive,
            numbers_from_strings=reader.numbers_from_strings,
            declared_only=self._declared_only,
            truncate_times=reader.truncate_times,
            refuses_unknown_keys=reader.unknown_keys == "error",
        )
        # A Decimal member must never pass through a float, so it changes how numbers are parsed.
        specs = *reachable(self._write_spec), *reachable(describe_type(kind, rules))
        exact = any(isinstance(spec, LeafSpec) and spec.needs_decimals for spec in specs)
        self._read_rules = dataclasses.replace(
            rules, restores_floats=exact and reader.numbers == "float"
        )
        self._options = dataclasses.replace(reader, numbers="decimal") if exact else reader
        plan = read_plan(self._options)
        # Whether the readers take an index in place of a tree.
        self._lazy = plan.indexes and mode == "generated"
        self._try_load = plan.try_lazy if self._lazy else plan.try_tree
        self._read_spec = describe_type(kind, self._read_rules)
        self._read = self._reader(self._read_spec, self._read_rules)

    @property
    def source(self) -> str:
        """The generated functions of its classes. It is empty when the mode is "reflect"."""
        if self._mode == "reflect":
            return ""
        sides = (self._read_spec, self._read_rules), (self._write_spec, self._write_rules)
        return "\n\n".join(compiled(*side).source for side in sides).lstrip()

    def decode(self, data: object) -> T:
        """Read JSON text, bytes, a `JsonValue`, plain data, a `Path` or an open file.

        A `str` is always JSON text.
        """
        read = self._read
        if (tree := self._try_load(data)) is NotImplemented:
            tree = tree_of(data, self._options, _FILE_HINT, self._lazy)
            if self._read_rules.restores_floats and (
                isinstance(data, Wrapper) or not is_source(data)
            ):
                read = self._read_python_data
        try:
            return read(tree, None)  # type: ignore[no-any-return]
        except (ShapeError, RecursionError) as error:
            raise self._public_error(error, tree, None) from error.__cause__

    def validate(self, data: object, *, limit: int | None = None) -> list[Mismatch]:
        """Return every mismatch, and each unknown key as drift, in anything that `decode` takes.

        With `limit`, stop at that many. Drift is then left out, so that it cannot hide an error.
        """
        from jsonvalue.classes.mismatches import first_failure, mismatches
        from jsonvalue.provider import Mismatch

        if limit is not None and limit < 0:
            raise ValueError(f"limit must be None, or 0 or more, not {limit}")
        if (tree := self._try_load(data)) is NotImplemented:
            tree = tree_of(data, self._options, _FILE_HINT, self._lazy)
        wants_drift = limit is None
        strict = self._strict_read if wants_drift else None
        readers = self._converters(self._read_spec, self._read_rules)
        try:
            # Reading is far quicker than the search, and most data has nothing to find.
            failure = first_failure(strict or self._read, tree)
            if not failure and (strict or not wants_drift):
                return []
            if strict and failure and failure.error.expected == UNKNOWN_KEY:
                # That key is only drift, but a real error may follow it.
                failure = first_failure(self._read, tree)
            raw = read_node(tree, None)._raw
            every = mismatches(
                self._read_spec, readers, raw, wants_drift, fits=not failure, failure=failure
            )
            found = list(islice(every, limit))
        except RecursionError:
            raise too_deep("check") from None
        return [
            Mismatch(path, cast(Any, kind), expected, f"{actual} ({hint})" if hint else actual)
            for path, kind, expected, actual, hint in found
        ]

    def encode(self, obj: T) -> bytes:
        """Return `obj` as JSON in UTF-8."""
        if (try_encode := self._try_encode) and (text := try_encode(obj)):
            return text
        try:
            plain = self._write(obj, None)
        except RecursionError:
            plain = _TOO_DEEP
        if plain is _TOO_DEEP:
            # If the cause is a cycle, this raises an error that says where it is.
            serialize_bytes(obj, self._writer)
            raise too_deep("write")
        return serialize_bytes(plain, self._writer)

    @overload
    def stream(
        self: Codec[list[R]],
        source: Source,
        at: JsonPath | None = None,
        *,
        on_error: OnError | None = None,
    ) -> Records[R]: ...
    @overload
    def stream(
        self, source: Source, at: JsonPath | None = None, *, on_error: OnError | None = None
    ) -> Records[T]: ...
    def stream(
        self, source: Source, at: JsonPath | None = None, *, on_error: OnError | None = None
    ) -> Records[Any]:
        """Yield each record as an object, in constant memory. A codec of `list[X]` yields X.

        `on_error(error, raw_bytes)` takes the records that are rejected.
        """
        keep_raw = on_error is not None
        batches = Batches(
            source, at, self._options, on_error=on_error, keep_raw=keep_raw, lazy=self._lazy
        )
        return records_of(batches, partial(self._convert_batch, self._record_reader(), on_error))

    @overload
    def astream(
        self: Codec[list[R]],
        source: AsyncSource,
        at: JsonPath | None = None,
        *,
        on_error: OnError | None = None,
    ) -> AsyncRecords[R]: ...
    @overload
    def astream(
        self, source: AsyncSource, at: JsonPath | None = None, *, on_error: OnError | None = None
    ) -> AsyncRecords[T]: ...
    def astream(
        self, source: AsyncSource, at: JsonPath | None = None, *, on_error: OnError | None = None
    ) -> AsyncRecords[Any]:
        """Do what `stream` does, for `async for`."""
        from jsonvalue.reading.asynchronous import AsyncBatches, AsyncRecords

        keep_raw = on_error is not None
        batches = AsyncBatches(
            source, at, self._options, on_error=on_error, keep_raw=keep_raw, lazy=self._lazy
        )
        return AsyncRecords(batches, partial(self._convert_batch, self._record_reader(), on_error))

    def __repr__(self) -> str:
        kind = self._arguments[0]
        return f"Codec({kind.__qualname__ if type(kind) is type else kind})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def _reader(self, spec: TypeSpec, rules: ConversionRules) -> Convert:
        return reading_plan(spec, rules) if self._lazy else self._converters(spec, rules).convert

    @cached_property
    def _strict_read(self) -> Convert | None:
        """A reader that fails on any drift. None if a view or a model must find its own."""
        if any(isinstance(s, LeafSpec) and s.mismatches for s in reachable(self._read_spec)):
            return None
        rules = dataclasses.replace(self._read_rules, refuses_unknown_keys=True)
        return self._reader(describe_type(self._arguments[0], rules), rules)

    @cached_property
    def _read_python_data(self) -> Convert:
        """The reader for nodes and Python data, whose Decimals must not be turned into floats."""
        rules = dataclasses.replace(self._read_rules, restores_floats=False)
        return self._reader(describe_type(self._arguments[0], rules), rules)

    def _record_reader(self) -> Convert:
        spec = self._read_spec
        if isinstance(spec, ConstrainedSpec) and isinstance(spec.wire, ArraySpec):
            raise TypeError("a stream cannot check a constraint on the whole array; use decode")
        if isinstance(spec, ArraySpec):
            return self._reader(spec.item, self._read_rules)
        return self._read

    def _convert_batch(
        self, convert: Convert, on_error: OnError | None, batch: Batch
    ) -> Iterable[Any]:
        def read(tree: Tree, at: Trail) -> Any:
            try:
                return convert(tree, at)
            except (ShapeError, RecursionError) as error:
                raise self._public_error(error, tree, at) from error.__cause__

        return each_record(read, on_error, batch)

    def _public_error(self, error: Exception, tree: Tree, at: Trail) -> Exception:
        if not isinstance(error, ShapeError):
            return too_deep("read", format_trail(at))
        if self._read_rules.case_insensitive:
            error.path = _with_input_keys(error.path, read_node(tree, at)._raw, len(trail_keys(at)))
        return error


def _with_input_keys(path: str, tree: Tree, depth: int) -> str:
    """Rewrite a path with the input's own keys. Its first `depth` steps lead to `tree`."""
    steps: list[Any] = list(parse_path(path))
    for index, step in enumerate(steps[depth:], depth):
        if type(tree) is dict and step not in tree:
            steps[index] = next((k for k in tree if k.casefold() == step.casefold()), step)
        if not (found := select(tree, [steps[index]], None)):
            break
        tree = found[0][0]
    return format_path(steps)
