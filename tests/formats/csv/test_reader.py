import bz2
import gzip
import io
import json
import lzma
from decimal import Decimal

import pytest

from jsonvalue import LimitError, ParseError, ReaderOptions, WriteError, WriterOptions, convert

CLEAN = "id,name,price\n1,Björn,1234.5\n2,Ada,0.25\n"
RECORDS = [{"id": 1, "name": "Björn", "price": 1234.5}, {"id": 2, "name": "Ada", "price": 0.25}]


def run(text, from_format="csv", **settings):
    out = io.BytesIO()
    data = text.encode() if isinstance(text, str) else text
    result = convert(data, out, from_format=from_format, to_format="jsonl", **settings)
    return out.getvalue(), result


def read(text, **settings):
    return [json.loads(line) for line in run(text, **settings)[0].splitlines()]


def column(text, **settings):
    """Return the values under `v` as JSON, in which true is not 1."""
    return json.dumps([record["v"] for record in read(text, **settings)], ensure_ascii=False)


def under_v(cells, delimiter=","):
    return "".join(f"k{delimiter}{cell}\n" for cell in ["v", *cells])


def notes(text, **settings):
    return " ".join(run(text, **settings)[1].notes)


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": "id;name;price\n1;Björn;1234,5\n2;Ada;0,25\n",
    "thousands points": "id;name;price\n1;Björn;1.234,50\n2;Ada;0,25\n",
    "thousands spaces": "id;name;price\n1;Björn;1\u202f234,50\n2;Ada;0,25\n",
    "thousands commas": 'id,name,price\n1,Björn,"1,234.50"\n2,Ada,0.25\n',
    "no leading zero": CLEAN.replace("0.25", ".25"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line break": CLEAN.rstrip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode("utf-16")),
    "xz": lzma.compress(CLEAN.encode()),
    "empty rows": "\n,,\nid,name,price\n\n1,Björn,1234.5\n , ,\n2,Ada,0.25\n,\n\n",
    "title": "Prices\n" + CLEAN,
    "padded titles": "Prices,,\nMarch,,\n,,\n" + CLEAN,
    "title with a comma": "Prices, March\n\n" + CLEAN.replace(",", ";"),
    "facts above": "Exported,2024-03-01\nRows,2\n\n" + CLEAN,
    "comments": "# exported\n# by us, today\n" + CLEAN,
    "a comment as wide as the header": "# by us, today, at noon\n" + CLEAN,
    "a comment wider than the header": "# one, two, three, four\n#\n" + CLEAN,
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiters in rows": "id,name,price\n1,Björn,1234.5,\n2,Ada,0.25,\n",
    "spaces after delimiters": 'id, name, price\n1, "Björn", 1234.5\n2, Ada, 0.25\n',
    "all quoted": '"id","name","price"\n"1","Björn","1234.5"\n"2","Ada","0.25"\n',
    "text quoted": '"id","name","price"\n1,"Björn",1234.5\n2,"Ada",0.25\n',
    "groups above": ",Item,\n" + CLEAN,
    "repeated groups above": "Item,Item,Cost\n" + CLEAN,
    "totals": CLEAN + "Total,,1234.75\n",
    "totals set apart": CLEAN + '\n"Grand total:",,"1,234.75"\n,,\n',
    "text kept from Excel": CLEAN.replace("Ada", '="Ada"').replace("Björn", '"=""Björn"""'),
    "a number quoted": CLEAN.replace("0.25", '"0.25"'),
}


@pytest.mark.parametrize("from_format", ["csv", "tsv"])
@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name, from_format):
    assert read(SAVED[name], from_format=from_format) == RECORDS


def test_small_reads_change_nothing():
    assert read(SAVED["bzip2"], reader=ReaderOptions(buffer_size=1)) == RECORDS


def test_a_title_is_reported():
    assert notes(SAVED["title"]).startswith('the header is on line 2; "Prices" above it')
    assert notes(SAVED["padded titles"]).endswith("a title, with 1 more row")


@pytest.mark.parametrize("cells", [["Smith, John", "Doe, Jane"], ["a, b, c", "d, e, f"]])
@pytest.mark.parametrize(("mark", "other"), [",;", ";,", "|,"])
def test_the_top_of_a_lone_column_is_not_dropped_as_a_title(cells, mark, other):
    cells = ["Ada", *(cell.replace(",", mark) for cell in cells)]
    text = "\n".join(["v", *cells])
    with pytest.raises(ParseError, match="below a title, or a cell of the only column") as caught:
        read(text)
    assert caught.value.line == 3 and f'delimiter="{other}" a cell' in caught.value.hint
    assert read(text, delimiter=other) == [{"v": cell} for cell in cells]
    assert len(read(text, delimiter=mark)) == 1


@pytest.mark.parametrize("title", ["People,\n", "People\n\n", "# People\n"])
def test_a_title_that_is_marked_needs_no_numbers_below_it(title):
    assert read(title + "name,city\nAda,Bath\n") == [{"name": "Ada", "city": "Bath"}]


def test_a_header_may_start_with_a_hash():
    assert read("# x,y\n1,2\n3,4\n") == [{"# x": 1, "y": 2}, {"# x": 3, "y": 4}]
    assert read("#,y\na,b\nc,4\n") == [{"#": "a", "y": "b"}, {"#": "c", "y": "4"}]


def test_a_title_that_passes_for_the_header_is_named_as_a_cause():
    table = "land,2023,2024\nSE,1,2\n"
    with pytest.raises(ParseError, match="if line 1 is a title, leave an empty line below it"):
        read("Sales\n" + table)
    assert read("Sales\n\n" + table) == [{"land": "SE", "2023": 1, "2024": 2}]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "-2"], "[1, null, -2]"),
        (["1", "0.5", "1e3"], "[1, 0.5, 1000.0]"),
        (["\u22124", " 5 "], "[-4, 5]"),
        (["TRUE", "false"], "[true, false]"),
        (["0", "1"], "[0, 1]"),
        (["00420", "10115"], '["00420", "10115"]'),
        (["2024-03-01", "01/02/2024"], '["2024-03-01", "01/02/2024"]'),
        (["+4420", "+1"], '["+4420", "+1"]'),
        (["1", "x"], '["1", "x"]'),
        (["1", '"late, sorry"'], '["1", "late, sorry"]'),
        (["yes", "null", "NA"], '["yes", "null", "NA"]'),
        (["1_000", "٣"], '["1_000", "٣"]'),
        (['"1"', '"true"', '""', ""], '["1", "true", "", null]'),
        (["1", '""'], "[1, null]"),
        (['"[1,2]"', "{}"], "[[1, 2], {}]"),
        (["[1]", "[draft]"], '["[1]", "[draft]"]'),
        (['"{""a"":1,""a"":2}"'], json.dumps(['{"a":1,"a":2}'])),
        (["'=1+2", "'tis", "''-1"], '["=1+2", "\'tis", "\'-1"]'),
        (["30E417", "58E003", "123456"], '["30E417", "58E003", "123456"]'),
        (["25e3", "0.5"], "[25000.0, 0.5]"),
        (['="0012345"', '="7"'], '["0012345", "7"]'),
        (["555 123 456"], '["555 123 456"]'),
        (["192.168.100.200"], '["192.168.100.200"]'),
        (['5" nail', " padded "], '["5\\" nail", " padded "]'),
        (['"a\r\nb\n\nc"'], '["a\\r\\nb\\n\\nc"]'),
    ],
)
def test_types_go_by_the_whole_column(cells, values):
    assert column(under_v(cells)) == values


def test_a_late_cell_decides_too():
    text = under_v([*map(str, range(30_000)), "n/a"])
    assert read(text)[0] == {"k": "k", "v": "0"}
    assert '"n/a" on line 30002' in notes(text)


def test_numbers_keep_every_digit():
    cells = ["18446744073709551617", "1234567890.123456789012", "2.50", "-0", "1E400", "1e400"]
    lines = run(under_v(cells))[0].splitlines()
    found = [json.loads(line, parse_float=Decimal, parse_int=Decimal)["v"] for line in lines]
    assert list(map(repr, found)) == [repr(Decimal(cell)) for cell in cells]


def test_trailing_zeros_do_not_make_a_column_decimal(cli, tmp_path):
    (tmp_path / "in.csv").write_text("price\n2.50\n1.25\n")
    assert b"price  float" in cli("infer", "in.csv").stdout


def test_nan_follows_the_options():
    text = under_v(["1", "NaN"])
    with pytest.raises(WriteError, match=r"NaN at \$\[1\]\.v"):
        run(text)
    assert column(text, writer=WriterOptions(non_finite="null")) == "[1, null]"
    assert column(text, reader=ReaderOptions(allow_nan=False)) == '["1", "NaN"]'


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_a_fraction_that_may_be_thousands_needs_the_mark(cell, point, comma):
    text = under_v(["7", cell], ";")
    with pytest.raises(ParseError, match="decimal_mark") as caught:
        run(text)
    assert (caught.value.line, caught.value.column) == (3, 3)
    assert read(text, decimal_mark=".")[1]["v"] == point
    assert read(text, decimal_mark=",")[1]["v"] == comma


def test_another_column_decides_the_decimal_mark():
    assert read("a;b\n1.234;0,5\n") == [{"a": 1234, "b": 0.5}]
    assert read("a;b\n1.234;0.5\n") == [{"a": 1.234, "b": 0.5}]


def test_decimal_commas_between_commas_are_read_only_on_request():
    text = under_v(['"1,5"', "7"])
    assert column(text) == '["1,5", "7"]'
    assert "decimal_mark=" in notes(text)
    assert column(text, decimal_mark=",") == "[1.5, 7]"


def test_thousands_under_a_quoted_name_are_read_only_on_request():
    text = 'k,"v, net"\n1,"1,234.50"\n2,0.5\n'
    assert '"1,234.50" under "v, net" were kept as text' in notes(text)
    assert [record["v, net"] for record in read(text, decimal_mark=".")] == [1234.5, 0.5]


def test_two_delimiters_that_both_fit_need_the_setting():
    text = "item;price, net\nnail;1,5\n"
    with pytest.raises(ParseError, match="semicolon or a comma"):
        run(text)
    assert read(text, delimiter=";") == [{"item": "nail", "price, net": 1.5}]


def test_with_csv_on_both_sides_a_sep_line_names_the_delimiter():
    text, out = b"a;b,c\nx;y,z\n", io.BytesIO()
    with pytest.raises(ParseError, match='a first line "sep=;"'):
        convert(text, out, from_format="csv", to_format="tsv")
    convert(b"sep=;\n" + text, out, from_format="csv", to_format="tsv")
    assert out.getvalue() == b'a\t"b,c"\nx\ty,z\n'


def test_a_lone_column_may_hold_other_delimiters():
    assert column("v\na;b\nc\nd|e\n") == '["a;b", "c", "d|e"]'


@pytest.mark.parametrize(
    ("header", "record"),
    [
        ("a.b,c,a.d.e", {"a": {"b": 1, "d": {"e": 3}}, "c": 2}),
        ("cost,cost.tax,x", {"cost": 1, "cost.tax": 2, "x": 3}),
        ("cost.tax,cost,cost\\.tax", {"cost.tax": 1, "cost": 2, "cost.tax_2": 3}),
        ("No.,Price incl. tax,PM2.5", {"No.": 1, "Price incl. tax": 2, "PM2.5": 3}),
        ("a\\.b,a.b,C:\\x", {"a.b": 1, "a": {"b": 2}, "C:\\x": 3}),
        ("a,a,a_2", {"a": 1, "a_3": 2, "a_2": 3}),
        (",a,", {"column_1": 1, "a": 2, "column_3": 3}),
        (",column_1.x,b", {"column_1": 1, "column_1.x": 2, "b": 3}),
        ("[Id],[Name],2024", {"[Id]": 1, "[Name]": 2, "2024": 3}),
        (" a,b ,'=c", {"a": 1, "b": 2, "=c": 3}),
    ],
)
def test_every_column_gets_a_key_of_its_own(header, record):
    assert read(header + "\n1,2,3\n") == [record]


def test_a_renamed_column_is_reported():
    assert notes("a,a\n1,2\n") == 'the repeated name "a" became "a_2"'


def test_an_object_whose_cells_are_empty_is_null():
    assert read("id,a.b,a.c\n1,,\n2,x,\n") == [
        {"id": 1, "a": None},
        {"id": 2, "a": {"b": "x", "c": None}},
    ]


@pytest.mark.parametrize("text", ["", "\n \n", ",,\n", "a,b\n", "\ufeff", "sep=;\n"])
def test_a_file_without_rows_has_no_records(text):
    assert read(text) == []


def test_very_long_cells():
    long = "x" * 300_000
    assert read(f'a,b\n{long},"{long}\n{long}"\n') == [{"a": long, "b": f"{long}\n{long}"}]


def test_tab_separated_text_need_not_double_its_quotes():
    assert column('k\tv\n1\t"Hi" she said\n', from_format="tsv") == '["\\"Hi\\" she said"]'


BAD = [
    (b"3,x,y", "a row has 3 cells where the header has 2", 5),
    (b"3", "a row has 1 cell where the header has 2", 2),
    (b'3,"x', "the quote that opens this cell", 3),
    (b'3,"x"y', "text follows the quote", 6),
    (b"3,caf\xe9", "the byte 0xe9 is not valid UTF-8", 6),
]


@pytest.mark.parametrize("last", [b"4,d\n", b'4,"d"\n'])
@pytest.mark.parametrize(("row", "reason", "position"), BAD)
def test_a_bad_row_is_located_and_can_be_skipped(row, reason, position, last):
    before = 'k,v\n1,"é\nb"\n'.encode()
    data = before + row + b"\n" + last
    with pytest.raises(ParseError, match=reason) as caught:
        run(data)
    error = caught.value
    assert (error.line, error.column, error.path) == (4, position, "$[1]")
    assert error.offset == len(before) + position - 1
    rejects = []
    records = read(data, on_error=lambda error, raw: rejects.append((str(error), raw)))
    assert records == [{"k": 1, "v": "é\nb"}, {"k": 4, "v": "d"}]
    assert rejects == [(str(error), row)]


def test_short_rows_are_padded_on_request():
    assert read("a,b,c\n1\n1,2\n", pad_rows=True) == [
        {"a": 1, "b": None, "c": None},
        {"a": 1, "b": 2, "c": None},
    ]


def test_a_legacy_encoding_must_be_named():
    data = CLEAN.encode("cp1252")
    with pytest.raises(ParseError, match=r"line 2, column 5.*encoding="):
        run(data)
    assert read(data, reader=ReaderOptions(encoding="cp1252")) == RECORDS


def test_compressed_data_that_is_cut_short():
    with pytest.raises(ParseError, match="gzip data ends too early"):
        run(SAVED["gzip"][:-6])


@pytest.mark.parametrize("row", ["2," + "x" * 200, '2,"' + "x\n" * 100 + '"'])
def test_a_row_has_a_limit(row):
    with pytest.raises(LimitError, match="max_record_bytes") as caught:
        run(f"k,v\n1,a\n{row}\n", reader=ReaderOptions(max_record_bytes=50))
    assert caught.value.line == 3


def test_reading_goes_on_after_an_overlong_line():
    text = f"k,v\n2,{'x' * 200}\n3,c\n"
    settings = {"reader": ReaderOptions(max_record_bytes=50), "on_error": lambda error, raw: None}
    assert read(text, **settings) == [{"k": 3, "v": "c"}]


@pytest.mark.parametrize("depth", [20, 5000])
def test_json_in_a_cell_has_a_depth_limit(depth):
    with pytest.raises(LimitError) as caught:
        run(under_v(["[]", "[" * depth + "]" * depth]), reader=ReaderOptions(max_depth=10))
    assert caught.value.line == 3


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'[{"a":1,"b":2}]', 'JSON.*from_format="json"'),
        (b'{"a":1}\n{"a":2}\n', "JSON"),
        (b"[\n  1\n]", "JSON"),
        (b"PAR1\x15\x04\xff", "Parquet"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        (b"<!DOCTYPE html><html>", "HTML"),
    ],
)
def test_another_format_is_named(data, words):
    with pytest.raises(ParseError, match="looks like .*" + words):
        run(data)


def test_the_command_names_flags_and_saves_rejects(cli, tmp_path):
    (tmp_path / "in.csv").write_text("a;b\n1;2,5\n2\n")
    failed = cli("convert", "in.csv", "out.json")
    assert failed.returncode == 1
    assert b"line 3, column 2" in failed.stderr and b"--pad-rows" in failed.stderr
    done = cli("convert", "in.csv", "--rejects", "bad.csv")
    assert done.stdout == b'[{"a":1,"b":2.5}]'
    assert (tmp_path / "bad.csv").read_text() == "2\n"
    piped = cli("convert", "--from", "csv", "--pad-rows", stdin=b"a,b\n1\n")
    assert piped.stdout == b'[{"a":1,"b":null}]'


def test_each_of_several_files_has_its_own_header_and_delimiter(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n1;2,5\n")
    (tmp_path / "b.tsv").write_text("y\tz\n3\tq\n")
    convert([tmp_path / "a.csv", tmp_path / "b.tsv"], tmp_path / "all.csv", delimiter="|", jobs=2)
    assert (tmp_path / "all.csv").read_text() == "x|y|z\n1|2.5|\n|3|q\n"


def test_a_markdown_fence_is_named_as_the_cause():
    with pytest.raises(ParseError, match=r"at line 5.*Markdown code fence"):
        read(f"```csv\n{CLEAN}```\n")


@pytest.mark.parametrize("to_format", ["csv", "jsonl"])
def test_a_cell_keeps_its_spelling(to_format):
    out = io.BytesIO()
    table = b"part,n\n30E417,1e5\n58E003,2.50E-7\n"
    result = convert(table, out, from_format="csv", to_format=to_format)
    assert out.getvalue().splitlines()[-1] in (
        b'"58E003",2.50E-7',
        b'{"part":"58E003","n":2.50E-7}',
    )
    assert '"30E417" under "part" were kept as text' in result.notes[0]
    assert run(table, decimal_mark=".")[0].startswith(b'{"part":30E417,"n":1e5}')


@pytest.mark.parametrize("text", ["a,b\n,\n1,x\n,\n", '"a","b"\n"",""\n"1","x"\n"",""\n'])
def test_a_row_of_empty_cells_is_a_record_of_nulls(text):
    nulls = {"a": None, "b": None}
    assert read(text) == [nulls, {"a": 1, "b": "x"}, nulls]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a,b\n1,2\n,\n", "a row of only delimiters, as on line 3, is a record of nulls"),
        (SAVED["groups above"], '"Item" above it was taken for names of groups of columns'),
        (SAVED["totals"], 'the last row, "Total" on line 4, looks like totals, and was left out'),
        ("k,n\na,1\nTotal,1\n", "looks like totals, and was read as a record"),
        ("k,n\n1,1\nTotal,1\n2,1\n", "on line 3 seems to start a row of totals; remove such rows"),
    ],
)
def test_an_odd_row_is_named_in_a_note(text, note):
    assert notes(text).endswith(note)


@pytest.mark.parametrize(
    "text",
    ["k,n\na,1\nTotal,1", '"k",n\n1,1\n"Total",1', ",x\na,b\nc,1", "k,,n\na,b,NA\nc,d,1"],
)
def test_a_record_is_not_taken_for_totals_or_for_the_header(text):
    assert len(read(text)) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Vendor;Acme\nFrom;2024-06-01\nday;item;qty\n2024-06-02;bolt;5", "lines above the header"),
        ('k,v\n1,"a \\"big\\" one"\n', "backslash escapes"),
        ('k,v\n1,"a \\", b"\n', "backslash escapes"),
        ('k,v\n1,"12\\""\n', "backslash escapes"),
    ],
)
def test_an_error_names_its_cause(text, cause):
    with pytest.raises(ParseError, match=cause):
        read(text)


@pytest.mark.parametrize("engine", ["auto", "ijson"])
def test_rejects_come_in_order_and_a_lone_cr_counts_as_a_line(engine):
    found, reader = [], ReaderOptions(engine=engine)
    text = 'k,v\n"a\rb",1\nc,NaN\noops\nd,NaN\n"e",2\n'
    run(text, reader=reader, on_error=lambda error, raw: found.append((error.line, raw)))
    assert found == [(None, b"c,NaN"), (5, b"oops"), (None, b"d,NaN")]


@pytest.mark.parametrize("to_format", ["jsonl", "parquet"])
def test_a_column_has_one_type_over_all_files(tmp_path, to_format):
    folder, out = tmp_path / "in", tmp_path / f"out.{to_format}"
    folder.mkdir()
    (folder / "a.csv").write_text("zip;price;n\n75001;1,5;\n")
    (folder / "b.csv").write_text("n,price,zip\n1,2.5,01067\n")
    result = convert(folder, out)
    convert(out, tmp_path / "back.json")
    assert json.loads((tmp_path / "back.json").read_text()) == [
        {"zip": "75001", "price": 1.5, "n": None},
        {"zip": "01067", "price": 2.5, "n": 1},
    ]
    assert 'the column "zip" is text, as it is in another file' in result.notes[0]
