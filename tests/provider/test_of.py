"""`provider.of`: the provider of one class."""

import pickle

import pytest

from jsonvalue import Provider, ShapeError

ORDER = {"id": 1, "customer": {"name": "Ada", "tags": [{"label": "new"}]}}
SHAPES = [{"type": "circle", "radius": 1}, {"type": "square", "side": 2}]


def test_a_class_is_selected_by_name_or_by_itself(infer):
    provider = infer(ORDER)
    customer = provider.types.Customer
    for selected in (provider.of("Customer"), provider.of(customer)):
        loaded = selected.load('{"name": "Bo", "tags": []}', validate=True)
        assert (type(loaded), loaded.name) == (customer, "Bo")
        assert [record.name for record in selected.schema.records] == ["Customer", "Tag"]
        assert [m.path for m in selected.validate({"tags": []})] == ["$.name"]
        assert selected.of("Root").load(ORDER).id == 1


def test_it_streams_the_class_at_any_path_and_the_arrays_inside_it(infer):
    customers = infer(ORDER).of("Customer")
    assert [c.name for c in customers.stream(b'{"all": [{"name": "a", "tags": []}]}', "all")] == [
        "a"
    ]
    text = b'{"name": "a", "tags": [{"label": "x"}]}'
    assert [tag.label for tag in customers.stream(text, "tags")] == ["x"]


def test_it_pickles_with_the_same_classes(infer):
    provider = infer(ORDER)
    copy = pickle.loads(pickle.dumps(provider.of("Tag")))
    assert type(copy.load({"label": "x"})) is provider.types.Tag


def test_the_root_class_keeps_the_sample():
    assert Provider.from_sample(ORDER).of("Root").sample().id == 1


def test_an_unknown_name_or_a_foreign_class_is_refused():
    provider = Provider.from_sample(ORDER)
    with pytest.raises(ValueError, match="did you mean 'Customer'"):
        provider.of("Custmer")
    for foreign in (int, [], None, Provider.from_sample({"a": 1}).types.Root):
        with pytest.raises(TypeError, match="one of this provider's classes"):
            provider.of(foreign)


@pytest.mark.parametrize("validate", [False, True])
def test_a_case_of_a_union_takes_only_its_own_tag(infer, validate):
    circles = infer(SHAPES, sample_is_list=True).of("Circle")
    assert circles.load('{"type": "circle", "radius": 3}', validate=validate).radius == 3
    for text in ('{"type": "square", "radius": 3}', '{"radius": 3}'):
        with pytest.raises(ShapeError, match='expected "circle"') as caught:
            circles.load(text, validate=validate)
        assert caught.value.path == "$.type"
