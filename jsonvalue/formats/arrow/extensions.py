"""Arrow's extension types, seen alike whether or not their library has been imported."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from jsonvalue.formats.arrow.extra import pa

# pyarrow leaves these in the metadata of a field whose extension type it does not know.
_NAME_KEY = b"ARROW:extension:name"
_PARAMETERS_KEY = b"ARROW:extension:metadata"


class Extension(NamedTuple):
    name: str
    parameters: dict[str, Any]
    # The same field, with the type that its values are stored as.
    storage: Any


def extension_of(field: Any) -> Extension | None:
    type_, metadata = field.type, dict(field.metadata or {})
    name, parameters = metadata.pop(_NAME_KEY, None), metadata.pop(_PARAMETERS_KEY, b"")
    if isinstance(type_, pa.BaseExtensionType):
        if isinstance(type_, pa.ExtensionType):
            parameters = type_.__arrow_ext_serialize__()
        name, type_ = type_.extension_name.encode(), type_.storage_type
    # On an encoded field, the name is that of the values' type.
    elif name is None or isinstance(type_, pa.DictionaryType):
        return None
    storage = pa.field(field.name, type_, metadata=metadata)
    return Extension(name.decode(errors="replace"), _parsed(parameters), storage)


def as_extension(field: Any, name: str, parameters: dict[str, Any]) -> Any:
    return field.with_metadata({_NAME_KEY: name, _PARAMETERS_KEY: json.dumps(parameters)})


def _parsed(parameters: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(parameters))
    except (ValueError, TypeError, RecursionError):
        return {}
