"""A module of several roots with enums and hints, its schema and its pickles still work."""

import json
import pickle
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from types import ModuleType

import pytest

import jsonvalue as jv

TESTS = Path(__file__).parent.parent
MODULES = TESTS / "provider" / "frozen"
DATA = json.loads((MODULES / "layout2_hinted.json").read_bytes())
TICKET = json.dumps(DATA["Ticket"])
FIELDS = {
    "state": "open",
    "rank": 1,
    "count": 17,
    "price": Decimal("12.1"),
    "made": datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC),
    "seen": datetime(2023, 11, 14, 22, 13, 20, 123000, tzinfo=UTC),
    "took": timedelta(seconds=90),
    "wait": timedelta(seconds=1.5),
    "span": timedelta(hours=1),
    "legacy": datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC),
    "fine": datetime(2024, 5, 6, 7, 8, 9, 123456, tzinfo=UTC),
    "day": date(2024, 5, 6),
    "due": None,
    "note": None,
    "any": [1, "a"],
    "stock": {"a": 1},
    "pair": ("a", 1),
}


@pytest.fixture(scope="module")
def modules():
    names = ["enums", "hinted_views", "hinted_msgspec", "api_views", "api_msgspec"]
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            module = ModuleType(f"stored_{name}")
            patch.setitem(sys.modules, module.__name__, module)
            exec((MODULES / f"layout2_{name}.txt").read_text("utf-8"), vars(module))
        yield {name: sys.modules[f"stored_{name}"] for name in names}


def stored(name):
    return pickle.loads((TESTS / "pickles" / "frozen" / f"layout2-{name}.pickle").read_bytes())


def check_values(ticket, events, enums):
    """`enums` is None for a JSON Schema, which gives an enum's values and not its members."""
    assert {name: getattr(ticket, name) for name in FIELDS} == FIELDS
    assert (list(ticket.extra.tags), ticket.by.login) == (["a"], "ada")
    members = (enums.Color.RED, enums.Level.HIGH, enums.Color.BLUE) if enums else ("red", 2, "blue")
    assert (ticket.color, ticket.level, events[0].color) == members
    assert [type(event).__name__ for event in events] == ["Op1Event", "Op2Event"]
    assert json.loads(jv.serialize(events)) == DATA["Event"]
    written = json.loads(jv.serialize(ticket))
    for key in ("color", "level", "count", "made", "seen", "took", "wait", "legacy", "day"):
        assert written[key] == DATA["Ticket"][key]


def check_provider(provider, enums):
    ticket = provider.of("Ticket").load(TICKET)
    events = [provider.of("Event").load(event) for event in DATA["Event"]]
    check_values(ticket, events, enums)
    assert ticket.by == events[0].by
    wrong = json.dumps(DATA["Ticket"] | {"color": "green", "rank": 3})
    assert [found.path for found in provider.of("Ticket").validate(wrong)] == ["$.color", "$.rank"]


@pytest.mark.parametrize("target", ["views", "msgspec"])
def test_a_module(modules, target):
    check_provider(modules[f"hinted_{target}"].provider, modules["enums"])


def test_its_schema():
    path = TESTS / "schema" / "frozen" / "layout2_hinted_schema.json"
    check_provider(jv.Provider.from_schema(path), None)


@pytest.mark.parametrize("origin", ["inferred", "schema", "views", "msgspec"])
def test_its_pickles(modules, origin):
    kept, enums = stored(origin), None if origin == "schema" else modules["enums"]
    check_values(kept["ticket"], kept["events"], enums)
    check_provider(kept["provider"], enums)
    assert kept["root"].load(TICKET) == kept["ticket"]


@pytest.mark.parametrize("target", ["views", "msgspec"])
def test_a_module_with_named_enums(modules, target):
    provider = modules[f"api_{target}"].provider
    task = provider.of("Task").load('{"state":"open","kind":"z","age":1}')
    assert (task.state, task.kind, task.age) == ("open", "z", 1)
    assert [found.path for found in provider.of("State").validate('"lost"')] == ["$"]


def test_a_pickled_provider_keeps_the_rules_and_hints_of_its_schema():
    kept = stored("api")
    tasks = kept["provider"].of("Task")
    assert (kept["task"].state, kept["task"].kind) == ("open", "z")
    assert tasks.validate('{"state":"open","kind":"z","age":1}', full=True) == []
    assert [found.path for found in tasks.validate('{"state":"open","age":-1}', full=True)] == [
        "$.age"
    ]


def test_pickled_errors_keep_their_advice():
    kept = stored("api")
    shape, limit = kept["errors"]
    assert (type(shape), shape.path) == (jv.ShapeError, "$.count")
    assert (type(limit), limit.hint) == (jv.LimitError, "raise max_depth to read it")
    assert kept["result"].records == 1
