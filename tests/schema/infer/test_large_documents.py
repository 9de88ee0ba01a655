"""One large object around one long array is streamed, with the result of reading it whole."""

import gzip
import json

import pytest

from jsonvalue import Provider, ReaderOptions, serialize

ROWS = [{"id": n, "text": "x" * 3000} for n in range(3000)] + [{"id": 0.5, "late": True}]
EXPORT = {"name": "a", "data": {"before": 1, "rows": ROWS, "after": None}, "next": "b"}
# Reading the document whole would pass this limit.
SMALL_RECORDS = ReaderOptions(max_record_bytes=4_000_000)


@pytest.fixture
def export(tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(EXPORT))
    return tmp_path / "export.json"


def test_its_types_are_those_of_the_whole(export):
    provider = Provider.from_sample(export, {"name": 1}, reader=SMALL_RECORDS)
    assert provider.schema == Provider.from_sample(EXPORT, {"name": 1}).schema


def test_its_sample_is_read_again(export):
    assert Provider.from_sample(export).sample().data.rows[-1].late is True


def test_it_may_be_compressed(tmp_path):
    packed = tmp_path / "export.json.gz"
    packed.write_bytes(gzip.compress(json.dumps(EXPORT).encode(), compresslevel=0))
    provider = Provider.from_sample(packed, reader=SMALL_RECORDS)
    assert provider.schema == Provider.from_sample(EXPORT).schema


@pytest.mark.parametrize(
    "text",
    [
        '{"rows": ROWS, "more": ROWS}',
        '{"rows": ROWS, "rows": 1}',
        '{"rows": ROWS}\n{"rows": [], "n": 1}',
        '{"rows": [{"n": 1}, ROWS]}',
    ],
)
def test_what_only_starts_like_one_is_read_whole(tmp_path, text):
    text = text.replace("ROWS", serialize(ROWS))
    (tmp_path / "other.json").write_text(text)
    assert Provider.from_sample(tmp_path / "other.json").schema == Provider.from_sample(text).schema


def test_the_commands_stream_it_too(cli, export, tmp_path):
    limit = ("--max-record-bytes", "4000000")
    assert cli("infer", export, *limit).stdout == cli("infer", stdin=export.read_bytes()).stdout
    sample = {"name": 1, "data": {"rows": [{"id": 1, "text": ""}]}}
    (tmp_path / "sample.json").write_text(json.dumps(sample))
    check = ("check", "--sample", "sample.json", "--json")
    report = json.loads(cli(*check, export, *limit).stdout)
    assert report == json.loads(cli(*check, stdin=export.read_bytes()).stdout)
    assert [group["first_path"] for group in report["mismatches"]] == [
        "$.data.rows[3000].id",
        "$.data.rows[3000].text",
        "$.name",
    ]
