"""Adding typed sequences, and nodes and views in IPython and rich."""

from datetime import datetime

import pytest
from IPython.core.completer import IPCompleter
from IPython.lib.pretty import pretty
from rich.pretty import pretty_repr

from jsonvalue import Provider, ShapeError, deserialize, serialize

PAGE = {"items": [{"sku": "a", "at": "2024-05-06T07:08:09Z"}], "times": ["2024-05-06T07:08:09Z"]}
PAGES = Provider.from_sample(PAGE)
PRINTERS = pytest.mark.parametrize("show", [pretty, pretty_repr])


def test_typed_sequences_add_and_keep_their_spelling():
    first, second = PAGES.load(PAGE), PAGES.load(serialize(PAGE))
    items = first.items + second.items + second.items[:1] + [first.items[0]]
    assert [item.sku for item in items] == ["a"] * 4
    assert serialize(first.times + second.times) == serialize(PAGE["times"] * 2)
    assert (first.times + (first.times[0],))[1] == datetime.fromisoformat(PAGE["times"][0])  # noqa: RUF005
    assert len(first.items) == 1


def test_what_is_added_must_have_the_type():
    page = PAGES.load(PAGE)
    with pytest.raises(ShapeError, match=r"at \$\[1\]"):
        page.items + page.times
    with pytest.raises(TypeError):
        page.times + "text"


def test_a_list_is_still_extended_in_place():
    found = same = []
    found += PAGES.load(PAGE).items
    assert found is same and len(same) == 1


@PRINTERS
def test_a_view_prints_a_field_on_each_line(show):
    page = PAGES.load({"items": PAGE["items"] * 8, "times": ["\x1b[2J"], "new": 1})
    text = show(page)
    assert sum(line.strip().startswith("sku='a'") for line in text.splitlines()) == 8
    assert '[<the string "\\u001b[2J">]' in text and "...1 more" in text
    assert show(page.items).count("\n") >= 8


@PRINTERS
def test_a_node_prints_over_several_lines(show):
    text = show(deserialize(serialize({"rows": [{"text": "\x1b" + "a" * 50}] * 9})))
    assert text.startswith("JsonObject(") and text.count("\n") >= 8 and "\x1b" not in text
    assert [show(deserialize(text)) for text in ("null", "1")] == ["JsonNull()", "JsonNumber(1)"]


@PRINTERS
def test_mappings_and_tuples_print(show):
    hints = {"$": "map", "$.*": "tuple"}
    view = Provider.from_sample({"k": [1, "2024-05-06T07:08:09Z"]}, hints=hints).sample()
    assert "'k': (" in show(view) and "datetime.datetime(2024" in show(view)


@pytest.mark.parametrize("value", [deserialize(serialize(PAGE)), PAGES.load(PAGE)])
def test_ipython_completes_keys(value):
    assert IPCompleter._get_keys(value) == ["items", "times"]
