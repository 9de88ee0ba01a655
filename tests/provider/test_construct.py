import copy
import inspect
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from jsonvalue import (
    ABSENT,
    JsonError,
    JsonValue,
    PathNotFoundError,
    Provider,
    ShapeError,
    replace,
    serialize,
)

SAMPLE = (
    '[{"userId":1,"at":"2024-01-01T00:00:00Z","note":null,"lines":[{"qty":1,"sku":"a"}]},'
    '{"userId":2,"at":"2024-01-01T00:00:00Z","note":"n","lines":[],"coupon":"c"}]'
)
NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)
KEY = UUID(int=2**100)


@pytest.fixture
def provider():
    return Provider.from_sample(SAMPLE, sample_is_list=True, root_name="Order")


@pytest.fixture
def order(provider):
    return provider.load(
        '{"x":0,"lines":[{"qty":1,"sku":"a","y":0},{"qty":2,"sku":"b"}],"userId":1,"coupon":"c"}'
    )


def test_a_constructor_writes_original_keys_and_leaves_out_what_is_absent(provider):
    lines = [provider.types.Line(sku="a", qty=1), {"qty": 2, "sku": "b"}]
    made = provider.types.Order(user_id=1, at=NOON, note=None, lines=iter(lines), coupon=None)
    assert serialize(made) == (
        '{"userId":1,"at":"2024-05-06T12:00:00Z","note":null,'
        '"lines":[{"qty":1,"sku":"a"},{"qty":2,"sku":"b"}]}'
    )
    assert provider.validate(made) == []


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"user_id": "1"}, "$.userId"),
        ({"user_id": True}, "$.userId"),
        ({"user_id": 1.5}, "$.userId"),
        ({"user_id": None}, "$.userId"),
        ({"at": date(2024, 1, 1)}, "$.at"),
        ({"at": "noon"}, "$.at"),
        ({"note": NOON}, "$.note"),
        ({"lines": "ab"}, "$.lines"),
        ({"lines": [{"qty": 1}]}, "$.lines[0].sku"),
        ({"lines": [ABSENT]}, "$.lines[0]"),
        ({"lines": JsonValue.of([{"qty": "1", "sku": "a"}])}, "$.lines[0].qty"),
    ],
)
def test_a_constructor_checks_its_arguments(provider, change, path):
    with pytest.raises(ShapeError) as caught:
        provider.types.Order(**{"user_id": 1, "at": NOON, "note": None, "lines": []} | change)
    assert caught.value.path == path


def test_a_typed_collection_is_checked(provider, order):
    made = provider.types.Order(user_id=1, at=NOON, note=None, lines=order.lines)
    assert made.lines == order.lines and replace(made, lines=order.lines[1:]).lines[0].qty == 2
    with pytest.raises(ShapeError, match=r"at \$\.lines\[0\]"):
        replace(made, lines=provider.load('{"lines":[1]}').lines)


def test_a_constructor_names_unknown_and_missing_arguments(provider):
    with pytest.raises(TypeError, match="no field 'userid'; did you mean 'user_id'"):
        provider.types.Order(userid=1)
    with pytest.raises(TypeError, match="Order needs a value for at, note, lines"):
        provider.types.Order(user_id=1)


def test_a_value_that_its_wire_form_cannot_hold_is_refused():
    hints = {"$.day": "%Y%m%d %H:%M", "$.at": "epoch_s"}
    doc = Provider.from_sample('{"day":"20240101 10:00","at":0}', hints=hints).sample()
    east = NOON.replace(microsecond=250_000).astimezone(timezone(timedelta(hours=2)))
    assert replace(doc, at=east).at == east
    for change in ({"day": datetime(2024, 1, 1, 10, 0, 30)}, {"at": datetime(2024, 1, 1)}):
        with pytest.raises(ShapeError, match="cannot hold"):
            replace(doc, **change)


def test_a_case_writes_its_own_tag_and_replace_may_change_it():
    provider = Provider.from_sample(
        [{"kind": "move", "dx": 1}, {"kind": "say", "text": "hi"}] * 3,
        sample_is_list=True,
        root_name="Action",
    )
    move = provider.types.Move(dx=2)
    assert serialize(move) == '{"kind":"move","dx":2}'
    assert replace(move, text="yo", dx=ABSENT, kind="say") == provider.types.Say(text="yo")
    with pytest.raises(ShapeError, match=r'expected "move", found the string "say" at \$\.kind'):
        provider.types.Move(dx=2, kind="say")
    with pytest.raises(TypeError, match="belongs to the class Move"):
        provider.types.Action(kind="move")


def test_replace_changes_nested_paths_in_one_call_and_keeps_the_rest(order):
    before = serialize(order)
    changed = replace(order, {"lines[*].qty": 9, ("lines", 1, "sku"): "z"}, at=NOON, user_id=4.0)
    assert serialize(changed) == (
        '{"x":0,"lines":[{"qty":9,"sku":"a","y":0},{"qty":9,"sku":"z"}],"userId":4,"coupon":"c",'
        '"at":"2024-05-06T12:00:00Z"}'
    )
    assert serialize(order) == before


def test_none_writes_null_and_absent_removes(order):
    changes = {"lines[0]": ABSENT, "$.x": ABSENT}
    changed = replace(order, changes, user_id=None, coupon=ABSENT, note=ABSENT)
    assert serialize(changed) == '{"lines":[{"qty":2,"sku":"b"}],"userId":null}'


def test_a_path_may_use_keys_attribute_names_and_unknown_keys_that_are_there(order):
    assert replace(order, {"userId": 5}) == replace(order, {"user_id": 5}) != order
    assert replace(order, {"lines[0].y": [1]}).lines[0]["y"] == [1]


def test_replace_works_on_collections_and_adds_a_key_to_a_mapping():
    days = Provider.from_sample({"a": ["2024-01-01"]}, hints={"$": "map"}).sample()
    changed = replace(days, {"b": [date(2024, 2, 2)]})
    assert changed == {"a": [date(2024, 1, 1)], "b": [date(2024, 2, 2)]}
    assert serialize(replace(days["a"], {"[0]": date(2025, 1, 1)})) == '["2025-01-01"]'


def test_replace_checks_names_paths_and_values(order):
    with pytest.raises(TypeError, match="did you mean 'coupon'"):
        replace(order, cupon="x")
    with pytest.raises(PathNotFoundError, match=r"\$\.lines\[0\]\.qtty; did you mean 'qty'"):
        replace(order, {"lines[0].qtty": 1})
    with pytest.raises(PathNotFoundError, match="no index 2"):
        replace(order, {"lines[2].qty": 1})
    with pytest.raises(ShapeError, match=r"\$\.lines\[1\]\.qty"):
        replace(order, {"lines[1].qty": "1"})
    with pytest.raises(TypeError, match="typed view"):
        replace({"n": 1}, n=2)


def test_a_value_that_holds_itself_is_an_error():
    doc = Provider.from_sample('{"id":1,"kids":[{"id":2,"kids":[]}]}').sample()
    kids = []
    kids.append({"id": 1, "kids": kids})
    with pytest.raises(JsonError):
        replace(doc, kids=kids)


def test_constructors_and_replace_work_400_levels_deep():
    provider = Provider.from_sample('{"id":1,"kids":[{"id":2,"kids":[]}]}')
    data = {"id": 0, "kids": []}
    for _ in range(199):
        data = {"id": 0, "kids": [data]}
    changed = replace(provider.types.Root(**data), {"kids[0]." * 199 + "id": 7})
    assert '{"id":7,"kids":[]}' in serialize(changed)


def test_a_nested_dict_may_use_the_attributes_names():
    provider = Provider.from_sample(
        {"cells": [{"cellType": "code", "runCount": 1}, {"cellType": "text", "bodyText": "a"}]},
        optional="all",
    )
    made = provider.types.Root(cells=[{"cell_type": "code", "run_count": 2, "new_key": 3}])
    assert serialize(made) == '{"cells":[{"cellType":"code","runCount":2,"new_key":3}]}'
    both = {"cellType": "code", "runCount": 1, "run_count": "kept"}
    assert replace(made, cells=[both]).cells[0].json_value == both


@pytest.mark.parametrize("text", ["0.00000001", "12.10", "-1000", "1E+200"])
def test_a_quoted_decimal_is_written_in_plain_digits(text):
    provider = Provider.from_sample({"amount": "1.5"}, hints={"amount": Decimal})
    assert provider.types.Root(amount=Decimal(text))["amount"] == text


def test_a_zones_name_is_kept_or_refused():
    hints = {"at": "%d %b %Y %H:%M %Z"}
    provider = Provider.from_sample({"at": "31 Aug 2014 00:29 GMT"}, hints=hints)
    doc = provider.sample()
    assert doc.at == datetime(2014, 8, 31, 0, 29, tzinfo=UTC)
    assert replace(doc, at=doc.at) == doc
    assert replace(doc, at=doc.at + timedelta(minutes=1))["at"] == "31 Aug 2014 00:30 UTC"
    with pytest.raises(ShapeError):
        _ = provider.load({"at": "31 Aug 2014 00:29 CET"}).at


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("2024-01-02 10:00:00", "2024-01-02 10:30:00"),
        ("2024-01-02T10:00:00.000Z", "2024-01-02T10:30:00.000Z"),
        ("2024-01-02T10:00:00.120+00:00", "2024-01-02T10:30:00.120+00:00"),
        ("2024-01-02T10:00:00.1200000+0200", "2024-01-02T10:30:00.1200000+0200"),
        ("2024-01-02 10:00-05", "2024-01-02 10:30-05"),
        ("09:00", "09:30"),
    ],
)
def test_a_time_is_written_in_the_form_that_the_data_has(text, later):
    hints = dict.fromkeys(["t", "ts[*]", "o.t"], datetime if "-" in text else time)
    view = Provider.from_sample({"t": text, "ts": [text], "o": {"t": text}}, hints=hints).sample()
    assert replace(view, t=view.t, ts=list(view.ts), o={"t": view.t}) == view
    new = view.t.replace(minute=30)
    changed = replace(view, {"o.t": new}, t=new, ts=[new, new])
    assert changed.json_value == {"t": later, "ts": [later, later], "o": {"t": later}}
    finer = view.t.replace(second=1, microsecond=7)
    assert replace(view, t=finer).t == finer


def test_any_scalar_that_is_put_back_keeps_its_spelling():
    data = {"id": "0A1B2C3D-0000-4000-8000-00000000000F", "n": "+1.50", "took": "PT60S"}
    view = Provider.from_sample(data, hints={"n": float, "took": timedelta}).sample()
    assert replace(view, id=view.id, n=view.n, took=view.took) == view


def test_a_naive_time_is_refused_where_the_samples_always_had_a_zone(provider):
    naive = datetime(2024, 1, 1)
    with pytest.raises(ShapeError, match=r"with a time zone, as in the samples.* at \$\.at"):
        replace(provider.sample(), at=naive)
    with pytest.raises(ShapeError, match="with a time zone"):
        replace(provider.sample(), at=naive.isoformat())
    with pytest.raises(ShapeError, match="with a time zone"):
        provider.types.Order(user_id=1, at=naive.isoformat(), note=None, lines=[])
    with pytest.raises(ShapeError, match="give it a tzinfo"):
        provider.types.Order(user_id=1, at=naive, note=None, lines=[])
    assert replace(provider.load('{"at":"2020-01-01T00:00:00"}'), at=naive).at == naive
    mixed = Provider.from_sample({"at": "2024-01-01T00:00:00Z"}, {"at": "2024-01-01T00:00:00"})
    assert mixed.types.Root(at=naive).at == naive


def test_a_view_has_the_hook_of_copy_replace(order):
    hook = getattr(copy, "replace", type(order).__replace__)
    assert (
        hook(order, user_id=2, coupon=ABSENT) == replace(order, user_id=2, coupon=ABSENT) != order
    )
    with pytest.raises(TypeError, match="did you mean 'coupon'"):
        hook(order, cupon="x")


def test_a_default_is_none_only_where_none_leaves_the_key_out():
    provider = Provider.from_sample({"a": 1, "b": 1, "c": None}, {"a": 1, "c": 1}, {"a": 1})
    made = provider.types.Root
    assert str(inspect.signature(made)) == "(*, a, b=None, c=ABSENT)"
    assert "a: int, b: int | Absent | None = None" in provider.to_python()
    assert "c: int | Absent | None = ABSENT" in provider.to_python()
    assert (
        serialize([made(a=1, b=None, c=None), made(a=1, b=ABSENT)]) == '[{"a":1,"c":null},{"a":1}]'
    )


@pytest.mark.parametrize(
    "value",
    [1, True, 2**70, 10**5000, 0.5, float("nan"), "s", None, [1], [NOON], NOON, {}, KEY]
    + [NOON.astimezone(timezone(timedelta(seconds=offset), "X")) for offset in (0, -19800, 61)],
    ids=type,
)
@pytest.mark.parametrize(
    "sample", [1, 0.5, True, "s", None, [1], NOON, [NOON], {"a": 1}, KEY], ids=type
)
def test_compiled_code_gives_what_the_general_path_does(sample, value):
    def outcome(make):
        try:
            return repr(make().json_value.select("$..type"))
        except JsonError as error:
            return type(error)

    provider = Provider.from_sample({"type": sample, "inner": [{"type": sample}]})
    root, inner = provider.sample(), type(provider.sample().inner[0])
    general = outcome(lambda: replace(root, inner=[{"type": value}]).inner[0])
    given = {"inner": ABSENT} if hasattr(inner, "inner") else {}
    assert outcome(lambda: inner(type=value, **given)) == general
    assert value is None or outcome(lambda: replace(root.inner[0], type=value)) == general
