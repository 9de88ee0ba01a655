"""Types as Python annotations, and the imports that they need."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from jsonvalue.errors import JsonError
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.naming import is_class_name
from jsonvalue.schema.queries import members_of, nullable, read_type, walk_schema
from jsonvalue.schema.scalars import SCALARS, enum_name

LINE_WIDTH = 88

# The module that each name is imported from.
_MODULE_OF = {
    **{spec.name: spec.module for spec in SCALARS.values()},
    **dict.fromkeys(("object", "tuple", "type", "globals"), "builtins"),
    **dict.fromkeys(("Mapping", "Sequence"), "collections.abc"),
    **dict.fromkeys(
        ("TYPE_CHECKING", "Any", "ClassVar", "Literal", "Self", "TypeAlias", "TypeVar"), "typing"
    ),
    **dict.fromkeys(("cast", "overload"), "typing"),
    **dict.fromkeys(("ABSENT", "Absent", "Json", "JsonValue", "Provider"), "jsonvalue"),
    "v1": "jsonvalue.provider",
}


def literal(value: object) -> str:
    """Write a constant as an ASCII literal, so that no key can affect an editor or inject code."""
    if not isinstance(value, str):
        return repr(value)
    if value.isascii() and value.isidentifier():
        return f'"{value}"'
    if '"' in value and "'" not in value:
        return ascii(value)
    return '"' + "".join('\\"' if c == '"' else ascii(c)[1:-1] for c in value) + '"'


class AnnotationWriter:
    """Writes the annotations of one module. An import that a class or field hides gets an alias.

    Without a `target` there is no module, and a tagged union goes by the name of its base.
    """

    def __init__(
        self, schema: Schema, target: str | None = None, aliases: Iterable[str] = ()
    ) -> None:
        self._schema = schema
        self._is_for_module = target is not None
        self.structs = target == "msgspec"
        self._taken = {*aliases, *(record.name for record in schema.records)}
        self._taken.update(field.name for record in schema.records for field in record.fields)
        self._used: set[str] = set()
        self._unions: dict[str, str] = {}
        # The alias of each class that is imported for a user's enum, by its module and name.
        self._imported: dict[tuple[str, str], str] = {}
        # The values of each named enum.
        self.enums: dict[str, tuple[object, ...]] = {}
        for type_ in walk_schema(schema):
            match type_:
                case Scalar(name=str(name)) if name not in self._taken and is_class_name(name):
                    if values := _literal_values(type_):
                        self.enums[name] = values
                        self._taken.add(name)

    def name(self, name: str) -> str:
        """Return the module's name for something that it imports."""
        self._used.add(name)
        return self._alias(name)

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def union_name(self, base: str) -> str:
        """Return the name of the alias for the cases of a tagged union."""
        if base not in self._unions:
            name = f"Any{base}"
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            self._unions[base] = name
        return self._unions[base]

    def imports(self) -> list[str]:
        """Return the import statements for every name so far, in isort's order."""
        sections: dict[bool, list[str]] = defaultdict(list)
        for module in sorted(set(_MODULE_OF.values())):
            used = sorted(
                (name for name in self._used if _MODULE_OF[name] == module), key=_import_order
            )
            statements = []
            plain = [name for name in used if self._alias(name) == name and module != "builtins"]
            for name in used:
                if self._alias(name) != name:
                    statements.append(f"from {module} import {name} as {self._alias(name)}")
                elif plain and name == plain[0]:
                    statements += _import_lines(module, plain)
            sections[module.startswith("jsonvalue")] += statements
        sections[True] += (
            f"from {module} import {name}" + f" as {alias}" * (alias != name)
            for (module, name), alias in sorted(self._imported.items())
        )
        return [*sections[False], "", *sections[True]] if sections[False] else sections[True]

    def of_field(self, field: Field) -> str:
        return self.annotation(read_type(field))

    def annotation(self, type_: Type) -> str:
        if isinstance(embedded := members_of(type_)[0], Embedded):
            inner = embedded.inner
            return self.annotation(nullable(inner) if isinstance(type_, Nullable) else inner)
        members = dict.fromkeys(self._member(each, self.annotation) for each in members_of(type_))
        return " | ".join([*members, "None"] if isinstance(type_, Nullable) else members)

    def accepted(self, type_: Type) -> list[str]:
        """Return the members of the annotation for what a constructor takes as a type."""
        members: list[str] = []
        for member in members_of(type_):
            match member:
                case Ref(name):
                    members += [name, f"{self.name('v1')}.Members"]
                case Embedded(inner):
                    members += [*self.accepted(inner), self.name("str")]
                case AnyType():
                    members.append(self.name("object"))
                case _:
                    members.append(self._member(member, lambda t: " | ".join(self.accepted(t))))
        return list(dict.fromkeys([*members, "None"] if isinstance(type_, Nullable) else members))

    def one_of(self, values: Iterable[object]) -> str:
        return f"{self.name('Literal')}[{', '.join(map(literal, values))}]"

    def _member(self, type_: Type, inner: Callable[[Type], str]) -> str:
        match type_:
            case Scalar(enum=enum) if enum:
                return self._enum(enum_name(enum))
            case Scalar(name=name) if values := _literal_values(type_):
                return name if name and self.enums.get(name) == values else self.one_of(values)
            case Scalar("float") if self.structs:
                return f"{self.name('v1')}.Float"
            case Scalar(kind):
                return self.name(SCALARS[kind].name)
            case ArrayOf(item):
                return f"{self.name('Sequence')}[{inner(item)}]"
            case MapOf(value):
                return f"{self.name('Mapping')}[{self.name('str')}, {inner(value)}]"
            case TupleOf(items):
                return f"{self.name('tuple')}[{', '.join(map(inner, items)) or '()'}]"
            case Ref(name):
                has_alias = self._is_for_module and self._schema.record(name).cases
                return self.union_name(name) if has_alias else name
        # msgspec takes one class of ours in a union, and not the six of Json.
        return self.name("JsonValue" if self.structs else "Json")

    def _enum(self, full_name: str) -> str:
        """Return the module's name for a user's enum class, which it imports."""
        module, _, path = full_name.partition(":")
        if not self._is_for_module:
            return path
        outermost, *nested = path.split(".")
        if module == "__main__" or not all(map(str.isidentifier, [*module.split("."), *nested])):
            raise JsonError(
                f"a generated module cannot import the enum {full_name}",
                hint="define it at the top of an importable module, or hint a Literal",
            )
        if (module, outermost) not in self._imported:
            alias = outermost
            while alias in self._taken or alias in _MODULE_OF or not is_class_name(alias):
                alias = f"Enum{alias}"
            self._taken.add(alias)
            self._imported[module, outermost] = alias
        return ".".join([self._imported[module, outermost], *nested])

    def _alias(self, name: str) -> str:
        return f"_{name}" if name in self._taken else name


def _literal_values(scalar: Scalar) -> tuple[object, ...]:
    """Return a scalar's only values, if a `Literal` can hold them."""
    is_plain = scalar.kind in ("str", "int", "bool") and scalar.wire is None
    return scalar.choices or () if is_plain else ()


def _import_lines(module: str, names: list[str]) -> list[str]:
    flat = f"from {module} import {', '.join(names)}"
    # Past ruff's default width. With a trailing comma, it stays split at any width.
    if len(flat) <= LINE_WIDTH:
        return [flat]
    return [f"from {module} import (", *(f"    {name}," for name in names), ")"]


def _import_order(name: str) -> tuple[int, str]:
    return 0 if name.isupper() else 1 if name[0].isupper() else 2, name.lower()


def msgspec_takes_key(key: str) -> bool:
    """Say whether msgspec allows this key as the name of a field."""
    return not re.search(r'["\\\x00-\x1f\ud800-\udfff]', key)
