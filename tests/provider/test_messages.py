import pytest

from jsonvalue import Provider, ShapeError, replace


@pytest.fixture
def orders(samples):
    return Provider.from_sample(samples / "orders.json", at="$.orders")


def test_a_sample_given_to_the_constructor_points_to_from_sample():
    with pytest.raises(TypeError, match=r"Provider\.from_sample"):
        Provider("orders.json")


def test_a_name_like_no_field_lists_the_fields(orders):
    message = "Customer has no field 'zip'; it has id, name, email"
    customer = orders.sample().customer
    with pytest.raises(AttributeError, match=message):
        _ = customer.zip
    with pytest.raises(TypeError, match=message):
        replace(customer, zip=1)
    with pytest.raises(TypeError, match=message):
        orders.types.Customer(zip=1)


@pytest.mark.parametrize("name", ["to_dict", "model_dump", "to_python"])
def test_another_librarys_way_to_plain_data_points_to_ours(orders, name):
    with pytest.raises(AttributeError, match=r"json_value\.to_python\(\) gives plain data"):
        getattr(orders.sample(), name)


def test_a_document_of_another_kind_is_not_blamed_on_one_field(orders, samples):
    for document in ('{"error":"rate limited"}', samples / "orders.json"):
        with pytest.raises(ShapeError, match="no field of Order, so it may be an error response"):
            _ = orders.load(document).id
    with pytest.raises(ShapeError, match=r'infer with hints=\{"\$\.id": "optional"\}'):
        _ = orders.load('{"status":"paid"}').id
