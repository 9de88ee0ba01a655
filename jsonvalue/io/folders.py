"""Finding the data files in a folder, in an order that is the same on every machine."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from jsonvalue.io.names import suffix_of
from jsonvalue.path import printable

# What file managers, Git, Spark and Hadoop leave in a folder, and its documentation.
is_clutter = re.compile(
    r"\.DS_Store|__MACOSX|\._.*|Thumbs\.db|desktop\.ini|\.git(ignore|keep|attributes)?"
    r"|_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|\..*\.crc|.*_\$folder\$"
    r"|\.jsonvalue-\w+\.tmp|(README|LICEN[CS]E)(\.md|\.txt|\.rst)?",
    re.IGNORECASE,
).fullmatch
_NAMES_SHOWN = 5


class Listing(NamedTuple):
    files: list[str]
    # What may be data and is not among the files. The user must be told: see `passed_over_note`.
    passed_over: list[str]


def list_folder(folder: str, suffixes: Collection[str] | None = None) -> Listing:
    """Return the paths of the data files in a folder and its subfolders.

    A data file has one of `suffixes`, under any compression's; None takes every suffix.
    Links are followed, and what two names lead to is read once.
    """
    names: list[str] = []
    unread: list[str] = []
    for name, is_readable in walk(folder):
        (names if is_readable else unread).append(name)
    files, passed_over = choose_files(names, suffixes)
    passed_over = in_order([*passed_over, *unread])
    return Listing(
        [os.path.join(folder, name) for name in files],
        [os.path.join(folder, name) for name in passed_over],
    )


def choose_files(names: Iterable[str], suffixes: Collection[str] | None) -> Listing:
    """Sort out the paths of files, which are relative to a folder and have / between steps."""
    listing = Listing([], [])
    for name in in_order(names):
        steps = [step for step in name.split("/") if step not in (".", "..")]
        if not any(map(is_clutter, steps)):
            is_data = suffixes is None or suffix_of(name) in suffixes
            is_wanted = is_data and not any(map(is_hidden, steps))
            (listing.files if is_wanted else listing.passed_over).append(name)
    return listing


def in_order(paths: Iterable[str]) -> list[str]:
    """Sort paths step by step, and digits as numbers, so that page-2 comes before page-10."""
    return sorted(paths, key=lambda path: [(_runs(step), step) for step in path.split("/")])


def passed_over_note(names: list[str]) -> str:
    shown = ", ".join(map(printable, names[:_NAMES_SHOWN]))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return f"not read, as hidden, repeated or of no known format: {shown}{more}"


def _runs(step: str) -> list[str | tuple[int, str]]:
    runs = re.split(r"0*([0-9]+)", step)
    return [(len(run), run) if index % 2 else run for index, run in enumerate(runs)]


def is_hidden(step: str) -> bool:
    # As in Spark and Arrow, which keep logs and unfinished output under such names.
    return step.startswith(".") or (step.startswith("_") and "=" not in step)


def walk(folder: str) -> Iterator[tuple[str, bool]]:
    """Yield the relative path of each entry that is not entered, and whether it can be read."""
    seen = {os.path.realpath(folder)}
    # Links wait until last, so that a file is known by its own name where it has one here.
    entries: deque[str] = deque()
    links: deque[str] = deque()

    def enter(prefix: str) -> None:
        with os.scandir(os.path.join(folder, prefix)) as found:
            for entry in sorted(found, key=lambda entry: entry.name):
                if not is_clutter(entry.name):
                    (links if entry.is_symlink() else entries).append(prefix + entry.name)

    enter("")
    while entries or links:
        name = (entries or links).popleft()
        path = os.path.join(folder, name)
        if is_hidden(os.path.basename(name)) or (target := os.path.realpath(path)) in seen:
            yield name, False
            continue
        seen.add(target)
        if os.path.isdir(path):
            enter(f"{name}/")
        else:
            # A broken link is kept, so that reading it fails. Reading a pipe might never end.
            yield name, os.path.isfile(path) or not os.path.exists(path)
