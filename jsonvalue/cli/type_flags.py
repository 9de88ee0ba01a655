"""The flags that say what the types are: samples and hints, or a JSON Schema."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

import click

from jsonvalue.cli.base import section
from jsonvalue.cli.files import source_of
from jsonvalue.cli.flags import Callback, Decorator, checked_path, with_flags
from jsonvalue.cli.messages import print_note
from jsonvalue.errors import JsonError
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.io.names import format_of, is_url, public_url
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable, quote

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.schema.model import Schema


@dataclass(frozen=True)
class InferenceFlags:
    at: str | None = None
    sample_is_list: bool = False
    root_name: str | None = None
    hints: dict[str, list[str]] | None = None
    infer_formats: bool = True
    optional: Literal["inferred", "all"] = "inferred"

    def keywords(self) -> dict[str, Any]:
        """Return the flags as arguments for `Provider.from_sample`."""
        return dict(vars(self))


def _read_hints(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]] | None:
    hints: dict[str, list[str]] = {}
    for text in given:
        path, hint = _split_hint(text)
        hints.setdefault(path, []).append(hint)
    if hints:
        from jsonvalue.schema.hints import parse_hints

        try:
            parse_hints(hints)
        except JsonError as error:
            raise click.BadParameter(printable(str(error))) from None
    return hints or None


def _split_hint(text: str) -> tuple[str, str]:
    """Cut at the first = that is outside quotes: a key or a date format may hold another."""
    match = re.fullmatch(r"""((?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^="'])+)=(.+)""", text, re.S)
    if match is None:
        raise click.BadParameter(f"{quote(text)} is not PATH=TYPE, such as '$.total=Decimal'")
    return match[1], match[2]


def _checked_name(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from jsonvalue.schema.drafts import root_class_name

        try:
            root_class_name(name)
        except ValueError as error:
            raise click.BadParameter(str(error).removeprefix("root_name ")) from None
    return name


_inferring = section("Inferring types")

_FLAGS: list[Decorator] = [
    click.option(
        "--at",
        metavar="PATH",
        callback=checked_path,
        help="Where the records are, such as '$.orders'.",
    ),
    _inferring(
        "--sample-is-list", is_flag=True, help="Take each element of a root array as a sample."
    ),
    _inferring(
        "--root-name", metavar="NAME", callback=_checked_name, help="The outermost class's name."
    ),
    _inferring(
        "--hint",
        "hints",
        metavar="PATH=TYPE",
        multiple=True,
        callback=_read_hints,
        help="Overrule a guess; may be repeated. TYPE is str, int, float, bool, Decimal, date, "
        "datetime, time, timedelta, UUID, JsonValue, map, record, array, tuple, optional, tag:KEY, "
        "class:NAME, epoch_s, epoch_ms, epoch_us, epoch_ns, duration_s, duration_ms, dotnet_date, "
        'truncate, empty_is_null, embedded, Literal["a","b"], enum:MODULE:CLASS, open or a date '
        "format. Join several with |. In PATH, ..name is that key at any depth.",
    ),
    _inferring(
        "--infer-formats/--no-infer-formats",
        default=True,
        help="Give ISO dates, times and UUIDs their types.  [default: yes]",
    ),
    _inferring(
        "--optional",
        type=click.Choice(["inferred", "all"]),
        default="inferred",
        help="With all, any field may be absent or null.  [default: inferred]",
    ),
]


def inference_flags(command: Callback) -> Callback:
    """Give a command the flags that steer inference, passed to it as `inference`."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        inference = InferenceFlags(
            **{field.name: values.pop(field.name) for field in fields(InferenceFlags)}
        )
        command(inference=inference, **values)

    return with_flags(run, _FLAGS)


def _read_roots(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    roots: dict[str, list[str]] = {}
    for text in given:
        name, _, path = text.partition("=")
        if not (name and path):
            raise click.BadParameter(f"{quote(text)} is not NAME=PATH, such as Order=orders/")
        roots.setdefault(name, []).append(path)
    if roots:
        from jsonvalue.schema.infer.roots import check_root_names

        try:
            check_root_names(roots)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return roots


root_flag = click.option(
    "--root",
    "roots",
    metavar="NAME=PATH",
    multiple=True,
    callback=_read_roots,
    help="A sample, or a folder of them, for a named root. Repeat it; roots share their classes.",
)


def schema_flags(command: Callback) -> Callback:
    """Give a command `schema` and `schema_at`."""
    flags: list[Decorator] = [
        click.option(
            "--schema",
            metavar="FILE",
            help="Take the types from this JSON Schema or OpenAPI file, or a folder of them.",
        ),
        click.option(
            "--schema-at",
            metavar="PATH",
            callback=checked_path,
            help="The schema to use: a root's name, such as GetPetResponse, a path or a pointer.",
        ),
    ]
    return with_flags(command, flags)


def _provider_of_tables(
    tables: Sequence[str], inference: InferenceFlags, reader: ReaderOptions
) -> Provider[Any]:
    from jsonvalue.formats.arrow.declared import declared_type
    from jsonvalue.pipeline.given_types import schemas_of
    from jsonvalue.provider.core import inferred_provider
    from jsonvalue.provider.settings import ProviderSettings
    from jsonvalue.schema.hints import parse_hints

    found = declared_type(schemas_of(tables), parse_hints(inference.hints), [])
    return inferred_provider(found.schema, ProviderSettings(reader, True, inference.at))


def _json_sources(samples: Sequence[str], rule: str) -> tuple[object, ...]:
    for name in samples:
        if format_of(name) not in JSON_FORMATS:
            shown = public_url(name) if is_url(name) else printable(name)
            raise click.UsageError(
                f"{rule}, and {shown} is not; "
                "jsonvalue infer --json-schema turns it into a file for --schema"
            )
    return tuple(map(source_of, samples))


def provider_of_roots(
    roots: Mapping[str, Sequence[str]],
    inference: InferenceFlags,
    reader: ReaderOptions,
    earlier: Schema | None,
) -> Provider[Any]:
    from jsonvalue.provider.core import inferred_provider
    from jsonvalue.provider.sampling import infer_many_roots

    keywords = inference.keywords()
    if keywords.pop("root_name") is not None:
        raise click.UsageError("--root gives the names, so leave out --root-name")
    sources = {name: _json_sources(own, "a root's sample is JSON") for name, own in roots.items()}
    return inferred_provider(*infer_many_roots(sources, **keywords, reader=reader, earlier=earlier))


def require_one_schema(provider: Provider[Any]) -> Provider[Any]:
    """Data is checked or converted by one schema, where codegen takes them all."""
    from jsonvalue.provider.messages import list_names
    from jsonvalue.provider.roots import has_several_roots

    if has_several_roots(provider.schema):
        names = [name for name, _ in provider.schema.roots]
        raise click.ClickException(
            f"there are several schemas: {printable(list_names(names))}; "
            f"name one with --schema-at, such as --schema-at {printable(names[0])}"
        )
    return provider


def provider_from(
    samples: Sequence[str],
    schema: str | None,
    schema_at: str | None,
    inference: InferenceFlags,
    reader: ReaderOptions,
    earlier: Schema | None = None,
) -> Provider[Any]:
    """`earlier` has types whose structure inference is to keep."""
    # Imported late, since `convert` seldom needs it, and should start fast.
    from jsonvalue.provider.core import Provider, inferred_provider
    from jsonvalue.provider.sampling import infer_one_root

    if bool(samples) == (schema is not None):
        raise click.UsageError("give either --sample or --schema")
    if schema is None:
        if schema_at is not None:
            raise click.UsageError("--schema-at needs --schema")
        if all(format_of(name) in ("parquet", "arrow") for name in samples):
            return _provider_of_tables(samples, inference, reader)
        sources = _json_sources(samples, "a sample is JSON, Parquet or Arrow")
        inferred = infer_one_root(sources, **inference.keywords(), reader=reader, earlier=earlier)
        return inferred_provider(*inferred)
    if inference.sample_is_list or not inference.infer_formats:
        raise click.UsageError("--sample-is-list and --no-infer-formats need samples")
    if inference.optional != "inferred":
        raise click.UsageError("--optional needs samples")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        provider = Provider.from_schema(
            source_of(schema),
            schema_at,
            root_name=inference.root_name,
            hints=inference.hints,
            reader=reader,
        )
    for warning in warned:
        print_note(str(warning.message))
    return provider
