"""Summarising a value of any size while it is read.

A container is built as a tree while it is small. Past that, its members become evidence as they
arrive, and so does each container around it. The result is that of the whole tree, with one
exception: once an object has too many keys to remember, both values of a repeated key count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from jsonvalue.path import Trail
from jsonvalue.reading.batches import Batch, IndexedBatch, Trails
from jsonvalue.reading.frames import Frame, Run, Scanned
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.reading.sinks import IndexSink, TreeSink
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import Evidence, evidence_under
from jsonvalue.schema.infer.flags import OBJECT
from jsonvalue.schema.infer.stats import (
    MAX_LABEL_SIZE,
    MAX_TAG_LENGTH,
    MAX_TUPLE_LENGTH,
    ObjectStats,
    PathStats,
    StatsCollector,
    one_array,
    split_by_key,
    split_by_label,
)
from jsonvalue.schema.naming import is_data_key
from jsonvalue.value.tree import Tree

# A tree, or the evidence of one value that was too large to build.
Member: TypeAlias = "Tree | Evidence"

# The most text that a container holds as trees.
_MOST_HELD = 4 * 1024 * 1024


class SampleSink(IndexSink):
    """Gives batches in which a record that is too large to build is an `Evidence`, by itself."""

    holds_records = False

    def __init__(self, plan: ReadPlan, hints: Sequence[Hint]) -> None:
        super().__init__(plan)
        self._hints = hints

    def take_run(self, run: Run, trails: Trails) -> None:
        (IndexSink if self.plan.indexes else TreeSink).take_run(self, run, trails)

    def open(self, parent: Frame, is_object: bool, trail: Trail) -> Frame:
        def done(record: Member, size: int) -> None:
            self.take_scalar(b"", record, trail)

        return _frame_for(parent, is_object, self._hints, done)


def add_members(evidence: Evidence, members: Iterable[Member]) -> None:
    trees: list[Tree] = []
    for member in members:
        if type(member) is Evidence:
            evidence.add(trees)
            evidence.absorb(member)
            trees = []
        else:
            trees.append(member)
    evidence.add(trees)


def add_samples(evidence: Evidence, batch: Batch | IndexedBatch) -> None:
    """Add a batch that a `SampleSink` gave."""
    if isinstance(batch, IndexedBatch):
        evidence.add_run(batch.run)
    elif type(batch.values[0]) is Evidence:
        evidence.absorb(batch.values[0])
    else:
        evidence.add(batch.values)


def short_array(hints: Sequence[Hint], elements: Sequence[Member]) -> Evidence:
    """Return the evidence of one array that is short enough to be a tuple."""
    whole = evidence_under(hints)
    positions = [whole.adopt(_summary(hints, element)) for element in elements]
    whole.add_stats(one_array(positions, len(elements), len(elements)))
    return whole


def _summary(hints: Sequence[Hint], member: Member) -> Evidence:
    if type(member) is Evidence:
        return member
    evidence = evidence_under(hints)
    evidence.add([member])
    evidence.flush()
    return evidence


def _frame_for(
    parent: Frame, is_object: bool, hints: Sequence[Hint], done: Callable[[Member, int], None]
) -> Frame:
    return (_ObjectFrame if is_object else _ArrayFrame)(parent, is_object, hints, done)


class _SampleFrame(Frame):
    """Hands `done` its container as a member, and the size of the text that is held in that."""

    # Whether it, or a container in it, has grown too large to build.
    is_streamed = False

    def __init__(
        self,
        parent: Frame,
        is_object: bool,
        hints: Sequence[Hint],
        done: Callable[[Member, int], None],
    ) -> None:
        super().__init__(parent.plan, parent, is_object)
        self._parent, self._hints, self._done = parent, hints, done
        self._members: Any = {} if is_object else []
        self._held = 0
        # All the members together, once they are too many for their positions or keys to matter.
        self._pooled: Evidence | None = None

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        scanned = super().scan(data, start, framing, max_record_bytes)
        self._held += scanned[1] - start
        return scanned

    def take_run(self, run: Run) -> None:
        if self._pooled is None:
            self._take(run.keys(), run.trees())
        elif self.plan.indexes:
            self._pooled.add_run(run)
        else:
            self._pooled.add(run.trees())

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self._take_one(value, len(text))

    def open(self, is_object: bool) -> Frame:
        return _frame_for(self, is_object, self._hints, self._take_one)

    def _take_one(self, member: Member, size: int) -> None:
        self._held += size + len(str(self.key))
        if self._pooled is None:
            self._take([str(self.key)], [member])
        else:
            add_members(self._pooled, [member])

    def _take(self, keys: list[str], members: list[Member]) -> None:
        if self._held > _MOST_HELD:
            frame: Frame = self
            while isinstance(frame, _SampleFrame) and not frame.is_streamed:
                frame.is_streamed, frame = True, frame._parent


class _ArrayFrame(_SampleFrame):
    def _take(self, keys: list[str], members: list[Member]) -> None:
        super()._take(keys, members)
        self._members += members
        if self.is_streamed and len(self._members) > MAX_TUPLE_LENGTH:
            self._pooled = evidence_under(self._hints)
            add_members(self._pooled, self._members)
            self._members = []

    def close(self, text: bytes) -> None:
        if self._pooled is not None:
            self._done(self._pooled.as_array(), 0)
        elif self.is_streamed:
            self._done(short_array(self._hints, self._members), 0)
        else:
            self._done(self._members, self._held)


class _ObjectFrame(_SampleFrame):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # The keys whose members are still trees, and the scalars that may be tags.
        self._unsummarised: list[str] = []
        self._tags: dict[str, Tree] = {}
        self._keys_tested = self._data_keys = 0

    def _take(self, keys: list[str], members: list[Member]) -> None:
        super()._take(keys, members)
        self._members.update(zip(keys, members, strict=True))
        self._unsummarised += keys
        if self.is_streamed:
            self._summarise()

    def _summarise(self) -> None:
        members, limits = self._members, StatsCollector(self._hints)
        if len(members) > limits.max_data_keys:
            untested = list(members)[self._keys_tested : limits.max_keys]
            self._data_keys += sum(1 for _ in filter(is_data_key, untested))
            self._keys_tested = len(members)
        if len(members) > limits.max_keys or self._data_keys > limits.max_data_keys:
            self._pooled = evidence_under(self._hints)
            add_members(self._pooled, members.values())
            self._members, self._tags = {}, {}
        else:
            for key in dict.fromkeys(self._unsummarised):
                member = members[key]
                tag = member[: MAX_TAG_LENGTH + 1] if type(member) is str else member
                self._tags[key] = tag if type(tag) in (str, int) else None
                members[key] = _summary(self._hints, member)
        self._unsummarised = []

    def close(self, text: bytes) -> None:
        if not self.is_streamed:
            return self._done(self._members, self._held)
        whole, objects = evidence_under(self._hints), ObjectStats(count=1)
        if self._pooled is None:
            length = len(self._members)
            for place, (key, member) in enumerate(self._members.items()):
                objects.fields[key] = whole.adopt(member, keys_before=length)
                objects.fields[key].first_seen = place
        else:
            length = self._pooled.count
            objects.pooled = whole.adopt(self._pooled)
        hinted, tags = StatsCollector(self._hints).tags, [self._tags]
        (label,) = split_by_label(tags, split_by_key(tags), hinted, MAX_LABEL_SIZE)
        sizes = length, length
        whole.add_stats(PathStats(0, 1, OBJECT, object_lengths=sizes, objects={label: objects}))
        self._done(whole, 0)
