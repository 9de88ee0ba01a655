"""The text of a generated module: class declarations, their schema, and typed functions.

A module only declares its classes. It passes them to `v1`, which gives them the same accessors as
the classes that are made at run time.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from jsonvalue.classes.source import indented
from jsonvalue.errors import JsonError
from jsonvalue.options import ReaderOptions
from jsonvalue.path import format_path, parse_path
from jsonvalue.provider.codegen.annotations import AnnotationWriter, literal, msgspec_takes_key
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.schema.model import Field, Record, Schema, Type
from jsonvalue.schema.queries import record_type, streamable_paths, tag_of

_LINE_WIDTH = 88
_TYPED_PATHS = 12


def module_text(schema: Schema, inferred: bool, settings: ProviderSettings, target: str) -> str:
    if target not in ("views", "msgspec"):
        raise ValueError(f"target must be 'views' or 'msgspec', not {target!r}")
    names = AnnotationWriter(schema, structs=target == "msgspec")
    declare = _struct_class if target == "msgspec" else _view_class
    records = schema.records
    blocks = [declare(schema, record, names) for record in records]
    if target == "msgspec":
        blocks += [_struct_union(record, names) for record in records if record.cases]
    blocks.append(_schema_lines(schema, names.name("v1")))
    blocks.append(_provider_lines(schema, inferred, settings, target, names))
    blocks += _functions(schema, settings, names)
    body = [line for block in blocks for line in ["", "", *block]]
    if not records:
        del body[0]
    lines = [
        f'"""Typed JSON, written by `jsonvalue codegen` with the {target} target. Do not edit."""',
        "",
        "# fmt: off",
        *_noqa_lines(schema, body),
        "",
        "from __future__ import annotations",
        "",
        *names.imports(),
        *body,
    ]
    return "\n".join(lines) + "\n"


def _noqa_lines(schema: Schema, body: list[str]) -> list[str]:
    """Return a comment that turns off the lint rules which the data's own keys break."""
    fields = {field.name for record in schema.records for field in record.fields}
    rules = []
    if any(len(line) > _LINE_WIDTH or not line.isascii() for line in body):
        rules.append("E501")
    if "l" in fields or any(record.name in ("I", "O") for record in schema.records):
        rules += ["E741", "E742"]
    # RUF100 would object where a project has wider lines, or has these rules off.
    return [f"# ruff: noqa: {', '.join(rules)}, RUF100"] if rules else []


def _view_class(schema: Schema, record: Record, names: AnnotationWriter) -> list[str]:
    tag = tag_of(schema, record)
    inherited = set(schema.record(record.base).fields if record.base else ())
    lines = []
    for field in record.fields:
        declared = f"{field.name}: {names.of_field(field)}"
        if tag and field.key == tag[0]:
            lines.append(f"{declared} = {literal(tag[1])}")
        elif field not in inherited:
            lines.append(f"{declared} = None" if field.optional else declared)
    base = record.base or f"{names.name('v1')}.View"
    return [f"class {record.name}({base}):", *indented(lines or ["pass"])]


def _struct_class(schema: Schema, record: Record, names: AnnotationWriter) -> list[str]:
    tag = tag_of(schema, record)
    keywords = "kw_only=True"
    # msgspec knows ClassVar only by that name.
    if tag and not (msgspec_takes_key(f"{tag[0]}{tag[1]}") and not names.is_taken("ClassVar")):
        tag = None
    if tag:
        keywords += f", tag_field={literal(tag[0])}, tag={literal(tag[1])}"
    lines = [
        f"{field.name}: {names.name('ClassVar')}[{names.name(type(tag[1]).__name__)}]"
        f" = {literal(tag[1])}"
        if tag and field.key == tag[0]
        else _struct_field(field, names)
        for field in record.fields
    ]
    header = f"class {record.name}({names.name('v1')}.Struct, {keywords}):"
    return [header, *indented(lines or ["pass"])]


def _struct_field(field: Field, names: AnnotationWriter) -> str:
    declared = f"{field.name}: {names.of_field(field)}"
    if field.key == field.name or not msgspec_takes_key(field.key):
        return f"{declared} = None" if field.optional else declared
    default = ", default=None" if field.optional else ""
    return f"{declared} = {names.name('v1')}.field(name={literal(field.key)}{default})"


def _struct_union(base: Record, names: AnnotationWriter) -> list[str]:
    union, cases = names.union_name(base.name), " | ".join(dict.fromkeys(c for _, c in base.cases))
    return [
        f"if {names.name('TYPE_CHECKING')}:",
        f"    {union}: {names.name('TypeAlias')} = {cases} | {base.name}",
        "else:",
        f"    # msgspec knows the tags; the slower lane makes {base.name} of any other.",
        f"    {union} = {cases}",
    ]


def _schema_lines(schema: Schema, v1: str) -> list[str]:
    lines = []
    for record in schema.records:
        lines.append(f"{v1}.Record({literal(record.name)}, (")
        lines += indented(f"{_expression(field, v1)}," for field in record.fields)
        if record.cases:
            lines.append(f"), tag={literal(record.tag)}, cases=(")
            lines += indented(f"{_expression(case, v1)}," for case in record.cases)
        lines.append(f"), base={literal(record.base)})," if record.base else ")),")
    return [f"_SCHEMA = {v1}.Schema({_expression(schema.root, v1)}, (", *indented(lines), "))"]


def _provider_lines(
    schema: Schema, inferred: bool, settings: ProviderSettings, target: str, names: AnnotationWriter
) -> list[str]:
    v1 = names.name("v1")
    arguments = [f"{names.name('globals')}()", "_SCHEMA"]
    if not inferred:
        arguments.append("inferred=False")
    if settings.is_records:
        arguments.append("is_records=True")
    if settings.at is not None:
        arguments.append(f"at={literal(format_path(parse_path(settings.at)))}")
    if settings.reader != ReaderOptions():
        arguments.append(f"reader={_expression(settings.reader, v1)}")
    bind = "bind_structs" if target == "msgspec" else "bind_views"
    start = f"provider: {names.name('Provider')}[{names.annotation(schema.root)}] = {v1}.{bind}("
    flat = f"{start}{', '.join(arguments)})"
    return (
        [flat] if len(flat) <= _LINE_WIDTH else [start, *indented(f"{a}," for a in arguments), ")"]
    )


def _expression(value: Any, v1: str) -> str:
    """Write the Python expression for a part of the type model, or for options."""
    if isinstance(value, tuple):
        items = ", ".join(_expression(item, v1) for item in value)
        return f"({items},)" if len(value) == 1 else f"({items})"
    if not dataclasses.is_dataclass(value):
        return literal(value)
    arguments = [
        ("" if field.default is dataclasses.MISSING else f"{field.name}=") + _expression(part, v1)
        for field in dataclasses.fields(value)
        if (part := getattr(value, field.name)) != field.default
    ]
    return f"{v1}.{type(value).__name__}({', '.join(arguments)})"


def _functions(
    schema: Schema, settings: ProviderSettings, names: AnnotationWriter
) -> list[list[str]]:
    v1, root = names.name("v1"), names.annotation(schema.root)
    validate = f"validate: {names.name('bool')} = False"
    return [
        [
            *_signature("def load", [f"data: {names.name('object')}", "*", validate], root),
            '    """Read JSON text, bytes, a JsonValue, plain data, a Path or an open file."""',
            "    return provider.load(data, validate=validate)",
        ],
        [
            *_signature("def load_file", [f"source: {v1}.Source", "*", validate], root),
            '    """Read one document from a file name, a Path or a URL."""',
            "    return provider.load_file(source, validate=validate)",
        ],
        _stream_function("stream", "", schema, settings, names),
        _stream_function("astream", "Async", schema, settings, names),
    ]


def _stream_function(
    name: str, prefix: str, schema: Schema, settings: ProviderSettings, names: AnnotationWriter
) -> list[str]:
    """Write `stream` or `astream`, with an overload for each path that has records."""
    v1 = names.name("v1")

    def signature(at: str, record: Type | None) -> list[str]:
        parameters = [
            f"source: {v1}.{prefix}Source",
            f"at: {at}",
            "*",
            f"validate: {names.name('bool')} = False",
            f"on_error: {v1}.OnError | None = None",
        ]
        item = names.name("Any") if record is None else names.annotation(record)
        return _signature(f"def {name}", parameters, f"{v1}.{prefix}Records[{item}]")

    lines = []
    if not settings.is_records:
        typed: list[tuple[str, Type | None]] = [
            (f"{names.name('Literal')}[{literal(path)}]", record)
            for path, record in streamable_paths(schema, _TYPED_PATHS)
        ]
        typed += [("None = None", _default_record(schema)), (f"{v1}.JsonPath", None)]
        for at, record in typed:
            lines += [f"@{names.name('overload')}", *signature(at, record)]
            lines[-1] += " ..."
    return [
        *lines,
        *signature(f"{v1}.JsonPath | None = None", schema.root if settings.is_records else None),
        '    """Yield typed records in constant memory."""',
        f"    return provider.{name}(source, at, validate=validate, on_error=on_error)",
    ]


def _default_record(schema: Schema) -> Type | None:
    try:
        return record_type(schema, ())
    except JsonError:
        return None


def _signature(start: str, parameters: list[str], result: str) -> list[str]:
    flat = f"{start}({', '.join(parameters)}) -> {result}:"
    if len(flat) <= _LINE_WIDTH:
        return [flat]
    split = parameters.index("*")
    rows = (parameters[:split], parameters[split:])
    return [f"{start}(", *indented(f"{', '.join(row)}," for row in rows), f") -> {result}:"]
