"""JSON files on a Dask cluster: as a Bag, as inferred types, and as Parquet."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar
from uuid import uuid4

try:
    import dask.bag
    import fsspec
    from dask.base import compute
    from dask.delayed import delayed
    from dask.utils import parse_bytes
except ModuleNotFoundError as error:
    raise ImportError(
        'jsonvalue.integrations.dask needs the extra "dask": in a clone, run pip install ".[dask]"'
    ) from error

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatWriter, Partition
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.registry import format_of, writer_class
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, WriteSettings
from jsonvalue.io.files import Snapshot, StoredFile
from jsonvalue.io.names import COMPRESSION_SUFFIXES
from jsonvalue.io.remote import RemoteFile
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.inputs import InputPosition
from jsonvalue.pipeline.python_records import as_json_lines
from jsonvalue.pipeline.record_types import evidence_in, infer_from_all, with_types
from jsonvalue.provider import Provider
from jsonvalue.provider.core import inferred_provider, record_converter, without_samples
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.records import as_plain
from jsonvalue.reading.sinks import TreeSink
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.inference import infer_schema
from jsonvalue.schema.infer.samples import record_class_name

__all__ = ["infer", "read_records", "to_parquet"]

T = TypeVar("T")
Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_BLOCK = 64 * 1024 * 1024
_FAN_IN = 8
# Up to this many files are not packed together, so that each can have a worker.
_FEW_FILES = 8
# About how much larger compressed JSON is once it is unpacked.
_COMPRESSION_RATIO = 5


class _Piece(NamedTuple):
    """A partition and its name in messages. A task reads a list of them."""

    name: str
    partition: Partition


def read_records(
    urlpath: Paths,
    provider: Provider[Any] | None = None,
    *,
    at: JsonPath | None = None,
    reader: ReaderOptions | None = None,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> dask.bag.Bag:
    """Return a Bag of the records in some files: plain data, or a provider's typed views."""
    if provider is not None and reader is not None:
        raise TypeError("a provider has a reader of its own; give reader to from_sample")
    if isinstance(urlpath, dask.bag.Bag):
        raise TypeError("read_records takes the paths of files, not a Bag")
    settings, _ = with_types(ReadSettings(at=at, options=reader or ReaderOptions()), provider)
    parts = _parts(_files(urlpath, storage_options), settings, blocksize, packs=False)
    task = delayed(partial(_records, provider and without_samples(provider), at, settings))
    bag: dask.bag.Bag = dask.bag.from_delayed(list(map(task, parts)))  # type: ignore[no-untyped-call]
    return bag


def infer(
    urlpath: Paths | dask.bag.Bag,
    *,
    at: JsonPath | None = None,
    root_name: str | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    reader: ReaderOptions | None = None,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> Provider[Any]:
    """Return the record provider that all the records in some files, or a Bag, give."""
    settings = ReadSettings(at=at, options=reader or ReaderOptions(), hints=hints)
    settings, _ = with_types(settings, None)
    files = _files(urlpath, storage_options)
    with _unchanged(files, read_twice=False):
        evidence = _gather(settings, _all_parts(urlpath, files, settings, blocksize), hints)
    if not evidence.count:
        raise JsonError("there are no records to infer from")
    schema = infer_schema(
        evidence,
        root_name=root_name or record_class_name(at),
        infer_formats=infer_formats,
        numbers=(reader or settings.options).numbers,
    )
    return inferred_provider(
        schema, ProviderSettings(settings.options, True, at, evidence=evidence)
    )


def to_parquet(
    urlpath: Paths | dask.bag.Bag,
    out: str | os.PathLike[str],
    provider: Provider[Any] | None = None,
    *,
    at: JsonPath | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    reader: ReaderOptions | None = None,
    overwrite: bool = False,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> list[str]:
    """Write a folder of Parquet files that share one schema, and return their paths in order.

    Without a provider, the files are read twice, and a Bag is computed twice.
    """
    settings = ReadSettings(
        at=at, options=reader or ReaderOptions(), hints=hints, infer_formats=infer_formats
    )
    settings, record_type = with_types(settings, provider)
    files = _files(urlpath, storage_options)
    system, folder = fsspec.url_to_fs(os.fspath(out), **storage_options or {})
    old = [path for path in _listing(system, folder) if _is_part(path)]
    if old and not overwrite:
        raise FileExistsError(f"{out} holds parts already; overwrite=True replaces them")
    drafts: list[str] = []
    try:
        with _unchanged(files, read_twice=settings.schema is None):
            parts = _all_parts(urlpath, files, settings, blocksize)
            record_type = record_type or infer_from_all(partial(_gather, settings, parts), settings)
            writer = writer_class("parquet")(
                WriteSettings(to_format="parquet"), settings, record_type
            )
            system.makedirs(folder, exist_ok=True)
            # Readers pass over such names, so nothing shows until every part is whole.
            drafts = [f"{folder}/.{uuid4().hex}.draft" for _ in parts]
            task = delayed(partial(_write_part, settings, writer, system))
            # Failures come back as results, so that no task still writes as the drafts are removed.
            for failure in filter(None, _computed(list(map(task, parts, drafts)))):
                raise failure
        paths = [f"{folder}/part-{number:06}.parquet" for number in range(len(parts))]
        for path in old:
            system.rm_file(path)
        for draft, path in zip(drafts, paths, strict=True):
            system.mv(draft, path)
    except BaseException:
        for draft in drafts:
            with suppress(OSError):
                system.rm_file(draft)
        raise
    return paths


def _files(urlpath: Paths | dask.bag.Bag, options: Any) -> list[RemoteFile]:
    if isinstance(urlpath, dask.bag.Bag):
        return []
    files = fsspec.open_files(urlpath, "rb", **options or {})
    if not files:
        raise FileNotFoundError(f"no file matches {urlpath}")
    return [RemoteFile(file.fs, file.path, file.path, file.path) for file in files]


@contextmanager
def _unchanged(files: list[RemoteFile], read_twice: bool) -> Iterator[None]:
    """Raise if a file changes meanwhile. That is then also the cause of any other failure."""
    snapshots = list(map(Snapshot, files))

    def check() -> None:
        for file, snapshot in zip(files, snapshots, strict=True):
            try:
                snapshot.check(read_twice=read_twice, reopened=True)
            except JsonError as error:
                InputPosition(file.path).add_label(error)
                raise

    try:
        yield
    except Exception:
        check()
        raise
    check()


def _all_parts(
    source: object, files: list[RemoteFile], settings: ReadSettings, blocksize: int | str | None
) -> list[Any]:
    if not isinstance(source, dask.bag.Bag):
        return _parts(files, settings, blocksize, packs=len(files) > _FEW_FILES)
    if blocksize != _BLOCK:
        raise TypeError("blocksize is for files; call repartition on a Bag")
    partitions = source.to_delayed()  # type: ignore[no-untyped-call]
    return [delayed(_bag_pieces)(number, records) for number, records in enumerate(partitions)]


def _bag_pieces(number: int, records: Iterable[object]) -> list[_Piece]:
    name = f"partition {number} of the Bag"
    try:
        text = b"".join(as_json_lines(records, WriterOptions(), None))
    except JsonError as error:
        InputPosition(name).add_label(error)
        raise
    return [_Piece(name, Partition(text, "jsonl", by_name=False))]


def _parts(
    files: list[RemoteFile], settings: ReadSettings, blocksize: int | str | None, packs: bool
) -> list[Any]:
    """Return the pieces of each task. `packs` gives one task as many small files as fit a block."""
    limit = parse_bytes(blocksize) if isinstance(blocksize, str) else blocksize
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError(f'blocksize must be None, bytes or a size like "20MB", not {blocksize!r}')
    parts: list[list[_Piece]] = []
    room = -1
    for file in files:
        whole = Partition(file, format_of(file.path))
        if whole.format not in JSON_FORMATS:
            raise ValueError(f"{file.path} is a table, and only JSON and JSON Lines are read here")
        size = file.system.size(file.path) or 0
        is_compressed = file.path.lower().endswith(COMPRESSION_SUFFIXES)
        weight = size * (_COMPRESSION_RATIO if is_compressed else 1)
        # With `at`, whether a path matches nothing is known only from the whole file.
        if limit and settings.at is None and size > limit:
            parts += (
                [_Piece(file.path, span)] for span in JsonReader(whole, settings).split(limit)
            )
            room = -1
        elif packs and weight <= room:
            parts[-1].append(_Piece(file.path, whole))
            room -= weight
        else:
            parts.append([_Piece(file.path, whole)])
            room = limit - weight if limit else -1
    return [delayed(part, traverse=False) for part in parts]


def _results(
    work: Callable[[JsonReader], Iterable[T]], pieces: list[_Piece], settings: ReadSettings
) -> Iterator[T]:
    """Run `work` on a reader of each piece, and locate its errors in the whole file."""
    for name, partition in pieces:
        reader = JsonReader(partition, settings)
        try:
            yield from work(reader)
        except JsonError as error:
            file, records = partition.source, 0
            if partition.span and isinstance(file, StoredFile):
                # No task knows how many records the others had, so they are counted now.
                records = _records_before(file, partition.span[0])
            InputPosition(name, records).correct(error, reader)
            raise


def _records_before(file: StoredFile, offset: int) -> int:
    records = 0
    with file.open() as lines:
        while lines.tell() < offset and (line := lines.readline()):
            records += not line.isspace()
    return records


def _records(
    provider: Provider[Any] | None, at: JsonPath | None, settings: ReadSettings, part: list[_Piece]
) -> list[Any]:
    expand, lazy = (as_plain, False) if provider is None else record_converter(provider, at)
    sink = TreeSink(read_plan(settings.options, plain=provider is None), lazy)

    def records(reader: JsonReader) -> Iterator[Any]:
        return (record for batch in reader.read(sink) for record in expand(batch))

    return list(_results(records, part, settings))


def _gather(settings: ReadSettings, parts: list[Any], hints: Hints | None) -> Evidence:
    """Merge neighbours, a few at a time, so that fields keep the order of the files."""
    level = list(map(delayed(partial(_evidence, settings, hints)), parts))
    merged = delayed(partial(_merged, hints))
    while len(level) > 1:
        level = [merged(*level[n : n + _FAN_IN]) for n in range(0, len(level), _FAN_IN)]
    evidence: Evidence = _computed(level)[0]
    return evidence


def _evidence(settings: ReadSettings, hints: Hints | None, part: list[_Piece]) -> Evidence:
    whole = Evidence(hints)
    for evidence in _results(partial(evidence_in, hints), part, settings):
        whole.merge(evidence)
    return whole


def _merged(hints: Hints | None, *parts: Evidence) -> Evidence:
    # A new one, since Dask may run a task again on the same inputs.
    whole = Evidence(hints)
    for part in parts:
        whole.merge(part)
    return whole


def _write_part(
    settings: ReadSettings, writer: FormatWriter, system: Any, part: list[_Piece], path: str
) -> Exception | None:
    try:
        with system.open(path, "wb") as sink:
            writer.write(_results(writer.encode, part, settings), sink, path)
    except (JsonError, OSError) as failure:
        return failure
    return None


def _computed(tasks: list[Any]) -> Sequence[Any]:
    results: Sequence[Any] = compute(*tasks)  # type: ignore[no-untyped-call]
    return results


def _listing(system: Any, folder: str) -> list[str]:
    return list(system.ls(folder, detail=False)) if system.isdir(folder) else []


def _is_part(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith("part-") and name.endswith(".parquet")
