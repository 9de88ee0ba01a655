"""Typed access to JSON: providers, their views, validation and code generation.

Start at `core.Provider`. It has a `binding`, which makes the classes for its schema.

- `views`: the base classes of typed objects, arrays and mappings. `accessors` read their fields.
- `constructors` build them. `replacing` has `replace`, and both check values by `encoding`.
- `predicates`: a fast test of whether data fits a type. `validation` reports where it does not.
- `messages`: the text of errors.
- `settings`: a provider's reader options and first sample.
- `codegen/`: writes typed modules. They import `v1`, and the msgspec target runs on `structs`.
"""

from jsonvalue.provider.core import Provider
from jsonvalue.provider.replacing import replace
from jsonvalue.provider.validation import Mismatch

__all__ = ["Mismatch", "Provider", "replace"]
