"""Reshaping under a provider, which describes the records, or a table, which describes the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.settings import CSV_FORMATS, Format
from jsonvalue.pipeline.reshaping.conversions import TypeConverter
from jsonvalue.pipeline.reshaping.missing import no_such_column, nothing_to_explode
from jsonvalue.pipeline.reshaping.picks import Pick, Template, template_keeping, template_of
from jsonvalue.pipeline.reshaping.resolver import NameResolver
from jsonvalue.pipeline.reshaping.row_types import RowTypes
from jsonvalue.pipeline.reshaping.step import ReshapeStep
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Nullable, Ref, Scalar, TupleOf, Type
from jsonvalue.schema.queries import members_of

_LEVELS_SHOWN = 3


def rows_of_given_type(
    pipeline: Pipeline, step: ReshapeStep, given: RecordType, to_format: Format | None
) -> RecordType:
    if given.layout:
        found = _narrowed_table(pipeline, step.resolver, given)
    else:
        types = RowTypes(given)
        first = dict.fromkeys(step.settings.added_columns, Scalar("str"))
        last = _folder_types(pipeline)
        if first or last:
            types.add(first, last)
        _explode(types, step.resolver)
        _pick(types, step.resolver)
        is_same = not (first or last or step.resolver.targets or step.resolver.columns)
        found = given if is_same else types.record_type()
    converter = TypeConverter(found.schema, to_arrow=to_format not in CSV_FORMATS)
    if converter.changes_any:
        step.conversions = [converter.conversion()]
        found = found._replace(schema=converter.converted)
    step.row_settings = replace(step.row_settings, schema=found.schema)
    return found


def _folder_types(pipeline: Pipeline) -> dict[str, Type]:
    kinds: dict[str, set[type]] = {}
    for input_ in pipeline.inputs:
        for key, value in input_.whole.folder_columns:
            kinds.setdefault(key, set()).add(type(value))
    names: dict[type, Any] = {str: "str", float: "float", int: "int", bool: "bool"}
    return {
        key: Nullable(Scalar(next((names[kind] for kind in names if kind in found), "str")))
        for key, found in kinds.items()
    }


def _explode(types: RowTypes, resolver: NameResolver) -> None:
    for keys in resolver.stages:
        found, is_target = types.at(keys), keys in resolver.targets
        members = members_of(found.type) if found else ()
        if any(isinstance(each, ArrayOf | TupleOf | AnyType) for each in members):
            resolver.arrays.add(keys)
        elif is_target and any(isinstance(each, MapOf | Ref) for each in members):
            resolver.mappings.add(keys)
        elif is_target:
            arrays = (path for path, type_ in _columns(types) if _is_array(type_))
            raise nothing_to_explode(keys, arrays)
        else:
            continue
        types.explode(keys, keys in resolver.mappings)


def _pick(types: RowTypes, resolver: NameResolver) -> None:
    if not resolver.columns:
        return
    if resolver.has_value_column and not isinstance(types.root.type, Ref | MapOf):
        types.add({}, {})
    for number, column in enumerate(resolver.columns):
        named = (pick for pick in column.picks if types.at(pick.source, by_name=True))
        pick = next(named, column.usual)
        if not types.at(pick.source):
            raise no_such_column(column, (path for path, _ in _columns(types)))
        # Whatever else a record may have, the name means this.
        resolver.columns[number] = column._replace(picks=(pick,), usual=pick)
    resolver.choose_picks()
    types.project(template_of(resolver.picks))


def _narrowed_table(pipeline: Pipeline, resolver: NameResolver, table: RecordType) -> RecordType:
    """Keep only the columns that are picked, in the order of the picks."""
    if not resolver.columns:
        return table
    types, picks = RowTypes(table), []
    for column in resolver.columns:
        pick = next((each for each in column.picks if types.at(each.target, by_name=True)), None)
        if not (pick or types.at(column.usual.target)):
            raise no_such_column(column, (path for path, _ in _columns(types)))
        picks.append(pick if pick and pick.target != column.usual.target else column.usual)
    # The CSV reader must know which columns are text by their old names.
    reverse = [Pick(new, old) for old, new in picks if all(type(step) is str for step in old)]  # type: ignore[arg-type]
    as_read = RowTypes(table)
    as_read.project(template_of(tuple(reverse)))
    schema = as_read.record_type().schema
    pipeline.input_settings = replace(pipeline.input_settings, schema=schema)
    template = template_keeping(pick.target for pick in picks)
    types.project(template)
    layout = replace(table.layout, root=_narrowed(table.layout.root, template))
    return types.record_type()._replace(layout=layout)


def _narrowed(column: Any, template: Template) -> Any:
    if column.kind != "struct" or not template:
        return column
    children = {child.name: child for child in column.children}
    return replace(
        column, children=tuple(_narrowed(children[slot.key], slot.inner) for slot in template)
    )


def _columns(types: RowTypes, keys: Keys = ()) -> Iterator[tuple[Keys, Type]]:
    inner = types.keys_at(keys) if len(keys) < _LEVELS_SHOWN else []
    for key in inner:
        yield from _columns(types, (*keys, key))
    if keys and not inner and (found := types.at(keys)):
        yield keys, found.type


def _is_array(type_: Type) -> bool:
    return any(isinstance(each, ArrayOf | TupleOf) for each in members_of(type_))
