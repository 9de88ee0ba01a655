import builtins
import keyword
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import Provider
from tests.schema.sketch import inferred


def attributes(keys):
    schema = Provider.from_sample(dict.fromkeys(keys, 1), hints={"$": "record"}).schema
    return {field.key: field.name for field in schema.record("Root").fields}


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("/v1/application_fees", "v1_application_fees"),
        ("operationId", "operation_id"),
        ("parseHTMLText", "parse_html_text"),
        ("userIDs", "user_ids"),
        ("sha256Hash", "sha256_hash"),
        ("S3Bucket", "s3_bucket"),
        ("X-RateLimit-Reset", "x_rate_limit_reset"),
        ("MAX_SIZE", "max_size"),
        ("First Name", "first_name"),
        ("_id", "id"),
        ("__init__", "init"),
        ("$ref", "ref"),
        ("+1", "plus_1"),
        ("*", "star"),
        ("2fa", "n2fa"),
        ("class", "class_"),
        ("json_value", "json_value_"),
        ("list", "list"),
        ("", "empty"),
        ("😜", "field"),
        ("ДатаРождения", "дата_рождения"),
        ("名前", "名前"),
        ("ﬁle", "file"),
    ],
)
def test_field_names(key, name):
    assert attributes([key]) == {key: name}


def test_a_key_that_is_already_a_name_keeps_it():
    keys = ["items", "keys", "from", "from_", "2fa", "", "Tag", "tag", "tag_2"]
    names = ["items", "keys", "from_2", "from_", "n2fa", "empty", "tag_3", "tag", "tag_2"]
    assert attributes(keys) == attributes(keys[::-1]) == dict(zip(keys, names, strict=True))


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *(("orders", "Order"), ("line_items", "LineItem"), ("categories", "Category")),
        *(("addresses", "Address"), ("statuses", "Status"), ("boxes", "Box"), ("series", "Series")),
        *(("children", "Child"), ("movies", "Movie"), ("responses", "Response"), ("skus", "Sku")),
        *(("userList", "User"), ("usersById", "User"), ("data", "DataItem"), ("status", "Status")),
        *(("warnings", "RootWarning"), ("decimals", "RootDecimal"), ("名前", "Root名前")),
    ],
)
def test_the_class_of_an_element_is_singular(key, name):
    assert inferred({key: [{"a": 1}]})["Root"] == f"{key}: [{name}]"


def test_classes_that_want_one_name_are_told_apart_by_where_they_are():
    sample = {"meta": {"a": 1}, "user": {"meta": {"b": 1}}, "shop": {"meta": {"c": 1}}}
    assert {*inferred(sample)} == {"$", "Root", "Meta", "User", "Shop", "UserMeta", "ShopMeta"}


def test_the_root_is_named_by_the_user_or_by_its_path():
    sample = {"orders": [{"order": {"a": 1}}]}
    assert list(inferred(sample, at="$.orders")) == ["$", "Order", "OrderData"]
    assert inferred(sample, root_name="order page")["$"] == "OrderPage"
    assert inferred([sample], root_name="HTTPReply")["$"] == "[HTTPReply]"


@pytest.mark.parametrize("name", ["", "2", "None", "Exception", "JsonValue"])
def test_a_root_name_that_cannot_name_a_class_is_refused(name):
    with pytest.raises(ValueError, match="cannot name a class"):
        Provider.from_sample({"a": 1}, root_name=name)


awkward = st.text("aAİßǅﬁ_ 1²٣‿·\u0301ª名😜\ud800-", max_size=4) | st.text(max_size=3)


@settings(max_examples=200)
@given(st.lists(awkward | st.sampled_from([*keyword.kwlist, *dir(builtins)]), unique=True))
def test_any_keys_give_valid_distinct_names(keys):
    sample = {key: {f"k{number}": 1} for number, key in enumerate(sorted(keys))}
    schema = Provider.from_sample(sample, hints={"$": "record"}).schema
    fields = [field.name for field in schema.record("Root").fields]
    classes = [record.name for record in schema.records]
    assert len({*fields, *classes}) == 2 * len(keys) + 1
    for name in (*fields, *classes):
        assert name.isidentifier() and name == unicodedata.normalize("NFKC", name)
        assert not keyword.iskeyword(name) and not name.startswith("_")
    assert not {*classes} & {*dir(builtins)}
    assert attributes(keys) == attributes(keys[::-1])
