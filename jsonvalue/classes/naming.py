"""Turning a member's name into its JSON key: camelCase, PascalCase, snake_case or kebab-case."""

from __future__ import annotations

import re

from jsonvalue.options import Naming


def key_for(name: str, naming: Naming | None) -> str:
    """Leading underscores stay, as in `_id`. A trailing one, as in `from_`, is dropped."""
    stripped = name.lstrip("_")
    words = [
        word.lower() for chunk in re.findall(r"[^-_ ]+", stripped) for word in split_case(chunk)
    ]
    if naming is None or not words:
        return name
    if naming in ("camel", "pascal"):
        first = 1 if naming == "camel" else 0
        words[first:] = [word[0].upper() + word[1:] for word in words[first:]]
    return name.removesuffix(stripped) + {"snake": "_", "kebab": "-"}.get(naming, "").join(words)


def split_case(chunk: str) -> list[str]:
    """Split at each capital that starts a word: parseHTMLText, userIDs, sha256Hash."""
    words, start = [], 0
    for index in range(1, len(chunk)):
        if not chunk[index].isupper():
            continue
        after = chunk[index + 1 : index + 3]
        plural = after[:1] == "s" and not after[1:].islower()
        if chunk[index - 1].islower() or (after[:1].islower() and not plural):
            words.append(chunk[start:index])
            start = index
    return [*words, chunk[start:]]
