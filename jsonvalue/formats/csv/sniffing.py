"""Finding a CSV file's delimiter and its header, from its first rows."""

from __future__ import annotations

import re
from functools import partial
from itertools import dropwhile, filterfalse, islice
from operator import attrgetter
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.conventions import (
    DELIMITERS,
    SPACES,
    is_scalar,
    quoted,
    text_of,
    unquoted,
)
from jsonvalue.formats.csv.lines import CsvFile, count_line_breaks
from jsonvalue.formats.csv.rows import Row, RowReader
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import quote

# How much of the file is examined.
_SAMPLE_ROWS = 64
_SAMPLE_BYTES = 1024 * 1024
_MAX_TITLE_ROWS = 20
_LEAST_AGREEMENT = 0.6
_MAX_COLUMNS = 65_536
# Even an empty column takes memory, so a wider table needs a larger `max_record_bytes`.
_BYTES_PER_COLUMN = 4096
_separator_line = re.compile(r'(?i)sep=([^"\w\r\n])\1*+\s*+\Z|"sep=([,;\t|])"\s*+\Z').match
_is_comment_line = re.compile(r"#[#\s]").match
_is_missing = re.compile(r"(?i)#?n/?a|null|none|nan|\\N|\W+").fullmatch
_OTHER_FORMATS = (
    (r'\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[{"\]]|\Z|-?[0-9.]+\s*,))', "JSON", "json"),
    (r"PAR1\x15", "Parquet", "parquet"),
    (r"ARROW1\0|\udcff{4}", "Arrow", "arrow"),
    (r"PK\x03\x04|\udcd0\udccf\x11", "a workbook or a zip archive", None),
    (r"(?i)\s*<(?:!doctype|\?xml|html|table)", "HTML or XML", None),
)


class Dialect(NamedTuple):
    """How a file is laid out."""

    delimiter: str
    # If the file has no header, this is its first row, which gives the width.
    header: Row
    # The line at which the records start.
    first_line: int
    # Whether the first rows have every cell in quotes.
    quotes_all: bool
    # The cells that are null, with their quotes.
    nulls: frozenset[str]
    # The line of a wider row that may be the real header, or 0.
    other_header: int
    notes: list[str]


class _Candidate(NamedTuple):
    """A file's first rows that are not blank, split at one delimiter."""

    delimiter: str
    rows: list[Row]
    # The header's place among them.
    place: int
    # The fraction of the rows below the header that have its width.
    agreement: float

    @property
    def header(self) -> Row:
        return self.rows[self.place]


def is_blank(row: Row) -> bool:
    return not row.error and not "".join(row.cells).strip(SPACES)


def sniff(file: CsvFile, settings: ReadSettings, default: str) -> tuple[Dialect, list[Row]] | None:
    """Return the dialect and the first rows of records, or None for an empty file."""
    with RowReader(file.lines(), "\n", quoting=False) as lines:
        first = next((line for line in lines if not is_blank(line)), None)
    if first is None:
        return None
    _refuse_other_formats(first)
    sep_line = _separator_line(first.text)
    if named := settings.delimiter or (sep_line and (sep_line[1] or sep_line[2])):
        delimiters = [named]
    else:
        usual = dict.fromkeys(default + "\t" + DELIMITERS)
        delimiters = [each for each in usual if each.encode() in file.head] or [default]
    first_line = first.line + 1 if sep_line else 1
    candidates = []
    for delimiter in delimiters:
        if not (rows := _first_rows(file, settings, delimiter, first_line)):
            return None
        candidates.append(_find_header(rows, delimiter, settings))
    found = candidates[0] if named else _choose_delimiter(candidates, settings)
    if found is None:
        found = _find_header(_first_rows(file, settings, default, first_line), default, settings)
    _check_header(found.header, settings)
    return _dialect(found, first_line, settings), found.rows[found.place + settings.header :]


def _check_header(header: Row, settings: ReadSettings) -> None:
    if header.error:
        raise header.locate(header.error)
    max_columns = max(_MAX_COLUMNS, settings.options.max_record_bytes // _BYTES_PER_COLUMN)
    if (width := len(header.cells)) > max_columns:
        reason = f"the table has {width:,} columns, and the limit is {max_columns:,}"
        hint = Advice(Option("max_record_bytes", width * _BYTES_PER_COLUMN), " allows them")
        raise header.locate(RawError(reason, hint=hint, kind=LimitError))


def _dialect(found: _Candidate, first_line: int, settings: ReadSettings) -> Dialect:
    delimiter, rows, place, _ = found
    quotes_all = settings.quoting and all(cell[:1] in '"' for row in rows for cell in row.cells)
    nulls = {text.strip(SPACES) for text in settings.null if text[:1] != '"'}
    nulls.update(map(quoted, settings.null if quotes_all else ()))
    notes, other_header = [], 0
    if settings.header:
        first_line, other_header = _line_after(found.header), _other_header(rows[place:])
    if settings.header and place:
        title = quote(rows[0].text.strip().strip(delimiter), 40)
        what = "names of groups of columns" if _names_groups(rows) else "a title"
        rest = f", with {place - 1} more row{'s' * (place > 2)}" if place > 1 else ""
        line = found.header.line
        notes = [f"the header is on line {line}; {title} above it was taken for {what}{rest}"]
    return Dialect(
        delimiter, found.header, first_line, quotes_all, frozenset(nulls), other_header, notes
    )


def _refuse_other_formats(first: Row) -> None:
    for pattern, name, format_ in _OTHER_FORMATS:
        if re.match(pattern, first.text):
            hint = (
                Advice(Option("from_format", format_), " reads it")
                if format_
                else "save the table as CSV first"
            )
            raise first.locate(RawError(f"this looks like {name}, and not like CSV", hint=hint))


def _choose_delimiter(candidates: list[_Candidate], settings: ReadSettings) -> _Candidate | None:
    """Return None for a table of one column."""
    wide = [candidate for candidate in candidates if len(candidate.header.cells) > 1]
    if not wide:
        return None
    best = max(wide, key=_score)
    tied = {each.delimiter: each for each in wide if _score(each) == _score(best)}
    if "\t" in tied:
        return tied["\t"]
    advice = partial(_delimiter_advice, settings)
    if "," in tied and ";" in tied:
        reason = "the delimiter may be a semicolon or a comma"
        hint = Advice("name it with ", advice(";"), " or ", advice(","))
    elif settings.header and best.place and _may_be_one_column(best.rows, best.place):
        reason = "this may be the header below a title, or a cell of the only column"
        other = ";" if best.delimiter == "," else ","
        hint = Advice(
            advice(best.delimiter), " makes it the header, and ", advice(other), " a cell"
        )
    else:
        return best
    raise best.header.locate(RawError(reason, hint=hint))


def _delimiter_advice(settings: ReadSettings, delimiter: str) -> str:
    """Say how to set the input's delimiter. With CSV output, the option sets the output's."""
    if not settings.can_set_delimiter:
        return f'a first line "sep={delimiter}"'
    return Advice(Option("delimiter", delimiter))


def _score(candidate: _Candidate) -> tuple[bool, float, int]:
    splits_inside_quotes = any(cell.count('"') % 2 for cell in candidate.header.cells)
    return not splits_inside_quotes, candidate.agreement, -candidate.place


def _find_header(rows: list[Row], delimiter: str, settings: ReadSettings) -> _Candidate:
    if not settings.header:
        rows = list(dropwhile(attrgetter("error"), rows)) or rows
    place = (_below_titles(rows) or _names_groups(rows)) if settings.header else 0
    # If few rows agree with that header, this is one column with the delimiter in some cells.
    if place and _agreement(rows[place:], settings.pad_rows) < _LEAST_AGREEMENT:
        place = 0
    return _Candidate(delimiter, rows, int(place), _agreement(rows[place:], settings.pad_rows))


def _first_rows(file: CsvFile, settings: ReadSettings, delimiter: str, line: int) -> list[Row]:
    head: list[Row] = []
    with RowReader(file.lines(), delimiter, settings.quoting) as rows:
        rows.lines.skip_to(line)
        for row in filterfalse(is_blank, rows):
            head.append(row)
            if len(head) == _SAMPLE_ROWS or (len(head) > 2 and row.start.offset > _SAMPLE_BYTES):
                break
            # Reading will fail at this oversized row, so do not search for its end.
            if row.error and row.error.kind is LimitError and not settings.skips_bad_records:
                break
    return head


def _names_groups(rows: list[Row]) -> bool:
    """Say whether the first row names groups of the second's columns, as merged cells do."""
    if len(rows) < 3 or len(rows[0].cells) != len(rows[1].cells):
        return False
    upper, lower = (list(map(text_of, row.cells)) for row in rows[:2])
    # A table's index has no name either, but it is the first column.
    is_merged = any(lower[n] and upper[n] in ("", upper[n - 1]) for n in range(1, len(upper)))
    if not is_merged or _has_scalar(rows[1]) or not all(map(max, upper, lower)):
        return False
    columns = zip(lower, *(map(text_of, row.cells) for row in rows[2:]), strict=False)
    # Words above numbers are names, unless they only stand for a missing number.
    names = [name for name, *below in columns if any(below) and all(map(_is_value, below))]
    return any(name and not _is_missing(name) for name in names)


def _is_value(text: str) -> bool:
    return not text or bool(is_scalar(text))


def _other_header(rows: list[Row]) -> int:
    """Return the line of the first row that is wider than the header, if the rest agree with it."""
    width = len(rows[0].cells)
    place = next((n for n, row in enumerate(rows[:-1]) if len(row.cells) > width), 0)
    is_header = place > 1 and not _has_scalar(rows[place])
    return rows[place].line if is_header and _agreement(rows[place:], False) == 1 else 0


def _may_be_one_column(head: list[Row], index: int) -> bool:
    """`name` above `Smith, John` and `Doe, Jane` looks just like a title above a table."""
    header = head[index]
    return (
        all(len(row.cells) == 1 and not row.text.startswith("#") for row in head[:index])
        and not _follows_empty_line(head[index - 1], header)
        and (len(header.cells) == 2 or header.cells[1].startswith(" "))
        and not any(map(_has_scalar, head[index:]))
    )


def _has_scalar(row: Row) -> bool:
    return any(is_scalar(unquoted(cell).strip(SPACES)) for cell in row.cells)


def _agreement(rows: list[Row], pad_rows: bool) -> float:
    header, *body = rows
    width = len(header.cells)
    min_width = min(width, 2) if pad_rows else width
    agreeing = sum(_used_width(row) <= width and len(row.cells) >= min_width for row in body)
    return agreeing / len(body) if body else 1.0


def _below_titles(head: list[Row]) -> int:
    """Return the header's index: 0, unless the first rows look like titles or comments."""
    widest, only_titles, only_comments = 0, True, True
    for index, row in enumerate(islice(head[:-1], _MAX_TITLE_ROWS)):
        if row.error:
            break
        names = [name for cell in row.cells if (name := unquoted(cell).strip(SPACES))]
        is_comment = row.cells[0].startswith("#") and head[0].cells[0].startswith("#")
        if index and len(names) > 1 and not is_comment:
            set_apart = _follows_empty_line(head[index - 1], row) and not is_scalar(names[0])
            is_words = not _has_scalar(row)
            if _used_width(row) > widest and (set_apart or (only_titles and is_words)):
                return index
            # A comment may contain enough delimiters to be as wide as the header.
            if only_comments and is_words and _has_scalar(head[index + 1]):
                return index
        is_title = _used_width(row) == 1 or is_comment
        widest = max(widest, 1 if is_title and index else _used_width(row))
        only_titles = only_titles and is_title
        only_comments = only_comments and bool(_is_comment_line(row.text))
    return 0


def _follows_empty_line(above: Row, row: Row) -> bool:
    return row.line > _line_after(above)


def _line_after(row: Row) -> int:
    return row.line + count_line_breaks(row.data.rstrip(b"\r\n")) + 1


def _used_width(row: Row) -> int:
    """Count the cells up to the last that is not empty."""
    width = len(row.cells)
    while width and not row.cells[width - 1].strip(SPACES):
        width -= 1
    return width
