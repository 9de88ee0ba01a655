import json
import os
import subprocess
import sys

import pytest

from jsonvalue import Provider
from tests.schema.json_schema.documents import INT, api


@pytest.mark.parametrize("target", ["views", "msgspec"])
def test_the_module_runs_without_its_sample(cli, tmp_path, target):
    sample = b'{"rows":[{"price":1.5}]}'
    flags = ["--at", "$.rows", "--hint", "$.price=decimal", "--root-name", "Row"]
    done = cli("codegen", "-o", "rows.py", "--target", target, *flags, stdin=sample)
    assert (done.returncode, done.stdout) == (0, b"")
    code = """import rows; print(*rows.stream(b'{"rows":[{"price":0.10}]}'))"""
    shown = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert shown.stdout == b"Row(price=Decimal('0.10'))\n"


def test_the_output_is_that_of_to_python_under_any_hash_seed(cli, samples):
    expected = Provider.from_sample(samples / "events.jsonl").to_python().encode()
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        assert cli("codegen", samples / "events.jsonl", env=environment).stdout == expected


def test_check_fails_on_a_missing_or_stale_module_and_writes_nothing(cli, tmp_path):
    (tmp_path / "s.json").write_text('{"n":1}')
    arguments = ("codegen", "s.json", "-o", "m.py")
    assert b"m.py does not exist" in cli(*arguments, "--check").stderr
    cli(*arguments)
    written = (tmp_path / "m.py").read_bytes()
    assert cli(*arguments, "--check").returncode == 0
    (tmp_path / "s.json").write_text('{"n":1.5}')
    done = cli(*arguments, "--check")
    assert (done.returncode, (tmp_path / "m.py").read_bytes()) == (1, written)
    assert b"m.py is stale" in done.stderr


def test_types_come_from_a_component_of_a_schema(cli, tmp_path):
    user = '{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}'
    (tmp_path / "api.json").write_text(f'{{"parts":{{"user":{user}}}}}')
    done = cli("codegen", "--schema", "api.json", "--schema-at", "parts.user")
    assert b"class User(v1.View):\n    id: int\n" in done.stdout


def test_roots_share_one_module(cli, tmp_path):
    (tmp_path / "pushes").mkdir()
    for name in ("pushes/1.json", "more.json", "release.json"):
        (tmp_path / name).write_text(f'{{"{name[0]}":1,"by":{{"id":1,"login":"a"}}}}')
    done = cli(
        "codegen", "--root=Push=pushes", "--root=Release=release.json", "--root=Push=more.json"
    )
    roots = {
        "Push": [tmp_path / "pushes", tmp_path / "more.json"],
        "Release": tmp_path / "release.json",
    }
    assert done.stdout.decode() == Provider.from_roots(roots).to_python()
    assert done.stdout.count(b"    by: By\n") == 2


def test_a_broken_sample_leaves_the_old_module(cli, tmp_path):
    (tmp_path / "m.py").write_text("old")
    done = cli("codegen", "-o", "m.py", stdin=b'{"n":')
    assert (done.returncode, (tmp_path / "m.py").read_text()) == (1, "old")


@pytest.mark.parametrize(
    "arguments",
    [
        ["s.json", "--check"],
        ["s.json", "--schema", "s.json"],
        ["s.json", "-o", "s.json"],
        ["--schema", "s.json", "--optional", "all"],
        ["--root", "s.json"],
        ["--root", "1=s.json"],
        ["--root", "A=s.json", "s.json"],
        ["--root", "A=s.json", "--root-name", "B"],
        ["--root", "A=s.json", "-o", "s.json"],
    ],
)
def test_bad_usage_exits_2(cli, tmp_path, arguments):
    (tmp_path / "s.json").write_text('{"n":1}')
    assert cli("codegen", *arguments).returncode == 2


def test_an_api_has_a_note_for_a_faulty_operation_and_an_overload_for_each_type(cli, tmp_path):
    paths = {"/a": {"$ref": "gone.json"}}
    (tmp_path / "api.json").write_text(json.dumps(api(A=INT, B=INT) | {"paths": paths}))
    done = cli("codegen", "--schema", "api.json")
    assert done.stderr.startswith(b"Note: /a is left out: the $ref")
    assert b'def of(self, root: Literal["A", "B"], /) -> Provider[int]' in done.stdout
    assert b"such as --schema-at A" in cli("check", "--schema", "api.json", stdin=b"1").stderr
