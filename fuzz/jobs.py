"""Jobs for tables, inference and classes, whose results must not depend on the accelerator.

Each takes a number that picks its settings, and any bytes. It uses only the public API.
`python -m fuzz.jobs` is the process without the accelerator that `PlainProcess` compares with.
"""

import io
import os
import pickle
import subprocess
import sys
import warnings
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID

import jsonvalue as jv

KEYS = [*(f'"{key}"' for key in "abcdefgh"), '"type"', '"é"', '"\\u0061"', '"a.b"', '""', '"17"']
SCALARS = r"""
null true false 0 -0 1 -7 1.0 1.50 1e2 -0.0 0.1 0.00001 0.30000000000000004 1e400 NaN 2147483648
9007199254740993 9223372036854775807 -9223372036854775809 18446744073709551616 "" "x" "y" "007" "12"
"1.5" "true" "null" "=1" "a,b" "\"" "\n" "\r" "\t" "é" "\u00e9" "\ud83d\ude00" "\ud800" "\u0000"
"[1]" "{}" "2024-02-29" "2023-02-29" "0001-01-01" "10:30:00" "2024-01-15T10:30:00" "30E417"
"2024-01-15T10:30:00.5Z" "2024-01-15T10:30:00+01:00" "9999-12-31T23:59:59.999999999Z"
"123e4567-e89b-12d3-a456-426614174000"
""".split()  # noqa: SIM905


def json_lines(data):
    """Return valid records that the bytes choose, since mutated text is seldom JSON."""
    choices = iter(data)

    def members(count, depth):
        keys = [KEYS[next(choices, 0) % len(KEYS)] for _ in range(count)]
        return "{" + ",".join(f"{key}:{value(depth + 1)}" for key in keys) + "}"

    def value(depth):
        choice = next(choices, 0)
        if choice < 192 or depth > 6:
            return SCALARS[choice % len(SCALARS)]
        if choice < 224:
            return "[" + ",".join(value(depth + 1) for _ in range(choice % 4)) + "]"
        return members(choice % 4, depth)

    return "".join(members(choice % 5, 0) + "\n" for choice in choices).encode()


def picked(settings, bits):
    chosen = [setting for place, setting in enumerate(settings) if bits >> place & 1]
    return {name: value for setting in chosen for name, value in setting.items()}


def converted(data, from_format, to_format, **settings):
    out, rejects = io.BytesIO(), []
    if settings.pop("skips", False):
        settings["on_error"] = lambda error, raw: rejects.append((str(error), raw))
    result = jv.convert(data, out, from_format=from_format, to_format=to_format, **settings)
    return out.getvalue(), result, rejects


DECIMALS = jv.ReaderOptions(numbers="decimal")
FROM_CSV = (
    {"skips": True},
    {"delimiter": ","},
    {"delimiter": ";", "decimal_mark": ","},
    {"header": False},
    {"pad_rows": True},
    {"null": ["NA", "0"]},
    {"quoting": False},
    {"reader": DECIMALS},
)
TO_CSV = (
    {"skips": True},
    {"delimiter": ";"},
    {"formula_guard": False},
    {"excel": True},
    {"reader": DECIMALS},
    {"writer": jv.WriterOptions(non_finite="null")},
    {"writer": jv.WriterOptions(sort_keys=True, escape="ascii", non_finite="literal")},
)
TO_ARROW = (
    {"skips": True},
    {"infer_formats": False},
    {"reader": DECIMALS},
    {"hints": {"$": "map"}},
    {"sample": b'{"a":1,"b":[1.5],"c":{"a":"x"},"d":"2024-01-15","e":"2024-01-15T10:30:00Z"}'},
)
RESHAPING = (
    {"skips": True},
    {"where": "@.a || @.b[0] == 1"},
    {"explode": "a"},
    {"explode": ["b.a", "c"]},
    {"columns": ["a", "x=b.a", "y=b[0]"]},
    {"columns": ["b.a", "a.b"]},
    {"limit": 2},
)


def csv_reading(bits, data):
    return converted(data, "csv", "jsonl", **picked(FROM_CSV, bits))


def csv_writing(bits, data):
    written = converted(json_lines(data), "jsonl", "csv", **picked(TO_CSV, bits))
    return written, outcome("csv_reading", 0, written[0])


def arrow(bits, data):
    import pyarrow.ipc

    written, *rest = converted(json_lines(data), "jsonl", "arrow", **picked(TO_ARROW, bits))
    table = pyarrow.ipc.open_file(written).read_all()
    table.validate(full=True)
    literal = jv.WriterOptions(non_finite="literal")
    return str(table.schema), rest, converted(written, "arrow", "jsonl", writer=literal)


def reshaping(bits, data):
    literal = jv.WriterOptions(non_finite="literal")
    # A path that no record has is refused.
    text = json_lines(data) + b'{"a":{"b":1},"b":{"a":[1]},"c":[1]}\n{"b":[1]}\n'
    return converted(text, "jsonl", "jsonl", writer=literal, **picked(RESHAPING, bits))


def inference(bits, data):
    settings = picked(({"reader": DECIMALS}, {"infer_formats": False}, {"at": "$.*"}), bits)
    provider = jv.Provider.from_sample(json_lines(data), **settings)
    return provider.schema, provider.describe()


class Letter(Enum):
    X = "x"
    Y = "y"


class Entry(TypedDict):
    a: int
    b: NotRequired[list[str]]


@dataclass
class Left:
    type: Literal["x"]
    a: int = 0


@dataclass(frozen=True, slots=True)
class Right:
    type: Literal["y"]
    b: str | None = None


@dataclass
class Record:
    a: "int | list[Record] | None" = None
    b: list[float] = field(default_factory=list)
    c: Letter | None = None
    d: date | None = None
    e: datetime | None = None
    f: Decimal | None = None
    g: dict[str, UUID | None] = field(default_factory=dict)
    h: Any = None
    é: tuple[str, bool] | None = None


CLASSES = (Record, Left | Right, Entry, dict[str, list[int]], dict[int, str], dict[str, Record])


@cache
def codec_for(bits):
    reader = (None, DECIMALS, jv.ReaderOptions.WEB, jv.ReaderOptions(unknown_keys="error"))
    return jv.Codec(CLASSES[bits // 4 % len(CLASSES)], reader[bits % 4])


def classes(bits, data):
    codec, seen = codec_for(bits), []
    for line in json_lines(data).splitlines():
        try:
            seen.append(codec.decode(line))
            seen += codec.encode(seen[-1]), jv.serialize([seen[-1]])
        except jv.JsonError as error:
            seen.append(str(error))
    return seen


JOBS = {
    job.__name__: job for job in (csv_reading, csv_writing, arrow, reshaping, inference, classes)
}


def outcome(job, bits, data):
    """Return what a user sees, as text, so that NaN equals itself and 1 differs from 1.0."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return repr(JOBS[job](bits, data))
        except ValueError as error:
            if not type(error).__module__.startswith("jsonvalue"):
                raise
            return f"{type(error).__name__}: {error}"


class PlainProcess(subprocess.Popen):
    """Runs the same jobs without the accelerator, and without any sanitizer."""

    def __init__(self):
        environment = {**os.environ, "JSONVALUE_NO_SPEEDUPS": "1", "LD_PRELOAD": ""}
        super().__init__(
            [sys.executable, "-m", "fuzz.jobs"],
            cwd=Path(__file__).parent.parent,
            env=environment | {"PYTHONMALLOC": "pymalloc"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def check(self, job, bits, data):
        pickle.dump((job, bits, data), self.stdin)
        self.stdin.flush()
        try:
            found = outcome(job, bits, data)
        finally:
            expected = pickle.load(self.stdout)
        text = data if job == "csv_reading" else json_lines(data)
        assert found == expected, f"{job} {bits:08b} {text}\nin C:   {found}\nPython: {expected}"


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        try:
            answer = outcome(*request)
        except Exception as failure:
            answer = f"an unexpected {failure!r}"
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
