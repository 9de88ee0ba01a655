"""Provider: types from samples or a JSON Schema, and the ways to read data as those types."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, partial
from types import UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast, overload

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, Trail, parse_path, printable
from jsonvalue.provider.binding import Binding, binding_for
from jsonvalue.provider.envelope import TypedRecords, typed_envelope
from jsonvalue.provider.messages import did_you_mean, list_names
from jsonvalue.provider.roots import (
    Selection,
    has_several_roots,
    require_one_root,
    select,
    selection_of,
)
from jsonvalue.provider.settings import ProviderSettings, with_decimals_if_needed
from jsonvalue.provider.validation import Mismatch, Validator
from jsonvalue.provider.views import Read
from jsonvalue.reading.batches import each_record
from jsonvalue.reading.documents import read_tree, tree_of
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.records import Batches, records_of
from jsonvalue.schema.model import ArrayOf, Nullable, Ref, Schema, Type
from jsonvalue.schema.queries import member_for, record_type, types_at
from jsonvalue.value.nodes import read_node
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.io.sources import Source
    from jsonvalue.provider.async_envelope import AsyncTypedRecords
    from jsonvalue.provider.codegen.module import Module
    from jsonvalue.reading.asynchronous import AsyncSource
    from jsonvalue.reading.batches import OnError
    from jsonvalue.reading.records import Expand
    from jsonvalue.schema.hints import Hints

T = TypeVar("T", covariant=True)
V = TypeVar("V")

Target = Literal["views", "msgspec"]

# The name that stored pickles use.
Origin = ProviderSettings

_FILE_NAME_ADVICE = "load takes JSON text; for a file name or a URL, use load_file"


class Provider(Generic[T]):
    """Reads JSON as the types that samples or a schema gave. Threads may share one.

    Make one with `from_sample`, `from_roots` or `from_schema`, or import a generated module's.
    """

    # Whether its results can read straight from the accelerator's index, without a tree.
    _is_lazy = True

    def __init__(
        self,
        binding: Binding,
        settings: ProviderSettings | None = None,
        selection: Selection | None = None,
    ) -> None:
        if not isinstance(binding, Binding) or settings is None:
            raise TypeError("make a provider with Provider.from_sample or Provider.from_schema")
        self._binding, self._all_settings, self._selection = binding, settings, selection
        self._selected: dict[object, Provider[Any]] = {}
        self._schema, self._settings = binding.schema, settings
        if selection is not None:
            self._schema, self._settings = select(binding.schema, settings, selection)
        self._options = with_decimals_if_needed(self._settings.reader, self._schema)
        plan = read_plan(self._options)
        self._try_load = plan.try_lazy if self._is_lazy else plan.try_tree
        self._read_root = self._reader(self._schema.root)
        self._is_closed = self._options.unknown_keys == "error"
        self._validator = binding.validator.closed if self._is_closed else binding.validator
        if has_several_roots(self._schema):
            # This keeps the test out of `load`, which is called for each small document.
            self._try_load = lambda data: NotImplemented

    @staticmethod
    def from_sample(
        *samples: object,
        at: JsonPath | None = None,
        sample_is_list: bool = False,
        root_name: str | None = None,
        hints: Hints | None = None,
        infer_formats: bool = True,
        optional: Literal["inferred", "all"] = "inferred",
        reader: ReaderOptions | None = None,
    ) -> Provider[Any]:
        """Infer types from sources, folders, inline JSON text, `JsonValue`s or plain data.

        With `at` or `sample_is_list`, or from JSON Lines, each record is a sample.
        """
        from jsonvalue.provider.sampling import infer_one_root

        return inferred_provider(
            *infer_one_root(
                samples, at, sample_is_list, root_name, hints, infer_formats, optional, reader
            )
        )

    @staticmethod
    def from_roots(
        roots: Mapping[str, object],
        *,
        at: JsonPath | Mapping[str, JsonPath] | None = None,
        sample_is_list: bool = False,
        hints: Hints | None = None,
        infer_formats: bool = True,
        optional: Literal["inferred", "all"] = "inferred",
        reader: ReaderOptions | None = None,
    ) -> Provider[Any]:
        """Infer one set of classes from each named root's sample, or list of samples.

        `of` gives the provider of a root. `at` may map roots to paths, and a hint's path may
        start with a root, as in "Release:$.id".
        """
        from jsonvalue.provider.sampling import infer_many_roots

        return inferred_provider(
            *infer_many_roots(roots, at, sample_is_list, hints, infer_formats, optional, reader)
        )

    @staticmethod
    def from_schema(
        json_schema: object,
        at: JsonPath | None = None,
        *,
        root_name: str | None = None,
        hints: Hints | None = None,
        reader: ReaderOptions | None = None,
    ) -> Provider[Any]:
        """Take types from a JSON Schema or OpenAPI document: JSON or YAML, files or a folder.

        `at` is the path of one schema in it, or a root's name. Without `at`, each component and
        each operation's body is a root, which `of` selects.
        """
        from jsonvalue.schema.json_schema import import_schema, with_hints

        imported = with_hints(import_schema(json_schema, at, root_name), hints)
        binding = binding_for(imported.schema, inferred=False, leeway=imported.leeway)
        return Provider(binding, ProviderSettings(reader or ReaderOptions(), imported=imported))

    @property
    def schema(self) -> Schema:
        return self._schema

    @overload
    def of(self, root: type[V], /) -> Provider[V]: ...
    @overload
    def of(self, root: str | UnionType, /) -> Provider[Any]: ...
    def of(self, root: object, /) -> Provider[Any]:
        """Return the provider of one root or class, which shares its classes with this one."""
        if not isinstance(root, Hashable) or root not in self._selected:
            selection = selection_of(self._binding, root)
            self._selected[root] = type(self)(self._binding, self._all_settings, selection)
        return self._selected[root]

    @property
    def types(self) -> Any:
        """The classes by name: `provider.types.Order`."""
        return _Types(self._binding)

    def sample(self) -> T:
        """Return the first sample, or the first record of a record provider."""
        require_one_root(self._schema)
        if self._settings.sample is None:
            raise JsonError(
                "this provider has no sample",
                hint="only from_sample and from_roots keep one, for each root",
            )
        value: T = self._read_root(self._settings.sample(), None)
        return value

    def load(self, data: object, *, validate: bool = False) -> T:
        """Read JSON text, bytes, a `JsonValue`, plain data, a `Path` or an open file.

        A `str` is always JSON text. Each field is checked when it is read, or now if `validate`.
        """
        if (raw := self._try_load(data)) is NotImplemented:
            raw = self._tree_of(data, self._is_lazy)
        if validate or self._is_closed:
            self._check_root(raw, None)
        return self._read_root(raw, None)  # type: ignore[no-any-return]

    def load_file(self, source: Source, *, validate: bool = False) -> T:
        """Read one document from a file name, a `Path`, a URL or any other source."""
        require_one_root(self._schema)
        tree = read_tree(source, self._options, self._is_lazy)
        if validate or self._is_closed:
            self._check_root(tree, None)
        value: T = self._read_root(tree, None)
        return value

    def stream(
        self,
        source: Source,
        at: JsonPath | None = None,
        *,
        validate: bool = False,
        on_error: OnError | None = None,
    ) -> TypedRecords[Any, T]:
        """Yield typed records in constant memory. `on_error(error, raw)` takes rejected ones."""
        at, reading, expand = self._streaming(at, validate, on_error)
        batches = Batches(source, at, self._options, **reading)
        records = cast("TypedRecords[Any, T]", records_of(batches, expand, TypedRecords))
        records._read_envelope = self._envelope_reader(at)
        return records

    def astream(
        self,
        source: AsyncSource,
        at: JsonPath | None = None,
        *,
        validate: bool = False,
        on_error: OnError | None = None,
    ) -> AsyncTypedRecords[Any, T]:
        """Do what `stream` does, for `async for`."""
        from jsonvalue.provider.async_envelope import AsyncTypedRecords
        from jsonvalue.reading.asynchronous import AsyncBatches

        at, reading, expand = self._streaming(at, validate, on_error)
        batches = AsyncBatches(source, at, self._options, **reading)
        return AsyncTypedRecords(batches, expand, self._envelope_reader(at))

    def validate(self, data: object, *, full: bool = False) -> list[Mismatch]:
        """Return every mismatch of types, and all drift, in anything that `load` takes.

        With `full`, judge by the whole JSON Schema, and leave out drift: valid data gives `[]`.
        """
        tree = self._tree_of(data)
        validator = self._full_validator if full else self._validator
        found = validator.findings(self.schema.root, tree, None, drift=not full)
        return [finding.to_mismatch() for finding in found]

    def describe(self, depth: int | None = None) -> str:
        """Return the tree of types that `jsonvalue infer` shows, down to `depth` levels."""
        from jsonvalue.schema.outline import outline, plain_text

        schema, settings = self._schema, self._settings
        records = settings.evidence.count if settings.evidence and settings.is_records else None
        usage = None if self._selection else settings.usage
        roots = schema.roots if has_several_roots(schema) else [("$", schema.root)]
        trees = (
            outline(
                Schema(root, schema.records), usage, records, title=printable(name), depth=depth
            )
            for name, root in roots
        )
        return "\n\n".join("\n".join(map(plain_text, tree)) for tree in trees)

    def to_json_schema(self) -> dict[str, Any]:
        from jsonvalue.schema.json_schema import export_schema

        return export_schema(self.schema)

    def to_python(self, target: Target = "views") -> str:
        """Return the text of a typed module that needs no sample."""
        from jsonvalue.provider.codegen.module import module_text

        return module_text(module_of(self, target))

    def __repr__(self) -> str:
        from jsonvalue.provider.codegen.annotations import AnnotationWriter

        if has_several_roots(self._schema):
            return f"<Provider of {list_names([name for name, _ in self._schema.roots])}>"
        return f"Provider[{AnnotationWriter(self.schema).annotation(self.schema.root)}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._binding, self._all_settings, self._selection)

    @cached_property
    def _full_validator(self) -> Validator:
        if self._binding.inferred:
            # Samples give no rules beyond their types.
            return self._validator
        from jsonvalue.provider.full_validation import full_validator

        return full_validator(self._all_settings.imported, self._selection)

    @cached_property
    def _check_root(self) -> Read:
        return self._checker(self._schema.root)

    def _checker(self, type_: Type) -> Read:
        """Return a function that raises for a tree, or an index, which does not fit a type."""
        validator, check, is_closed = self._validator, self._binding.check, self._is_closed
        fits, text_fits = validator.predicate(type_, drift=False), validator.text_predicate(type_)

        def check_any(raw: Tree, at: Trail) -> None:
            node = read_node(raw, at)
            text = node._text
            if not (text_fits(text) if text else fits(node._raw)):
                check(type_, node._raw, at, is_closed)

        return check_any

    def _reader(self, type_: Type) -> Read:
        return self._binding.reader(type_)

    def _batch_reader(self, type_: Type) -> Expand[Any]:
        return partial(each_record, self._reader(type_), None)

    def _envelope_reader(self, at: JsonPath | None) -> Callable[..., Any]:
        return partial(typed_envelope, self.schema, self._read_root, self._settings.is_records, at)

    def _tree_of(self, data: object, lazy: bool = False) -> Tree:
        require_one_root(self._schema)
        return tree_of(data, self._options, _FILE_NAME_ADVICE, lazy)

    def _streaming(
        self, at: JsonPath | None, validate: bool, on_error: OnError | None
    ) -> tuple[JsonPath | None, dict[str, Any], Expand[Any]]:
        """Return the path, the keywords for `Batches`, and the converter to typed records."""
        selected = typed_path(self, at)
        type_ = selected.type
        reading = {
            "on_error": on_error,
            "keep_raw": on_error is not None,
            "lazy": self._is_lazy,
            "null_is_empty": selected.nullable,
        }
        read = self._reader(type_)
        # An eager result is validated as it is built.
        if (validate and self._is_lazy) or self._is_closed:
            read = partial(_read_checked, self._checker(type_), read)
        elif on_error is None:
            return selected.at, reading, self._batch_reader(type_)
        return selected.at, reading, partial(each_record, read, on_error)


class _Types:
    """The object behind `provider.types`. Stored pickles may name this class."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def __dir__(self) -> list[str]:
        return [record.name for record in self._binding.schema.records]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            self._binding.schema.record(name)
        except KeyError:
            raise AttributeError(
                f"no type is named {name!r}{did_you_mean(name, dir(self))}"
            ) from None
        return self._binding.class_of(Ref(name))

    def __repr__(self) -> str:
        return f"<types {', '.join(dir(self))}>"


# What other packages need of a provider. These are functions so that they stay out of its API.


def inferred_provider(schema: Schema, settings: ProviderSettings) -> Provider[Any]:
    """Return the provider of a schema that was inferred from samples."""
    return Provider(binding_for(schema, inferred=True), settings)


def module_of(provider: Provider[Any], target: Target) -> Module:
    from jsonvalue.provider.codegen.module import Module

    return Module(provider.schema, provider._binding.inferred, provider._settings, target)


def settings_of(provider: Provider[Any]) -> ProviderSettings:
    return provider._settings


def validator_of(provider: Provider[Any], full: bool) -> Validator:
    return provider._full_validator if full else provider._validator


def reader_options_of(provider: Provider[Any]) -> ReaderOptions:
    """Return the options that it reads with: the user's, with Decimals if its types need them."""
    return provider._options


def record_converter(
    provider: Provider[Any], at: JsonPath | None, on_error: OnError | None
) -> tuple[Expand[Any], bool]:
    """Return what `stream` turns each batch into records with, and whether batches may be lazy."""
    _, reading, expand = provider._streaming(at, False, on_error)
    return expand, reading["lazy"]


def without_samples(provider: Provider[Any]) -> Provider[Any]:
    """Return a copy whose pickle holds no values from the samples."""
    settings = provider._all_settings.without_samples()
    return type(provider)(provider._binding, settings, provider._selection)


@dataclasses.dataclass(frozen=True)
class TypedPath:
    """A path to read, its records' type, and whether their array may be null."""

    at: JsonPath | None
    type: Type
    nullable: bool = False


def typed_path(provider: Provider[Any], at: JsonPath | None) -> TypedPath:
    """Return the path of the records that `provider.stream(source, at)` reads, and their type."""
    binding, schema, settings = provider._binding, provider.schema, provider._settings
    require_one_root(schema)
    if settings.is_records:
        return TypedPath(settings.at if at is None else at, schema.root)
    steps = () if at is None else parse_path(at)
    try:
        type_ = record_type(schema, steps)
    except PathNotFoundError:
        # A JSON Schema, or a class given to `of`, may describe only the record.
        if (binding.inferred and provider._selection is None) or types_at(schema, steps[:1]):
            raise
        return TypedPath(at, record_type(schema, ()))
    nullable = steps[-1:] != (WILDCARD,) and any(
        isinstance(holder, Nullable) and isinstance(member_for(holder, list), ArrayOf)
        for holder in types_at(schema, steps)
    )
    return TypedPath(at, type_, nullable)


def _read_checked(check: Read, read: Read, raw: Tree, at: Trail) -> Any:
    check(raw, at)
    return read(raw, at)
