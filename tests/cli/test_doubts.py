"""`infer` and `codegen` end with what deserves a look, and the hints that they give settle it."""

import json
import shlex

import pytest

MANY = {f"{a}_{b}": {f"{a}{b}": 1} for a in "abcdefgh" for b in "abcdefgh"}
SAMPLE = {"id": 1, "it's": None, "rows": [{"tags": [], "meta": {}}], "things": MANY}


@pytest.mark.parametrize("command", ["infer", "codegen"])
def test_each_doubt_has_a_hint_that_settles_it(cli, command):
    sample = json.dumps(SAMPLE).encode()
    _, *lines = cli(command, stdin=sample).stderr.decode().splitlines()
    assert [(shlex.split(line)[1], line.partition("# ")[2]) for line in lines] == [
        ("$.things=map", "it makes 65 classes"),
        ("""$["it's"]=str""", "the samples have only null"),
        ("$.rows[*].tags[*]=str", "the samples have only []"),
        ("$.rows[*].meta[*]=str", "the samples have only {}"),
    ]
    hinted = cli(command, *shlex.split("\n".join(lines), comments=True), stdin=sample)
    assert (hinted.returncode, hinted.stderr) == (0, b"")


def test_a_listed_module_gets_its_hints_as_toml(cli, tmp_path):
    (tmp_path / "a.json").write_text('{"note": null}')
    table = '[[tool.jsonvalue.module]]\noutput = "a.py"\nroots = { Paid = "a.json" }\n'
    (tmp_path / "c.toml").write_text(table)
    _, hint = cli("codegen", "--config", "c.toml").stderr.decode().splitlines()
    assert hint == '  "Paid:$.note" = "str"  # the samples have only null'
    (tmp_path / "c.toml").write_text(f"{table}[tool.jsonvalue.module.hints]\n{hint}\n")
    assert cli("codegen", "--config", "c.toml").stderr == b""
    assert "note: str | None" in (tmp_path / "a.py").read_text()
