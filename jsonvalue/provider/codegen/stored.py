"""Reads a generated module back from its text, without running it."""

from __future__ import annotations

import ast
import dataclasses
import re
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.options import ReaderOptions
from jsonvalue.provider.codegen.module import Module
from jsonvalue.provider.settings import settings_from
from jsonvalue.schema import model
from jsonvalue.schema.model import Schema
from jsonvalue.schema.queries import refs_in, walk_schema

_find_header = re.compile(rb'^"""Typed JSON, written by `jsonvalue codegen`', re.MULTILINE).search
_TARGETS = {"bind_views": "views", "bind_structs": "msgspec"}


def read_module(text: bytes) -> Module | None:
    """Return what a module was made from, less its docs, or None if it is not a generated one."""
    if not _find_header(text):
        return None
    try:
        return _module_from(_assignments(ast.parse(text)))
    except SyntaxError as error:
        reason = f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
    except KeyError as error:
        reason = f"{error.args[0]} is missing"
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        reason = str(error)
    raise JsonError(reason)


def _assignments(module: ast.Module) -> dict[str, ast.expr]:
    found = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value is not None:
                    found[name] = value
    return found


def _module_from(assigned: dict[str, ast.expr]) -> Module:
    schema = _value(assigned["_SCHEMA"])
    _check_names(schema)
    classes = {record.name for record in schema.records}
    unions = {f"Any{record.name}" for record in schema.records if record.cases}
    aliases = {
        name: value.id
        for name, value in assigned.items()
        if isinstance(value, ast.Name) and value.id in classes and name.rstrip("_") not in unions
    }
    stored = _value(assigned["_RETIRED"]) if "_RETIRED" in assigned else {}
    retired = {name: dict(keys) for name, keys in stored.items()}
    for node in ast.walk(assigned["provider"]):
        match node:
            case ast.Call(ast.Attribute(attr=function), _, given) if function in _TARGETS:
                keywords = _keywords(given)
                inferred = keywords.pop("inferred", True)
                settings = settings_from(**keywords)
                return Module(schema, inferred, settings, _TARGETS[function], aliases, retired)
    raise KeyError("the call that makes its provider")


def _check_names(schema: Schema) -> None:
    """Raise KeyError if an edit has left a name without its record."""
    names = [name for type_ in walk_schema(schema) for name in refs_in(type_)]
    for record in schema.records:
        names += [record.base] if record.base else [case for _, case in record.cases]
    for name in names:
        schema.record(name)


def _value(node: ast.expr) -> Any:
    """Evaluate literals, and calls of the schema's dataclasses. Nothing else is ever called."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Dict(keys, values):
            return {key and _value(key): _value(v) for key, v in zip(keys, values, strict=True)}
        case ast.Call(ast.Attribute(ast.Name(), name), arguments, keywords):
            kind = ReaderOptions if name == "ReaderOptions" else vars(model).get(name)
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                return kind(*map(_value, arguments), **_keywords(keywords))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"line {node.lineno} has code that codegen does not write") from None


def _keywords(keywords: list[ast.keyword]) -> dict[str, Any]:
    # An enum class is the user's own code, and its values are in `choices` too.
    return {given.arg or "": _value(given.value) for given in keywords if given.arg != "enum"}
