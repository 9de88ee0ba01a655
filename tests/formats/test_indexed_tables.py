"""Tables that are read through the index give what the Python code gives."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import ReaderOptions, convert

TEXTS = ["", "a", 'é"\n,', "=1", "007", "2024-05-06", "2024-05-06T07:08:09.5Z", "\x00\x7f☃"]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -5, 2**63, 0.1, 1e300, 3.0, *TEXTS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


def converted(data, source, target, engine="auto"):
    out, reader = io.BytesIO(), ReaderOptions(engine=engine)
    convert(data, out, from_format=source, to_format=target, reader=reader)
    return out.getvalue()


def assert_engines_agree(lines, source):
    table = converted(lines, "jsonl", source)
    for target in ("jsonl", "csv", "arrow"):
        fast, slow = (converted(table, source, target, engine) for engine in ("auto", "ijson"))
        if target == "arrow":
            fast, slow = (converted(each, "arrow", "jsonl", "ijson") for each in (fast, slow))
        assert fast == slow


@pytest.mark.parametrize("source", ["csv", "parquet"])
@settings(max_examples=60)
@given(st.lists(st.fixed_dictionaries({"a": VALUES, "b": VALUES}), min_size=1, max_size=3))
def test_generated_records(source, records):
    assert_engines_agree("".join(json.dumps(each) + "\n" for each in records).encode(), source)


@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_real_records(corpus, source):
    statuses = json.loads((corpus / "twitter.json").read_bytes())["statuses"]
    assert_engines_agree("".join(json.dumps(each) + "\n" for each in statuses).encode(), source)
