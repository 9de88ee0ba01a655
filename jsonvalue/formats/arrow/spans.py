"""A span of JSON Lines in which a few lines are unusual: each of those slows only itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

import orjson

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.columns import Layout
from jsonvalue.formats.arrow.extra import pa
from jsonvalue.formats.arrow.lines import has_integer_minus_zero, read_lines
from jsonvalue.formats.base import FormatReader, renumbered
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.speedups.guards import Declined

Build = Callable[[FormatReader], Iterator[Any]]

# If more than one line in so many is unusual, it is quicker to build the whole span in Python.
_LINES_PER_UNUSUAL = 16
_ENDS = (b"}", b"}\r")


def read_span(layout: Layout, reader: FormatReader, text: bytes, build: Build) -> Any:
    """Return the span as one batch, or None, before any reject, if it is all for `build` to read.

    pyarrow reads the usual lines together. `build` reads each other line, and words its error.
    """
    options = reader.settings.options
    with suppress(Declined):
        batch = read_lines(layout, text, options)
        reader.summary.count = batch.num_rows
        return batch
    lines = text.removesuffix(b"\n").split(b"\n")
    tried: list[int] = []
    for unusual in _suspects(lines, reader):
        if unusual == tried:
            continue
        tried, skipped = unusual, set(unusual)
        # Blank lines cost nothing, however many they are.
        if sum(1 for at in unusual if lines[at].strip()) * _LINES_PER_UNUSUAL > len(lines):
            break
        usual = [line for at, line in enumerate(lines) if at not in skipped]
        try:
            batch = read_lines(layout, b"\n".join([*usual, b""]), options)
        except Declined:
            continue
        return _with_lines(batch, reader, lines, unusual, build)
    return None


def _suspects(lines: list[bytes], reader: FormatReader) -> Iterator[list[int]]:
    """Yield the indices of the lines that pyarrow may refuse, by ever more thorough tests.

    A wrong guess costs only time, since either reader checks what it is given.
    """
    found = {at for at, line in enumerate(lines) if line[:1] != b"{" or not line.endswith(_ENDS)}
    yield sorted(found)
    fits = None
    if schema := reader.settings.schema:
        from jsonvalue.provider.validation import Validator

        fits = Validator(schema).predicate(schema.root, drift=True)
    for at, line in enumerate(lines):
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            found.add(at)
        else:
            if fits and not fits(record):
                found.add(at)
    yield sorted(found)
    yield sorted(found.union(at for at, line in enumerate(lines) if has_integer_minus_zero(line)))


def _with_lines(
    batch: Any, reader: FormatReader, lines: list[bytes], unusual: list[int], build: Build
) -> Any:
    """Read the lines that `batch` lacks, and put any records of theirs in their places."""
    assert isinstance(reader, JsonReader)
    start, end = reader.line_span
    # Without the line feeds, of which there is one for each line.
    sizes = list(accumulate(map(len, lines), initial=start))
    parts, rows_used, records_added = [], 0, 0
    for passed, at in enumerate(unusual):
        if not lines[at].strip(b" \t\r"):
            continue
        rows_before = at - passed
        span = sizes[at] + at, min(sizes[at + 1] + at + 1, end)
        built, count = _read_line(reader, span, at, rows_before + records_added, build)
        records_added += count
        if built:
            parts += [batch.slice(rows_used, rows_before - rows_used), *built]
            rows_used = rows_before
    reader.summary.count = batch.num_rows + records_added
    return pa.concat_batches([*parts, batch.slice(rows_used)]) if parts else batch


def _read_line(
    reader: FormatReader,
    span: tuple[int, int],
    lines_before: int,
    records_before: int,
    build: Build,
) -> tuple[list[Any], int]:
    """Return a line's batches and its count of records. Errors are placed as in the whole span."""
    placed: list[JsonError] = []

    def place(error: JsonError) -> JsonError:
        # A callback may raise the very error that it was given.
        if not any(error is other for other in placed):
            placed.append(error)
            if error.line is None:
                error.path = renumbered(error.path, records_before)
            else:
                error.line += lines_before
        return error

    def reject(error: JsonError, raw: bytes) -> None:
        reader.reject(place(error), raw)

    partition = reader.partition._replace(span=span)
    line = JsonReader(partition, reader.settings, reject if reader.on_error else None)
    try:
        return list(build(line)), line.summary.count
    except JsonError as error:
        place(error)
        raise
