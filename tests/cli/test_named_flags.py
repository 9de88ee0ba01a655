"""A flag that a message names is one that the command has."""

import re
import shlex

import pytest

TABLES = {
    "--delimiter": ("a.csv", "a;b,c\n1;2,3\n"),
    "--pad-rows": ("a.csv", "a,b\n1,2\n3,4\n5\n"),
    "--decimal-mark": ("a.csv", "a;b\nx;1,234\ny;2,345\n"),
    "--from": ("a.txt", "a,b\n1,2\n"),
}


@pytest.mark.parametrize("command", [["infer"], ["check", "--schema", "any.json"], ["convert"]])
@pytest.mark.parametrize("flag", TABLES)
def test_the_advice_on_a_table_can_be_followed(cli, tmp_path, command, flag):
    name, text = TABLES[flag]
    (tmp_path / name).write_text(text)
    (tmp_path / "any.json").write_text('{"type":"object"}')
    first = cli(*command, name)
    said = (first.stderr + first.stdout).decode()
    advice = re.search(rf"{flag}( '.'| [,.](?= )| csv)?", said)
    assert advice, said
    done = cli(*command, name, *shlex.split(advice[0]))
    assert (done.returncode, flag.encode() in done.stderr) == (0, False)


@pytest.mark.parametrize("command", [["infer"], ["check", "--schema", "a.json"]])
def test_a_delimiter_needs_a_table(cli, tmp_path, command):
    (tmp_path / "a.json").write_text('{"type":"object"}')
    done = cli(*command, "a.json", "--delimiter", ";")
    assert (done.returncode, b"--delimiter applies only" in done.stderr) == (2, True)


def test_a_part_of_a_schema_is_named_by_its_own_flag(cli, tmp_path):
    text = '{"openapi":"3.1.0","components":{"schemas":{"A":{"type":"object"},"B":{}}}}'
    (tmp_path / "api.json").write_text(text)
    assert b"--schema-at" in cli("check", "--schema", "api.json", stdin=b"{}").stderr
