"""From an annotation to its description."""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections import Counter, OrderedDict, abc, defaultdict, deque
from collections.abc import Callable
from functools import lru_cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from jsonvalue.classes import records
from jsonvalue.classes.choices import enum_leaf, literal_leaf
from jsonvalue.classes.constraints import is_pydantic_field
from jsonvalue.classes.converters import classes_of, custom_for
from jsonvalue.classes.enforcement import constrain, enforced
from jsonvalue.classes.keys import key_leaf
from jsonvalue.classes.leaves import anything, leaf_for, or_nat, subclass_of
from jsonvalue.classes.lookalikes import refuse_lookalikes
from jsonvalue.classes.markers import Converter, Rename
from jsonvalue.classes.scopes import Reference, Scope, bases_of, declarer, is_alias, qualifier_of
from jsonvalue.classes.shapes import (
    Admits,
    ArrayOf,
    Instance,
    Keyed,
    Leaf,
    MapOf,
    OneOf,
    Record,
    Rules,
    Shape,
    TupleOf,
    cases_of,
    with_article,
)
from jsonvalue.classes.unions import Chooser
from jsonvalue.errors import WriteError
from jsonvalue.value.from_python import ARRAY_LIKE, is_plain_dataclass

_ARRAYS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    deque: deque,
}
_MAPS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dict),
    OrderedDict: OrderedDict,
}
_STREAMS = (abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)
_MOST_OF_ONE_CLASS = 1000


class Unsupported(TypeError):
    """An error that already names its member."""


def describe_type(annotation: Any, rules: Rules) -> Shape:
    """Describe a type, or raise TypeError with the member that cannot be converted."""
    try:
        hash(annotation)
    except TypeError:
        return _Describer(rules).root(annotation)
    # Unions in another order are equal, but the order breaks ties.
    return _described(annotation, rules, "" if isinstance(annotation, type) else repr(annotation))


@lru_cache(maxsize=1024)
def _described(annotation: Any, rules: Rules, spelling: str) -> Shape:
    return _Describer(rules).root(annotation)


class _Describer:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._any = anything(rules)
        # A shape is entered here before its parts are described, which is what ends a recursion.
        self._known: dict[Any, Shape] = {}
        self._scopes: dict[Any, Scope] = {}
        self._uses = Counter[type]()
        # The member that is being described, as the start of an error message.
        self._place = ""
        self._unions: list[tuple[str, OneOf]] = []
        # Classes wait here for their members, so that a long chain of them needs no deep stack.
        self._unfilled: list[tuple[str, Callable[[], None]]] = []

    def root(self, annotation: Any) -> Shape:
        try:
            shape = self._declared(annotation, Scope(), None)
            while self._unfilled:
                place, fill = self._unfilled.pop()
                try:
                    fill()
                except TypeError as error:
                    raise _placed(place, error) from None
        except TypeError as error:
            raise TypeError(str(error)) from None
        except RecursionError:
            reason = f"{self._place}the type stands for itself without end"
            raise (WriteError if self._rules.tentative else TypeError)(reason) from None
        for place, union in self._unions:
            refuse_lookalikes(union, place, self._rules)
        return shape

    def _declared(self, annotation: Any, scope: Scope, notes: list[Any] | None) -> Shape:
        """Describe a type. A member's `Rename` and qualifiers are added to `notes`."""
        try:
            return self._shape(annotation, scope, notes)
        # An alias or a bound is evaluated only when it is looked at.
        except (TypeError, NameError) as error:
            if self._rules.tentative:
                return self._any
            raise _placed(self._place, error) from None

    def _shape(self, annotation: Any, scope: Scope, notes: list[Any] | None) -> Shape:
        if isinstance(annotation, Reference):
            return self._shape(scope.evaluate(annotation, self._rules.tentative), scope, notes)
        if annotation in (Any, object, typing.Final):
            return self._any
        if isinstance(annotation, TypeVar):
            return scope.variables.get(annotation) or self._unbound(annotation, scope)
        if isinstance(annotation, typing.NewType):
            return self._shape(annotation.__supertype__, scope, notes)
        if annotation is None or annotation is typing.LiteralString:
            annotation = NoneType if annotation is None else str
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is typing.Annotated:
            return self._annotated(arguments[0], arguments[1:], scope, notes)
        if qualifier := qualifier_of(annotation):
            if notes is not None:
                notes.append(qualifier)
            return self._shape(arguments[0], scope, notes)
        if origin in (typing.Union, UnionType):
            return self._union([self._declared(case, scope, notes) for case in arguments])
        if origin is typing.Literal:
            return self._literal(arguments)
        kind: Any = origin or annotation
        if is_alias(kind):
            return self._shape(kind.__value__, self._scope(kind, arguments, scope), notes)
        if not isinstance(kind, type) or getattr(annotation, "__unpacked__", False):
            raise TypeError(f"{annotation!r} is not a type that JSON can hold")
        unreadable = kind in _STREAMS or (kind is defaultdict and self._rules.tentative)
        if kind in _ARRAYS or kind in _MAPS or kind is tuple or unreadable:
            return self._known.get((id(annotation), scope)) or self._container(annotation, scope)
        return self._class(kind, arguments, scope)

    def _once(self, key: Any, make: Callable[[], Shape]) -> Shape:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _literal(self, values: tuple[Any, ...]) -> Shape:
        if None in values:
            others = tuple(value for value in values if value is not None)
            return self._or_null([self._literal(others)] if others else [])
        key = (typing.Literal, values, *map(type, values))
        return self._once(key, lambda: literal_leaf(values, self._rules))

    def _unbound(self, variable: Any, outer: Scope) -> Shape:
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
        scope = self._scopes.setdefault(variable, Scope(variable))
        return self._union([self._declared(case, scope, None) for case in cases])

    def _scope(self, owner: Any, arguments: tuple[Any, ...], outer: Scope) -> Scope:
        shapes = tuple(self._declared(argument, outer, None) for argument in arguments)
        variables = dict(zip(getattr(owner, "__parameters__", ()), shapes, strict=False))
        return self._scopes.setdefault((owner, shapes), Scope(owner, variables))

    def _annotated(
        self, inner: Any, marks: tuple[Any, ...], scope: Scope, notes: list[Any] | None
    ) -> Shape:
        renames = [mark for mark in marks if isinstance(mark, Rename)]
        if renames and notes is None:
            raise TypeError("Rename belongs on a member of a dataclass or a TypedDict")
        converters = [mark for mark in marks if isinstance(mark, Converter)]
        if converters:
            inside: list[Any] = []
            declared = classes_of(inner, scope, inside)
            if enforced(inside, scope.owner, self._rules):
                raise TypeError("a constraint under a Converter is not enforced; put it beside it")
            if notes is not None:
                notes += inside
            wire = self._declared(converters[-1].wire, scope, None)
            custom = custom_for(converters[-1], wire, declared, self._rules)
            shape = self._or_null([custom]) if NoneType in declared else custom
        else:
            shape = self._declared(inner, scope, notes)
        if notes is not None:
            notes += renames
        return self._constrained(shape, marks, scope)

    def _constrained(self, shape: Shape, marks: tuple[Any, ...], scope: Scope) -> Shape:
        """Constrain each case but null. Classes stay in one union, which tells them apart."""
        constraints = enforced(marks, scope.owner, self._rules)
        if not constraints:
            return shape
        cases = cases_of(shape)
        if any(isinstance(case, Record) for case in cases):
            leaves = [case for case in cases if isinstance(case, Leaf)]
            cases = [self._union([case for case in cases if case not in leaves]), *leaves]

        def narrowed(case: Shape) -> Shape:
            make = partial(constrain, case, constraints, self._rules)
            # The same shape each time, by which a recursive generic class is known again.
            is_hashable = all(isinstance(one.bound, abc.Hashable) for one in constraints)
            return self._once((case, constraints), make) if is_hashable else make()

        null = self._known.get(NoneType)
        return self._union([case if case is null else narrowed(case) for case in cases])

    def _or_null(self, cases: list[Shape]) -> Shape:
        return self._union([*cases, self._class(NoneType, (), Scope())])

    def _or_nat(self, case: Shape) -> Shape:
        if not (isinstance(case, Leaf) and case.temporal):
            return case
        wider = self._once((or_nat, case), partial(or_nat, case))
        return self._known.setdefault((or_nat, wider), wider)

    def _union(self, given: list[Shape]) -> Shape:
        cases = [case for shape in given for case in cases_of(shape)]
        if not self._rules.reading and self._known.get(NoneType) in cases:
            cases = list(map(self._or_nat, cases))
        cases = list(dict.fromkeys(cases))
        if len(cases) == 1:
            return cases[0]

        def make() -> OneOf:
            label = " or ".join(dict.fromkeys(case.label for case in cases))
            union = OneOf(label, lambda kind: any(case.admits(kind) for case in cases), cases)
            union.choose = Chooser(union, self._rules).choose
            self._unions.append((self._place, union))
            return union

        return self._once(tuple(cases), make)

    def _container(self, annotation: Any, scope: Scope) -> Shape:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        key, rules = (id(annotation), scope), self._rules
        if issubclass(origin, abc.Mapping):
            if len(arguments) not in (0, 2):
                raise TypeError(f"{annotation!r} needs a type for its keys and one for its values")
            keys, items = arguments or (Any, Any)
            admits = subclass_of(dict if rules.reading or rules.tentative else abc.Mapping)
            table = MapOf("an object", admits, _MAPS[origin] if rules.reading else dict)
            table.key = key_leaf(self._declared(keys, scope, None), rules)
            self._known[key] = table
            table.item = self._declared(items, scope, None)
            return table
        if origin is tuple and hasattr(annotation, "__args__") and arguments[1:] != (Ellipsis,):
            fixed = self._known[key] = self._tuple(tuple, len(arguments), len(arguments))
            fixed.items += [self._declared(item, scope, None) for item in arguments]
            return fixed
        if origin in _STREAMS and not rules.tentative:
            raise TypeError(f"{origin.__name__} cannot be read back; declare it as Iterable")
        build = _ARRAYS.get(origin, tuple) if rules.reading else list
        array = self._known[key] = ArrayOf("an array", self._array_like(origin), build)
        array.item = self._declared(arguments[0] if arguments else Any, scope, None)
        return array

    def _array_like(self, declared: type) -> Admits:
        if self._rules.reading:
            return subclass_of(list)
        if self._rules.tentative:
            return {list, tuple, set, frozenset, declared}.__contains__
        return subclass_of(*ARRAY_LIKE, abc.Sequence, but=(str, bytes, bytearray, memoryview))

    def _tuple(self, kind: type, least: int, most: int) -> TupleOf:
        size = str(most) if least == most else f"{least} to {most}"
        admits = subclass_of(list) if self._rules.reading else subclass_of(tuple, list)
        return TupleOf(f"an array of {size}", admits, kind, least)

    def _class(self, kind: Any, arguments: tuple[Any, ...], outer: Scope) -> Shape:
        rules = self._rules
        if issubclass(kind, enum.Enum):
            return self._once(kind, lambda: enum_leaf(kind, rules))
        if leaf := self._known.get(kind) or leaf_for(kind, rules):
            return self._known.setdefault(kind, leaf)
        is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
        is_keyed = issubclass(kind, dict) and hasattr(kind, "__required_keys__")
        if not (is_named_tuple or is_keyed or is_plain_dataclass(kind)):
            raise TypeError(f"{kind.__name__} has no JSON form; give it a Converter in Annotated")
        scope = self._scope(kind, arguments, outer)
        if scope in self._known:
            return self._known[scope]
        self._uses[kind] += 1
        if self._uses[kind] > _MOST_OF_ONE_CLASS:
            raise TypeError(f"{kind.__name__} holds itself with ever new type arguments")
        member = partial(self._member, kind, self._lineage(kind, scope))
        shape: Shape
        label = f"an object for {kind.__name__}" if rules.reading else with_article(kind.__name__)
        admits = subclass_of(dict if rules.reading or is_keyed else kind)
        if is_named_tuple:
            most = len(kind._fields)
            shape = self._tuple(kind, most - len(kind._field_defaults) * rules.reading, most)
            fill = partial(records.fill_named_tuple, shape, member)
        elif is_keyed:
            shape = Keyed(label, admits, kind, rules)
            shape.extra = self._any
            fill = partial(records.fill_keyed, shape, member)
        else:
            shape = Instance(label, admits, kind, rules, arguments=(*scope.variables.values(),))
            fill = partial(records.fill_instance, shape, member)
        self._known[scope] = shape
        self._unfilled.append((self._place, fill))
        return shape

    def _member(
        self,
        kind: type,
        scopes: dict[type, Scope],
        name: str,
        annotation: Any,
        notes: list[Any] | None,
        default: object,
    ) -> Shape:
        self._place = f"{kind.__name__}.{name}: "
        scope = scopes[declarer(kind, name)]
        shape = self._declared(annotation, scope, notes)
        if is_pydantic_field(default):
            shape = self._constrained(shape, (default,), scope)
        return self._or_null([shape]) if default is None else shape

    def _lineage(self, kind: type, scope: Scope) -> dict[type, Scope]:
        """Return the scope of a class and of each base, with the arguments that it was given."""
        scopes = {base: Scope(base) for base in kind.__mro__}
        for base in reversed(bases_of(kind)):
            origin = get_origin(base) or base
            if dataclasses.is_dataclass(origin) or issubclass(origin, dict | tuple):
                scopes |= self._lineage(origin, self._scope(origin, get_args(base), scope))
        return scopes | {kind: scope}


def _placed(place: str, error: Exception) -> Unsupported:
    return error if isinstance(error, Unsupported) else Unsupported(f"{place}{error}")
