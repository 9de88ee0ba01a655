"""Glob patterns over local files."""

from __future__ import annotations

import glob
import os
import re
from fnmatch import fnmatch

from jsonvalue.io.folders import Listing, in_order, is_clutter, is_hidden, walk

has_wildcard = re.compile(r"[*?]|\[.+\]").search


def split_pattern(pattern: str) -> tuple[str, list[str]]:
    """Return the folder where matching starts, and the steps below it.

    A folder that really has a name such as `data[1]` is taken as it is.
    """
    *folders, last = pattern.replace(os.sep, "/").rstrip("/").split("/")
    root = ""
    while folders and (not has_wildcard(folders[0]) or os.path.isdir(root + folders[0])):
        root += f"{folders.pop(0)}/"
    return root, [*filter(None, folders), last]


def find_matches(root: str, steps: list[str]) -> Listing:
    """Return the files and folders that match, relative to `root`. `**` goes to any depth."""
    if "**" not in steps:
        names = glob.glob("/".join(steps), root_dir=root or None, include_hidden=True)
        return choose_matches([name.replace(os.sep, "/") for name in names], steps)
    if not os.path.isdir(root or "."):
        return Listing([], [])
    # The glob module would follow links round in circles.
    names, unread = [], []
    for name, is_readable in walk(root or "."):
        is_match = _matches(name.split("/"), steps)
        is_unentered = not is_readable and os.path.isdir(root + name)
        if is_match and (is_readable or (not is_unentered and is_hidden(name.split("/")[-1]))):
            names.append(name)
        elif is_match or is_unentered:
            unread.append(name)
    files, passed_over = choose_matches(names, steps)
    return Listing(files, in_order([*passed_over, *unread]))


def choose_matches(names: list[str], steps: list[str]) -> Listing:
    """Leave out clutter, and hidden names that only a wildcard matched.

    As in a shell, a file's own name may start with an underscore.
    """
    listing = Listing([], [])
    for name in in_order(names):
        *folders, last = name.split("/")
        if not any(map(is_clutter, (*folders, last))):
            hides = any(is_hidden(folder) and folder not in steps for folder in folders)
            hides |= last.startswith(".") and not steps[-1].startswith(".")
            (listing.passed_over if hides else listing.files).append(name)
    return listing


def _matches(names: list[str], steps: list[str]) -> bool:
    if not (names and steps):
        return not (names or steps)
    if steps[0] == "**":
        return len(steps) == 1 or _matches(names, steps[1:]) or _matches(names[1:], steps)
    return fnmatch(names[0], steps[0]) and _matches(names[1:], steps[1:])
