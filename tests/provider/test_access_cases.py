"""Samples that other tools misread, at run time and through each kind of module."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from jsonvalue import JsonNull, JsonValue, Provider, ShapeError, replace, serialize


def test_one_late_record_widens_a_field_and_adds_an_optional_one(infer):
    provider = infer([{"qty": 3}] * 30_000 + [{"qty": 0.4, "refund": 5}])
    first, last = provider.load('[{"qty":3},{"qty":0.4,"refund":5}]')
    assert (first.qty, type(first.qty), first.refund) == (3.0, float, None)
    assert (last.qty, last.refund) == (0.4, 5)


def test_a_whole_fraction_in_the_sample_makes_a_float(infer):
    assert infer('{"fee":2.00}').load('{"fee":2.75}').fee == 2.75


def test_a_fraction_is_never_truncated_to_an_int(infer):
    with pytest.raises(ShapeError) as caught:
        _ = infer('{"qty":3}').load('{"qty":0.4}').qty
    assert str(caught.value) == (
        "expected an integer, found the number 0.4 at $.qty; "
        'to allow it, infer with hints={"$.qty": float}'
    )


@pytest.mark.parametrize("number", ["true", '"3"', "1e300", "NaN"])
def test_an_int_field_takes_only_whole_numbers(infer, number):
    provider = infer('{"qty":3}')
    assert repr(provider.load('{"qty":4.0}').qty) == "4"
    with pytest.raises(ShapeError):
        _ = provider.load(f'{{"qty":{number}}}').qty


def test_an_integer_that_no_double_holds_is_not_rounded_in_a_float_field(infer):
    assert infer('{"x":0.5}').load('{"x":9007199254740993}').x == 9007199254740993


@pytest.mark.parametrize(
    "text",
    [
        "9007199254740993",
        "00420",
        "yes",
        "10-11-12",
        "3f1c2a9e6b1d4c559a0e7d2f8b41c601",
        "2021-03-04T09:00:00.123456789Z",
    ],
)
def test_strings_that_look_like_something_else_stay_strings(infer, text):
    assert infer({"v": text}).load({"v": text}).v == text


def test_one_impossible_date_keeps_all_of_them_strings(infer):
    rows = [{"day": "2021-03-04"}, {"day": "0000-00-00"}]
    assert [row.day for row in infer(rows).load(rows)] == ["2021-03-04", "0000-00-00"]


def test_zero_and_one_are_not_booleans(infer):
    rows = [{"on": 0}, {"on": 1}]
    assert [repr(row.on) for row in infer(rows).load(rows)] == ["0", "1"]


def test_an_offset_is_read_aware_and_written_back_unchanged(infer):
    text = '{"at":"2021-03-04T09:00:00+05:30"}'
    doc = infer(text).load(text)
    assert (doc.at.hour, doc.at.utcoffset()) == (9, timedelta(hours=5, minutes=30))
    assert serialize(doc.json_value) == text


@pytest.mark.parametrize("fraction", [".1234567", ".123456789", ".123456\\u0037", "\\u002e1234567"])
def test_a_time_finer_than_python_holds_is_an_error(infer, fraction):
    provider = infer('{"at":"2021-03-04T09:00:00Z"}')
    text = f'{{"at":"2021-03-04T09:00:00{fraction}Z"}}'
    for read in (provider.load, lambda text: next(provider.stream(text.encode()))):
        with pytest.raises(ShapeError, match=r'hints=\{"\$\.at": "truncate"\}'):
            _ = read(text).at


def test_an_error_reply_shows_the_keys_that_it_has(infer):
    with pytest.raises(ShapeError) as caught:
        _ = infer('{"sku":"a1"}').load('{"error":"busy"}').sku
    assert str(caught.value) == (
        'expected a string, found no such key (the object has the key "error") at $.sku; '
        'to allow it, infer with hints={"$.sku": "optional"}'
    )


def test_tags_pick_a_class_and_an_unseen_one_gives_the_base(infer):
    provider = infer([{"kind": "move", "dx": 1}, {"kind": "say", "text": "hi"}] * 3)
    data = '[{"kind":"say","text":"yo"},{"kind":"move","dx":2},{"kind":"jump","dy":1}]'
    say, move, jump = provider.load(data)
    assert (type(say), say.kind, say.text) == (provider.types.Say, "say", "yo")
    assert (type(move), move.dx) == (provider.types.Move, 2)
    assert (type(jump).__name__, jump.kind) == (provider.schema.record("Move").base, "jump")
    with pytest.raises(ShapeError, match=r"\$\[0\]\.dx"):
        _ = provider.load('[{"kind":"move"}]')[0].dx


def test_a_payload_and_a_geometry_go_by_their_tags(infer):
    ring = [[[0.5, 1.5], [2.5, 3.5], [0.5, 1.5]]]
    sample = {
        "log": [
            {"type": "push", "payload": {"ref": "main"}},
            {"type": "push", "payload": {"ref": "next"}},
            {"type": "star", "payload": {"stars": 3}},
        ],
        "shapes": [
            {"type": "Polygon", "coordinates": ring},
            {"type": "Polygon", "coordinates": ring},
            {"type": "MultiPolygon", "coordinates": [ring]},
        ],
    }
    doc = infer(sample).load(sample)
    assert (doc.log[0].payload.ref, doc.log[2].payload.stars) == ("main", 3)
    assert [type(shape).__name__ for shape in doc.shapes[1:]] == ["Polygon", "MultiPolygon"]
    assert doc.shapes[0].coordinates[0][1][0] == doc.shapes[2].coordinates[0][0][1][0] == 2.5


@pytest.mark.parametrize("levels", [10, 199])
def test_a_recursive_type_reads_deeper_than_its_sample(infer, levels):
    provider = infer('{"id":1,"kids":[{"id":2,"kids":[]}]}')
    text = '{"id":0,"kids":[' * levels + '{"id":7,"kids":[]}' + "]}" * levels
    node = root = provider.load(text, validate=True)
    for _ in range(levels):
        node = node.kids[0]
    assert (type(node), node.id) == (type(root), 7)
    assert serialize(root.json_value) == text


def test_null_empty_and_full_arrays_make_an_optional_sequence(infer):
    text = '[{"xs":null},{"xs":[]},{"xs":[4]}]'
    assert [row.xs for row in infer(text).load(text)] == [None, [], [4]]


def test_awkward_keys_get_distinct_attributes_whatever_their_order(infer):
    sample = {"items": [1], "keys": 2, "from": 3, "from_": 4, "2fa": 5, "": 6, "Tag": 7, "tag": 8}
    read = []
    for members in (sample, dict(reversed(sample.items()))):
        provider = infer(members)
        doc = provider.load(sample)
        read.append({f.name: getattr(doc, f.name) for f in provider.schema.records[0].fields})
    assert read[0] == read[1]
    assert list(read[0].values()) == list(sample.values())
    assert (read[0]["items"], read[0]["keys"]) == ([1], 2)


def test_replace_keeps_a_field_that_the_sample_lacked():
    doc = Provider.from_sample('{"n":1}').load('{"n":2,"extra":[7]}')
    assert serialize(replace(doc, n=3)) == '{"n":3,"extra":[7]}'


def test_unions_tuples_mappings_and_unknowns_are_typed(infer):
    sample = {
        "ids": [1, "a", None],
        "table": [{"page": 1}, [{"n": 1}]],
        "days": {"2024-01-01": 1.5, "2024-01-02": 2.5, "2024-01-03": 3.5},
        "never": None,
        "empty": [],
    }
    doc = infer(sample, hints={"$.ids": "array"}).load(sample | {"never": [1], "empty": [None]})
    header, rows = doc.table
    assert (doc.ids, type(doc.table), header.page, rows[0].n) == ([1, "a", None], tuple, 1, 1)
    assert doc.days["2024-01-02"] == 2.5
    assert (doc.never, list(doc.empty)) == (JsonValue.of([1]), [JsonNull()])
    assert isinstance(doc.never, JsonValue)


@pytest.mark.parametrize(
    ("wire", "hint", "value"),
    [
        ("1234567890.123456789012", Decimal, Decimal("1234567890.123456789012")),
        ('"12.50"', Decimal, Decimal("12.50")),
        ('"9007199254740993"', int, 9007199254740993),
        ('"0.25"', float, 0.25),
        ("1614848400", "epoch_s", datetime(2021, 3, 4, 9, tzinfo=UTC)),
        ("1614848400123", "epoch_ms", datetime(2021, 3, 4, 9, 0, 0, 123000, UTC)),
        ('"04/03/2021"', "%d/%m/%Y", date(2021, 3, 4)),
        ('"2021-03-04T09:00:00Z"', None, datetime(2021, 3, 4, 9, tzinfo=UTC)),
        ('"2021-03-04T09:00:00+00:00"', None, datetime(2021, 3, 4, 9, tzinfo=UTC)),
        ('"09:30:00-01:00"', None, time(9, 30, tzinfo=timezone(timedelta(hours=-1)))),
        ('"2021-03-04"', None, date(2021, 3, 4)),
        ('"00000000-0000-0000-0000-00000000002a"', None, UUID(int=42)),
    ],
)
def test_each_wire_form_is_read_and_is_written_by_a_constructor(infer, wire, hint, value):
    text = f'{{"v":{wire}}}'
    provider = infer(text, hints={"$.v": hint} if hint else None, root_name="Box")
    for doc in (provider.load(text), next(provider.stream(text.encode()))):
        assert (type(doc.v), doc.v) == (type(value), value)
    assert serialize(provider.types.Box(v=value).json_value) == text
