"""Finding a CSV file's delimiter and its header, from its first rows."""

from __future__ import annotations

import re
from itertools import dropwhile, islice
from operator import attrgetter
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.csv.cells import DELIMITERS, SPACES, is_scalar, unquoted
from jsonvalue.formats.csv.rows import read_rows
from jsonvalue.formats.csv.source import Row, open_lines
from jsonvalue.io.raw_errors import RawError

_ROWS = 64
_BYTES = 1024 * 1024
_TITLE_ROWS = 20
_MOST_COLUMNS = 65_536
# A column takes memory even if it is empty. A larger max_record_bytes allows one for so many bytes.
_BYTES_PER_COLUMN = 4096
_separator_line = re.compile(r'(?i)sep=([^"\w\r\n])\1*+\s*+\Z|"sep=([,;\t|])"\s*+\Z').match
_remark = re.compile(r"#[#\s]").match
_OTHER_FORMATS = (
    (r'\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[{"\]]|\Z|-?[0-9.]+\s*,))', "JSON", "json"),
    (r"PAR1\x15", "Parquet", "parquet"),
    (r"ARROW1\0|\udcff{4}", "Arrow", "arrow"),
    (r"PK\x03\x04|\udcd0\udccf\x11", "a workbook or a zip archive", None),
    (r"(?i)\s*<(?:!doctype|\?xml|html|table)", "HTML or XML", None),
)


class Start(NamedTuple):
    """How a file begins, if it is cut at this delimiter."""

    delimiter: str
    # Where the file has none, its first row stands in, for the width.
    header: Row
    # The rows above the header that are not empty.
    titles: list[Row]
    # The share of the rows below it that are as wide.
    agreement: float
    # Whether the titles may as well be the top of one column, whose cells hold the delimiter.
    in_doubt: bool
    # The rows up to the one on this line are no records.
    last_skipped: int
    # Whether the first rows have every cell in quotes.
    quotes_all: bool


def is_empty(row: Row) -> bool:
    return not row.flaw and not "".join(row.cells).strip(SPACES)


def sniff(reader: FormatReader) -> Start | None:
    """Return None for a file with nothing in it."""
    settings = reader.settings
    with open_lines(reader.path, settings.options) as lines:
        first = next((line for line in lines if line.flaw or line.text.strip(SPACES)), None)
    if first is None:
        return None
    _refuse_other_formats(first)
    stated = _separator_line(first.text)
    after = first.line if stated else 0
    if delimiter := settings.delimiter or (stated and (stated[1] or stated[2])):
        start = _start(reader, delimiter, after)
    else:
        start = _choose(reader, "\t" if reader.partition.format == "tsv" else ",")
    if start and start.header.flaw:
        raise start.header.error(start.header.flaw, "$")
    most = max(_MOST_COLUMNS, settings.options.max_record_bytes // _BYTES_PER_COLUMN)
    if start and (width := len(start.header.cells)) > most:
        reason = f"the table has {width:,} columns, and the limit is {most:,}"
        hint = Advice(Option("max_record_bytes", width * _BYTES_PER_COLUMN), " allows them")
        raise start.header.error(RawError(reason, hint=hint, kind=LimitError), "$")
    return start


def _refuse_other_formats(first: Row) -> None:
    for pattern, name, format_ in _OTHER_FORMATS:
        if re.match(pattern, first.text):
            hint = (
                Advice(Option("from_format", format_), " reads it")
                if format_
                else "save the table as CSV first"
            )
            raise first.error(RawError(f"this looks like {name}, and not like CSV", hint=hint), "$")


def _choose(reader: FormatReader, usual: str) -> Start | None:
    starts = {mark: _start(reader, mark, 0) for mark in dict.fromkeys(usual + "\t" + DELIMITERS)}
    if None in starts.values():
        return None
    wide = [start for start in starts.values() if start and len(start.header.cells) > 1]
    if not wide:
        return starts[usual]
    best = max(wide, key=_merit)
    tied = {start.delimiter for start in wide if _merit(start) == _merit(best)}
    if "\t" in tied:
        return starts["\t"]
    if tied >= {",", ";"}:
        hint = Advice("name it with ", _setting(reader, ";"), " or ", _setting(reader, ","))
        raise best.header.error(
            RawError("the delimiter may be a semicolon or a comma", hint=hint), "$"
        )
    if best.in_doubt:
        reason = "this may be the header below a title, or a cell of the only column"
        mark, other = best.delimiter, ";" if best.delimiter == "," else ","
        hint = Advice(
            _setting(reader, mark), " makes it the header, and ", _setting(reader, other), " a cell"
        )
        raise best.header.error(RawError(reason, hint=hint), "$")
    return best


def _setting(reader: FormatReader, delimiter: str) -> str:
    """Say how to name the input's delimiter, which the setting cannot do if the output is CSV."""
    if not reader.settings.can_set_delimiter:
        return f'a first line "sep={delimiter}"'
    return Advice(Option("delimiter", delimiter))


def _merit(start: Start) -> tuple[bool, float, int]:
    cut_inside_quotes = any(cell.count('"') % 2 for cell in start.header.cells)
    return not cut_inside_quotes, start.agreement, -len(start.titles)


def _start(reader: FormatReader, delimiter: str, after: int) -> Start | None:
    settings, head = reader.settings, _head(reader, delimiter, after)
    if not head:
        return None
    quotes_all = settings.quoting and all(cell[:1] in '"' for row in head for cell in row.cells)
    if not settings.header:
        head = list(dropwhile(attrgetter("flaw"), head)) or head
        return Start(
            delimiter, head[0], [], _agreement(head, settings.pad_rows), False, after, quotes_all
        )
    number = _header_number(head)
    # A lone column in which a few cells hold the delimiter is not a title above a table.
    if _agreement(head[number:], reader.settings.pad_rows) < 0.6:
        number = 0
    agreement = _agreement(head[number:], reader.settings.pad_rows)
    in_doubt = number > 0 and delimiter != "\t" and _may_be_one_column(head, number)
    header = head[number]
    return Start(delimiter, header, head[:number], agreement, in_doubt, header.line, quotes_all)


def _head(reader: FormatReader, delimiter: str, after: int) -> list[Row]:
    head: list[Row] = []
    with open_lines(reader.path, reader.settings.options) as lines:
        for row in read_rows(lines, delimiter, reader.settings.quoting):
            if row.line > after and not is_empty(row):
                head.append(row)
                if len(head) == _ROWS or (len(head) > 2 and row.offset > _BYTES):
                    break
                # The job will end at this row, so its end need not be found.
                if row.flaw and row.flaw.kind is LimitError and reader.on_error is None:
                    break
    return head


def _may_be_one_column(head: list[Row], number: int) -> bool:
    """`name` above `Smith, John` and `Doe, Jane` has the very shape of a title above a table."""
    header = head[number]
    return (
        all(len(row.cells) == 1 and not row.text.startswith("#") for row in head[:number])
        and not _follows_gap(head[number - 1], header)
        and (len(header.cells) == 2 or header.cells[1].startswith(" "))
        and not any(map(_has_scalar, head[number:]))
    )


def _has_scalar(row: Row) -> bool:
    return any(is_scalar(unquoted(cell).strip(SPACES)) for cell in row.cells)


def _agreement(rows: list[Row], pad_rows: bool) -> float:
    header, *body = rows
    width = len(header.cells)
    least = min(width, 2) if pad_rows else width
    agreeing = sum(_span(row) <= width and len(row.cells) >= least for row in body)
    return agreeing / len(body) if body else 1.0


def _header_number(head: list[Row]) -> int:
    """The header is the first row, unless narrower rows that read as a title stand above one."""
    widest, only_captions, only_remarks = 0, True, True
    for number, row in enumerate(islice(head[:-1], _TITLE_ROWS)):
        if row.flaw:
            break
        names = [name for cell in row.cells if (name := unquoted(cell).strip(SPACES))]
        is_comment = row.cells[0].startswith("#") and head[0].cells[0].startswith("#")
        if number and len(names) > 1 and not is_comment:
            set_apart = _follows_gap(head[number - 1], row) and not is_scalar(names[0])
            is_words = not _has_scalar(row)
            if _span(row) > widest and (set_apart or (only_captions and is_words)):
                return number
            # A remark may hold delimiters enough to pass for a header.
            if only_remarks and is_words and _has_scalar(head[number + 1]):
                return number
        is_caption = _span(row) == 1 or is_comment
        widest = max(widest, 1 if is_caption and number else _span(row))
        only_captions = only_captions and is_caption
        only_remarks = only_remarks and bool(_remark(row.text))
    return 0


def _follows_gap(above: Row, row: Row) -> bool:
    return row.line > above.line + len(re.findall(r"\r\n?|\n", above.text))


def _span(row: Row) -> int:
    """Count the cells up to the last that is not empty."""
    span = len(row.cells)
    while span and not row.cells[span - 1].strip(SPACES):
        span -= 1
    return span
