"""The accelerator's plans give the tables, notes, rejects and errors that the Python code gives.

`engine="ijson"` makes no index, so it takes every record through the Python code.
"""

import io
import json
import random
from contextlib import suppress

import pyarrow as pa
import pytest

from jsonvalue import ACCELERATED, JsonError, Provider, ReaderOptions, WriterOptions, convert
from jsonvalue.formats.arrow.converters import Column
from jsonvalue.formats.csv.encoder import CsvEncoder

TEXTS = [
    *("a", "two words", "Björn", "😀", "", " ", " a", "a ", "a\xa0", "\u2003a", "a\u3000", "\x1ca"),
    *("a,b", "a;b", "a\tb", "a|b", 'say "hi"', "a\nb", "a\r", "\0", "a\0", "\\", "a/b", "</b>"),
    *("=1", "+a", "-", "@a", "＝1", "−1", "'", "'=1", "''a", " =1", "[1]", "[a", "{}", "'[1]"),
    "—a",
    *("1", "0", "007", "1.5", "1,5", ".5", "1e5", "1E+5", "1 234", "1’234", "1a", "1-2", "9" * 30),
    *("true", "TRUE", "tRue", "False", "NaN", "Infinity", "-Infinity", "null", "nan", "inf"),
]
KINDS = {
    "text": [json.dumps(text, ensure_ascii=each) for text in TEXTS for each in (False, True)],
    "bool": ["true", "false"],
    "int": ["0", "-0", "7", "-12", str(2**63 - 1), str(-(2**63)), str(2**53 + 1)],
    "float": ["0.5", "12.50", "-0.0", "-0", "1e5", "1E-7", "3", "0.1234567890123456789", "1e22"],
    "date": ['"2024-02-29"', '"0001-01-01"', '"9999-12-31"', '"1969-12-31"', '"2100-03-01"'],
    "utc": ['"2024-01-02T03:04:05Z"', '"1900-01-02 03:04:05.5+00:00"', '"2000-02-29T23:59:59Z"'],
    "naive": ['"2024-01-02T03:04:05"', '"1969-12-31 23:59:59.999999"', '"2024-01-02T03:04"'],
}
ODD = [
    *("null", "[]", "{}", "NaN", "-Infinity", "1e400", "1e-400", str(2**64), "1.0", '"x"'),
    *(r'"\ud800"', r'"\ud83d\ude00"', r'"\\ud800"', r'"a\/b"', r'["\udc00", "\u00e9\/"]'),
    *('{"a":1,"a":2}', '{"b":null,"a":[NaN, 1.10]}', '[1,"a",null]', "[[[[[[1]]]]]]", "oops"),
    *('"2023-02-29"', '"2024-01-02T03:04:05+01:00"', '"2024-01-02T24:00:00Z"', '"0000-01-01"'),
    *('"2024-01-02T03:04:05.1234567Z"', '"2024-01-02T03:04:05-00:00"', '"2024-01-02T03:04:60Z"'),
]
KEYS = ['"a"', '"b"', '"c"', '"é"', r'"\u0061"', '"a.b"', '""', r'"q\""', '"long name"', '"=x"']
READERS = [{}, {}, {}, {"numbers": "decimal"}, {"duplicate_keys": "first"}, {"max_depth": 5}]
WRITERS = [
    *({}, {}, {"non_finite": "literal"}, {"non_finite": "null"}, {"newline": "\r\n"}),
    *({"sort_keys": True, "omit_null": True}, {"escape": "ascii"}, {"escape": "html"}),
]


def random_type(rng, depth=0):
    """Return a function that makes the JSON text of values of one type, with a few exceptions."""
    kind = rng.choice([*KINDS, "text", *["list", "map", "object"] * (depth < 3)])
    if depth == 0 and rng.random() < 0.9:
        kind = "object"
    inner = {
        key: random_type(rng, depth + 1)
        for key in rng.sample(KEYS, rng.randint(1, 5) if kind == "object" else kind not in KINDS)
    }
    odd, absent = rng.choice([0, 0, 0, 0.05]), rng.choice([0, 0.2])
    comma = rng.choice([",", ",", ", "])

    def make():
        if rng.random() < odd:
            return rng.choice(ODD)
        if depth and rng.random() < absent:
            return "null"
        if kind in KINDS:
            return rng.choice(KINDS[kind])
        (first, *_), size = inner.values(), rng.randrange(4)
        if kind == "list":
            return f"[{comma.join(first() for _ in range(size))}]"
        members = [(key, value) for key, value in inner.items() if rng.random() >= absent]
        if kind == "map":
            members = [(f'"{rng.randrange(1000, 1040)}"', first) for _ in range(size)]
        elif rng.random() < 0.2:
            rng.shuffle(members)
        return "{" + comma.join(f"{key}:{value()}" for key, value in members) + "}"

    return make


def random_job(seed):
    rng = random.Random(seed)
    make = random_type(rng)
    lines = [make() for _ in range(rng.choice([3, 40]))]
    options = {"writer": WriterOptions(**rng.choice(WRITERS)), "from_format": "jsonl"}
    if rng.random() < 0.3:
        with suppress(JsonError):
            options["provider"] = Provider.from_sample(f"[{','.join(lines[:10])}]")
    return rng, "\n".join([*lines, ""]).encode(), rng.choice(READERS), options


def outcome(data, engine, reader, rejecting, **options):
    out, rejects = io.BytesIO(), []

    def reject(error, raw):
        rejects.append((str(error), raw))

    options["reader"] = ReaderOptions(engine=engine, **reader)
    try:
        result = convert(data, out, on_error=reject if rejecting else None, **options)
    except JsonError as error:
        return type(error), str(error), rejects
    if options["to_format"] != "arrow":
        return out.getvalue(), result, rejects
    table = pa.ipc.open_file(out.getvalue()).read_all()
    table.validate(full=True)
    return table.schema.serialize(), repr(table.to_pylist()), result, rejects


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_csv_rows_are_those_of_the_python_code(first):
    for seed in range(first, first + 100):
        rng, data, reader, options = random_job(seed)
        options |= {
            "to_format": "csv",
            "delimiter": rng.choice([None, None, ";", "\t", "|", " "]),
            "formula_guard": rng.random() < 0.8,
        }
        expected = outcome(data, "ijson", reader, seed % 3, **options)
        assert outcome(data, "auto", reader, seed % 3, **options) == expected, seed


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_arrow_arrays_are_those_of_the_python_code(first):
    for seed in range(first, first + 100):
        _, data, reader, options = random_job(seed)
        options["to_format"] = "arrow"
        expected = outcome(data, "ijson", reader, seed % 3, **options)
        assert outcome(data, "auto", reader, seed % 3, **options) == expected, seed


@pytest.mark.skipif(not ACCELERATED, reason="the plans are the accelerator's")
@pytest.mark.parametrize("to_format", ["csv", "arrow"])
def test_real_records_need_no_trees(corpus, monkeypatch, to_format):
    statuses = json.loads((corpus / "twitter.json").read_bytes())["statuses"][:30]
    payloads = sorted((corpus / "webhooks/payloads").rglob("*.json"))[::20]
    for records in (statuses, [json.loads(path.read_bytes()) for path in payloads]):
        data = "".join(json.dumps(record) + "\n" for record in records).encode()
        options = {"from_format": "jsonl", "to_format": to_format}
        expected = outcome(data, "ijson", {}, False, **options)
        with monkeypatch.context() as patch:
            patch.delattr(CsvEncoder, "row")
            patch.delattr(Column, "convert")
            assert outcome(data, "auto", {}, False, **options) == expected
