"""Infers several named roots together, so that they share their classes."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.path import JsonPath, printable, quote
from jsonvalue.schema.drafts import root_class_name
from jsonvalue.schema.hint_paths import format_hint_path, parse_hint_path
from jsonvalue.schema.hints import Hint, Hints, parse_hints
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.graph import TypeGraph, TypeNode
from jsonvalue.schema.infer.inference import OptionalMode, TypeBuilder
from jsonvalue.schema.infer.places import class_names, find_places
from jsonvalue.schema.infer.pooling import pool_alike, pool_root_members
from jsonvalue.schema.infer.precedent import Precedent
from jsonvalue.schema.infer.stats import PathStats, StatsCollector
from jsonvalue.schema.infer.structure import check_hints, decide_structure
from jsonvalue.schema.model import Schema

_split_root = re.compile(r"([\w -]+):(\$(?:[.\[].*)?)", re.S).fullmatch
# A first step that no sample has.
_ELSEWHERE = "\0another root"


@dataclasses.dataclass(frozen=True)
class _RootHint(Hint):
    """A hint for one root. Messages show its path as the user wrote it."""

    root: str = ""

    @property
    def path(self) -> str:
        return f"{self.root}:{format_hint_path(self.steps)}"


class RootHints:
    """The hints of several roots. "Release:$.id" is for one, and "$.id" for each that has it."""

    def __init__(self, hints: Hints | None, roots: Collection[str]) -> None:
        parse_hints(hints)
        self._by_root: dict[str | None, dict[JsonPath, object]] = {None: {}}
        self._by_root |= {root: {} for root in roots}
        for path, given in (hints or {}).items():
            found = _split_root(path) if isinstance(path, str) else None
            root, own = (found[1], found[2]) if found else (None, path)
            if root not in self._by_root:
                reason = f"a hint is for {quote(root or '')}, which is not a root"
                raise JsonError(reason, hint=f"the roots are {printable(', '.join(roots))}")
            self._by_root[root][own] = given

    def of(self, root: str) -> list[Hint]:
        own = parse_hints(self._by_root[root])
        return [*parse_hints(self._by_root[None]), *(_RootHint(**vars(h), root=root) for h in own)]

    def for_evidence(self, root: str) -> Hints:
        """Return the hints to read a root's samples with.

        Those of other roots are there too, at a path that matches nothing. Values must be tested
        against every hint, since a class may turn out to be shared.
        """
        hints: dict[Any, list[object]] = {}
        for owner, own in self._by_root.items():
            prefix = () if owner in (None, root) else (_ELSEWHERE, owner or "")
            for path, given in own.items():
                hints.setdefault((*prefix, *parse_hint_path(path)), []).append(given)
        return hints


def check_root_names(roots: object) -> None:
    if not isinstance(roots, Mapping):
        raise TypeError(f"roots must map names to samples, not be a {type(roots).__name__}")
    if not roots:
        raise ValueError("at least one root is needed")
    taken: dict[str, str] = {}
    for name in roots:
        own = root_class_name(name, "the root")
        if taken.setdefault(own, name) != name:
            raise ValueError(f"the roots {quote(taken[own])} and {quote(name)} both name {own}")


def infer_roots(
    evidence: Mapping[str, Evidence],
    hints: RootHints,
    *,
    infer_formats: bool,
    optional: OptionalMode,
    numbers: str,
    earlier: Schema | None = None,
) -> Schema:
    """Return the schema of all the roots. Each evidence was read with `hints.for_evidence`."""
    all_hints = next(iter(evidence.values())).hints
    graph = TypeGraph(PathStats(), StatsCollector(all_hints))
    # Keys are numbered as if all samples were one text.
    adopt = Evidence().adopt
    roots = {name: TypeNode(pending_stats=[adopt(own.copy())]) for name, own in evidence.items()}
    precedent = Precedent(graph, earlier)
    for name, node in roots.items():
        precedent.start_at(node, name)
        node.hint_cursors = frozenset((hint, 0) for hint in hints.of(name))
    starts = [roots[name] for name in sorted(roots)]
    decide_structure(graph, starts, precedent)
    for name, node in roots.items():
        group = node.find().objects()
        if group and group.values is None and not group.given_name():
            group.root_name = root_class_name(name)
    # A join can make the objects around it alike too.
    changes = None
    while changes != graph.changes:
        changes = graph.changes
        decide_structure(graph, starts, precedent)
        pool_alike(graph, find_places(roots))
    pool_root_members(graph, starts)
    nodes = decide_structure(graph, starts, precedent)
    check_hints(dict.fromkeys(hint for name in roots for hint in hints.of(name)), nodes)
    builder = TypeBuilder(graph, all_hints, infer_formats, optional, numbers)
    return builder.build_roots(roots, class_names(find_places(roots)))
