"""Reads a YAML schema as the JSON that it stands for, by the core schema of YAML 1.2.

ruamel.yaml parses it. Its own values are not used: they have dates, and keys that are numbers.
"""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from jsonvalue.errors import JsonError, LimitError
from jsonvalue.options import MAX_DIGITS
from jsonvalue.path import printable, quote
from jsonvalue.value.tree import Tree, non_finite, too_deep

try:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
except ModuleNotFoundError as error:
    raise ImportError(
        'a YAML schema needs the extra "yaml": in a clone, run pip install ".[yaml]"'
    ) from error

_PREFIX = "tag:yaml.org,2002:"
_TEXT_TAGS = ("str", "timestamp", "value", "merge", "binary")
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_is_float = re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d{1,9})?", re.ASCII).fullmatch
# Aliases may repeat this many values, and ten more for each character of the text.
_BASE_SIZE_LIMIT = 100_000


def read_yaml(text: str) -> Tree:
    try:
        node = YAML(typ="safe", pure=True).compose(text)
        if node is None:
            raise JsonError("the YAML document is empty")
        return _Converter(_BASE_SIZE_LIMIT + 10 * len(text)).tree(node)
    except YAMLError as error:
        parts = [getattr(error, name, None) for name in ("context", "problem", "reason")]
        reason = printable(", ".join(filter(None, parts)))
        raise _error(f"invalid YAML: {reason}", getattr(error, "problem_mark", None)) from None
    except RecursionError:
        raise too_deep("read") from None


def _error(reason: str, mark: Any, kind: type[JsonError] = JsonError) -> JsonError:
    return kind(reason, line=mark.line + 1, column=mark.column + 1) if mark else kind(reason)


class _Converter:
    def __init__(self, size_limit: int) -> None:
        self._values_left = size_limit
        self._enclosing: set[int] = set()

    def tree(self, node: Any) -> Tree:
        self._values_left -= 1
        if self._values_left < 0:
            raise _error("the YAML aliases repeat too much", node.start_mark, LimitError)
        if id(node) in self._enclosing:
            raise _error("a YAML alias contains itself, which takes a $ref", node.start_mark)
        self._enclosing.add(id(node))
        match node.id, str(node.tag).removeprefix(_PREFIX):
            case "mapping", "map":
                tree = self._object(node)
            case "sequence", "seq":
                tree = list(map(self.tree, node.value))
            case "scalar", "null" | "bool" | "int" | "float":
                tree = _scalar(node.value)
            case "scalar", tag if tag in _TEXT_TAGS:
                tree = _text(node)
            case _, tag:
                raise _error(f"JSON has nothing for the YAML tag {quote(tag, 60)}", node.start_mark)
        self._enclosing.remove(id(node))
        return tree

    def _object(self, node: Any) -> Tree:
        own: dict[str, Tree] = {}
        merged: dict[str, Tree] = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise _error("a key must be a string", key.start_mark)
            tree, name = self.tree(value), _text(key)
            if str(key.tag) == _PREFIX + "merge":
                for one in tree if type(tree) is list else [tree]:
                    if type(one) is not dict:
                        raise _error("<< merges only mappings", value.start_mark)
                    merged |= {k: v for k, v in one.items() if k not in merged}
            elif name in own:
                raise _error(f"the key {quote(name, 40)} is repeated", key.start_mark)
            else:
                own[name] = tree
        return merged | own


def _text(node: Any) -> str:
    """Join the surrogate pairs that JSON's escapes leave in a quoted string."""
    text: str = node.value
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _scalar(text: str) -> Tree:
    """What only YAML 1.1 takes for a number or a boolean, such as 1_000, is a string."""
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(r"0o[0-7]+|0x[0-9a-fA-F]+", text):
        return int(text, 0)
    if re.fullmatch(rf"[-+]?[0-9]{{1,{MAX_DIGITS}}}", text):
        return int(Decimal(text))
    if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
        return non_finite(float(text.replace(".", "")))
    if _is_float(text):
        return Decimal(text) if abs(float(text)) == float("inf") else float(text)
    return text
