"""The type model, and the ways to get one: from samples and from JSON Schema.

Start at `model`, whose classes are this package's public names and make up `Provider.schema`.

- `scalars`: the table of scalar types, and their conversion to and from JSON.
- `times`, `embedded`: the wire forms of times and durations, and JSON inside a string.
- `queries`: the type at a path, the case of a tagged union, and other look-ups.
- `hints`, `hint_paths`, `choices`: parsing the user's hints.
- `naming`, `drafts`: names for fields and classes, and assembling records into a `Schema`.
- `common_members`: what an unseen case of a union has.
- `outline`, `doubts`: a schema as a tree, and what deserves a look in it.
- `infer/`: a schema from samples.
- `json_schema/`: a schema from JSON Schema, and back.
"""

from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)

__all__ = [
    "AnyType",
    "ArrayOf",
    "Embedded",
    "Field",
    "MapOf",
    "Nullable",
    "Record",
    "Ref",
    "Scalar",
    "Schema",
    "TupleOf",
    "Type",
    "UnionOf",
]
