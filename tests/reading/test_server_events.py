"""`framing="sse"`: the data of each server-sent event is a record."""

import asyncio
import gzip
import json
from dataclasses import dataclass

import pytest

from jsonvalue import (
    Codec,
    JsonError,
    LimitError,
    ParseError,
    Provider,
    ReaderOptions,
    RecordReader,
    aiter_records,
    deserialize,
    iter_entries,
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
    assert reader.feed(b"\ndata: [1, 2]\n\ndata: [DONE]\n\n") == [[1, 2]]
    assert reader.feed(b"data: 4\n\n") == [4]
    assert reader.close() == []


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


@pytest.mark.parametrize(
    "body",
    [
        b'{"error": "quota"}',
        b"<html>",
        b"Too many requests\n",
        b"Unauthorized",
        b"Error: quota",
        b"data: 1\n\nError: quota\n\n",
    ],
)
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


def test_a_file_may_hold_several_responses(cli, tmp_path):
    saved = tmp_path / "chat.json"
    saved.write_text(STREAM + ": wait\n" * 20_000 + STREAM, encoding="utf-8")
    assert read(saved) == read(iter([STREAM * 2])) == RECORDS * 2
    for source, stdin in ((saved, b""), ("-", saved.read_bytes())):
        done = cli("convert", source, "--to", "jsonl", "--framing", "sse", stdin=stdin)
        assert list(map(json.loads, done.stdout.splitlines())) == RECORDS * 2


def test_a_line_of_spaces_is_a_blank_line():
    assert read(b"data: 1\n \t\ndata: 2\n\n  ") == [1, 2]


def test_an_event_with_data_may_have_other_fields():
    assert read(b"channel: a\ndata: 1\n\n") == [1]


@pytest.mark.parametrize("end", [b"data: 12", b"data: -1.5", b"data: ", b"event: del"])
def test_a_last_line_that_may_be_cut_is_an_error(end):
    with pytest.raises(ParseError, match="ends inside an event") as caught:
        read(b"data: 1\n\n" + end, on_error=lambda error, raw: None)
    assert caught.value.truncated
    assert read(b"data: 1\n\ndata: 12\n") == [1, 12]


@pytest.mark.parametrize("start", ["", ": hi\n", "event: delta\n", "id: 1\n"])
def test_lines_without_their_breaks_are_an_error(start):
    lines = (start + 'data: {"n": 1}\n\ndata: {"n": 2}\n\n').splitlines()
    with pytest.raises(ParseError, match=r"iter_lines\(\) drops the line breaks"):
        read(iter(lines))


NAMED = b'event: added\ndata: {"n":1}\n\nevent: error\ndata: {"why":\ndata: "quota"}\n\ndata: 3\n\n'


@pytest.mark.parametrize("engine", ["auto", "ijson"])
@pytest.mark.parametrize("plain", [True, False])
def test_entries_are_the_events_with_their_names(engine, plain):
    options = ReaderOptions(framing="sse", engine=engine)
    found = list(iter_entries(NAMED, options=options, plain=plain))
    assert found == [("added", {"n": 1}), ("error", {"why": "quota"}), ("message", 3)]
    assert list(iter_entries(b'data: {"n":1}\n\n', "$", options, plain=plain)) == [("n", 1)]


def test_without_its_name_an_error_event_is_a_bad_record():
    with pytest.raises(JsonError, match=r"sent an error event.*quota.* line 4.*iter_entries"):
        read(NAMED)
    rejected = []
    assert read(NAMED, on_error=lambda error, raw: rejected.append(raw)) == [{"n": 1}, 3]
    assert rejected == [b'{"why":\n"quota"}']
