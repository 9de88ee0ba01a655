"""Mismatches and drift of many records, counted by path."""

from __future__ import annotations

from dataclasses import dataclass, replace

from jsonvalue.errors import JsonError
from jsonvalue.path import format_trail
from jsonvalue.provider.validation import Validator
from jsonvalue.reading.batch import Batch
from jsonvalue.schema.model import Type

# Unknown keys may never repeat, and memory must not grow with them.
MAX_DRIFT_GROUPS = 1000


@dataclass
class Group:
    """Findings of one kind at one path within a record, and the first of them."""

    path: str
    kind: str
    expected: str
    first_path: str
    first_actual: str
    # Which of several inputs it is in.
    first_input: str | None = None
    count: int = 1


class Tally:
    """It pickles, and the tallies of a file's parts merge, in order, to that of the whole."""

    def __init__(self) -> None:
        self.records = 0
        # Records with a finding other than drift, and lines that are not JSON.
        self.failed = 0
        # Drift that found no room for a group of its own.
        self.other_drift = 0
        self._groups: dict[tuple[str, str, str], Group] = {}
        self._drift_groups = 0

    @property
    def groups(self) -> list[Group]:
        """Mismatches before drift, and the commonest first."""
        return sorted(
            self._groups.values(), key=lambda g: (g.kind == "drift", -g.count, g.path, g.kind)
        )

    def add(self, validator: Validator, shape: Type, batch: Batch, within: str = "$") -> None:
        """`within` is the path that the groups' paths start from."""
        self.records += len(batch.values)
        fits = validator.fits(shape, drift=True)
        for raw, at in zip(batch.values, batch.trails(), strict=True):
            if fits(raw):
                continue
            failed = False
            for found in validator.findings(shape, raw, at, drift=True):
                failed = failed or found.kind != "drift"
                key = (within + format_trail(found.pattern)[1:], found.kind, found.expected)
                if key in self._groups:
                    self._groups[key].count += 1
                else:
                    first = found.worded()
                    self._count(Group(*key, first.path, first.actual))
            self.failed += failed

    def add_broken(self, error: JsonError, raw: bytes) -> None:
        """Count a line that is not JSON. This is an `on_error` callback."""
        self.records += 1
        self.failed += 1
        place = error.path if error.line is None else f"line {error.line}"
        found = f"{error.reason}; {error.hint}" if error.hint else error.reason
        self._count(Group("$", "syntax", "JSON", place, found))

    def merge(self, later: Tally) -> None:
        self.records += later.records
        self.failed += later.failed
        self.other_drift += later.other_drift
        for group in later._groups.values():
            self._count(replace(group))

    def _count(self, group: Group) -> None:
        key = (group.path, group.kind, group.expected)
        if key in self._groups:
            self._groups[key].count += group.count
        elif group.kind == "drift" and self._drift_groups == MAX_DRIFT_GROUPS:
            self.other_drift += group.count
        else:
            self._groups[key] = group
            self._drift_groups += group.kind == "drift"
