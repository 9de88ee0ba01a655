"""Checking files against a provider's types, by one process or by several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jsonvalue.formats.base import FormatReader, renumbered
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.sources import Source
from jsonvalue.path import WILDCARD, JsonPath, Step, format_path, parse_path
from jsonvalue.pipeline.bad_files import note_bad_files
from jsonvalue.pipeline.check_rules import for_records, report_on_array
from jsonvalue.pipeline.finding import find_inputs
from jsonvalue.pipeline.large_document import find_large_array, stream_large_array
from jsonvalue.pipeline.reshaping.entry import reshape_for_report
from jsonvalue.pipeline.runner import Pipeline, Progress
from jsonvalue.pipeline.usage import check_csv_settings
from jsonvalue.provider import Provider
from jsonvalue.provider.core import (
    TypedPath,
    reader_options_of,
    settings_of,
    typed_path,
    validator_of,
)
from jsonvalue.provider.full_validation import FullValidator
from jsonvalue.provider.passing_hints import PassingHints, passing_hints
from jsonvalue.provider.validation import MismatchReport, Validator
from jsonvalue.reading.batches import Batch, OnError
from jsonvalue.schema.hints import Hints, parse_hints
from jsonvalue.schema.model import ArrayOf, Ref, Schema, Type
from jsonvalue.schema.queries import member_for, types_at


def check(
    provider: Provider[object],
    sources: Sequence[Source],
    settings: ReadSettings,
    *,
    full: bool = False,
    limit: int | None = None,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    progress: Progress | None = None,
) -> tuple[MismatchReport, list[str]]:
    """Check every record, in constant memory. Return the report, and the notes on the inputs.

    With `full`, the whole of a JSON Schema is applied, and not only its types. A broken line is
    a failure, unless there is an `on_error` to take it.
    """
    inputs = find_inputs(sources, settings)
    check_csv_settings(inputs.formats, settings)
    options, root, at = reader_options_of(provider), provider.schema.root, settings.at
    validator = validator_of(provider, full)
    has_other_array = member_for(root, list) is not None and not isinstance(root, ArrayOf)
    is_whole = has_other_array and at is None and not settings_of(provider).is_records
    if is_whole:
        # A tuple, or a union with an array in it, is checked whole.
        path = TypedPath(None, root)
        options = replace(options, framing="values") if options.framing == "auto" else options
    else:
        path = typed_path(provider, at)
    schema = Schema(path.type, provider.schema.records)
    settings = replace(
        settings, at=path.at, options=options, schema=schema, null_is_empty=path.nullable
    )
    work = partial(_report_on, validator, path.type)
    # Whether there are rules about a root array itself, and not only about its elements.
    needs_all = False
    if isinstance(validator, FullValidator) and not is_whole:
        each = for_records(validator, root, parse_path(at or ()))
        work = partial(_report_on, each, path.type)
        if at is None and limit is None and isinstance(root, ArrayOf):
            work = partial(report_on_array, validator, root, each, path.type)
            needs_all = not each.rules.is_exact or bool(each.rules.sizes)
    total = MismatchReport()
    with Pipeline(
        inputs, settings, jobs=jobs, on_error=on_error or total.add_syntax_error, progress=progress
    ) as pipeline:
        note_bad_files(pipeline)
        reshape_for_report(pipeline, limit)
        for input_ in pipeline.inputs if needs_all else ():
            input_.partitions = [input_.whole]
        for report in pipeline.final_pass(work):
            assert pipeline.task
            for group in report.groups:
                group.first_input = pipeline.position.label
                if pipeline.task.partition.span and settings.at is None:
                    group.first_path = renumbered(group.first_path, pipeline.position.records)
            total.merge(report)
    return total, pipeline.notes


def hints_to_pass(
    provider: Provider[object], at: JsonPath | None, given: Hints | None, report: MismatchReport
) -> PassingHints:
    """Return the hints under which the report would have no mismatch of types."""
    schema = provider.schema
    steps: tuple[Step, ...] = ()
    if not settings_of(provider).is_records:
        # A JSON Schema may describe the document around the records, or only a record.
        steps = parse_path(at) if at is not None and types_at(schema, parse_path(at)) else ()
        found = types_at(schema, steps)
        if steps and steps[-1] is not WILDCARD:
            steps += (WILDCARD,) * any(type(member_for(one, list)) is ArrayOf for one in found)
        elif not steps and isinstance(schema.root, ArrayOf):
            steps = (WILDCARD,)
    return passing_hints(schema, parse_hints(given), steps, report.remedies)


def _report_on(validator: Validator, type_: Type, reader: FormatReader) -> Iterator[MismatchReport]:
    report = _report_on_large_document(validator, type_, reader)
    if report is None:
        report = MismatchReport()
        for batch in reader.batches():
            report.add(validator, type_, batch)
        if (
            _is_unselected_json(reader)
            and reader.summary.top_level != "array"
            and report.records == 1
        ):
            # The reader called the lone value $[0], not knowing that no other would follow.
            for group in report.groups:
                group.first_path = group.first_path.replace("$[0]", "$", 1)
    yield report


def _is_unselected_json(reader: FormatReader) -> bool:
    return reader.lone_json_source() is not None and reader.settings.at is None


def _report_on_large_document(
    validator: Validator, type_: Type, reader: FormatReader
) -> MismatchReport | None:
    """Check a large object around one long array without holding it, if the input is one."""
    source, options = reader.lone_json_source(), reader.settings.options
    if source is None or reader.settings.at is not None:
        return None
    keys = find_large_array(source, options)
    item = keys and _item_at(validator.schema, type_, keys)
    if not keys or not item:
        return None
    each = validator
    if isinstance(validator, FullValidator):
        each = for_records(validator, type_, keys)
        if not each.rules.is_exact or each.rules.sizes:
            return None
    report = MismatchReport()
    take = partial(report.add, each, item, within=format_path((*keys, WILDCARD)))
    document = stream_large_array(source, keys, options, take, reader.on_progress)
    if document is None:
        return None
    report.add(validator, type_, Batch([document], partial(iter, [None]), lambda index: b""))
    report.records, report.failed = 1, min(report.failed, 1)
    return report


def _item_at(schema: Schema, type_: Type, keys: Sequence[str]) -> Type | None:
    """Return the type of the elements under some keys, unless it depends on the tag of a union."""
    for key in keys:
        holder = member_for(type_, dict)
        if not isinstance(holder, Ref):
            return None
        fields = [field for field in schema.record(holder.name).fields if field.key == key]
        if not fields:
            return None
        type_ = fields[0].type
    array = member_for(type_, list)
    return array.item if isinstance(array, ArrayOf) else None
