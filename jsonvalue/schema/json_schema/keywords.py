"""The keywords of JSON Schema, by what they hold."""

ANNOTATIONS = frozenset(
    ("$schema", "$id", "$comment", "title", "description", "default", "examples")
)
# Those that test a value, and hold no schema.
ASSERTIONS = frozenset(
    (
        *("type", "enum", "const", "multipleOf", "pattern", "minLength", "maxLength"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
        *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
        *("required", "dependentRequired", "minProperties", "maxProperties"),
    )
)
# Those that hold one schema, a list of schemas, and schemas by name.
SUBSCHEMAS = frozenset(
    (
        *("not", "if", "then", "else", "items", "contains", "unevaluatedItems"),
        *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    )
)
SCHEMA_LISTS = frozenset(("allOf", "anyOf", "oneOf", "prefixItems"))
SCHEMA_MAPS = frozenset(("properties", "patternProperties", "dependentSchemas", "dependencies"))
# Those that can refuse a value.
CONSTRAINTS = ASSERTIONS | SUBSCHEMAS | SCHEMA_LISTS | SCHEMA_MAPS | {"$ref", "$dynamicRef"}
# Those that refuse nothing, and still show that an object is a schema.
OTHERS = frozenset(
    (
        *("$anchor", "$dynamicAnchor", "$vocabulary", "$defs", "definitions", "additionalItems"),
        *("format", "contentEncoding", "contentMediaType", "contentSchema", "deprecated"),
        *("readOnly", "writeOnly", "nullable", "example", "discriminator"),
    )
)

# A schema that names an earlier draft does not have these keywords.
FIRST_DRAFT = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), 2019),
    "prefixItems": 2020,
}

# Our own keyword, for what the standard ones cannot say: a scalar's wire form, a schema's roots.
EXTENSION = "x-jsonvalue"
