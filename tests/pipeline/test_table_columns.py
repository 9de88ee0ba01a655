"""Given types, guessed types, the fast path and several jobs all give the same table."""

import io
import json
from itertools import cycle, islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, Provider, ReaderOptions, ShapeError, convert, to_arrow
from jsonvalue.pipeline import table_columns

GOOD = '{"i":1,"f":0.5,"s":"a","d":"2024-01-02","t":"2024-01-02T03:04:05Z","o":{"l":[1]},"n":null}'
# Long enough for a guess to be made, and for several spans.
PADDED = GOOD.replace('"a"', '"' + "a" * 2000 + '"') + "\n"
# This reader makes no index, and so rules out the fast path.
FALLBACK = ReaderOptions(engine="ijson")

ODD_LINES = [
    GOOD.replace(old, new)
    for old, news in {
        '"i":1': ['"i":1.0', '"i":"1"', '"i":true', '"i":9223372036854775808', '"i":1,"i":2'],
        "0.5": [
            "9007199254740993",
            "1e400",
            "NaN",
            "Inf",
            "-NaN",
            "1",
            "-0",
            "-0.0",
            "0." + "1" * 5000,
            "01",
        ],
        '"a"': [r'"\udc00"', r'"\ud800\u0041"', '"\udcff"', r'"\u0000"', "7"],
        '"2024-01-02"': ['"2024-02-30"', '"0000-01-01"', '"20240102"', '"2024-01-02\\n"'],
        "05Z": ["05", "05+01:00", "05-00:00", "05.1234567Z", "05.1234560Z", "60Z"],
        "[1]": ["[1.5]", "[null]", "null", "{}", "[1,]", '[1],"new":null'],
        '{"l":[1]}': ["null", "{}", "[]"],
        "null}": ["[]}", "null} {}", "null} null {}", "\nnull}", "null} // note", "null}\r"],
    }.items()
    for new in news
] + ["", "null", "{}", '{"o":\n{}}\n{}{}']


def outcome(source, **options):
    """The table and the rejects, or the error."""
    out, rejects = io.BytesIO(), []
    if options.pop("rejecting", False):
        options["on_error"] = lambda error, raw: rejects.append((str(error), raw))
    try:
        result = convert(source, out, to_format="parquet", **options)
    except JsonError as error:
        return str(error)
    table = pq.ParquetFile(pa.BufferReader(out.getvalue())).read(use_threads=False)
    assert result.records == len(table)
    return table.schema.to_string(), repr(table.slice(max(len(table) - 3, 0)).to_pylist()), rejects


@pytest.mark.parametrize("line", ODD_LINES, ids=range(len(ODD_LINES)))
def test_the_fast_path_and_the_fallback_agree_and_a_guess_changes_nothing(tmp_path, line):
    path = tmp_path / "in.jsonl"
    path.write_bytes(f"{PADDED * 600}{line}\n{GOOD}\n".encode(errors="surrogateescape"))
    # A hint about structure rules out a guess.
    assert outcome(path) == outcome(path, reader=FALLBACK, hints={"$": "record"})
    path.write_bytes(f"{GOOD}\n{line}\n{GOOD}\n".encode(errors="surrogateescape"))
    given = {"provider": Provider.from_sample(GOOD), "rejecting": True}
    assert outcome(path, **given) == outcome(path, reader=FALLBACK, **given)


def test_clean_lines_are_read_once(tmp_path, monkeypatch):
    monkeypatch.delattr(table_columns, "infer_rows")
    (tmp_path / "in.jsonl").write_text(PADDED * 2000)
    assert convert(tmp_path / "in.jsonl", tmp_path / "out.parquet").records == 2000


@pytest.mark.parametrize("odd", [GOOD, '{"late":[1,"a"]}', "{oops", r'{"s":"\ud83e"}'])
def test_several_jobs_give_the_same_bytes_and_errors(tmp_path, odd):
    (tmp_path / "in.jsonl").write_text(f"{PADDED * 2200}{odd}\n{PADDED * 100}")

    def run(jobs):
        try:
            convert(tmp_path / "in.jsonl", tmp_path / "out.parquet", jobs=jobs)
        except JsonError as error:
            return str(error).encode()
        return (tmp_path / "out.parquet").read_bytes()

    alone = run(1)
    assert alone == run(2)
    assert {"{oops": b"line 2201", r'{"s":"\ud83e"}': b"$[2200].s"}.get(odd, b"PAR1") in alone


LATE_CHANGES = {
    "new column": '{"late":5}',
    "new columns": '{"z":{"a":[1.5]},"i":2}\n{"y":[1,"a"],"z":null}',
    "new mapping": '{"m":{"10":1,"11":2,"12":3,"13":4,"14":5}}',
    "filled column": '{"n":"2024-01-02"}',
    "broken line": "{oops",
    "new nested key": '{"o":{"late":1}}',
    "fraction": '{"i":0.5}',
    "another zone": '{"t":"2024-01-02T03:04:05+01:00"}',
    "no object": "7",
    "very many keys": json.dumps({f"k{n}": n for n in range(600)}),
}


@pytest.mark.parametrize("rejecting", [False, True])
@pytest.mark.parametrize("name", LATE_CHANGES)
def test_a_late_change_gives_the_table_of_inference_from_all_records(
    tmp_path, monkeypatch, name, rejecting
):
    line = LATE_CHANGES[name]
    path = tmp_path / "in.jsonl"
    # The integer is seen neither by the guess nor in the span that refutes it.
    big = GOOD.replace('"i":1', f'"i":{2**53 + 1}')
    path.write_text(f"{PADDED * 600}{big}\n{PADDED * 600}{line}\n{GOOD}\n")
    with monkeypatch.context() as patch:
        patch.setattr(table_columns, "_BYTES_TO_GUESS", 10**9)
        expected = outcome(path, rejecting=rejecting)
    assert outcome(path, rejecting=rejecting) == expected
    assert outcome(path, rejecting=rejecting, jobs=2) == expected
    if rejecting:
        streamed = to_arrow(path, on_error=lambda error, raw: None).read_all()
        assert repr(streamed.slice(len(streamed) - 3).to_pylist()) == expected[1]


# One of each way for a line to be rejected, or to be a record that the scan or the plan declines.
UNUSUAL = [
    *(GOOD[:30], "oops", "", " ", "\x0c", "\ufeff" + GOOD, f" {GOOD} ", "// note", "{oops}"),
    *(f"{GOOD} // note", GOOD[:-1] + ",}", f"{GOOD}{GOOD}", f"{GOOD}\r{GOOD}", '{"s":"\udcff"}'),
    *(GOOD.replace("0.5", number) for number in ("-0", "NaN", "01")),
    *(GOOD.replace('"a"', text) for text in (r'"\ud83e"', "tru")),
]


def everything(path, **options):
    """The whole table and every reject, with its position."""
    out, rejects = io.BytesIO(), []

    def reject(error, raw):
        rejects.append((str(error), error.line, error.column, error.offset, error.path, raw))

    result = convert(path, out, to_format="arrow", on_error=reject, **options)
    table = pa.ipc.open_file(out.getvalue()).read_all()
    return table.schema, repr(table.to_pylist()), rejects, result.records, result.rejected


def numbered(count, unusual):
    """Lines enough for two spans, of which the first and each fiftieth after it is unusual."""
    usual = [PADDED.rstrip().replace('"i":1', f'"i":{number}') for number in range(count)]
    usual[::50] = islice(cycle(unusual), len(usual[::50]))
    return usual


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("given", [False, True])
def test_unusual_lines_keep_their_order_and_their_positions(tmp_path, ending, given):
    path = tmp_path / "in.jsonl"
    unusual = [*UNUSUAL, GOOD.replace('"i":1', '"i":"1"'), "[]"] if given else UNUSUAL
    text = ending.join(numbered(1500, ["{oops}", *unusual])) + ending + GOOD
    path.write_bytes(text.encode(errors="surrogateescape"))
    options = {"provider": Provider.from_sample(GOOD)} if given else {}
    expected = everything(path, reader=FALLBACK, **options)
    assert len(expected[2]) > 10
    assert everything(path, **options) == expected
    assert everything(path, jobs=2, **options) == expected


@pytest.mark.parametrize("bad", ["{oops}", GOOD[:30], GOOD.replace('"a"', r'"\ud83e"')])
def test_a_callback_that_raises_gives_the_error_of_a_job_without_one(tmp_path, bad):
    def refuse(error, raw):
        raise error

    path = tmp_path / "in.jsonl"
    path.write_text(f"{PADDED * 1200}\n{bad}\n{PADDED * 20}")
    expected = outcome(path, reader=FALLBACK)
    assert "line 1202" in expected or "$[1200]" in expected
    assert outcome(path) == outcome(path, on_error=refuse) == expected


@pytest.mark.parametrize("bad", ["{oops}", GOOD[:30]])
def test_a_bad_line_slows_only_itself(tmp_path, monkeypatch, bad):
    monkeypatch.delattr(table_columns, "infer_rows")
    (tmp_path / "in.jsonl").write_text("\n".join([*numbered(2000, [bad]), ""]))
    assert everything(tmp_path / "in.jsonl")[3:] == (1960, 40)


def test_a_change_after_bad_lines_still_changes_the_columns(tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text("\n".join([*numbered(2500, ["{oops}"]), '{"i":0.5,"late":1,}']))
    schema, *rest = everything(path)
    assert (schema.field("i").type, schema.names[-1]) == (pa.float64(), "late")
    assert (schema, *rest) == everything(path, hints={"$": "record"})


@pytest.mark.parametrize("holder", ["%s", "[1.5, %s ]", '{"x":%s}'])
@pytest.mark.parametrize(("zero", "kept"), [("-0", "0.0"), ("-0.0", "-0.0"), ("-0e0", "-0.0")])
def test_minus_zero_is_the_same_on_every_path(tmp_path, holder, zero, kept):
    records = [f'{{"f":{holder % number}}}' for number in ["0.5"] * 40 + [zero]]
    (tmp_path / "in.jsonl").write_text("\n".join(records))
    (tmp_path / "in.json").write_text(f"[{','.join(records)}]")
    for name in ("in.jsonl", "in.json"):
        last = to_arrow(tmp_path / name).read_all()["f"][-1].as_py()
        assert repr(last) == repr(json.loads(holder % kept))


def test_each_reject_is_reported_once(tmp_path):
    (tmp_path / "in.jsonl").write_text(f"{PADDED * 1500}oops\n{GOOD}\n")
    *_, rejects = outcome(tmp_path / "in.jsonl", rejecting=True)
    assert [raw for _, raw in rejects] == [b"oops"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"i":1', '"i":1,"x":2', 'expected only known keys, found the key "x" at $[1].x'),
        ("[1]", '[1],"x":null', 'expected only known keys, found the key "x" at $[1].o.x'),
        ('"i":1', '"i":0.4', "an integer that fits 64 bits, found the number 0.4 at $[1].i"),
        ('"i":1', '"i":null', "an integer that fits 64 bits, found null at $[1].i"),
        ("[1]", f"[{2**63}]", f"fits 64 bits, found the number {2**63} at $[1].o.l[0]"),
        ("0.5", f"{2**53 + 1}", f"fits a double, found the number {2**53 + 1} at $[1].f"),
        ("0.5", f"{10**400}", "expected a number that fits a double"),
        ("05Z", "05+01:00", "expected a date-time in UTC"),
        ("05Z", "05", "expected a date-time in UTC"),
    ],
)
def test_a_record_that_does_not_fit_the_sample_is_an_error_or_a_reject(old, new, message):
    provider, bad = Provider.from_sample(GOOD), GOOD.replace(old, new)
    text = f"{GOOD}\n{bad}\n{GOOD}\n".encode()
    with pytest.raises(ShapeError) as caught:
        convert(text, io.BytesIO(), to_format="parquet", provider=provider)
    assert message in str(caught.value)
    rejects = []
    table = to_arrow(text, provider=provider, on_error=lambda error, raw: rejects.append(raw))
    assert (len(table.read_all()), rejects) == (2, [bad.encode()])


@pytest.mark.parametrize("at", [None, "$.rows"])
def test_a_sample_gives_the_columns_that_its_own_records_need(at):
    rows = [
        {"big": 2**70, "mixed": "2024-01-02T03:04:05Z", "naive": "2024-01-02 03:04:05"},
        {"big": 1, "mixed": "2024-01-02T03:04:05+01:00", "naive": "2024-01-02 03:04:06"},
    ]
    text = json.dumps({"rows": rows} if at else rows).encode()
    given = to_arrow(text, at, Provider.from_sample(text)).read_all()
    assert given.schema.types == [pa.json_(), pa.string(), pa.timestamp("us")]
    assert given.equals(to_arrow(text, at).read_all(), check_metadata=True)


def test_given_types_need_only_one_pass():
    taken = []
    chunks = (taken.append(n) or PADDED.encode() for n in range(5000))
    batches = to_arrow(chunks, provider=Provider.from_sample(GOOD))
    # The first item shows whether they are chunks or records.
    assert taken == [0]
    assert len(batches.read_next_batch()) <= len(taken) < 2500


def test_a_json_schema_gives_columns_even_for_no_records(cli, tmp_path):
    properties = {
        "id": {"type": "integer"},
        "state": {"enum": ["new", "paid"]},
        "at": {"type": "string", "format": "date-time"},
        "parent": {"$ref": "#"},
    }
    schema = {"type": "object", "properties": properties, "required": ["id"]}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    cli("convert", "-", "out.parquet", "--schema", "schema.json", stdin=b"[]")
    found = pq.read_schema(tmp_path / "out.parquet")
    assert found.types == [pa.int64(), pa.string(), pa.string(), pa.json_()]
    (tmp_path / "in.jsonl").write_text('{"id":1,"state":"lost"}\n')
    done = cli("convert", "in.jsonl", "out.parquet", "--schema", "schema.json")
    assert (done.returncode, b"$[0].state" in done.stderr) == (1, True)


def test_types_that_multiply_are_cut_off():
    def level(n):
        inner = {"$ref": f"#/$defs/L{n + 1}"} if n < 20 else {"type": "integer"}
        return {"type": "object", "properties": dict.fromkeys("abcd", inner)}

    schema = {"$ref": "#/$defs/L0", "$defs": {f"L{n}": level(n) for n in range(21)}}
    reader = to_arrow(b'{"a":{"b":{}}}', provider=Provider.from_schema(schema))
    assert reader.schema.names == ["a", "b", "c", "d"]
    assert len(reader.read_all()) == 1


def test_rejects_before_a_fatal_error_are_reported_and_the_old_output_stays(tmp_path):
    (tmp_path / "in.jsonl").write_text(f"{PADDED * 1500}oops\n{GOOD[:30]}")
    (out := tmp_path / "out.parquet").write_bytes(b"old")
    rejects = []
    with pytest.raises(JsonError, match="ends inside"):
        convert(tmp_path / "in.jsonl", out, on_error=lambda error, raw: rejects.append(raw))
    assert (rejects, out.read_bytes()) == ([b"oops"], b"old")


def test_a_callback_that_fails_leaves_the_old_output(tmp_path):
    (tmp_path / "in.jsonl").write_text(f"{PADDED * 1500}oops\n")
    (out := tmp_path / "out.parquet").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError):
        convert(tmp_path / "in.jsonl", out, on_error=lambda error, raw: 1 / 0)
    assert out.read_bytes() == b"old"
