import csv
import gzip
import io
import json
import tracemalloc

import pytest

from jsonvalue import (
    JsonError,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    ShapeError,
    WriteError,
    WriterOptions,
    convert,
)


def run(data, to_format="csv", **settings):
    out = io.BytesIO()
    source = json.dumps(data).encode() if isinstance(data, list) else data
    result = convert(source, out, to_format=to_format, **settings)
    return out.getvalue().decode(), result


def text(data, **settings):
    return run(data, **settings)[0]


def rows(data, **settings):
    return list(csv.reader(io.StringIO(text(data, **settings), newline=""), strict=True))


@pytest.fixture(params=["array", "lines", "rejecting", "ijson"])
def write_records(request, tmp_path):
    """Write records, each given as JSON text, by each of the routes through the writer."""

    def write(records, reader=None, **settings):
        path = tmp_path / ("in.json" if request.param == "array" else "in.jsonl")
        path.write_text(f"[{','.join(records)}]" if path.suffix == ".json" else "\n".join(records))
        engine = "ijson" if request.param == "ijson" else "auto"

        def fail(error, raw):
            raise error

        on_error = fail if request.param == "rejecting" else None
        options = ReaderOptions(engine=engine, **reader or {})
        return text(path, reader=options, on_error=on_error, **settings)

    return write


def test_columns_come_from_all_records(write_records):
    assert write_records(['{"a":1}', '{"b":2,"a":3}']) == "a,b\n1,\n3,2\n"


def test_a_late_fraction_and_a_late_field_arrive():
    written = text([{"qty": 3}] * 30_000 + [{"qty": 0.4, "refund": 5}])
    assert written == "qty,refund\n" + "3,\n" * 30_000 + "0.4,5\n"


def test_dotted_keys_do_not_collide():
    assert text([{"a.b": 1, "a": {"b": 2}}]) == "a\\.b,a.b\n1,2\n"


def test_arrays_mappings_and_unlike_values_are_json_text():
    records = [
        {"tags": ["é", "b"], "by_id": {"17": 1}, "cost": 5, "meta": {}, "c": {"d": {"e": None}}},
        {"tags": [], "by_id": {"23": 2}, "cost": {"tax": 1}, "meta": {}, "c": None},
    ]
    assert rows(records) == [
        ["tags", "by_id", "cost", "meta", "c.d.e"],
        ['["é","b"]', '{"17":1}', "5", "{}", ""],
        ["[]", '{"23":2}', '{"tax":1}', "{}", ""],
    ]


def test_hints_choose_between_columns_and_json_text():
    records = [{"a": {"x": 1}, "b": {"17": 2}}]
    assert rows(records, hints={"a": "map", "b": "record"}) == [["a", "b.17"], ['{"x":1}', "2"]]


def test_the_cases_of_a_tagged_union_share_a_table():
    events = [{"e": {"kind": "move", "to": {"x": 1}}}, {"e": {"kind": "say", "text": "hi"}}] * 4
    assert rows(events)[:3] == [
        ["e.kind", "e.to.x", "e.text"],
        ["move", "1", ""],
        ["say", "", "hi"],
    ]


def test_a_record_that_holds_its_own_type_is_flattened_once():
    chain = None
    for number in range(400):
        chain = {"id": number, "next": chain}
    header, row = rows([chain])
    assert header[0] == "id" and len(header) <= 33
    assert "".join(row).count('"id"') + len(header) - 1 == 400


def test_numbers_keep_their_spelling(write_records):
    numbers = ["1E400", "0.00002", "2.50", "18446744073709551617", "1234567890.123456789012"]
    for group in (numbers, ["-0"]):
        written = write_records([f'{{"n":{n},"in":[{n}]}}' for n in group])
        assert written == "n,in\n" + "".join(f"{n},[{n}]\n" for n in group)


def test_lenient_input_keeps_its_spelling_too(write_records):
    assert write_records(['{"a":1.10, /* "b" */ "c":[2.0,],}']) == "a,c\n1.10,[2.0]\n"


@pytest.mark.parametrize(("choice", "cell"), [("last", "2"), ("first", "1")])
def test_a_repeated_key_follows_the_reader(write_records, choice, cell):
    assert write_records(['{"a":1,"a":2}'], reader={"duplicate_keys": choice}) == f"a\n{cell}\n"


def test_the_formula_guard_spares_numbers():
    written, result = run([{"note": "=1+2", "delta": -4.5}])
    assert (written, result.guarded) == ("note,delta\n'=1+2,-4.5\n", 1)


@pytest.mark.parametrize("cell", ["=A1", "+1", "-x", "@SUM(1)", "\tx", "\rx", " =1", "＝1", "'=1"])
def test_headers_and_cells_are_guarded_and_counted(cell):
    records = [{cell: cell}] * 3
    assert rows(records) == [["'" + cell]] * 4
    assert run(records)[1].guarded == 4
    assert rows(records, formula_guard=False) == [[cell]] * 4
    assert run(records, formula_guard=False)[1].guarded == 0


def test_the_command_counts_guarded_cells_even_when_quiet(cli):
    done = cli("convert", "--to", "csv", "--quiet", stdin=b'{"a":"=1"}\n{"a":"@b"}\n')
    assert done.stdout == b"a\n'=1\n'@b\n"
    assert done.stderr.startswith(b"2 cells got a leading apostrophe")


def test_delimiters_line_ends_and_the_mark_for_excel():
    records = [{"a": "x,y", "b": "p\tq;r", "c": 1.5}]
    assert text(records, to_format="tsv") == 'a\tb\tc\nx,y\t"p\tq;r"\t1.5\n'
    crlf = WriterOptions(newline="\r\n")
    written = text(records, delimiter=";", excel=True, writer=crlf)
    assert written == '\ufeffa;b;c\r\nx,y;"p\tq;r";1.5\r\n'


@pytest.mark.parametrize("delimiter", [".", "-", "e", "7", '"', ",,"])
def test_a_delimiter_cannot_be_part_of_a_value(delimiter):
    with pytest.raises(ValueError, match="the delimiter is one character"):
        run([{"a": 1}], delimiter=delimiter)


def test_writer_options_apply_to_json_text():
    writer = WriterOptions(sort_keys=True, omit_null=True, escape="ascii", indent=2)
    for number in (1, 2**70):
        found = rows([{"v": [{"b": number, "a": "é", "c": None}]}], writer=writer)
        assert found[1] == [f'[{{"a":"\\u00e9","b":{number}}}]']


@pytest.mark.parametrize(
    ("records", "written"),
    [
        ([1, 2.5], "value\n1\n2.5\n"),
        ([[1, 2], []], 'value\n"[1,2]"\n[]\n'),
        ([{}, {}], "value\n{}\n{}\n"),
        ([{"value": 1}, "x", None], 'value,value_2\n1,\n,x\n"",""\n'),
        ([{"a": None}, {"a": 1}], 'a\n""\n1\n'),
        ([], ""),
    ],
)
def test_records_that_are_not_objects_or_hold_nothing(records, written):
    assert text(records) == written
    assert run(records)[1].records == len(records)


def test_no_records_still_give_the_header_that_was_asked_for():
    assert text([], columns=["a", "b.c"]) == "a,b.c\n"
    assert text([], provider=Provider.from_sample([{"a": 1}], sample_is_list=True)) == "a\n"


ORDERS = [{"order": 1, "lines": []}, {"order": 2, "lines": [{"q": 5}]}]


@pytest.mark.parametrize("path", ["lines", "$.lines[*]", ("lines",)])
def test_exploding_keeps_a_record_whose_array_is_empty(path):
    assert text(ORDERS, explode=path) == "order,lines.q\n1,\n2,5\n"


def test_exploding_goes_through_objects_and_arrays():
    records = [{"id": 1, "a": {"b": [{"n": 1, "c": ["x", "y"]}, {"n": 2}]}}, {"id": 2, "a": None}]
    written, result = run(records, explode="a.b[*].c")
    assert written == "id,a.b.n,a.b.c\n1,1,x\n1,1,y\n1,2,\n2,,\n"
    assert result.records == 2


def test_exploding_takes_a_lone_value_for_one_element():
    records = [{"v": [{"x": 1}, {"x": 2}]}, {"v": {"x": 3, "y": 4}}]
    assert text(records, explode="v") == "v.x,v.y\n1,\n2,\n3,4\n"


def test_exploding_a_long_array(write_records):
    record = json.dumps({"id": "x" * 100, "n": list(range(5000))})
    assert write_records([record], explode="n").splitlines()[1:] == [
        f"{'x' * 100},{n}" for n in range(5000)
    ]


@pytest.mark.parametrize("path", ["line", "order"])
def test_exploding_what_is_no_array_lists_the_arrays(path):
    with pytest.raises(PathNotFoundError, match=r"hold arrays are \$\.lines"):
        run(ORDERS, explode=path)


def test_columns_pick_and_order():
    records = [{"id": 1, "c": {"x": 2, "y": 3}, "a.b": 4, "by_id": {"17": 5}, "other": 6}]
    found = rows(records, columns=["c.y", "id", "c", "a.b", "by_id.17"])
    assert found == [["c.y", "id", "c.x", "a\\.b", "by_id.17"], ["3", "1", "2", "4", "5"]]


def test_an_unknown_column_is_an_error():
    with pytest.raises(PathNotFoundError, match='did you mean "order"'):
        run(ORDERS, columns=["ordr"])
    with pytest.raises(JsonError, match="one or more names"):
        run(ORDERS, columns=[])


def test_columns_reach_into_records_that_are_mappings():
    assert text([{"a": 1, "b": 2}], hints={"$": "map"}, columns=["b"]) == '"b"\n2\n'


def test_exploding_inside_a_mapping_keeps_the_mapping():
    records = [{"m": {"17": [1, 2]}}]
    assert text(records, explode='m["17"]') == 'm\n"{""17"":1}"\n"{""17"":2}"\n'
    assert text(records, explode='m["17"]', hints={"m": "record"}) == "m.17\n1\n2\n"


def test_nan_follows_non_finite(write_records):
    records = ['{"a":1,"b":[2]}', '{"a":NaN,"b":[-Infinity]}']
    with pytest.raises(WriteError, match=r"\$\[1\]\.a.*non_finite"):
        write_records(records)
    with pytest.raises(WriteError, match=r"\$\[1\]\.b\[0\]"):
        write_records(records, columns=["b"])
    assert (
        write_records(records, writer=WriterOptions(non_finite="null")) == "a,b\n1,[2]\n,[null]\n"
    )
    assert write_records(records, writer=WriterOptions(non_finite="literal")).endswith(
        "NaN,[-Infinity]\n"
    )


@pytest.mark.parametrize(
    ("record", "settings", "path"),
    [
        ('{"t":"cut \\ud83e"}', {}, "$[1].t"),
        ('{"o":{"t":"\\ud83e"}}', {}, "$[1].o.t"),
        ('{"t":["a","\\ud83e"]}', {"explode": "t"}, "$[1].t[1]"),
        ('{"\\ud83e":1}', {}, '$[1]["\\ud83e"]'),
    ],
)
def test_a_lone_surrogate_is_an_error_with_its_path(write_records, record, settings, path):
    with pytest.raises(WriteError, match="lone surrogate") as caught:
        write_records(['{"t":"ok"}', record], **settings)
    assert caught.value.path == path


def test_json_text_keeps_a_lone_surrogate_as_an_escape():
    assert rows([{"t": ["\ud83e"]}])[1] == ['["\\ud83e"]']


def test_a_record_that_cannot_be_written_is_rejected_whole():
    bad = json.dumps({"v": ["=a"] * 3000 + ["\ud83e"]}).encode()
    rejects = []
    written, result = run(
        b'{"v":["x"]}\n%b\n{"v":["=y"]}\n' % bad,
        explode="v",
        on_error=lambda error, raw: rejects.append(raw),
    )
    assert (written, rejects) == ("v\nx\n'=y\n", [bad])
    assert (result.records, result.rejected, result.guarded) == (2, 1, 1)


def test_a_failure_leaves_the_old_file(tmp_path):
    out = tmp_path / "out.csv.gz"
    convert(b'{"a":1}', out)
    with pytest.raises(WriteError):
        convert(b'{"a":NaN}', out)
    assert gzip.decompress(out.read_bytes()) == b"a\n1\n"


SAMPLE = Provider.from_sample([{"id": 1, "c": {"fee": 2.5}}], sample_is_list=True)


@pytest.mark.parametrize(
    ("record", "path"),
    [
        (b'{"id":2,"c":{"fee":1},"late":1}', "$[1].late"),
        (b'{"id":2,"c":{"fee":1,"late":1}}', "$[1].c.late"),
        (b'{"id":0.4,"c":{"fee":1}}', "$[1].id"),
    ],
)
def test_with_a_sample_a_record_that_does_not_fit_is_never_trimmed(record, path):
    data = b'{"id":1,"c":{"fee":2.750}}\n%b\n' % record
    with pytest.raises(ShapeError) as caught:
        run(data, provider=SAMPLE)
    assert caught.value.path == path
    rejects = []
    written = text(data, provider=SAMPLE, on_error=lambda error, raw: rejects.append(raw))
    assert (written, rejects) == ("id,c.fee\n1,2.750\n", [record])


def test_with_a_sample_rows_are_written_before_the_input_ends():
    out = io.BytesIO()

    def chunks():
        yield b'{"id":1,"c":{"fee":2}}\n'
        assert out.getvalue() == b"id,c.fee\n1,2\n"
        yield b'{"id":2,"c":{"fee":3}}\n'

    assert convert(chunks(), out, to_format="csv", provider=SAMPLE).records == 2


def test_a_schema_gives_the_columns():
    node = {"type": "object", "properties": {"id": {"type": "integer"}, "up": {"$ref": "#"}}}
    found = rows(b'{"id":1,"up":{"id":2}}\n{"id":3}\n', provider=Provider.from_schema(node))
    assert found == [["id", "up"], ["1", '{"id":2}'], ["3", ""]]


def test_a_field_that_appears_between_the_passes_is_not_dropped(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"a":1}\n')

    class Growing(io.BytesIO):
        def write(self, data):
            path.write_text('{"a":1}\n{"a":2,"b":3}\n')
            return super().write(data)

    with pytest.raises(JsonError, match="changed while it was being read"):
        convert(path, Growing(), to_format="csv", excel=True, writer=WriterOptions(buffer_size=1))


def test_a_wrapped_array_is_pointed_out():
    assert 'at="$.orders"' in run(b'{"orders":[{"id":1}]}')[1].notes[0]
    assert text(b'{"orders":[{"id":1.0}]}', at="orders") == "id\n1.0\n"


def big_lines(path, count, changes=(), width=200):
    lines = [f'{{"id":{n},"c":{{"t":"={"x" * width}"}},"v":[{n}.50]}}' for n in range(count)]
    for number, line in changes:
        lines[number] = line
    path.write_text("\n".join(lines))
    return path


def test_jobs_give_the_same_bytes_and_errors(tmp_path):
    changes = [(9_000, '{"id":'), (15_000, '{"id":NaN}'), (19_000, '{"late":true}')]
    path = big_lines(tmp_path / "in.jsonl", 20_000, changes)
    outcomes = []
    for jobs in (1, 2):
        errors = []
        written, result = run(path, jobs=jobs, on_error=lambda e, _, to=errors: to.append(e))
        outcomes.append((written, result, [(error.line, error.path) for error in errors]))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0].startswith("id,c.t,v,late\n")
    assert (result.records, result.guarded) == (19_998, 19_997)
    assert (errors[0].line, errors[1].path) == (9_001, "$[14999].id")

    big_lines(path, 20_000, changes[1:])
    for jobs in (1, 2):
        with pytest.raises(WriteError, match=r"\$\[15000\]\.id"):
            run(path, jobs=jobs)


def test_memory_does_not_grow_with_the_input(tmp_path):
    def peak(count):
        path = big_lines(tmp_path / "in.jsonl", count, width=4000)
        tracemalloc.start()
        try:
            convert(path, tmp_path / "out.csv")
            convert(tmp_path / "out.csv", tmp_path / "back.jsonl")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.5 * peak(1000)
