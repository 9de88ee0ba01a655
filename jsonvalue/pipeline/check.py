"""Checking files against a provider's types, by one process or by several."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from jsonvalue.formats.base import Partition
from jsonvalue.io.files import LocalFile
from jsonvalue.path import (
    WILDCARD,
    JsonPath,
    Step,
    Trail,
    format_path,
    parse_path,
)
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.large_document import find_large_array, stream_large_array
from jsonvalue.pipeline.python_records import Sources
from jsonvalue.pipeline.runner import Progress
from jsonvalue.pipeline.task import Task
from jsonvalue.pipeline.usage import JobSettings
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
from jsonvalue.provider.rule_checks import for_records
from jsonvalue.provider.validation import MismatchGroup, MismatchReport, Validator
from jsonvalue.provider.violations import expected_by
from jsonvalue.reading.batches import Batch, Trails
from jsonvalue.schema.hints import Hints, parse_hints
from jsonvalue.schema.model import ArrayOf, Ref, Schema, Type
from jsonvalue.schema.queries import member_for, types_at
from jsonvalue.value.tree import Tree


def check(
    provider: Provider[object],
    sources: Sources,
    settings: JobSettings,
    *,
    full: bool = False,
    progress: Progress | None = None,
) -> tuple[MismatchReport, OpenJob]:
    """Check every record, in constant memory. Return the report, and the job for its notes.

    With `full`, the whole of a JSON Schema is applied, and not only its types. A broken line is
    a failure, unless there is an `on_error` to take it.
    """
    options, root, at = reader_options_of(provider), provider.schema.root, settings.reading.at
    validator = validator_of(provider, full)
    has_other_array = member_for(root, list) is not None and not isinstance(root, ArrayOf)
    is_whole = has_other_array and at is None and not settings_of(provider).is_records
    if is_whole:
        # A tuple, or a union with an array in it, is checked whole.
        path = TypedPath(None, root)
        options = replace(options, framing="values") if options.framing == "auto" else options
    else:
        path = typed_path(provider, at)
    reading = replace(
        settings.reading,
        at=path.at,
        options=options,
        schema=Schema(path.type, provider.schema.records),
        null_is_empty=path.nullable,
        skips_bad_records=True,
    )
    report_on = partial(_report_on, validator, path.type)
    # Whether there are rules about a root array itself, and not only about its elements.
    needs_all = False
    if isinstance(validator, FullValidator) and not is_whole:
        each = for_records(validator, root, parse_path(at or ()))
        report_on = partial(_report_on, each, path.type)
        if at is None and settings.reshaping.limit is None and isinstance(root, ArrayOf):
            report_on = partial(_report_on_array, validator, root, each, path.type)
            needs_all = not each.rules.is_exact or bool(each.rules.sizes)
    total = MismatchReport()
    on_error = settings.on_error or total.add_syntax_error
    with open_job(
        sources, replace(settings, reading=reading, on_error=on_error), progress=progress
    ) as job:
        for report in job.runner.final_pass(partial(_reports, report_on), may_split=not needs_all):
            for group in report.groups:
                group.first_path = job.runner.position.renumbered(group.first_path)
            total.merge(report)
    return total, job


def _reports(
    report_on: Callable[[Task, Partition], MismatchReport], task: Task
) -> Iterator[MismatchReport]:
    for partition in task.partitions:
        report = report_on(task, partition)
        for group in report.groups if task.job.names_inputs else ():
            group.first_input = partition.name
        yield report


def _trees(task: Task, partition: Partition) -> Iterator[Batch]:
    """No operation of a check takes a record out, but for its limit."""
    for run, (records, _, _) in task.rows([partition]):
        yield Batch(run.trees(), partial(_first_trails, records.trails, len(run)), records.raw)


def _first_trails(trails: Trails, count: int) -> Iterator[Trail]:
    return islice(trails(), count)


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


def _report_on(
    validator: Validator, type_: Type, task: Task, partition: Partition
) -> MismatchReport:
    if report := _report_on_large_document(validator, type_, task, partition):
        return report
    report = MismatchReport()
    for batch in _trees(task, partition):
        report.add(validator, type_, batch)
    if report.records == 1 and _is_lone_value(task, partition):
        # The reader called the lone value $[0], not knowing that no other would follow.
        for group in report.groups:
            group.first_path = group.first_path.replace("$[0]", "$", 1)
    return report


def _is_plain_json(task: Task, partition: Partition) -> bool:
    job = task.job
    is_whole = job.reading.at is None and job.limit is None and not partition.stops_at
    return is_whole and partition.format == "json" and not job.operations


def _is_lone_value(task: Task, partition: Partition) -> bool:
    return _is_plain_json(task, partition) and task.tally.summary.top_level != "array"


def _report_on_array(
    whole: FullValidator,
    root: Type,
    each: FullValidator,
    item: Type,
    task: Task,
    partition: Partition,
) -> MismatchReport:
    """Check an input whose records are the elements of the array that the schema describes.

    They are held in memory only for a rule that compares them, such as `uniqueItems`.
    """
    report, held, count = MismatchReport(), [], 0
    for batch in _trees(task, partition):
        count += len(batch.values)
        if each.rules.is_exact:
            report.add(each, item, batch)
            held = batch.values[:1]
        else:
            held += batch.values
    is_lone = count == 1 and _is_lone_value(task, partition)
    if is_lone or not each.rules.is_exact:
        report = MismatchReport()
        _add_document(report, whole, root, held[0] if is_lone else held)
        return report
    for keyword, limit in each.rules.sizes:
        if count < limit if keyword == "minItems" else count > limit:
            expected = expected_by(keyword, limit)
            report.add_group(MismatchGroup("$", "invalid", expected, "$", f"an array of {count}"))
            report.failed, report.records = report.failed or 1, report.records or 1
    return report


def _add_document(
    report: MismatchReport, validator: Validator, type_: Type, document: Tree
) -> None:
    report.add(validator, type_, Batch([document], partial(iter, [None]), lambda index: b""))


def _report_on_large_document(
    validator: Validator, type_: Type, task: Task, partition: Partition
) -> MismatchReport | None:
    """Check a large object around one long array without holding it, if the input is one."""
    if not (_is_plain_json(task, partition) and isinstance(partition.source, LocalFile)):
        return None
    source, options = partition.source.path, task.job.reading.options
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
    with task.opened(partition) as reader:
        document = stream_large_array(source, keys, options, take, reader.on_progress)
    if document is None:
        return None
    _add_document(report, validator, type_, document)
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
