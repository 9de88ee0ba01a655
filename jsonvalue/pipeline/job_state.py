"""`OpenJob`: what setting up a job has found, for the passes that follow."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.pipeline.bad_files import BadFile
from jsonvalue.pipeline.python_records import PythonSources
from jsonvalue.pipeline.runner import Runner
from jsonvalue.pipeline.usage import JobSettings

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hint


@dataclass
class OpenJob:
    """A job that is ready for its passes."""

    settings: JobSettings
    runner: Runner
    python_sources: PythonSources
    # The settings as the inputs and the operations have completed them.
    writing: WriteSettings
    bad_files: list[BadFile] = field(default_factory=list)
    # The kind of each column that folders give.
    folder_kinds: dict[str, str] = field(default_factory=dict)
    # The type that a sample, a schema or a table as input gives to the rows.
    row_type: RecordType | None = None
    # The user's hints, with the paths that their values have in the rows.
    row_hints: tuple[Hint, ...] = ()

    @property
    def has_sample(self) -> bool:
        return self.settings.provider is not None or bool(self.settings.samples)

    @property
    def table_schemas(self) -> list[Any]:
        """The `pyarrow.Schema` of each input that is Parquet or Arrow."""
        return [one.context for one in self.runner.inputs if one.format in ("parquet", "arrow")]
