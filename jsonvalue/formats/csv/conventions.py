"""How values are written in cells, and keys in column names.

These rules are a stored format: every release must read the files that earlier ones wrote. Within
this package a "cell" still has its quotes, and its "text" does not.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache, partial
from typing import TypeAlias

from jsonvalue.io.encoding import is_encodable
from jsonvalue.reading import dialect
from jsonvalue.speedups.guards import Declined, check_limits, unique_members
from jsonvalue.value.tree import NON_FINITE

DELIMITERS = ",;\t|"
# Unicode's white space. `str.strip` also takes U+001C to U+001F, which are data.
SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")

_EXPONENT = r"(?:[eE][+-]?[0-9]{1,17})?"
# What may separate thousands, besides a point or a comma.
_GROUP_SEPARATORS = " \u00a0\u202f'\u2019"


def _number_pattern(mark: str, other_mark: str) -> str:
    """Return a pattern for numbers with this decimal mark: those of JSON, `.5` and `1,234.5`."""
    fraction = f"[{mark}][0-9]+"
    groups = "|".join(
        f"(?:[{separator}][0-9]{{3}})+" for separator in other_mark + _GROUP_SEPARATORS
    )
    whole = f"(?:0|[1-9][0-9]*+)(?:{fraction})?{_EXPONENT}"
    return f"[-\u2212]?(?:{whole}|{fraction}|[1-9][0-9]{{0,2}}(?:{groups})(?:{fraction})?)"


NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
# Matches text that would be read as a number or a boolean.
is_scalar = re.compile("|".join([*NUMBER_PATTERNS.values(), *BOOLEANS, *NON_FINITE])).fullmatch
# Matches a number that is likelier a part number or a hash, as nobody writes an exponent so:
# 30E417, 58E003. People do write 10e3 and 250e6.
is_code = re.compile(
    r"(?![1-9][0-9]{1,2}e[1-9][0-9]?\Z)(?:[0-9]{2,}[eE][0-9]+|0[eE][0-9]{2,}|[0-9][eE]0[0-9]+)"
).fullmatch

_FORMULA_STARTS = "=+-@＝＋－＠"
_starts_formula = re.compile(rf"[\t\r\n\0]|\s*+[{re.escape(_FORMULA_STARTS)}]").match

Keys: TypeAlias = tuple[str, ...]

# A dot and the backslashes before it. One between digits, as in PM2.5, is part of a key.
_DOT = re.compile(r"(?<!\\)(\\*+)(?!(?<=[0-9])\.[0-9])\.")
_LAST_BACKSLASHES = re.compile(r"(?<!\\)\\++\Z")
# A start that a reader would trim, or take for a byte order mark, a title or another format.
_has_misleading_start = re.compile(r"[\s\ufeff#\[{<]|(?i:sep=)|\Z|PAR1|ARROW1|BZh|PK\x03").match


def _refuse(constant: str) -> None:
    raise Declined


@cache
def _json_checker(allow_nan: bool) -> Callable[[str], object]:
    read_number = partial(dialect.read_number, False)
    return json.JSONDecoder(
        parse_float=read_number,
        parse_int=read_number,
        parse_constant=None if allow_nan else _refuse,
        object_pairs_hook=unique_members,
    ).decode


def is_json(text: str, allow_nan: bool = True) -> bool:
    """Say whether text is a JSON array or object, with nothing around it and no repeated key."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return False
    try:
        check_limits(text.encode(errors="replace"))
        _json_checker(allow_nan)(text)
    except (ValueError, ArithmeticError, Declined):
        return False
    except RecursionError:
        pass
    return True


def needs_guard(text: str) -> bool:
    """Say whether text needs an apostrophe, so that it is not taken for a formula or for JSON.

    Leading apostrophes are ignored, so that removing one always undoes the guard.
    """
    rest = text.lstrip("'")
    return bool(_starts_formula(rest)) or is_json(rest)


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and needs_guard(text) else text


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == '"' else cell


def text_of(cell: str) -> str:
    """Return a cell without its quotes or, if it has none, without the spaces around it."""
    return unquoted(cell) if cell[:1] == '"' else cell.strip(SPACES)


def special_characters(delimiter: str, width: int) -> str:
    """Return the characters that make a cell need quotes.

    In a table of one column that is every usual delimiter, or a reader might detect one of them.
    """
    return '"\r\n' + delimiter + (DELIMITERS if width == 1 else "")


@cache
def character_finder(characters: str) -> Callable[[str], object]:
    return re.compile(f"[{re.escape(characters)}]").search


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
    """Join keys into a column name. For several keys, `can_name` says if `keys_of` undoes it."""
    if len(keys) == 1 and keys_of(keys[0]) == keys:
        return keys[0]
    parts = [_DOT.sub(r"\1\1\\.", key) for key in keys]
    return ".".join([*(_LAST_BACKSLASHES.sub(r"\g<0>\g<0>", p) for p in parts[:-1]), parts[-1]])


def can_name(keys: Keys) -> bool:
    name = name_of(keys)
    return keys_of(name) == keys and is_encodable(name)


def name_needs_quotes(name: str, delimiter: str) -> bool:
    """A name with any usual delimiter is quoted, so that the header shows the file's own."""
    special = character_finder('"\r\n' + DELIMITERS + delimiter)
    return bool(special(name) or _has_misleading_start(name) or name[-1].isspace())
