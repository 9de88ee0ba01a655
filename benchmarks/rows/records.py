"""Streams of records without types: reading and writing, plain, async and compressed."""

# The formatter would give each argument of a row a line of its own.
# fmt: off

import asyncio
import gzip
import io
from functools import cache

import ijson
import msgspec
import orjson

import jsonvalue as jv
from benchmarks.harness import row
from benchmarks.inputs import DATA, RECORDS

_loop = cache(asyncio.new_event_loop)
_decoder = msgspec.json.Decoder()


def wait(awaitable):
    return _loop().run_until_complete(awaitable)


def drain(records):
    """Keep no record, as a program that streams keeps none. Return their number and the last."""
    count = last = 0
    for last in records:  # noqa: B007
        count += 1
    return count, last


async def adrain(records):
    count = last = 0
    async for last in records:  # noqa: B007
        count += 1
    return count, last


async def arriving(items):
    for item in items:
        yield item


async def decoded(chunks, decoder):
    """Read JSON Lines from an async source by hand."""
    rest = b""
    async for chunk in chunks:
        lines, _, rest = (rest + chunk).rpartition(b"\n")
        for record in decoder.decode_lines(lines):
            yield record


def _fed(chunks):
    reader = jv.RecordReader(plain=True)
    for chunk in chunks:
        yield from reader.feed(chunk)
    yield from reader.close()


_READ_LINES = {
    "orjson": lambda r: drain(map(orjson.loads, io.BytesIO(r.lines))),
    "msgspec": lambda r: drain(map(_decoder.decode, io.BytesIO(r.lines))),
}
row("`iter_records` of JSON Lines, as dicts", RECORDS,
    lambda r: drain(jv.iter_records(io.BytesIO(r.lines), plain=True)), _READ_LINES,
    chart="Read JSON Lines as dicts")
row("`iter_records` of JSON Lines, and read one member", RECORDS,
    lambda r: [one[r.keys[0]].as_str() for one in jv.iter_records(io.BytesIO(r.lines))],
    {"orjson": lambda r: [orjson.loads(line)[r.keys[0]] for line in io.BytesIO(r.lines)]})
row("`iter_records` of JSON Lines, and compare one member", RECORDS,
    lambda r: [one[r.keys[0]] == "stopped" for one in jv.iter_records(io.BytesIO(r.lines))],
    {"orjson": lambda r: [orjson.loads(x)[r.keys[0]] == "stopped" for x in io.BytesIO(r.lines)]})
row("`iter_records` of an array, as dicts", RECORDS,
    lambda r: drain(jv.iter_records(io.BytesIO(r.data), plain=True)),
    {"ijson": lambda r: drain(ijson.items(io.BytesIO(r.data), "item", use_float=True))},
    chart="Stream an array as dicts")
row("`iter_records` of gzipped JSON Lines", RECORDS,
    lambda r: drain(jv.iter_records(io.BytesIO(r.gzipped), plain=True)),
    {
        "orjson and gzip": lambda r: drain(
            map(orjson.loads, gzip.GzipFile(fileobj=io.BytesIO(r.gzipped)))
        )
    })
row("`iter_entries` of an object, as dicts", RECORDS,
    lambda r: drain(jv.iter_entries(io.BytesIO(r.by_id), plain=True)),
    {"ijson": lambda r: drain(ijson.kvitems(io.BytesIO(r.by_id), "", use_float=True))})
row("`RecordReader.feed` with JSON Lines", RECORDS, lambda r: drain(_fed(r.chunks)), _READ_LINES,
    also="RecordReader RecordReader.close")
row("`aiter_records` of JSON Lines, as dicts", RECORDS,
    lambda r: wait(adrain(jv.aiter_records(arriving(r.chunks), plain=True))),
    {"msgspec": lambda r: wait(adrain(decoded(arriving(r.chunks), _decoder)))},
    also="AsyncRecords.__aiter__ AsyncRecords.__anext__")


def written(write, records):
    write(out := io.BytesIO(), iter(records))
    return out.getvalue()


def dump_lines(out, records):
    for record in records:
        out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def _dump_array(out, records):
    separator = b"["
    for record in records:
        out.write(separator + orjson.dumps(record))
        separator = b","
    out.write(b"]")


async def _adump_array(out, records):
    separator = b"["
    async for record in records:
        out.write(separator + orjson.dumps(record))
        separator = b","
    out.write(b"]")


async def _write_chunks(out, records):
    async for chunk in jv.aiter_chunks(records):
        out.write(chunk)


def _write_each(out, records):
    with jv.RecordWriter(out, lines=True) as writer:
        for record in records:
            writer.write(record)


def _writing_row(job, ours, theirs, **more):
    row(
        job,
        RECORDS,
        lambda r: written(ours, r.plain),
        {"an orjson loop": lambda r: written(theirs, r.plain)},
        fresh="plain",
        **more,
    )


def _awaited(write):
    return lambda out, records: wait(write(out, arriving(records)))


_writing_row("`serialize_lines` of dicts", jv.serialize_lines, dump_lines)
_writing_row("`serialize_stream` of a generator of dicts", jv.serialize_stream, _dump_array)
_writing_row("`RecordWriter.write` of dicts", _write_each, dump_lines,
    also="RecordWriter RecordWriter.close RecordWriter.__enter__ RecordWriter.__exit__")
_writing_row("`aserialize_stream` of dicts", _awaited(jv.aserialize_stream), _awaited(_adump_array))
_writing_row("`aiter_chunks` of dicts", _awaited(_write_chunks), _awaited(_adump_array))


def _exported(name, write, records):
    (path := DATA / name).unlink(missing_ok=True)
    write(path, records)
    return path


def _dump_gzipped(path, records):
    with gzip.open(path, "wb", 6) as out:
        dump_lines(out, records)


row("`serialize_lines` to a `.gz` file", RECORDS,
    lambda r: _exported("ours.jsonl.gz", jv.serialize_lines, r.plain),
    {"orjson and gzip": lambda r: _exported("peer.jsonl.gz", _dump_gzipped, r.plain)},
    same=lambda path, _: gzip.decompress(path.read_bytes()), fresh="plain",
    chart="Write gzipped JSON Lines")
