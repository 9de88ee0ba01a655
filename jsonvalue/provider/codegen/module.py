"""The text of a generated module: class declarations, their schema, and typed functions.

A module only declares its classes. It passes them to `v1`, which gives them the same accessors as
the classes that are made at run time.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from enum import Enum
from typing import Any

from jsonvalue.classes.source import indented
from jsonvalue.options import ReaderOptions
from jsonvalue.path import format_path, is_pointer, parse_path
from jsonvalue.provider.codegen.annotations import LINE_WIDTH, AnnotationWriter, literal
from jsonvalue.provider.codegen.declarations import declarations
from jsonvalue.provider.codegen.functions import ROOTS_PROVIDER, functions, roots_provider
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.schema.model import Schema
from jsonvalue.schema.scalars import enum_name

# Raise the number when the text for the same types changes, so that `--check` accepts the old text.
LAYOUT_COMMENT = "# jsonvalue: layout 3"


@dataclasses.dataclass(frozen=True)
class Module:
    """All that the text of a generated module is made from.

    `aliases` maps the earlier names of classes to their names now. `retired` has, for each class,
    the attributes that it once had, with their keys.
    """

    schema: Schema
    inferred: bool
    settings: ProviderSettings
    target: str
    aliases: Mapping[str, str] = dataclasses.field(default_factory=dict)
    retired: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)


def module_text(module: Module) -> str:
    schema, target = module.schema, module.target
    if target not in ("views", "msgspec"):
        raise ValueError(f"target must be 'views' or 'msgspec', not {target!r}")
    names = AnnotationWriter(schema, target, module.aliases)
    blocks = declarations(schema, names, module.aliases)
    blocks.append(_schema_lines(schema, names.name("v1")))
    if module.retired:
        blocks.append(_retired_lines(module.retired))
    if schema.roots:
        blocks += [roots_provider(schema, names), _provider_lines(module, names)]
    else:
        blocks += [_provider_lines(module, names), *functions(schema, module.settings, names)]
    body = [line for block in blocks for line in ["", "", *block]]
    if not body[2].startswith("class "):
        del body[0]
    lines = [
        f'"""Typed JSON, written by `jsonvalue codegen` with the {target} target. Do not edit."""',
        "",
        LAYOUT_COMMENT,
        "# fmt: off",
        *_noqa_lines(schema, body),
        *_type_checker_lines(schema, target),
        "",
        "from __future__ import annotations",
        "",
        *names.imports(),
        *body,
    ]
    return "\n".join(lines) + "\n"


def _type_checker_lines(schema: Schema, target: str) -> list[str]:
    """Return comments that turn off the checks which the module breaks on purpose."""
    # Each has mypy's name and pyright's.
    checks = {}
    if target == "views" and any(record.base for record in schema.records):
        # A case gives its own types to the fields of its base, whose types cover all the cases.
        checks["assignment"] = "reportIncompatibleVariableOverride"
        checks["override"] = "reportIncompatibleMethodOverride"
    if schema.roots:
        # The first overload of `of` that matches is the most exact. They narrow those of Provider.
        checks["overload-overlap"] = "reportOverlappingOverload"
        checks["override"] = "reportIncompatibleMethodOverride"
    lines = [f"# pyright: {name}=false" for name in checks.values()]
    return [f'# mypy: disable-error-code="{", ".join(checks)}"', *lines] if checks else []


def _noqa_lines(schema: Schema, body: list[str]) -> list[str]:
    """Return a comment that turns off the lint rules which the data's own keys and text break."""
    fields = {field.name for record in schema.records for field in record.fields}
    is_ascii = all(map(str.isascii, body))
    rules = []
    if not is_ascii or any(len(line) > LINE_WIDTH for line in body):
        rules.append("E501")
    if "l" in fields or any(record.name in ("I", "O") for record in schema.records):
        rules += ["E741", "E742"]
    if not is_ascii:
        rules += ["RUF001", "RUF002"]
    # RUF100 would object where a project has wider lines, or has these rules off.
    return [f"# ruff: noqa: {', '.join(rules)}, RUF100"] if rules else []


def _schema_lines(schema: Schema, v1: str) -> list[str]:
    lines = []
    for record in schema.records:
        lines.append(f"{v1}.Record({literal(record.name)}, (")
        lines += indented(f"{_expression(field, v1)}," for field in record.fields)
        if record.cases:
            lines.append(f"), tag={literal(record.tag)}, cases=(")
            lines += indented(f"{_expression(case, v1)}," for case in record.cases)
        lines.append(f"), base={literal(record.base)})," if record.base else ")),")
    lines = [f"_SCHEMA = {v1}.Schema({_expression(schema.root, v1)}, (", *indented(lines)]
    if schema.roots:
        lines += ["), roots=(", *indented(f"{_expression(root, v1)}," for root in schema.roots)]
    return [*lines, "))"]


def _retired_lines(retired: Mapping[str, Mapping[str, str]]) -> list[str]:
    lines = []
    for name, keys in sorted(retired.items()):
        pairs = (
            f"{literal(attribute)}: {literal(key)}," for attribute, key in sorted(keys.items())
        )
        lines += [f"{literal(name)}: {{", *indented(pairs), "},"]
    comment = "# Attributes that are gone, and their keys. No other key is given these names."
    return [comment, "_RETIRED = {", *indented(lines), "}"]


def _provider_lines(module: Module, names: AnnotationWriter) -> list[str]:
    v1, schema = names.name("v1"), module.schema
    shared = _keywords(module.settings, v1)
    arguments = [f"{names.name('globals')}()", "_SCHEMA"]
    arguments += [] if module.inferred else ["inferred=False"]
    arguments += (f"{keyword}={value}" for keyword, value in shared.items())
    roots = [
        f"{literal(name)}: {{{', '.join(f'{literal(k)}: {v}' for k, v in own.items())}}}"
        for name, settings in module.settings.roots
        if (own := _keywords(settings, v1)) != shared
    ]
    arguments += [f"roots={{{', '.join(roots)}}}"] if roots else []
    call = f"{v1}.bind_{'structs' if names.structs else 'views'}("
    if schema.roots:
        start, end = f'provider = {names.name("cast")}("{ROOTS_PROVIDER}", {call}', "))"
    else:
        annotation = f"{names.name('Provider')}[{names.annotation(schema.root)}]"
        start, end = f"provider: {annotation} = {call}", ")"
    flat = f"{start}{', '.join(arguments)}{end}"
    if len(flat) <= LINE_WIDTH:
        return [flat]
    return [start, *indented(f"{argument}," for argument in arguments), end]


def _keywords(settings: ProviderSettings, v1: str) -> dict[str, str]:
    return {name: _expression(value, v1) for name, value in kept_settings(settings).items()}


def kept_settings(settings: ProviderSettings) -> dict[str, object]:
    """Return the settings that a module keeps, as keywords for `v1`, less the defaults."""
    kept: dict[str, object] = {}
    if settings.is_records:
        kept["is_records"] = True
    if settings.at is not None:
        at = settings.at
        kept["at"] = at if is_pointer(at) else format_path(parse_path(at))
    if settings.reader != ReaderOptions():
        kept["reader"] = settings.reader
    return kept


def _expression(value: Any, v1: str) -> str:
    """Write the expression for options, or for a part of the type model without its docs."""
    if isinstance(value, tuple):
        items = ", ".join(_expression(item, v1) for item in value)
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, type) and issubclass(value, Enum):
        return literal(enum_name(value))
    if not dataclasses.is_dataclass(value):
        return literal(value)
    arguments = [
        ("" if field.default is dataclasses.MISSING else f"{field.name}=") + _expression(part, v1)
        for field in dataclasses.fields(value)
        if (part := getattr(value, field.name)) != field.default and field.name != "doc"
    ]
    return f"{v1}.{type(value).__name__}({', '.join(arguments)})"
