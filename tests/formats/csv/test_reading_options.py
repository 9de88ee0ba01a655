"""An ambiguous file gets a note, which names the option that decides how it is read."""

import io
import json

import pytest

from jsonvalue import ParseError, PathNotFoundError, convert, to_arrow

PARTS = "1,bolt,0.25\n2,nut,0.10\n3,washer,0.05"
TITLES = 'id\ttitle\n1\t"Open\n2\tplain\n3\tpipe 12"\n4\tlast'


def run(text, from_format="csv", **settings):
    out = io.BytesIO()
    data = text.encode() if isinstance(text, str) else text
    result = convert(data, out, from_format=from_format, to_format="json", **settings)
    return json.loads(out.getvalue()), " ".join(result.notes)


def rows(text, **settings):
    return [list(record.values()) for record in run(text, **settings)[0]]


@pytest.mark.parametrize(
    "text",
    [
        PARTS,
        "1,bolt",
        "2024-01-01,a\n2024-01-02,b",
        "007,a\n008,b",
        '"1","a"\n"2","b"',
        "1,NA\n2,3",
    ],
)
def test_a_first_row_of_values_gets_a_note(text):
    assert "header=False" in run(text)[1]
    records, notes = run(text, header=False)
    assert len(records) == len(text.splitlines()) and "header=False" not in notes


@pytest.mark.parametrize("text", ["a,b\n1,2", "name\nAda", "id,n,2024\n1,2,3"])
def test_a_header_of_words_gets_none(text):
    assert run(text)[1] == ""


def test_without_a_header_the_columns_are_numbered():
    records, notes = run(PARTS, header=False)
    assert (records[0], notes) == ({"column_1": 1, "column_2": "bolt", "column_3": 0.25}, "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sep=;\n\na;1\nb;2", [["a", 1], ["b", 2]]),
        ('"1","a"\n"2","b"', [[1, "a"], [2, "b"]]),
        ('"a,b",1\nc,2', [["a,b", 1], ["c", 2]]),
        ("a,,\na,,", [["a", None, None]] * 2),
    ],
)
def test_without_a_header_the_first_row_is_like_any_other(text, expected):
    assert rows(text, header=False) == expected


def test_without_a_header_a_bad_first_row_is_a_reject():
    bad = []
    found = rows('"a"x,1\nb,2\nc', header=False, on_error=lambda e, raw: bad.append(e.reason))
    assert found == [["b", 2]] and bad[1:] == ["a row has 1 cell where the first row has 2"]


@pytest.mark.parametrize("delimiter", "\t,")
def test_rows_between_stray_quotes_get_a_note(delimiter):
    text = TITLES.replace("\t", delimiter)
    records, notes = run(text)
    assert len(records) == 2 and "line 2" in notes and "quoting=False" in notes
    assert rows(text, quoting=False) == [[1, '"Open'], [2, "plain"], [3, 'pipe 12"'], [4, "last"]]


def test_an_address_on_two_lines_gets_no_note():
    assert run('id,to,n\n1,"Ada, Ltd\nBath, UK, EU",2\n')[1] == ""


@pytest.mark.parametrize("row", ['1\t"a\tb', '1\t"a\tb"', '"a\tb"c\t1'])
def test_an_error_about_quotes_names_the_setting(row):
    with pytest.raises(ParseError, match="quoting=False"):
        run(f"a\tb\tc\n{row}\n")


def test_without_quoting_every_quote_is_kept():
    records, _ = run('"a"\t "b\n"1"\t""\n2\t"\n', quoting=False)
    assert records == [{'"a"': '"1"', '"b': '""'}, {'"a"': "2", '"b': '"'}]


@pytest.mark.parametrize(
    ("text", "null", "expected"),
    [
        ("site,ph\na,6.5\nb,NA", "NA", [["a", 6.5], ["b", None]]),
        (
            "a,b\n-999, NA\n1,x\nNAN,-",
            ["NA", "-999", "-"],
            [[None, None], ["1", "x"], ["NAN", None]],
        ),
        ('"a","b"\n"NA","7"\nNA,"8"', "NA", [["NA", "7"], [None, "8"]]),
        ('"a","b"\n"NA","NA"\n"1","8"', "NA", [[None, None], [1, 8]]),
        ("a\n\\N\n1", "\\N", [[None], [1]]),
    ],
)
def test_null_texts(text, null, expected):
    assert rows(text, null=null) == expected


def test_a_word_among_numbers_is_pointed_to_the_flag():
    assert 'null="NA" reads it as null' in run("site,ph\na,6.5\nb,NA")[1]


def test_to_arrow_takes_the_same_keywords():
    data, settings = b'"a\tNA\nb\t2\n', {"header": False, "null": ["NA"], "quoting": False}
    table = to_arrow(data, from_format="tsv", **settings).read_all()
    assert table.to_pydict() == {"column_1": ['"a', "b"], "column_2": [None, 2]}


def test_infer_and_check_take_the_flags_and_print_the_notes(cli, tmp_path):
    (tmp_path / "a.tsv").write_text('1\t"a\t2\n2\tb"\tNA\n')
    (tmp_path / "s.jsonl").write_text(
        '{"column_1":1,"column_2":"a","column_3":2}\n{"column_1":1,"column_2":"a","column_3":null}'
    )
    (tmp_path / "parts.csv").write_text(PARTS)
    flags = ["--no-header", "--no-quoting", "--null", "NA", "--null", "-"]
    assert b"column_3  int | None" in cli("infer", "a.tsv", *flags).stdout
    assert cli("check", "a.tsv", "--sample", "s.jsonl", *flags).stdout == b"2 records passed\n"
    for command in (["infer"], ["check", "--sample", "s.jsonl"], ["convert", "--quiet"]):
        assert b"--no-header" in cli(*command, "parts.csv").stderr
        for flag in ("--no-header", "--no-quoting", "--null=NA"):
            done = cli(*command, "s.jsonl", flag)
            assert done.returncode == 2 and b"applies only to CSV or TSV input" in done.stderr


def test_a_str_hint_keeps_digits_as_text_in_json():
    assert run("id,zip\n1,10115", hints={"zip": str})[0] == [{"id": 1, "zip": "10115"}]
    with pytest.raises(PathNotFoundError, match=r'names no column at \$.zap.*"zip"'):
        run("id,zip\n1,10115", hints={"zap": str})


@pytest.mark.parametrize(
    ("data", "from_format", "hint"), [(b'{"t":1}', "json", "map"), (b"t\n1", "csv", "map")]
)
def test_a_hint_that_would_be_ignored_is_refused(data, from_format, hint):
    out = io.BytesIO()
    with pytest.raises(ValueError, match="converts nothing"):
        convert(data, out, from_format=from_format, to_format="json", hints={"t": hint})
    assert out.getvalue() == b""


@pytest.mark.parametrize("mark", "\x1c\x1d\x1e\x1f")
def test_a_separator_character_is_text_and_not_a_space(mark):
    assert rows(f"a,b\n{mark},1\n,2{mark}\n") == [[mark, "1"], [None, f"2{mark}"]]
    assert run(f"{mark}\n{mark}\n")[0] == [{mark: mark}]
    with pytest.raises(ParseError, match="3 cells"):
        run(f"a,b\n1,2,{mark}\n")


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("key", ["\0*\0id", "a\0", "\0\0\0a", "a\0\0\0", "a\0\n\0", "P*M\x18abcd"])
def test_our_own_output_is_never_taken_for_another_encoding(key, guard):
    records, table = [{key: 1, "name": "Ada"}], io.BytesIO()
    convert(json.dumps(records).encode(), table, to_format="csv", formula_guard=guard)
    assert run(table.getvalue(), formula_guard=guard)[0] == records


def test_such_a_file_is_read_without_a_byte_order_mark_too():
    assert run(b"'\0*\0id,name\n1,Ada\n")[0] == [{"\0*\0id": 1, "name": "Ada"}]
