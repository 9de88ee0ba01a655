"""Conversion between a `Schema` and JSON Schema. Importing an export gives the same schema.

Start at `exporter`, the simpler direction. `importer` builds types from what `alternatives` makes
of `$ref`, `allOf`, `anyOf` and `oneOf`. `document` resolves references and locates errors.
"""

from jsonvalue.schema.json_schema.exporter import export_schema
from jsonvalue.schema.json_schema.importer import import_schema

__all__ = ["export_schema", "import_schema"]
