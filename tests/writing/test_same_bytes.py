"""Every function and code path gives the same bytes, and stdlib json agrees with them."""

import asyncio
import dataclasses
import io
import json
import re
from collections import OrderedDict
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import (
    JsonValue,
    LimitError,
    RecordWriter,
    WriteError,
    WriterOptions,
    aiter_chunks,
    aserialize_stream,
    deserialize_bytes,
    iter_chunks,
    serialize,
    serialize_bytes,
    serialize_lines,
    serialize_stream,
)

PIECES = [
    *"\"\\,:[]{} \t\n\r\0\x7f<>&'a/é\u2028\u2029😀\ud83e",
    *['":null', ":null", "null", "},{", "\\u0041", "/* */", "1" * 30],
]
texts = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
exact_scalars = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | texts


def documents(scalars):
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=5),
        max_leaves=25,
    )


values = documents(exact_scalars | st.floats() | st.decimals(allow_nan=False, places=2))
all_options = st.builds(
    WriterOptions,
    indent=st.sampled_from([None, None, 0, 1, 2, 4, "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    sort_keys=st.booleans(),
    omit_null=st.booleans(),
    final_newline=st.booleans(),
    escape=st.sampled_from(["minimal", "ascii", "html"]),
    non_finite=st.sampled_from(["error", "null", "literal"]),
    default=st.just(lambda box: box.content),
    max_depth=st.sampled_from([1024, 1024, 1024, 300, 3, 1]),
    buffer_size=st.sampled_from([1, 30, 200, 65536]),
    flush_every=st.sampled_from([None, 1, 3]),
)


class Box:
    def __init__(self, content):
        self.content = content


async def arriving(items):
    for item in items:
        yield item


def disguised(value, rng, arrays=(list, tuple, iter)):
    """The same JSON, made of other Python types."""
    if rng.random() < 0.1:
        return JsonValue.of(value)
    if type(value) is list:
        value = rng.choice(arrays)([disguised(item, rng, arrays) for item in value])
    elif type(value) is dict:
        members = {key: disguised(item, rng, arrays) for key, item in value.items()}
        value = rng.choice([dict, dict, OrderedDict])(members)
    return Box(value) if rng.random() < 0.1 else value


def outcome(write):
    try:
        return write()
    except (WriteError, LimitError) as error:
        return type(error), error.path


def written(write, out=None):
    out = io.BytesIO() if out is None else out
    count = write(out)
    data = out.getvalue()
    data = data.encode() if isinstance(data, str) else data
    assert count in (None, len(data))
    return data


async def joined(chunks):
    return b"".join([chunk async for chunk in chunks])


def one_by_one(out, records, options, lines=False):
    with RecordWriter(out, options, lines=lines) as writer:
        for record in records:
            writer.write(record)


@settings(max_examples=300)
@given(values, all_options, st.randoms(use_true_random=True))
def test_all_variants_agree(value, options, rng):
    def mixed(*more):
        return disguised(value, rng, (list, tuple, iter, *more))

    tree = JsonValue.of(value)
    variants = [
        lambda: serialize(value, options).encode(),
        lambda: serialize(tree, options).encode(),
        lambda: serialize_bytes(mixed(), options),
        lambda: b"".join(iter_chunks(tree, options)),
        lambda: b"".join(iter_chunks(value, options)),
        lambda: written(lambda out: serialize_stream(out, mixed(), options)),
        lambda: written(lambda out: serialize_stream(out, tree, options), io.StringIO(newline="")),
        lambda: asyncio.run(joined(aiter_chunks(mixed(arriving), options))),
        lambda: written(lambda out: asyncio.run(aserialize_stream(out, mixed(arriving), options))),
    ]
    expected = outcome(lambda: serialize_bytes(value, replace(options, buffer_size=65536)))
    assert [outcome(variant) for variant in variants] == [expected] * len(variants)


@settings(max_examples=120)
@given(st.lists(values, max_size=4), st.sampled_from([1, 1, 40]), all_options)
def test_records_agree_with_the_array(records, repeats, options):
    records *= repeats
    tree = JsonValue.of(records)
    variants = [
        lambda: serialize_bytes(iter(records), options),
        lambda: serialize_bytes(iter(tree), options),
        lambda: b"".join(iter_chunks(tree, options)),
        lambda: b"".join(iter_chunks(records, options)),
        lambda: written(lambda out: one_by_one(out, records, options)),
        lambda: written(lambda out: one_by_one(out, tree, options)),
    ]
    expected = outcome(lambda: serialize_bytes(records, options))
    assert [outcome(variant) for variant in variants] == [expected] * len(variants)


@given(st.lists(values, max_size=4), all_options)
def test_each_line_is_the_compact_record(records, options):
    options = replace(options, max_depth=1024, non_finite="literal")
    line = replace(options, indent=None, final_newline=True)
    expected = b"".join(serialize_bytes(record, line) for record in records)
    assert written(lambda out: serialize_lines(out, records, options)) == expected
    assert written(lambda out: serialize_lines(out, JsonValue.of(records), options)) == expected
    assert written(lambda out: one_by_one(out, records, options, lines=True)) == expected


def without_nulls(value):
    if type(value) is dict:
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if type(value) is list else value


@settings(max_examples=300)
@given(documents(exact_scalars | st.sampled_from([0.5, float("nan"), -float("inf")])), all_options)
def test_stdlib_json_writes_the_same_text(value, options):
    options = replace(options, max_depth=1024, non_finite="literal")
    text = json.dumps(
        without_nulls(value) if options.omit_null else value,
        indent=options.indent,
        separators=(",", ":" if options.indent is None else ": "),
        sort_keys=options.sort_keys,
        ensure_ascii=options.escape == "ascii",
    )
    escaped = "[\ud800-\udfff<>&'\u2028\u2029]" if options.escape == "html" else "[\ud800-\udfff]"
    text = re.sub(escaped, lambda match: f"\\u{ord(match[0]):04x}", text)
    text = (text + "\n" * options.final_newline).replace("\n", options.newline)
    assert serialize(value, options) == text
    assert b"".join(iter_chunks(value, options)).decode() == text


@given(documents(exact_scalars | st.floats(allow_nan=False, allow_infinity=False)))
def test_stdlib_json_reads_the_value_back(value):
    assert repr(json.loads(serialize(value))) == repr(value)


@given(st.floats(), st.integers(0, 600))
def test_no_non_finite_float_slips_through_a_stream(number, padding):
    @dataclasses.dataclass
    class Reading:
        _level: float

    for record in ({"pad": "x" * padding, "_level": number}, Reading(number)):
        result = outcome(lambda record=record: serialize(iter([0, record])))
        if Decimal(number).is_finite():
            assert json.loads(result)[1]["_level"] == number
        else:
            assert result == (WriteError, "$[1]._level")


@pytest.mark.parametrize("name", ["twitter", "canada", "citm_catalog", "stripe-openapi"])
def test_real_documents_stream_as_they_are_written_whole(corpus, name):
    data = (corpus / f"{name}.json").read_bytes()
    tree = deserialize_bytes(data)
    for options in (None, WriterOptions(indent=2, sort_keys=True)):
        whole = serialize_bytes(tree, options)
        assert b"".join(iter_chunks(tree, options)) == whole
        assert serialize_bytes(tree.to_python(), options) == whole
    assert json.loads(whole) == json.loads(data)
