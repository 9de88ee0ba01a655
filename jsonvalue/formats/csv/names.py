"""Column names and the keys that they stand for. These rules hold in every release."""

from __future__ import annotations

import re
from typing import TypeAlias

from jsonvalue.formats.columns import is_encodable
from jsonvalue.formats.csv.cells import DELIMITERS, finder

Keys: TypeAlias = tuple[str, ...]

# A dot and the backslashes before it. One between digits, as in PM2.5, is part of a key.
_DOT = re.compile(r"(?<!\\)(\\*+)(?!(?<=[0-9])\.[0-9])\.")
_LAST_BACKSLASHES = re.compile(r"(?<!\\)\\++\Z")
# What a reader would trim, or take for a byte order mark, a title, or a file of another format.
_odd_start = re.compile(r"[\s\ufeff#\[{<]|(?i:sep=)|\Z|PAR1|ARROW1|BZh|PK\x03").match


def keys_of(name: str) -> Keys:
    """Split a name at its dots, unless it reads as prose: `No.`, `Price incl. tax`."""
    keys, start = [""], 0
    for dot in _DOT.finditer(name):
        pairs, is_escaped = divmod(len(dot[1]), 2)
        keys[-1] += name[start : dot.start()] + "\\" * pairs + "." * is_escaped
        if not is_escaped:
            keys.append("")
        start = dot.end()
    keys[-1] += name[start:]
    if len(keys) > 1 and not all(key and key == key.strip() for key in keys):
        return (name,)
    return tuple(keys)


def name_of(keys: Keys) -> str:
    """`keys_of` undoes this for any one key, and for several if `can_name` says so."""
    if len(keys) == 1 and keys_of(keys[0]) == keys:
        return keys[0]
    parts = [_DOT.sub(r"\1\1\\.", key) for key in keys]
    return ".".join([*(_LAST_BACKSLASHES.sub(r"\g<0>\g<0>", p) for p in parts[:-1]), parts[-1]])


def can_name(keys: Keys) -> bool:
    name = name_of(keys)
    return keys_of(name) == keys and is_encodable(name)


def name_needs_quotes(name: str, delimiter: str) -> bool:
    """Every usual delimiter is quoted, so that the header alone shows which is the real one."""
    special = finder('"\r\n' + DELIMITERS + delimiter)
    return bool(special(name) or _odd_start(name) or name[-1].isspace())
