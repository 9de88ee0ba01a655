"""Schemas that reach a definition in very many ways, imported under caps on memory and time."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")

PROGRAM = """
import resource, sys
from jsonvalue import LimitError, Provider

size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 100_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
try:
    provider = Provider.from_schema(sys.stdin.buffer)
    print("imported", len(provider.to_python()), provider.to_json_schema())
except LimitError as error:
    print(error)
"""
ROOT = {"$ref": "#/$defs/s0"}
ENDS = [{"type": "integer"}, {"properties": {"n": {"enum": [1, 2]}}}]


def imported(level, end):
    steps = {f"s{n}": level({"$ref": f"#/$defs/s{n + 1}"}) for n in range(30)}
    text = json.dumps(ROOT | {"$defs": steps | {"s30": end}})
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("end", ENDS, ids=["scalar", "record"])
@pytest.mark.parametrize(
    "level",
    [
        lambda ref: {"allOf": [ref, ref]},
        lambda ref: {"oneOf": [ref, ref | {"description": "again"}]},
        lambda ref: ref | {"anyOf": [ref, {"type": "null"}], "nullable": True},
        lambda ref: {"prefixItems": [ref, ref], "items": ref},
        lambda ref: {"anyOf": [{"items": ref}, {"items": ref}]},
        lambda ref: {"patternProperties": {"a": ref, "b": ref}},
        lambda ref: {"allOf": [{"properties": {"a": ref}}, {"properties": {"a": ref, "b": ref}}]},
        lambda ref: {"oneOf": [ref | {"required": ["a"]}, ref | {"required": ["b"]}]},
    ],
    ids=["allOf", "oneOf", "anyOf", "prefixItems", "items", "patterns", "properties", "required"],
)
def test_two_ways_to_one_definition_do_not_multiply(level, end):
    assert imported(level, end).startswith("imported")


@pytest.mark.parametrize(
    "level",
    [
        lambda ref: {"prefixItems": [ref, ref], "minItems": 2, "maxItems": 2},
        lambda ref: {"allOf": [ref, ref, ROOT]},
    ],
    ids=["tuples", "cycles"],
)
def test_combinations_that_do_multiply_are_a_limit_error(level):
    assert "too many combinations" in imported(level, ENDS[1])
