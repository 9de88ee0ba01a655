"""File names and URLs: what they say of the content, and how a message shows them."""

from __future__ import annotations

import os
import re

from jsonvalue.path import printable

COMPRESSION_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")
LINES_SUFFIXES = (".jsonl", ".ndjson")


def is_url(source: object) -> bool:
    return isinstance(source, str) and source[:8].lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """Return a URL for a message: without the login, and the query, which often holds a token."""
    scheme, _, rest = url.partition("://")
    authority = re.split("[/?#]", rest)[0]
    rest = rest.removeprefix(authority)
    if ":" in authority and "@" in rest:
        # This may be a password with an unescaped / ? or # in it, so no part is safe to show.
        return f"{scheme}://..."
    return printable(f"{scheme}://{authority.rpartition('@')[2]}{re.split('[?#]', rest)[0]}")


def suffix_of(source: object) -> str:
    """Return the lower-case suffix of a source's or destination's name, under any compression's."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return ""
    text = os.fsdecode(name).lower()
    if is_url(text):
        text = text.partition("#")[0].partition("?")[0]
    stem, suffix = os.path.splitext(text)
    return os.path.splitext(stem)[1] if suffix in COMPRESSION_SUFFIXES else suffix


def format_suffix(file: object) -> str:
    # The open files of fsspec have a path in place of a name.
    return suffix_of(file) or suffix_of(getattr(file, "path", None))
