"""Writing a feed as Parquet or as Arrow IPC."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow_batches import batches_in, batches_that_fit, gathered
from jsonvalue.formats.arrow_building import Misfit
from jsonvalue.formats.arrow_choosing import amended_layout, guess_layout, surveyed_layout
from jsonvalue.formats.arrow_extra import pa, pq
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import format_suffix
from jsonvalue.formats.outputs import open_parquet, parquet_codec
from jsonvalue.formats.pieces import is_file
from jsonvalue.io.destinations import ByteSink, Destination, open_destination

# Of Arrow data in memory. It bounds the memory of a job.
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_CHUNK = 1024 * 1024
# The start of an IPC message whose body never comes. A stream that merely stops looks complete.
_BROKEN_OFF = b"\xff\xff\xff\xff\x08\x00\x00\x00"


def write(feed: Feed, out: Destination) -> None:
    form = "stream" if format_suffix(out) == ".arrows" else "file"
    form = "parquet" if feed.job.to_format == "parquet" else form
    opener, codec = open_parquet if form == "parquet" else open_destination, parquet_codec(out)
    guess = guess_layout(feed)
    if guess is not None:
        with suppress(Misfit), _draft(out, opener) as sink, _rejects_held(feed):
            batches = feed.map(partial(batches_that_fit, guess.layout))
            feed.result.records = write_table(sink, form, guess.layout.schema(), batches, codec)
            return
    # Opened first, so that an output that cannot be written is known before the long pass.
    with opener(out) as sink:
        layout = amended_layout(feed, guess) if guess else surveyed_layout(feed)
        batches = feed.map(partial(batches_in, layout))
        feed.result.records = write_table(sink, form, layout.schema(), batches, codec)


@contextmanager
def _rejects_held(feed: Feed) -> Iterator[None]:
    """Report a pass's rejects at its end. After a Misfit, the next pass finds them again."""
    report = feed.on_error
    if report is None:
        yield
        return
    with tempfile.SpooledTemporaryFile(_CHUNK, prefix="jsonvalue-") as held:
        feed.on_error = lambda error, raw: pickle.dump((error, raw), held)
        failure = None
        try:
            yield
        except Misfit:
            feed.result.rejected = 0
            raise
        except JsonError as error:
            failure = error
        finally:
            feed.on_error = report
        held.seek(0)
        for _ in range(feed.result.rejected):
            report(*pickle.load(held))
    if failure is not None:
        raise failure


@contextmanager
def _draft(out: Destination, opener: Callable[[Destination], Any]) -> Iterator[ByteSink]:
    """Open an output of which nothing is seen unless all goes well."""
    if isinstance(out, str | os.PathLike) and (is_file(out) or not os.path.exists(out)):
        with opener(out) as sink:
            yield sink
        return
    with tempfile.TemporaryFile(prefix="jsonvalue-") as draft:
        yield draft
        draft.seek(0)
        with opener(out) as sink:
            while chunk := draft.read(_CHUNK):
                sink.write(chunk)


def write_table(
    sink: ByteSink, form: str, schema: Any, batches: Iterable[Any], codec: str | None = None
) -> int:
    """Write "parquet", an IPC "file" or an IPC "stream", and return the number of rows."""
    outlet = _Outlet(sink)
    if form == "parquet":
        writer = pq.ParquetWriter(
            outlet, schema, compression=codec or "snappy", write_page_checksum=True
        )
    else:
        writer = (pa.ipc.new_file if form == "file" else pa.ipc.new_stream)(outlet, schema)
    rows = 0
    try:
        for run in gathered(batches, _ROW_GROUP_BYTES if form == "parquet" else 0):
            table = pa.Table.from_batches(run, schema)
            writer.write_table(table)
            rows += table.num_rows
            del table, run[:]
    except BaseException:
        # pyarrow's writers add their footer even when they are only collected.
        outlet.shut = True
        with suppress(Exception):
            writer.close()
        if form == "stream" and rows:
            with suppress(OSError):
                sink.write(_BROKEN_OFF)
        raise
    writer.close()
    return rows


class _Outlet:
    """The little of a file that pyarrow needs. Once it is shut, it drops what it is given."""

    closed = False

    def __init__(self, sink: ByteSink) -> None:
        self.shut = False
        self._sink = sink

    def write(self, data: Any) -> None:
        if self.shut:
            return
        self.shut = True
        self._sink.write(bytes(data))
        self.shut = False
