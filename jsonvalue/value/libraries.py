"""Recognising other libraries' classes without importing those libraries.

A library that the program has not imported can have no instances.
"""

from __future__ import annotations

import sys
from typing import Any

from jsonvalue.value.scalars import is_nat_type


class UnknownToMsgspec:
    """Carries a value through `msgspec.to_builtins` untouched, for the writer to convert."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


def derives_from(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(cls, base)


def is_instance(value: object, module: str, name: str) -> bool:
    return derives_from(type(value), module, name)


def is_attrs_class(cls: type) -> bool:
    return hasattr(cls, "__attrs_attrs__")


def is_pydantic_model(cls: type) -> bool:
    return derives_from(cls, "pydantic.main", "BaseModel")


def is_struct(cls: type) -> bool:
    return derives_from(cls, "msgspec", "Struct")


def is_generated_struct(cls: type) -> bool:
    """Recognise a class of a generated module, which has a binding as a view does."""
    return is_struct(cls) and "_record" in vars(cls) and hasattr(cls, "_writing_spec")


def is_path(cls: type) -> bool:
    return derives_from(cls, "pathlib", "PurePath")


def is_numpy_scalar(cls: type) -> bool:
    return derives_from(cls, "numpy", "generic")


def is_numpy_array(cls: type) -> bool:
    return derives_from(cls, "numpy", "ndarray")


def is_missing_type(cls: type) -> bool:
    """Recognise the classes of pandas' NA and NaT, and of numpy's masked element."""
    return (
        is_nat_type(cls)
        or derives_from(cls, "pandas._libs.missing", "NAType")
        or derives_from(cls, "numpy.ma.core", "MaskedConstant")
    )


def model_values(model: Any) -> list[Any]:
    return [*vars(model).values(), *(model.__pydantic_extra__ or {}).values()]
