"""What a provider holds besides its types, including how it gets its first sample again."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonvalue.errors import JsonError
from jsonvalue.io.names import is_url
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.reading.documents import read_tree
from jsonvalue.reading.records import Batches
from jsonvalue.schema.model import Schema
from jsonvalue.schema.queries import needs_decimals
from jsonvalue.value.tree import SAFE_DEPTH, Tree, deeper_than, too_deep

if TYPE_CHECKING:
    from jsonvalue.schema.infer.evidence import Evidence
    from jsonvalue.schema.json_schema.importer import Imported
    from jsonvalue.schema.usage import Usage


@dataclass(frozen=True)
class ProviderSettings:
    """A provider's reader options and sample. Stored pickles hold these fields by name.

    With `is_records`, the root type is one record, and `stream` finds the records at `at`.
    """

    reader: ReaderOptions
    is_records: bool = False
    at: JsonPath | None = None
    sample: Callable[[], Tree] | None = None
    # What the samples showed beyond the types, such as time zones, for choosing table columns.
    evidence: Evidence | None = None
    # The settings of each named root, where they are its own.
    roots: tuple[tuple[str, ProviderSettings], ...] = ()
    # The JSON Schema that the types came from, for full validation.
    imported: Imported | None = field(default=None, compare=False, repr=False)
    # The counts and examples that `describe` shows.
    usage: Usage | None = field(default=None, compare=False, repr=False)

    def without_samples(self) -> ProviderSettings:
        roots = tuple((name, own.without_samples()) for name, own in self.roots)
        return replace(self, sample=None, evidence=None, roots=roots, imported=None, usage=None)


def settings_from(
    is_records: bool = False,
    at: str | None = None,
    reader: ReaderOptions | None = None,
    roots: Mapping[str, Mapping[str, Any]] | None = None,
) -> ProviderSettings:
    """`roots` has the other three keywords for each root whose own differ."""
    own = tuple((name, settings_from(**keywords)) for name, keywords in (roots or {}).items())
    return ProviderSettings(reader or ReaderOptions(), is_records, at, roots=own)


def with_decimals_if_needed(options: ReaderOptions, schema: Schema) -> ReaderOptions:
    """Parse numbers as Decimals if the schema has any, so that none is rounded to a float."""
    return replace(options, numbers="decimal") if needs_decimals(schema) else options


class KeptSample:
    """Returns a sample that is held in memory."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def __call__(self) -> Tree:
        return self._tree

    def __reduce__(self) -> tuple[Any, ...]:
        if deeper_than(self._tree, SAFE_DEPTH):
            raise too_deep("pickle")
        return KeptSample, (self._tree,)


def reading_again(
    sample: object, options: ReaderOptions, at: JsonPath | None, is_records: bool
) -> Callable[[], Tree]:
    """Return a function that reads a sample again from its source."""
    source = _rereadable(sample)
    read = partial(_read, source, options, at, is_records)
    # A login is a secret, and a query often holds one.
    is_secret = isinstance(source, str) and is_url(source) and ("@" in source or "?" in source)
    return _LeftOutOfPickles(read) if is_secret else read


class _LeftOutOfPickles:
    def __init__(self, read: Callable[[], Tree]) -> None:
        self._read = read

    def __call__(self) -> Tree:
        return self._read()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_url_left_out,)


def _url_left_out() -> Tree:
    raise JsonError(
        "the sample was not kept, and a pickle leaves out a URL that has a login or a query",
        hint="read it with load_file",
    )


def _rereadable(sample: object) -> str | bytes | None:
    """Return a source that gives the sample again, if there is one."""
    if isinstance(sample, str) and sample.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        return sample.encode("utf-8", "surrogatepass")
    if isinstance(sample, str | os.PathLike) and os.path.isfile(sample):
        return os.path.abspath(sample)
    if isinstance(sample, bytes) or (isinstance(sample, str) and is_url(sample)):
        return sample
    return None


def _read(
    source: str | bytes | None, options: ReaderOptions, at: JsonPath | None, is_records: bool
) -> Tree:
    if source is not None and not is_records:
        return read_tree(source, options)
    if source is not None:
        with closing(Batches(source, at, options)) as batches:
            for batch in batches:
                return batch.values[0]
    raise JsonError("the sample was not kept, and its source is used up", hint="read it with load")
