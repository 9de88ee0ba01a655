"""Short ways to write schemas and APIs."""

INT, STR = {"type": "integer"}, {"type": "string"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def api(version="3.0.3", /, **schemas):
    return {"openapi": version, "components": {"schemas": schemas}}
