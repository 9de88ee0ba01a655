"""Taking inputs of any format as samples, for the command `infer`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from operator import methodcaller
from typing import Any

from jsonvalue.formats.base import Partition
from jsonvalue.formats.runs import TextRun
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.path import WILDCARD, format_path
from jsonvalue.pipeline.job import OpenJob
from jsonvalue.pipeline.row_inference import exact_for, implied_words
from jsonvalue.pipeline.task import Task
from jsonvalue.reading.batches import Batch, IndexedBatch, Reject
from jsonvalue.reading.plan import read_plan
from jsonvalue.schema.hints import Hints, parse_hints
from jsonvalue.schema.infer.samples import SampleCollector
from jsonvalue.schema.infer.streaming import SampleSink


def collect_samples(job: OpenJob, is_records: bool) -> SampleCollector:
    """Read the inputs as `Provider.from_sample` would."""
    runner, hints = job.runner, job.settings.reading.hints or {}
    if not hints and len(job.table_schemas) == len(runner.inputs):
        # A table is an array, unless its rows are taken as the samples.
        root = () if is_records else (WILDCARD,)
        hints = {format_path((*root, *path)): word for path, word in implied_words(job)}
    runner.job = exact_for(parse_hints(hints), runner.job)
    samples = SampleCollector(hints, is_records)
    parts = runner.final_pass(partial(_samples_in, hints, is_records), summarises=True)
    samples = next(parts, samples)
    for part in parts:
        samples.merge(part)
    return samples


def _samples_in(hints: Hints, is_records: bool, task: Task) -> Iterator[SampleCollector]:
    samples, tally = SampleCollector(hints, is_records), task.tally

    def top_level() -> str:
        # More values may follow the last one that the limit lets in.
        is_unsure = task.job.limit is not None and tally.summary.top_level == "document"
        return "values" if is_unsure else tally.summary.top_level

    for partition in task.partitions:
        # Each input is read by itself, since an array in one of them may be a single sample.
        samples.read(_batches(task, partition, samples), top_level)
        samples.met_array = samples.met_array or tally.summary.met_array
    yield samples


def _batches(task: Task, partition: Partition, samples: SampleCollector) -> Iterator[Any]:
    job = task.job
    if job.operations or job.limit is not None or partition.format not in JSON_FORMATS:
        for run, origins in task.rows([partition]):
            trails = origins.records.trails
            yield (
                Batch(run.trees(), trails, run.text)
                if isinstance(run, TextRun)
                else IndexedBatch(run, trails)
            )
        return
    # This sink summarises a record that is too large to hold.
    sink = SampleSink(read_plan(job.reading.options), samples.values.hints)
    for item in task.items(partition, methodcaller("read", sink)):
        if type(item) is Reject:
            task.on_error(*item)
        else:
            task.tally.read += len(item.values if type(item) is Batch else item.run)
            yield item
