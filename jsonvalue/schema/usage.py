"""What samples showed beyond their types: counts, lengths and examples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from jsonvalue.value.tree import Tree

# The least and the most members, or None if there was no such container.
Lengths: TypeAlias = tuple[int, int] | None


class ValueUsage(NamedTuple):
    """The values of one field. The example may come from inside its collections."""

    example: Tree
    array_lengths: Lengths
    object_lengths: Lengths

    def joined(self, other: ValueUsage) -> ValueUsage:
        return ValueUsage(
            self.example,
            widened(self.array_lengths, other.array_lengths),
            widened(self.object_lengths, other.object_lengths),
        )


@dataclass
class RecordUsage:
    """How many objects had a record's type, how many of them had each key, and its values."""

    count: int
    present: dict[str, int]
    values: dict[str, ValueUsage]

    def note(self, key: str, present: int, seen: ValueUsage) -> None:
        self.present[key] = self.present.get(key, 0) + present
        self.values[key] = self.values[key].joined(seen) if key in self.values else seen


class Usage(NamedTuple):
    root: ValueUsage
    # By the name of each record.
    records: dict[str, RecordUsage]


def widened(one: Lengths, other: Lengths) -> Lengths:
    if one and other and one != other:
        return min(one[0], other[0]), max(one[1], other[1])
    return one or other
