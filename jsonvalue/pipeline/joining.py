"""Joining small batches, as from small files or between bad lines, so that each costs little."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jsonvalue.formats.base import Partition
from jsonvalue.formats.batch import Batch, Origins, Records
from jsonvalue.formats.runs import run_of, run_plan, texts_of
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import Trail
from jsonvalue.reading.batches import Reject

# About how much memory a record takes beside its text, and a reject beside its own.
_RECORD_COST = 64
_REJECT_COST = 1024


class Joined(NamedTuple):
    batch: Batch | None
    # What could not be read, each with the place of the record that follows it.
    unreadable: Sequence[tuple[int, Reject]] = ()


def join_small_batches(items: Iterator[Any], settings: ReadSettings, size: int) -> Iterator[Any]:
    """Turn batches and rejects into `Joined`s of about `size` bytes. Anything else passes on."""
    held = _Held(settings)
    try:
        for item in items:
            if type(item) is Reject:
                held.add_reject(item)
            elif type(item) is Batch and _is_small(item, size):
                if (
                    held.partitions
                    and held.partitions[0].format != item.origins.records.partitions[0].format
                ):
                    yield from held.release()
                held.add(item.origins.records)
            else:
                yield from held.release()
                yield Joined(item) if type(item) is Batch else item
            if held.size >= size:
                yield from held.release()
    except Exception:
        # The records before a failure are written first.
        yield from held.release()
        raise
    yield from held.release()


def _is_small(batch: Batch, size: int) -> bool:
    run = batch.run
    return batch.origins.records.table is None and len(run) * len(run.text(0)) < size // 8


class _Held:
    def __init__(self, settings: ReadSettings) -> None:
        self._settings = settings
        self._clear()

    def _clear(self) -> None:
        self.size = 0
        self.partitions: list[Partition] = []
        self._texts: list[bytes] = []
        self._raws: list[bytes] = []
        self._trails: list[Trail] = []
        self._unreadable: list[tuple[int, Reject]] = []

    def add(self, records: Records) -> None:
        run, partitions, trails, raw, _ = records
        texts = texts_of(run)
        self._texts += texts
        self.partitions += partitions
        self._trails += trails()
        self.size += sum(map(len, texts)) + _RECORD_COST * len(texts)
        if self._settings.skips_bad_records:
            self._raws += texts if raw == run.text else map(raw, range(len(run)))

    def add_reject(self, reject: Reject) -> None:
        self._unreadable.append((len(self._texts), reject))
        self.size += len(reject.raw) + _REJECT_COST

    def release(self) -> Iterator[Joined]:
        if not self.size:
            return
        batch = None
        if self._texts:
            run = run_of(self._texts, run_plan(self._settings.options))
            records = Records(run, self.partitions, self._trails.__iter__, self._raws.__getitem__)
            batch = Batch(run, Origins(records, range(len(run))))
        joined = Joined(batch, self._unreadable)
        self._clear()
        yield joined
