import json
import math
import sys
from decimal import Decimal
from itertools import product

import pytest

from jsonvalue import (
    LimitError,
    ParseError,
    ReaderOptions,
    WriteError,
    deserialize,
    deserialize_bytes,
    deserialize_stream,
    serialize,
)
from jsonvalue.reading.plan import DEFAULT_PLAN

EDGES = [
    2**63,
    2**64 - 1,
    2**64,
    2**64 + 1,
    -(2**63),
    -(2**63) - 1,
    10**19 - 1,
    10**40,
    -(10**4299),
]


@pytest.mark.parametrize("number", EDGES, ids=lambda n: f"{Decimal(n):.20g}")
@pytest.mark.parametrize("frame", ["%d", '{"id":%d}', "[0.5,\n%d]", "[/**/%d,]"])
def test_integers_are_exact(load, number, frame):
    value = load((frame % number).encode())
    found = (
        value["id"] if isinstance(value, dict) else value[-1] if isinstance(value, list) else value
    )
    assert (found, type(found)) == (number, int)


def test_a_wide_integer_is_found_wherever_it_lies():
    for padding in [
        *range(1000, 1030),
        *range(2025, 2055),
        *range(5000, 5004),
        *range(131_040, 131_080),
        132_490,
        262_135,
    ]:
        text = f'["{"x" * padding}",18446744073709551617]'
        assert deserialize(text)[1].as_int() == 18446744073709551617
        assert serialize(deserialize_bytes(text.encode())) == text


def test_decimals_keep_every_digit(load):
    text = '{"amount":1234567890.123456789012}'
    assert serialize(load(text.encode(), numbers="decimal")) == text


def test_a_number_past_a_double_is_a_decimal(load):
    assert load(b"[1e400,-1E+400,1e-400]") == [Decimal("1e400"), Decimal("-1e400"), 0.0]


@pytest.mark.parametrize(
    "number", [b"1" * 4301, b"0." + b"1" * 4300, b"1" * 9000, b"1e99999999999999999999"], ids=len
)
def test_a_number_past_the_limits_is_refused(load, number):
    with pytest.raises(LimitError) as caught:
        load(b'{"n": ' + number + b"}")
    assert (caught.value.path, caught.value.offset) == ("$.n", 6)


def test_a_lowered_interpreter_limit_on_digits_changes_nothing(load):
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(640)
    try:
        assert load(b"[1" + b"0" * 700 + b"]") == [10**700]
    finally:
        sys.set_int_max_str_digits(before)


@pytest.mark.parametrize(
    "text", [r'"cut \ud83e"', r'"\ud800x"', r'"\ud800\u0041"', r'"\udc00"', r'"\ud83e\udd14"']
)
def test_surrogate_escapes_load_as_stdlib_has_them(load, text):
    document = f"[{{{text}:{text}}}]"
    assert load(document.encode()) == json.loads(document)


def test_a_lone_surrogate_is_written_back_as_its_escape():
    assert serialize(deserialize(r'{"t":"cut \ud83e"}')) == r'{"t":"cut \ud83e"}'


def test_nan_loads_and_is_never_silently_null(load):
    nan, *others = load(b"[NaN,Infinity,-Infinity]")
    assert math.isnan(nan) and others == [math.inf, -math.inf]
    with pytest.raises(WriteError, match="non_finite"):
        serialize(deserialize("[NaN]"))


def test_repeated_keys_follow_the_option(load):
    data = b'[{"port":80,"host":"h","p\\u006frt":{"a":[443]}}]'
    assert load(data) == [{"port": {"a": [443]}, "host": "h"}]
    assert load(data, duplicate_keys="first") == [{"port": 80, "host": "h"}]
    with pytest.raises(ParseError) as caught:
        load(data, duplicate_keys="error")
    assert (caught.value.path, caught.value.offset) == ("$[0].port", 23)


def test_an_escaped_colon_cannot_hide_a_repeated_key(load):
    with pytest.raises(ParseError, match="repeated"):
        load(b'[{"a":1,"a":"\\u003a"}]', duplicate_keys="error")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_encodings_are_detected(load, codec, mark):
    assert load(f'{mark}{{"é":"🙂"}}\r\n'.encode(codec)) == {"é": "🙂"}
    assert load(f"{mark}7".encode(codec)) == 7
    with pytest.raises(ParseError) as caught:
        load(f'{mark}[\n"🙂",x]'.encode(codec))
    error = caught.value
    assert (error.line, error.column, error.offset) == (2, 5, len(f'{mark}[\n"🙂",'.encode(codec)))


def test_another_encoding_must_be_named(load):
    data = '{"name":\n"Zoë"}'.encode("cp1252")
    assert load(data, encoding="cp1252") == {"name": "Zoë"}
    with pytest.raises(ParseError, match='encoding="cp1252"') as caught:
        load(data)
    error = caught.value
    assert (error.line, error.column, error.offset, error.path) == (2, 4, 12, "$.name")


def test_bytes_that_the_named_encoding_lacks_are_placed(load):
    with pytest.raises(ParseError, match="not valid cp1252") as caught:
        load(b'["\xe9","\x81"]', encoding="cp1252")
    assert (caught.value.offset, caught.value.path) == (6, "$[1]")


def test_text_may_start_with_a_byte_order_mark():
    assert deserialize("\ufeff[1]") == [1]


def test_comments_and_trailing_commas(load):
    data = b'// top\n{"path":"a//b", /* note ,] */ "n":[1,],"s":",]",} // end'
    assert load(data) == {"path": "a//b", "n": [1], "s": ",]"}


@pytest.mark.parametrize(
    ("data", "option", "offset"),
    [
        (b"[1 /**/]", "allow_comments", 3),
        (b"[1, ]", "allow_trailing_commas", 4),
        (b"[NaN]", "allow_nan", 1),
    ],
)
def test_each_leniency_can_be_turned_off(load, data, option, offset):
    with pytest.raises(ParseError, match=f"{option}=True") as caught:
        load(data, **{option: False})
    assert caught.value.offset == offset


@pytest.mark.parametrize(
    "data",
    [
        b"[,]",
        b"{,}",
        b"[1,,]",
        b'{"a":,}',
        b"[1/**/2]",
        b"[1]/*",
        b'{} "abc',
        b"[\x0c1]",
        b"2024-01-15",
    ],
)
def test_leniency_admits_nothing_else(load, data):
    with pytest.raises(ParseError):
        load(data)


@pytest.mark.parametrize("data", [b'{\n"n":1\n}{"n":2}\n', b'\x1e{"n":1}\n\x1e{"n":2}\n'])
def test_several_values_point_to_iter_records(load, data):
    with pytest.raises(ParseError, match="iter_records"):
        load(data)


@pytest.mark.parametrize(
    ("data", "look"),
    [
        (b"{'a': True}", "Python literal"),
        (b'{"a": None}', "Python literal"),
        (b"<!DOCTYPE html><html>502</html>", "HTML"),
        (b"```json\n{}\n```", "Markdown code fence"),
        (b"", "empty"),
        (b" \n", "empty"),
        (b"{a: 1}", "double quotes"),
        ("[“a”]".encode(), "typographic quote"),
        (b'{"path":"C:\\Users"}', "backslash"),
    ],
)
def test_an_error_says_what_the_input_looks_like(data, look):
    for read in (deserialize_bytes, deserialize_stream):
        with pytest.raises(ParseError, match=look):
            read(data)


def test_a_parse_error_is_whole_and_fits_stdlib_handlers():
    with pytest.raises(json.JSONDecodeError) as caught:
        deserialize('{"rows": [\n  {"é": 1 "b": 2}]}')
    error = caught.value
    assert str(error) == 'expected "," or "}", found a string at line 2, column 11 ($.rows[0])'
    assert (error.lineno, error.colno, error.pos, error.truncated) == (2, 11, 22, False)


def test_every_prefix_of_a_document_is_truncated(load):
    data = '{"a":[12.5e3,true,"é\\u00e9\\n"], /*c*/ "b":{"c":-Infinity}}'.encode()
    for size in range(len(data)):
        with pytest.raises(ParseError) as caught:
            load(data[:size])
        assert (caught.value.truncated, caught.value.offset) == (True, size)


@pytest.mark.parametrize("limit", [3, 400, 1024, 1100])
@pytest.mark.parametrize("leaf", [b"1", b"NaN"])
def test_the_depth_limit_is_exact(load, limit, leaf):
    assert load(b"[" * limit + leaf + b"]" * limit, max_depth=limit)
    with pytest.raises(LimitError, match="max_depth") as caught:
        load(b"[" * (limit + 1) + leaf + b"]" * (limit + 1), max_depth=limit)
    assert caught.value.offset == limit


def test_the_wrong_kind_of_argument_names_the_right_call():
    with pytest.raises(TypeError, match="deserialize_bytes"):
        deserialize(b"1")
    with pytest.raises(TypeError, match="deserialize takes text"):
        deserialize_bytes("1")
    assert deserialize_bytes(bytearray(b"[1]")) == deserialize_bytes(memoryview(b"[1]")) == [1]


@pytest.mark.parametrize("engine", ["auto", "ijson"])
def test_real_files_read_as_stdlib_reads_them(corpus, engine):
    options = ReaderOptions(engine=engine)
    for path in [*corpus.glob("*.json"), *corpus.glob("*.ipynb")]:
        expected = json.loads(path.read_bytes())
        assert deserialize_stream(path, options).to_python() == expected
        assert deserialize_bytes(path.read_bytes(), options).to_python() == expected
    config = deserialize_stream(corpus / "tsconfig-chat.jsonc", options)
    assert config["compilerOptions"]["strict"].as_bool()


def test_opening_comments_change_neither_the_value_nor_the_place_of_an_error(load):
    opening = b'// "one" [\r\n /* two */ /* } */\n'
    assert load(opening + b'{"a": "/* kept */"}') == {"a": "/* kept */"}
    with pytest.raises(ParseError) as caught:
        load(opening + b'{"a" 1}')
    assert (caught.value.line, caught.value.column) == (3, 6)
    with pytest.raises(ParseError, match="a comment is not JSON"):
        load(opening + b"1", allow_comments=False)


@pytest.mark.parametrize("offset", range(18))
def test_utf8_is_judged_as_python_judges_it_wherever_it_falls(offset):
    """The scanner checks 16 bytes at a time, once it has met a character that is not ASCII."""
    leads = b"\x80\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xef\xf0\xf1\xf4\xf5\xff"
    seconds = [b"", *(bytes([byte]) for byte in b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc2")]
    for lead, second, followers, rest in product(leads, seconds, range(4), (b"", b"z" * 20)):
        text = "é".encode() + b"a" * offset + bytes([lead]) + second + b"\x80" * followers + rest
        try:
            expected = [text.decode(), "." * 20]
        except UnicodeDecodeError:
            expected = NotImplemented
        assert DEFAULT_PLAN.try_tree(b'["%b","%b"]' % (text, b"." * 20)) == expected, text


def test_a_very_long_file_is_read_whole_and_a_late_error_has_its_place(tmp_path):
    path, count = tmp_path / "long.json", 18
    start = b"[" + b'"%b",\n' % (b"x" * 2**20) * count
    path.write_bytes(start + b"7]")
    assert deserialize_stream(path)[count] == 7
    path.write_bytes(start + b"oops]")
    with pytest.raises(ParseError, match=f"line {count + 1}, column 1"):
        deserialize_stream(path)
