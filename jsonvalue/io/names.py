"""File names and URLs: what they say of the content, and how a message shows them."""

from __future__ import annotations

import os
import re
from typing import Literal, TypeAlias, get_args

from jsonvalue.path import printable

Format: TypeAlias = Literal["json", "jsonl", "csv", "tsv", "parquet", "arrow"]
FORMATS: tuple[Format, ...] = get_args(Format)
SUFFIX_FORMATS: dict[str, Format] = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
}
COMPRESSION_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")
LINES_SUFFIXES = (".jsonl", ".ndjson")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst")
# A scheme of one letter is a Windows drive. fsspec chains file systems, as in simplecache::s3://.
_starts_as_url = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://").match


def is_url(source: object) -> bool:
    return isinstance(source, str) and _starts_as_url(source) is not None


def is_http(source: object) -> bool:
    return isinstance(source, str) and source[:8].lower().startswith(("http://", "https://"))


def is_remote(source: object) -> bool:
    """Say whether this is a URL for fsspec."""
    return is_url(source) and not is_http(source)


def public_url(url: str) -> str:
    """Return a URL for a message: without the login, and the query, which often holds a token."""
    links = [url] if is_http(url) else re.split(r"::(?=\w+://)", url)
    return "::".join(_public_link(link) if "://" in link else printable(link) for link in links)


def _public_link(url: str) -> str:
    scheme, _, rest = url.partition("://")
    authority = re.split("[/?#]", rest)[0]
    rest = rest.removeprefix(authority)
    if ":" in authority and "@" in rest:
        # This may be a password with an unescaped / ? or # in it, so no part is safe to show.
        return f"{scheme}://..."
    return printable(f"{scheme}://{authority.rpartition('@')[2]}{re.split('[?#]', rest)[0]}")


def _name_of(file: object) -> str:
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else ""


def shown_name(file: object) -> str:
    """Return a source's or destination's name, without a URL's secrets. A stream may have none."""
    name = _name_of(file)
    return public_url(name) if is_url(name) else name


def suffix_of(source: object) -> str:
    """Return the lower-case suffix of a source's or destination's name, under any compression's."""
    text = _name_of(source)
    if is_http(text):
        text = text.partition("#")[0].partition("?")[0]
    elif is_url(text):
        # In zip://a.csv::s3://bucket/b.zip, the first name is the file's.
        text = re.split(r"::\w+://|\?\w+=", text.partition("://")[2])[0]
    return path_suffix(text.replace(os.sep, "/"))


def path_suffix(path: str) -> str:
    """`suffix_of` for a path with / between its steps. It is several times as fast as splitext."""
    stem, dot, last = path.rpartition("/")[2].lstrip(".").lower().rpartition(".")
    if dot + last in COMPRESSION_SUFFIXES:
        stem, dot, last = stem.rpartition(".")
    return dot and dot + last


def format_suffix(file: object) -> str:
    # The open files of fsspec have a path in place of a name.
    return suffix_of(file) or suffix_of(getattr(file, "path", None))


def named_format(file: object) -> Format | None:
    return SUFFIX_FORMATS.get(format_suffix(file))


def format_of(file: object) -> Format:
    """Tell a source's or destination's format by its name. Any unknown suffix is JSON."""
    return named_format(file) or "json"
