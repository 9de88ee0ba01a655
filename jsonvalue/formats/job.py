"""What a conversion was asked to do, and what it has to report."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from jsonvalue.io.names import suffix_of
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hints
    from jsonvalue.schema.infer.evidence import ColumnStats
    from jsonvalue.schema.model import Schema

Format: TypeAlias = Literal["json", "jsonl", "csv", "tsv", "parquet", "arrow"]
FORMATS: tuple[Format, ...] = get_args(Format)
JSON_FORMATS = ("json", "jsonl")
CSV_FORMATS = ("csv", "tsv")

_DELIMITER = r"[^\"'\r\nA-Za-z0-9.+\-\ud800-\udfff]"
_SUFFIXES: dict[str, Format] = {
    **{f".{name}": name for name in FORMATS},
    ".ndjson": "jsonl",
    ".tab": "tsv",
    ".pq": "parquet",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
}


class Misuse(ValueError):
    """Settings that do not go together."""


def unconverted(path: str) -> Misuse:
    return Misuse(
        f"the hint for {path} would be ignored: CSV and TSV output writes values as they are, "
        "and only Parquet and Arrow output converts them"
    )


def format_suffix(file: object) -> str:
    # The open files of fsspec have a path in place of a name.
    return suffix_of(file) or suffix_of(getattr(file, "path", None))


def named_format(file: object) -> Format | None:
    return _SUFFIXES.get(format_suffix(file))


def format_of(file: object) -> Format:
    """Tell a source's or destination's format by its name. Any unknown suffix is JSON."""
    return named_format(file) or "json"


def null_texts(null: str | Sequence[str]) -> tuple[str, ...]:
    texts = tuple(null) if isinstance(null, Iterable) and not isinstance(null, str) else (null,)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"null must be a str or a list of them, not {null!r}")
    return texts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Job:
    """The settings of one conversion. It is pickled for worker processes."""

    # None tells each source by its name.
    from_format: Format | None = None
    to_format: Format = "json"
    at: JsonPath | None = None
    reader: ReaderOptions = field(default_factory=ReaderOptions)
    writer: WriterOptions = field(default_factory=WriterOptions)
    # The type of one record, where it is given and not inferred.
    schema: Schema | None = None
    # Whether those types allow a null in the place of the array of records.
    null_is_empty: bool = False
    # What their sample showed beyond them. The survey takes this out, since it does not pickle.
    sample_facts: ColumnStats | None = None
    hints: Hints | None = None
    # Whether the hints are only for the CSV reader, since no types are inferred.
    hints_name_columns: bool = False
    infer_formats: bool = True
    columns: tuple[str, ...] | None = None
    explode: JsonPath | None = None
    delimiter: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    pad_rows: bool = False
    header: bool = True
    null: tuple[str, ...] = ()
    quoting: bool = True
    excel: bool = False
    formula_guard: bool = True


def check_csv_settings(job: Job, inputs: list[Format]) -> None:
    """Refuse a setting for CSV that is out of range, or that has no CSV to act on."""
    if job.delimiter is not None and {*inputs, job.to_format}.isdisjoint(CSV_FORMATS):
        raise Misuse("delimiter applies only to CSV or TSV")
    settings = {
        "the decimal mark": job.decimal_mark is not None,
        "padding rows": job.pad_rows,
        "reading without a header": not job.header,
        "null": bool(job.null),
        "reading without quoting": not job.quoting,
    }
    for setting, is_given in settings.items():
        if is_given and not any(name in CSV_FORMATS for name in inputs):
            raise Misuse(f"{setting} applies only to CSV or TSV input")
    if job.delimiter is not None and not re.fullmatch(_DELIMITER, job.delimiter):
        raise Misuse(
            "the delimiter is one character, and no quote, line break, letter or part of a number: "
            f"{job.delimiter!r}"
        )
    if job.decimal_mark not in (None, ".", ","):
        raise Misuse(f'the decimal mark is "." or ",", not {job.decimal_mark!r}')


class Advice(str):
    """A note that only suggests something, where the others say what was changed or passed over."""


@dataclass
class ConvertResult:
    """What `convert` did."""

    # Records written. A whole document counts as one, and so does a record of several CSV rows.
    records: int = 0
    rejected: int = 0
    # CSV cells that were given an apostrophe, so that a spreadsheet does not run them.
    guarded: int = 0
    # Advice on the input, which the command prints.
    notes: list[str] = field(default_factory=list)
