"""Evaluating a class's annotations, which may be postponed or name what is undefined."""

from __future__ import annotations

import dataclasses
import sys
import typing
from collections import abc
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import FrameType
from typing import Any, get_args, get_origin

PostponedAnnotation = str | typing.ForwardRef

_GENERIC = (list, tuple, set, frozenset, dict, abc.Iterable, abc.Sequence, abc.Mapping)


def evaluate(reference: PostponedAnnotation, owner: Any, lenient: bool) -> Any:
    """Evaluate it as `owner` would. If `lenient`, what cannot be evaluated becomes `Undefined`."""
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
            if name and name not in local_names and (in_body or lenient):
                local_names[name] = body[name] if in_body else _stand_in(name)
            elif lenient:
                return undefined("" if "Omit" in text else text.partition("[")[0].split(".")[-1])
            else:
                remedy = "; define or import it at run time, not under TYPE_CHECKING" * bool(name)
                raise TypeError(
                    f"the annotation {text!r} cannot be evaluated: {error}{remedy}"
                ) from None


def _stand_in(name: str) -> Any:
    """The names of `typing` and `collections.abc` mean what they always do."""
    if name in abc.__all__ or name in typing.__all__:
        return getattr(abc if name in abc.__all__ else typing, name)
    return typing if name == "typing" else undefined(name)


class _SelfReturning(type):
    """Makes subscripts and calls of a class return the class itself, and attributes one like it."""

    def __getitem__(cls, arguments: object) -> type:
        return cls

    def __call__(cls, *arguments: object, **keywords: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return undefined(name)


class Undefined(metaclass=_SelfReturning):
    """Stands for a name that is undefined at run time, such as a `TYPE_CHECKING` import."""


@lru_cache(maxsize=1024)
def undefined(name: str) -> type:
    """Return the subclass of `Undefined` that has this name."""
    return _SelfReturning(name, (Undefined,), {})


def is_undefined(part: object) -> bool:
    return isinstance(part, _SelfReturning)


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


def is_alias(origin: Any) -> bool:
    """It compares names, because typing_extensions has its own version of the class."""
    return type(origin).__name__ == "TypeAliasType"


def annotations_of(cls: type) -> dict[str, Any]:
    """Return those in the body of a class, even with undefined names in them."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        return get_annotations(cls, format=Format.FORWARDREF)
    annotations = vars(cls).get("__annotations__")
    return annotations if isinstance(annotations, dict) else {}


def parts_of(annotation: Any, owner: Any) -> Iterator[Any]:
    """Yield each class, marker and type variable that an annotation names, at any depth."""
    pending, seen = [(annotation, owner)], set()
    while pending:
        part, scope = pending.pop()
        origin = get_origin(part) or part
        if isinstance(part, PostponedAnnotation) or is_alias(origin):
            key = repr(part), id(scope)
            if key in seen:
                continue
            seen.add(key)
        if isinstance(part, PostponedAnnotation):
            pending.append((evaluate(part, scope, lenient=True), scope))
        elif origin is typing.Annotated:
            yield from (marker for marker in part.__metadata__ if not isinstance(marker, str))
            pending.append((part.__origin__, scope))
        elif isinstance(part, typing.NewType):
            pending.append((part.__supertype__, scope))
        elif origin is not typing.Literal:
            pending += [(argument, scope) for argument in get_args(part)]
            if is_alias(origin):
                pending.append((_value_of(origin), origin))
            else:
                yield origin
            # A bare `list` means `list[Any]`.
            if origin in _GENERIC and not get_args(part):
                yield Any


def _value_of(alias: Any) -> Any:
    try:
        return alias.__value__
    except NameError as error:
        return undefined(error.name or "")


def member_annotations(cls: type) -> Iterator[tuple[str, Any, type]]:
    """Yield the name, the annotation and the declaring class of each member."""
    names = field_names(cls)
    for base in cls.__mro__:
        for name, annotation in annotations_of(base).items():
            if name in names:
                yield name, annotation, base
    for field in getattr(cls, "__attrs_attrs__", ()):
        if not isinstance(field.type, str):
            yield field.name, field.type or Any, cls


def field_names(cls: Any) -> tuple[str, ...]:
    """Return the members of a dataclass, attrs class, Struct, NamedTuple or TypedDict."""
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    if hasattr(cls, "__attrs_attrs__"):
        return tuple(field.name for field in cls.__attrs_attrs__)
    if issubclass(cls, dict) and hasattr(cls, "__required_keys__"):
        return tuple(annotations_of(cls))
    return tuple(getattr(cls, "_fields" if issubclass(cls, tuple) else "__struct_fields__", ()))
