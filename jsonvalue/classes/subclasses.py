"""Writing an instance of a subclass where its base class is declared."""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from typing import Any

from jsonvalue.classes.declarations import declaring_class
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.specs import DataclassSpec, LeafSpec, TypeSpec
from jsonvalue.path import Trail


def subclass_spec(base: DataclassSpec, value: Any, at: Trail) -> TypeSpec:
    """Return the spec for writing an instance of a subclass, with all of its own members."""
    cls: Any = type(value)
    if not issubclass(cls, base.cls):
        raise base.mismatch(value, at)
    return _cached_subclass_spec(cls, base)


@lru_cache(maxsize=1024)
def _cached_subclass_spec(cls: type, base: DataclassSpec) -> TypeSpec:
    if base.rules.declared_only:
        return dataclasses.replace(base, cls=cls)
    own = describe_type(cls, base.rules)
    has_no_arguments = all(
        isinstance(spec, LeafSpec) and spec.fast_type is object for spec in base.type_arguments
    )
    if has_no_arguments or not isinstance(own, DataclassSpec):
        return own
    # An instance does not know its type arguments, so inherited members take the declared ones.
    inherited = {
        name: member
        for name, member in base.by_input_key.items()
        if declaring_class(cls, name) is declaring_class(base.cls, name)
    }
    members = [inherited.get(member.name, member) for member in own.members]
    return dataclasses.replace(own, members=members, by_input_key=own.by_input_key | inherited)
