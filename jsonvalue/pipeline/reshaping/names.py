"""What the names in `columns`, `explode` and `drop` may mean."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from jsonvalue.advice import SettingsError
from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.batch import Steps
from jsonvalue.formats.csv.conventions import keys_of, name_of
from jsonvalue.formats.runs import MAX_STEPS, Slot, Template
from jsonvalue.path import WILDCARD, JsonPath, Step, Wildcard, format_path, parse_path, quote
from jsonvalue.writing.layout import encode_string

Keys = tuple[str, ...]

# With more dots than this, a name is split only at all of them, or at none.
_MOST_DOTS = 3
NAMES_SHOWN = 20
_may_match_several = re.compile(r"\[[^]]*[*?:,]|\.[.*]|^\*").search


class Pick(NamedTuple):
    """One meaning of a name: where a value comes from, and where it goes."""

    source: Steps
    target: Keys
    # A query for any number of values, all of which are under `source`.
    query: str = ""

    @property
    def as_copy(self) -> Pick:
        """The same pick, once `AddMatches` has put the query's matches under a key of their own."""
        return Pick((f"\0{self.query}",), self.target) if self.query else self

    @property
    def matched_path(self) -> tuple[Step, ...] | None:
        """The path of its values, with a wildcard for each selector. None if it has `..`."""
        if not self.query:
            return self.source
        from jsonvalue.value.query import compile_query

        query = compile_query(self.query)
        return None if query.descends else query.steps


class Column(NamedTuple):
    name: str
    # It means the first of these that any record has.
    picks: tuple[Pick, ...]
    # What it means if no record has any.
    usual: Pick

    def better_than(self, pick: Pick | None, exists: Callable[[Steps], object]) -> Pick | None:
        better = takewhile(lambda other: other != pick, self.picks)
        return next((other for other in better if exists(other.source)), None)

    def not_found(self, known: Iterable[Keys] | None = None) -> PathNotFoundError:
        wanted = self.name.partition("=")[2] or self.name
        hint = None if known is None else column_advice(wanted, known)
        reason = f"there is no column {quote(wanted, 60)}"
        return PathNotFoundError(reason, format_path(self.usual.source), hint=hint)


def column_advice(wanted: str, paths: Iterable[Keys]) -> str:
    from difflib import get_close_matches

    names = list(dict.fromkeys(map(name_of, paths)))
    if close := get_close_matches(wanted, names, 1):
        return f"did you mean {quote(close[0])}?"
    shown = ", ".join(quote(name, 40) for name in names[:NAMES_SHOWN])
    more = " and more" * (len(names) > NAMES_SHOWN)
    return f"the table has the column{'s' * (len(names) > 1)} {shown}{more}"


def parse_column(name: str, to_csv: bool) -> Column:
    """A name is a key as it stands, or else a path, or else `new_name=path`."""
    picks = []
    for text in dict.fromkeys((name, name.strip())):
        sources = list(_sources(text))
        if to_csv and len(keys_of(text)) <= MAX_STEPS:
            # In CSV, the column that has the name a.b is the nested one.
            sources.insert(0, keys_of(text))
        picks += [Pick(source, _target(text, source)) for source in sources]
    usual = Pick(source := _usual_source(text), _target(text, source))
    new_name, equals, path = map(str.strip, name.partition("="))
    if new_name and equals and path and "[" not in new_name:
        picks += [Pick(source, (new_name,)) for source in _sources(path)]
        usual = _query_pick(new_name, path) or Pick(_usual_source(path), (new_name,))
    return Column(name, tuple(dict.fromkeys([*picks, usual])), usual)


def _query_pick(name: str, path: str) -> Pick | None:
    if not _may_match_several(path):
        return None
    from jsonvalue.value.query import compile_query

    try:
        query = compile_query(path)
    except JsonError as error:
        if "[?" in path:
            raise SettingsError(f"{error.reason}: {error.hint}") from None
        # It may be a key that only looks like a query, such as "Time [h:m]".
        return None
    return None if query.is_singular else Pick(leading_keys(query.steps), (name,), path)


def check_targets(picks: Sequence[Pick]) -> None:
    """Refuse picks that would put different values in one place."""
    copies = [pick.as_copy for pick in picks]
    sources = {target: source for source, target, _ in copies}
    for source, target, _ in copies:
        for depth in range(1, len(target) + 1):
            whole = sources.get(target[:depth])
            if whole is not None and (*whole, *target[depth:]) != source:
                name = quote(name_of(target[:depth]), 60)
                raise SettingsError(f"two of the columns would be called {name}; rename one")


def explode_keys(path: JsonPath) -> Keys:
    steps = parse_path(path)
    twice = any(one is other is WILDCARD for one, other in pairwise(steps))
    if twice or any(type(step) is int for step in steps) or len(steps) > MAX_STEPS:
        hint = "name an array by its keys, as in orders[*].items"
        raise JsonError(
            "only the arrays under a key can be exploded", format_path(steps), hint=hint
        )
    return tuple(step for step in steps if isinstance(step, str))


def dropped_paths(name: str) -> list[tuple[Step, ...]]:
    """Return every meaning of a name to drop, since it is safer to withhold too much."""
    paths: list[tuple[Step, ...]] = [*_sources(name), *_sources(name.strip())]
    with suppress(JsonError):
        paths.append(parse_path(name.strip()))
    if any(not path or int in map(type, path) for path in paths):
        raise SettingsError(f"{quote(name, 60)} cannot be dropped; name a member, as in items.cost")
    return [p for p in dict.fromkeys(paths) if isinstance(p[-1], str) and len(p) <= MAX_STEPS]


def leading_keys(steps: Iterable[Step]) -> Keys:
    """Return a path up to its first index or wildcard."""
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
    return found if len(found) <= MAX_STEPS else (text,)


@lru_cache(maxsize=256)
def template_of(picks: tuple[Pick, ...]) -> Template:
    """Members come in the order of first mention. A whole object takes in any part of it."""
    groups: dict[str, list[Pick]] = {}
    for source, (key, *rest), _ in picks:
        groups.setdefault(key, []).append(Pick(source, tuple(rest)))
    slots = []
    for key, group in groups.items():
        whole = next((pick.source for pick in group if not pick.target), None)
        inner = template_of(tuple(group)) if whole is None else ()
        slots.append(Slot(key, encode_string(key), whole, inner))
    return tuple(slots)


def template_keeping(paths: Iterable[Keys]) -> Template:
    return template_of(tuple(Pick(keys[:MAX_STEPS], keys[:MAX_STEPS]) for keys in paths))
