"""The columns that folders named `key=value` stand for, as Hive, Spark and DuckDB write them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from urllib.parse import unquote

from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import printable
from jsonvalue.pipeline.inputs import Input
from jsonvalue.value.tree import Tree

_NULL = "__HIVE_DEFAULT_PARTITION__"
_BOOLEANS = {"true": True, "false": False}
_is_partition = re.compile("[^=]+=.*", re.DOTALL).fullmatch
_is_integer = re.compile("0|-?[1-9][0-9]{0,17}").fullmatch
_is_fraction = re.compile(r"-?[0-9]+\.[0-9]+").fullmatch


class _LoneFileNote(str):
    """Only the first is shown."""


def partition_steps(folder: str) -> tuple[str, ...]:
    """Return the `key=value` steps that end a folder's path. Others above them are no table's."""
    steps = folder.replace(os.sep, "/").rstrip("/").split("/")
    return tuple(takewhile(_is_partition, reversed(steps)))[::-1]


def lone_file_note(name: str) -> str | None:
    if not (steps := partition_steps(os.path.dirname(name))):
        return None
    return _LoneFileNote(
        f"{printable(name)} is named by itself, so {printable('/'.join(steps))} gives no column; "
        "for that, name a folder, or put a pattern in quotes"
    )


def assign_columns(
    inputs: Sequence[Input], folders: Sequence[Sequence[str]], settings: ReadSettings
) -> None:
    """Give each input the columns of its folders. A key has one type in all of them."""
    rows = [dict(map(_decoded, filter(_is_partition, steps))) for steps in folders]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if not keys:
        return
    as_text = _keys_wanted_as_text(keys, settings)
    values = {key: _typed({row.get(key) for row in rows}, key in as_text) for key in keys}
    for input_, row in zip(inputs, rows, strict=True):
        columns = tuple((key, values[key][text]) for key, text in row.items())
        input_.whole = input_.whole._replace(folder_columns=columns)


def _decoded(step: str) -> tuple[str, str | None]:
    key, _, value = step.partition("=")
    return _unquoted(key), None if value == _NULL else _unquoted(value)


def _unquoted(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        # Then the % was meant as it is.
        return text


def _typed(found: set[str | None], as_text: bool) -> dict[str | None, Tree]:
    """Map each text to its value. All stay text unless each can be spelled again from its value."""
    texts = found - {None}
    values: dict[str | None, Tree] = {text: _value_of(text or "") for text in texts}
    kinds = set(map(type, values.values()))
    if as_text or not (kinds <= {int, float} or kinds == {bool}):
        values = {text: text for text in texts}
    return {**values, None: None}


def _value_of(text: str) -> Tree:
    if _is_integer(text):
        return int(text)
    if _is_fraction(text) and repr(float(text)) == text:
        return float(text)
    return _BOOLEANS.get(text, text)


def _keys_wanted_as_text(keys: list[str], settings: ReadSettings) -> set[str]:
    """Like the cells of CSV, the folders alone cannot show that month=10 is text."""
    if settings.schema is None and not settings.hints:
        return set()
    from jsonvalue.formats.csv.requested_types import requested_as_text

    wanted = requested_as_text(settings, {index: (key,) for index, key in enumerate(keys)})
    return {keys[index] for index, is_text in wanted.items() if is_text}
