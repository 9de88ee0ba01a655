"""Finding a CSV file's delimiter and its header, from its first rows."""

from __future__ import annotations

import re
from itertools import dropwhile, islice
from operator import attrgetter
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.conventions import DELIMITERS, SPACES, is_scalar, unquoted
from jsonvalue.formats.csv.line_reader import CsvRow, open_lines
from jsonvalue.formats.csv.rows import read_rows
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError

# How much of the file is examined.
_SAMPLE_ROWS = 64
_SAMPLE_BYTES = 1024 * 1024
_MAX_TITLE_ROWS = 20
_MAX_COLUMNS = 65_536
# Even an empty column takes memory, so a wider table needs a larger `max_record_bytes`.
_BYTES_PER_COLUMN = 4096
_separator_line = re.compile(r'(?i)sep=([^"\w\r\n])\1*+\s*+\Z|"sep=([,;\t|])"\s*+\Z').match
_is_comment_line = re.compile(r"#[#\s]").match
_OTHER_FORMATS = (
    (r'\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[{"\]]|\Z|-?[0-9.]+\s*,))', "JSON", "json"),
    (r"PAR1\x15", "Parquet", "parquet"),
    (r"ARROW1\0|\udcff{4}", "Arrow", "arrow"),
    (r"PK\x03\x04|\udcd0\udccf\x11", "a workbook or a zip archive", None),
    (r"(?i)\s*<(?:!doctype|\?xml|html|table)", "HTML or XML", None),
)


class SniffResult(NamedTuple):
    """What the first rows of a file show when they are split at one delimiter."""

    delimiter: str
    # If the file has no header, this is its first row, which gives the width.
    header: CsvRow
    # The rows above the header that are not empty.
    titles: list[CsvRow]
    # The fraction of the rows below the header that have its width.
    agreement: float
    # Whether the file may instead be one column, with the delimiter inside its cells.
    may_be_one_column: bool
    # Records start after the row on this line. It is 0 if they start at once.
    skip_through_line: int
    # Whether the first rows have every cell in quotes.
    quotes_all: bool


def is_empty(row: CsvRow) -> bool:
    return not row.error and not "".join(row.cells).strip(SPACES)


def sniff(
    path: str, settings: ReadSettings, default_delimiter: str, skips_bad_rows: bool
) -> SniffResult | None:
    """Detect the delimiter and the header. Return None for an empty file."""
    with open_lines(path, settings.options) as lines:
        first = next((line for line in lines if line.error or line.text.strip(SPACES)), None)
    if first is None:
        return None
    _refuse_other_formats(first)
    sep_line = _separator_line(first.text)
    after_line = first.line if sep_line else 0

    def try_delimiter(delimiter: str, after_line: int = 0) -> SniffResult | None:
        head = _first_rows(path, settings, delimiter, after_line, skips_bad_rows)
        return _find_header(head, settings, delimiter, after_line) if head else None

    if delimiter := settings.delimiter or (sep_line and (sep_line[1] or sep_line[2])):
        found = try_delimiter(delimiter, after_line)
    else:
        delimiters = dict.fromkeys(default_delimiter + "\t" + DELIMITERS)
        found = _choose_delimiter(
            {each: try_delimiter(each) for each in delimiters}, default_delimiter, settings
        )
    if found and found.header.error:
        raise found.header.locate(found.header.error, "$")
    max_columns = max(_MAX_COLUMNS, settings.options.max_record_bytes // _BYTES_PER_COLUMN)
    if found and (width := len(found.header.cells)) > max_columns:
        reason = f"the table has {width:,} columns, and the limit is {max_columns:,}"
        hint = Advice(Option("max_record_bytes", width * _BYTES_PER_COLUMN), " allows them")
        raise found.header.locate(RawError(reason, hint=hint, kind=LimitError), "$")
    return found


def _refuse_other_formats(first: CsvRow) -> None:
    for pattern, name, format_ in _OTHER_FORMATS:
        if re.match(pattern, first.text):
            hint = (
                Advice(Option("from_format", format_), " reads it")
                if format_
                else "save the table as CSV first"
            )
            raise first.locate(
                RawError(f"this looks like {name}, and not like CSV", hint=hint), "$"
            )


def _choose_delimiter(
    candidates: dict[str, SniffResult | None], default_delimiter: str, settings: ReadSettings
) -> SniffResult | None:
    if None in candidates.values():
        return None
    wide = [
        candidate
        for candidate in candidates.values()
        if candidate and len(candidate.header.cells) > 1
    ]
    if not wide:
        return candidates[default_delimiter]
    best = max(wide, key=_score)
    tied = {candidate.delimiter for candidate in wide if _score(candidate) == _score(best)}
    if "\t" in tied:
        return candidates["\t"]
    if tied >= {",", ";"}:
        hint = Advice(
            "name it with ",
            _delimiter_advice(settings, ";"),
            " or ",
            _delimiter_advice(settings, ","),
        )
        raise best.header.locate(
            RawError("the delimiter may be a semicolon or a comma", hint=hint), "$"
        )
    if best.may_be_one_column:
        reason = "this may be the header below a title, or a cell of the only column"
        delimiter, other = best.delimiter, ";" if best.delimiter == "," else ","
        hint = Advice(
            _delimiter_advice(settings, delimiter),
            " makes it the header, and ",
            _delimiter_advice(settings, other),
            " a cell",
        )
        raise best.header.locate(RawError(reason, hint=hint), "$")
    return best


def _delimiter_advice(settings: ReadSettings, delimiter: str) -> str:
    """Say how to set the input's delimiter. With CSV output, the option sets the output's."""
    if not settings.can_set_delimiter:
        return f'a first line "sep={delimiter}"'
    return Advice(Option("delimiter", delimiter))


def _score(candidate: SniffResult) -> tuple[bool, float, int]:
    splits_inside_quotes = any(cell.count('"') % 2 for cell in candidate.header.cells)
    return not splits_inside_quotes, candidate.agreement, -len(candidate.titles)


def _find_header(
    head: list[CsvRow], settings: ReadSettings, delimiter: str, after_line: int
) -> SniffResult:
    quotes_all = settings.quoting and all(cell[:1] in '"' for row in head for cell in row.cells)
    if not settings.header:
        head = list(dropwhile(attrgetter("error"), head)) or head
        return SniffResult(
            delimiter,
            head[0],
            [],
            _agreement(head, settings.pad_rows),
            False,
            after_line,
            quotes_all,
        )
    index = _header_index(head)
    # If few rows agree with that header, this is one column with the delimiter in some cells.
    if _agreement(head[index:], settings.pad_rows) < 0.6:
        index = 0
    agreement = _agreement(head[index:], settings.pad_rows)
    may_be_one_column = index > 0 and delimiter != "\t" and _may_be_one_column(head, index)
    header = head[index]
    return SniffResult(
        delimiter, header, head[:index], agreement, may_be_one_column, header.line, quotes_all
    )


def _first_rows(
    path: str, settings: ReadSettings, delimiter: str, after_line: int, skips_bad_rows: bool
) -> list[CsvRow]:
    """Return the first rows that are below the line `after_line` and are not empty."""
    head: list[CsvRow] = []
    with open_lines(path, settings.options) as lines:
        for row in read_rows(lines, delimiter, settings.quoting):
            if row.line > after_line and not is_empty(row):
                head.append(row)
                if len(head) == _SAMPLE_ROWS or (len(head) > 2 and row.offset > _SAMPLE_BYTES):
                    break
                # Reading will fail at this oversized row, so do not search for its end.
                if row.error and row.error.kind is LimitError and not skips_bad_rows:
                    break
    return head


def _may_be_one_column(head: list[CsvRow], index: int) -> bool:
    """`name` above `Smith, John` and `Doe, Jane` looks just like a title above a table."""
    header = head[index]
    return (
        all(len(row.cells) == 1 and not row.text.startswith("#") for row in head[:index])
        and not _follows_empty_line(head[index - 1], header)
        and (len(header.cells) == 2 or header.cells[1].startswith(" "))
        and not any(map(_has_scalar, head[index:]))
    )


def _has_scalar(row: CsvRow) -> bool:
    return any(is_scalar(unquoted(cell).strip(SPACES)) for cell in row.cells)


def _agreement(rows: list[CsvRow], pad_rows: bool) -> float:
    header, *body = rows
    width = len(header.cells)
    min_width = min(width, 2) if pad_rows else width
    agreeing = sum(_used_width(row) <= width and len(row.cells) >= min_width for row in body)
    return agreeing / len(body) if body else 1.0


def _header_index(head: list[CsvRow]) -> int:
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


def _follows_empty_line(above: CsvRow, row: CsvRow) -> bool:
    return row.line > above.line + len(re.findall(r"\r\n?|\n", above.text))


def _used_width(row: CsvRow) -> int:
    """Count the cells up to the last that is not empty."""
    width = len(row.cells)
    while width and not row.cells[width - 1].strip(SPACES):
        width -= 1
    return width
