"""Options for reading and writing: frozen, hashable, and checked when made."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

# The most digits in a number, as in Python's default limit for converting an int to text.
MAX_DIGITS = 4300

Naming = Literal["camel", "pascal", "snake", "kebab"]
_NAMINGS = (None, *get_args(Naming))


@dataclass(frozen=True, kw_only=True)
class ReaderOptions:
    """How JSON is read. The defaults allow comments, NaN and the like; `STRICT` is RFC 8259."""

    STRICT: ClassVar[ReaderOptions]
    WEB: ClassVar[ReaderOptions]

    allow_comments: bool = True
    allow_trailing_commas: bool = True
    allow_nan: bool = True
    numbers: Literal["float", "decimal"] = "float"
    duplicate_keys: Literal["last", "first", "error"] = "last"
    encoding: str | None = None
    framing: Literal["auto", "lines", "values", "sse"] = "auto"
    max_depth: int = 1024
    max_record_bytes: int = 256 * 1024 * 1024
    buffer_size: int = 64 * 1024
    timeout: float = 30.0
    engine: Literal["auto", "ijson"] = "auto"
    naming: Naming | None = None
    case_insensitive: bool = False
    numbers_from_strings: bool = False
    truncate_times: bool = False
    unknown_keys: Literal["ignore", "error"] = "ignore"

    def __post_init__(self) -> None:
        _check_booleans(self, "allow_comments", "allow_trailing_commas", "allow_nan")
        _check_booleans(self, "case_insensitive", "numbers_from_strings", "truncate_times")
        _check_choice("naming", self.naming, *_NAMINGS)
        _check_choice("numbers", self.numbers, "float", "decimal")
        _check_choice("duplicate_keys", self.duplicate_keys, "last", "first", "error")
        _check_choice("unknown_keys", self.unknown_keys, "ignore", "error")
        _check_choice("framing", self.framing, "auto", "lines", "values", "sse")
        _check_choice("engine", self.engine, "auto", "ijson")
        _check_positive(self, "max_depth", "max_record_bytes", "buffer_size")
        if type(self.timeout) not in (int, float) or not 0 < self.timeout < 1e9:
            raise ValueError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")
        if self.encoding is not None:
            try:
                # Encoding a character also refuses codecs that are not for text, such as "hex".
                "a".encode(self.encoding, "replace")
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise ValueError(
                    f"encoding must be None or the name of a text codec, not {self.encoding!r}"
                ) from None

    def explain(self) -> str:
        """Say whether these options allow the fast path, and which fields add work."""
        from jsonvalue.reading.plan import read_plan

        return read_plan(self).explain()


@dataclass(frozen=True, kw_only=True)
class WriterOptions:
    """How JSON is written. The default is compact; `PRETTY` indents by two spaces."""

    PRETTY: ClassVar[WriterOptions]
    WEB: ClassVar[WriterOptions]

    indent: int | Literal["\t"] | None = None
    newline: Literal["\n", "\r\n"] = "\n"
    sort_keys: bool = False
    omit_null: bool = False
    final_newline: bool = False
    escape: Literal["minimal", "ascii", "html"] = "minimal"
    non_finite: Literal["error", "null", "literal"] = "error"
    naming: Naming | None = None
    default: Callable[[Any], Any] | None = None
    max_depth: int = 1024
    buffer_size: int = 64 * 1024
    flush_every: int | None = None

    def __post_init__(self) -> None:
        indent = self.indent
        if not (indent is None or indent == "\t" or (type(indent) is int and indent >= 0)):
            raise ValueError(f"indent must be None, a number of spaces or '\\t', not {indent!r}")
        _check_booleans(self, "sort_keys", "omit_null", "final_newline")
        _check_choice("newline", self.newline, "\n", "\r\n")
        _check_choice("escape", self.escape, "minimal", "ascii", "html")
        _check_choice("non_finite", self.non_finite, "error", "null", "literal")
        _check_choice("naming", self.naming, *_NAMINGS)
        _check_positive(self, "max_depth", "buffer_size")
        if self.flush_every is not None:
            _check_positive(self, "flush_every")
        if self.default is not None and not (
            callable(self.default) and isinstance(self.default, Hashable)
        ):
            raise ValueError(f"default must be None or a hashable function, not {self.default!r}")

    def explain(self) -> str:
        """Say whether these options allow the fast path, and which fields add work."""
        from jsonvalue.writing.plan import write_plan

        return write_plan(self).explain()


def _check_booleans(options: object, *names: str) -> None:
    for name in names:
        value = getattr(options, name)
        if value is not True and value is not False:
            raise ValueError(f"{name} must be True or False, not {value!r}")


def _check_positive(options: object, *names: str) -> None:
    for name in names:
        value = getattr(options, name)
        if type(value) is not int or value < 1:
            raise ValueError(f"{name} must be a whole number of 1 or more, not {value!r}")


def _check_choice(name: str, value: object, *choices: str | None) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


ReaderOptions.STRICT = ReaderOptions(
    allow_comments=False, allow_trailing_commas=False, allow_nan=False, encoding="utf-8"
)
ReaderOptions.WEB = ReaderOptions(naming="camel", case_insensitive=True, numbers_from_strings=True)
WriterOptions.PRETTY = WriterOptions(indent=2)
WriterOptions.WEB = WriterOptions(naming="camel")
