"""Applying a whole JSON Schema to a file that is read one record at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from jsonvalue.formats.base import FormatReader
from jsonvalue.path import WILDCARD, Step
from jsonvalue.provider.full_validation import FullValidator
from jsonvalue.provider.validation import MismatchGroup, MismatchReport
from jsonvalue.provider.violations import expected_by
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.json_schema.rules import Rules
from jsonvalue.schema.model import AnyType, Schema, Type
from jsonvalue.schema.queries import member_for, members_of, record_type, types_at
from jsonvalue.value.tree import Tree


def for_records(whole: FullValidator, root: Type, steps: Sequence[Step]) -> FullValidator:
    """Return the validator of the records that are read at a path in a value of type `root`."""
    schema, rules = Schema(root, whole.schema.records), whole.rules
    if not types_at(schema, steps):
        # The schema describes only the record.
        steps = ()
    for count, step in enumerate(steps):
        rules = _inside(rules, step, types_at(schema, steps[:count]))
    found = types_at(schema, steps)
    if (not steps or steps[-1] is not WILDCARD) and _may_be(list, found):
        elements = rules.inside(WILDCARD, is_array=True)
        members = [member for type_ in found for member in members_of(type_)]
        only_arrays = all(member_for(m, list) and not isinstance(m, AnyType) for m in members)
        rules = elements if only_arrays else elements.either(rules)
    declared = whole.declared
    if declared is not None:
        plain = Schema(declared[1], declared[0].schema.records)
        declared = (declared[0], record_type(plain, steps)) if types_at(plain, steps) else None
    return FullValidator(whole.types, rules, declared)


def _inside(rules: Rules, step: Step, holders: list[Type]) -> Rules:
    if step is not WILDCARD:
        return rules.inside(step, is_array=isinstance(step, int))
    found = [rules.inside(step, kind is list) for kind in (list, dict) if _may_be(kind, holders)]
    return found[0].either(found[1]) if len(found) > 1 else found[0]


def _may_be(kind: type, types: list[Type]) -> bool:
    return any(member_for(type_, kind) for type_ in types)


def report_on_array(
    whole: FullValidator, root: Type, each: FullValidator, item: Type, reader: FormatReader
) -> Iterator[MismatchReport]:
    """Check an input whose records are the elements of the array that the schema describes.

    They are held in memory only for a rule that compares them, such as `uniqueItems`.
    """
    report, held, count = MismatchReport(), [], 0
    for batch in reader.batches():
        count += len(batch.values)
        if each.rules.is_exact:
            report.add(each, item, batch)
            held = batch.values[:1]
        else:
            held += batch.values
    is_json = reader.lone_json_source() is not None
    if is_json and count == 1 and reader.summary.top_level != "array":
        report = _report_on_document(whole, root, held[0])
    elif not each.rules.is_exact:
        report = _report_on_document(whole, root, held)
    else:
        _add_size(report, each.rules, count)
    yield report


def _add_size(report: MismatchReport, rules: Rules, count: int) -> None:
    for keyword, limit in rules.sizes:
        if count < limit if keyword == "minItems" else count > limit:
            expected = expected_by(keyword, limit)
            report.add_group(MismatchGroup("$", "invalid", expected, "$", f"an array of {count}"))
            report.failed = report.failed or 1
            report.records = report.records or 1


def _report_on_document(validator: FullValidator, root: Type, document: Tree) -> MismatchReport:
    report = MismatchReport()
    report.add(validator, root, Batch([document], partial(iter, [None]), lambda index: b""))
    return report
