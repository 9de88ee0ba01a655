"""All that a schema demands of a value, or of the values at a path in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Step, printable
from jsonvalue.schema.json_schema.bundle import DEFINITIONS, Bundler
from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonschema_rs import Validator

# With these, an object or an array cannot be judged one member at a time.
_NEEDS_WHOLE = frozenset(
    (
        *("enum", "const", "not", "if", "dependentSchemas", "patternProperties", "$ref"),
        *("unevaluatedProperties", "unevaluatedItems", "prefixItems", "contains", "uniqueItems"),
    )
)


@dataclass(frozen=True)
class Rules:
    """The schema `top`, whose references lead into the `definitions` of a bundle.

    Those from `inside` also say what they leave out. `is_exact` is false if the value around them
    has other rules about its members, and `sizes` are its `minItems` and `maxItems`.
    """

    definitions: dict[str, Tree]
    top: Tree = field(default_factory=lambda: {"$ref": f"{DEFINITIONS}0"})
    is_exact: bool = True
    sizes: tuple[tuple[str, int], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.definitions, self.top, self.is_exact, self.sizes)

    @cached_property
    def validator(self) -> Validator:
        import jsonschema_rs

        bundle = {"$defs": self.definitions, "allOf": [self.top]}
        return jsonschema_rs.Draft202012Validator(bundle, validate_formats=False, offline=True)

    def inside(self, step: Step, is_array: bool) -> Rules:
        """Return the rules for the values one step down. No valid value breaks them."""
        descent = _Descent(self.definitions, step, is_array)
        top = descent.schema(self.top)
        is_exact = self.is_exact and not self.sizes and descent.is_exact
        return Rules(descent.definitions, top, is_exact, tuple(descent.sizes))

    def either(self, other: Rules) -> Rules:
        top = {"anyOf": [self.top, other.top]}
        return Rules(self.definitions | other.definitions, top, is_exact=False)


def rules_of(document: SchemaDocument, schema: Tree) -> Rules:
    """Return a schema's rules, having checked that the validator takes them."""
    from jsonschema_rs import ValidationError

    bundler = Bundler(document)
    rules = Rules(bundler.definitions(schema))
    advice = Advice("mend it, or judge types alone with ", Option("full", False))
    try:
        rules.validator  # noqa: B018
    except ValidationError as error:
        part: Tree = {"$defs": rules.definitions}
        for step in error.instance_path:
            schema = bundler.origins.get(id(part), schema)
            part = part.get(str(step)) if type(part) is dict else part and part[step]
        reason = f"the schema is not valid: {printable(error.message[:200])}"
        raise document.error(reason, schema, advice) from None
    except ValueError as error:
        raise JsonError(f"the validator cannot take the schema: {error}", hint=advice) from None
    return rules


class _Descent:
    def __init__(self, definitions: dict[str, Tree], step: Step, is_array: bool) -> None:
        self.definitions, self._step, self._is_array = dict(definitions), step, is_array
        self._suffix = f"{'item' if is_array else 'member'}{len(definitions)}"
        self._by_reference: dict[str, Tree] = {}
        self.is_exact = step is WILDCARD or not is_array
        self.sizes: list[tuple[str, int]] = []

    def schema(self, schema: Tree) -> Tree:
        """Return False if the schema allows no such container."""
        if type(schema) is not dict:
            return schema
        if schema.get("$ref", "").startswith(DEFINITIONS):
            return self._follow(schema["$ref"])
        kind = "array" if self._is_array else "object"
        if kind not in schema.get("type", kind):
            return False
        self.is_exact &= not any(schema.get(word, False) is not False for word in _NEEDS_WHOLE)
        self.is_exact &= schema.get("unevaluatedItems", True) is True
        if self._is_array:
            self.sizes += [(k, int(schema[k])) for k in ("minItems", "maxItems") if k in schema]
        parts = [*map(self.schema, schema.get("allOf", ())), *self._choices(schema)]
        return False if False in parts else {"allOf": [*parts, self._own(schema)]}

    def _follow(self, reference: str) -> Tree:
        if reference not in self._by_reference:
            self._by_reference[reference] = True
            name = reference.removeprefix(DEFINITIONS)
            # A definition of its own, since many references may lead here.
            inner = f"{name}-{self._suffix}"
            found = self.definitions[inner] = self.schema(self.definitions[name])
            self._by_reference[reference] = found is not False and {"$ref": DEFINITIONS + inner}
        return self._by_reference[reference]

    def _choices(self, schema: Subschema) -> Iterator[Tree]:
        for word in schema.keys() & {"anyOf", "oneOf"}:
            members = [one for one in map(self.schema, schema[word]) if one is not False]
            self.is_exact &= len(members) == 1
            yield {"anyOf": members} if members else False

    def _own(self, schema: Subschema) -> Tree:
        if self._is_array:
            return {"anyOf": [*schema.get("prefixItems", ()), schema.get("items", True)]}
        named = schema.get("properties", {})
        if self._step in named:
            return named[self._step]
        others = [*schema.get("patternProperties", {}).values()]
        others += named.values() if self._step is WILDCARD else ()
        return {"anyOf": [*others, schema.get("additionalProperties", True)]}
