"""JSON text sequences (RFC 7464), in which a record separator starts each record."""

import io
import json

import pytest

from jsonvalue import ParseError, ReaderOptions, convert

# The input, with ~ for the separator; its records; and its rejects.
CASES = [
    ('~{"a":~{"a":3}\n', [{"a": 3}], ['{"a":']),
    ("~123~456\n", [456], ["123"]),
    ("~[1,2]\n~[3]\n", [[1, 2], [3]], []),
    ("~[1,2]\n", [[1, 2]], []),
    ('~~\n~"a"~{\n "b": 1\n}\n~', ["a", {"b": 1}], []),
    ('~1\n~"cut~2\n', [1, 2], ['"cut']),
    ('~1\n~{"a":"cut~2\n', [1, 2], ['{"a":"cut']),
    ("~true~tru~null\n", [None], ["true", "tru"]),
    ('~{"a":oops,\n"b":{"c":1}}\n~[2]\n~{]\n', [[2]], ['{"a":oops,\n"b":{"c":1}}', "{]"]),
]
cases = pytest.mark.parametrize(("text", "expected", "rejected"), CASES)


def sequence(text):
    return text.replace("~", "\x1e").encode()


@cases
def test_reading_goes_on_at_the_next_separator(records, text, expected, rejected):
    rejects = []
    found = records(sequence(text), on_error=lambda error, raw: rejects.append(raw.decode()))
    assert (list(found), rejects) == (expected, rejected)


@cases
def test_without_on_error_a_broken_record_raises(records, text, expected, rejected):
    if rejected:
        with pytest.raises(ParseError):
            list(records(sequence(text)))
    else:
        assert list(records(sequence(text))) == expected


@cases
@pytest.mark.parametrize("engine", ["auto", "ijson"])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.json-seq"])
@pytest.mark.parametrize("to", ["json", "jsonl"])
def test_convert_frames_records_in_the_same_way(
    tmp_path, to, name, engine, text, expected, rejected
):
    (tmp_path / name).write_bytes(sequence(text))
    out, rejects = io.BytesIO(), []
    convert(
        tmp_path / name,
        out,
        to_format=to,
        reader=ReaderOptions(engine=engine),
        on_error=lambda error, raw: rejects.append(raw.decode()),
    )
    written = out.getvalue()
    found = json.loads(written) if to == "json" else list(map(json.loads, written.splitlines()))
    assert (found, rejects) == (expected, rejected)


def test_a_table_has_the_sound_records(cli, tmp_path):
    data = sequence('~{"a":1}\n~{"a":~{"a":3}\n')
    done = cli("convert", "--to", "csv", "--rejects", "bad.txt", stdin=data)
    assert (done.stdout, (tmp_path / "bad.txt").read_bytes()) == (b"a\n1\n3\n", b'{"a":\n')


def test_a_reject_is_placed_in_the_whole_input(records):
    errors = []
    data = sequence("~1\n~[x]\n~2\n~[y]\n")
    assert list(records(data, on_error=lambda error, raw: errors.append(error))) == [1, 2]
    assert [(error.line, error.offset) for error in errors] == [(2, 5), (4, 13)]


@pytest.mark.parametrize("end", ['{"a":', "12", '"cut'])
def test_a_cut_at_the_end_is_never_passed_over(records, end):
    with pytest.raises(ParseError) as caught:
        list(records(sequence(f"~1\n~{end}"), on_error=lambda error, raw: None))
    assert caught.value.truncated


def test_a_stray_character_at_the_end_of_a_chunk_is_not_taken_for_a_cut(records):
    with pytest.raises(ParseError) as caught:
        list(records(sequence("~(1)\n")))
    assert not caught.value.truncated


def test_a_path_applies_to_each_record(records):
    assert list(records(sequence('~{"a":[1,2]}\n~{"a":[3]}\n'), "a")) == [1, 2, 3]
