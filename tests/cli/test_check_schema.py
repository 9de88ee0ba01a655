import json
import shlex

import pytest

ROW = {
    "type": "object",
    "properties": {"age": {"type": "integer", "minimum": 0}, "kind": {"enum": ["a"]}},
}
ROWS = {"type": "array", "items": ROW}
BAD = [{"age": 1}, {"age": -5}]


@pytest.fixture
def check(cli, tmp_path):
    def run(schema, data, *flags):
        (tmp_path / "schema.json").write_text(json.dumps(schema))
        (tmp_path / "data.json").write_text(json.dumps(data))
        done = cli("check", "data.json", "--schema", "schema.json", "--json", *flags)
        groups = json.loads(done.stdout)["mismatches"]
        assert done.returncode == bool(groups)
        return [f"{group['first_path']}: {group['expected']}" for group in groups]

    return run


@pytest.mark.parametrize(
    ("schema", "data", "flags", "expected"),
    [
        (ROW, BAD[1], [], ["$.age: at least 0"]),
        (ROW, BAD, ["--types-only"], []),
        (ROWS, BAD, [], ["$[1].age: at least 0"]),
        (ROWS, BAD[0], [], ["$: an array"]),
        (ROWS | {"minItems": 1}, [], [], ["$: an array of at least 1"]),
        (ROWS | {"uniqueItems": True}, [{}, {}], [], ["$: no repeated elements"]),
        (ROW, {"rows": BAD}, ["--at", "rows"], ["$.rows[1].age: at least 0"]),
        (
            {"properties": {"rows": ROWS}},
            {"rows": BAD},
            ["--at", "rows"],
            ["$.rows[1].age: at least 0"],
        ),
        (ROWS, [{"kind": "b", "age": -1}], ["--hint", "$[*].kind=open"], ["$[0].age: at least 0"]),
    ],
)
def test_the_whole_schema_is_applied(check, schema, data, flags, expected):
    assert check(schema, data, *flags) == expected


@pytest.mark.parametrize("more", [{}, {"maxItems": 5}])
def test_a_large_document_is_judged_as_a_small_one_is(check, more):
    schema = {"properties": {"rows": ROWS | more, "n": {"maximum": 0}}}
    data = {"rows": [{"pad": "x" * 5000}] * 4000 + BAD, "n": 1}
    expected = ["$.n: at most 0", *["$.rows: an array of at most 5"] * len(more)]
    assert check(schema, data) == [*expected, "$.rows[4001].age: at least 0"]


def test_workers_apply_a_schema_from_a_folder(cli, tmp_path):
    (tmp_path / "api").mkdir()
    (tmp_path / "api/row.yaml").write_text("$ref: parts.json#/$defs/row\n")
    (tmp_path / "api/parts.json").write_text(json.dumps({"$defs": {"row": ROW, "rows": ROWS}}))
    line = b'{"age":-1,"pad":"%b"}\n' % (b"x" * 1000)
    (tmp_path / "big.jsonl").write_bytes(line * 6000)
    done = cli("check", "big.jsonl", "--schema", "api", "--schema-at", "row.yaml", "-j", 2)
    assert done.stdout.startswith(b"6,000  invalid  $.age: expected at least 0\n")
    done = cli("check", "big.jsonl", "--schema", "api")
    assert done.returncode == 2 and b"--schema-at" in done.stderr


@pytest.mark.parametrize(
    ("schema", "wrap", "flags", "path"),
    [
        (ROW, lambda rows: rows, [], "$"),
        (ROWS, lambda rows: rows, [], "$[*]"),
        (ROW, lambda rows: {"rows": rows}, ["--at", "rows"], "$"),
        (
            {"properties": {"rows": ROWS}},
            lambda rows: {"rows": rows},
            ["--at", "rows"],
            "$.rows[*]",
        ),
    ],
)
def test_the_last_line_has_the_hints_for_a_schema(cli, check, schema, wrap, flags, path):
    data = wrap([{"kind": "b"}, {"age": 1.5}])
    assert len(check(schema, data, *flags)) == 2
    last = cli("check", "data.json", "--schema", "schema.json", *flags).stdout.splitlines()[-1]
    hints = shlex.split(last.decode())
    assert hints == ["--hint", f"{path}.age=float", "--hint", f"{path}.kind=open"]
    assert check(schema, data, *flags, *hints) == []


def test_types_only_needs_a_schema(cli, samples):
    orders = samples / "orders.json"
    assert cli("check", orders, "--sample", orders, "--types-only").returncode == 2
