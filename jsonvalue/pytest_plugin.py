"""A pytest plugin: when two nodes or views are not equal, it shows the paths at which they differ.

pytest loads it in every project that has jsonvalue installed, so it imports nothing until needed.
"""

from __future__ import annotations

import sys


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    tree = sys.modules.get("jsonvalue.value.tree")
    if op != "==" or tree is None or not any(isinstance(v, tree.Wrapper) for v in (left, right)):
        return None
    from jsonvalue.errors import JsonError
    from jsonvalue.path import format_trail
    from jsonvalue.value.from_python import tree_from_python
    from jsonvalue.value.patches import differences

    try:
        found = differences(tree_from_python(left), tree_from_python(right), by_spelling=False)
    except JsonError:
        return None
    lines = [f"{format_trail(at)}: {_shown(old)} != {_shown(new)}" for at, old, new in found]
    summary = f"{type(left).__name__} == {type(right).__name__}"
    return [summary, *(lines or ["Their JSON is the same, but their types differ."])]


def _shown(tree: object) -> str:
    from jsonvalue import ABSENT, WriterOptions, serialize
    from jsonvalue.path import printable

    if tree is ABSENT:
        return "(absent)"
    text = serialize(tree, WriterOptions(non_finite="literal"))
    return printable(text[:80]) + "..." * (len(text) > 80)
