"""The JSON Schema Test Suite for 2020-12, less the cases that need its remote server."""

import json
from collections.abc import Mapping, Sequence

from jsonvalue import JsonError, Provider, serialize
from jsonvalue.provider.views import View
from tests.conftest import outside_folder


def read_all(value):
    """Read every field and element, as a program might."""
    if isinstance(value, View):
        value = [getattr(value, field.name) for field in value._record.fields]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, Sequence) and not isinstance(value, str):
        for item in value:
            read_all(item)


def test_no_verdict_is_wrong_and_what_is_valid_is_read():
    wrong, unread, judged = [], [], 0
    for path in sorted(outside_folder("suites/json-schema").glob("*.json")):
        for group in json.loads(path.read_text(encoding="utf-8")):
            try:
                provider = Provider.from_schema(group["schema"])
                provider.validate("null", full=True)
            except JsonError as error:
                assert "leads outside" in error.reason, group
                assert "localhost:1234" in json.dumps(group["schema"])
                continue
            for case in group["tests"]:
                judged += 1
                text, name = json.dumps(case["data"]), (group["description"], case["description"])
                if (provider.validate(text, full=True) == []) != case["valid"]:
                    wrong.append(name)
                if case["valid"]:
                    try:
                        read_all(provider.load(text))
                        assert (
                            json.loads(serialize(provider.load(text, validate=True)))
                            == case["data"]
                        )
                    except JsonError:
                        unread.append(name)
    assert (wrong, unread) == ([], [])
    assert judged > 1200
