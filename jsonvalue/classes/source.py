"""Running generated source, so that tracebacks show its lines."""

from __future__ import annotations

import linecache
import weakref
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

_file_numbers = count(1)


class CodeNamespace:
    """The globals of a group of generated functions.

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
        """Return a new function, without adding it to the globals."""
        source = "\n".join([f"def function({parameters}):", *indented(body), ""])
        function = self._execute(name, source, {}, "function")
        function.__qualname__ = name
        function.__code__ = function.__code__.replace(co_name=name)
        return function

    def run(self, entry: str, source: str) -> Callable[..., Any]:
        """Define functions that call one another, and return the one named `entry`."""
        return self._execute(entry, source, self.names, entry)

    def _execute(
        self, title: str, source: str, defined: dict[str, Any], entry: str
    ) -> Callable[..., Any]:
        filename = f"<jsonvalue {title} {next(_file_numbers)}>"
        exec(compile(source, filename, "exec"), self.names, defined)
        function: Callable[..., Any] = defined[entry]
        linecache.cache[filename] = (0, None, source.splitlines(keepends=True), filename)
        weakref.finalize(function, linecache.cache.pop, filename, None).atexit = False
        return function


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
