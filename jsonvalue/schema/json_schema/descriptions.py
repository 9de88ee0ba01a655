"""What a JSON Schema says for people: descriptions and defaults, and names for classes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.options import WriterOptions
from jsonvalue.reading.documents import load_text
from jsonvalue.reading.plan import read_plan
from jsonvalue.schema import naming
from jsonvalue.schema.model import Record
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import Tree
from jsonvalue.writing.documents import serialize

# The docs of a record's fields by key, and its own under None.
Docs = Mapping[str | None, str | None]

_DEFAULT = "Default: "
_ANY_NUMBER = WriterOptions(non_finite="literal")


def doc_of(schemas: Iterable[Tree]) -> str | None:
    """Return the first description among some schemas, followed by the first default."""
    given = [schema for schema in schemas if type(schema) is dict]
    texts = [text for one in given if type(text := one.get("description")) is str and text.strip()]
    paragraphs = [text.strip() for text in texts[:1]]
    for default in [one["default"] for one in given if "default" in one][:1]:
        paragraphs.append(_default_line(default))
    return "\n\n".join(paragraphs) or None


def keywords_of(doc: str) -> dict[str, Any]:
    """Return the `description` and the `default` that `doc_of` makes this text from."""
    description, _, last = doc.rpartition("\n\n")
    if last.startswith(_DEFAULT):
        with suppress(JsonError):
            default = load_text(read_plan(None), last.removeprefix(_DEFAULT))
            if _default_line(default) == last:
                return {**({"description": description} if description else {}), "default": default}
    return {"description": doc}


def _default_line(default: Tree) -> str:
    return _DEFAULT + serialize(wrap(default, None), _ANY_NUMBER)


def with_docs(record: Record, docs: Docs) -> Record:
    fields = tuple(
        replace(field, doc=doc) if (doc := docs.get(field.key)) else field
        for field in record.fields
    )
    return replace(record, fields=fields, doc=docs.get(None))


def class_name(name: str) -> str:
    return name if naming.is_class_name(name) else naming.pascal_case(name)


def free_class_name(name: str, taken: set[str]) -> str:
    """Return a valid class name that is like `name` and not in `taken`, and add it there."""
    stem = class_name(name)
    stem = next(filter(naming.is_class_name, (stem, f"{stem}Type", f"Type{stem}")), "Type")
    free = naming.NameNumberer(taken).next_free(stem) if stem in taken else stem
    taken.add(free)
    return free
