import gzip
import io
import json

import pytest

from jsonvalue import (
    JsonError,
    LimitError,
    ParseError,
    ReaderOptions,
    WriteError,
    WriterOptions,
    convert,
    deserialize_stream,
    serialize_bytes,
)

ROWS = [
    {"id": n, "name": "Zoë <b>", "tags": [None, {}], "gone": None, "deep": {"z": 1, "a": [n]}}
    for n in range(1500)
]
STYLES = [
    WriterOptions(),
    WriterOptions(indent=2, final_newline=True),
    WriterOptions(indent="\t", newline="\r\n", sort_keys=True),
    WriterOptions(indent=0, omit_null=True, escape="ascii"),
    WriterOptions(sort_keys=True, omit_null=True, escape="html"),
]


@pytest.fixture(params=["auto", "ijson"])
def text(request):
    def run(data, to="json", reading=None, **settings):
        out = io.BytesIO()
        convert(
            data,
            out,
            to_format=to,
            reader=ReaderOptions(engine=request.param, **reading or {}),
            **settings,
        )
        return out.getvalue()

    return run


@pytest.mark.parametrize(
    "data",
    [
        b"[1E400,0.00002,2.50,-0,1e99999999999999999999,18446744073709551617]",
        b'{"port":80,"host":"h","port":443}',
        b'[{"port":80,"port":443},"\\u00e9\\/",{"t":"cut \\ud83e"}]',
        b"[" * 1023 + b"]" * 1023,
        b"7",
    ],
    ids=len,
)
def test_spelling_order_and_repeated_keys_are_kept(text, data):
    assert text(data) == data
    assert text(text(data, writer=WriterOptions(indent=1))) == data
    assert text(b"[%b,%b]" % (data, data), "jsonl") == (data + b"\n") * 2


@pytest.mark.parametrize(
    ("data", "to", "settings", "expected"),
    [
        (b'[ {"a" : "x, y"} , 2 ]', "jsonl", {}, b'{"a":"x, y"}\n2\n'),
        (b"[]", "jsonl", {}, b""),
        (b'{"a":1}\n{"a":2}\n', "json", {}, b'[{"a":1},{"a":2}]'),
        (b'{"a":1}\n', "json", {"from_format": "jsonl"}, b'[{"a":1}]'),
        (b"", "json", {"from_format": "jsonl"}, b"[]"),
        (b"[1]\n[2]\n", "json", {}, b"[[1],[2]]"),
        (b'{"r":[1.0]}', "json", {"at": "r"}, b"[1.0]"),
        (b'{"r":[]}', "json", {"at": "r"}, b"[]"),
        (b'{"r":{"a":1}}', "json", {"at": "r"}, b'{"a":1}'),
        (b'{"r":{"a":1}}', "json", {"at": "r.*"}, b"[1]"),
        (b'[{"r":[1.10]},{"r":[2.20],"r":[3]}]', "jsonl", {"at": "[*].r"}, b"1.10\n2.20\n3\n"),
        (b'/* c */ {"a":[1,], // d\n}', "json", {}, b'{"a":[1]}'),
        ('["é"]'.encode("utf-16"), "json", {}, '["é"]'.encode()),
        (b"[[1]]", "jsonl", {"writer": WriterOptions(indent=2, newline="\r\n")}, b"[1]\r\n"),
        (
            b'{"b":1,"a":2.0,"b":0}',
            "json",
            {"writer": WriterOptions(sort_keys=True)},
            b'{"a":2.0,"b":1,"b":0}',
        ),
        (b'[{"a":1,"a":2}]', "json", {"reading": {"duplicate_keys": "first"}}, b'[{"a":1}]'),
    ],
)
def test_shapes(text, data, to, settings, expected):
    assert text(data, to, **settings) == expected


@pytest.mark.parametrize("between", [0, 20_000])
@pytest.mark.parametrize("sort_keys", [False, True])
def test_omit_null_does_not_hide_a_repeated_key_from_the_check(text, between, sort_keys):
    data = b'{"a":1,%b"a":null}' % b"".join(b'"k%d":0,' % n for n in range(between))
    writer = WriterOptions(omit_null=True, sort_keys=sort_keys)
    with pytest.raises(JsonError) as caught:
        text(data, reading={"duplicate_keys": "error"}, writer=writer)
    assert caught.value.offset == data.rindex(b'"a"')


@pytest.mark.parametrize("style", STYLES)
def test_large_input_is_laid_out_as_the_writer_does(style):
    document = {"z": {str(n): row for n, row in enumerate(ROWS)}, "rows": ROWS, "a": None}
    cases = [
        (json.dumps(document, ensure_ascii=False), None, document),
        (json.dumps(document, ensure_ascii=False, indent=3), "rows", ROWS),
        (
            "\n".join(json.dumps(v, ensure_ascii=False) for v in (document, 1, document)),
            None,
            [document, 1, document],
        ),
    ]
    for source, at, value in cases:
        out = io.BytesIO()
        convert(source.encode(), out, at=at, writer=style)
        assert out.getvalue() == serialize_bytes(value, style)


def test_nan_follows_non_finite(text):
    data = b'[{"a":"NaN"},{"a":[-Infinity,NaN]}]'
    assert text(data, writer=WriterOptions(non_finite="literal")) == data
    assert text(data, writer=WriterOptions(non_finite="null")) == b'[{"a":"NaN"},{"a":[null,null]}]'
    with pytest.raises(WriteError, match="non_finite") as caught:
        text(data)
    assert (caught.value.path, caught.value.offset) == ("$[1].a[0]", 19)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b'[1,"\xff"]', ParseError),
        (b"[[1,%b]]" % (b"1" * 4301), LimitError),
        (b"[" * 1025 + b"]" * 1025, LimitError),
    ],
    ids=["UTF-8", "digits", "depth"],
)
@pytest.mark.parametrize("to", ["json", "jsonl"])
def test_copied_text_is_checked_as_strictly_as_values(text, data, kind, to):
    with pytest.raises(kind):
        text(data, to)


@pytest.mark.parametrize("data", [b'{"r":[1,2,x]}', b'{"r":[1,2]} x', b'{"r":[1,2]'])
@pytest.mark.parametrize("at", [None, "r"])
def test_a_failed_stream_never_looks_complete(data, at):
    out = io.BytesIO()
    with pytest.raises(ParseError):
        convert(data, out, at=at)
    with pytest.raises(json.JSONDecodeError):
        json.loads(out.getvalue())


def test_a_second_value_after_a_large_first_one_asks_for_framing():
    data = b'["%b",1] 2' % (b"x" * 5_000_000)
    with pytest.raises(JsonError, match='framing="values"'):
        convert(data, io.BytesIO())


def test_several_inputs_go_to_one_compressed_output(tmp_path):
    (tmp_path / "a.json").write_text("[1,2]")
    (tmp_path / "b.jsonl").write_text("[3]\n")
    result = convert([tmp_path / "a.json", tmp_path / "b.jsonl", b"{}"], tmp_path / "out.json.gz")
    assert gzip.decompress((tmp_path / "out.json.gz").read_bytes()) == b"[1,2,[3],{}]"
    assert result.records == 4


def test_a_setting_that_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="excel applies only to CSV"):
        convert(b"[]", io.BytesIO(), excel=True)


def test_real_files_keep_their_values(corpus, tmp_path):
    for path in corpus.glob("*.json*"):
        convert(path, tmp_path / "out.jsonl")
        convert(tmp_path / "out.jsonl", tmp_path / "back.json", writer=WriterOptions.PRETTY)
        exact = ReaderOptions(numbers="decimal")
        assert deserialize_stream(tmp_path / "back.json", exact)[0] == deserialize_stream(
            path, exact
        )


def test_a_line_with_nan_is_rejected_without_a_telling_name(text):
    rejects = []
    found = text(b"{}\n[NaN]\n{}\n", on_error=lambda error, raw: rejects.append(raw))
    assert (found, rejects) == (b"[{},{}]", [b"[NaN]"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_that_is_read_twice_is_not_decoded_twice(encoding):
    out, reader = io.BytesIO(), ReaderOptions(encoding=encoding)
    convert(iter(["", '[{"a":', '"é"}]']), out, to_format="csv", reader=reader)
    convert(io.StringIO("a\né\n"), out, from_format="csv", reader=reader)
    assert out.getvalue().decode() == 'a\né\n[{"a":"é"}]'


@pytest.mark.parametrize("name", ["reader", "writer", "on_error"])
def test_an_argument_of_the_wrong_type_is_named(name):
    with pytest.raises(TypeError, match=f"{name} must be"):
        convert(b"[]", io.BytesIO(), **{name: "x"})


@pytest.mark.parametrize("other", [b'"NaN"', b"0e-000001", b'"0e-000002"'])
@pytest.mark.parametrize("at", [None, "[*]", "[*].*"])
def test_many_non_finite_numbers_keep_their_spelling(text, other, at):
    members = [b"[NaN,-Infinity,Infinity]", other]
    data = b"[%b]" % b", ".join([b'{"b": %b, "a": %b}' % tuple(members)] * 60)
    lines = members if at == "[*].*" else [b'{"a":%b,"b":%b}' % (other, members[0])]
    writer = WriterOptions(non_finite="literal", sort_keys=True)
    assert text(data, "jsonl", at=at, writer=writer).split() == lines * 60


def test_keys_with_escapes_lead_to_each_of_their_values(text):
    data = b'{"\\u00e9":1,"r":2}\n' * 2 + b'{"\\u00e9":3,"\xc3\xa9":4,"\\u003a":5}\n'
    assert text(data, at="é") == b"[1,1,3,4]"


def test_a_raised_depth_limit_needs_no_writer_options():
    text, out = b"[" * 1500 + b"]" * 1500, io.BytesIO()
    convert(text, out, reader=ReaderOptions(max_depth=1500))
    assert out.getvalue() == text
