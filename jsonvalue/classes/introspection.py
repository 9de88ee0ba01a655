"""Building the spec of an annotation. Start at `describe_type`."""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections import Counter, OrderedDict, abc, defaultdict, deque
from collections.abc import Callable
from functools import lru_cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from jsonvalue.classes.constraints import constrain, constraints_to_enforce
from jsonvalue.classes.converters import converter_spec, declared_model_spec, serializer_spec
from jsonvalue.classes.declarations import (
    AnnotationScope,
    add_dataclass_members,
    add_named_tuple_items,
    add_typed_dict_members,
    bases_of,
    classes_of,
    declaring_class,
    qualifier_of,
)
from jsonvalue.classes.leaves import (
    any_leaf,
    enum_leaf,
    key_leaf,
    leaf_for,
    literal_leaf,
    or_missing,
    refusing_leaf,
    subclass_of,
    undefined_leaf,
)
from jsonvalue.classes.markers import Converter, Rename
from jsonvalue.classes.models import ModelSpec, model_spec
from jsonvalue.classes.specs import (
    AcceptsClass,
    ArraySpec,
    ConversionRules,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    RecordSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    UnionSpec,
    cases_of,
    with_article,
)
from jsonvalue.classes.unions import CaseChooser, refuse_ambiguous
from jsonvalue.errors import WriteError
from jsonvalue.value.absent import absent_value_of
from jsonvalue.value.annotations import (
    PostponedAnnotation,
    is_alias,
    is_undefined,
    parts_of,
    undefined,
)
from jsonvalue.value.from_python import ARRAY_LIKE, is_plain_attrs_class, is_plain_dataclass
from jsonvalue.value.libraries import derives_from, is_numpy_array, is_pydantic_model, is_struct
from jsonvalue.value.omission import (
    has_own_mark,
    is_mark,
    is_omit,
    is_pydantic_field,
    is_serializer,
    unreadable,
)
from jsonvalue.value.tagged_unions import with_cases_joined

_ARRAYS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    deque: deque,
}
_MAPS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dict),
    OrderedDict: OrderedDict,
    Counter: Counter,
    defaultdict: defaultdict,
}
# The types of values from which a defaultdict's factory can be told.
_FACTORIES = (list, set, dict, deque, Counter, int, float, str, bool)
_STREAMS = (abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)
_MAX_SPECS_PER_CLASS = 1000


class _UnsupportedType(TypeError):
    """A type cannot be converted, and the message already names the member."""


def describe_type(annotation: Any, rules: ConversionRules) -> TypeSpec:
    """Return the spec of a type, or raise TypeError naming the member that is unsupported."""
    try:
        hash(annotation)
    except TypeError:
        return _SpecBuilder(rules).root(annotation)
    # The repr is part of the cache key: `A | B` equals `B | A`, but the order breaks ties.
    return _cached_spec(annotation, rules, "" if isinstance(annotation, type) else repr(annotation))


@lru_cache(maxsize=1024)
def _cached_spec(annotation: Any, rules: ConversionRules, spelling: str) -> TypeSpec:
    return _SpecBuilder(rules).root(annotation)


class _SpecBuilder:
    def __init__(self, rules: ConversionRules) -> None:
        self._rules = rules
        self._any = any_leaf(rules)
        # A spec is registered here before its children are built, so that recursive types end.
        self._specs: dict[Any, TypeSpec] = {}
        self._scopes: dict[Any, AnnotationScope] = {}
        self._spec_counts = Counter[type]()
        # The member that is being described, as the start of an error message.
        self._error_prefix = ""
        self._unions: list[tuple[str, UnionSpec]] = []
        # Classes whose members are still to be described. Recursing could overflow the stack.
        self._pending: list[tuple[str, Callable[[], None]]] = []

    def root(self, annotation: Any) -> TypeSpec:
        try:
            spec = self._describe(annotation, AnnotationScope(), None)
            while self._pending:
                prefix, add_members = self._pending.pop()
                try:
                    add_members()
                except TypeError as error:
                    raise _with_prefix(prefix, error) from None
        except TypeError as error:
            raise TypeError(str(error)) from None
        except RecursionError:
            reason = f"{self._error_prefix}the type refers to itself endlessly"
            raise (WriteError if self._rules.lenient else TypeError)(reason) from None
        for prefix, union in self._unions:
            refuse_ambiguous(union, prefix, self._rules)
        return spec

    def _describe(
        self, annotation: Any, scope: AnnotationScope, metadata: list[Any] | None
    ) -> TypeSpec:
        """Describe a type. For a member, its markers and qualifiers are added to `metadata`."""
        try:
            return self._dispatch(annotation, scope, metadata)
        # NameError, because aliases and bounds are evaluated lazily.
        except (TypeError, NameError) as error:
            if not self._rules.lenient:
                raise _with_prefix(self._error_prefix, error) from None
            if any(map(_is_lost_under_any, parts_of(annotation, scope.owner))):
                return refusing_leaf(
                    f"{self._error_prefix}a mark such as Omit would be lost: {error}"
                )
            return (
                self._undefined([undefined("")], metadata)
                if type(error) is NameError
                else self._any
            )

    def _undefined(self, cases: list[type], metadata: list[Any] | None) -> TypeSpec:
        return undefined_leaf(self._error_prefix.removesuffix(": "), cases, metadata is not None)

    def _dispatch(
        self, annotation: Any, scope: AnnotationScope, metadata: list[Any] | None
    ) -> TypeSpec:
        if isinstance(annotation, PostponedAnnotation):
            return self._dispatch(scope.evaluate(annotation, self._rules.lenient), scope, metadata)
        if annotation in (Any, object, typing.Final):
            return self._any
        if is_undefined(annotation):
            return self._undefined([annotation], metadata)
        if isinstance(annotation, dataclasses.InitVar) or annotation is dataclasses.InitVar:
            return self._init_var(
                Any if isinstance(annotation, type) else annotation.type, scope, metadata
            )
        if isinstance(annotation, TypeVar):
            return scope.variables.get(annotation) or self._unbound_variable(annotation, scope)
        if isinstance(annotation, typing.NewType):
            return self._dispatch(annotation.__supertype__, scope, metadata)
        if annotation is None or annotation is typing.LiteralString:
            annotation = NoneType if annotation is None else str
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is typing.Annotated:
            return self._annotated(arguments[0], arguments[1:], scope, metadata)
        if qualifier := qualifier_of(annotation):
            if metadata is not None:
                metadata.append(qualifier)
            return self._dispatch(arguments[0], scope, metadata)
        if origin in (typing.Union, UnionType):
            return self._cases(with_cases_joined(arguments), scope, metadata)
        if origin is typing.Literal:
            return self._literal(arguments)
        cls: Any = origin or annotation
        if is_alias(cls):
            return self._dispatch(cls.__value__, self._scope(cls, arguments, scope), metadata)
        if not isinstance(cls, type) or getattr(annotation, "__unpacked__", False):
            raise TypeError(f"{annotation!r} is not a type that JSON can hold")
        if arguments and derives_from(cls, "sqlalchemy.orm", "Mapped"):
            return self._dispatch(arguments[0], scope, metadata)
        if absent_value_of(cls) is not None:
            raise TypeError(f"{cls.__name__} belongs in the union of a member of a dataclass")
        if cls in _ARRAYS or cls in _MAPS or cls is tuple or cls in _STREAMS:
            return self._specs.get((id(annotation), scope)) or self._container(annotation, scope)
        return self._class(cls, arguments, scope)

    def _cases(
        self, cases: abc.Iterable[Any], scope: AnnotationScope, metadata: list[Any] | None
    ) -> TypeSpec:
        specs, unknown = [], []
        for case in cases:
            if isinstance(case, PostponedAnnotation):
                case = scope.evaluate(case, self._rules.lenient)
            if is_undefined(case):
                unknown.append(case)
            elif metadata is not None and (absent := absent_value_of(case)) is not None:
                metadata.append(absent)
            else:
                specs.append(self._describe(case, scope, metadata))
        return self._union([*specs, self._undefined(unknown, metadata)] if unknown else specs)

    def _init_var(self, inner: Any, scope: AnnotationScope, metadata: list[Any] | None) -> TypeSpec:
        try:
            return self._describe(inner, scope, metadata)
        except TypeError:
            # Such as a connection, which only Python code can pass.
            return LeafSpec("no such key", subclass_of(), lambda raw, at: raw)

    def _cached(self, key: Any, make: Callable[[], TypeSpec]) -> TypeSpec:
        if key not in self._specs:
            self._specs[key] = make()
        return self._specs[key]

    def _literal(self, values: tuple[Any, ...]) -> TypeSpec:
        if None in values:
            others = tuple(value for value in values if value is not None)
            return self._or_null([self._literal(others)] if others else [])
        key = (typing.Literal, values, *map(type, values))
        return self._cached(key, lambda: literal_leaf(values, self._rules))

    def _unbound_variable(self, variable: Any, outer: AnnotationScope) -> TypeSpec:
        owner: Any = outer.owner
        is_generic = typing.is_typeddict(owner) and typing.Generic in owner.__mro__
        if is_generic and "__orig_bases__" not in vars(owner):
            raise TypeError(
                f"Python 3.11 forgets what a base's {variable} stands for; "
                "use the TypedDict of typing_extensions"
            )
        cases = variable.__constraints__ or [variable.__bound__ or Any]
        if hasattr(variable, "has_default") and variable.has_default():
            cases = [variable.__default__]
        scope = self._scopes.setdefault(variable, AnnotationScope(variable))
        return self._union([self._describe(case, scope, None) for case in cases])

    def _scope(
        self, owner: Any, arguments: tuple[Any, ...], outer: AnnotationScope
    ) -> AnnotationScope:
        specs = tuple(self._describe(argument, outer, None) for argument in arguments)
        variables = dict(zip(getattr(owner, "__parameters__", ()), specs, strict=False))
        return self._scopes.setdefault((owner, specs), AnnotationScope(owner, variables))

    def _annotated(
        self,
        inner: Any,
        markers: tuple[Any, ...],
        scope: AnnotationScope,
        metadata: list[Any] | None,
    ) -> TypeSpec:
        of_member = [marker for marker in markers if isinstance(marker, Rename) or is_omit(marker)]
        if unknown := next(filter(is_undefined, markers), None):
            if metadata is not None:
                metadata += of_member
            return refusing_leaf(unreadable(self._error_prefix.removesuffix(": "), unknown))
        if of_member and metadata is None:
            name = "Rename" if isinstance(of_member[0], Rename) else "Omit"
            raise TypeError(f"{name} belongs on a member of a dataclass or a TypedDict")
        converters = [marker for marker in markers if isinstance(marker, Converter)]
        if converters:
            inside: list[Any] = []
            declared = classes_of(inner, scope, inside)
            if constraints_to_enforce(inside, scope.owner, self._rules):
                raise TypeError("a constraint under a Converter is not enforced; put it beside it")
            if metadata is not None:
                metadata += inside
            wire = self._describe(converters[-1].wire, scope, None)
            custom = converter_spec(converters[-1], wire, declared, self._rules)
            spec = self._or_null([custom]) if NoneType in declared else custom
        else:
            spec = self._describe(inner, scope, metadata)
        if metadata is not None:
            metadata += [*of_member, *filter(is_pydantic_field, markers)]
        serializers = tuple(filter(is_serializer, markers))
        if serializers and not (converters or self._rules.reading):
            masked = typing.Annotated[(inner, *serializers)]
            # Case by case, since null is exempt from constraints.
            return self._union([self._masked(c, masked, markers, scope) for c in cases_of(spec)])
        return self._constrained(spec, markers, scope)

    def _masked(
        self, case: TypeSpec, annotation: Any, markers: tuple[Any, ...], scope: AnnotationScope
    ) -> TypeSpec:
        spec = serializer_spec(annotation, case, self._any, self._rules)
        return (
            spec if case is self._specs.get(NoneType) else self._constrained(spec, markers, scope)
        )

    def _constrained(
        self, spec: TypeSpec, markers: tuple[Any, ...], scope: AnnotationScope
    ) -> TypeSpec:
        """Constrain each case except null. Records stay in one union, to be told apart."""
        constraints = constraints_to_enforce(markers, scope.owner, self._rules)
        if not constraints:
            return spec
        cases = cases_of(spec)
        if any(isinstance(case, RecordSpec) for case in cases):
            leaves = [case for case in cases if isinstance(case, LeafSpec)]
            cases = [self._union([case for case in cases if case not in leaves]), *leaves]

        def constrained(case: TypeSpec) -> TypeSpec:
            make = partial(constrain, case, constraints, self._rules)
            # Cached, because a recursive generic class is recognised by its arguments' specs.
            is_hashable = all(isinstance(one.bound, abc.Hashable) for one in constraints)
            return self._cached((case, constraints), make) if is_hashable else make()

        null = self._specs.get(NoneType)
        return self._union([case if case is null else constrained(case) for case in cases])

    def _or_null(self, cases: list[TypeSpec]) -> TypeSpec:
        return self._union([*cases, self._class(NoneType, (), AnnotationScope())])

    def _or_missing(self, case: TypeSpec) -> TypeSpec:
        if type(case) is not LeafSpec or case.fast_type in (NoneType, object):
            return case
        if self._rules.lenient and not case.is_temporal:
            return case
        wider = self._cached((or_missing, case), partial(or_missing, case, self._rules))
        return self._specs.setdefault((or_missing, wider), wider)

    def _models_joined(self, cases: list[TypeSpec]) -> list[TypeSpec]:
        """Make one case of the models of each library, which then chooses by its own rules."""
        for is_of_library in (is_pydantic_model, is_struct):
            models = [c for c in cases if isinstance(c, ModelSpec) and is_of_library(c.cls)]
            if len(models) > 1:
                annotations = tuple(dict.fromkeys(a for m in models for a in m.annotations))
                joined = self._cached(annotations, partial(model_spec, annotations, self._rules))
                cases = [joined if case in models else case for case in cases]
        return cases

    def _union(self, given: list[TypeSpec]) -> TypeSpec:
        cases = [case for spec in given for case in cases_of(spec)]
        if self._rules.reading:
            cases = self._models_joined(cases)
        elif self._specs.get(NoneType) in cases:
            cases = list(map(self._or_missing, cases))
        cases = list(dict.fromkeys(cases))
        if len(cases) == 1:
            return cases[0]

        def make() -> UnionSpec:
            label = " or ".join(dict.fromkeys(case.label for case in cases))
            union = UnionSpec(label, lambda cls: any(case.accepts(cls) for case in cases), cases)
            union.choose = CaseChooser(union, self._rules).choose
            self._unions.append((self._error_prefix, union))
            return union

        return self._cached(tuple(cases), make)

    def _container(self, annotation: Any, scope: AnnotationScope) -> TypeSpec:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        key, rules = (id(annotation), scope), self._rules
        if issubclass(origin, abc.Mapping):
            if origin is Counter:
                arguments = (*(arguments or [Any]), int)
            if len(arguments) not in (0, 2):
                raise TypeError(f"{annotation!r} needs a type for its keys and one for its values")
            keys, items = arguments or (Any, Any)
            accepts = subclass_of(dict if rules.reading or rules.lenient else abc.Mapping)
            key_spec = key_leaf(self._describe(keys, scope, None), rules)
            make = _MAPS[origin] if rules.reading else dict
            if make is defaultdict:
                factory = get_origin(items) or items
                make = partial(defaultdict, factory if factory in _FACTORIES else None)
            mapping = self._specs[key] = MapSpec("an object", accepts, make, key_spec)
            mapping.item = self._describe(items, scope, None)
            return mapping
        if origin is tuple and hasattr(annotation, "__args__") and arguments[1:] != (Ellipsis,):
            fixed = self._specs[key] = self._tuple(tuple, len(arguments), len(arguments))
            fixed.items += [self._describe(item, scope, None) for item in arguments]
            return fixed
        if origin in _STREAMS and not (rules.lenient or rules.stream_spec):
            raise TypeError(f"{origin.__name__} cannot be read back; declare it as Iterable")
        build = _ARRAYS.get(origin, tuple) if rules.reading else list
        array = self._specs[key] = ArraySpec("an array", self._array_like(origin), build)
        array.item = self._describe(arguments[0] if arguments else Any, scope, None)
        if rules.stream_spec and origin in (*_STREAMS, abc.Iterable):
            self._specs[key] = self._union([array, rules.stream_spec(array)])
        return self._specs[key]

    def _array_like(self, declared: type) -> AcceptsClass:
        if self._rules.reading:
            return subclass_of(list)
        if self._rules.lenient:
            return {list, tuple, set, frozenset, declared}.__contains__
        refused = (abc.Iterator,) if self._rules.declared_only else ()
        is_sequence = subclass_of(
            *ARRAY_LIKE, abc.Sequence, but=(str, bytes, bytearray, memoryview, *refused)
        )
        return lambda cls: is_sequence(cls) or is_numpy_array(cls)

    def _tuple(self, cls: type, min_length: int, max_length: int) -> TupleSpec:
        size = str(max_length) if min_length == max_length else f"{min_length} to {max_length}"
        accepts = subclass_of(list) if self._rules.reading else subclass_of(tuple, list)
        return TupleSpec(f"an array of {size}", accepts, cls, min_length)

    def _class(self, cls: Any, arguments: tuple[Any, ...], outer: AnnotationScope) -> TypeSpec:
        rules = self._rules
        if issubclass(cls, enum.Enum):
            return self._cached(cls, lambda: enum_leaf(cls, rules))
        if leaf := self._specs.get(cls) or leaf_for(cls, rules):
            return self._specs.setdefault(cls, leaf)
        is_named_tuple = issubclass(cls, tuple) and hasattr(cls, "_fields")
        is_typed_dict = issubclass(cls, dict) and hasattr(cls, "__required_keys__")
        if (is_pydantic_model(cls) or is_struct(cls)) and not rules.lenient:
            return self._model(cls[arguments] if arguments else cls, outer)
        if is_pydantic_model(cls):
            return self._cached(cls, partial(declared_model_spec, cls, self._any, rules))
        # For `serialize`, one inside another class is left for the caller's `default` to see first.
        is_attrs = is_plain_attrs_class(cls) and not (rules.lenient and self._spec_counts)
        # `serialize` writes a dataclass that is a Mapping by its items.
        is_mapping = issubclass(cls, abc.Mapping) and dataclasses.is_dataclass(cls)
        is_dataclass = is_plain_dataclass(cls) or (is_mapping and not rules.lenient)
        if not (is_named_tuple or is_typed_dict or is_attrs or is_dataclass):
            raise TypeError(f"{cls.__name__} has no JSON form; give it a Converter in Annotated")
        scope = self._scope(cls, arguments, outer)
        if scope in self._specs:
            return self._specs[scope]
        self._spec_counts[cls] += 1
        if self._spec_counts[cls] > _MAX_SPECS_PER_CLASS:
            raise TypeError(f"{cls.__name__} contains itself with endlessly many type arguments")
        member = partial(self._member, cls, self._scopes_of_bases(cls, scope))
        spec: TypeSpec
        label = f"an object for {cls.__name__}" if rules.reading else with_article(cls.__name__)
        accepts = subclass_of(dict if rules.reading or is_typed_dict else cls)
        if is_named_tuple:
            max_length = len(cls._fields)
            spec = self._tuple(
                cls, max_length - len(cls._field_defaults) * rules.reading, max_length
            )
            add_members = partial(add_named_tuple_items, spec, member)
        elif is_typed_dict:
            spec = TypedDictSpec(label, accepts, cls, rules, extra=self._any)
            add_members = partial(add_typed_dict_members, spec, member)
        else:
            spec = DataclassSpec(
                label, accepts, cls, rules, type_arguments=(*scope.variables.values(),)
            )
            add_members = partial(add_dataclass_members, spec, member)
        self._specs[scope] = spec
        self._pending.append((self._error_prefix, add_members))
        return spec

    def _model(self, annotation: Any, scope: AnnotationScope) -> TypeSpec:
        if scope.variables.keys() & getattr(annotation, "__parameters__", ()):
            raise TypeError(f"{annotation!r} cannot take its type arguments from another class")
        return self._cached((annotation,), partial(model_spec, (annotation,), self._rules))

    def _member(
        self,
        cls: type,
        scopes: dict[type, AnnotationScope],
        name: str,
        annotation: Any,
        metadata: list[Any] | None,
        default: object,
    ) -> TypeSpec:
        self._error_prefix = f"{cls.__name__}.{name}: "
        scope = scopes[declaring_class(cls, name)]
        spec = self._describe(annotation, scope, metadata)
        if is_pydantic_field(default):
            spec = self._constrained(spec, (default,), scope)
        is_null = (default.default if is_pydantic_field(default) else default) is None  # type: ignore[attr-defined]
        return self._or_null([spec]) if is_null else spec

    def _scopes_of_bases(self, cls: type, scope: AnnotationScope) -> dict[type, AnnotationScope]:
        """Return the scope of a class and of each base, with the arguments that it was given."""
        scopes = {base: AnnotationScope(base) for base in cls.__mro__}
        for base in reversed(bases_of(cls)):
            origin = get_origin(base) or base
            has_fields = dataclasses.is_dataclass(origin) or is_plain_attrs_class(origin)
            if has_fields or issubclass(origin, dict | tuple):
                scopes |= self._scopes_of_bases(origin, self._scope(origin, get_args(base), scope))
        return scopes | {cls: scope}


def _is_lost_under_any(part: Any) -> bool:
    """A dataclass carries its marks with it, but an instance of a TypedDict is a plain dict."""
    is_typed_dict = isinstance(part, type) and issubclass(part, dict) and has_own_mark(part)
    return is_typed_dict or is_mark(part)


def _with_prefix(prefix: str, error: Exception) -> _UnsupportedType:
    return error if isinstance(error, _UnsupportedType) else _UnsupportedType(f"{prefix}{error}")
