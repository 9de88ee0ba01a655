"""Gives new types the class and attribute names of the module that they replace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from jsonvalue.provider.codegen.module import Module
from jsonvalue.provider.codegen.pairing import family_of, successors
from jsonvalue.schema.model import AnyType, Record, Schema
from jsonvalue.schema.naming import NameNumberer, field_name, field_names, is_class_name
from jsonvalue.schema.queries import refs_in, with_classes_renamed


def with_names_kept(old: Module, new: Module, given: Collection[str]) -> Module:
    """Return `new` under the names that `old` has. A class with a `given` name keeps that too."""
    is_elsewhere = _root_has_moved(old, new)
    successor = successors(
        replace(old.schema, root=AnyType()) if is_elsewhere else old.schema, new.schema
    )
    successor |= {alias: successor[to] for alias, to in old.aliases.items() if to in successor}
    classes = _class_names(old, new.schema, successor, given)
    # Each class that there ever was, with each attribute that it ever had and that one's key.
    history = {record.name: _keys_by_attribute(record) for record in old.schema.records}
    for name, keys in old.retired.items():
        history[name] = history.get(name, {}) | dict(keys)
    # A class may also come back after it was gone.
    successor |= {kept: name for name, kept in classes.items() if kept not in successor}
    pasts: defaultdict[str, list[Mapping[str, str]]] = defaultdict(list)
    for before, after in successor.items():
        pasts[new.schema.record(after).base or after].append(history.get(before, {}))
    attributes = {
        base: _attribute_names(family_of(new.schema, new.schema.record(base)), past)
        for base, past in pasts.items()
    }
    records = tuple(_with_attributes(r, attributes[r.base or r.name]) for r in new.schema.records)
    schema = with_classes_renamed(replace(new.schema, records=records), classes.__getitem__)
    now = {before: classes[after] for before, after in successor.items()}
    retired = {}
    for name, keys in history.items():
        current = _keys_by_attribute(schema.record(now[name])) if name in now else {}
        if gone := dict(keys.items() - current.items()):
            retired[name] = gone
    aliases = {before: after for before, after in sorted(now.items()) if before != after}
    return replace(new, schema=schema, aliases=aliases, retired=retired)


def _root_has_moved(old: Module, new: Module) -> bool:
    """Say whether another `at` has made an inner class the root, or the root an inner class."""
    if old.settings.at == new.settings.at:
        return False
    roots = [set(refs_in(module.schema.root)) for module in (old, new)]
    shared = {r.name for r in old.schema.records} & {r.name for r in new.schema.records}
    return bool((roots[0] ^ roots[1]) & shared)


def _keys_by_attribute(record: Record) -> dict[str, str]:
    return {field.name: field.key for field in record.fields}


def _class_names(
    old: Module, new: Schema, successor: Mapping[str, str], given: Collection[str]
) -> dict[str, str]:
    """Return the name that each of the new records is to have."""
    wanted = [record.name for record in new.records]
    names = {name: name for name in wanted if name in given and successor.get(name, name) == name}
    names |= {
        name: name for name in wanted if successor.get(name) == name and name not in old.aliases
    }
    for before, after in successor.items():
        names.setdefault(after, before)
    unions = (f"Any{record.name}" for record in old.schema.records if record.cases)
    taken = {*successor, *names.values(), *unions}
    names |= {name: name for name in wanted if name not in names and name not in taken}
    taken |= set(names.values())
    parents = {
        child: record.name
        for record in reversed(new.records)
        for field in record.fields
        for child in refs_in(field.type)
    }
    numbering = NameNumberer(taken)
    for record in new.records:
        if record.name not in names:
            parent = names.get(record.base or parents.get(record.name, ""), "")
            name = record.name + parent if record.base else parent + record.name
            is_free = name not in taken and is_class_name(name)
            names[record.name] = name if is_free else numbering.next_free(record.name)
            taken.add(names[record.name])
    return names


def _attribute_names(family: list[Record], pasts: list[Mapping[str, str]]) -> dict[str, str]:
    """Return the attribute for each key of a record and its cases."""
    meanings: defaultdict[str, set[str]] = defaultdict(set)
    for past in pasts:
        for name, key in past.items():
            meanings[name].add(key)
    keys = {field.key for record in family for field in record.fields}
    names: dict[str, str] = {}
    for name, (key, *others) in meanings.items():
        # Where merged classes had one name for different keys, neither key may have it.
        if key in keys and not others:
            names.setdefault(key, name)
    wanted = field_names(keys - names.keys())
    taken = {*meanings, *wanted.values()}
    numbering = NameNumberer(taken)
    for key, name in sorted(wanted.items()):
        if name in meanings:
            name = numbering.next_free(field_name(key).rstrip("_") + "_")
            taken.add(name)
        names[key] = name
    return names


def _with_attributes(record: Record, names: Mapping[str, str]) -> Record:
    return replace(record, fields=tuple(replace(f, name=names[f.key]) for f in record.fields))
