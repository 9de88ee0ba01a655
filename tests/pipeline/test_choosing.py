"""Filters, dropped members and queries never lose or leak a value by a slip of the user's."""

import io
import json

import pytest

from jsonvalue import PathNotFoundError, Provider, ReaderOptions, ShapeError, convert, to_arrow

ORDERS = b'{"id":7,"status":"paid","total":150}\n{"id":8,"status":"open","total":"200"}\n'
PATIENT = {
    "name": [{"family": "Ng", "given": ["Al"]}, {"family": "Oz"}],
    "identifier": [{"system": "x", "value": 1.5}, {"system": "a,b", "value": 2}],
}


def rows(source, **keywords):
    out = io.BytesIO()
    convert(source, out, to_format="jsonl", **keywords)
    return list(map(json.loads, out.getvalue().splitlines()))


@pytest.mark.parametrize("where", ["@.idd == 7", '@.stauts != "paid"', 'search(@.stat, "p")'])
def test_a_misspelt_filter_leaves_the_input_as_it_was(cli, tmp_path, where):
    (path := tmp_path / "o.jsonl").write_bytes(ORDERS)
    done = cli("convert", "o.jsonl", "o.jsonl", "--where", where)
    assert (done.returncode, path.read_bytes()) == (1, ORDERS)
    assert b"which no record has" in done.stderr
    with pytest.raises(Exception, match="which no record has"):
        to_arrow(ORDERS, where=where).read_all()


def test_a_path_may_be_absent_if_it_is_tested_for_or_a_sample_has_it():
    assert rows(ORDERS, where="@.coupon") == rows(ORDERS, where='@.coupon && @.coupon == "A"') == []
    assert (
        rows(b'{"id":1}', where='@.coupon == "A"', sample=b'{"id":1} {"id":2,"coupon":"A"}') == []
    )
    assert rows(b'{"items":[]}', where="@.items[?@.qty > 1]") == []
    with pytest.raises(PathNotFoundError, match=r"items\[\*\]\.qyt"):
        rows(b'{"items":[{"qty":2}]}', where="@.items[?@.qyt > 1]")


def test_a_quoted_number_that_would_change_the_outcome_is_a_bad_record():
    with pytest.raises(ShapeError, match=r'at \$\[1\]\.total; hints=\{"\$\.total": float\}'):
        rows(ORDERS, where="@.total > 100")
    with pytest.raises(ShapeError, match=r"at \$\[0\]\.id; leave out the filter's quotes"):
        rows(ORDERS, where='@.id == "7"')
    found = rows(ORDERS, where="@.total > 100", hints={"total": float})
    assert [row["total"] for row in found] == [150, 200]
    assert rows(ORDERS, where='@.id == "7"', hints={"id": str})[0]["id"] == "7"
    assert len(rows(ORDERS, where='@.status == "paid" && @.total > 100')) == 1
    assert len(rows(ORDERS, where='@.total == 200 || @.total == "200"')) == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_null_cell_counts_as_absent(tmp_path, suffix):
    convert([{"id": 1, "coupon": "A"}, {"id": 2}], path := tmp_path / f"a.{suffix}")
    assert [row["id"] for row in rows(path, where="@.coupon")] == [1]
    assert [row["id"] for row in rows(path, where="!@.coupon && @.coupon == null")] == [2]


def test_drop_reaches_into_arrays_and_every_repeat_of_a_key():
    text = b'{"ssn":1,"ssn":2,"u":{"pin":3},"u":{"a":1.50},"xs":[{"pin":4,"b":1}],"u.pin":5}'
    out = io.BytesIO()
    convert(text, out, drop=["ssn", "u.pin", "xs.pin"])
    assert out.getvalue() == b'{"u":{},"u":{"a":1.50},"xs":[{"b":1}]}'


@pytest.mark.parametrize("source", ["jsonl", "csv", "parquet"])
def test_a_misspelt_name_to_drop_writes_nothing(cli, tmp_path, source):
    convert([{"id": 1, "ssn": "x"}, {"id": 2}], tmp_path / f"in.{source}")
    done = cli("convert", f"in.{source}", "out.parquet", "--drop", "snn")
    assert b'cannot drop "snn"' in done.stderr and not (tmp_path / "out.parquet").exists()
    found = to_arrow(tmp_path / f"in.{source}", drop=["ssn"], where="@.id == 2").read_all()
    assert found.to_pylist() == [{"id": 2}]


def test_a_sample_loses_the_columns_that_are_dropped(tmp_path):
    record = {"id": 1, "ssn": "x", "cards": [{"pin": 1, "kind": "a"}]}
    convert([record], table := tmp_path / "sample.parquet")
    for sample in (table, json.dumps(record).encode()):
        found = to_arrow([record], sample=sample, drop=["ssn", "cards.pin"]).read_all()
        assert found.to_pylist() == [{"id": 1, "cards": [{"kind": "a"}]}]


def test_a_renamed_column_takes_any_query(cli, tmp_path):
    names = 'families=name[*].family,ids=identifier[?@.system=="a,b"].value,both=name[0,1].given'
    done = cli("convert", "--columns", names, stdin=json.dumps(PATIENT).encode())
    assert json.loads(done.stdout) == {"families": ["Ng", "Oz"], "ids": [2], "both": [["Al"]]}
    convert([PATIENT], table := tmp_path / "a.parquet")
    given = {"provider": Provider.from_sample(PATIENT)}
    for source, types in (([PATIENT], {}), ([PATIENT], given), (table, {})):
        found = to_arrow(source, columns=["families=name[*].family"], **types).read_all()
        assert found.to_pylist() == [{"families": ["Ng", "Oz"]}]
    with pytest.raises(PathNotFoundError, match="no column"):
        rows([PATIENT], columns=["families=nmae[*].family"])


@pytest.mark.parametrize("target", ["jsonl", "csv", "parquet"])
def test_a_schema_s_rules_make_a_bad_record(cli, tmp_path, target):
    schema = {"properties": {"age": {"type": "integer", "minimum": 0}}, "type": "object"}
    (tmp_path / "s.json").write_text(json.dumps(schema | {"additionalProperties": False}))
    (tmp_path / "in.jsonl").write_text('{"age":1}\n{"age":-5}\n{"age":2,"is_admin":true}\n')
    flags = ["--schema", "s.json", "--rejects", "bad.jsonl", "--file-column", "file"]
    assert cli("convert", "in.jsonl", f"out.{target}", *flags).returncode == 0
    assert rows(tmp_path / f"out.{target}") == [{"file": "in.jsonl", "age": 1}]
    assert len((tmp_path / "bad.jsonl").read_text().splitlines()) == 2


def test_a_key_column_gives_the_names_of_events():
    events = b'event: added\ndata: {"n":1}\n\nevent: error\ndata: {"n":2}\n\n'
    assert rows(events, reader=ReaderOptions(framing="sse"), key_column="event") == [
        {"event": "added", "n": 1},
        {"event": "error", "n": 2},
    ]


@pytest.mark.parametrize(
    ("shaping", "mistake"),
    [
        ({"columns": ["id", "who=user"]}, {"drop": ["who.email"]}),
        ({"columns": ["id", "who=user"]}, {"where": '@.who.email == "e"'}),
        ({"explode": "items"}, {"where": "@.items.qty != 2"}),
        ({"hints": {"body": "embedded"}}, {"where": "@.body.ssn == 1"}),
        ({"hints": {"body": "embedded"}}, {"columns": ["body.ssn"]}),
    ],
)
def test_a_column_of_a_sample_table_does_not_excuse_a_path_that_no_record_has(
    tmp_path, shaping, mistake
):
    record = b'{"id":1,"user":{"email":"e"},"items":[{"qty":2}],"body":"{\\"ssn\\":1}"}'
    convert(record, table := tmp_path / "old.parquet", **shaping)
    with pytest.raises(PathNotFoundError):
        rows(record, sample=table, **shaping, **mistake)


def test_a_member_inside_a_string_is_refused_before_any_row_shows_it():
    out, mixed = io.BytesIO(), b'{"body":{"ssn":1}} {"body":"{\\"ssn\\":2}"}'
    with pytest.raises(ValueError, match="inside a string"):
        convert(mixed, out, to_format="jsonl", hints={"body": "embedded"}, drop=["body.ssn"])
    assert out.getvalue() == b""


def test_a_filter_sees_the_text_that_the_hint_str_writes():
    source, where = b'{"v":1.50} {"v":1.5} {"v":true}', '@.v == "1.50" || @.v == "true"'
    assert rows(source, where=where, hints={"v": str}) == [{"v": "1.50"}, {"v": "true"}]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("source", "explode"),
    [
        (b'{"n":1} {"n":"x"} {"n":3} {"n":4}', None),
        (b'{"n":[1]} {"n":["x",2]} {"n":[3,4]}', "n"),
    ],
)
def test_rejected_rows_do_not_count_towards_the_limit(tmp_path, name, source, explode):
    sample, rejects = b'{"n":[1]}' if explode else b'{"n":1}', []
    keywords = {"sample": sample, "explode": explode, "limit": 2}
    convert(source, tmp_path / name, on_error=lambda error, raw: rejects.append(raw), **keywords)
    assert (rows(tmp_path / name), len(rejects)) == ([{"n": 1}, {"n": 3}], 1)


def test_a_table_without_rows_loses_the_columns_inside_a_dropped_one():
    out = io.BytesIO()
    convert(b"id,user.email,users\n", out, from_format="csv", to_format="csv", drop=["user"])
    assert out.getvalue().split() == [b"id,users"]
