"""Checks on what a job is asked to do, such as a setting for a format that is not in use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.registry import FORMATS
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    JSON_FORMATS,
    PARQUET_CODECS,
    Format,
    ReadSettings,
    ReshapeSettings,
    SettingsError,
    WriteSettings,
)
from jsonvalue.io.encoding import is_encodable
from jsonvalue.io.guards import refuse_to_replace_binary as refuse_to_replace_binary
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath

_DELIMITER = r"[^\"'\r\nA-Za-z0-9.+\-\ud800-\udfff]"


def check_options(reading: ReadSettings, writing: WriteSettings) -> None:
    options = ("reader", reading.options, ReaderOptions), ("writer", writing.options, WriterOptions)
    for keyword, given, kind in options:
        if not isinstance(given, kind):
            raise TypeError(f"{keyword} must be {kind.__name__}, not {type(given).__name__}")


def check_jobs(jobs: object) -> None:
    if type(jobs) is not int or jobs < 1:
        raise ValueError(f"jobs must be a whole number of 1 or more, not {jobs!r}")


def check_settings(
    inputs: Sequence[Format],
    reading: ReadSettings,
    writing: WriteSettings,
    has_provider: bool = False,
) -> None:
    """`inputs` has the format of each input."""
    if not inputs:
        raise SettingsError("there is no input to convert")
    for name in (*inputs, writing.to_format):
        if name not in FORMATS:
            raise SettingsError(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
    if reading.at is not None and not all(name in JSON_FORMATS for name in inputs):
        raise _applies_only(Option("at"), "JSON input")
    if has_provider and writing.to_format in JSON_FORMATS:
        raise _applies_only("a sample or a schema", "a table as output")
    if writing.excel and writing.to_format not in CSV_FORMATS:
        raise _applies_only(Option("excel"), "CSV or TSV output")
    if writing.compression is not None and writing.to_format != "parquet":
        raise _applies_only(Option("compression"), "Parquet output; others go by a suffix like .gz")
    if writing.compression not in (None, *PARQUET_CODECS):
        codecs = ", ".join(PARQUET_CODECS)
        raise SettingsError(f"the compression must be one of {codecs}, not {writing.compression!r}")
    check_csv_settings(inputs, reading, writing.to_format)


def check_csv_settings(
    inputs: Sequence[Format], reading: ReadSettings, to_format: Format = "json"
) -> None:
    delimiter, mark = reading.delimiter, reading.decimal_mark
    if delimiter is not None and {*inputs, to_format}.isdisjoint(CSV_FORMATS):
        raise _applies_only(Option("delimiter"), "CSV or TSV")
    for_csv = {
        Option("decimal_mark"): mark is not None,
        Option("pad_rows"): reading.pad_rows,
        Option("header", False): not reading.header,
        Option("null"): bool(reading.null),
        Option("quoting", False): not reading.quoting,
    }
    for setting, is_given in for_csv.items():
        if is_given and not any(name in CSV_FORMATS for name in inputs):
            raise _applies_only(setting, "CSV or TSV input")
    if delimiter is not None and not re.fullmatch(_DELIMITER, delimiter):
        raise SettingsError(
            "the delimiter is one character, and no quote, line break, letter or part of a number: "
            f"{delimiter!r}"
        )
    if mark not in (None, ".", ","):
        raise SettingsError(f'the decimal mark is "." or ",", not {mark!r}')


def check_hints(inputs: Sequence[Format], reading: ReadSettings, output: Format) -> None:
    """Refuse a hint that would be ignored: JSON output has no types to steer."""
    if not reading.hints or output not in JSON_FORMATS:
        return
    from jsonvalue.pipeline.reshaping.conversions import converts
    from jsonvalue.schema.hints import parse_hints

    from_csv = all(name in CSV_FORMATS for name in inputs)
    for hint in parse_hints(reading.hints):
        keeps_text = from_csv and hint.words - {"optional"} == {"str"}
        if hint.is_for_class or not (converts(hint) or keeps_text):
            raise SettingsError(
                f"the hint for {hint.path} converts nothing, so it applies only to a table as "
                "output, or as str to CSV input"
            )


def reshape_settings(
    key_column: str | None = None,
    file_column: str | None = None,
    where: str | None = None,
    explode: JsonPath | list[JsonPath] | None = None,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
) -> ReshapeSettings:
    """Check the keywords that `convert` and `to_arrow` share."""
    for keyword, text in (
        ("key_column", key_column),
        ("file_column", file_column),
        ("where", where),
    ):
        if not isinstance(text, str | None):
            raise TypeError(f"{keyword} must be a str, not {type(text).__name__}")
    if key_column is not None and key_column == file_column:
        raise SettingsError(
            Advice(Option("key_column"), " and ", Option("file_column"), " must differ")
        )
    if isinstance(columns, str):
        raise TypeError("columns is a list of names, not one str")
    if columns is not None and not (columns and all(map(is_encodable, columns))):
        raise JsonError("the columns to write must be one or more names, in valid Unicode")
    if limit is not None and (type(limit) is not int or limit < 0):
        raise ValueError(f"limit must be a whole number of 0 or more, not {limit!r}")
    paths = explode if isinstance(explode, list) else [] if explode is None else [explode]
    return ReshapeSettings(
        key_column=key_column,
        file_column=file_column,
        where=where,
        explode=tuple(paths),
        columns=None if columns is None else tuple(columns),
        limit=limit,
    )


def _applies_only(setting: Option | str, target: str) -> SettingsError:
    return SettingsError(Advice(setting, f" applies only to {target}"))


def null_texts(null: str | Sequence[str]) -> tuple[str, ...]:
    texts = tuple(null) if isinstance(null, Iterable) and not isinstance(null, str) else (null,)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"null must be a str or a list of them, not {null!r}")
    return texts
