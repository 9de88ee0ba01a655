"""Taking inputs of any format as samples, for the command `infer`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.sources import Source
from jsonvalue.pipeline.bad_files import note_bad_files
from jsonvalue.pipeline.finding import find_inputs
from jsonvalue.pipeline.reshaping.entry import reshape_for_report
from jsonvalue.pipeline.runner import Pipeline, Progress
from jsonvalue.pipeline.usage import check_csv_settings
from jsonvalue.reading.batches import Batch, IndexedBatch, OnError
from jsonvalue.reading.plan import read_plan
from jsonvalue.schema.infer.samples import SampleCollector, reader_for_hints
from jsonvalue.schema.infer.streaming import SampleSink


def collect_samples(
    sources: Sequence[Source],
    settings: ReadSettings,
    sample_is_list: bool,
    *,
    limit: int | None = None,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    progress: Progress | None = None,
) -> tuple[SampleCollector, list[str]]:
    """Read the inputs as `Provider.from_sample` would. Return them, and the notes on them."""
    inputs = find_inputs(sources, settings)
    check_csv_settings(inputs.formats, settings)
    is_records = settings.at is not None or sample_is_list
    samples = SampleCollector(settings.hints, is_records)
    settings = replace(settings, options=reader_for_hints(settings.options, samples.values))
    with Pipeline(inputs, settings, jobs=jobs, on_error=on_error, progress=progress) as pipeline:
        note_bad_files(pipeline)
        reshape_for_report(pipeline, limit)
        parts = pipeline.final_pass(partial(_samples_in, is_records), long_spans=True)
        samples = next(parts, samples)
        for part in parts:
            samples.merge(part)
    return samples, pipeline.notes


def _samples_in(is_records: bool, reader: FormatReader) -> Iterator[SampleCollector]:
    samples = SampleCollector(reader.settings.hints, is_records)
    if isinstance(reader, JsonReader):
        sink = SampleSink(read_plan(reader.settings.options), samples.values.hints)
        batches: Iterator[Batch | IndexedBatch] = reader.counted(reader.read(sink))
    else:
        batches = reader.indexed_batches()
    samples.read(batches, lambda: reader.summary.top_level)
    samples.met_array = reader.summary.met_array
    yield samples
