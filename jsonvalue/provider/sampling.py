"""The schema and the settings of a provider that is made from samples."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from jsonvalue.io.sources import is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath, printable, quote
from jsonvalue.provider.settings import (
    KeptSample,
    ProviderSettings,
    reading_again,
    with_decimals_if_needed,
)
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.infer.inference import OptionalMode, check_options, infer
from jsonvalue.schema.infer.precedent import settled
from jsonvalue.schema.infer.roots import RootHints, check_root_names, infer_roots
from jsonvalue.schema.infer.samples import (
    Samples,
    is_sample_source,
    naming_errors,
    read_samples,
    record_class_name,
)
from jsonvalue.schema.model import Schema
from jsonvalue.schema.queries import schema_of
from jsonvalue.value.tree import Tree


def infer_one_root(
    samples: tuple[object, ...],
    at: JsonPath | None,
    sample_is_list: bool,
    root_name: str | None,
    hints: Hints | None,
    infer_formats: bool,
    optional: OptionalMode,
    reader: ReaderOptions | None,
    earlier: Schema | None = None,
) -> tuple[Schema, ProviderSettings]:
    """`earlier` has types whose structure is to be kept."""
    check_options(root_name, optional)
    read = read_samples(samples, at, sample_is_list, hints, reader)
    inferring = partial(
        infer,
        read.evidence,
        root_name=root_name or record_class_name(at),
        infer_formats=infer_formats,
        optional=optional,
        numbers=(reader or ReaderOptions()).numbers,
        is_records=read.is_records,
    )
    if earlier is not None:
        schema = settled(lambda earlier: inferring(earlier=earlier).schema, earlier)
        return schema, _settings(read, at, schema)
    found = inferring()
    return found.schema, replace(_settings(read, at, found.schema), usage=found.usage)


def infer_many_roots(
    roots: Mapping[str, object],
    at: JsonPath | Mapping[str, JsonPath] | None,
    sample_is_list: bool,
    hints: Hints | None,
    infer_formats: bool,
    optional: OptionalMode,
    reader: ReaderOptions | None,
    earlier: Schema | None = None,
) -> tuple[Schema, ProviderSettings]:
    check_root_names(roots)
    check_options(None, optional)
    paths: Mapping[str, Any] = at if isinstance(at, Mapping) else dict.fromkeys(roots, at)
    for name in paths.keys() - roots.keys():
        raise ValueError(f"at has a path for {quote(str(name))}, which is not a root")
    root_hints = RootHints(hints, roots)
    read: dict[str, Samples] = {}
    for name, given in roots.items():
        # An open file is an iterator too.
        are_several = isinstance(given, list | tuple | Iterator) and not is_source(given)
        samples: Any = given if are_several else [given]
        with naming_errors(f"root {printable(name)}"):
            own = root_hints.for_evidence(name)
            read[name] = read_samples(list(samples), paths.get(name), sample_is_list, own, reader)
    reader = reader or ReaderOptions()
    inferring = partial(
        infer_roots,
        {name: samples.evidence for name, samples in read.items()},
        root_hints,
        infer_formats=infer_formats,
        optional=optional,
        numbers=reader.numbers,
    )
    schema = settled(inferring, earlier)
    settings = tuple(
        (name, _settings(read[name], paths.get(name), schema_of(schema, root)))
        for name, root in schema.roots
    )
    shared = settings[0][1] if len(roots) == 1 else ProviderSettings(settings[0][1].reader)
    return schema, replace(shared, roots=settings)


def _settings(read: Samples, at: JsonPath | None, schema: Schema) -> ProviderSettings:
    options = with_decimals_if_needed(read.reader, schema)
    # If inference found a need for Decimals, the kept sample has rounded floats.
    rounded = options != read.reader and is_sample_source(read.first_source)
    sample: Callable[[], Tree] = KeptSample(read.first)
    if rounded or not read.first_is_whole:
        sample = reading_again(read.first_source, options, at, read.is_records)
    return ProviderSettings(read.reader, read.is_records, at, sample, read.evidence)
