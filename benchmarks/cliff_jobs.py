"""Jobs on unusual records, each of which can also be built on clean ones.

A builder takes the number of records and whether they are unusual. It runs its job once, and
checks the result against the standard library before anything is timed.
"""

import csv
import io
import json
import marshal
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq

from benchmarks import inputs
from benchmarks.harness import Contender, Prepared
from jsonvalue import WriterOptions, convert, deserialize_bytes, iter_records, serialize

Records = Callable[[int, bool], list[Any]]

_RUSSIAN = "Оставьте посылку у двери и позвоните, когда приедете. " * 4
_ENGLISH = ("Leave the parcel at the door and ring. " * 20)[: len(_RUSSIAN.encode())]
_NAN_LITERAL = WriterOptions(non_finite="literal")
_ASCII = WriterOptions(escape="ascii")


@dataclass(frozen=True)
class Job:
    run: Contender
    output_size: int = 1
    # Holds the input file for as long as the job lives.
    folder: TemporaryDirectory[str] | None = None


Builder = Callable[[int, bool], Job]


def _with_member(clean: object, unusual: object, every: int = 1) -> Records:
    """Orders with one more member, which is unusual in one record out of `every`."""

    def records(number: int, is_unusual: bool) -> list[Any]:
        return [
            order | {"extra": unusual if is_unusual and order["id"] % every == 0 else clean}
            for order in inputs.some_orders(number)
        ]

    return records


def _russian(number: int, is_unusual: bool) -> list[Any]:
    """Not orders: their accented names would need escapes on the clean side too."""
    return [{"id": n, "text": _RUSSIAN if is_unusual else _ENGLISH} for n in range(number)]


def _nested(number: int, is_unusual: bool) -> list[Any]:
    """The same orders inside 380 arrays, or inside 190."""
    value = inputs.some_orders(number)
    for _ in range(380 if is_unusual else 190):
        value = [value]
    return value


def _text(value: object, **settings: Any) -> bytes:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, **settings)
    # This spells a lone surrogate as its JSON escape.
    return text.encode(errors="backslashreplace")


def _check(found: object, expected: object) -> None:
    # As text, since NaN equals nothing and integer keys are read back as strings.
    assert _text(found) == _text(expected)


def _serializing(
    records: Records, options: WriterOptions | None = None, *, loaded: bool
) -> Builder:
    def build(number: int, is_unusual: bool) -> Job:
        value = records(number, is_unusual)
        # Fresh objects for each call, since a str keeps its UTF-8 once it is written.
        if loaded:
            prepare = partial(deserialize_bytes, _text(value))
        else:
            # Version 2 shares no objects, as with parsed records.
            prepare = partial(marshal.loads, marshal.dumps(value, 2))
        output = serialize(prepare(), options)
        _check(json.loads(output), value)
        return Job(Prepared(prepare, lambda v: serialize(v, options)), len(output.encode()))

    return build


def _convert_job(
    data: bytes, suffix: str, to_format: str, check: Callable[[bytes], None], **settings: Any
) -> Job:
    """In this process and to memory, so that neither start-up nor a disk hides a cliff."""
    folder = TemporaryDirectory()
    source = Path(folder.name, f"records.{suffix}")
    source.write_bytes(data)

    def run() -> io.BytesIO:
        out = io.BytesIO()
        convert(source, out, to_format=to_format, **settings)
        return out

    output = run().getvalue()
    check(output)
    return Job(run, len(output), folder)


def _parse(output: bytes, output_format: str) -> list[Any]:
    if output_format == "json":
        return json.loads(output)
    if output_format == "jsonl":
        return [json.loads(line) for line in output.splitlines()]
    if output_format == "csv":
        return list(csv.DictReader(io.StringIO(output.decode(), newline="")))
    return pq.read_table(io.BytesIO(output)).to_pylist()


def _converting(records: Records, to_format: str, writer: WriterOptions | None = None) -> Builder:
    def build(number: int, is_unusual: bool) -> Job:
        value = records(number, is_unusual)

        def check(output: bytes) -> None:
            _check(_parse(output, to_format), value)

        return _convert_job(_text(value), "json", to_format, check, writer=writer)

    return build


def _sorting_repeated_keys(number: int, is_unusual: bool) -> Job:
    data = _text(_with_member("paid", "paid")(number, is_unusual))
    if is_unusual:
        data = data.replace(b'"extra":', b'"status":')

    def check(output: bytes) -> None:
        assert _text(json.loads(output)) == _text(json.loads(data), sort_keys=True)

    return _convert_job(data, "json", "json", check, writer=WriterOptions(sort_keys=True))


def _skipping_bad_lines(to_format: str) -> Builder:
    def build(number: int, is_unusual: bool) -> Job:
        lines = {order["id"]: _text(order) for order in inputs.some_orders(number)}
        bad = range(50, number, 100) if is_unusual else ()
        for key in bad:
            lines[key] = lines[key][: len(lines[key]) // 2]

        def check(output: bytes) -> None:
            kept = [int(record["id"]) for record in _parse(output, to_format)]
            assert kept == [key for key in lines if key not in bad]

        data = b"\n".join(lines.values()) + b"\n"
        return _convert_job(data, "jsonl", to_format, check, on_error=lambda error, raw: None)

    return build


def _reading(records: Records, *, streamed: bool) -> Builder:
    def build(number: int, is_unusual: bool) -> Job:
        value = records(number, is_unusual)
        data = _text(value)

        def read() -> Any:
            if streamed:
                return iter_records(io.BytesIO(data), plain=True)
            return deserialize_bytes(data).to_python()

        _check(list(read()), value)
        return Job(lambda: deque(read(), 0))

    return build


_rare_nan = _with_member(1.5, math.nan, every=100)
_TO_SERIALIZE = {
    "380 levels against 190": (_nested, None),
    # A cost for each level shows most when there are few records to share it.
    "380 levels against 190, few records": (
        lambda number, is_unusual: _nested(number // 20, is_unusual),
        None,
    ),
    "a NaN in each record": (_with_member(1.5, math.nan), _NAN_LITERAL),
    "a 25-digit integer in each record": (_with_member(10**9, 10**24 + 7), None),
    '`escape="ascii"` on Russian text': (_russian, _ASCII),
}
_TO_READ = {
    "NaN in 1% of records": _rare_nan,
    "25-digit ids in 1% of records": _with_member(10**9, 10**24 + 7, every=100),
    "20 runs of 20 digits in a string in each record": _with_member(
        "abcdefghijklmnopqrst " * 20, "12345678901234567890 " * 20
    ),
}

WRITING: dict[str, Builder] = {
    **{
        f"`serialize` of {kind}, {case}": _serializing(records, options, loaded=loaded)
        for case, (records, options) in _TO_SERIALIZE.items()
        for kind, loaded in [("dicts", False), ("a loaded value", True)]
    },
    "`serialize` of dicts, an int-keyed dict in each record": _serializing(
        _with_member({"1": 5, "2": 7}, {1: 5, 2: 7}), loaded=False
    ),
}
CONVERTING: dict[str, Builder] = {
    "`convert --escape ascii` on Russian text": _converting(_russian, "jsonl", _ASCII),
    "`convert --sort-keys`, a repeated key in each record": _sorting_repeated_keys,
    "an array to JSON Lines, lone surrogates in 1% of records": _converting(
        _with_member("cut short", "cut \ud83e", every=100), "jsonl"
    ),
    "`convert --indent 4`, NaN in 1% of records": _converting(
        _rare_nan, "json", WriterOptions(indent=4, non_finite="literal")
    ),
    "1% of lines bad, to JSON Lines": _skipping_bad_lines("jsonl"),
}
TABLES: dict[str, Builder] = {
    "1% of lines bad, to CSV": _skipping_bad_lines("csv"),
    "1% of lines bad, to Parquet": _skipping_bad_lines("parquet"),
}
READING: dict[str, Builder] = {
    f"{way}, {case}": _reading(records, streamed=streamed)
    for case, records in _TO_READ.items()
    for way, streamed in [("`iter_records`", True), ("load and `to_python()`", False)]
}
