"""Pins what users may rely on to public_api.txt. `make api` writes that file anew."""

import ast
import dataclasses
import inspect
import pkgutil
import re
import textwrap
import typing
from functools import cached_property
from importlib import import_module
from pathlib import Path

import click

import jsonvalue.integrations
from jsonvalue.cli.group import group

PIN = Path(__file__).with_name("public_api.txt")
# Python adds other special names by itself, and not the same ones in every version.
SPECIAL = re.compile(
    r"__(new|init|call|a?iter|a?next|a?enter|a?exit|getitem|contains|len|bool|reversed)__"
)
MADE_ONLY_BY_US = ("AsyncRecords", "Provider")


class Verbatim(str):
    __repr__ = str.__str__


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "jsonvalue"


def annotation(given):
    return Verbatim(given) if isinstance(given, str) else given


def default(value):
    return Verbatim("...") if " at 0x" in repr(value) else value


def function_lines(name, function):
    for variant in typing.get_overloads(function) or [function]:
        signature = inspect.signature(variant)
        parameters = [
            each.replace(annotation=annotation(each.annotation), default=default(each.default))
            for each in signature.parameters.values()
        ]
        returns = annotation(signature.return_annotation)
        shown = signature.replace(parameters=parameters, return_annotation=returns)
        yield f"{'async ' * inspect.iscoroutinefunction(function)}def {name}{shown}"


def assigned_attributes(cls):
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def member_lines(name, member):
    if isinstance(member, staticmethod | classmethod):
        for line in function_lines(name, member.__func__):
            yield line if name == "__new__" else f"@{type(member).__name__} {line}"
    elif inspect.isfunction(member):
        yield from function_lines(name, member)
    elif isinstance(member, property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        yield f"{name}: {inspect.get_annotations(getter).get('return', '...')}"
    else:
        yield f"{name}: {member}" if isinstance(member, Verbatim) else name


def class_lines(name, cls, public):
    """A private base is no promise, so its members are shown as the class's own."""
    owners = [cls]
    bases = []
    for base in cls.__mro__[1:]:
        # The accelerator's bases, and their Python twins, have only private members.
        is_hidden = base in (object, typing.Generic) or ".speedups." in base.__module__
        if is_hidden or any(issubclass(shown, base) for shown in bases):
            continue
        (owners if is_ours(base) and base not in public else bases).append(base)
    yield f"class {name}({', '.join(base.__name__ for base in bases)})".removesuffix("()")
    members = {}
    for owner in reversed(owners):
        members |= dict.fromkeys(assigned_attributes(owner)) | vars(owner)
        members |= {key: annotation(kind) for key, kind in inspect.get_annotations(owner).items()}
    if dataclasses.is_dataclass(cls):
        del members["__init__"]
        for field in dataclasses.fields(cls):
            del members[field.name]
            if not field.name.startswith("_"):
                given = "" if field.default is dataclasses.MISSING else f" = {field.default!r}"
                yield f"    {field.name}: {field.type}{given}{'  # by keyword' * field.kw_only}"
    elif members.get("__match_args__"):
        yield f"    case {name}({', '.join('_' * len(members['__match_args__']))})"
    if name in MADE_ONLY_BY_US:
        del members["__init__"]
    for key, member in sorted(members.items()):
        if not key.startswith("_") or SPECIAL.fullmatch(key):
            yield from (f"    {line}" for line in member_lines(key, member))


def python_lines():
    integrations = pkgutil.iter_modules(jsonvalue.integrations.__path__, "jsonvalue.integrations.")
    homes = ["jsonvalue", "jsonvalue.schema", *(each.name for each in integrations)]
    homes.append("jsonvalue.provider.v1")
    sections = {
        module.__name__: {name: getattr(module, name) for name in sorted(module.__all__)}
        for module in map(import_module, homes)
    }
    public = [thing for names in sections.values() for thing in names.values()]
    seen = []
    for title, names in sections.items():
        yield f"\n# {title}\n"
        for name, thing in names.items():
            if not is_ours(thing) or thing in seen or typing.get_origin(thing):
                yield name
            elif inspect.isclass(thing):
                yield from class_lines(name, thing, public)
            else:
                yield from member_lines(name, thing)
            seen.append(thing)


def parameter_line(parameter):
    if isinstance(parameter, click.Argument):
        return parameter.name.upper() + "..." * (parameter.nargs == -1)
    line = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if isinstance(parameter.type, click.Choice):
        line += f" {'|'.join(parameter.type.choices)}"
    elif not parameter.is_flag:
        line += " VALUE"
    return line + "  # may be repeated" * parameter.multiple


def command_lines():
    yield "\n# the command\n"
    context = click.Context(group)
    commands = {name: group.get_command(context, name) for name in group.list_commands(context)}
    for name, command in {"": group, **commands}.items():
        yield f"jsonvalue {name}".strip()
        yield from sorted(f"    {parameter_line(parameter)}" for parameter in command.params)


def described():
    return "\n".join([*python_lines(), *command_lines()]).strip() + "\n"


def test_the_public_names_and_signatures_are_those_pinned():
    assert described() == PIN.read_text(encoding="utf-8"), "if this is meant, run `make api`"


if __name__ == "__main__":
    PIN.write_text(described(), encoding="utf-8")
