"""Each class's constructor, and each field's setter for `replace`, compiled at first use.

The generated code takes values of exactly the usual types, and leaves the rest to `encode`. Its own
names start with an underscore, which no field's name does.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail
from jsonvalue.provider.encoding import encode, null_of
from jsonvalue.provider.messages import no_field_message
from jsonvalue.provider.views import ViewBinding
from jsonvalue.schema.model import (
    ArrayOf,
    Field,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    Type,
)
from jsonvalue.schema.queries import ANY, cases_of, members_of, tag_of, takes_empty
from jsonvalue.schema.scalars import SCALARS
from jsonvalue.speedups import Value
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.tree import Tree, too_deep

if TYPE_CHECKING:
    from inspect import Signature

# Puts a value into a copy of an object's members. The trail is the object's.
Setter = Callable[[dict[str, Any], object, Trail], None]

# For each kind, the test that `{0}` can go into a tree as it is. `x - x` is NaN unless x is finite.
_INTEGER = "_type({0}) is _int and {0}.bit_length() <= 64"
_PLAIN_TESTS = {
    "str": "_type({0}) is _str",
    "bool": "_type({0}) is _bool",
    "int": _INTEGER,
    "float": f"_type({{0}}) is _float and {{0}} - {{0}} == 0.0 or {_INTEGER}",
}
_NAMES = {
    f"_{named.__name__}": named
    for named in (type, str, bool, int, float, list, date, datetime, enumerate, locals, ShapeError)
}


def default_of(schema: Schema, record: Record, field: Field) -> object:
    """Return a parameter's default. It is None only where None leaves the key out."""
    tag = tag_of(schema, record)
    if tag and tag[0] == field.key:
        return tag[1]
    return None if field.optional and not isinstance(field.type, Nullable) else ABSENT


def signature_of(schema: Schema, record: Record) -> Signature:
    """Return what `help` and notebooks show of a constructor."""
    from inspect import Parameter, Signature

    parameters = []
    for field in record.fields:
        default = default_of(schema, record, field)
        shown = Parameter.empty if default is ABSENT and not field.optional else default
        parameters.append(Parameter(field.name, Parameter.KEYWORD_ONLY, default=shown))
    return Signature(parameters)


def compile_constructor(binding: ViewBinding, record: Record) -> Callable[..., None]:
    code = _Expressions(binding, inlines_all=True)
    parameters, leading, statements = [], [], []
    tag_test = "True" if record.cases else None
    for field in record.fields:
        name, key = field.name, ascii(field.key)
        default = default_of(binding.schema, record, field)
        parameters.append(f"{name}={code.constant(default)}")
        value = code.encoded(field.type, name, f"(None, {key})")
        if default is not None and default is not ABSENT:
            tag_test = f"{name} is not {code.constant(default)}"
        if field.optional:
            is_given = f"{name} is not _ABSENT" + f" and {name} is not None" * (default is None)
            statements += [f"if {is_given}:", f"    _tree[{key}] = {value}"]
        elif statements:
            statements.append(f"_tree[{key}] = {value}")
        else:
            leading.append(f"{key}: {value},")
    if tag_test:
        check_tag = code.constant(partial(_check_tag, binding, record))
        statements += [f"if {tag_test}:", f"    {check_tag}(_tree)"]
    check_call = f"{code.constant(partial(_check_call, record))}(_locals())"
    body = [
        "if _unknown:",
        f"    {check_call}",
        "try:",
        *indented(["_tree = {", *indented(leading), "}", *statements]),
        "except _ShapeError:",
        f"    {check_call}",
        "    raise",
        "_fill(_self, _tree, None)",
    ]
    signature = ["_self", "/", *(["*", *parameters] if parameters else []), "**_unknown"]
    return code.namespace.define(f"{record.name}.__init__", ", ".join(signature), body)


def _check_call(record: Record, arguments: dict[str, Any]) -> None:
    """Raise for a fault in the call itself, which says more than one in a value."""
    if hasattr(arguments["_self"], "_raw"):
        raise TypeError("a view cannot be changed; use replace()") from None
    for name in arguments["_unknown"]:
        raise TypeError(no_field_message(record.name, name, [f.name for f in record.fields]))
    if missing := [f.name for f in record.fields if not f.optional and arguments[f.name] is ABSENT]:
        raise TypeError(f"{record.name} needs a value for {', '.join(missing)}") from None


def _check_tag(binding: ViewBinding, record: Record, tree: Tree) -> None:
    case = binding.record_of(record.name, tree, None)
    if case is not record:
        raise TypeError(f"that tag belongs to the class {case.name}, and not to {record.name}")


class Setters(dict[str, Setter]):
    """The setters of a record's fields, by name."""

    def __init__(self, binding: ViewBinding, record: Record) -> None:
        self._binding, self._record = binding, record
        self.fields_by_key = {field.key: field for field in record.fields}
        tag = binding.schema.record(record.base or record.name).tag
        # A new tag may change the view's class, which no setter can do.
        self.tag_name = next((field.name for field in record.fields if field.key == tag), None)

    def __missing__(self, name: str) -> Setter:
        record = self._record
        for field in record.fields:
            if field.name == name:
                return self.setdefault(name, _compile_setter(self._binding, record, field))
        raise TypeError(no_field_message(record.name, name, [f.name for f in record.fields]))


def _compile_setter(binding: ViewBinding, record: Record, field: Field) -> Setter:
    code, key = _Expressions(binding, inlines_all=False), ascii(field.key)
    body = [
        "if value is _ABSENT:",
        f"    members.pop({key}, None)",
        "elif value is None:",
        f"    members[{key}] = {null_of(field)!r}",
        "else:",
        f"    members[{key}] = "
        + code.encoded(field.type, "value", f"(at, {key}), members.get({key})"),
    ]
    return code.namespace.define(f"{record.name}.{field.name}", "members, value, at", body)


class _Expressions:
    """Writes expressions that encode a value.

    With `inlines_all` they also take times and lists, in which `replace` must follow what is there.
    """

    def __init__(self, binding: ViewBinding, inlines_all: bool) -> None:
        self._binding, self._inlines_all = binding, inlines_all
        self.namespace = CodeNamespace(**_NAMES, _ABSENT=ABSENT, _UTC=UTC, _fill=Value._fill)

    def constant(self, value: object) -> str:
        return self.namespace.constant(value, "_constant")

    def encoded(self, type_: Type, name: str, place: str) -> str:
        """`name` is the variable with the value, and `place` the last arguments for `encode`."""
        branches = [self._branch(member, name, place) for member in members_of(type_)]
        if (isinstance(type_, Nullable) or type_ == ANY) and not takes_empty(type_):
            branches.insert(0, f"None if {name} is None")
        general = f"{self.constant(partial(_encode, self._binding, type_))}({name}, {place})"
        return " else ".join([*filter(None, branches), general])

    def _branch(self, member: Type, name: str, place: str) -> str | None:
        if member == ANY:
            return f"{name} if {' or '.join(_PLAIN_TESTS.values()).format(name)}"
        match member:
            case Scalar(kind, None, None) if kind in _PLAIN_TESTS:
                return f"{name} if {_PLAIN_TESTS[kind].format(name)}"
            case Ref(base):
                schema = self._binding.schema
                names = (base, *(case.name for case in cases_of(schema, schema.record(base))))
                classes = frozenset(self._binding.class_of(Ref(each)) for each in names)
                return f"{name}._raw if _type({name}) in {self.constant(classes)}"
            case _ if not self._inlines_all:
                return None
            case Scalar("date", None, None):
                return f"{name}.isoformat() if _type({name}) is _date"
            case Scalar("datetime", None | "z" as wire, None):
                # It writes what `isoformat` does, but with `Z`, in a fraction of the time.
                from msgspec import to_builtins

                text = f"{self.constant(to_builtins)}({name})" + '[:-1] + "+00:00"' * (not wire)
                is_datetime = f"_type({name}) is _datetime"
                # An offset such as +05:30 is written as it is. +00:00 may have to become Z.
                has_offset = f"(_text := {name}.isoformat())[-6] in '+-' and _text[-5:] != '00:00'"
                return (
                    f"{text} if {is_datetime} and {name}.tzinfo is _UTC"
                    f" else _text if {is_datetime} and {has_offset}"
                )
            case Scalar("uuid", None, None):
                uuid = self.constant(SCALARS["uuid"].python_type)
                return f"_str({name}) if _type({name}) is {uuid}"
            case ArrayOf(item) if not name.startswith("_"):
                element = self.encoded(item, "_item", f"({place}, _index)")
                loop = f"for _index, _item in _enumerate({name})"
                return f"[{element} {loop}] if _type({name}) is _list"
        return None


def _encode(binding: ViewBinding, type_: Type, value: object, at: Trail, old: Any = None) -> Tree:
    try:
        return encode(binding, type_, value, at, old)
    except RecursionError:
        raise too_deep("check") from None
