"""The user's code runs while a value is being checked for orjson, and may change that value."""

import subprocess
import sys
from enum import Enum

import pytest

from jsonvalue import ACCELERATED, WriteError, WriterOptions, serialize

NAN = float("nan")


@pytest.mark.parametrize(
    "change",
    [
        lambda value: value["before"].append(NAN),
        lambda value: value["before"].append((value["before"],)),
        lambda value: value.update(before=NAN),
        lambda value: value.pop("before", None),
        lambda value: value["around"].__setitem__(0, NAN),
        lambda value: value["around"].clear(),
        lambda value: value.clear(),
    ],
)
def test_what_default_changes_is_never_written_unchecked(change):
    value = {"before": [1], "around": [2, object(), 4], "after": 5}
    options = WriterOptions(default=lambda _: (change(value), 3)[1])
    assert serialize(value, options) == '{"before":[1],"around":[2,3,4],"after":5}'


def test_a_dict_that_shrinks_while_it_is_checked_hides_no_nan():
    class Shrinking(Enum):
        ONE = 1

        @property
        def value(self):
            members.pop("first", None)
            return 1

    members = {"first": 1, "enum": Shrinking.ONE, "last": NAN}
    with pytest.raises((WriteError, RuntimeError), match=r"NaN|changed size"):
        serialize(members)


WRITES_AGAIN = """
import os, sys, threading
from jsonvalue import WriterOptions, serialize

def default(number):
    if number.real == 20:
        # The stack is now at its deepest.
        os._exit(0)
    value = number + 1
    for _ in range(900):
        value = [value]
    return serialize(value, options)

options = WriterOptions(default=default)
threading.stack_size(1024 * 1024)
thread = threading.Thread(target=default, args=[0j])
thread.start()
thread.join()
sys.exit("default was not called often enough")
"""


@pytest.mark.skipif(not ACCELERATED, reason="only the C checker recurses on the C stack")
def test_a_default_that_writes_deep_values_itself_does_not_overflow_the_stack():
    done = subprocess.run([sys.executable, "-c", WRITES_AGAIN], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
