"""Large values go out in small pieces, and records go out when they should."""

import dataclasses
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from jsonvalue import (
    JsonValue,
    Provider,
    RecordWriter,
    WriteError,
    WriterOptions,
    iter_chunks,
    serialize,
    serialize_lines,
    serialize_stream,
)

ROWS = [{"id": number, "tags": ["a", "b"], "note": None} for number in range(20_000)]
SMALL = {f"key{number}": number for number in range(100)}


@dataclasses.dataclass
class Export:
    rows: object


SHAPES = {
    "array": ROWS,
    "object": {str(row["id"]): row for row in ROWS},
    "numbers": list(range(200_000)),
    "long strings": ["x" * 20_000] * 100,
    "in an envelope": {"meta": 1, "a": [{"b": {"rows": ROWS}}], "end": 2},
    "after many small members": SMALL | {"data": {"rows": ROWS}},
    "after many small elements": [*SMALL, ROWS],
    "large after tiny": [None] * 3 + [{"rows": ROWS[:2000]}] * 7 + [None] * 60,
    "many large pages": [{"rows": ROWS[:8000]}] * 3,
    "in a dataclass": Export(tuple(ROWS)),
}


@pytest.mark.parametrize("load", [lambda value: value, JsonValue.of], ids=["plain", "tree"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_container_goes_out_in_small_chunks(shape, load):
    value = SHAPES[shape]
    chunks = list(iter_chunks(load(value)))
    assert max(map(len, chunks)) < 3 * 65536
    assert b"".join(chunks).decode() == json.dumps(value, separators=(",", ":"), default=vars)


def test_large_records_from_a_generator_go_out_in_small_chunks():
    assert max(map(len, iter_chunks({"rows": ROWS} for _ in range(2)))) < 3 * 65536


def test_a_generator_is_written_in_constant_memory(allocated, tmp_path):
    rows = ({"id": number, "text": "x" * 200} for number in range(20_000))
    serialize_stream(tmp_path / "warm.json", [])
    with allocated() as memory:
        size = serialize_stream(tmp_path / "out.json", {"meta": {}, "rows": rows})
    assert size > 4_000_000
    assert memory.peak < 400_000


def test_a_large_value_that_contains_itself_is_not_copied_over_and_over(allocated):
    root = {"rows": ROWS[:2000]}
    root["self"] = root
    with allocated() as memory, pytest.raises(WriteError, match=r"circular.* at \$\.self$"):
        serialize(root)
    assert memory.peak < 2_000_000


def test_records_are_taken_only_as_chunks_are_asked_for():
    numbers = iter(range(100))
    chunks = iter_chunks({"meta": 1, "rows": numbers}, WriterOptions(flush_every=2))
    assert [next(chunks), next(chunks)] == [b'{"meta":1,"rows":[0,1', b",2,3"]
    assert next(numbers) == 4


def test_a_generator_may_reuse_one_dict():
    def reusing():
        row = {"seen": []}
        for number in range(300):
            row["n"], row["seen"][:] = number, [number]
            yield row

    expected = [{"seen": [number], "n": number} for number in range(300)]
    assert json.loads(serialize({"rows": reusing()})) == {"rows": expected}
    out = io.BytesIO()
    serialize_lines(out, reusing())
    assert list(map(json.loads, out.getvalue().splitlines())) == expected


def test_members_after_a_generator_show_what_it_left_in_them():
    def rows():
        for number in range(3):
            envelope["count"] += 1
            envelope["stats"]["last"] = number
            yield number

    envelope = {"rows": rows(), "count": 0, "stats": {}}
    assert serialize(envelope) == '{"rows":[0,1,2],"count":3,"stats":{"last":2}}'


def with_writer(out, records, options=None):
    with RecordWriter(out, options) as writer:
        for record in records:
            writer.write(record)


def digits(flushed):
    return [bytes(filter(lambda byte: chr(byte).isdigit(), data)).decode() for data in flushed]


every_writer = pytest.mark.parametrize("write", [serialize_stream, serialize_lines, with_writer])


@every_writer
@pytest.mark.parametrize("source", [list, iter])
@pytest.mark.parametrize("buffer_size", [1, 65536])
def test_flush_every_counts_records(watched, write, source, buffer_size):
    write(watched, source(range(7)), WriterOptions(flush_every=3, buffer_size=buffer_size))
    assert digits(watched.flushed) == ["012", "012345", "0123456"]


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    for module in ("buffer", "stream_encoder"):
        monkeypatch.setattr(f"jsonvalue.writing.{module}.monotonic", lambda: now[0])
    return now


@every_writer
def test_the_first_record_and_late_ones_are_flushed_at_once(watched, write, clock):
    def arriving():
        for number, wait in enumerate([0, 0.01, 0.01, 0.04, 0.01, 0.05, 0]):
            clock[0] += wait
            yield number

    write(watched, arriving())
    assert digits(watched.flushed) == ["0", "0123", "012345", "0123456"]


@every_writer
def test_a_full_buffer_is_flushed(watched, write, clock):
    write(watched, iter(range(8)), WriterOptions(buffer_size=6))
    assert digits(watched.flushed) == ["0", "0123", "0123456", "01234567"]


@pytest.mark.parametrize("records", ["text", b"bytes", {"a": 1}, JsonValue.of({"a": 1}), 5])
def test_serialize_lines_refuses_what_is_not_records(records, tmp_path):
    with pytest.raises(TypeError, match="iterable"):
        serialize_lines(tmp_path / "out.jsonl", records)
    assert not list(tmp_path.iterdir())


def test_threads_share_options():
    choices = [WriterOptions(indent=indent, default=str) for indent in (None, 1, 2, 3)]
    rows = [{"n": number, "z": complex(number)} for number in range(300)]
    expected = [serialize(rows, options) for options in choices]
    with ThreadPoolExecutor(8) as pool:
        texts = pool.map(lambda options: serialize(iter(rows), options), choices * 20)
        assert list(texts) == expected * 20


def test_views_from_a_stream_keep_the_fields_that_the_sample_never_had():
    provider = Provider.from_sample([{"n": 1}], sample_is_list=True)
    views = provider.stream(b'{"n":1}\n{"n":2,"extra":[1e400]}\n{"n":3,"x":null}\n')
    text = serialize({"rows": (view for view in views if view.n > 1)})
    assert text == '{"rows":[{"n":2,"extra":[1E+400]},{"n":3,"x":null}]}'
