"""The jobs of `convert` on a Dask cluster: files as a Bag, as inferred types, and as Parquet."""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO, TypeAlias
from uuid import uuid4

try:
    import dask.bag
    from dask.base import compute
    from dask.delayed import delayed
    from dask.utils import parse_bytes
except ModuleNotFoundError as error:
    raise ImportError(
        'jsonvalue.integrations.dask needs the extra "dask": in a clone, run pip install ".[dask]"'
    ) from error

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatWriter, Partition
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.json.writer import JsonWriter
from jsonvalue.formats.runs import TextRun, texts_of
from jsonvalue.io.files import FileVersion, LocalFile, StoredFile
from jsonvalue.io.names import shown_name
from jsonvalue.io.remote import remote_file
from jsonvalue.options import WriterOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.inputs import name_input
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.python_records import ClassesSeen, as_json_lines
from jsonvalue.pipeline.reshaping.operations import Context, ExpectMembers, Operation
from jsonvalue.pipeline.reshaping.where import Filter
from jsonvalue.pipeline.row_inference import exact_for, final_evidence
from jsonvalue.pipeline.runner import Runner
from jsonvalue.pipeline.splitting import SpanPosition, Tasks, split_inputs
from jsonvalue.pipeline.table_columns import add_checks, final_writer
from jsonvalue.pipeline.task import Job, Tally, Task, TaskEnd, Work, run_task
from jsonvalue.pipeline.usage import JobSettings, job_settings
from jsonvalue.provider import Provider
from jsonvalue.provider.core import inferred_provider, record_converter, without_samples
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.reading import batches
from jsonvalue.reading.documents import load_checked
from jsonvalue.reading.plan import read_plan
from jsonvalue.schema.hints import parse_hints
from jsonvalue.schema.infer.inference import infer_schema
from jsonvalue.schema.infer.samples import record_class_name

__all__ = ["infer", "read_records", "to_parquet"]

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_BLOCK = 64 * 1024 * 1024
# Up to this many files are not packed together, so that each can have a worker.
_FEW_FILES = 8
# How many tasks' results the client holds at a time.
_TASKS_AT_ONCE = 512
# With any of these, a row is no longer one of a provider's records.
_CHANGING = ("key_column", "file_column", "drop", "explode", "columns", "new_keys")


def read_records(
    urlpath: Paths,
    provider: Provider[Any] | None = None,
    *,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
    **keywords: Any,
) -> dask.bag.Bag:
    """Return a Bag of the rows that `convert` would write with these keywords.

    They are plain data, or a provider's typed views unless a keyword changes their members.
    """
    if provider is not None and keywords.get("reader") is not None:
        raise TypeError("a provider has a reader of its own; give reader to from_sample")
    if isinstance(urlpath, dask.bag.Bag):
        raise TypeError("read_records takes the paths of files, not a Bag")
    typed = None if any(keywords.get(name) for name in _CHANGING) else provider
    settings = job_settings("jsonl" if typed is None else None, provider=provider, **keywords)
    cluster = _Cluster(blocksize, packs=False)
    with _opened(urlpath, settings, cluster, storage_options) as job:
        runner = job.runner
        if job.has_sample and typed is None:
            add_checks(job, JsonWriter(job.writing, None))
        _check_names(runner)
        # With `at`, whether a path matches nothing is known only from the whole file.
        tasks = cluster.tasks(runner.job, runner.inputs, 0, may_split=runner.job.reading.at is None)
    views = typed and without_samples(typed)
    read = partial(_records, runner.job, views, settings.reading.at, settings.on_error)
    parts: Any = dask.bag.from_delayed([delayed([task], traverse=False) for task in tasks])  # type: ignore[no-untyped-call]
    # Dask fuses `flatten` with what follows, so that only one batch at a time is held.
    bag: dask.bag.Bag = parts.map_partitions(read).flatten()
    return bag


def infer(
    urlpath: Paths | dask.bag.Bag,
    *,
    root_name: str | None = None,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
    **keywords: Any,
) -> Provider[Any]:
    """Return the record provider that all the records in some files, or a Bag, give."""
    settings = job_settings(None, **keywords)
    reading, hints = settings.reading, parse_hints(settings.reading.hints)
    with _opened(urlpath, settings, _Cluster(blocksize), storage_options) as job:
        evidence = final_evidence(job, hints)
    if not evidence.count:
        raise JsonError("there are no records to infer from")
    schema = infer_schema(
        evidence,
        root_name=root_name or record_class_name(reading.at),
        infer_formats=reading.infer_formats,
        numbers=reading.options.numbers,
    )
    options = exact_for(hints, Job(reading)).reading.options
    return inferred_provider(schema, ProviderSettings(options, True, reading.at, evidence=evidence))


def to_parquet(
    urlpath: Paths | dask.bag.Bag,
    out: str | os.PathLike[str],
    provider: Provider[Any] | None = None,
    *,
    overwrite: bool = False,
    blocksize: int | str | None = _BLOCK,
    storage_options: dict[str, Any] | None = None,
    **keywords: Any,
) -> list[str]:
    """Write a folder of Parquet files that share one schema, and return their paths in order.

    The keywords are those of `convert`. Without a provider or a sample, the files are read twice,
    and a Bag is computed twice.
    """
    settings = job_settings("parquet", provider=provider, **keywords)
    target = remote_file(os.fspath(out), storage_options)
    system, folder = target.system, target.path
    old = [path for path in _listing(system, folder) if re.search(r"/part-[^/]*\.parquet$", path)]
    if old and not overwrite:
        raise FileExistsError(
            f"{shown_name(out)} holds parts already; overwrite=True replaces them"
        )
    # Readers pass over such names, so nothing shows until every part is whole.
    prefix = f"{folder}/.{uuid4().hex}"
    outputs = old if target.local_path() else [replace(target, path=path) for path in old]
    try:
        with _opened(urlpath, settings, _Cluster(blocksize), storage_options, outputs) as job:
            system.makedirs(folder, exist_ok=True)
            writer = final_writer(job)
            job.runner.notes += writer.notes
            drafts = list(job.runner.final_pass(partial(_write_part, writer, system, prefix)))
        paths = [f"{folder}/part-{number:06}.parquet" for number in range(len(drafts))]
        for draft, path in zip(drafts, paths, strict=True):
            system.mv(draft, path)
        for path in set(old) - set(paths):
            system.rm_file(path)
    finally:
        # A worker that was killed leaves its draft too.
        with suppress(OSError):
            for path in _listing(system, folder):
                if path.startswith(prefix):
                    system.rm_file(path)
    return paths


@contextmanager
def _opened(
    urlpath: Any,
    settings: JobSettings,
    cluster: _Cluster,
    storage_options: dict[str, Any] | None,
    outputs: Iterable[object] = (),
) -> Iterator[OpenJob]:
    """Open a job whose passes run on the cluster. Its notes become warnings."""
    if isinstance(urlpath, dask.bag.Bag):
        if cluster.blocksize != _BLOCK:
            raise TypeError("blocksize is for files; call repartition on a Bag")
        parts = enumerate(urlpath.to_delayed())  # type: ignore[no-untyped-call]
        named = ((f"partition {number} of the Bag", records) for number, records in parts)
        writer = settings.writing.options if settings.writing else WriterOptions()
        urlpath = [InputFile(n, _BagPart(n, part, writer), None, "jsonl") for n, part in named]
        cluster.packs = False
    with open_job(
        urlpath, settings, outputs=outputs, executor=cluster, storage_options=storage_options
    ) as job:
        job.runner.job = replace(job.runner.job, names_inputs=True)
        cluster.classes = job.python_sources.classes
        yield job
    for note in (*job.bad_files, *job.runner.notes):
        warnings.warn(str(note), stacklevel=4)


@dataclass(eq=False)
class _BagPart(StoredFile):
    """A partition of a Bag, as a file of JSON Lines. The client opens it only for a first look."""

    name: str
    records: Any
    writer: WriterOptions
    is_cheap = False

    def open(self) -> BinaryIO:
        # The pass that follows reports any record that cannot be written.
        return io.BytesIO(self.json_lines(self.records.compute(), lambda *bad: None, None))

    def version(self) -> FileVersion:
        return FileVersion(None, 0, None)

    def json_lines(self, records: Any, on_error: batches.OnError, observe: Any) -> bytes:
        def on_named_error(error: JsonError, raw: bytes) -> None:
            name_input(error, self.name)
            on_error(error, raw)

        return b"".join(as_json_lines(records, self.writer, on_named_error, observe))


@dataclass
class _Cluster:
    """An `Executor` for the current Dask client or scheduler."""

    blocksize: int | str | None
    packs: bool = True
    # It learns the classes of a Bag's records.
    classes: ClassesSeen = field(default_factory=ClassesSeen)

    def shareable(self, file: InputFile) -> InputFile:
        if file.is_temporary or not isinstance(file.source, StoredFile):
            if isinstance(file.source, str) and "://" not in file.source:
                os.stat(file.source)
            raise ValueError(
                f"{file.name} is no file that workers can open; save or unpack it first"
            )
        if type(file.source) is LocalFile:
            # A worker has a current folder of its own.
            file.source = LocalFile(os.path.abspath(file.source.path))
        return file

    def tasks(self, job: Job, inputs: Sequence[Partition], size: int, may_split: bool) -> Tasks:
        given = self.blocksize
        limit = parse_bytes(given) if isinstance(given, str) else given
        if limit is not None and (type(limit) is not int or limit < 1):
            raise ValueError(f'blocksize must be None, bytes or a size like "20MB", not {given!r}')
        packs = self.packs and len(inputs) > _FEW_FILES
        return split_inputs(job, inputs, limit, may_split, packs=packs, on_cluster=True)

    def run(self, job: Job, work: Work[Any], tasks: Tasks) -> Generator[Iterable[Any], None, None]:
        run = delayed(partial(_run, job, work, not job.reading.schema))
        for start in range(0, len(tasks), _TASKS_AT_ONCE):
            calls = [run(*_arguments(task)) for task in tasks[start : start + _TASKS_AT_ONCE]]
            for saved, classes in compute(*calls):  # type: ignore[no-untyped-call]
                self.classes.merge(classes)
                yield saved


def _arguments(partitions: Sequence[Partition]) -> list[Any]:
    """Return a task's partitions, and then the records of each that is part of a Bag."""
    parts = [one.source.records for one in partitions if isinstance(one.source, _BagPart)]
    if parts:
        bare = [replace(one.source, records=None) for one in partitions]
        partitions = [
            p._replace(source=s, snapshot=None) for p, s in zip(partitions, bare, strict=True)
        ]
    return [delayed(partitions, traverse=False), *parts]


def _run(
    job: Job, work: Work[Any], minds_classes: bool, partitions: list[Partition], *parts: Any
) -> tuple[list[Any], ClassesSeen]:
    """A failure comes back as a result, so that no task still writes as the drafts are removed."""
    saved: list[Any] = []
    classes = ClassesSeen()
    observe = classes.add if minds_classes else None

    def on_error(error: JsonError, raw: bytes) -> None:
        if not job.reading.skips_bad_records:
            raise error
        saved.append(batches.Reject(error, raw))

    try:
        in_memory = [
            one._replace(source=one.source.json_lines(records, on_error, observe))
            for one, records in zip(partitions, parts, strict=False)
        ]
        run_task(job, work, in_memory or partitions, saved.append)
    except (JsonError, OSError) as failure:
        saved.append(TaskEnd(Tally(), failure))
    return saved, classes


def _write_part(writer: FormatWriter, system: Any, prefix: str, task: Task) -> Iterator[str]:
    # Each attempt has a name of its own, since Dask runs a task again if its worker dies.
    path = f"{prefix}-{uuid4().hex}.draft"
    with system.open(path, "wb") as sink:
        writer.write(task.encoded(writer.encode), sink, path)
    yield path


def _listing(system: Any, folder: str) -> list[str]:
    system.invalidate_cache()
    return list(system.ls(folder, detail=False)) if system.isdir(folder) else []


@dataclass(frozen=True)
class _Watch(Operation):
    """Runs an operation only for the names that it meets, and passes every row on."""

    watched: Operation

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        for _ in self.watched.apply(batch, context._replace(reject=lambda *fault: None)):
            pass
        yield batch


def _check_names(runner: Runner) -> None:
    """No task of a lazy Bag sees all the records, so look for the names here, until all are met."""
    job = runner.job
    for place, operation in enumerate(job.operations):
        if not isinstance(operation, ExpectMembers | Filter):
            continue
        looking = (*job.operations[:place], _Watch(operation))
        task = runner.preview(replace(job, operations=looking, limit=None))
        with closing(task.rows()) as rows:
            error = None
            for _ in rows:
                unmet = operation.unmet(task.tally.met)
                if not (error := next((e for e in unmet if isinstance(e, JsonError)), None)):
                    break
        if error:
            raise error


def _records(
    job: Job,
    provider: Provider[Any] | None,
    at: JsonPath | None,
    on_error: batches.OnError | None,
    tasks: Iterable[Sequence[Partition]],
) -> Iterator[list[Any]]:
    (partitions,) = tasks
    position = SpanPosition(job)
    position.move_to(partitions[0])

    def located(error: JsonError) -> JsonError:
        # No task knows how many records the others had, so they are counted now.
        position.records = position.records or _records_before(partitions[0])
        return position.corrected(error)

    def report(error: JsonError, raw: bytes) -> None:
        name_input(error, partitions[0].name)
        assert on_error
        on_error(located(error), raw)

    task = Task(job, partitions, report)
    convert: Callable[[Batch], Iterable[Any]] = partial(_plain_rows, job)
    if provider is not None:
        convert = partial(_views, *record_converter(provider, at, on_error and report))
    try:
        for batch in task.rows():
            yield list(convert(batch))
    except JsonError as error:
        name_input(error, partitions[0].name)
        raise located(error) from None


def _plain_rows(job: Job, batch: Batch) -> list[Any]:
    """The pipeline's own trees have a class of their own for NaN."""
    texts = texts_of(batch.run)
    if b"NaN" not in (text := b"".join(texts)) and b"Infinity" not in text:
        return batch.run.trees()
    plan = read_plan(job.reading.options, plain=True)
    return [load_checked(plan, text, False) for text in texts]


def _views(expand: Callable[[Any], Iterable[Any]], lazy: bool, batch: Batch) -> Iterable[Any]:
    run, (records, places, _) = batch
    trails = list(records.trails())
    values = run.records() if lazy and not isinstance(run, TextRun) else run.trees()
    return expand(batches.Batch(values, lambda: map(trails.__getitem__, places), run.text))


def _records_before(partition: Partition) -> int:
    records = 0
    if partition.span and partition.format == "jsonl":
        with partition.source.open() as lines:
            while lines.tell() < partition.span[0] and (line := lines.readline()):
                records += not line.isspace()
    return records
