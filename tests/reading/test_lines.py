import gzip

import pytest

from jsonvalue import LimitError, ParseError, RecordReader, iter_records

BROKEN = b'{"n":1}\n{"n":\n{"n":3}\n'


def test_each_line_is_a_record_even_an_array(records):
    data = '[1]\r\n\r\n{"t":"a\u2028b"}\r\n  \n// note\n7'.encode()
    assert list(records(data, framing="lines")) == [[1], {"t": "a\u2028b"}, 7]


def test_no_lines_are_no_records(records):
    assert list(records(b"", framing="lines")) == []


@pytest.mark.parametrize(
    ("data", "line"),
    [(BROKEN, 2), (b'{"a":[1\n2]}\n3,4\n', 1), (b"1\n\n1 2\n", 3), (b"1\n\x0c\n", 2)],
)
def test_a_broken_line_is_blamed_by_its_own_number(records, data, line):
    with pytest.raises(ParseError) as caught:
        list(records(data, framing="lines"))
    assert (caught.value.line, caught.value.truncated) == (line, False)


@pytest.mark.parametrize("framing", ["lines", "auto"])
def test_on_error_gets_each_bad_line_in_its_turn(records, framing):
    seen = []
    data = BROKEN + b'"\xff"\r\n{"n":5}'
    for record in records(
        data, framing=framing, on_error=lambda e, raw: seen.append((e.line, raw))
    ):
        seen.append(record)
    assert seen == [{"n": 1}, (2, b'{"n":'), {"n": 3}, (4, b'"\xff"'), {"n": 5}]


def test_a_rejected_line_gives_none_of_its_records(records):
    rejects = []
    data = b'{"r":[1]}\n{"r":[2,3,x]}\n{"r":[4]}\n'
    assert list(records(data, "r", lambda e, raw: rejects.append(e.path), framing="lines")) == [
        1,
        4,
    ]
    assert rejects == ["$.r[2]"]


@pytest.mark.parametrize(
    "data", [b'{"n":1}\n{"n":', b'[{"n":1},\n{"n":x},\n{"n":3}]', b'{\n"n":1}\n{\n"n":x}\n']
)
def test_on_error_does_not_hide_what_cannot_be_passed_safely(records, data):
    with pytest.raises(ParseError):
        list(records(data, on_error=lambda error, raw: None))


def test_a_line_past_the_limit(records):
    data, rejects = b'1\n"%b"\n2\n' % (b"x" * 50), []
    with pytest.raises(LimitError, match="max_record_bytes"):
        list(records(data, framing="lines", max_record_bytes=9))
    kept = records(
        data,
        None,
        lambda e, raw: rejects.append((e.line, raw)),
        framing="lines",
        max_record_bytes=9,
    )
    assert (list(kept), rejects) == ([1, 2], [(2, b'"xxxxxxxx')])


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.jsonl", b"[1]\n[2]\n", [[1], [2]]),
        ("a.NDJSON.gz", gzip.compress(b"[1,2]"), [[1, 2]]),
        ("a.jsonl", b'[\n  {"n": 1},\n  {"n": 2}\n]\n', [{"n": 1}, {"n": 2}]),
        ("a.jsonl", b'[{"n": 1},\n {"n": 2}]', [{"n": 1}, {"n": 2}]),
        ("a.jsonl", b'{\r\n"n": 1\r\n}\r\n{\r\n"n": 2\r\n}', [{"n": 1}, {"n": 2}]),
        ("a.jsonl", b'{"n":1}\r{"n":2}\r', [{"n": 1}, {"n": 2}]),
        ("a.json", b'{"n":1}\n{"n":2}\n', [{"n": 1}, {"n": 2}]),
        ("a.json.gz", b"[1,2]", [1, 2]),
        ("a.geojson", gzip.compress(b"[1,2]"), [1, 2]),
    ],
)
def test_the_suffix_suggests_and_the_content_decides(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data)
    assert list(iter_records(tmp_path / name, plain=True)) == expected


@pytest.mark.parametrize("first", [b'{"n":', b'{"n":{', b'{"n":[', b"[1,", b"{"])
def test_a_broken_first_line_is_not_taken_for_a_document(tmp_path, first):
    (tmp_path / "a.jsonl").write_bytes(first + b'\n{"n":2}\n{"n":3}\n')
    rejects = []
    found = iter_records(
        tmp_path / "a.jsonl", plain=True, on_error=lambda e, raw: rejects.append(raw)
    )
    assert (list(found), rejects) == ([{"n": 2}, {"n": 3}], [first])


@pytest.mark.parametrize("on_error", [None, lambda error, raw: pytest.fail(str(error))])
@pytest.mark.parametrize("value", [b'{\n"n":%d}\n', b'{"n":%d}', b'{\n"n":%d} // note\n'])
def test_no_value_is_lost_from_a_run_that_is_not_lines(records, value, on_error):
    data = b"".join(value % n for n in range(50))
    assert list(records(data, None, on_error)) == [{"n": n} for n in range(50)]
    assert list(records(data, "n", on_error)) == list(range(50))


@pytest.mark.parametrize("line", [b"12:00 started", b"2024/01/15", b'"n":2}', b'7,"n":2}', b"1 2"])
def test_the_start_of_a_broken_line_is_no_record(records, line):
    rejects = []
    found = records(b'{"n":1}\n%b\n"x" // c\n7' % line, None, lambda e, raw: rejects.append(raw))
    assert (list(found), rejects) == ([{"n": 1}, "x", 7], [line])


def test_values_that_share_lines_from_the_start_are_not_rejected(records):
    assert list(records(b"1 2\n3 4\n", None, lambda e, raw: pytest.fail(str(e)))) == [1, 2, 3, 4]


def test_a_flaw_that_shows_late_names_the_line_of_its_record(records):
    with pytest.raises(ParseError, match=r"line 4.*this record starts on line 2"):
        list(records(BROKEN + b'{"n":4}\n'))


def test_an_indented_document_is_not_advised_to_be_read_as_lines(records):
    with pytest.raises(ParseError) as caught:
        list(records(b'{\n"a":1,\n"b":2,\n"c":x\n}', None, lambda error, raw: None))
    assert caught.value.hint is None


def test_on_error_is_checked_before_it_is_needed():
    with pytest.raises(TypeError, match="on_error must be a function"):
        iter_records(b"1", on_error="skip")


def test_a_push_reader_does_not_go_on_past_what_a_raising_callback_lost():
    reader = RecordReader(on_error=lambda error, raw: 1 / 0)
    for chunk in (b"1\nx\n2\n", b"3\n"):
        with pytest.raises(ZeroDivisionError):
            reader.feed(chunk)


@pytest.mark.parametrize(
    "data", [b'[1]\n"a long enough string"[\n', b'{"":"\xff long enough string\x01"}\n']
)
def test_a_string_past_the_limit_is_a_limit_whatever_else_is_wrong(records, data):
    errors = []
    found = records(data, "$", lambda error, raw: errors.append(type(error)), max_record_bytes=6)
    try:
        list(found)
    except (LimitError, ParseError) as error:
        errors.append(type(error))
    assert errors == [LimitError]
