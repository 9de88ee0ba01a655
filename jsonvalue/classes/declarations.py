"""What a class declares: its annotations, and its members with their keys and defaults."""

from __future__ import annotations

import dataclasses
import inspect
import sys
import typing
from collections.abc import Callable
from dataclasses import MISSING
from functools import partial
from itertools import repeat
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, NamedTuple, NoReturn, TypeAlias, get_args, get_origin

from jsonvalue.classes.constraints import package_of
from jsonvalue.classes.converters import lazy_serializer
from jsonvalue.classes.markers import Rename
from jsonvalue.classes.naming import key_for
from jsonvalue.classes.specs import (
    DataclassSpec,
    MemberSpec,
    RecordSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    is_nullable,
)
from jsonvalue.errors import WriteError
from jsonvalue.path import quote
from jsonvalue.value.absent import ABSENT, absent_value_of
from jsonvalue.value.annotations import (
    PostponedAnnotation,
    annotations_of,
    evaluate,
    is_alias,
    parts_of,
)
from jsonvalue.value.handover import check_for_pydantic
from jsonvalue.value.libraries import is_attrs_class
from jsonvalue.value.omission import is_omit, is_pydantic_field, serializer_methods

_QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly")

# Returns a member's spec from its name, its annotation, a list to collect its metadata in,
# and its default.
DescribeMember: TypeAlias = Callable[[str, Any, list[Any] | None, object], TypeSpec]


@dataclasses.dataclass(eq=False)
class AnnotationScope:
    """What the names and type variables mean in the annotations of `owner`, a class or alias."""

    owner: Any = None
    variables: dict[Any, TypeSpec] = dataclasses.field(default_factory=dict)
    # By id. A reference must give the same object each time, so that a recursive alias can be
    # recognised. The reference is kept too, so that no other object can reuse its id.
    _evaluated: dict[Any, tuple[PostponedAnnotation, Any]] = dataclasses.field(default_factory=dict)

    def evaluate(self, reference: PostponedAnnotation, lenient: bool) -> Any:
        """Evaluate a postponed annotation. If `lenient`, an unknown name becomes `Undefined`."""
        key = id(reference), lenient
        if key not in self._evaluated:
            self._evaluated[key] = reference, evaluate(reference, self.owner, lenient)
        return self._evaluated[key][1]


def qualifier_of(annotation: Any) -> str | None:
    """It compares names, because typing_extensions has its own versions of the objects."""
    name = getattr(typing.get_origin(annotation), "_name", None)
    return name if name in _QUALIFIERS else None


def bases_of(cls: type) -> list[Any]:
    """Return the bases as they were written, with their type arguments."""
    written = vars(cls).get("__orig_bases__", cls.__bases__)
    return [base for base in written if isinstance(typing.get_origin(base) or base, type)]


def declaring_class(cls: type, name: str) -> type:
    """Return the class, `cls` or a base, in whose body a member was last annotated."""
    if dataclasses.is_dataclass(cls):
        own = cls.__dataclass_fields__[name]
        owners = (
            b for b in cls.__mro__ if vars(b).get("__dataclass_fields__", {}).get(name) is own
        )
        return [*owners][-1]
    if is_attrs_class(cls):
        return next(
            base
            for base in cls.__mro__
            for field in vars(base).get("__attrs_attrs__", ())
            if field.name == name and not field.inherited
        )
    if issubclass(cls, tuple):
        return next(base for base in cls.__mro__ if "_fields" in vars(base))
    # A TypedDict copies its bases' annotations, so look for a base with an equal one.
    for base in reversed(bases_of(cls)):
        base = typing.get_origin(base) or base
        if annotations_of(base).get(name) == annotations_of(cls)[name]:
            return declaring_class(base, name)
    return cls


def classes_of(annotation: Any, scope: AnnotationScope, metadata: list[Any]) -> list[Any]:
    """Return the class of each case of a type that has a `Converter`, and so needs no spec.

    Its qualifiers and constraints are added to `metadata`.
    """
    origin = get_origin(annotation) or annotation
    inner = get_args(annotation)
    if isinstance(annotation, PostponedAnnotation):
        inner = (scope.evaluate(annotation, lenient=True),)
    elif isinstance(annotation, typing.NewType):
        inner = (annotation.__supertype__,)
    elif is_alias(origin):
        inner, scope = (origin.__value__,), AnnotationScope(origin)
    elif qualifier := qualifier_of(annotation):
        metadata.append(qualifier)
    elif origin is typing.Annotated:
        metadata += [marker for marker in inner[1:] if package_of(marker) or is_omit(marker)]
        inner = inner[:1]
    elif origin is typing.Literal:
        inner = tuple(map(type, inner))
    elif (absent := absent_value_of(origin)) is not None:
        metadata.append(absent)
        return []
    elif origin not in (typing.Union, UnionType):
        parts = parts_of(annotation, scope.owner)
        metadata += (part for part in parts if not isinstance(part, type) and package_of(part))
        return [NoneType if origin is None else origin]
    return [cls for case in inner for cls in classes_of(case, scope, metadata)]


class _Field(NamedTuple):
    name: str
    annotation: Any
    init: bool
    default: Any
    factory: Any
    alias: str | None = None


def add_dataclass_members(record: DataclassSpec, describe: DescribeMember) -> None:
    fields = _fields_of(record)
    own_infos = getattr(record.cls, "__pydantic_fields__", {})
    for field in fields:
        metadata: list[Any] = []
        spec = describe(field.name, field.annotation, metadata, field.default)
        if field.name in own_infos:
            metadata.append(own_infos[field.name])
        elif is_pydantic_field(field.default):
            metadata.append(field.default)
        infos = list(filter(is_pydantic_field, metadata))
        if field.name not in own_infos:
            metadata[:0] = _aliases(infos, record)
        member = _add_member(record, field.name, spec, metadata)
        member.alias = field.alias
        markers = [*metadata, field.default]
        member.absent = next(
            (m for m in markers if absent_value_of(type(m)) is m is not None), None
        )
        if not record.rules.reading:
            _follow_pydantic(record, member, infos, partial(describe, field.name, Any, None, None))
        elif not field.init:
            member.required = False
        elif make_default := _default_maker(field, infos, member.absent):
            member.required, member.make_default = False, make_default
        else:
            _allow_absent_null(member)
    if record.rules.reading:
        _plan_call(record, [field.init for field in fields])


def _default_maker(field: _Field, infos: list[Any], absent: object) -> Callable[[], Any] | None:
    if field.factory is not MISSING:
        return field.factory  # type: ignore[no-any-return]
    if field.default is not MISSING and not is_pydantic_field(field.default):
        return repeat(field.default).__next__
    for info in reversed(infos):
        if getattr(info, "default_factory_takes_validated_data", False):
            raise TypeError(f"the default_factory of {field.name} needs the other members")
        if not info.is_required():
            return partial(info.get_default, call_default_factory=True)
    return None if absent is None else repeat(absent).__next__


def _aliases(infos: list[Any], record: RecordSpec) -> list[Rename]:
    """Return the keys that `pydantic.Field` gives, in a class that pydantic did not make."""
    reading = record.rules.reading
    keys = [info.validation_alias if reading else info.serialization_alias for info in infos]
    if not all(key is None or type(key) is str for key in keys):
        raise TypeError(f"in {record.cls.__name__}, only a str can be an alias; make it a model")
    return [Rename(key) for key in keys if key is not None]


def _follow_pydantic(
    record: DataclassSpec, member: MemberSpec, infos: list[Any], anything: Callable[[], TypeSpec]
) -> None:
    """Write a member as its `@field_serializer` and its `exclude_if` say."""
    name = member.name
    get: Callable[[Any], Any] = attrgetter(name)
    for settings, _ in serializer_methods(record.cls):
        if not hasattr(settings, "fields"):
            member.get = get = _refuse_model_serializer
            break
        if name in settings.fields or "*" in settings.fields:
            member.spec = anything()
            member.get = get = partial(_dump_member, lazy_serializer(record.cls), name)
    if tests := [info.exclude_if for info in infos if getattr(info, "exclude_if", None)]:
        absent = member.absent = ABSENT if member.absent is None else member.absent
        member.get = lambda it: absent if any(t(getattr(it, name)) for t in tests) else get(it)


def _dump_member(serializer: Callable[[], Any], name: str, instance: object) -> Any:
    check_for_pydantic(getattr(instance, name))
    settings = {"mode": "json", "by_alias": False, "warnings": "error", "include": {name}}
    return serializer().to_python(instance, **settings)[name]


def _refuse_model_serializer(instance: object) -> NoReturn:
    raise TypeError("only pydantic can follow its model_serializer; make the class a model")


def _fields_of(record: DataclassSpec) -> list[_Field]:
    cls: Any = record.cls
    if not dataclasses.is_dataclass(cls):
        return list(map(_attrs_field, cls.__attrs_attrs__))
    stored = dataclasses.fields(cls)
    # An `InitVar` is read, and goes to the constructor. A `ClassVar` is no parameter of that.
    has_others = record.rules.reading and len(stored) < len(cls.__dataclass_fields__)
    parameters = inspect.signature(cls).parameters if has_others else {}  # type: ignore[arg-type]
    return [
        _Field(
            field.name, field.type, field.init, _default_of(record, field), field.default_factory
        )
        for field in cls.__dataclass_fields__.values()
        if field in stored or (field.name in parameters and field.default is not MISSING)
    ]


def _attrs_field(field: Any) -> _Field:
    attr = sys.modules["attr"]
    default = MISSING if field.default is attr.NOTHING else field.default
    if isinstance(default, attr.Factory):
        # Given this, the constructor calls the factory itself, which may need the instance.
        default = attr.NOTHING
    annotation = Any if field.type is None else field.type
    alias = getattr(field, "alias", None) or field.name.lstrip("_")
    return _Field(field.name, annotation, field.init, default, MISSING, alias)


def _default_of(record: DataclassSpec, field: dataclasses.Field[Any]) -> Any:
    """pydantic stores the default of its dataclasses apart."""
    info = vars(record.cls).get("__pydantic_fields__", {}).get(field.name)
    if info is None:
        return field.default
    config = getattr(record.cls, "__pydantic_config__", {})
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    if record.rules.reading and info.validation_alias not in (None, field.name) and not by_name:
        raise TypeError(
            f"{record.cls.__name__}.{field.name} has an alias, so pydantic would ignore its name; "
            "set validate_by_name"
        )
    # Any other is left to the field's own factory, which copies it.
    return None if info.default is None else MISSING


def add_named_tuple_items(spec: TupleSpec, describe: DescribeMember) -> None:
    cls: Any = spec.cls
    written = annotations_of(declaring_class(cls, ""))
    for name in cls._fields:
        default = cls._field_defaults.get(name, MISSING)
        spec.items.append(describe(name, written.get(name, Any), None, default))


def add_typed_dict_members(record: TypedDictSpec, describe: DescribeMember) -> None:
    cls: Any = record.cls
    for name, annotation in annotations_of(cls).items():
        metadata: list[Any] = []
        spec = describe(name, annotation, metadata, MISSING)
        if any(absent_value_of(type(m)) is not None for m in metadata) and not record.rules.lenient:
            raise TypeError(f"{cls.__name__}.{name}: in a TypedDict, NotRequired stands for Absent")
        if any(getattr(info, "exclude_if", None) for info in filter(is_pydantic_field, metadata)):
            raise TypeError(f"{cls.__name__}.{name}: exclude_if needs a dataclass or a model")
        member = _add_member(record, name, spec, metadata)
        # `__required_keys__` misses qualifiers inside postponed annotations.
        member.required = "Required" in metadata or (
            name in cls.__required_keys__ and "NotRequired" not in metadata
        )
        if member.required and record.rules.reading:
            _allow_absent_null(member)


def _allow_absent_null(member: MemberSpec) -> None:
    if is_nullable(member.spec):
        member.required, member.make_default = False, repeat(None).__next__


def _add_member(record: RecordSpec, name: str, spec: TypeSpec, metadata: list[Any]) -> MemberSpec:
    rules = record.rules
    keys = [entry.key for entry in metadata if isinstance(entry, Rename)]
    member = MemberSpec(name, keys[-1] if keys else key_for(name, rules.naming), spec)
    if not rules.reading and any(map(is_omit, metadata)):
        record.omitted.add(name)
        return member
    normalize = str.casefold if rules.case_insensitive else str
    for other in record.members:
        if normalize(other.key) == normalize(member.key):
            owner = record.cls.__name__
            reason = (
                f"{owner}.{other.name} and {owner}.{name} both have the key {quote(member.key)}"
            )
            if other.key != member.key:
                reason += ", when case does not count"
            if rules.lenient:
                raise WriteError(reason, hint="give one of them a Rename")
            raise TypeError(f"{reason}; give one of them a Rename")
    record.members.append(member)
    record.by_input_key[member.key if rules.reading else name] = member
    if rules.case_insensitive:
        record.by_folded_key[member.key.casefold()] = member
    return member


def _plan_call(record: DataclassSpec, in_init: list[bool]) -> None:
    """Decide how to pass each member to the constructor. By position is much faster."""
    cls: Any = record.cls
    passed = [member for member, init in zip(record.members, in_init, strict=True) if init]
    record.set_later = [
        member
        for member in record.members
        if member not in passed and _can_be_set(inspect.getattr_static(cls, member.name, None))
    ]
    if record.rules.declared_only:
        record.set_later = []
    if cls.__init__ is object.__init__:
        record.set_later += passed
        return
    signature = inspect.signature(cls.__init__)
    for member, parameter in zip(passed, [*signature.parameters.values()][1:], strict=False):
        if parameter.name != member.parameter or parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
            break
        record.positional.append(member)
    record.by_keyword = passed[len(record.positional) :]
    try:
        signature.bind(None, *record.positional, **{m.parameter: m for m in record.by_keyword})
    except TypeError as error:
        raise TypeError(f"{cls.__name__} cannot be made from its fields alone: {error}") from None


def _can_be_set(attribute: object) -> bool:
    return not isinstance(attribute, property) or attribute.fset is not None
