"""What a JSON Schema allows beyond its types. A provider reads such a value as a `JsonValue`.

Types that said all of this would be unions of nearly everything, and of no use to an editor.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from jsonvalue.schema.model import Type
from jsonvalue.schema.queries import member_for, members_of
from jsonvalue.value.tree import Tree


@dataclass(frozen=True)
class Leeway:
    """Stored pickles hold these fields by name."""

    # Classes and collections whose schema has `properties` or `items`, but no `type`.
    untyped: frozenset[Type] = frozenset()
    # A class, a key, and the required keys of an alternative that says nothing of that key.
    free_keys: frozenset[tuple[str, str, frozenset[str]]] = frozenset()

    def allows_kind(self, type_: Type, raw: Tree) -> bool:
        """Say whether a value is of a JSON kind that the type lacks and the schema allows."""
        is_untyped = not self.untyped.isdisjoint(members_of(type_))
        return is_untyped and member_for(type_, type(raw)) is None

    def may_be_free(self, record: str, key: str) -> bool:
        return (record, key) in self._by_field

    def is_free(self, record: str, key: str, owner: Tree) -> bool:
        """Say whether an object may be of an alternative that allows any value under a key."""
        return any(owner.keys() >= keys for keys in self._by_field.get((record, key), ()))

    @cached_property
    def _by_field(self) -> dict[tuple[str, str], list[frozenset[str]]]:
        found: dict[tuple[str, str], list[frozenset[str]]] = {}
        for record, key, required in self.free_keys:
            found.setdefault((record, key), []).append(required)
        return found
