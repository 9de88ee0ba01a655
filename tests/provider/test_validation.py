import gc
import json
import pickle
import subprocess
import sys
from decimal import Decimal
from functools import partial
from typing import Literal

import pytest

from jsonvalue import JsonValue, Mismatch, Provider, ReaderOptions, ShapeError, deserialize


def test_validate_returns_every_mismatch_and_all_drift(infer):
    provider = infer('{"id":1,"rows":[{"n":1,"tag":"a"},{"n":2}]}')
    assert provider.validate('{"rows":[{"n":"1","tag":null},3,{"n":1,"new":[]}]}') == [
        Mismatch("$.id", "missing", "an integer", 'no such key (the object has the key "rows")'),
        Mismatch("$.rows[0].n", "type", "an integer", 'the string "1"'),
        Mismatch("$.rows[0].tag", "drift", "a string", "null"),
        Mismatch("$.rows[1]", "type", "an object (Row)", "the number 3"),
        Mismatch("$.rows[2].new", "drift", "no such key", "an empty array"),
    ]


def test_drift_passes_a_validating_load_and_a_mismatch_does_not(infer):
    provider = infer('{"a":{"n":1}}')
    assert provider.load('{"a":{"n":1,"new":2}}', validate=True).a.n == 1
    with pytest.raises(ShapeError, match=r"\$\.a\.n"):
        provider.load('{"a":{"n":null}}', validate=True)


def test_an_unseen_tag_is_drift(events):
    data = events.sample().json_value.set("type", "logout").remove("url").remove("referrer")
    (drift,) = events.validate(data)
    assert (drift.path, drift.kind, drift.actual) == ("$.type", "drift", 'the string "logout"')


def test_optional_all_accepts_the_nulls_and_gaps_of_a_second_page():
    provider = Provider.from_sample('{"a":1,"b":{"c":"x"}}', optional="all")
    assert provider.validate('{"a":null,"b":{}}') == []
    assert provider.load('{"a":null}').b is None


def test_a_tuple_of_another_length_is_a_mismatch():
    (found,) = Provider.from_sample('[{"page":1},[1]]').validate('[{"page":1}]')
    assert str(found) == "type: expected an array of 2, found an array of 1 at $"


def test_a_mismatch_is_found_at_any_depth_that_the_reader_takes():
    provider = Provider.from_sample('{"id":1,"kids":[{"id":2,"kids":[]}]}')
    (found,) = provider.validate('{"id":0,"kids":[' * 510 + "null" + "]}" * 510)
    assert found.path == "$" + ".kids[0]" * 510


def test_a_value_where_the_samples_had_none_is_drift(infer):
    sample = {"next": None, "tags": [], "gaps": [None], "rows": [{"a": None}], "free": None}
    provider = infer(sample, hints={"free": JsonValue})
    assert provider.validate(sample | {"free": 1}) == []
    data = {"next": "abc", "tags": [1, 2], "gaps": [None, {}], "rows": [{"a": 0}], "free": 1}
    found = provider.validate(data)
    assert [one.path for one in found] == ["$.next", "$.tags[0]", "$.gaps[1]", "$.rows[0].a"]
    assert str(found[0]) == (
        'drift: expected no value, as in the samples, found the string "abc" at $.next'
    )
    assert provider.load(data, validate=True).next == "abc"


def test_a_hinted_value_is_no_drift_though_another_provider_has_equal_types():
    plain = Provider.from_sample({"a": None})
    hinted = Provider.from_sample({"a": None}, hints={"a": JsonValue})
    assert (len(plain.validate({"a": 1})), hinted.validate({"a": 1})) == (1, [])


def test_a_provider_reads_a_tiny_fraction_beside_a_wide_integer(infer):
    sample = '{"a":1e-400,"b":[1.5,123456789012345678901234567890]}'
    provider = infer(sample)
    assert (provider.validate(sample), provider.load(sample, validate=True).a) == ([], 0.0)


def test_unknown_keys_can_be_refused(infer):
    provider = infer({"id": 1, "rows": [{"n": 1}]}, reader=ReaderOptions(unknown_keys="error"))
    good, bad = b'{"id":1,"rows":[{"n":2}]}', b'{"id":1,"rows":[{"n":2,"admin":true}]}'
    assert provider.load(good).rows[0].n == 2
    for read in (
        provider.load,
        provider.load_file,
        pickle.loads(pickle.dumps(provider)).load,
        lambda data: provider.load(json.loads(data)),
        lambda data: list(provider.stream(data, "rows")),
    ):
        with pytest.raises(ShapeError, match=r"no such key, found true at \$\.rows\[0\]\.admin; "):
            read(bad)
    assert [(one.kind, one.path) for one in provider.validate(bad)] == [
        ("invalid", "$.rows[0].admin")
    ]
    rejected = []
    kept = list(provider.stream(bad + b"\n" + good, on_error=lambda _, raw: rejected.append(raw)))
    assert (len(kept), rejected) == (1, [bad])


KINDS = {
    "int": (1, None),
    "float": (0.5, None),
    "decimal": (0.5, Decimal),
    "quoted": ("1", int),
    "epoch": (1, "epoch_s"),
    "datetime": ("2024-01-01T00:00:00Z", None),
    "uuid": ("0a1b2c3d-0000-4000-8000-00000000000f", None),
    "choice": ("a", Literal["a", "b"]),
    "empty": (1, "empty_is_null"),
    "embedded": ('{"n":1}', "embedded"),
    "tuple": ([1, "a"], tuple),
    "union": ([1, "a", [0.5]], None),
    "tagged": ([{"k": 1, "n": 1}, {"k": 2, "m": 1}], None),
    "recursive": ({"n": 1, "v": {"n": 1, "v": {"n": 1, "v": None}}}, None),
    "odd key": ({'"': 1}, None),
}
TEXTS = r"""
    1 3.0 1e20 1e400 1e-400 0.5 1.0000001 true null NaN "" "1" "a" "\ud800" {} [] [1,"a"] [1] [1,1]
    [[0.5]] [[1e400]] "{\"n\":1}" "{\"n\":[]}" "2024-01-01T00:00:00Z" "2024-01-01t00:00:00z"
    "2024-02-30T00:00:00Z" "2024-01-01T00:00:00.1234567Z" "0a1b2c3d00004000800000000000000f"
    [{"k":1,"n":1}] [{"k":1,"n":"1"}] [{"k":true,"n":1}] [{"k":1.0}] [{"k":3}] [{"n":1}] {"\"":1}
    [{"k":2,"k":1,"m":1}] {"n":"1","n":1,"v":null} {"n":1,"\u006e":"1","v":null} {"\"":"1"}
    {"n":1,"v":{"n":1,"v":{"n":1,"v":{"n":1,"v":null}}}}
    {"n":1,"v":{"n":1,"v":{"n":1,"v":{"n":"1","v":null}}}}
"""


@pytest.mark.parametrize("numbers", ["float", "decimal"])
@pytest.mark.parametrize("kind", KINDS)
def test_validation_passes_exactly_what_can_be_read(read_all, kind, numbers):
    """msgspec makes the first check, and by itself would take more spellings than views do."""
    sample, hint = KINDS[kind]
    hints = {"x": hint} if hint else {"x[*]": "tag:k"} if kind == "tagged" else None
    provider = Provider.from_sample(
        {"x": sample}, hints=hints, reader=ReaderOptions(numbers=numbers)
    )

    def passes(action, text):
        try:
            action(text)
        except ShapeError:
            return False
        return True

    outcomes = set()
    for text in (f'{{"x":{text}}}' for text in [*TEXTS.split(), json.dumps(sample)]):
        reads = passes(lambda text: read_all(provider.schema, provider.load(text)), text)
        assert passes(partial(provider.load, validate=True), text) == reads, text
        assert all(one.kind == "drift" for one in provider.validate(text)) == reads, text
        outcomes.add(reads)
    assert outcomes == {True, False}


@pytest.mark.parametrize("target", ["views", "msgspec"])
def test_deep_data_is_checked_on_a_small_stack(target, tmp_path):
    provider = Provider.from_sample('{"any":null,"kids":[{"any":null,"kids":[]}]}')
    (tmp_path / "deep.py").write_text(provider.to_python(target))
    script = """if True:
        import contextlib, threading, deep, jsonvalue

        def check():
            for levels in (195, 495):
                for text in (
                    '{"any":null,"kids":[' * levels + "]}" * levels,
                    '{"kids":[],"any":' + "[[" * levels + "]]" * levels + "}",
                ):
                    with contextlib.suppress(jsonvalue.LimitError):
                        deep.load(text, validate=True)
            print("done")

        threading.stack_size(256 * 1024)
        threading.Thread(target=check).start()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"done"), done.stderr


def test_plain_data_is_loaded_with_every_digit_and_is_copied():
    provider = Provider.from_sample({"rows": [{"n": 1}]})
    data = {"rows": [{"n": 1}], "more": [0.1, 2**70]}
    exact = deserialize("[0.10000000000000000001]", ReaderOptions(numbers="decimal"))
    for extra in (0.1, 2**70, Decimal("0.10000000000000000001"), exact):
        assert provider.load(data | {"more": extra})["more"] == extra
    view = provider.load(data | {"more": None})
    data["rows"][0]["n"] = 2
    assert view.rows[0].n == 1


def test_validation_knows_the_calendar():
    provider = Provider.from_sample({"at": "2024-01-01T00:00:00Z"})
    days = [
        f"2023-{month:02}-{day:02}" for month in range(14) for day in (0, 1, 28, 29, 30, 31, 32)
    ]
    days += [f"{year:04}-02-29" for year in (0, 4, 1900, 2100, 2400, *range(1996, 2026))]
    times = ["24:00", "00:60", "00:00:60", "00:00:00+23:59", "00:00:00-24", "00:00Z\n", "0٠:00"]
    for text in [*(f"{day}T00:00" for day in days), *(f"2024-01-01T{time}" for time in times)]:
        try:
            reads = bool(provider.load({"at": text}).at)
        except ShapeError:
            reads = False
        assert (provider.validate({"at": text}) == []) == reads, text


def test_a_union_of_a_scalar_and_a_collection_is_checked_and_freed():
    for scalar in (0.5, "2024-01-01"):
        for collection in ([0.5], [1, []], {"n": 1}):
            provider = Provider.from_sample({"v": scalar}, {"v": collection})
            assert provider.load({"v": scalar}, validate=True).v
            assert provider.validate({"v": collection}) == []
            assert [one.kind for one in provider.validate({"v": True})] == ["type"]
    del provider
    gc.collect()
