"""Python names for fields and classes, and what a key's spelling suggests about it.

Names are valid, distinct, and the same for any order of the keys.
"""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache

from jsonvalue.classes.naming import split_case
from jsonvalue.schema.scalars import SCALARS
from jsonvalue.value.scalars import UUID_TEXT

# Generated modules use these names in annotations, so no class may take one.
RESERVED = frozenset(("Any", "Json", "JsonValue", "Mapping", "Sequence")) | {
    spec.name for spec in SCALARS.values() if spec.name[0].isupper()
}

_RESERVED_FIELDS = frozenset((*keyword.kwlist, "json_value"))
_SYMBOLS = {
    "!": "bang",
    "#": "hash",
    "$": "dollar",
    "%": "percent",
    "&": "ampersand",
    "*": "star",
    "+": "plus",
    "-": "minus",
    ".": "dot",
    "/": "slash",
    ":": "colon",
    "=": "equals",
    "<": "less",
    ">": "greater",
    "?": "question",
    "@": "at",
    "_": "underscore",
    "~": "tilde",
}
_is_snake_case = re.compile(r"[a-z\d]+(?:_[a-z\d]+)*").fullmatch

_IRREGULAR = {
    "children": "child",
    "people": "person",
    "men": "man",
    "women": "woman",
    "indices": "index",
    "vertices": "vertex",
    "matrices": "matrix",
    "analyses": "analysis",
    "axes": "axis",
    "criteria": "criterion",
    "leaves": "leaf",
    "shelves": "shelf",
    "halves": "half",
    "lives": "life",
    "heroes": "hero",
    "quizzes": "quiz",
}
_NOT_PLURAL = ("ss", "us", "is", "series", "species", "news", "alias", "canvas", "atlas", "bias")
_DROP_S = ("movies", "cookies", "caches", "niches", "menus", "skus", "cpus", "gpus", "uris", "apis")
_DROP_ES = ("sses", "shes", "ches", "xes", "zzes", "statuses", "aliases", "buses", "bonuses")


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    """Split a key into lower-case words that an identifier can hold."""
    if _is_snake_case(text) and text.isascii():
        return tuple(text.split("_"))
    text = _normalize(text)
    if re.fullmatch(r"[-+]\d+", text):
        text = f"{_SYMBOLS[text[0]]} {text[1:]}"
    kept = "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in text)
    words = [word for run in kept.split() for word in split_case(run)]
    return tuple(_normalize(word.lower()) for word in words) or tuple(
        dict.fromkeys(_SYMBOLS[c] for c in text if c in _SYMBOLS)
    )


def _normalize(text: str) -> str:
    # Python normalizes identifiers in source code the same way.
    return unicodedata.normalize("NFKC", text)


def field_names(keys: Iterable[str]) -> dict[str, str]:
    """Give each key a distinct name. In a conflict, a key already spelled that way keeps it."""
    wanted = {key: field_name(key) for key in keys}
    names = {key: name for key, name in wanted.items() if key == name}
    taken = set(names)
    displaced = []
    for key in sorted(wanted.keys() - taken):
        if wanted[key] in taken:
            displaced.append(key)
        else:
            taken.add(names.setdefault(key, wanted[key]))
    numbering = NameNumberer(taken)
    for key in displaced:
        taken.add(names.setdefault(key, numbering.next_free(wanted[key].rstrip("_") + "_")))
    return names


def field_name(key: str) -> str:
    """Return the snake_case name for a key, without regard to conflicts."""
    name = _normalize("_".join(words_of(key))) or ("field" if key else "empty")
    if not name.isidentifier():
        name = f"n{name}" if name[0].isdigit() else f"field_{name}"
    return name + "_" if name in _RESERVED_FIELDS else name


class NameNumberer:
    """Appends 2, 3, ... to taken names. It resumes counting, as thousands may share a stem."""

    def __init__(self, taken: Container[str]) -> None:
        self._taken = taken
        self._last: dict[str, int] = {}

    def next_free(self, stem: str) -> str:
        number = self._last.get(stem, 2)
        while f"{stem}{number}" in self._taken:
            number += 1
        self._last[stem] = number
        return f"{stem}{number}"


def pascal_case(text: str) -> str:
    """Return the text in PascalCase. It may be empty, or otherwise invalid as a class name."""
    return _normalize("".join(word[0].upper() + word[1:] for word in words_of(text)))


def common_ending(names: Iterable[str]) -> str:
    """Return the last words that all share: BillingAddress and ShippingAddress give Address."""
    ending = ""
    for words in zip(*(reversed(words_of(name)) for name in names), strict=False):
        if len(set(words)) > 1:
            break
        ending = f"{words[0]} {ending}"
    return pascal_case(ending)


def is_class_name(name: str) -> bool:
    """Say whether a generated class may have this name. No field or function has a capital."""
    return (
        name.isidentifier()
        and name[0].isupper()
        and name == _normalize(name)
        and name not in RESERVED
        and not hasattr(builtins, name)
    )


def singular(key: str) -> str:
    """Return the singular of a key, as words separated by spaces."""
    *rest, last = words_of(key) or ("item",)
    if last in ("list", "array", "map") and rest:
        *rest, last = rest
    elif "by" in rest[1:]:
        *rest, last = rest[: rest.index("by", 1)]
    if last in ("data", "list", "array", "map"):
        last += " item"
    elif last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last.endswith(_DROP_S):
        last = last[:-1]
    elif last.endswith(_DROP_ES):
        last = last[:-2]
    elif last.endswith("ies") and len(last) > 4 and not last.endswith(_NOT_PLURAL):
        last = last[:-3] + "y"
    elif last.endswith("s") and len(last) > 2 and not last.endswith(_NOT_PLURAL):
        last = last[:-1]
    return " ".join([*rest, last])


# Keys that often hold the tag of a union, the likeliest first.
TAG_KEYS = (
    *("resourceType", "type", "@type", "$type", "__typename", "_type", "__type", "Type", "kind"),
    *("Kind", "object", "_class", "_t", "event", "Event", "op", "action", "method", "command"),
    *("cmd", "tag", "role", "variant", "subtype"),
)
TAG_ENDINGS = ("_type", "Type", "-type", "_kind", "Kind", "_TYPE")

_MEDIA_TYPES = "application|audio|font|image|multipart|text|video"
# Keys that are values, such as ids and dates, and so suggest a mapping.
is_data_key = re.compile(
    rf"""-?\d+(?:[-./:_ ,TWQ]\d+)*(?:Z|[-+]\d\d:?\d\d)?  # number, date, time, version, address
      | v\d+(?:\.\d+)+
      | v?\d+\.\d+\.\d+[-+][\w.+-]+
      | {UUID_TEXT}
      | (?=[a-fA-F]*\d)(?:0x)?[0-9a-fA-F]{{12,}}
      | (?:[a-z]{{1,8}}[_-])?(?=(?:[a-zA-Z]*\d+(?=[a-zA-Z])){{3}})[a-zA-Z\d]{{10,}}  # random id
      | [a-z]{{2,8}}_(?=(?:[a-z\d]*[A-Z]){{3}})(?=[A-Za-z]*\d)[A-Za-z\d]{{12,}}
      | [A-Za-z]+[-_:]?\d{{5,}}
      | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
      | (?:{_MEDIA_TYPES})/[\w.+*-]+""",
    re.VERBOSE | re.ASCII,
).fullmatch

# Paths, URLs, dotted and scoped names, and codes such as USD or en-GB.
looks_like_path_or_code = re.compile(
    r"[^/.:]*[/.:].*|[A-Z]{2,5}|[a-z]{2}[-_][A-Z]{2}", re.S
).fullmatch
# snake_case or camelCase.
looks_like_field = re.compile(r"[a-z]_\w|[a-z][A-Z]").search


@lru_cache(maxsize=4096)
def tag_rank(key: str) -> int:
    """Return 0 for a key that is not named like a tag, else a rank from 1, the likeliest."""
    if key in TAG_KEYS:
        return TAG_KEYS.index(key) + 1
    return TAG_KEYS.index("event") if key.endswith(TAG_ENDINGS) else 0
