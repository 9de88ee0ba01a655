"""What a JSON Schema allows beyond its types. A provider reads such a value as a `JsonValue`.

Types that said all of this would be unions of nearly everything, and of no use to an editor.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

from jsonvalue.schema.model import Scalar, Type
from jsonvalue.schema.queries import member_for, members_of
from jsonvalue.value.tree import Tree


@dataclass(frozen=True)
class Leeway:
    """Stored pickles hold these fields by name."""

    # Classes and collections whose schema has `properties` or `items`, but no `type`.
    untyped: frozenset[Type] = frozenset()
    # A class, a key, and the required keys of an alternative that says nothing of that key.
    free_keys: frozenset[tuple[str, str, frozenset[str]]] = frozenset()
    # Whether 1e20 counts as an integer. It is not read as an `int`, since it may be rounded.
    large_floats: bool = False

    def allows_kind(self, type_: Type, raw: Tree) -> bool:
        """Say whether a value is of a kind that the type lacks and the schema allows."""
        member = member_for(type_, type(raw))
        if member is None:
            return not self.untyped.isdisjoint(members_of(type_))
        return self.large_floats and _is_whole_float(member, raw)

    def may_be_free(self, record: str, key: str) -> bool:
        return (record, key) in self._by_field

    def is_free(self, record: str, key: str, owner: Container[str]) -> bool:
        """Say whether an object may be of an alternative that allows any value under a key."""
        return any(
            all(one in owner for one in keys) for keys in self._by_field.get((record, key), ())
        )

    @cached_property
    def _by_field(self) -> dict[tuple[str, str], list[frozenset[str]]]:
        found: dict[tuple[str, str], list[frozenset[str]]] = {}
        for record, key, required in self.free_keys:
            found.setdefault((record, key), []).append(required)
        return found


NO_LEEWAY = Leeway()


def _is_whole_float(member: Type, raw: Tree) -> bool:
    if not isinstance(member, Scalar) or member.kind != "int" or type(raw) is not float:
        return False
    return raw.is_integer() and (member.choices is None or raw in member.choices)
