"""What lets FastAPI and pydantic write a node or a view that no annotation announces.

Neither has a hook for that, and neither is imported here. Each asks an unknown object for a certain
attribute, so these descriptors stand under those names.
"""

from __future__ import annotations

import sys
from decimal import Decimal
from functools import cache
from typing import Any


class DataclassFields:
    """`__dataclass_fields__`. To every caller but FastAPI, there is no such attribute."""

    def __set_name__(self, wrapper_class: type, name: str) -> None:
        self._wrapper_class = wrapper_class

    def __get__(self, instance: object, owner: type) -> dict[str, object]:
        is_dataclass_frame = sys._getframe(1)
        caller = (is_dataclass_frame.f_back or is_dataclass_frame).f_globals.get("__name__", "")
        if caller == "fastapi.encoders":
            sys.modules[caller].encoders_by_class_tuples[_jsonable] = (self._wrapper_class,)
        elif caller.startswith("fastapi._compat") and hasattr(owner, "_record"):
            # FastAPI takes a parameter from the body only for a model, container or dataclass.
            return {}
        raise AttributeError("__dataclass_fields__")


class PydanticSerializer:
    """`__pydantic_serializer__`, which only instances have."""

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None or "pydantic_core" not in sys.modules:
            raise AttributeError("__pydantic_serializer__")
        return _serializer()


@cache
def _serializer() -> Any:
    from pydantic_core import SchemaSerializer, core_schema

    dump = core_schema.plain_serializer_function_ser_schema(_jsonable, when_used="json")
    return SchemaSerializer(core_schema.any_schema(serialization=dump))


def _jsonable(wrapper: Any) -> Any:
    return for_json_mode(wrapper._raw)


def for_json_mode(tree: Any) -> Any:
    """Return a copy without Decimals, which pydantic would write as strings and FastAPI round."""
    if type(tree) is dict:
        return {key: for_json_mode(item) for key, item in tree.items()}
    if type(tree) is list:
        return list(map(for_json_mode, tree))
    if type(tree) is Decimal and Decimal(repr(float(tree))) != tree:
        raise ValueError(f"pydantic cannot write {tree} exactly; use jsonvalue's JsonRoute")
    return float(tree) if isinstance(tree, Decimal | float) else tree
