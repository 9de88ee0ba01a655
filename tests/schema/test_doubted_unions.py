"""The hint `record` is suggested only for a union that is in doubt."""

import json

import pytest


@pytest.mark.parametrize("command", ["infer", "codegen"])
@pytest.mark.parametrize(("tag", "is_suggested"), [("t{}".format, False), (int, True)])
def test_a_union_of_many_cases(cli, command, tag, is_suggested):
    sample = [{"type": tag(n), f"a_{n}": 1, f"b_{n}": "x"} for n in range(60)] * 2
    result = cli(command, stdin=json.dumps(sample).encode())
    assert result.returncode == 0 and b"59" in result.stdout
    assert (b"'$[*]=record'  # it makes 61 classes" in result.stderr) is is_suggested
