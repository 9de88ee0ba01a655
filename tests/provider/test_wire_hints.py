"""Hints for what APIs really send: read as Python values, and written back as they came."""

import json
import os
import pickle
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from http import HTTPMethod, HTTPStatus
from pathlib import Path
from typing import Literal

import pytest

import jsonvalue
from jsonvalue import JsonError, Provider, ShapeError, replace, serialize

AT = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
MICRO = AT.replace(microsecond=123456)
HOUR_AND_A_HALF = timedelta(minutes=90)

# A hint, the JSON, and the Python value, from which the same JSON is written.
EXACT = [
    (datetime, "/Date(1714979289000)/", AT),
    ("dotnet_date", "/Date(1714979289000+0200)/", AT.astimezone(timezone(timedelta(hours=2)))),
    ("dotnet_date", "/Date(1714979289000+0000)/", AT),
    ("dotnet_date", "/Date(-1000)/", datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC)),
    ("epoch_s", "1714979289", AT),
    ("epoch_s", "1714979289.123456", MICRO),
    ("epoch_ms", "1714979289000", AT),
    (timedelta, "PT5400S", HOUR_AND_A_HALF),
    (timedelta, "1.01:30:00", timedelta(days=1, minutes=90)),
    (timedelta, "-5400.5s", -timedelta(seconds=5400.5)),
    (timedelta, "1h30m0s", HOUR_AND_A_HALF),
    ("duration_s", 5400, HOUR_AND_A_HALF),
    ("duration_ms", "5400000", HOUR_AND_A_HALF),
    ("int|empty_is_null", "", None),
    ("int|empty_is_null", "7", 7),
    ("empty_is_null", "", None),
    ("empty_is_null", "x", "x"),
    (Literal["a", "b"], "b", "b"),
    ('Literal["a|%", 2]', 2, 2),
    (HTTPStatus, 404, HTTPStatus.NOT_FOUND),
    ("enum:http:HTTPMethod", "GET", HTTPMethod.GET),
    ("embedded", "12", 12),
    (["embedded", Decimal], "1.10", Decimal("1.10")),
    ("embedded|empty_is_null", "", None),
]
TRUNCATED = [
    ("truncate", "2024-05-06T07:08:09.1234567Z", MICRO),
    ("truncate", "2016-12-31T23:59:60Z", datetime(2016, 12, 31, 23, 59, 59, 999999, UTC)),
    ("truncate", "07:08:09.123456789", time(7, 8, 9, 123456)),
    ("epoch_s|truncate", "1714979289.123456789", MICRO),
    ("timedelta|truncate", "00:00:01.0000019", timedelta(seconds=1, microseconds=1)),
]


def document(raw):
    return json.dumps({"v": raw, "all": [raw]}, separators=(",", ":"))


def hints_for(hint):
    return {"v": hint, "all[*]": hint}


@pytest.mark.parametrize(("hint", "raw", "value"), EXACT)
def test_a_value_is_read_and_built_in_the_form_of_the_sample(infer, hint, raw, value):
    provider = infer(document(raw), hints=hints_for(hint))
    read = provider.load(document(raw), validate=True)
    assert (read.v, type(read.v), list(read.all)) == (value, type(value), [value])
    assert serialize(read.json_value) == document(raw)
    assert serialize(type(read)(v=value, all=[value]).json_value) == document(raw)


@pytest.mark.parametrize(("hint", "raw", "value"), TRUNCATED)
def test_truncate_reads_what_python_can_hold(infer, hint, raw, value):
    read = infer(document(raw), hints=hints_for(hint)).load(document(raw), validate=True)
    assert (read.v, list(read.all)) == (value, [value])


@pytest.mark.parametrize(("hint", "raw", "value"), EXACT + TRUNCATED)
def test_the_types_survive_a_pickle_and_a_json_schema(hint, raw, value):
    provider = Provider.from_sample(document(raw), hints=hints_for(hint))
    view = pickle.loads(pickle.dumps(provider.load(document(raw))))
    assert (view.v, serialize(view)) == (value, document(raw))
    imported = Provider.from_schema(provider.to_json_schema())
    assert imported.to_json_schema() == provider.to_json_schema()
    # A schema names no code to import, so an enum comes back as its values.
    expected = value.value if isinstance(value, Enum) else value
    assert imported.load(document(raw), validate=True).v == expected


@pytest.mark.parametrize(
    ("hint", "raw", "bad"),
    [
        ("dotnet_date", "/Date(0)/", "/Date(999999999999999)/"),
        ("epoch_s", "1", "1.0000001"),
        ("epoch_s", "1", "1e999999999"),
        (timedelta, "PT1S", "P1M"),
        (timedelta, "1s", "1ns"),
        ("truncate", "2024-05-06T07:08:09Z", "soon"),
        ("int|empty_is_null", 1, " "),
        (Literal[1, 2], 1, True),
        (HTTPStatus, 200, 999),
        ("embedded", "1", "{"),
        ("embedded", "1", ""),
        ("embedded", "1", 1),
        ("embedded", "1", '"x"'),
    ],
)
def test_a_value_of_another_form_is_refused_with_its_path(infer, hint, raw, bad):
    provider = infer(document(raw), hints=hints_for(hint))
    assert [found.path for found in provider.validate(document(bad))] == ["$.v", "$.all[0]"]
    with pytest.raises(ShapeError, match=r"at \$\.v"):
        _ = provider.load(document(bad)).v


@pytest.mark.parametrize(
    ("hint", "raw", "reason"),
    [
        ("embedded", "{", "some string is not JSON"),
        ("embedded", "", 'add the hint "empty_is_null"'),
        (timedelta, "P1Y", "years and months have no fixed length"),
        (timedelta, 3, 'use "duration_s" or "duration_ms"'),
        (datetime, "2024-05-06T07:08:09.1234567Z", 'add "truncate"'),
        (Literal["a"], "b", "some value is not in Literal"),
        ("enum:http:Nothing", 1, "cannot import the enum"),
        ("str|truncate", "x", "contradict each other"),
    ],
)
def test_a_hint_that_cannot_hold_says_why(hint, raw, reason):
    with pytest.raises(JsonError, match=reason):
        Provider.from_sample(document(raw), hints={"v": hint})


def test_a_value_that_the_form_cannot_hold_is_not_rounded():
    view = Provider.from_sample('{"v": "/Date(0)/"}', hints={"v": datetime}).sample()
    with pytest.raises(ShapeError):
        replace(view, v=MICRO)


MESSAGE = '{"id":1,"body":"{ \\"at\\": \\"1714979289\\", \\"rows\\": [{\\"n\\": 1.50}] }"}'
MESSAGE_HINTS = {"body": "embedded", "body.at": "epoch_s"}


def test_embedded_json_is_typed_within(infer):
    provider = infer(MESSAGE, hints=MESSAGE_HINTS)
    body = provider.load(MESSAGE).body
    assert (type(body).__name__, body.at, body.rows[0].n) == ("Body", AT, 1.5)
    (found,) = provider.validate(MESSAGE.replace("1.50", "true"))
    assert found.path == "$.body.rows[0].n"


def test_embedded_json_keeps_its_text_until_it_is_changed():
    view = Provider.from_sample(MESSAGE, hints=MESSAGE_HINTS).sample()
    assert serialize(replace(view, id=2)) == MESSAGE.replace('"id":1', '"id":2')
    changed = replace(view, {"body.at": AT + timedelta(seconds=1)})
    assert json.loads(serialize(changed))["body"] == '{"at":"1714979290","rows":[{"n":1.50}]}'
    assert replace(view, body=changed.body).body == changed.body


def test_embedded_json_may_hold_more_of_it(infer):
    text = json.dumps({"body": json.dumps({"message": json.dumps({"n": 1})})})
    provider = infer(text, hints={"body": "embedded", "body.message": "embedded"})
    assert provider.load(text).body.message.n == 1


def test_empty_strings_do_not_hide_the_format_of_the_others(infer):
    text = '{"on":["2024-05-06T07:08:09Z",""]}'
    assert list(infer(text, hints={"on[*]": "empty_is_null"}).load(text).on) == [AT, None]


def test_a_module_cannot_import_a_local_enum():
    provider = Provider.from_sample('{"v": 1}', hints={"v": _local_enum()})
    assert provider.sample().v.name == "ONE"
    with pytest.raises(JsonError, match="cannot import the enum"):
        provider.to_python()


def _local_enum():
    class Local(Enum):
        ONE = 1

    return Local


def test_modules_from_the_command_pass_mypy(cli, tmp_path):
    sample = {"s": 200, "k": "a", "d": "1s", "n": "", "body": '{"at":"/Date(0)/"}'}
    (tmp_path / "sample.json").write_text(json.dumps(sample))
    hints = ["s=enum:http:HTTPStatus", 'k=Literal["a","b"]', "d=timedelta", "body=embedded"]
    hints += ["n=int|empty_is_null", "body.at=datetime"]
    usage = ["from datetime import *", "from http import HTTPStatus", "from typing import *"]
    for target in ("views", "msgspec"):
        flags = ["--target", target, "-o", f"as_{target}.py", *(f"--hint={h}" for h in hints)]
        assert cli("codegen", "sample.json", *flags).returncode == 0
        usage += [
            f"import as_{target}",
            f"{target} = as_{target}.load('')",
            f"assert_type({target}.s, HTTPStatus)",
            f"assert_type({target}.k, Literal['a', 'b'])",
            f"assert_type({target}.d, timedelta)",
            f"assert_type({target}.n, int | None)",
            f"assert_type({target}.body.at, datetime)",
        ]
    (tmp_path / "usage.py").write_text("\n".join(usage))
    command = [sys.executable, "-m", "mypy", "--strict", "usage.py"]
    env = os.environ | {"PYTHONPATH": str(Path(jsonvalue.__file__).parent.parent)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
