import copy
import multiprocessing
import operator
import pickle
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from jsonvalue import JsonValue, PathNotFoundError, Provider, ShapeError, serialize
from providers import orders as generated


def test_a_view_has_its_fields_and_json_value_and_no_other_public_name(orders):
    customer = orders.sample().orders[0].customer
    assert dir(customer) == ["email", "id", "json_value", "name"]
    assert [name for name in dir(type(customer)) if name[0] != "_"] == dir(customer)
    assert customer["name"] == customer.json_value["name"] == JsonValue.of("Ada Marsh")
    assert ("name" in customer, "age" in customer) == (True, False)
    with pytest.raises(TypeError, match="not iterable"):
        iter(customer)


def test_a_mistyped_attribute_suggests_the_right_one():
    doc = Provider.from_sample({"createdAt": 1, "customer": 2}).load({"extra": 1})
    with pytest.raises(
        AttributeError, match="Root has no field 'custmer'; did you mean 'customer'"
    ):
        _ = doc.custmer
    with pytest.raises(AttributeError, match="did you mean 'created_at'"):
        _ = doc.createdAt
    with pytest.raises(AttributeError, match=r"has that key, which \['extra'\] reads"):
        _ = doc.extra


def test_a_mistyped_class_suggests_the_right_one(orders):
    assert {"Order", "Customer", "Item"} <= set(dir(orders.types))
    with pytest.raises(AttributeError, match="did you mean 'Order'"):
        _ = orders.types.Ordr


def test_views_cannot_be_changed(orders, samples):
    for doc in (orders.sample(), generated.load_file(samples / "orders.json")):
        with pytest.raises(AttributeError, match=r"read-only; replace\(\)"):
            doc.shop = "x"
        with pytest.raises(AttributeError):
            doc.shpo = "x"
        with pytest.raises(TypeError):
            doc.orders[0] = None
        with pytest.raises(TypeError, match="cannot be changed"):
            doc.__init__()


def test_data_that_went_in_or_came_out_cannot_change_a_tree():
    data = {"xs": [1], "inner": {"n": 1}}
    provider = Provider.from_sample(data)
    made = [provider.sample(), provider.load(data), provider.types.Root(**data)]
    data["xs"].append(2)
    data["inner"]["n"] = 2
    for doc in made:
        doc.json_value.to_python()["xs"].clear()
        assert serialize(doc) == '{"xs":[1],"inner":{"n":1}}'


def test_repr_shows_fields_and_mismatches_and_stays_short():
    provider = Provider.from_sample({"n": 1, "rows": [{"tag": "a"}]})
    doc = provider.load({"n": "x", "rows": [{"tag": "a"}] * 1000, "new": 1})
    rows = ", ".join(["Row(tag='a')"] * 6)
    assert repr(doc) == f'Root(n=<the string "x">, rows=[{rows}, ...994 more], ...1 more)'
    assert repr(provider) == "Provider[Root]"


def test_views_are_equal_when_their_class_and_json_are():
    provider = Provider.from_sample({"a": 1.5, "b": [1]})
    one, same = provider.load('{"a":1,"b":[1]}'), provider.load('{"b":[1],"a":1.0}')
    assert one == same
    assert len({one, same, copy.deepcopy(one)}) == len({one.b, same.b}) == 1
    assert one != provider.load('{"a":true,"b":[1]}')
    assert one != provider.load('{"a":1,"b":[1],"c":0}')
    assert one != Provider.from_sample(one, root_name="Other").sample()


def test_an_array_types_only_the_elements_that_are_read():
    rows = Provider.from_sample([{"n": 1}]).load([{"n": 1}, "bad", {"n": 3}, {"n": None}])
    assert isinstance(rows, Sequence)
    assert (len(rows), rows[0].n, rows[-2].n, rows[::2][1].n) == (4, 1, 3, 3)
    assert serialize(rows[2:][:1]) == '[{"n":3}]'
    with pytest.raises(ShapeError, match=r"\$\[1\]"):
        list(rows)
    with pytest.raises(ShapeError, match=r"\$\[3\]\.n"):
        _ = rows[2:][-1].n
    with pytest.raises(IndexError, match=r"no index 4 in an array of 4"):
        rows[4]


def test_a_mapping_types_only_the_values_that_are_read():
    provider = Provider.from_sample({"a": {"n": 1}}, hints={"$": "map"})
    users = provider.load({"x": {"n": 2}, "y z": 3})
    assert isinstance(users, Mapping)
    assert (list(users), users["x"].n, users.get("no"), "y z" in users) == (
        ["x", "y z"],
        2,
        None,
        True,
    )
    with pytest.raises(ShapeError, match=r'\$\["y z"\]'):
        users.get("y z")
    with pytest.raises(PathNotFoundError, match='no key "no"'):
        users["no"]


def test_a_tuple_is_written_back_as_it_was_spelled():
    lines = b'[["2024-01-01T00:00:00Z",1],["2024-01-02T00:00:00Z",2]]'
    rows = list(Provider.from_sample(lines, hints={"$[*]": "tuple"}).stream(lines))
    when, count = rows[0]
    assert (when, count) == rows[0] == (datetime(2024, 1, 1, tzinfo=UTC), 1)
    assert hash(rows[0]) == hash((when, count))
    assert serialize(rows).encode() == lines


def test_a_shape_error_has_the_concrete_path(orders):
    good = orders.sample().orders[0].json_value
    doc = orders.load({"orders": [good] * 500 + [good.set("items[1].qty", "two")]})
    with pytest.raises(ShapeError) as caught:
        [item.qty for order in doc.orders for item in order.items]
    error = caught.value
    assert (error.path, error.expected, error.actual) == (
        "$.orders[500].items[1].qty",
        "an integer",
        'the string "two"',
    )


@pytest.mark.parametrize(
    ("sample", "data"),
    [
        ('{"a":[{"n":1}]}', '{"a":[{"n":null}]}'),
        ('{"a":[{"n":1}]}', '{"a":[{}]}'),
        ('{"a":[1]}', '{"a":[null]}'),
        ('{"a":[1]}', '{"a":[1.5]}'),
        ('{"a":1.5}', '{"a":1e400}'),
        ('{"a b":{"n":1}}', '{"a b":[1]}'),
        ('{"a":"2024-01-01"}', '{"a":"soon"}'),
        ('{"a":{"x":1},"b":{"x":1}}', '{"a":{"x":1},"b":{"x":"1"}}'),
        ('{"1001":{"n":1},"1002":{"n":2},"1003":{"n":3}}', '{"7":{"n":true}}'),
        ('[{"n":1},[2]]', '[{"n":1},[2.5]]'),
        ('{"id":1,"kids":[{"id":2,"kids":[]}]}', '{"id":1,"kids":[{"id":1,"kids":[{"kids":[]}]}]}'),
    ],
)
def test_the_hint_in_a_shape_error_allows_the_data(sample, data):
    with pytest.raises(ShapeError) as caught:
        Provider.from_sample(sample).load(data, validate=True)
    hints = eval(
        caught.value.hint.partition("hints=")[2], {"JsonValue": JsonValue, "Decimal": Decimal}
    )
    assert Provider.from_sample(sample, hints=hints).validate(data) == []


def test_a_record_providers_hint_starts_at_the_record(samples):
    provider = Provider.from_sample(samples / "orders.json", at="$.orders")
    with pytest.raises(ShapeError) as caught:
        _ = next(provider.stream(b'{"orders":[{"items":[{"qty":0.5}]}]}')).items[0].qty
    assert caught.value.path == "$.orders[0].items[0].qty"
    assert caught.value.hint.endswith('hints={"$.items[*].qty": float}')


def test_class_patterns_match_tagged_records(events, samples):
    seen = []
    for event in events.stream(samples / "events.jsonl"):
        assert isinstance(event, events.types.Event)
        match event:
            case events.types.Purchase(total=total):
                seen.append(total)
            case events.types.Search(query=query, results=0):
                seen.append(query)
    assert seen == [33.0, "sea charts", 24.9]


def test_views_collections_and_providers_pickle_to_a_fresh_process(orders, samples):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for provider in (orders, generated.provider):
            doc = provider.load_file(samples / "orders.json")
            customer = pool.submit(operator.attrgetter("customer"), doc.orders[1]).result()
            assert (type(customer), customer.name) == (provider.types.Customer, "Björn Lind")
            assert pool.submit(operator.itemgetter(0), doc.orders[2:]).result() == doc.orders[2]
            broken = pool.submit(provider.load, '{"orders":[{}]}').result().orders[0]
            with pytest.raises(ShapeError, match=r"\$\.orders\[0\]\.id"):
                pool.submit(operator.attrgetter("id"), broken).result()
    assert pickle.loads(pickle.dumps(orders)).sample() == orders.sample()


def test_threads_that_share_a_new_provider_get_the_same_classes():
    sample = {f"part{n}": {f"field{n}": [{"n": n}]} for n in range(12)}
    provider = Provider.from_sample(sample, hints={"$": "record"}, root_name="Shared")
    barrier = threading.Barrier(8)

    def read(_):
        barrier.wait()
        doc = provider.load(sample, validate=True)
        rows = [next(iter(getattr(getattr(doc, f"part{n}"), f"field{n}"))) for n in range(12)]
        return tuple((type(row), row.n) for row in rows)

    with ThreadPoolExecutor(8) as pool:
        (result,) = set(pool.map(read, range(8)))
    assert [n for _, n in result] == list(range(12))


def test_a_mapping_answers_to_the_names_that_a_record_would_have():
    doc = Provider.from_sample(
        {"paths": {"/v1/application_fees": {"get": {"operationId": "Fees"}}}},
        hints={"$.paths": "map"},
    ).sample()
    assert doc.paths.v1_application_fees.get.operation_id == "Fees"
    with pytest.raises(AttributeError, match="did you mean 'v1_application_fees'"):
        _ = doc.paths.v1_application_fee


def test_a_mapping_never_guesses_between_keys():
    rates = Provider.from_sample({"EUR": 1}, hints={"$": "map"})
    assert rates.load({"EUR": 1, "eur": 2}).eur == 2
    assert list(rates.load({"keys": 1}).keys()) == ["keys"]
    with pytest.raises(AttributeError, match='the keys "EUR", "Eur"'):
        _ = rates.load({"EUR": 1, "Eur": 2}).eur


def test_a_record_that_is_used_as_a_mapping_names_the_hint():
    with pytest.raises(AttributeError, match='the hint "map"'):
        Provider.from_sample({"react": "^18"}).sample().items()


def test_a_mapping_is_indexed_by_the_ids_and_dates_that_fields_hold():
    doc = Provider.from_sample(
        {"id": 17, "day": "2024-01-02", "names": {"17": "a"}, "sales": {"2024-01-02": 3}}
    ).sample()
    assert (doc.names[doc.id], doc.sales.get(doc.day), doc.id in doc.names) == ("a", 3, True)
    assert (doc.names.get(18), True in doc.names) == (None, False)
