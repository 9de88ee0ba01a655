"""The settings of format readers and writers. They are pickled for worker processes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hints
    from jsonvalue.schema.model import Schema

Format: TypeAlias = Literal["json", "jsonl", "csv", "tsv", "parquet", "arrow"]
JSON_FORMATS = ("json", "jsonl")
CSV_FORMATS = ("csv", "tsv")
ParquetCodec: TypeAlias = Literal["snappy", "zstd", "gzip", "brotli", "lz4", "none"]
PARQUET_CODECS = get_args(ParquetCodec)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReadSettings:
    """Most fields are the keywords of `convert` that have the same names."""

    # None tells each input's format by its name.
    from_format: Format | None = None
    options: ReaderOptions = field(default_factory=ReaderOptions)
    at: JsonPath | None = None
    skip_bad_files: bool = False
    # Whether to note where the records probably are, if the input is one object and so one record.
    notes_lone_object: bool = False

    # The type of one record, where it is given and not inferred.
    schema: Schema | None = None
    # Whether that type allows a null in the place of the array of records.
    null_is_empty: bool = False
    hints: Hints | None = None
    # True where no types are inferred, so that only the CSV reader can notice a misspelt hint.
    hints_name_columns: bool = False
    infer_formats: bool = True

    delimiter: str | None = None
    # False where the caller's `delimiter` is the output's, so that advice must not suggest it.
    can_set_delimiter: bool = True
    decimal_mark: Literal[".", ","] | None = None
    pad_rows: bool = False
    header: bool = True
    null: tuple[str, ...] = ()
    quoting: bool = True
    formula_guard: bool = True


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WriteSettings:
    """Most fields are the keywords of `convert` that have the same names."""

    to_format: Format = "json"
    options: WriterOptions = field(default_factory=WriterOptions)
    # Whether the records come from several inputs, and so are never one lone document.
    several_inputs: bool = False
    # Whether a record that is found bad half-way is skipped, so that none of it may be written.
    skips_bad_records: bool = False

    columns: tuple[str, ...] | None = None
    explode: JsonPath | None = None
    delimiter: str | None = None
    excel: bool = False
    compression: ParquetCodec | None = None
    formula_guard: bool = True


class SettingsError(ValueError):
    """Settings that do not go together. The command reports it as a usage error."""


def ignored_hint(path: str) -> SettingsError:
    return SettingsError(
        f"the hint for {path} would be ignored: CSV and TSV output writes values as they are, "
        "and only Parquet and Arrow output converts them"
    )
