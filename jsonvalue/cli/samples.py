"""What `convert` and `check` take their types from: JSON samples, tables, or a JSON Schema."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from jsonvalue.cli.type_flags import InferenceFlags, provider_from, require_one_schema
from jsonvalue.io.names import format_of
from jsonvalue.options import ReaderOptions

if TYPE_CHECKING:
    from jsonvalue.provider import Provider

new_keys_flag = click.option(
    "--new-keys",
    type=click.Choice(["error", "add", "drop"]),
    default="error",
    help="What a key that the sample lacks does to a table.  [default: error]",
)


def types_from(
    samples: Sequence[str],
    schema: str | None,
    schema_at: str | None,
    inference: InferenceFlags,
    reader: ReaderOptions,
) -> tuple[Provider[Any] | None, list[str]]:
    """Return the provider of the schema or of the JSON samples, and the samples that are tables."""
    tables = [name for name in samples if format_of(name) in ("parquet", "arrow") and not schema]
    others = [name for name in samples if name not in tables]
    if others or schema or schema_at:
        provider = provider_from(others, schema, schema_at, inference, reader)
        return require_one_schema(provider), tables
    if inference.sample_is_list or inference.root_name or inference.optional != "inferred":
        raise click.UsageError("--sample-is-list, --root-name and --optional need a JSON sample")
    return None, tables
