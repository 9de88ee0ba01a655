"""JSON files on a Dask cluster: as a Bag, as inferred types, and as Parquet."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias
from uuid import uuid4

try:
    import dask.bag
    import fsspec
    from dask.base import compute
    from dask.delayed import delayed
    from fsspec.utils import read_block
except ModuleNotFoundError as error:
    raise ImportError(
        'jsonvalue.integrations.dask needs the extra "dask": in a clone, run pip install ".[dask]"'
    ) from error

from jsonvalue.errors import JsonError
from jsonvalue.formats.feed import renumbered
from jsonvalue.formats.job import JSON_FORMATS, Job, format_of
from jsonvalue.formats.pieces import Origin, Piece
from jsonvalue.formats.snapshots import FileVersion, Snapshot, input_changed
from jsonvalue.formats.survey import evidence_in, for_inference, survey_by, with_provider
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.encoding import choose_codec
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.provider import Provider
from jsonvalue.provider.core import inferred_provider, without_samples
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.reading.delimited import looks_like_lines
from jsonvalue.reading.records import iter_records
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.inference import infer_schema
from jsonvalue.schema.infer.samples import record_class_name

if TYPE_CHECKING:
    from jsonvalue.formats.arrow_columns import Layout
    from jsonvalue.schema.hints import Hints

__all__ = ["infer", "read_records", "to_parquet"]

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_BLOCK = 64 * 1024 * 1024
_HEAD = 64 * 1024
_FAN_IN = 8
# What file systems call these in `info`. Other items, such as an access time, change on a read.
_IDENTITY_KEYS = ("ino", "ETag", "etag", "generation")
_MODIFIED_KEYS = ("mtime", "LastModified", "last_modified", "modificationTime", "modify", "created")


def read_records(
    urlpath: Paths,
    provider: Provider[Any] | None = None,
    *,
    at: JsonPath | None = None,
    reader: ReaderOptions | None = None,
    blocksize: int | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> dask.bag.Bag:
    """Return a Bag of the records in some files: plain data, or a provider's typed views."""
    if provider is not None and reader is not None:
        raise TypeError("a provider has a reader of its own; give reader to from_sample")
    job = _job(provider, at=at, reader=reader)
    parts = _parts(_files(urlpath, storage_options), job, blocksize)
    task = delayed(partial(_records, provider and without_samples(provider), at, job.reader))
    bag: dask.bag.Bag = dask.bag.from_delayed(list(map(task, parts)))  # type: ignore[no-untyped-call]
    return bag


def infer(
    urlpath: Paths,
    *,
    at: JsonPath | None = None,
    root_name: str | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    reader: ReaderOptions | None = None,
    blocksize: int | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> Provider[Any]:
    """Return the record provider that all the records in some files give as samples."""
    job = _job(None, at=at, reader=reader, hints=hints)
    files = _files(urlpath, storage_options)
    with _unchanged(files, read_twice=False):
        evidence = _gather(job, _parts(files, job, blocksize))
    if not evidence.count:
        raise JsonError("the files have no records to infer from")
    schema = infer_schema(
        evidence,
        root_name=root_name or record_class_name(at),
        infer_formats=infer_formats,
        numbers=(reader or job.reader).numbers,
    )
    return inferred_provider(schema, ProviderSettings(job.reader, True, at, evidence=evidence))


def to_parquet(
    urlpath: Paths,
    out: str | os.PathLike[str],
    provider: Provider[Any] | None = None,
    *,
    at: JsonPath | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    reader: ReaderOptions | None = None,
    overwrite: bool = False,
    blocksize: int | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
) -> list[str]:
    """Write a folder of Parquet files that share one schema, and return their paths in order."""
    job = _job(provider, at=at, reader=reader, hints=hints, infer_formats=infer_formats)
    files = _files(urlpath, storage_options)
    system, folder = fsspec.url_to_fs(os.fspath(out), **storage_options or {})
    old = [path for path in _listing(system, folder) if _is_part(path)]
    if old and not overwrite:
        raise FileExistsError(f"{out} holds parts already; overwrite=True replaces them")
    drafts: list[str] = []
    try:
        with _unchanged(files, read_twice=job.schema is None):
            parts = _parts(files, job, blocksize)
            layout = _layout(job, parts)
            system.makedirs(folder, exist_ok=True)
            # Readers pass over such names, so nothing shows until every part is whole.
            drafts = [f"{folder}/.{uuid4().hex}.draft" for _ in parts]
            task = delayed(partial(_write_part, replace(job, sample_facts=None), layout, system))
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


@dataclass(frozen=True)
class _Part:
    """A whole file, or the lines that follow an offset in a file of JSON Lines."""

    file: Any
    start: int = 0
    size: int | None = None
    # The size of the file when it was cut into parts.
    file_size: int = 0

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """Give a source for the part, and place its errors in the whole file."""
        with self.file.fs.open(self.file.path, "rb") as file:
            source: Any = _Named(file, self.file.path)
            if self.size is not None:
                block = read_block(file, self.start, self.size, b"\n")
                # A Bag is computed later, when nothing else is there to notice a cut.
                if file.seek(0, os.SEEK_END) < self.file_size:
                    raise _in_file(input_changed(), self.file)
                source = _Named(io.BytesIO(block), "block.jsonl")
            try:
                yield source
            except JsonError as error:
                if self.start:
                    self._move(error, file)
                _in_file(error, self.file)
                raise

    def _move(self, error: JsonError, file: Any) -> None:
        file.seek(0)
        offset = lines = records = 0
        while offset <= self.start and (line := file.readline()):
            offset, lines, records = offset + len(line), lines + 1, records + (not line.isspace())
        if error.line is None:
            error.path = renumbered(error.path, records)
        else:
            error.line += lines
            error.offset = None if error.offset is None else error.offset + offset


class _Named:
    """Not every file system's files have the name that says they are JSON Lines."""

    def __init__(self, file: Any, name: str) -> None:
        self.read, self.name = file.read, name


def _job(provider: Provider[Any] | None, *, reader: ReaderOptions | None, **settings: Any) -> Job:
    job = Job(reader=reader or ReaderOptions(), **settings)
    return for_inference(job) if provider is None else with_provider(job, provider)


def _in_file(error: JsonError, file: Any) -> JsonError:
    error.reason = f"{file.path}: {error.reason}"
    return error


def _files(urlpath: Paths, options: Any) -> list[Any]:
    files = list(fsspec.open_files(urlpath, "rb", **options or {}))
    if not files:
        raise FileNotFoundError(f"no file matches {urlpath}")
    return files


@contextmanager
def _unchanged(files: list[Any], read_twice: bool) -> Iterator[None]:
    """Raise if a file changes meanwhile. That is then also the cause of any other failure."""
    snapshots = [Snapshot(partial(_version, file)) for file in files]

    def check() -> None:
        for file, snapshot in zip(files, snapshots, strict=True):
            try:
                snapshot.check(read_twice=read_twice, reopened=True)
            except JsonError as error:
                raise _in_file(error, file) from None

    try:
        yield
    except Exception:
        check()
        raise
    check()


def _version(file: Any) -> FileVersion:
    file.fs.invalidate_cache(file.path)
    info = file.fs.info(file.path)
    identity, modified = (
        next((info[key] for key in keys if key in info), None)
        for keys in (_IDENTITY_KEYS, _MODIFIED_KEYS)
    )
    return FileVersion(identity, info.get("size") or 0, modified)


def _parts(files: list[Any], job: Job, blocksize: int | None) -> list[Any]:
    if blocksize is not None and (type(blocksize) is not int or blocksize < 1):
        raise ValueError(f"blocksize must be None or a number of bytes, not {blocksize!r}")
    parts = []
    for file in files:
        if format_of(file.path) not in JSON_FORMATS:
            raise ValueError(f"{file.path} is a table, and only JSON and JSON Lines are read here")
        size = file.fs.size(file.path) or 0
        if blocksize and size > blocksize and _can_split(file, job):
            parts += [_Part(file, start, blocksize, size) for start in range(0, size, blocksize)]
        else:
            parts.append(_Part(file))
    return [delayed(part, traverse=False) for part in parts]


def _can_split(file: Any, job: Job) -> bool:
    # With `at`, whether a path matches nothing is known only from the whole file.
    if format_of(file.path) != "jsonl" or job.at is not None or job.reader.framing == "values":
        return False
    head = file.fs.cat_file(file.path, 0, _HEAD)
    codec, mark = choose_codec(head, job.reader.encoding)
    plain = codec == "utf-8" and not is_compressed(head)
    return plain and bool(looks_like_lines(head[mark:], final=True))


def _records(
    provider: Provider[Any] | None, at: JsonPath | None, reader: ReaderOptions, part: _Part
) -> list[Any]:
    with part.opened() as source:
        if provider is None:
            return list(iter_records(source, at, reader, plain=True))
        return list(provider.stream(source, at))


def _piece(job: Job, source: _Named) -> Piece:
    return Piece(job, Origin(source, format_of(source), True, None))


def _layout(job: Job, parts: list[Any]) -> Layout:
    from jsonvalue.formats.arrow_layout import layout_of

    if job.schema is not None:
        return layout_of(job.schema, job.sample_facts, complete=False)
    return layout_of(*survey_by(partial(_gather, parts=parts), job), complete=True)


def _gather(job: Job, parts: list[Any]) -> Evidence:
    """Merge neighbours, a few at a time, so that fields keep the order of the files."""
    level = list(map(delayed(partial(_evidence, job)), parts))
    while len(level) > 1:
        level = [delayed(_merged)(*level[n : n + _FAN_IN]) for n in range(0, len(level), _FAN_IN)]
    evidence: Evidence = _computed(level)[0]
    return evidence


def _evidence(job: Job, part: _Part) -> Evidence:
    with part.opened() as source:
        return next(evidence_in(_piece(job, source)))


def _merged(*parts: Evidence) -> Evidence:
    # A new one, since Dask may run a task again on the same inputs.
    whole = Evidence()
    whole.hints = parts[0].hints
    for part in parts:
        whole.merge(part)
    return whole


def _write_part(job: Job, layout: Layout, system: Any, part: _Part, path: str) -> Exception | None:
    from jsonvalue.formats.arrow_batches import batches_in
    from jsonvalue.formats.arrow_writing import write_table

    try:
        with part.opened() as source, system.open(path, "wb") as sink:
            write_table(sink, "parquet", layout.schema(), batches_in(layout, _piece(job, source)))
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
