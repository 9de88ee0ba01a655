"""The accelerator, and spans, give the bytes, notes, rejects and errors of reading row by row."""

import gzip
import io
import json
import pickle
import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import ACCELERATED, JsonError, ReaderOptions, WriterOptions, convert
from jsonvalue.formats.base import Partition
from jsonvalue.formats.csv import lines, survey
from jsonvalue.formats.csv.reader import CsvReader
from jsonvalue.formats.csv.rows import RowReader
from jsonvalue.formats.runs import texts_of
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.files import LocalFile
from jsonvalue.io.raw_errors import START
from jsonvalue.reading.batches import Reject

KINDS = [
    ["1", "0", "-7", "-0", str(2**64), "", "true", "TRUE", " 12 "],
    ["1.5", "0.25", "12.50", "1.234", "1e5", "1e+16", "-0.0", "NaN", "3", ""],
    ["a", "Björn", "😀", "'=1", "'tis", " b", "null", "", '""', '"c""d"', '"e\nf"', '"g\r\n\r\nh"'],
    ['"[1,2]"', '"{""a"":null}"', "[]", '"[1.50]"', '"[""\\ud800""]"', "", '"[[[[[1]]]]]"'],
    ["Total", "30E417", "1e400", ".5", "-.5", "\u22124", "1 234", "1234.567", '="07"', '"1.5"', ""],
    ['"1,5"', '"1,234.50"', '"12"', "007", "n/a", '"{""a"":1,""a"":2}"', '"[1"', '"2]"', '""""'],
]
ODD = ['"', 'a"b', '"a"b', ' "a"', '"a" ', "\r", "\n", ",", "\0", "\1", "\udcff", "\xa0", "x" * 90]


@st.composite
def tables(draw):
    delimiter = draw(st.sampled_from(",,;\t"))
    cells = st.sampled_from(KINDS).flatmap(lambda k: st.lists(st.sampled_from(k), min_size=1))
    columns = draw(st.lists(cells, min_size=1, max_size=4))
    names = draw(st.permutations(["a", "b.c", "b.d", '"e"']))[: len(columns)]
    rng = draw(st.randoms(use_true_random=True))
    rows = [names, *([rng.choice(column) for column in columns] for _ in range(60))]
    for odd in draw(st.lists(st.sampled_from([*ODD, *KINDS[-1]]), max_size=2)):
        rng.choice(rows[1:])[rng.randrange(len(columns))] = odd
    if draw(st.integers(0, 9)) == 0:
        rows = [[cell if cell[:1] == '"' else f'"{cell}"' for cell in row] for row in rows]
    ending = draw(st.sampled_from(["\n", "\n", "\r\n", "\r"]))
    text = ending.join(map(delimiter.join, rows)) + draw(st.sampled_from([ending, ""]))
    data = text.encode(errors="surrogateescape")
    stored = [data, data, text.encode("utf-16", "replace"), gzip.compress(data)[:-20]]
    return draw(st.sampled_from(stored))


def outcome(source, engine, reader, rejecting, **options):
    out, rejects = io.BytesIO(), []

    def reject(error, raw):
        rejects.append((str(error), error.offset, raw))

    options |= {"reader": ReaderOptions(engine=engine, **reader), "from_format": "csv"}
    try:
        result = convert(source, out, on_error=reject if rejecting else None, **options)
    except JsonError as error:
        return type(error), str(error), error.offset, rejects
    if options["to_format"] == "arrow":
        table = pa.ipc.open_file(out.getvalue()).read_all()
        return (table.schema, repr(table.to_pylist())), result, rejects
    return out.getvalue(), result, rejects


@pytest.mark.skipif(not ACCELERATED, reason="there is only one path without the accelerator")
@settings(max_examples=300)
@given(
    tables(),
    st.sampled_from([{}, {}, {"numbers": "decimal"}, {"max_depth": 4}, {"max_record_bytes": 80}]),
    st.booleans(),
    st.sampled_from(["jsonl", "jsonl", "json", "csv", "arrow"]),
    st.sampled_from([{}, {"sort_keys": True, "omit_null": True}, {"non_finite": "literal"}]),
    st.sampled_from([16, 50, 200]),
    st.sampled_from(
        [{}, {}, {}, {"quoting": False}, {"header": False}, {"null": ["n/a", "1", "12"]}]
    ),
)
def test_the_fast_path_and_the_fallback_agree(
    data, reader, rejecting, to_format, writer, block_size, flags
):
    options = {"to_format": to_format, "writer": WriterOptions(**writer), **flags}
    reader = reader | {"buffer_size": 4 * block_size}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_SIZE", block_size)
        fast = outcome(data, "auto", reader, rejecting, **options)
        assert fast == outcome(data, "ijson", reader, rejecting, **options)


def spans_of(path, size, settings):
    whole = Partition(LocalFile(str(path)), "csv")
    (context,) = CsvReader.share([CsvReader(whole, settings).survey()], settings)
    return CsvReader(whole._replace(context=context), settings).split(size)


def read_in_spans(path, size, settings):
    found = []
    try:
        for span in spans_of(path, size, settings):
            for batch in CsvReader(span, settings).batches():
                if isinstance(batch, Reject):
                    found.append((str(batch.error), batch.raw))
                    continue
                records = batch.origins.records
                raws = map(records.raw, range(len(batch.run)))
                found += zip(texts_of(batch.run), records.trails(), raws, strict=True)
    except JsonError as error:
        return str(error)
    return found


@settings(max_examples=150)
@given(tables(), st.sampled_from([{}, {"max_record_bytes": 80}]), st.booleans())
def test_spans_give_what_the_whole_file_does(tmp_path_factory, data, reader, header):
    path = tmp_path_factory.getbasetemp() / "spans.csv"
    path.write_bytes(data)
    options = ReaderOptions(buffer_size=30, **reader)
    settings = ReadSettings(options=options, header=header, skips_bad_records=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_SIZE", 30)
        patch.setattr(survey, "_START_SPACING", 1)
        assert read_in_spans(path, 50, settings) == read_in_spans(path, 10**9, settings)


CELL = r"""(?: *"(?:[^"]|"")*+" *|(?! *")[^,\r\n]*)"""
ROW = re.compile(rf"({CELL}(?:,{CELL})*)(?:\r\n?|\n|\Z)")
LINE = re.compile(r"[^\r\n]*\r?\n?")


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from([*'"",,\n\n\n\r x', '","', "\r\n", "1,2\n", "x" * 30]), max_size=60),
    st.sampled_from([1000, 28, 45]),
    st.sampled_from([1, 7, 1000]),
)
def test_rows_are_those_of_the_grammar_and_a_bad_one_costs_one_line(parts, limit, size):
    text, expected, at = "".join(parts), [], 0
    while at < len(text):
        row = ROW.match(text, at)
        is_good = bool(row) and len(row[1]) <= limit
        expected.append((at, is_good))
        at = (row if is_good else LINE.match(text, at)).end()
    chunks = [text[at : at + size].encode() for at in range(0, len(text), size)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_SIZE", size)
        rows = RowReader(lines.Lines(chunks.__iter__, START, "utf-8", limit), ",", True)
        assert [(row.start.offset, not row.error) for row in rows] == expected


def test_a_long_file_is_typed_once_and_its_errors_keep_their_positions(tmp_path, monkeypatch):
    rows = f'1,"{"é" * 200}\n"\n' * 8000
    path = tmp_path / "long.csv"
    path.write_text(f"\ufeffTitle\n\nn,text\n{rows}oops\n{rows}NaN,x\n0.5,y\n", "utf-8")
    packed = gzip.compress(path.read_bytes(), 1)
    for jobs in (1, 2):
        found = outcome(path, "auto", {}, True, to_format="jsonl", jobs=jobs)
        assert found == outcome(packed, "auto", {}, True, to_format="jsonl")
    (short_row, *_), (not_json, *_) = found[2]
    assert "line 16004" in short_row and "$[8000]" in short_row and "$[16000].n" in not_json
    scans, first_pass = [], CsvReader.survey
    monkeypatch.setattr(CsvReader, "survey", lambda *given: scans.append(1) or first_pass(*given))
    assert outcome(path, "auto", {}, True, to_format="parquet")[1].records == 16_002
    assert len(scans) == 1


@pytest.mark.skipif(not ACCELERATED, reason="only the accelerator reads in bulk")
def test_regular_rows_are_split_in_bulk_again_after_a_bad_one(monkeypatch):
    fallback_rows, next_row = [], RowReader.__next__
    monkeypatch.setattr(
        RowReader, "__next__", lambda rows: fallback_rows.append(1) or next_row(rows)
    )
    rows = '1,"a,""b""\nc",2.5\r\n' * 50_000
    data = f"n,text,x\r\n{rows}oops\r\n{rows}".encode()
    out, _, rejects = outcome(data, "auto", {}, True, to_format="jsonl")
    assert out == b'{"n":1,"text":"a,\\"b\\"\\nc","x":2.5}\n' * 100_000
    assert [("line 100002" in message, raw) for message, _, raw in rejects] == [(True, b"oops")]
    assert len(fallback_rows) < 200


def test_a_span_takes_no_rows_of_other_spans_to_its_worker(tmp_path):
    width, path = 600, tmp_path / "sparse.csv"
    rows = [",".join(f"c{n}" for n in range(width)), "x" * 2**20 + "," * (width - 1)]
    rows += ["," * n + "1" + "," * (width - 1 - n) for n in range(width)]
    path.write_text("\n".join(rows))
    assert len(read_in_spans(path, 2**20, ReadSettings())) == width + 1
    sizes = [len(pickle.dumps(span)) for span in spans_of(path, 2**20, ReadSettings())]
    assert len(sizes) == 2 and max(sizes) < 200 * width


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_ambiguous_number_in_a_late_span_is_reported_at_its_position(tmp_path, jobs):
    rows = f'"{"é" * 200}\n";1\n' * 8000
    before = f'\ufefftext;n\n{rows}"oops;1\n"a\nb";'.encode()
    (tmp_path / "in.csv").write_bytes(before + b"1.234\n")
    _, message, offset, _ = outcome(
        tmp_path / "in.csv", "auto", {}, True, to_format="jsonl", jobs=jobs
    )
    assert '"1.234" under "n" may be a fraction or thousands at line 16004, column 4' in message
    assert offset == len(before)


def test_advice_does_not_crowd_out_a_note_on_changed_cells():
    rows = [["a", "b", "c", "d", "e"], *([str(n)] * 4 + ["1,5"] for n in range(5))]
    data = "".join("\t".join(row) + "\n" for row in [*rows, ["n/a"] * 4 + ["2"]]).encode()
    (note,) = outcome(data, "auto", {}, False, to_format="jsonl")[1].notes
    assert note.startswith("decimal commas were read as numbers")
    assert note.count("is unlike its other cells") == 3 and note.endswith("and 1 more")


def test_thousands_of_repeated_names_are_numbered_around_those_in_use():
    names = ["v"] * 16_000 + ["v_3"]
    data = f"{','.join(names)}\n{','.join('1' * len(names))}\n".encode()
    out, _, _ = outcome(data, "auto", {}, False, to_format="jsonl")
    assert list(json.loads(out)) == ["v", "v_2", *(f"v_{n}" for n in range(4, 16_002)), "v_3"]
