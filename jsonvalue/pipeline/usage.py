"""A job's settings, and the checks on them, as for a setting of a format that is not in use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

from jsonvalue.advice import Advice, Option, SettingsError
from jsonvalue.errors import JsonError
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    JSON_FORMATS,
    PARQUET_CODECS,
    Format,
    ReadSettings,
    ReshapeSettings,
    WriteSettings,
)
from jsonvalue.io.encoding import is_encodable
from jsonvalue.io.names import FORMATS
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.provider import Provider

T = TypeVar("T")
NewKeys: TypeAlias = Literal["error", "add", "drop"]

_DELIMITER = r"[^\"'\r\nA-Za-z0-9.+\-\ud800-\udfff]"
# The settings that the pipeline chooses, and that are not keywords.
_INTERNAL = {"options", "schema", "null_is_empty", "needed", "carried", "batch_size", "on_wrapper"}
_INTERNAL |= {"skips_bad_records", "can_set_delimiter", "is_sequence", "names_events"}


@dataclass(frozen=True, kw_only=True)
class JobSettings:
    reading: ReadSettings
    reshaping: ReshapeSettings
    # None for `infer` and `check`, which write no rows.
    writing: WriteSettings | None = None
    provider: Provider[Any] | None = None
    # JSON sources, Parquet or Arrow sources, and `pyarrow.Schema`s.
    samples: Sequence[Any] = ()
    new_keys: NewKeys = "error"
    on_error: OnError | None = None
    # None uses several cores where that saves time.
    jobs: int | None = 1


def job_settings(
    to_format: Format | None,
    *,
    reader: ReaderOptions | None = None,
    writer: WriterOptions | None = None,
    provider: Provider[Any] | None = None,
    sample: object = None,
    new_keys: NewKeys = "error",
    on_error: OnError | None = None,
    jobs: int | None = 1,
    **keywords: Any,
) -> JobSettings:
    """Check the keywords of `convert`, and sort them by what they are for."""
    for name, given, kind in (("reader", reader, ReaderOptions), ("writer", writer, WriterOptions)):
        if not isinstance(given, kind | None):
            raise TypeError(f"{name} must be {kind.__name__}, not {type(given).__name__}")
    if not (on_error is None or callable(on_error)):
        raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise ValueError(f"jobs must be a whole number of 1 or more, not {jobs!r}")
    if new_keys not in get_args(NewKeys):
        raise ValueError(f'new_keys must be "error", "add" or "drop", not {new_keys!r}')
    known = {
        f.name for kind in (ReadSettings, ReshapeSettings, WriteSettings) for f in fields(kind)
    }
    for name in keywords.keys() - (known - _INTERNAL):
        raise TypeError(f"unexpected keyword argument {name!r}")
    keywords.setdefault("explode", None)
    reshaping = _checked_reshaping(_settings_from(ReshapeSettings, keywords))
    reader = reader or ReaderOptions()
    writer = writer or WriterOptions(max_depth=reader.max_depth)
    keywords.update(null=_null_texts(keywords.get("null", ())), columns=None)
    keywords.update(skips_bad_records=on_error is not None, to_format=to_format)
    # With CSV as the output, the one `delimiter` keyword is the output's.
    to_csv = to_format in CSV_FORMATS
    reading = replace(
        _settings_from(ReadSettings, keywords),
        options=replace(reader, max_depth=min(reader.max_depth, writer.max_depth)),
        delimiter=None if to_csv else keywords.get("delimiter"),
        can_set_delimiter=not to_csv,
    )
    samples = [] if sample is None else sample if isinstance(sample, list | tuple) else [sample]
    if new_keys != "error" and provider is None and not samples:
        raise SettingsError(Advice(Option("new_keys"), " needs a sample or a schema"))
    return JobSettings(
        reading=reading,
        reshaping=reshaping,
        writing=to_format and replace(_settings_from(WriteSettings, keywords), options=writer),
        provider=provider,
        samples=samples,
        new_keys=new_keys,
        on_error=on_error,
        jobs=jobs,
    )


def _settings_from(kind: type[T], keywords: dict[str, Any]) -> T:
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: keywords[name] for name in names if name in keywords})


def _checked_reshaping(given: ReshapeSettings) -> ReshapeSettings:
    for keyword in ("key_column", "file_column", "where"):
        if not isinstance(text := getattr(given, keyword), str | None):
            raise TypeError(f"{keyword} must be a str, not {type(text).__name__}")
    if given.key_column is not None and given.key_column == given.file_column:
        raise SettingsError(
            Advice(Option("key_column"), " and ", Option("file_column"), " must differ")
        )
    for keyword in ("columns", "drop"):
        if isinstance(getattr(given, keyword), str):
            raise TypeError(f"{keyword} is a list of names, not one str")
    columns, limit = given.columns, given.limit
    if columns is not None and not (columns and all(map(is_encodable, columns))):
        raise JsonError("the columns to write must be one or more names, in valid Unicode")
    if limit is not None and (type(limit) is not int or limit < 0):
        raise ValueError(f"limit must be a whole number of 0 or more, not {limit!r}")
    explode: Any = given.explode
    paths = explode if isinstance(explode, list) else [] if explode is None else [explode]
    return replace(
        given,
        explode=tuple(paths),
        columns=None if columns is None else tuple(columns),
        drop=tuple(given.drop or ()),
    )


def check_formats(inputs: Sequence[Format], settings: JobSettings) -> None:
    """Refuse what would have no effect. `inputs` has the format of each input."""
    reading, writing = settings.reading, settings.writing or WriteSettings()
    for name in (*inputs, writing.to_format):
        if name not in FORMATS:
            raise SettingsError(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
    if reading.at is not None and not all(name in JSON_FORMATS for name in inputs):
        raise _applies_only(Option("at"), "JSON input")
    if writing.excel and writing.to_format not in CSV_FORMATS:
        raise _applies_only(Option("excel"), "CSV or TSV output")
    if writing.compression is not None and writing.to_format != "parquet":
        raise _applies_only(Option("compression"), "Parquet output; others go by a suffix like .gz")
    if writing.compression not in (None, *PARQUET_CODECS):
        codecs = ", ".join(PARQUET_CODECS)
        raise SettingsError(f"the compression must be one of {codecs}, not {writing.compression!r}")
    _check_csv_settings(inputs, reading, writing)
    if settings.writing and writing.to_format in JSON_FORMATS and reading.hints:
        _check_hints_convert(reading)


def _check_csv_settings(
    inputs: Sequence[Format], reading: ReadSettings, writing: WriteSettings
) -> None:
    delimiter = writing.delimiter if reading.delimiter is None else reading.delimiter
    mark = reading.decimal_mark
    if delimiter is not None and {*inputs, writing.to_format}.isdisjoint(CSV_FORMATS):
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


def _check_hints_convert(reading: ReadSettings) -> None:
    """Refuse a hint that would be ignored: JSON output has no types to steer."""
    from jsonvalue.pipeline.reshaping.conversions import converts
    from jsonvalue.schema.hints import parse_hints

    for hint in parse_hints(reading.hints):
        if hint.is_for_class or not converts(hint):
            raise SettingsError(
                f"the hint for {hint.path} converts nothing, so it applies only to "
                "a table as output"
            )


def _applies_only(setting: Option | str, target: str) -> SettingsError:
    return SettingsError(Advice(setting, f" applies only to {target}"))


def _null_texts(null: str | Sequence[str]) -> tuple[str, ...]:
    texts = tuple(null) if isinstance(null, Iterable) and not isinstance(null, str) else (null,)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"null must be a str or a list of them, not {null!r}")
    return texts
