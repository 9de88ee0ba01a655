"""Reading CSV in bulk gives the bytes, notes, rejects and errors of reading it cell by cell."""

import gzip
import io
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import JsonError, ReaderOptions, WriterOptions, convert
from jsonvalue.formats.csv import blocks as csv_blocks
from jsonvalue.formats.csv import rows as csv_rows
from jsonvalue.formats.csv.reader import CsvReader
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.pipeline import runner
from jsonvalue.pipeline.finding import find_inputs

KINDS = [
    ["1", "0", "-7", "-0", str(2**64), "", "true", "TRUE", " 12 "],
    ["1.5", "0.25", "12.50", "1.234", "1e5", "1e+16", "-0.0", "NaN", "3", ""],
    ["a", "Björn", "😀", "'=1", "'tis", " b", "null", "", '""', '"c""d"', '"e\nf"', '"g\r\n\r\nh"'],
    ['"[1,2]"', '"{""a"":null}"', "[]", '"[1.50]"', '"[""\\ud800""]"', "", '"[[[[[1]]]]]"'],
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
    return out.getvalue(), result, rejects


@settings(max_examples=600)
@given(
    tables(),
    st.sampled_from([{}, {}, {"numbers": "decimal"}, {"max_depth": 4}, {"max_record_bytes": 80}]),
    st.booleans(),
    st.sampled_from(["jsonl", "jsonl", "json", "csv", "arrow"]),
    st.sampled_from([{}, {"sort_keys": True, "omit_null": True}, {"non_finite": "literal"}]),
    st.sampled_from([16, 50, 200]),
)
def test_the_fast_path_and_the_fallback_agree(
    data, reader, rejecting, to_format, writer, block_size
):
    options = {"to_format": to_format, "writer": WriterOptions(**writer)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_blocks, "_BLOCK_SIZE", block_size)
        fast = outcome(data, "auto", reader, rejecting, **options)
        assert fast == outcome(data, "ijson", reader, rejecting, **options)


@settings(max_examples=300)
@given(
    tables(),
    st.sampled_from([{}, {"max_depth": 4}, {"max_record_bytes": 80}]),
    st.booleans(),
    st.sampled_from(["jsonl", "json", "csv"]),
    st.sampled_from([1, 1, 1, 2]),
)
def test_spans_give_what_the_whole_file_does(data, reader, rejecting, to_format, jobs):
    options = {"to_format": to_format, "jobs": jobs}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_blocks, "_BLOCK_SIZE", 30)
        whole = outcome(data, "auto", reader, rejecting, **options)
        patch.setattr(runner, "SPAN_SIZE", 50)
        assert outcome(data, "auto", reader, rejecting, **options) == whole


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from([*'"",,\n\n\n\r é', '","', "\r\n", "1,2\n", "x" * 30]), max_size=60),
    st.sampled_from([{}, {"max_record_bytes": 28}, {"max_record_bytes": 45}]),
    st.sampled_from(["utf-8", "utf-8", "utf-16"]),
)
def test_looking_ahead_for_a_quote_gives_what_holding_the_lines_does(parts, reader, codec):
    data = "".join(["a,b\n", *parts]).encode(codec)
    options = {"to_format": "jsonl", "delimiter": ","}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_rows, "_LINES_BEFORE_LOOKAHEAD", 1)
        ahead = outcome(data, "auto", reader, True, **options)
        patch.setattr(csv_rows, "_LINES_BEFORE_LOOKAHEAD", 1000)
        assert ahead == outcome(data, "auto", reader, True, **options)


@settings(max_examples=200)
@given(
    tables(),
    st.sampled_from([{"quoting": False}, {"header": False}, {"null": ["n/a", "1", "12"]}]),
)
def test_both_paths_and_spans_agree_under_the_reading_flags(data, flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_blocks, "_BLOCK_SIZE", 30)
        fallback = outcome(data, "ijson", {}, True, to_format="jsonl", **flags)
        assert outcome(data, "auto", {}, True, to_format="jsonl", **flags) == fallback
        patch.setattr(runner, "SPAN_SIZE", 50)
        assert outcome(data, "auto", {}, True, to_format="jsonl", **flags) == fallback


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
    scans, first_pass = [], CsvReader._first_pass
    monkeypatch.setattr(
        CsvReader, "_first_pass", lambda *given: scans.append(1) or first_pass(*given)
    )
    assert outcome(path, "auto", {}, True, to_format="parquet")[1].records == 16_002
    assert len(scans) == 1


def test_regular_rows_are_split_in_bulk_again_after_a_bad_one(monkeypatch):
    fallback_rows, block_of = [], csv_blocks.block_of
    monkeypatch.setattr(
        csv_blocks,
        "block_of",
        lambda rows, *rest: fallback_rows.extend(rows) or block_of(rows, *rest),
    )
    rows = '1,"a,""b""\nc",2.5\r\n' * 50_000
    data = f"n,text,x\r\n{rows}oops\r\n{rows}".encode()
    out, _, rejects = outcome(data, "auto", {}, True, to_format="jsonl")
    assert out == b'{"n":1,"text":"a,\\"b\\"\\nc","x":2.5}\n' * 100_000
    assert [("line 100002" in message, raw) for message, _, raw in rejects] == [(True, b"oops")]
    assert len(fallback_rows) < 15_000


def test_a_span_takes_no_rows_of_other_spans_to_its_worker(tmp_path):
    width, path = 600, tmp_path / "sparse.csv"
    rows = [",".join(f"c{n}" for n in range(width)), "x" * runner.SPAN_SIZE + "," * (width - 1)]
    rows += ["," * n + "1" + "," * (width - 1 - n) for n in range(width)]
    path.write_text("\n".join(rows))
    with runner.Pipeline(find_inputs([path], ReadSettings()), ReadSettings()) as pipeline:
        assert (
            sum(pipeline.final_pass(lambda reader: (len(b.values) for b in reader.batches())))
            == width + 1
        )
        sizes = [len(pickle.dumps(task.partition)) for task in pipeline.tasks()]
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
