"""The user's code runs while a value is being checked for orjson, and may change that value."""

import subprocess
import sys
from dataclasses import dataclass
from enum import Enum
from typing import Annotated

import pytest

from jsonvalue import ACCELERATED, Converter, JsonError, WriteError, WriterOptions, serialize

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


class Link:
    def __init__(self, inner):
        self.inner = inner


def test_a_default_that_calls_the_writer_is_called_in_proportion():
    calls = []

    def default(link):
        calls.append(link)
        return serialize([link.inner], options)

    options, chain = WriterOptions(default=default), NAN
    for _ in range(12):
        chain = Link(chain)
    with pytest.raises(WriteError, match="JSON has no NaN"):
        serialize([chain], options)
    assert len(calls) <= 3 * 12

    chain.inner = chain
    with pytest.raises(RecursionError):
        serialize([chain], options)


def test_a_converter_that_calls_the_writer_is_called_in_proportion():
    calls = []

    def encode(inner):
        calls.append(inner)
        return serialize([inner])

    @dataclass
    class Node:
        inner: Annotated[object, Converter(encode=encode, decode=str)]

    chain = NAN
    for _ in range(12):
        chain = Node(chain)
    with pytest.raises(JsonError, match=r"at \$\[0\].inner"):
        serialize([chain])
    assert len(calls) <= 3 * 12


INTERRUPTED = """
import signal, time
from dataclasses import dataclass
from jsonvalue import Codec, serialize

@dataclass
class Tree:
    children: "list[Tree]"

lists, tree = [], Tree([])
for _ in range(15):
    lists, tree = [lists] * 5, Tree([tree] * 5)
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
for write, value in [(serialize, lists), (serialize, tree), (Codec(Tree).encode, tree)]:
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        write(value)
    except KeyboardInterrupt:
        print(time.process_time() - start < 5)
"""


def test_ctrl_c_stops_the_writing_of_lists_that_share_their_sublists():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, timeout=120)
    assert done.stdout.split() == [b"True"] * 3, done.stderr
