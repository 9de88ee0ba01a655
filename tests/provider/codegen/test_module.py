import json
import os
import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from jsonvalue import Provider, ReaderOptions, ShapeError, serialize

ROOT = Path(__file__).parents[3]
FROZEN = Path(__file__).parent.parent / "frozen"
TARGETS = ["views", "msgspec"]

# Keys that hide what a module imports, and keys that would be code if they were pasted in.
AWKWARD = {
    **dict.fromkeys(["int", "str", "bool", "self", "mro", "v1", "l", "object", "provider"], 1),
    "date": "2024-01-01",
    "float": 0.5,
    "globals": [1.5],
    "sequence": {"a": [None]},
    "literal": {"b": 1},
    "class_var": {"c": 1},
    "rows": [{"kind": 'a"""b', "x": 1}, {"kind": "{}", "y": 1}] * 3,
    '"""\nraise SystemExit #\\': {"'{}\r\u2028\x00\ud800\u202e": 1},
    "größe 名前 ﬁ": {"x" * 120: 1},
}


def required(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def issue(**more):
    return required(labels={"type": "array", "items": {"type": "string"}}, **more)


TEXT = 'a """ \\ \x00 \ud800 \u202e \r ’\n# mypy: ignore-errors \n\n"'
# Each case has its own class under "issue", and both of those have the array "labels".
TAGGED = {
    "oneOf": [
        required(op={"const": 1}, beat={"type": "integer"}, issue=issue(a={"type": "string"})),
        required(op={"const": 2}, issue=issue(b={"type": "integer"})),
    ]
}
COMPONENTS = {
    "State": {"enum": ["open", "closed"]},
    "Page": {"description": TEXT, "properties": {"cursor": {"type": "string", "default": TEXT}}},
    "Event": {
        "oneOf": [
            required(action={"const": "closed"}, state={"$ref": "#/components/schemas/State"}),
            required(action={"enum": ["labeled", "unlabeled"]}, label={"type": "string"}),
        ]
    },
}
API = {"openapi": "3.1.0", "components": {"schemas": COMPONENTS}}

USAGE = """# pyright: reportUnnecessaryComparison=true
from datetime import datetime
from typing import assert_type

import catalog_TARGET as catalog
import events_TARGET as events
import orders_TARGET as orders

doc = orders.load("{}")
assert_type(doc.orders[0].created_at, datetime)
assert_type(doc.orders[0].coupon, str | None)
assert_type(orders.provider.load(b"").shop, str)
assert_type(catalog.load_file("c.json").daily_sales["a"].order_count, int)
for order in orders.stream("o.json", at="$.orders"):
    assert_type(order.customer.name, str)
    print(order.custmer)
for event in events.stream("e.jsonl"):
    match event:
        case events.Search(query=query):
            assert_type(query, str)
orders.Item(sku="a", qty="1", price=1.5)

import api_TARGET as api
import tagged_TARGET as tagged

assert_type(orders.stream("o.json", at="$.orders").root.next_cursor, str)
assert_type(orders.astream("o.json", at="$.orders").root.shop, str)
for event in events.stream("e.jsonl"):
    if event.type == "purchase":
        assert_type(event.total, float)
    if event.type == "purchse":
        pass
frame = tagged.load("{}")
if frame.op == 1:
    assert_type(frame.beat, int)
assert_type(api.provider.of("Page").load("{}").cursor, str | None)
assert_type(api.provider.of(api.Page).load("{}"), api.Page)
assert_type(api.provider.of(api.Closed).load("{}"), api.Closed)
assert_type(api.provider.of(api.Event).load("{}"), api.AnyEvent)
assert_type(api.provider.of("Event").load("{}"), api.AnyEvent)
"""
BUILDING = """from datetime import UTC, datetime
from typing import assert_type

import events_views as events
import orders_views as orders

from jsonvalue import ABSENT, deserialize, replace

item = orders.Item(sku="a", qty=1, price=1.5)
order = orders.Order(
    id=1, status="paid", created_at=datetime.now(UTC), total=1, note=None, coupon=ABSENT,
    customer={"id": 1, "name": "a", "email": "b"}, items=[item, {"qty": 1}, deserialize("{}")],
)
assert_type(replace(order, coupon=ABSENT, status=None, customer={"id": 2}), orders.Order)
assert_type(replace(order, {"items[*].qty": 2}, note="n"), orders.Order)
assert_type(order.__replace__(coupon=order.coupon), orders.Order)
print([replace(event, user=1) for event in events.stream("e.jsonl")])
print(order["id"] + 1 > deserialize("1"), [member for member in order.json_value.values()])
order.__replace__(cupon="x")
order.__replace__(id="1")
"""


@pytest.mark.parametrize("sample", sorted((ROOT / "samples").iterdir()), ids=lambda p: p.name)
def test_each_sample_has_a_module_that_is_not_stale(sample):
    module = ROOT / "providers" / f"{sample.stem}.py"
    assert module.read_text("utf-8") == Provider.from_sample(sample).to_python()


@pytest.mark.parametrize("target", TARGETS)
def test_keys_stay_data(imported, read_all, target):
    provider = Provider.from_sample(AWKWARD, hints={"$": "record"})
    doc = imported(provider.to_python(target)).load(serialize(AWKWARD))
    assert read_all(provider.schema, doc) == read_all(provider.schema, provider.sample())
    assert doc.json_value == AWKWARD


@pytest.mark.parametrize("target", TARGETS)
def test_a_module_keeps_the_providers_settings_and_writes_itself_again(imported, target):
    reader = ReaderOptions(duplicate_keys="first")
    provider = Provider.from_sample('{"a b":[{"n":1}]}', at=("a b",), reader=reader)
    text = provider.to_python(target)
    module = imported(text)
    assert [row.n for row in module.stream(b'{"a b":[{"n":1,"n":2}]}')] == [1]
    assert (module.provider.schema, module.provider.to_python(target)) == (provider.schema, text)
    assert pickle.loads(pickle.dumps(module.provider)).load('{"n":3}') == module.load('{"n":3}')


def test_an_unknown_target_is_refused(orders):
    with pytest.raises(ValueError, match="target must be 'views' or 'msgspec'"):
        orders.to_python("pydantic")


def test_a_struct_is_written_with_what_it_kept(imported):
    module = imported(Provider.from_sample('{"userId":1}').to_python("msgspec"))
    struct = module.load('{"userId":2,"dropped":3}')
    assert serialize(struct) == serialize(struct.json_value) == '{"userId":2}'


@pytest.mark.parametrize("target", TARGETS)
def test_a_module_from_the_first_release_still_works(imported, target):
    """These two files stand for the ones that users keep. Never write them again."""
    module = imported((FROZEN / f"v1_{target}.txt").read_text("utf-8"))
    data = (FROZEN / "v1_data.json").read_bytes()
    first, second = module.stream(data, validate=True)
    assert (type(first), first.amount, first.ref) == (module.Sale, Decimal("0.10"), 42)
    assert (first.seen_at, first.day) == (datetime(2021, 3, 4, 9, tzinfo=UTC), date(2021, 3, 4))
    assert (first.pair, first.by_day["2024-01-02"], first.either) == (("a", 1.5), 2, [1, "a"])
    assert (type(second), second.reason, second.note, second.extra) == (module.Refund, "x", None, 1)
    assert module.load(serialize(first.json_value)) == first
    assert module.provider.validate(second.json_value) == []


@pytest.mark.parametrize("target", TARGETS)
def test_a_stored_module_of_several_roots_still_works(imported, target):
    """These two files stand for the ones that users keep. Never write them again."""
    module = imported((FROZEN / f"layout2_{target}.txt").read_text("utf-8"))
    events = json.loads((FROZEN / "layout2_data.json").read_bytes())
    opened, closed = map(module.provider.of("Event").load, events)
    assert (opened.op, opened.took, opened.note) == (1, timedelta(seconds=90), None)
    assert (opened.at, opened.extra.tags[0]) == (datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC), "a")
    assert (closed.op, closed.state, type(closed) is type(opened)) == (2, "done", False)
    assert module.provider.of(module.User).load({"login": "ada"}) == opened.by
    assert json.loads(serialize([opened, closed])) == events


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's folder of generated modules, with code that uses them and has some mistakes."""
    folder = tmp_path_factory.mktemp("project")
    providers = {path.stem: Provider.from_sample(path) for path in (ROOT / "samples").iterdir()}
    providers["awkward"] = Provider.from_sample(AWKWARD, hints={"$": "record"})
    providers["numbers"] = Provider.from_sample('{"a":[[1.5]]}', hints={"$": "map"})
    providers["choices"] = Provider.from_schema({"properties": {"role": {"enum": ["a", 'b"']}}})
    providers["tagged"] = Provider.from_schema(TAGGED)
    providers["covered"] = Provider.from_sample(
        {"action": "a", "x": 1, "issue": {"id": 1, "t": "t", "s": "o", "c": 5}},
        {"action": "b", "y": 1, "issue": {"id": 1, "t": "t", "s": "o", "c": "x"}},
    )
    providers["api"] = Provider.from_schema(API)
    for target in TARGETS:
        for name, provider in providers.items():
            (folder / f"{name}_{target}.py").write_text(provider.to_python(target), "utf-8")
        (folder / f"frozen_{target}.py").write_bytes((FROZEN / f"v1_{target}.txt").read_bytes())
        (folder / f"use_{target}.py").write_text(USAGE.replace("TARGET", target))
    (folder / "use_building.py").write_text(BUILDING)
    return folder


def tool(project, *arguments):
    environment = os.environ | {"MYPYPATH": str(ROOT), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("settings", [["--isolated"], ["--config", ROOT / "pyproject.toml"]])
def test_modules_are_clean_to_ruff(project, settings):
    for command in (["check"], ["format", "--check"]):
        done = tool(project, "ruff", *command, *settings, "--no-cache", "--exclude", "use_*", ".")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "checker",
    [
        ["mypy", "--strict", "--follow-imports=silent", "--cache-dir", os.devnull, "."],
        ["pyright", "--pythonpath", sys.executable, "."],
    ],
    ids=lambda command: command[0],
)
def test_type_checkers_pass_the_modules_and_flag_the_mistakes(project, checker):
    done = tool(project, *checker)
    errors = [line for line in done.stdout.splitlines() if " error: " in line]
    places = {":".join(Path(line.strip().split(" ")[0]).name.split(":")[:2]) for line in errors}
    mistakes = {f"use_{target}.py:{line}" for target in TARGETS for line in (16, 21, 31)}
    assert places == mistakes | {"use_building.py:19", "use_building.py:20"}, done.stdout
    assert sum("custmer" in line for line in errors) == 2


def test_a_whole_api_is_clean_to_mypy(corpus, tmp_path):
    module = Provider.from_schema(corpus / "discord-openapi.json").to_python()
    (tmp_path / "discord_api.py").write_text(module, "utf-8")
    done = tool(tmp_path, "mypy", "--strict", "--follow-imports=silent", "discord_api.py")
    assert done.returncode == 0, done.stdout


def test_a_constant_boolean_leaves_structs_to_msgspec(imported):
    schema = {
        "properties": {"deleted": {"enum": [True]}, "id": {"format": "uuid", "type": "string"}}
    }
    module = imported(Provider.from_schema(schema).to_python("msgspec"))
    # Only msgspec's own decoder takes a UUID without hyphens.
    assert module.load(serialize({"deleted": True, "id": "0" * 31 + "7"})).id.int == 7
    with pytest.raises(ShapeError, match="expected true, found false"):
        module.load('{"deleted":false}')


def test_a_float_beside_a_tuple_never_reaches_msgspecs_decoder(imported):
    provider = Provider.from_sample({"v": 0.5}, {"v": [{"a": 1}, []]}, hints={"v[*]": str})
    module = imported(provider.to_python("msgspec"))
    assert module.provider._decoder(provider.schema.root) is None
    assert [module.load(text).v for text in ('{"v":0.5}', '{"v":["a","b"]}')] == [0.5, ("a", "b")]
