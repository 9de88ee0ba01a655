"""The settings of format readers and writers. They are pickled for worker processes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from jsonvalue.advice import SettingsError as SettingsError
from jsonvalue.io.names import Format as Format
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hints
    from jsonvalue.schema.model import Schema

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
    # Whether each server-sent event is a record under its name, even one called `error`.
    names_events: bool = False
    skip_bad_files: bool = False
    # Whether a reader goes on after a bad record. If not, it may raise at the first.
    skips_bad_records: bool = False
    # What to do if the input is one object around the records that were probably meant.
    on_wrapper: Literal["allow", "note", "refuse_large"] = "allow"
    # About how many bytes of text, or of Arrow data, a reader puts in a batch.
    batch_size: int = 64 * 1024

    # The type of one record, where it is given and not inferred.
    schema: Schema | None = None
    # Whether that type allows a null in the place of the array of records.
    null_is_empty: bool = False
    hints: Hints | None = None
    infer_formats: bool = True
    # If set, nothing outside these paths in a record is used, and a reader may leave it out.
    needed: tuple[tuple[str, ...], ...] | None = None
    # The columns of Parquet or Arrow input that go to the output as they are, beside the JSON.
    carried: tuple[str, ...] | Literal["all"] = ()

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
    # Whether the rows are never one lone document, as when they come from several inputs.
    is_sequence: bool = False
    # Whether a record that is found bad half-way is skipped, so that none of it may be written.
    skips_bad_records: bool = False

    # The paths of the columns, for a CSV header in that order.
    columns: tuple[tuple[str, ...], ...] | None = None
    delimiter: str | None = None
    excel: bool = False
    compression: ParquetCodec | None = None
    formula_guard: bool = True


@dataclass(frozen=True, kw_only=True)
class ReshapeSettings:
    """The keywords of `convert` that have the same names, in the order in which they act."""

    key_column: str | None = None
    file_column: str | None = None
    where: str | None = None
    drop: tuple[str, ...] = ()
    explode: tuple[JsonPath, ...] = ()
    columns: tuple[str, ...] | None = None
    limit: int | None = None

    @property
    def added_columns(self) -> list[str]:
        return [name for name in (self.key_column, self.file_column) if name is not None]
