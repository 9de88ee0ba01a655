"""What a cell's text means. Files written by these rules must read the same in every release."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import orjson

from jsonvalue.reading import dialect
from jsonvalue.speedups.guards import Declined, check_limits, unique_members
from jsonvalue.value.tree import NON_FINITE

DELIMITERS = ",;\t|"
INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
# Unicode's white space. `str.strip` also takes U+001C to U+001F, which are data.
SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

BOOLEANS = {"true": True, "True": True, "TRUE": True}
BOOLEANS |= {"false": False, "False": False, "FALSE": False}

_EXPONENT = r"(?:[eE][+-]?[0-9]{1,17})?"
_SPACERS = " \u00a0\u202f'\u2019"


def _number(mark: str, other: str) -> str:
    """JSON's numbers, those without a leading zero, and those whose digits are grouped."""
    fraction = f"[{mark}][0-9]+"
    groups = "|".join(f"(?:[{spacer}][0-9]{{3}})+" for spacer in other + _SPACERS)
    whole = f"(?:0|[1-9][0-9]*+)(?:{fraction})?{_EXPONENT}"
    return f"[-\u2212]?(?:{whole}|{fraction}|[1-9][0-9]{{0,2}}(?:{groups})(?:{fraction})?)"


NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
is_integer = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
# All that a reader may take for something other than text, apart from JSON.
is_scalar = re.compile("|".join([*NUMBERS.values(), *BOOLEANS, *NON_FINITE])).fullmatch
# A quicker pattern, which matches all of that and more.
LIKE_A_SCALAR = "|".join(
    [f"[-\u2212]?+[0-9.,{_SPACERS}]++(?:[eE][+-]?[0-9]++)?", *BOOLEANS, *NON_FINITE]
)

FORMULA_STARTS = "=+-@＝＋－＠"
_formula = re.compile(rf"[\t\r\n\0]|\s*+[{re.escape(FORMULA_STARTS)}]").match


@cache
def json_decoder(read_fraction: Callable[[str], Any]) -> Callable[[str], Any]:
    """Return a strict reader of a cell's JSON. It raises Declined for a repeated key."""
    return json.JSONDecoder(
        parse_float=read_fraction,
        parse_int=dialect.read_integer,
        parse_constant=NON_FINITE.__getitem__,
        object_pairs_hook=unique_members,
    ).decode


_decode = json_decoder(dialect.read_float)


def read_canonical(texts: Sequence[str]) -> list[Any] | None:
    """Return None unless orjson writes each text again, which proves that it lost nothing."""
    try:
        trees = list(map(orjson.loads, texts))
        return trees if orjson.dumps(trees).decode() == f"[{','.join(texts)}]" else None
    except (ValueError, TypeError):
        return None


def is_json(text: str) -> bool:
    """Say whether text is a JSON array or object, with nothing around it."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return False
    if read_canonical([text]):
        return True
    try:
        check_limits(text.encode(errors="replace"))
        _decode(text)
    except (ValueError, ArithmeticError, Declined):
        return False
    except RecursionError:
        pass
    return True


def needs_guard(text: str) -> bool:
    """Apostrophes already there are looked past, so that removing one always undoes the guard."""
    rest = text.lstrip("'")
    return bool(_formula(rest)) or is_json(rest)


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
    """Return what only a quoted cell may hold. A lone column must not seem to be several."""
    return '"\r\n' + delimiter + (DELIMITERS if width == 1 else "")


@cache
def finder(characters: str) -> Callable[[str], object]:
    return re.compile(f"[{re.escape(characters)}]").search
