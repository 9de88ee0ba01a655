"""The C scan, the Python scan and ijson agree with each other, and with stdlib json."""

import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz import judge
from fuzz.agreement import JOBS, check_readers_agree, python_scan
from jsonvalue import (
    JsonError,
    ReaderOptions,
    WriterOptions,
    convert,
    deserialize,
    deserialize_stream,
    iter_entries,
    iter_records,
)

DECOYS = [
    "a",
    "b",
    "",
    "é",
    '},{"a":',
    "]",
    "[{",
    "// x",
    "/* ",
    "*/",
    "\\",
    ",]",
    "1" * 25,
    "NaN",
    '":null',
]
SPELLINGS = [
    '"\\ud800"',
    '"\\u003a"',
    '"\\u0061"',
    '"\\ud83d\\ude00\\/\\u001f\\u007f"',
    '"<\u2028é😀\\n"',
    "-0",
    "-0.0",
    "0.00001",
    "1e2",
    "1e-400",
    "0.1234567890123456789",
    "100000000000000000.0",
    "-Infinity",
    "2.50",
    "1E400",
    "18446744073709551617",
    "-9223372036854775809",
    "1234567890123456789",
    "NaN",
    "true",
    "null",
]
DAMAGE = [
    b"",
    b",",
    b"]",
    b"}",
    b'"',
    b"\\",
    b"/*",
    b"//",
    b"\xff",
    b"\x0c",
    b"\n",
    b"[",
    b":",
    b"x",
    b"\x1e",
    b"\x00",
    b"0",
    b"-",
    b".",
    b"e",
    b"\xed\xa0\x80",
]
KEYS = [*map(json.dumps, DECOYS[:6]), '"é"', '"\\u0061"', '"\\ud800"', '"\\uffff"', '"😀"']
PATHS = [None, None, "$", "a", "[*]", "[*].a", "[*][*]", "[1]", "a.b"]


@st.composite
def texts(draw, counts=(1, 1, 4), damage=0.4, lenient=True):
    """Each holds one of `counts` values. `lenient` adds comments and trailing commas."""
    rng = draw(st.randoms(use_true_random=True))
    comments = ["", "", "", '/* ",] */', "// [\n"] if lenient else [""]
    gaps = rng.choice([[""], ["", " ", "\r\n  "], comments])

    def value(depth):
        if depth == 0 or rng.random() < 0.25:
            return rng.choice([*SPELLINGS, *map(json.dumps, DECOYS)])
        items = [rng.choice(gaps) + value(depth - 1) for _ in range(rng.randrange(5))]
        comma = "," if lenient and items and rng.random() < 0.05 else ""
        if rng.random() < 0.5:
            return f"[{','.join(items)}{comma}]"
        members = [f"{rng.choice(KEYS)}:{item}" for item in items]
        return f"{{{','.join(members)}{comma}}}"

    joint = rng.choice(["\n", "\r\n\n", " ", "", "\n\x1e"])
    data = joint.join(value(3) for _ in range(rng.choice(counts))).encode()
    if rng.random() < damage:
        at = rng.randrange(len(data))
        data = data[:at] + rng.choice(DAMAGE) + data[at + rng.choice([0, 1, len(data)]) :]
    return data


readers = st.fixed_dictionaries(
    {},
    optional={
        "allow_comments": st.booleans(),
        "allow_trailing_commas": st.booleans(),
        "allow_nan": st.booleans(),
        "numbers": st.just("decimal"),
        "duplicate_keys": st.sampled_from(["last", "first", "error"]),
        "framing": st.sampled_from(["auto", "lines", "values"]),
        "max_depth": st.sampled_from([2, 3, 50, 2000]),
        "max_record_bytes": st.sampled_from([30, 100, 10_000]),
    },
).map(lambda fields: ReaderOptions(**fields))
writers = st.builds(
    WriterOptions,
    indent=st.sampled_from([None, 0, 2, "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    sort_keys=st.booleans(),
    omit_null=st.booleans(),
    escape=st.sampled_from(["minimal", "ascii", "html"]),
    non_finite=st.sampled_from(["error", "null", "literal"]),
    final_newline=st.booleans(),
)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
strings = st.text() | st.sampled_from(DECOYS)
values = st.recursive(
    scalars | strings,
    lambda inner: st.lists(inner) | st.dictionaries(strings, inner),
    max_leaves=20,
)


@settings(max_examples=800)
@given(st.sampled_from(JOBS), texts(), st.integers(1, 64), st.sampled_from(PATHS), readers, writers)
def test_every_reader_and_chunk_size_gives_the_same_result(job, data, size, at, reader, writer):
    check_readers_agree(job, data, size, at, reader, writer)


@settings(max_examples=200)
@given(texts(damage=0.6, lenient=False), st.integers(1, 64), readers)
def test_every_reader_takes_just_what_stdlib_json_takes(data, size, reader):
    def check(options):
        judge.check_document(data, options)
        judge.check_array_stream(b"[%b]" % data.replace(b"\n", b" "), size, options)
        judge.check_lines(data, size, options)

    check(reader)
    check(replace(reader, engine="ijson"))
    with python_scan():
        check(reader)


@settings(max_examples=500)
@given(
    texts(counts=[1], damage=0, lenient=False),
    st.sampled_from(["float", "decimal"]),
    writers,
    st.sampled_from([1, 30, 65536]),
    st.sampled_from([2, 1024, 1024]),
)
def test_a_loaded_value_is_written_as_its_python_tree_is(data, numbers, writer, size, depth):
    node, tree = judge.check_document(data, ReaderOptions(numbers=numbers))
    judge.check_writing(node, tree, replace(writer, buffer_size=size, max_depth=depth))


@pytest.mark.parametrize("numbers", ["float", "decimal"])
@given(rng=st.randoms(use_true_random=True))
def test_a_loaded_number_is_respelled_as_its_python_value_is(numbers, rng):
    def digits():
        return str(rng.randrange(10 ** rng.choice([1, 3, 7, 8, 14, 15, 16, 19, 20])))

    def number():
        fraction = f".{'0' * rng.randrange(7)}{digits()}{'0' * rng.randrange(3)}"
        exponent = f"{rng.choice(['e', 'E+', 'e-'])}{rng.choice([0, 5, 16, 99, 308, 324])}"
        parts = ["", "-"], ["0", digits()], ["", fraction, fraction], ["", "", exponent]
        return "".join(map(rng.choice, parts))

    # One wide number changes how the others in its document are read, so there are only a few.
    data = f"[{','.join(number() for _ in range(rng.choice([1, 3, 40])))}]".encode()
    node, tree = judge.check_document(data, ReaderOptions(numbers=numbers))
    judge.check_writing(node, tree, WriterOptions())


@pytest.mark.parametrize("framing", ["document", "lines"])
@pytest.mark.parametrize("ending", ["", "[*]", ".c", "[0]"])
@pytest.mark.parametrize("read", [iter_records, iter_entries])
def test_a_path_through_many_members_gives_the_same_with_every_reader(read, ending, framing):
    others = [] if read is iter_entries else ["[1,2]", "[]", "null", '"b"', "[[4]]"]
    inner = ['{"c":{"d":3}}', *others]
    members = [f'{{"a":{{"b":{value}}},"z":0}}' for value in inner] + ['{"a":[1]}', '"a"', "{}"]
    members = [*members * 500, '{"a":{"b":[5],"b":[6]}}', '{"a":{"b":{"c":7}},"z":8}']
    # The long string closes the envelope, which is when members are no longer kept.
    text, at = f'{{"x":"{"x" * 2**20}","rows":[{",".join(members)}]}}', "$.rows[*].a.b"
    if framing == "lines":
        text, at = "\n".join(members), "$.a.b"

    def outcome(engine):
        found = []
        try:
            records = read(
                text.encode(), at + ending, ReaderOptions(engine=engine, buffer_size=999)
            )
            for record in records:
                node = record[1] if read is iter_entries else record
                # Only an error shows where a node came from.
                with pytest.raises(JsonError) as caught:
                    node.as_uuid()
                found.append((record, caught.value.path))
            return found, records.envelope
        except JsonError as error:
            return found, str(error)

    assert outcome("auto") == outcome("ijson")


@given(st.lists(values, max_size=5), st.sampled_from([None, 2]), st.booleans(), st.integers(1, 64))
def test_stdlib_json_agrees(rows, indent, ensure_ascii, size):
    text = json.dumps(rows, indent=indent, ensure_ascii=ensure_ascii)
    options = ReaderOptions(buffer_size=size)
    assert repr(deserialize(text).to_python()) == repr(rows)
    assert repr(deserialize_stream(text.encode(), options).to_python()) == repr(rows)
    assert repr(list(iter_records(text.encode(), None, options, plain=True))) == repr(rows)


@pytest.mark.parametrize("size", [1, 20, 1000])
@pytest.mark.parametrize("engine", ["auto", "ijson"])
def test_omitting_a_null_does_not_bring_back_an_earlier_value(engine, size):
    line = b'{"admin":true,"n":null,"m":{"a":1,"a":null},"\\u0061dmin":null,"n":1.50}\n'
    out, reader = io.BytesIO(), ReaderOptions(engine=engine, buffer_size=size)
    convert(line * 3, out, to_format="jsonl", reader=reader, writer=WriterOptions(omit_null=True))
    assert out.getvalue() == b'{"n":1.50,"m":{}}\n' * 3
