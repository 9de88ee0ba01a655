"""What `Provider.of` selects: one root of a schema, or one of its classes."""

from __future__ import annotations

from dataclasses import replace
from typing import get_args

from jsonvalue.errors import JsonError
from jsonvalue.provider.binding import Binding
from jsonvalue.provider.messages import did_you_mean, list_names
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.schema.model import Ref, Schema
from jsonvalue.schema.queries import schema_of

# A name, and whether it is known to be that of a class. Pickles store it.
Selection = tuple[str, bool]


def selection_of(binding: Binding, wanted: object) -> Selection:
    """Return the root or class that `wanted` stands for."""
    schema = binding.schema
    if isinstance(wanted, str):
        roots = [name for name, _ in schema.roots]
        names = [*roots, *(record.name for record in schema.records)]
        if wanted in names:
            return wanted, False
        advice = did_you_mean(wanted, names) or f"; there are {list_names(roots or names)}"
        raise ValueError(f"no root or class is named {wanted!r}{advice if names else ''}")
    classes = get_args(wanted) or (wanted,)
    if all(getattr(one, "_binding", None) is binding for one in classes):
        records = [vars(one).get("_record") for one in classes if isinstance(one, type)]
        # A generated module has an alias for all the cases of a union.
        found = {r and (r.base if r.base and len(classes) > 1 else r.name) for r in records}
        if len(found) == 1 and (name := found.pop()):
            return name, True
    raise TypeError(f"of takes a name or one of this provider's classes, not {wanted!r}")


def select(
    schema: Schema, settings: ProviderSettings, selection: Selection
) -> tuple[Schema, ProviderSettings]:
    """Return the schema and the settings of one root or class. A root wins a shared name."""
    (name, is_class), roots = selection, dict(schema.roots)
    type_ = Ref(name) if is_class else roots.get(name, Ref(name))
    if roots.get(name) != type_:
        # A class stands for the root that it is the type of.
        name = next((own for own, root in schema.roots if root == type_), name)
    if roots.get(name) == type_:
        own = dict(settings.roots).get(name) or replace(settings, roots=())
    else:
        own = settings if type_ == schema.root else ProviderSettings(settings.reader)
    return schema_of(schema, type_), own


def has_several_roots(schema: Schema) -> bool:
    """Say whether a root must be chosen. A schema of just one may have it as its `root` too."""
    return any(root != schema.root for _, root in schema.roots) or len(schema.roots) > 1


def require_one_root(schema: Schema) -> None:
    """Raise if there are several roots, since data could be any of them."""
    if has_several_roots(schema):
        names = [name for name, _ in schema.roots]
        raise JsonError(
            f"this provider has the roots {list_names(names)}",
            hint=f"choose one, as in provider.of({names[0]!r})",
        )
