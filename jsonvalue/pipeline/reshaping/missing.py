"""The errors for a column, or a path to explode, that the records do not have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from jsonvalue.errors import PathNotFoundError
from jsonvalue.formats.csv.conventions import Keys, name_of
from jsonvalue.path import format_path, quote
from jsonvalue.pipeline.reshaping.picks import Column
from jsonvalue.value.tree import Tree, list_keys

_MOST_LEVELS = 8
_ARRAYS_SHOWN = 20


def no_such_column(column: Column, paths: Iterable[Keys]) -> PathNotFoundError:
    from difflib import get_close_matches

    names = list(dict.fromkeys(map(name_of, paths)))
    wanted = column.name.partition("=")[2] or column.name
    close = get_close_matches(wanted, names, 1)
    known = list_keys(names).replace("the key", "the column", 1)
    return PathNotFoundError(
        f"there is no column {quote(wanted, 60)}",
        format_path(column.usual.source),
        hint=f"did you mean {quote(close[0])}?" if close else f"the table has {known}",
    )


def nothing_to_explode(keys: Keys, arrays: Iterable[Keys]) -> PathNotFoundError:
    known = ", ".join(map(format_path, list(dict.fromkeys(arrays))[:_ARRAYS_SHOWN]))
    hint = f"the columns that hold arrays are {known}" if known else "no column holds arrays"
    return PathNotFoundError("there is no array to explode", format_path(keys), hint=hint)


def columns_in(tree: Tree, stages: list[Keys], keys: Keys = ()) -> Iterator[tuple[Keys, bool]]:
    """Yield the path of each column that a record gives, and whether it holds an array."""
    if type(tree) is list and keys in stages:
        yield keys, True
        for element in tree[:1]:
            yield from columns_in(element, stages, keys) if type(element) is dict else ()
    elif type(tree) is dict and tree and len(keys) < _MOST_LEVELS:
        for key, member in tree.items():
            yield from columns_in(member, stages, (*keys, key))
    else:
        yield keys or ("value",), type(tree) is list
