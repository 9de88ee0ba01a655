"""A generated Struct is written as its `json_value` is, whichever path takes it."""

import sys
import types
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import msgspec
import pytest

from jsonvalue import Codec, JsonError, Provider, WriterOptions, serialize

EVENTS = [
    {"type": "push", "at": "2024-01-02T03:04:05Z", "size": 1, "ratio": 0.5, "tag": "a", "x": None},
    {"type": "push", "at": "2024-01-02T03:04:05Z", "size": 2, "ratio": 1.5, "x": None},
    {"type": "fork", "seen": 1714979289, "day": "2024-01-02", "note": None, "ids": [1, "a"]},
    {"type": "fork", "seen": 1714979289, "day": "2024-01-02", "note": "n", "ids": []},
]


@pytest.fixture(scope="module")
def module():
    provider = Provider.from_sample({"events": EVENTS}, hints={"events[*].seen": "epoch_s"})
    module = sys.modules["written_structs"] = types.ModuleType("written_structs")
    exec(provider.to_python("msgspec"), vars(module))
    yield module
    del sys.modules["written_structs"]


def outcome(write):
    try:
        return write()
    except JsonError as error:
        return type(error), error.path


@pytest.mark.parametrize("options", [None, WriterOptions(omit_null=True, naming="pascal")])
def test_wire_forms_and_checks_hold_for_any_member(module, options):
    root = module.load({"events": EVENTS})
    assert serialize(root) == serialize({"events": EVENTS})
    zones = UTC, None, timezone(timedelta(hours=2)), timezone(timedelta(0), "GMT")
    others = [None, True, 3, 3.0, 2**70, float("nan"), Decimal("0.10"), "push", "\ud800", [1], {}]
    others += [*(datetime(2024, 1, 2, 3, 4, 5, 6, zone) for zone in zones), root.events[0]]
    codec = Codec(type(root), writer=options)
    for event in root.events[::2]:
        for name in event.__struct_fields__:
            for other in others:
                value = type(root)(events=[msgspec.structs.replace(event, **{name: other})])
                expected = outcome(lambda v=value: serialize(v.json_value, options))
                assert outcome(lambda v=value: serialize(v, options)) == expected
                assert outcome(lambda v=value: codec.encode(v).decode()) == expected
