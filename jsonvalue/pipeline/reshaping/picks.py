"""What the names in `columns` may mean, and the templates that build records from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product, takewhile
from typing import NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.formats.csv.conventions import Keys, keys_of, name_of
from jsonvalue.formats.settings import SettingsError
from jsonvalue.path import Key, Wildcard, parse_path, quote
from jsonvalue.writing.layout import encode_string

Steps: TypeAlias = tuple[Key, ...]

# With more dots than this, a name is split only at all of them, or at none.
_MOST_DOTS = 3
# Templates and explosions follow a path by recursion.
MOST_STEPS = 100


class Pick(NamedTuple):
    """One meaning of a name: where a value comes from, and where it goes."""

    source: Steps
    target: Keys


class Column(NamedTuple):
    name: str
    # It means the first of these that any record has.
    picks: tuple[Pick, ...]
    # What it means if no record has any.
    usual: Pick


def parse_column(name: str, to_csv: bool) -> Column:
    """A name is a key as it stands, or else a path, or else `new_name=path`."""
    picks = []
    for text in dict.fromkeys((name, name.strip())):
        sources = list(_sources(text))
        if to_csv and len(keys_of(text)) <= MOST_STEPS:
            # In CSV, the column that has the name a.b is the nested one.
            sources.insert(0, keys_of(text))
        picks += [Pick(source, _target(text, source)) for source in sources]
    usual = Pick(source := _usual_source(text), _target(text, source))
    new_name, equals, path = map(str.strip, name.partition("="))
    if new_name and equals and path and "[" not in new_name:
        picks += [Pick(source, (new_name,)) for source in _sources(path)]
        usual = Pick(_usual_source(path), (new_name,))
    return Column(name, tuple(dict.fromkeys(picks)), usual)


def check_targets(picks: Sequence[Pick]) -> None:
    """Refuse picks that would put different values in one place."""
    sources = {target: source for source, target in picks}
    for source, target in picks:
        for depth in range(1, len(target) + 1):
            whole = sources.get(target[:depth])
            if whole is not None and (*whole, *target[depth:]) != source:
                name = quote(name_of(target[:depth]), 60)
                raise SettingsError(f"two of the columns would be called {name}; rename one")


def leading_keys(steps: Steps) -> Keys:
    """Return a path up to its first index."""
    return tuple(map(str, takewhile(lambda step: type(step) is str, steps)))


def _target(text: str, source: Steps) -> Keys:
    """A nested member stays nested. An element has no key, so its path becomes one."""
    keys = tuple(step for step in source if isinstance(step, str))
    return keys if keys and keys == source else (text,)


def _sources(text: str) -> Iterator[Steps]:
    yield (text,)
    yield _usual_source(text)
    parts = text.split(".")
    if len(parts) <= _MOST_DOTS + 1 and all(parts) and "[" not in text:
        # Any of the dots may be part of a key.
        for joints in product("\0.", repeat=len(parts) - 1):
            marked = "".join(map("".join, zip(parts, (*joints, ""), strict=True)))
            yield tuple(marked.split("\0"))


def _usual_source(text: str) -> Steps:
    """Read a name as a path if it has a path's marks, and otherwise as the name of a CSV column."""
    found: Steps = keys_of(text)
    if "[" in text or text == "$" or text.startswith(("$.", ".")):
        with suppress(JsonError):
            steps = parse_path(text)
            keys = tuple(step for step in steps if not isinstance(step, Wildcard))
            found = keys if keys == steps else (text,)
    return found if len(found) <= MOST_STEPS else (text,)


class Slot(NamedTuple):
    """A member of a new object: either the value at `source`, or an object of `inner`."""

    key: str
    key_text: bytes
    source: Steps | None
    inner: Template


Template: TypeAlias = tuple[Slot, ...]


@lru_cache(maxsize=256)
def template_of(picks: tuple[Pick, ...]) -> Template:
    """Members come in the order of first mention. A whole object takes in any part of it."""
    groups: dict[str, list[Pick]] = {}
    for source, (key, *rest) in picks:
        groups.setdefault(key, []).append(Pick(source, tuple(rest)))
    slots = []
    for key, group in groups.items():
        whole = next((pick.source for pick in group if not pick.target), None)
        inner = template_of(tuple(group)) if whole is None else ()
        slots.append(Slot(key, encode_string(key), whole, inner))
    return tuple(slots)


def template_keeping(paths: Iterable[Keys]) -> Template:
    return template_of(tuple(Pick(keys, keys) for keys in paths))
