import json
import os

import jsonschema
import pytest

from jsonvalue import Provider

EVENTS = (
    b'{"kind":"move","at":"2024-01-02","dx":1.5,"by":{"id":7}}\n'
    b'{"kind":"move","at":"2024-01-03","dx":2,"by":{"id":8,"x-tags":["a"]}}\n'
    b'{"kind":"say","at":null,"text":"hi","by":{"id":9}}\n'
)


def test_the_tree_shows_types_presence_and_an_example(cli):
    done = cli("infer", "--root-name", "Event", stdin=EVENTS)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode().splitlines() == [
        "$  Event  3 records",
        '├── kind  str          100%  "move"',
        '├── at    date | None  100%  "2024-01-02"',
        "├── by    By           100%",
        "│   ├── id         int        100%  7",
        '│   └── "x-tags"?  list[str]   33%  1 item, e.g. "a"',
        '├── when kind is "move"  Move  67%',
        "│   └── dx  float  100%  1.5",
        '└── when kind is "say"  Say  33%',
        '    └── text  str  100%  "hi"',
    ]


def test_rare_and_nearly_constant_fields_are_not_rounded_away(cli):
    lines = cli("infer", stdin=b'{"a":1}\n' * 999 + b'{"b":1}\n').stdout.decode().splitlines()
    assert [line.split()[3] for line in lines[1:]] == [">99%", "<1%"]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_keys_and_values_stay_text(cli, encoding):
    sample = json.dumps({"\x1b[2J": "[bold]\x07\ud800", "é": "é"}).encode()
    out = cli("infer", stdin=sample, env=os.environ | {"PYTHONIOENCODING": encoding}).stdout
    assert rb'"\u001b[2J"' in out and rb'"[bold]\u0007\ud800"' in out
    assert b"\x1b" not in out and out.isascii() == (encoding == "ascii")


def test_the_deepest_field_is_drawn(cli):
    sample = "".join(f'{{"k{level}":' for level in range(400)) + '"bottom"' + "}" * 400
    assert cli("infer", stdin=sample.encode()).stdout.endswith(b'100%  "bottom"\n')


def test_json_schema_is_that_of_a_provider_with_the_same_settings(cli, samples):
    path = samples / "orders.json"
    flags = ["--at=$.orders", "--hint=total=Decimal", "--hint=total=optional", "--no-infer-formats"]
    schema = json.loads(cli("infer", path, "--json-schema", "--optional", "all", *flags).stdout)
    hints = {"total": ["Decimal", "optional"]}
    provider = Provider.from_sample(
        path, at="$.orders", hints=hints, infer_formats=False, optional="all"
    )
    assert schema == provider.to_json_schema()
    jsonschema.validate(json.loads(path.read_bytes())["orders"][0], schema)


def test_a_root_array_is_one_sample_unless_it_is_a_list_of_them(cli):
    array = json.dumps([{"a": 1}] * 30).encode()
    assert cli("infer", stdin=array).stdout.startswith(b"$  list[Item]  30 items\n")
    assert cli("infer", "--sample-is-list", stdin=array).stdout.startswith(b"$  Root  30 records\n")


def test_a_key_may_hold_an_equals_sign(cli):
    assert b"int (quoted)" in cli("infer", "--hint", '$["a=b"]=int', stdin=b'{"a=b":"1"}').stdout


def test_a_table_is_a_sample_too(cli):
    out = cli("infer", "--from", "csv", stdin=b"id,zip\n1,00420\n").stdout.decode()
    assert [line.split()[1:3] for line in out.splitlines()[1:]] == [["id", "int"], ["zip", "str"]]


def test_several_jobs_give_the_output_and_the_errors_of_one(cli, tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_bytes(EVENTS * 30_000 + b'{"kind":"say","at":null,"text":1,"by":{"id":0.5}}\n')
    one, two = (cli("infer", path, "--jobs", jobs).stdout for jobs in (1, 2))
    assert one == two and b"90,001 records" in one and b"int | str" in one
    with path.open("ab") as out:
        out.write(b'{"kind":\n')
    one, two = (cli("infer", path, "--jobs", jobs) for jobs in (1, 2))
    assert (one.returncode, one.stderr) == (two.returncode, two.stderr)
    assert b"line 90002" in two.stderr


@pytest.mark.parametrize(
    ("args", "stdin", "status", "message"),
    [
        (["--hint", "a"], b"{}", 2, b"is not PATH=TYPE"),
        (["--hint", "a=integer"], b"{}", 2, b'unknown hint "integer"'),
        (["--root-name", "1"], b"{}", 2, b"cannot name a class"),
        (
            ["--hint", "b=int"],
            b'{"a":1}',
            1,
            b'matches nothing in the sample at $.b; $ has the key "a"',
        ),
        (["--at", "rows"], b'{"rows":[]}', 1, b"no records to infer from at $.rows"),
        (["missing.json"], b"", 1, b"missing.json"),
        ([], b'{"a":', 1, b"line 1"),
    ],
)
def test_failures_are_one_message(cli, args, stdin, status, message):
    done = cli("infer", *args, stdin=stdin)
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr
