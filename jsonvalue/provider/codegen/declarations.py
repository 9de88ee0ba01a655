"""The classes and type aliases of a generated module."""

from __future__ import annotations

from collections.abc import Mapping

from jsonvalue.classes.source import indented
from jsonvalue.provider.codegen.annotations import (
    LINE_WIDTH,
    AnnotationWriter,
    literal,
    msgspec_takes_key,
)
from jsonvalue.schema.model import Field, Nullable, Record, Schema
from jsonvalue.schema.queries import cases_of, tags_of


def declarations(
    schema: Schema, names: AnnotationWriter, aliases: Mapping[str, str]
) -> list[list[str]]:
    """Return blocks of lines: the named enums, each class, the unions, and the former names."""
    declare = _struct_class if names.structs else _view_class
    unions = [
        (names.union_name(base.name), " | ".join(case.name for case in cases_of(schema, base)))
        for base in schema.records
        if base.cases
    ]
    former = list(aliases.items())
    former += [
        (names.union_name(alias), names.union_name(name))
        for alias, name in aliases.items()
        if schema.record(name).cases
    ]

    def type_aliases(pairs: list[tuple[str, str]]) -> list[str]:
        return [f"{name}: {names.name('TypeAlias')} = {value}" for name, value in pairs]

    blocks = [
        type_aliases([(name, names.one_of(values)) for name, values in names.enums.items()]),
        *(declare(schema, record, names) for record in schema.records),
        type_aliases(unions),
        ["# Earlier names of the classes above.", *type_aliases(former)] if former else [],
    ]
    return [block for block in blocks if block]


def _view_class(schema: Schema, record: Record, names: AnnotationWriter) -> list[str]:
    tag_key, tags = tags_of(schema, record)
    base = schema.record(record.base or record.name)
    # Type checkers refuse a field without a default in a subclass if the base has one.
    required = {f.key for case in cases_of(schema, base) for f in case.fields if not f.optional}
    shared = {f for f in base.fields if record.base and not (f.optional and f.key in required)}
    lines = []
    for field in record.fields:
        if field.key == tag_key:
            declared = f"{field.name}: {names.one_of(tags)} = {literal(tags[0])}"
        elif field in shared:
            continue
        else:
            has_default = field.optional and not (record.cases and field.key in required)
            declared = f"{field.name}: {names.of_field(field)}{' = None' if has_default else ''}"
        lines += [declared, *_docstring(field.doc)]
    if record.fields:
        methods = [*_constructor(schema, record, names), *_replace_method(record, names)]
        lines += ["", f"if {names.name('TYPE_CHECKING')}:", *indented(methods)]
    return _class(record, record.base or f"{names.name('v1')}.View", lines)


def _constructor(schema: Schema, record: Record, names: AnnotationWriter) -> list[str]:
    """Declare `__init__`. A default of None says that None leaves the key out."""
    tag_key, tags = tags_of(schema, record)
    parameters = []
    for field in record.fields:
        if field.key == tag_key:
            declared = f"{names.one_of(tags)} = {literal(tags[0])}"
        elif not field.optional:
            declared = " | ".join(names.accepted(field.type))
        else:
            default = names.name("ABSENT") if isinstance(field.type, Nullable) else "None"
            declared = f"{_removable(field, names)} = {default}"
        parameters.append(f"{field.name}: {declared}")
    return _method("__init__", parameters, "None")


def _replace_method(record: Record, names: AnnotationWriter) -> list[str]:
    parameters = [f"{field.name}: {_removable(field, names)} = ..." for field in record.fields]
    return _method("__replace__", parameters, names.name("Self"))


def _removable(field: Field, names: AnnotationWriter) -> str:
    members = [member for member in names.accepted(field.type) if member != "None"]
    return " | ".join([*members, names.name("Absent"), "None"])


def _method(name: str, parameters: list[str], result: str) -> list[str]:
    """Declare a method in a class's `if` block, with as many parameters on a line as fit."""
    has_self = any(parameter.startswith("self:") for parameter in parameters)
    start = "_self, /, *," if has_self else "self, *,"
    flat = f"def {name}({start} {', '.join(parameters)}) -> {result}: ..."
    if len(flat) <= LINE_WIDTH - 8:
        return [flat]
    rows = [start]
    for parameter in parameters:
        if len(f"{rows[-1]} {parameter},") <= LINE_WIDTH - 12:
            rows[-1] += f" {parameter},"
        else:
            rows.append(f"{parameter},")
    return [f"def {name}(", *indented(rows), f") -> {result}: ..."]


def _struct_class(schema: Schema, record: Record, names: AnnotationWriter) -> list[str]:
    tag_key, tags = tags_of(schema, record)
    # msgspec takes one tag for a class, and knows ClassVar only by that name.
    msgspec_has_tag = (
        len(tags) == 1
        and msgspec_takes_key(f"{tag_key}{tags[0]}")
        and (isinstance(tags[0], str) or abs(tags[0]) < 2**63)
        and not names.is_taken("ClassVar")
    )
    bases = f"{names.name('v1')}.Struct, kw_only=True"
    lines = []
    for field in record.fields:
        if field.key != tag_key:
            declared = _struct_field(field, names.of_field(field), names)
        elif msgspec_has_tag:
            tag = literal(tags[0])
            bases += f", tag_field={literal(tag_key)}, tag={tag}"
            declared = f"{field.name}: {names.name('ClassVar')}[{names.one_of(tags)}] = {tag}"
        else:
            declared = _struct_field(field, names.one_of(tags), names)
        lines += [declared, *_docstring(field.doc)]
    return _class(record, bases, lines)


def _struct_field(field: Field, annotation: str, names: AnnotationWriter) -> str:
    declared = f"{field.name}: {annotation}"
    if field.key == field.name or not msgspec_takes_key(field.key):
        return f"{declared} = None" if field.optional else declared
    default = ", default=None" if field.optional else ""
    return f"{declared} = {names.name('v1')}.field(name={literal(field.key)}{default})"


def _class(record: Record, bases: str, fields: list[str]) -> list[str]:
    doc = _docstring(record.doc)
    body = [*doc, "", *fields] if doc and fields else doc or fields or ["pass"]
    return [f"class {record.name}({bases}):", *(line.rstrip() for line in indented(body))]


def _docstring(text: str | None) -> list[str]:
    """Write text as a docstring, with escapes for whatever could end it or mislead an editor."""
    if text is None or not text.strip():
        return []
    text = text.replace("\r\n", "\n").strip("\n ").replace("\\", "\\\\").replace('"""', r"\"\"\"")
    lines = [
        line
        if line.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        for line in text.split("\n")
    ]
    lines[0] = f'"""{lines[0]}'
    # A quote at the end of the text would run into the closing ones.
    return [*lines, '"""'] if len(lines) > 1 or text.endswith('"') else [f'{lines[0]}"""']
