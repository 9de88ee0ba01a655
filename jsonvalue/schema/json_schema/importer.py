"""Builds a `Schema` from JSON Schema or from an API: finds its roots, and names them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

from jsonvalue.advice import Advice
from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.path import JsonPath, printable, quote
from jsonvalue.schema import naming
from jsonvalue.schema.drafts import RecordDraft, TypeContext, root_class_name
from jsonvalue.schema.json_schema.alternatives import AlternativeExpander
from jsonvalue.schema.json_schema.descriptions import class_name, doc_of, free_class_name, with_docs
from jsonvalue.schema.json_schema.document import AT, SchemaDocument
from jsonvalue.schema.json_schema.files import read_schemas
from jsonvalue.schema.json_schema.operations import Body, bodies_of
from jsonvalue.schema.json_schema.type_import import TypeImporter
from jsonvalue.schema.leeway import Leeway
from jsonvalue.schema.model import Nullable, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import ANY, parts_of, with_refs
from jsonvalue.value.tree import Tree, too_deep


@dataclass(frozen=True)
class Imported:
    """A document's types, and the subschemas that they came from. Stored pickles hold this.

    The one root of a document has the name "".
    """

    schema: Schema
    leeway: Leeway
    # The types that some subschema leaves untyped. `leeway` has those that all of them do.
    untyped_somewhere: frozenset[Type]
    document: SchemaDocument
    roots: dict[str, Tree]
    classes: dict[str, Tree]
    # The types as the document has them, if hints have changed `schema`.
    declared: Schema | None = None

    def referring_to(self, rename: Callable[[str], str]) -> Imported:
        """Return a copy in which all but the schemas call each class by its new name."""
        always, somewhere = (
            frozenset(with_refs(type_, rename) for type_ in types)
            for types in (self.leeway.untyped, self.untyped_somewhere)
        )
        free_keys = frozenset((rename(n), key, keys) for n, key, keys in self.leeway.free_keys)
        leeway = replace(self.leeway, untyped=always, free_keys=free_keys)
        classes = {rename(name): schema for name, schema in self.classes.items()}
        return replace(self, leeway=leeway, untyped_somewhere=somewhere, classes=classes)


def import_schema(
    source: object, at: JsonPath | None = None, root_name: str | None = None
) -> Imported:
    """Return the types of the schema at `at`. Without it, components and bodies are roots."""
    preferred_name = None if root_name is None else root_class_name(root_name)
    try:
        return _Importer(SchemaDocument(read_schemas(source))).run(at, preferred_name)
    except RecursionError:
        raise too_deep("import") from None


def with_roots(schema: Schema, names: Iterable[str]) -> Schema:
    """Give names to the roots of a schema whose own root is the tuple of them all."""
    roots = dict(zip(names, parts_of(schema.root), strict=True))
    if "" in roots:
        return Schema(roots[""], schema.records)
    return Schema(ANY, schema.records, tuple(roots.items()))


class _Importer:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._expander = AlternativeExpander(document)
        self._types = TypeImporter(self._expander)
        self._drafts = self._types.drafts
        self._root_schemas: dict[str, Tree] = {}
        self._joined: dict[str, RecordDraft] | None = None

    def run(self, at: JsonPath | None, preferred_name: str | None) -> Imported:
        components = self._document.components() if at is None else []
        roots = self._named_roots(components)
        if at is None and (bodies := bodies_of(self._document, self._skipping_faults)):
            roots |= self._body_roots(bodies, roots)
        if roots and preferred_name:
            raise JsonError(
                "the document has many roots, and each has its name",
                hint=Advice("to rename one, choose it with ", AT),
            )
        roots = roots or {"": self._root(at, preferred_name)}
        schema, names = self._finish(roots)
        docs = {names[draft.id]: own for draft, own in self._types.docs.items()}
        records = tuple(with_docs(record, docs.get(record.name, {})) for record in schema.records)
        schema, types = with_roots(Schema(schema.root, records), roots), self._types
        untyped = frozenset(types.untyped)
        leeway = Leeway(untyped - types.typed, frozenset(types.free_keys), large_floats=True)
        return Imported(
            schema, leeway, untyped, self._document, self._root_schemas, types.definitions
        ).referring_to(names.__getitem__)

    def _finish(self, roots: dict[str, Type]) -> tuple[Schema, dict[str, str]]:
        self._types.fill_pending()
        if self._joined is None:
            self._joined = self._types.join_subtypes()
        canonical = self._drafts.by_id | self._joined
        return self._drafts.finish(TupleOf(tuple(roots.values())), canonical, self._types.taken)

    def _root(self, at: JsonPath | None, preferred_name: str | None) -> Type:
        schema, name = self._root_named(at) or self._document.schema_at(at)
        self._root_schemas = {"": schema}
        root = self._types.type_of(self._expander.all_of([schema], schema), TypeContext())
        # The drafts so far are of the classes that the root holds directly, and of enums' names.
        if first := next((one for one in self._drafts.by_id.values() if one.depth == 0), None):
            name = name or (schema.get("title") if isinstance(root, Ref | Nullable) else None)
            own = class_name(name) if type(name) is str and _root_is(root, first) else ""
            first.preferred_name = preferred_name or (
                own if naming.is_class_name(own) else first.preferred_name
            )
            first.name_is_given = True
            self._types.taken.add(first.preferred_name)
            if _root_is(root, first) and (doc := doc_of([schema])):
                self._types.docs[first] = {None: doc}
        return root

    def _root_named(self, at: JsonPath | None) -> tuple[Tree, str] | None:
        """Return the schema of the component or the body that `at` names, as in "Pet"."""
        if type(at) is not str or not at.isidentifier() or self._document.has_key(at):
            return None
        document, names = self._document, []
        for name, schema in document.components():
            names.append(free_class_name(name, set()))
            if at in (name, names[-1]):
                return schema, name
        for name, schema, _ in bodies_of(document, lambda _: suppress(JsonError)):
            names.append(name)
            if at == name:
                return schema, document.resolved(schema)[1] or name
        if not names:
            return None
        nearest = ", ".join(map(quote, get_close_matches(at, names, cutoff=0)))
        raise PathNotFoundError(f"no root is named {quote(at, 80)}", hint=f"try {nearest}")

    def _named_roots(self, components: list[tuple[str, Tree]]) -> dict[str, Type]:
        expander = self._expander
        # A name that is spelled as a class's keeps that spelling.
        order = sorted(
            range(len(components)), key=lambda n: not naming.is_class_name(components[n][0])
        )
        names = {n: free_class_name(components[n][0], self._types.taken) for n in order}
        schemas = {names[n]: schema for n, (_, schema) in enumerate(components)}
        self._root_schemas = schemas
        expander.given_names = {id(schema): name for name, schema in schemas.items()}
        found = {name: expander.definition(one, name, one) for name, one in schemas.items()}
        roots = {name: self._types.type_of(found[name], TypeContext(name)) for name in schemas}
        classes = {
            draft.preferred_name for draft in self._drafts.by_id.values() if draft.name_is_given
        }
        for name in sorted(roots.keys() - classes):
            self._types.reserve(name)
        return roots

    def _body_roots(self, bodies: list[Body], components: dict[str, Type]) -> dict[str, Type]:
        self._fix_names(components)
        roots: dict[str, Type] = {}
        for wanted, schema, shared_name in bodies:
            with self._skipping_faults(wanted):
                if self._root_schemas.get(wanted) is self._document.resolved(schema)[0]:
                    continue
                name = free_class_name(wanted, self._types.taken)
                if shared_name is None:
                    self._expander.given_names[id(schema)] = name
                found = self._expander.definition(schema, shared_name, schema)
                type_ = self._types.whole_type(found, TypeContext(f"{shared_name or name} items"))
                roots[name], self._root_schemas[name] = type_, schema
        return roots

    def _fix_names(self, roots: dict[str, Type]) -> None:
        """Name the classes so far, so that no class that comes later changes their names."""
        schema, names = self._finish(roots)
        for id_, draft in self._drafts.by_id.items():
            draft.preferred_name, draft.name_is_given, draft.depth = names[id_], True, -1
        self._types.taken.update(names.values())
        for name in sorted({record.name for record in schema.records} - self._types.taken):
            self._types.reserve(name)

    @contextmanager
    def _skipping_faults(self, name: str) -> Iterator[None]:
        """One faulty operation must not keep the rest of a large API from being used."""
        try:
            yield
        except JsonError as error:
            if not self._document.components():
                raise
            warnings.warn(f"{printable(name)} is left out: {error}", stacklevel=2)


def _root_is(root: Type, draft: RecordDraft) -> bool:
    return root in (Ref(draft.id), Nullable(Ref(draft.id)))
