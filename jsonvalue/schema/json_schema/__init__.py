"""JSON Schema, out and in. What is exported is imported as the same schema."""

from jsonvalue.schema.json_schema.exporter import export_schema
from jsonvalue.schema.json_schema.importer import import_schema

__all__ = ["export_schema", "import_schema"]
