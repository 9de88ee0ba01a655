"""Python objects as a source: records, a database cursor, or a data frame.

Records are written as JSON Lines, which every later step can read.
"""

from __future__ import annotations

import dataclasses
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TypeAlias

from jsonvalue.advice import SettingsError
from jsonvalue.errors import JsonError
from jsonvalue.formats.columns import unused_name
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.io.sources import Source, is_source
from jsonvalue.options import WriterOptions
from jsonvalue.path import WILDCARD, Step
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.inputs import is_arrow_stream
from jsonvalue.pipeline.usage import JobSettings
from jsonvalue.reading.batches import OnError

# One source, a list of them, Python records, a cursor or a data frame.
Sources: TypeAlias = Source | Iterable[object] | object

_CHUNK_SIZE = 64 * 1024
_BYTES = {bytes, bytearray, memoryview}
_PLAIN = {str, int, float, bool, type(None)}
_TELLING = {Decimal, *_BYTES, *_PLAIN}
# An object with more keys than this is a mapping, whose values all have one path.
_MOST_KEYS = 256


class PythonSources:
    """Turns Python objects into inputs, and remembers what their JSON does not show."""

    def __init__(self, settings: JobSettings, on_error: OnError | None) -> None:
        self._settings, self._on_error = settings, on_error
        # A cursor's columns, for when it has no rows.
        self.columns: list[tuple[str, ...]] = []
        self.classes = ClassesSeen()

    def inputs_in(self, given: Sources) -> list[object]:
        """A list or a tuple is of sources, unless none of its items is one."""
        sources: Sequence[object] = [given]
        if isinstance(given, list | tuple):
            are_sources = any(map(_is_one_source, given))
            sources = given if are_sources else [iter(given)]
        return list(map(self._input_for, sources))

    def words(self) -> Iterator[tuple[tuple[Step, ...], str]]:
        """Only a cursor's text is known to be text. In other records it may well be a date."""
        return (
            each for each in self.classes.words() if each[1] != "text" or each[0] in self.columns
        )

    def _input_for(self, source: Any) -> object:
        if is_arrow_stream(source):
            from jsonvalue.formats.arrow import pa

            return InputFile("", pa.RecordBatchReader.from_stream(source), None, "arrow")
        if _is_cursor(source):
            return self._as_json_lines(self._cursor_records(source))
        if not isinstance(source, Iterator) or hasattr(source, "read"):
            return source
        first = list(islice(source, 1))
        items = chain(first, source)
        if first and isinstance(first[0], str | bytes | bytearray | memoryview):
            # Its name, if it has one, tells its format.
            name = getattr(source, "name", None) or getattr(source, "path", None)
            return _NamedChunks(items, name)
        if (from_format := self._settings.reading.from_format) in (None, *JSON_FORMATS):
            return self._as_json_lines(items)
        if first:
            raise SettingsError(f"Python records cannot be read as {from_format}")
        return items

    def _cursor_records(self, cursor: Any) -> Iterator[object]:
        # A server-side cursor has a description only after its first fetch.
        rows = cursor.fetchmany(1000)
        if cursor.description is None:
            raise SettingsError("the cursor has no rows to give; execute a query on it first")
        names: dict[str, None] = {}
        for column in cursor.description:
            names[unused_name(column[0], names)] = None
        self.columns += [(name,) for name in names]
        for some in chain([rows], iter(lambda: cursor.fetchmany(1000), None)):
            if not some:
                return
            for row in some:
                yield row if isinstance(row, Mapping) else dict(zip(names, row, strict=True))

    def _as_json_lines(self, records: Iterable[object]) -> InputFile:
        writing = self._settings.writing
        is_typed = self._settings.provider is not None or self._settings.samples
        to_arrow = writing and writing.to_format in ("parquet", "arrow")
        observe = self.classes.add if to_arrow and not is_typed else None
        options = writing.options if writing else WriterOptions()
        return InputFile(
            "", as_json_lines(records, options, self._on_error, observe), None, "jsonl"
        )


def _is_one_source(item: object) -> bool:
    return is_source(item) or is_arrow_stream(item) or _is_cursor(item) or type(item) is InputFile


def _is_cursor(source: object) -> bool:
    return hasattr(type(source), "fetchmany") and hasattr(source, "description")


class _NamedChunks(Iterator[object]):
    def __init__(self, chunks: Iterator[object], name: object) -> None:
        self._chunks, self.name = chunks, name

    def __next__(self) -> object:
        return next(self._chunks)


def as_json_lines(
    records: Iterable[object],
    writer: WriterOptions,
    on_error: OnError | None,
    observe: Callable[[object], object] | None = None,
) -> Iterator[bytes]:
    """`observe` sees each record that is written."""
    from jsonvalue.writing.plan import write_plan
    from jsonvalue.writing.stream_encoder import encode_slowly

    # The other options, and what becomes of NaN, are left to the job's own writer.
    options = WriterOptions(
        naming=writer.naming,
        default=writer.default or _as_base64,
        max_depth=writer.max_depth,
        non_finite="literal",
    )
    plan, text = write_plan(options).for_lines, bytearray()
    for number, record in enumerate(records):
        try:
            text += plan.encode(record, 0) or encode_slowly(plan, record, (None, number), 0)
        except JsonError as error:
            if on_error is None:
                raise
            on_error(error, b"")
        else:
            if observe:
                observe(record)
        # After a reject too, so that line numbers stay those of the records.
        text += b"\n"
        if len(text) >= _CHUNK_SIZE:
            yield bytes(text)
            text.clear()
    yield bytes(text)


def _as_base64(value: Any) -> str:
    """Bytes are spelled as those of a binary column are."""
    if type(value) not in _BYTES:
        raise TypeError
    return b64encode(value).decode()


class ClassesSeen:
    """The classes of the values at one path in Python records, and at the paths below it."""

    def __init__(self) -> None:
        self._classes: set[type] = set()
        self._below: dict[Step, ClassesSeen] = {}

    def add(self, value: Any) -> None:
        kind, members = type(value), None
        if kind is dict or isinstance(value, Mapping):
            members = value.items()
        elif kind is list or kind is tuple:
            members = ((WILDCARD, element) for element in value)
        elif dataclasses.is_dataclass(kind):
            members = ((f.name, getattr(value, f.name, None)) for f in dataclasses.fields(kind))
        # Other classes may not pickle, and tell nothing.
        is_time = isinstance(value, datetime)
        self._classes.add(datetime if is_time else kind if kind in _TELLING else object)
        below = self._below
        for key, member in members or ():
            if (seen := below.get(key)) is None:
                seen = self._child(key)
            if type(member) in _PLAIN:
                seen._classes.add(type(member))
            else:
                seen.add(member)

    def _child(self, key: Any) -> ClassesSeen:
        is_field = type(key) is str and len(self._below) < _MOST_KEYS
        return self._below.setdefault(key if is_field else WILDCARD, ClassesSeen())

    def words(self, path: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], str]]:
        """Yield each path that holds only Decimals, date-times, bytes or text, with that name."""
        if WILDCARD in self._below:
            for key in [key for key in self._below if key is not WILDCARD]:
                self._below[WILDCARD].merge(self._below.pop(key))
        classes = self._classes - {type(None)}
        if Decimal in classes and classes <= {Decimal, int, float}:
            yield path, "decimal"
        elif classes == {datetime}:
            yield path, "datetime"
        elif classes and classes <= _BYTES:
            yield path, "bytes"
        elif classes == {str}:
            yield path, "text"
        for step, seen in self._below.items():
            yield from seen.words((*path, step))

    def merge(self, other: ClassesSeen) -> None:
        self._classes |= other._classes
        for step, seen in other._below.items():
            self._below.setdefault(step, ClassesSeen()).merge(seen)
