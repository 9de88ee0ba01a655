"""`framing="sse"`: the data of each server-sent event is a record."""

import asyncio
import gzip
import json
from dataclasses import dataclass

import pytest

from jsonvalue import (
    Codec,
    LimitError,
    ParseError,
    Provider,
    ReaderOptions,
    RecordReader,
    aiter_records,
    deserialize,
    iter_records,
)

SSE = ReaderOptions(framing="sse")
STREAM = """\
: connected

retry: 3000
id: 1
event: delta
data: {"n": 1, "text": "é: ☃"}

data:{"n": 2}

event: ping
data: 2026-01-01 10:00:00

data:

data

event: indented
data: {
: a comment inside an event
data:   "n": 3
data: }

data: [DONE]

"""
RECORDS = [{"n": 1, "text": "é: ☃"}, {"n": 2}, {"n": 3}]


def read(source, at=None, options=SSE, **keywords):
    return list(iter_records(source, at, options, plain=True, **keywords))


@pytest.mark.parametrize("engine", ["auto", "ijson"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_the_records_do_not_depend_on_chunks_or_line_endings(size, ending, engine):
    body = ("\ufeff" + STREAM.replace("\n", ending)).encode()
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    assert read(chunks, options=ReaderOptions(framing="sse", engine=engine)) == RECORDS


def test_each_event_is_delivered_when_it_ends():
    reader = RecordReader(options=SSE, plain=True)
    assert reader.feed(b'data: {"n": 1}\r') == []
    assert reader.feed(b"\r") == [{"n": 1}]
    assert reader.feed(b"\ndata: [1, 2]\n\ndata: [DONE]\n\ndata: 3\n\n") == [[1, 2]]
    assert reader.feed(b"data: 4\n\n") == reader.close() == []


def test_nothing_is_asked_for_after_done():
    def live():
        yield STREAM.encode()
        raise AssertionError("the server would keep the connection open")

    async def live_async():
        for chunk in live():
            yield chunk

    async def collect():
        return [record async for record in aiter_records(live_async(), None, SSE, plain=True)]

    assert read(live()) == asyncio.run(collect()) == RECORDS


def test_a_path_applies_to_each_event():
    body = b'data: {"choices": [{"t": "a"}]}\n\ndata: {"choices": [{"t": "b"}, {"t": "c"}]}\n\n'
    assert read(body, "$.choices") == [{"t": "a"}, {"t": "b"}, {"t": "c"}]


def test_providers_and_codecs_read_events():
    @dataclass
    class Count:
        n: int

    body = STREAM.encode()
    assert list(Codec(Count, SSE).stream(body)) == [Count(1), Count(2), Count(3)]
    provider = Provider.from_sample(body, reader=SSE)
    assert [event.n for event in provider.stream(body)] == [1, 2, 3]


@pytest.mark.parametrize("end", ["", "\n", "\n\ndata: [DONE]"])
def test_the_last_event_needs_no_blank_line(end):
    assert read(f'data: {{"n": 1}}{end}'.encode()) == [{"n": 1}]


def test_a_stream_that_is_cut_is_an_error_even_with_on_error():
    with pytest.raises(ParseError, match="ends inside") as caught:
        read(b'data: 1\n\ndata: {"n": ', on_error=lambda error, raw: None)
    assert caught.value.truncated


def test_bad_data_has_its_place_and_can_be_skipped():
    body = b'data: 1\n\nevent: x\ndata: {"a": 1,\ndata:  "b": oops}\n\ndata: 2 3\n\ndata: 4\n\n'
    with pytest.raises(ParseError) as caught:
        read(body)
    error = caught.value
    assert (error.line, error.column, error.offset) == (5, 13, body.index(b"oops"))
    rejected = []
    assert read(body, on_error=lambda error, raw: rejected.append(raw)) == [1, 4]
    assert rejected == [b'{"a": 1,\n "b": oops}', b"2 3"]


@pytest.mark.parametrize("body", [b'{"error": "quota"}', b"<html>", b"Too many requests\n"])
def test_an_answer_that_is_no_event_stream_is_an_error(body):
    with pytest.raises(ParseError, match="expected a field of an event"):
        read(body)


def test_an_event_has_a_limit_and_comments_have_none():
    options = ReaderOptions(framing="sse", max_record_bytes=100)
    assert read(b": alive\n" * 1000 + b"data: 1\n\n", options=options) == [1]
    with pytest.raises(LimitError, match="an event is larger than 100 bytes"):
        read(b"data: [\n" + b"data: 1,\n" * 100, options=options)


@pytest.mark.parametrize(
    "start", ["", ": hi\n\n", "event: delta\n", "id: 7\n", "retry: 10\n\n", "id: 7\nevent: a\n"]
)
@pytest.mark.parametrize("reader", [deserialize, lambda text: list(iter_records(text.encode()))])
def test_errors_recognise_an_event_stream(start, reader):
    with pytest.raises(ParseError, match=r"server-sent events.*framing='?\"?sse"):
        reader(start + 'data: {"n": 1}\n\n')


def test_the_commands_read_a_saved_stream(cli, tmp_path):
    saved = tmp_path / "chat.txt.gz"
    saved.write_bytes(gzip.compress(STREAM.encode()))
    assert b"--framing sse" in cli("convert", saved, "--to", "jsonl").stderr
    done = cli("convert", saved, "--to", "jsonl", "--framing", "sse")
    assert list(map(json.loads, done.stdout.splitlines())) == RECORDS
    assert b"DONE" not in done.stderr
    assert b"3 records" in cli("infer", saved, "--framing", "sse").stdout


def test_convert_says_when_events_follow_done(cli, tmp_path):
    saved = tmp_path / "chat.json"
    saved.write_text(STREAM + ": wait\n" * 20_000 + STREAM, encoding="utf-8")
    done = cli("convert", saved, "--to", "csv", "--framing", "sse")
    assert len(done.stdout.splitlines()) == 4
    assert b"the events after [DONE] were not read" in done.stderr
