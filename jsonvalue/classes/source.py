"""Running generated source, so that tracebacks show its lines."""

from __future__ import annotations

import linecache
import weakref
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

_file_numbers = count(1)


class CodeNamespace:
    """The globals of a generated function.

    A user's value must reach the code through `constant` or `repr`, and never as raw text.
    """

    def __init__(self, **names: object) -> None:
        self.names: dict[str, Any] = names
        # By id. The value is kept too, so that no other object can reuse that id.
        self._named: dict[int, tuple[str, object]] = {}
        self._numbers = count(1)

    def constant(self, value: object, stem: str) -> str:
        """Return the name by which generated code can reach `value`."""
        if id(value) not in self._named:
            name = f"{stem}_{next(self._numbers)}"
            self.names[name] = value
            self._named[id(value)] = name, value
        return self._named[id(value)][0]

    def define(self, name: str, parameters: str, body: Iterable[str]) -> Callable[..., Any]:
        """Return a new function. `name` may be qualified, as `Order.__init__` is."""
        source = "\n".join([f"def {name.rpartition('.')[2]}({parameters}):", *indented(body), ""])
        filename = f"<jsonvalue {name} {next(_file_numbers)}>"
        defined: dict[str, Callable[..., Any]] = {}
        exec(compile(source, filename, "exec"), self.names, defined)
        (function,) = defined.values()
        function.__qualname__ = name
        linecache.cache[filename] = (0, None, source.splitlines(keepends=True), filename)
        weakref.finalize(function, linecache.cache.pop, filename, None).atexit = False
        return function


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
