"""Checks on what a job is asked to do, such as a setting for a format that is not in use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.registry import FORMATS, named_format
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    JSON_FORMATS,
    PARQUET_CODECS,
    Format,
    ReadSettings,
    SettingsError,
    WriteSettings,
    ignored_hint,
)
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import Destination, is_name
from jsonvalue.io.files import is_file
from jsonvalue.io.names import COMPRESSION_SUFFIXES, is_remote
from jsonvalue.io.remote import remote_file
from jsonvalue.io.sources import read_head
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import printable

_DELIMITER = r"[^\"'\r\nA-Za-z0-9.+\-\ud800-\udfff]"
_HEAD_SIZE = 64 * 1024
# Control characters, but for white space, the escape of colour codes and ASCII's separators.
_binary = re.compile(r"[\x00-\x06\x0e-\x19]").search


def check_options(reading: ReadSettings, writing: WriteSettings) -> None:
    options = ("reader", reading.options, ReaderOptions), ("writer", writing.options, WriterOptions)
    for keyword, given, kind in options:
        if not isinstance(given, kind):
            raise TypeError(f"{keyword} must be {kind.__name__}, not {type(given).__name__}")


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
    for_csv = {
        "columns": writing.columns is not None,
        "explode": writing.explode is not None,
        "excel": writing.excel,
    }
    for setting, is_given in for_csv.items():
        if is_given and writing.to_format not in CSV_FORMATS:
            raise _applies_only(Option(setting), "CSV or TSV output")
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
    """Refuse a hint that would be ignored: only Parquet and Arrow output converts values."""
    if not reading.hints or output not in (*JSON_FORMATS, *CSV_FORMATS):
        return
    from jsonvalue.schema.hints import parse_hints
    from jsonvalue.schema.scalars import EPOCHS

    from_csv = all(name in CSV_FORMATS for name in inputs)
    for hint in parse_hints(reading.hints):
        if output in JSON_FORMATS:
            if not from_csv or hint.words - {"optional"} != {"str"} or hint.tag is not None:
                raise SettingsError(
                    "a hint applies only to a table as output, or as str to CSV input"
                )
        # On CSV input, a date format keeps a column of digits as text.
        elif not hint.words.isdisjoint(EPOCHS) or (hint.date_format and not from_csv):
            raise ignored_hint(hint.path)


def _applies_only(setting: Option | str, target: str) -> SettingsError:
    return SettingsError(Advice(setting, f" applies only to {target}"))


def null_texts(null: str | Sequence[str]) -> tuple[str, ...]:
    texts = tuple(null) if isinstance(null, Iterable) and not isinstance(null, str) else (null,)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"null must be a str or a list of them, not {null!r}")
    return texts


def refuse_to_replace_binary(out: Destination, remedy: str) -> None:
    """A file of an unknown suffix that is not text, such as a database, was named by mistake."""
    if is_remote(out):
        out = remote_file(str(out)).local_path() or out
    if is_name(out) and not named_format(out) and is_file(out) and not _is_text(os.fspath(out)):
        name = printable(os.fspath(out))
        raise SettingsError(
            Advice(f"{name} exists and is not text, so it is not replaced; ", remedy)
        )


def _is_text(path: str) -> bool:
    with open(path, "rb") as file:
        if is_compressed(file.read(16)) and not path.lower().endswith(COMPRESSION_SUFFIXES):
            return False
    head = read_head(path, ReaderOptions(), _HEAD_SIZE)
    return head is not None and not _binary(head)
