"""Sinks: what the selected records become, such as Python values or copied text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from jsonvalue.path import Trail
from jsonvalue.reading.batches import Batch, IndexedBatch, Trails
from jsonvalue.reading.documents import load_checked
from jsonvalue.reading.frames import Frame, Run, TextFrame
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.value.tree import Tree


class RecordSink(ABC):
    # Whether it makes values. If not, no number need be held and no envelope is kept.
    builds_values: bool
    # If not, every record comes through `take_scalar` or `open`.
    takes_runs = True
    # Whether a run may hold NaN. If not, it goes to the event reader, which can say where it is.
    takes_nan = True
    # If not, a lone document may be of any size.
    holds_records = True
    # Whether it leaves the records in the accelerator's index, if there is one.
    lazy = False

    def __init__(self, plan: ReadPlan) -> None:
        self.plan = plan
        # What is ready for the consumer, in order.
        self.out: list[Any] = []

    @abstractmethod
    def take_run(self, run: Run, trails: Trails) -> None: ...

    @abstractmethod
    def take_scalar(self, text: bytes, value: Tree, trail: Trail) -> None: ...

    @abstractmethod
    def open(self, parent: Frame, is_object: bool, trail: Trail) -> Frame:
        """Return the frame for a record that is read piece by piece."""


class TreeSink(RecordSink):
    """Makes batches of trees or, if `lazy`, of whatever a node or a view is made from."""

    builds_values = True

    def __init__(self, plan: ReadPlan, lazy: bool = False) -> None:
        super().__init__(plan)
        self.lazy = lazy

    def take_run(self, run: Run, trails: Trails) -> None:
        self.out.append(Batch(run.records() if self.lazy else run.trees(), trails, run.text))

    def take_scalar(self, text: bytes, value: Tree, trail: Trail) -> None:
        self.out.append(Batch([value], (trail,).__iter__, lambda index: text))

    def open(self, parent: Frame, is_object: bool, trail: Trail) -> Frame:
        def done(text: bytes) -> None:
            self.take_scalar(text, load_checked(self.plan, text, self.lazy), trail)

        return TextFrame(parent, is_object, done)


class IndexSink(TreeSink):
    """Leaves each run in its index, for a plan that `indexes`. Other records become trees."""

    def take_run(self, run: Run, trails: Trails) -> None:
        self.out.append(IndexedBatch(run, trails))
