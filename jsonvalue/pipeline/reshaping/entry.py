"""What jobs call. It imports the rest of this package only if there is something to do."""

from __future__ import annotations

from dataclasses import replace

from jsonvalue.formats.settings import ReadSettings, ReshapeSettings
from jsonvalue.path import WILDCARD, parse_path
from jsonvalue.pipeline.runner import Pipeline


def reading_for_keys(reading: ReadSettings, asked: ReshapeSettings) -> ReadSettings:
    """A key column says that the records are an object's members, so `at` need not."""
    if asked.key_column is None or WILDCARD in (steps := parse_path(reading.at or ())):
        return reading
    return replace(reading, at=(*steps, WILDCARD))  # type: ignore[arg-type]


def may_reshape(pipeline: Pipeline, asked: ReshapeSettings) -> bool:
    """Say whether `setup` is worth importing."""
    has_types = pipeline.settings.hints or pipeline.settings.schema
    return bool(asked != ReshapeSettings() or has_types or pipeline.has_folder_columns)


def reshape_for_report(pipeline: Pipeline, limit: int | None) -> None:
    """Give `infer` and `check` their limit, and the columns of `key=value` folders."""
    if limit is not None or pipeline.has_folder_columns:
        from jsonvalue.pipeline.reshaping.setup import reshape

        reshape(pipeline, ReshapeSettings(limit=limit))
