"""Private modules that are gone, but that stored pickles still name.

A pickle holds the module and the name of each class or function in it. Where the module is still
there, it keeps the old name itself.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

# For each old module, where each of its pickled names is now.
_MOVED: dict[str, dict[str, str]] = {
    "jsonvalue.formats.job": {"ConvertResult": "jsonvalue.pipeline.convert.ConvertResult"},
    "jsonvalue.provider.building": {
        "Absent": "jsonvalue.value.absent.Absent",
        "replace": "jsonvalue.provider.replacing.replace",
    },
    "jsonvalue.provider.construct": {
        "Absent": "jsonvalue.value.absent.Absent",
        "replace": "jsonvalue.provider.replacing.replace",
    },
    "jsonvalue.provider.keeping": {
        "Kept": "jsonvalue.provider.settings.KeptSample",
        "_read": "jsonvalue.provider.settings._read",
    },
    "jsonvalue.schema.evidence": {"Evidence": "jsonvalue.schema.infer.evidence.Evidence"},
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _MOVED[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = _MOVED[self.__name__][name].rpartition(".")
        return getattr(import_module(module), new_name)


def register_old_modules() -> None:
    sys.modules.update({name: _OldModule(name) for name in _MOVED})
