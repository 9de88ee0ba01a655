"""Makes a module again, in place of one that users' code already depends on."""

from __future__ import annotations

from typing import NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.path import printable
from jsonvalue.provider.codegen.changes import Change, changes_between
from jsonvalue.provider.codegen.module import LAYOUT_COMMENT, Module, module_text
from jsonvalue.provider.codegen.pairing import successors
from jsonvalue.provider.codegen.renaming import with_names_kept
from jsonvalue.provider.codegen.stored import read_module
from jsonvalue.schema.drafts import root_class_name
from jsonvalue.schema.hints import Hints, parse_hints
from jsonvalue.schema.model import Ref, Schema


class Regenerated(NamedTuple):
    """`names_withheld` are names that the user gave, and that other classes already had."""

    text: bytes
    changes: list[Change]
    is_stale: bool
    names_withheld: list[str]


def given_names(root_name: str | None, hints: Hints | None) -> set[str]:
    """Return the class names that the user chose."""
    names = {hint.class_name for hint in parse_hints(hints) if hint.class_name}
    return names | {root_class_name(root_name)} if root_name else names


class StoredModule:
    """What an output file holds now. With `fresh`, it is only compared with its replacement."""

    def __init__(self, text: bytes, name: str, *, fresh: bool) -> None:
        # A checkout on Windows may have changed the line ends.
        self._text, self._fresh = text.replace(b"\r\n", b"\n"), fresh
        self._module = None
        try:
            self._module = read_module(self._text)
        except JsonError as error:
            if not fresh:
                raise JsonError(
                    f"the names in {printable(name)} cannot be read: {error.reason}",
                    hint="restore the file, or pass --fresh to start anew",
                ) from None

    @property
    def precedent(self) -> Schema | None:
        """The types whose structure inference is to keep."""
        return self._module.schema if self._module and not self._fresh else None

    def replaced_by(self, new: Module, given: set[str]) -> Regenerated:
        old, withheld = self._module, []
        if old is not None and not self._fresh:
            of_roots = {root.name for _, root in new.schema.roots if isinstance(root, Ref)}
            kept = with_names_kept(old, new, given | of_roots)
            renamed = successors(new.schema, kept.schema)
            withheld = sorted(name for name in given if renamed.get(name, name) != name)
            new = kept
        text = module_text(new).encode()
        is_stale = text != self._text
        changes = changes_between(old, new) if old and is_stale else []
        if old and is_stale and not changes:
            # An upgrade alone must not fail a check.
            is_stale = f"\n{LAYOUT_COMMENT}\n".encode() in self._text
            what = "docstrings, order or layout" if is_stale else "the release and its layout"
            changes = [Change(False, f"only {what} differ")]
        return Regenerated(text, changes, is_stale, withheld)
