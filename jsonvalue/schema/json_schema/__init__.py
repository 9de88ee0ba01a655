"""Conversion between a `Schema` and JSON Schema. Importing an export gives the same schema.

Start at `exporter`, the simpler direction. For an import:

- `files` and `yaml_reader` read the documents, `references` resolves a `$ref` among them, and
  `document` finds the schemas and locates errors. `operations` finds those of an API's bodies.
- `dialects` and `discriminators` say what a schema means in its version, for types and for rules.
- `importer` names the roots. `type_import` builds their types from what `alternatives` makes of
  `$ref`, `allOf`, `anyOf` and `oneOf`, with `scalar_import` and `descriptions`. `hinting` then
  applies the user's hints.
- For full validation, `bundle` translates a schema for jsonschema-rs, and `rules` compiles it.
"""

from jsonvalue.schema.json_schema.exporter import export_schema
from jsonvalue.schema.json_schema.hinting import with_hints
from jsonvalue.schema.json_schema.importer import import_schema

__all__ = ["export_schema", "import_schema", "with_hints"]
