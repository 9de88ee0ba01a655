"""What the spelling of a key suggests: that it holds a tag, or that it is data itself."""

from __future__ import annotations

import re
from functools import lru_cache

from jsonvalue.value.scalars import UUID_TEXT

# The likeliest first.
_TAGS = (
    *("type", "@type", "$type", "__typename", "_type", "__type", "Type", "kind", "Kind", "object"),
    *("_class", "_t", "event", "Event", "op", "action", "method", "command", "cmd", "tag", "role"),
    *("variant", "subtype"),
)
_TAG_ENDINGS = ("_type", "Type", "-type", "_kind", "Kind", "_TYPE")

_MEDIA = "application|audio|font|image|multipart|text|video"
is_data = re.compile(
    rf"""-?\d+(?:[-./:_ ,TWQ]\d+)*(?:Z|[-+]\d\d:?\d\d)?  # number, date, time, version, address
      | v\d+(?:\.\d+)+
      | v?\d+\.\d+\.\d+[-+][\w.+-]+
      | {UUID_TEXT}
      | (?=[a-fA-F]*\d)(?:0x)?[0-9a-fA-F]{{12,}}
      | (?:[a-z]{{1,8}}[_-])?(?=(?:[a-zA-Z]*\d+(?=[a-zA-Z])){{3}})[a-zA-Z\d]{{10,}}  # random id
      | [a-z]{{2,8}}_(?=(?:[a-z\d]*[A-Z]){{3}})(?=[A-Za-z]*\d)[A-Za-z\d]{{12,}}
      | [A-Za-z]+[-_:]?\d{{5,}}
      | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
      | (?:{_MEDIA})/[\w.+*-]+""",
    re.VERBOSE | re.ASCII,
).fullmatch

# Paths, URLs, dotted and scoped names, and codes such as USD or en-GB.
is_unlike_a_field = re.compile(r"[^/.:]*[/.:].*|[A-Z]{2,5}|[a-z]{2}[-_][A-Z]{2}", re.S).fullmatch
# Words joined as a programmer joins them.
is_like_a_field = re.compile(r"[a-z]_\w|[a-z][A-Z]").search


@lru_cache(maxsize=4096)
def tag_rank(key: str) -> int:
    """Return 0 for a key that is not named like a tag, else a rank from 1, the likeliest."""
    if key in _TAGS:
        return _TAGS.index(key) + 1
    return _TAGS.index("event") if key.endswith(_TAG_ENDINGS) else 0
