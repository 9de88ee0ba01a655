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
from types import FrameType, NoneType, UnionType
from typing import Any, NamedTuple, TypeAlias, get_args, get_origin

from jsonvalue.classes.constraints import (
    package_of,
)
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
from jsonvalue.value.libraries import is_attrs_class
from jsonvalue.value.omission import Omit, is_omit

PostponedAnnotation = str | typing.ForwardRef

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
            self._evaluated[key] = reference, _evaluate(reference, self.owner, lenient)
        return self._evaluated[key][1]


def _evaluate(reference: PostponedAnnotation, owner: Any, lenient: bool) -> Any:
    text = reference if isinstance(reference, str) else reference.__forward_arg__
    module = getattr(reference, "__forward_module__", None) or getattr(owner, "__module__", "")
    # Not a copy where avoidable: a lambda in the annotation looks up its globals when it is called.
    global_names = vars(sys.modules[module]) if module in sys.modules else {}
    if enclosing := _enclosing_locals(owner):
        global_names = global_names | enclosing
    body = getattr(owner, "__dict__", {})
    # Only nested classes shadow outer names. Otherwise `date: date = None` would lose its type.
    local_names = {name: value for name, value in body.items() if isinstance(value, type)}
    local_names |= {
        variable.__name__: variable for variable in getattr(owner, "__type_params__", ())
    }
    if isinstance(owner, type) or is_alias(owner):
        local_names[owner.__name__] = owner
    run: Callable[[], Any] = partial(eval, text, global_names, local_names)
    if sys.version_info >= (3, 14) and not isinstance(reference, str):
        # A lazy annotation brings its own closure.
        run = partial(reference.evaluate, globals=global_names, locals=local_names)
    while True:
        try:
            return run()
        except RecursionError:
            raise
        except Exception as error:
            name = error.name if isinstance(error, NameError) else None
            # An alias in the class's body is used only if no outer name matches.
            in_body = name in body and name not in getattr(owner, "__dataclass_fields__", ())
            if name is None or name in local_names or not (in_body or lenient):
                raise TypeError(f"the annotation {text!r} cannot be evaluated: {error}") from None
            local_names[name] = body[name] if in_body else Undefined


class _SelfReturning(type):
    """Makes subscripts, calls and attributes of a class return the class itself."""

    def __getitem__(cls, arguments: object) -> type:
        return cls

    def __call__(cls, *arguments: object, **keywords: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class Undefined(metaclass=_SelfReturning):
    """Stands for a name that is undefined at run time, such as a `TYPE_CHECKING` import."""


def _enclosing_locals(owner: Any) -> dict[str, Any]:
    """Return the locals of the functions around a class, for as long as they are running."""
    qualname = getattr(owner, "__qualname__", "")
    names: dict[str, Any] = {}
    frame: FrameType | None = sys._getframe() if "<locals>" in qualname else None
    while frame:
        prefix = f"{frame.f_code.co_qualname}.<locals>."
        if qualname.startswith(prefix) and frame.f_globals.get("__name__") == owner.__module__:
            # Skip other calls of the same function, which have their own classes by these names.
            namesake = frame.f_locals.get(owner.__name__)
            if namesake is owner or getattr(namesake, "__qualname__", None) != qualname:
                names = dict(frame.f_locals) | names
        frame = frame.f_back
    return names


# These two compare names, because typing_extensions has its own versions of the objects.
def qualifier_of(annotation: Any) -> str | None:
    name = getattr(typing.get_origin(annotation), "_name", None)
    return name if name in _QUALIFIERS else None


def is_alias(origin: Any) -> bool:
    return type(origin).__name__ == "TypeAliasType"


def annotations_of(cls: type) -> dict[str, Any]:
    """Return the annotations of a TypedDict or a NamedTuple, even with undefined names in them."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        return get_annotations(cls, format=Format.FORWARDREF)
    return getattr(cls, "__annotations__", {})


def bases_of(cls: type) -> list[Any]:
    """Return the bases as they were written, with their type arguments."""
    written = vars(cls).get("__orig_bases__", cls.__bases__)
    return [base for base in written if isinstance(typing.get_origin(base) or base, type)]


def declaring_class(cls: type, name: str) -> type:
    """Return the class, `kind` or a base, in whose body a member was last annotated."""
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
    elif origin not in (typing.Union, UnionType):
        metadata += _nested_markers(annotation)
        return [NoneType if origin is None else origin]
    return [cls for case in inner for cls in classes_of(case, scope, metadata)]


def _nested_markers(annotation: Any) -> list[Any]:
    arguments = get_args(annotation)
    markers = (
        [marker for marker in getattr(annotation, "__metadata__", ()) if package_of(marker)]
        if arguments
        else []
    )
    return markers + [marker for argument in arguments for marker in _nested_markers(argument)]


class _Field(NamedTuple):
    name: str
    annotation: Any
    init: bool
    default: Any
    factory: Any
    alias: str | None = None


def add_dataclass_members(record: DataclassSpec, describe: DescribeMember) -> None:
    fields = _fields_of(record)
    for field in fields:
        metadata: list[Any] = [Omit] if _is_excluded(record.cls, field.name) else []
        spec = describe(field.name, field.annotation, metadata, field.default)
        member = _add_member(record, field.name, spec, metadata)
        member.alias = field.alias
        if not field.init:
            member.required = False
        elif field.factory is not MISSING:
            member.required, member.make_default = False, field.factory
        elif field.default is not MISSING:
            member.required, member.make_default = False, repeat(field.default).__next__
        else:
            _allow_absent_null(member)
    if record.rules.reading:
        _plan_call(record, [field.init for field in fields])


def _is_excluded(cls: type, name: str) -> bool:
    """A pydantic dataclass says `Omit` with `Field(exclude=True)`."""
    return getattr(getattr(cls, "__pydantic_fields__", {}).get(name), "exclude", None) is True


def _fields_of(record: DataclassSpec) -> list[_Field]:
    cls: Any = record.cls
    if not dataclasses.is_dataclass(cls):
        return list(map(_attrs_field, cls.__attrs_attrs__))
    return [
        _Field(field.name, field.type, field.init, *_default_of(record, field))
        for field in dataclasses.fields(cls)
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


def _default_of(record: DataclassSpec, field: dataclasses.Field[Any]) -> tuple[Any, Any]:
    """Return a field's default and its factory. pydantic stores them separately."""
    info = vars(record.cls).get("__pydantic_fields__", {}).get(field.name)
    if info is None:
        return field.default, field.default_factory
    config = getattr(record.cls, "__pydantic_config__", {})
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    if record.rules.reading and info.validation_alias not in (None, field.name) and not by_name:
        raise TypeError(
            f"{record.cls.__name__}.{field.name} has an alias, so pydantic would ignore its name; "
            "set validate_by_name"
        )
    if info.is_required():
        return MISSING, MISSING
    return info.default, partial(info.get_default, call_default_factory=True)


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
        member = _add_member(record, name, describe(name, annotation, metadata, MISSING), metadata)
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
