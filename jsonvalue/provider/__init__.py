"""Typed access: providers, their views, validation and code generation."""

from jsonvalue.provider.construct import ABSENT, replace
from jsonvalue.provider.core import Provider
from jsonvalue.provider.validation import Mismatch

__all__ = ["ABSENT", "Mismatch", "Provider", "replace"]
