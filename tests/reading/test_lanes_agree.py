import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.lanes import JOBS, check_lanes
from jsonvalue import (
    JsonError,
    ReaderOptions,
    WriterOptions,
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
    "-0",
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
]
PATHS = [None, None, "$", "a", "[*]", "[*].a", "[*][*]", "[1]", "a.b"]


@st.composite
def texts(draw):
    rng = draw(st.randoms(use_true_random=True))
    gaps = rng.choice([[""], ["", " ", "\r\n  "], ["", "", "", '/* ",] */', "// [\n"]])

    def value(depth):
        if depth == 0 or rng.random() < 0.25:
            return rng.choice([*SPELLINGS, *map(json.dumps, DECOYS)])
        items = [rng.choice(gaps) + value(depth - 1) for _ in range(rng.randrange(5))]
        comma = "," if items and rng.random() < 0.05 else ""
        if rng.random() < 0.5:
            return f"[{','.join(items)}{comma}]"
        members = [f"{json.dumps(rng.choice(DECOYS[:6]))}:{item}" for item in items]
        return f"{{{','.join(members)}{comma}}}"

    joint = rng.choice(["\n", "\r\n\n", " ", "", "\n\x1e"])
    data = joint.join(value(3) for _ in range(rng.choice([1, 1, 4]))).encode()
    if rng.random() < 0.4:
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


@settings(max_examples=1000)
@given(st.sampled_from(JOBS), texts(), st.integers(1, 64), st.sampled_from(PATHS), readers, writers)
def test_every_lane_and_chunk_size_gives_the_same_result(job, data, size, at, reader, writer):
    check_lanes(job, data, size, at, reader, writer)


@pytest.mark.parametrize("framing", ["document", "lines"])
@pytest.mark.parametrize("ending", ["", "[*]", ".c", "[0]"])
@pytest.mark.parametrize("read", [iter_records, iter_entries])
def test_a_path_through_many_members_gives_the_same_on_every_lane(read, ending, framing):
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
