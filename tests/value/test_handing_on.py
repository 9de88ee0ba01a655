"""Nodes and views in the hands of other libraries. The manual's recipes run in test_docs."""

import json
import math
import operator
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from urllib.parse import urlencode

import httpx
import jinja2
import msgspec
import orjson
import pytest
from django.template import Context, Engine
from kombu.utils import json as celery_json

from jsonvalue import JsonValue, Provider, deserialize, serialize, to_python

SCALARS = [None, True, 0, -7, 2.5, Decimal("1.10"), "12", 'é"\n', ""]
BINARY = [
    getattr(operator, name)
    for name in ["lt", "le", "gt", "ge", "add", "sub", "mul", "truediv", "floordiv"]
]
UNARY = [str, int, float, abs, round, math.floor, math.ceil, math.trunc, operator.neg]
PEOPLE = [
    {"name": "Bo", "total": 20, "team": "x", "on": True, "note": None},
    {"name": "Ada", "total": 3.5, "team": "y", "on": False, "note": "n"},
    {"name": "Cy", "total": 7, "team": "x", "on": True, "note": None},
]


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except (TypeError, ValueError, ArithmeticError) as error:
        return type(error)


@pytest.mark.parametrize("value", SCALARS)
def test_a_scalar_node_acts_as_its_value(value):
    node = deserialize(serialize([value]))[0] if value != Decimal("1.10") else JsonValue.of(value)
    for function in [*UNARY, "{0}|{0!s}".format, "{:>8}".format, "{:.1f}".format]:
        assert outcome(function, node) == outcome(function, value)
    for function in [*BINARY, pow, divmod]:
        for other in SCALARS:
            expected = outcome(function, value, other)
            assert outcome(function, node, other) == expected
            assert outcome(function, node, JsonValue.of(other)) == expected
            assert outcome(function, other, node) == outcome(function, other, value)


def test_only_an_integer_is_an_index_and_no_string_is_a_format():
    doc = deserialize('[1, 1.5, "%s"]')
    assert ("ab"[doc[0]], 7 % doc[1], doc[1] % 1) == ("b", 1.0, 0.5)
    assert outcome(range, doc[1]) is outcome(operator.mod, doc[2], 1) is TypeError


def test_an_array_or_an_object_prints_as_json_and_has_no_arithmetic():
    doc = deserialize('{"a": ["x", true]}')
    assert f"{doc} {doc['a']:>11}" == '{"a":["x",true]}  ["x",true]'
    assert outcome(int, doc) is outcome(operator.lt, doc["a"], doc["a"]) is TypeError
    assert isinstance(doc, Mapping) and isinstance(doc["a"], Sequence)
    elements = [1]
    elements += doc["a"]
    assert elements == [1, "x", True]


def test_a_cursor_goes_into_a_url_without_quotes():
    page = Provider.from_sample('{"next":null}').load('{"next":"abc"}')
    assert f"?c={page.next}" == "?c=abc"
    assert httpx.Request("GET", "/items", params={"c": page.next}).url == "/items?c=abc"
    assert urlencode({"c": page.next}, doseq=True) == "c=abc"
    # requests asks this of each parameter.
    assert not hasattr(page.next, "__iter__")


@pytest.fixture(params=["nodes", "views", "to_python"])
def people(request):
    views = Provider.from_sample(PEOPLE).load(serialize(PEOPLE))
    return {"nodes": views.json_value, "views": views, "to_python": to_python(views)}[request.param]


def test_django_renders_what_a_dict_gives(people):
    template = Engine().from_string(
        "{% for p in people %}{{ p.name|upper }} {{ p.name }} {{ p.on }} {{ p.note }}"
        "{% if p.total > 5 %} big{% endif %}{% if p.team == 'x' %} x{% endif %}; {% endfor %}"
        "{% for p in people|dictsort:'total' %}{{ p.name }}{% endfor %}"
    )
    text = template.render(Context({"people": people}))
    assert text == template.render(Context({"people": PEOPLE}))
    assert text.startswith("BO Bo True None big x; ")


def test_jinja_renders_what_a_dict_gives(people):
    template = jinja2.Template(
        "{{ people|sort(attribute='name')|map(attribute='name')|join(',') }} "
        "{{ people|sum(attribute='total') }} {{ people[1].total|round }} "
        "{% for team, members in people|groupby('team') %}{{ team }}{{ members|length }}"
        "{% endfor %} {{ (people|selectattr('total', 'gt', 5)|max(attribute='total')).name }}"
    )
    assert template.render(people=people) == template.render(people=PEOPLE)
    assert template.render(people=people) == "Ada,Bo,Cy 30.5 4.0 x2y1 Bo"


def test_to_python_serves_as_the_default_of_other_encoders(people):
    message = {"people": people, "first": people[0], "name": people[0]["name"]}
    texts = [
        json.dumps(message, default=to_python),
        orjson.dumps(message, default=to_python),
        msgspec.json.encode(message, enc_hook=to_python),
        celery_json.dumps(to_python(message)),
    ]
    for text in texts:
        assert json.loads(text) == {"people": PEOPLE, "first": PEOPLE[0], "name": "Bo"}


FAILING = """
import sys

def test_nothing_is_loaded_until_needed():
    assert "jsonvalue.value.tree" not in sys.modules and "orjson" not in sys.modules

def test_nodes():
    from jsonvalue import deserialize
    rows = [{"id": n, "name": "x" * 99} for n in range(99)]
    doc = deserialize('{"gone": true}').set("rows", rows)
    assert doc == {"rows": [*rows[:50], rows[50] | {"id": "50"}, *rows[51:]]}

def test_views():
    from jsonvalue import Provider
    view = Provider.from_sample({"id": 1}).sample()
    assert view == {"id": 1}

def test_another_object():
    from jsonvalue import deserialize
    assert deserialize("[]") == object()
"""


def test_pytest_shows_the_paths_that_differ(tmp_path):
    (tmp_path / "test_failing.py").write_text(FAILING)
    command = [sys.executable, "-m", "pytest", "-p", "jsonvalue.pytest_plugin", "test_failing.py"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    shown = [line[1:].strip() for line in done.stdout.splitlines() if line.startswith("E ")]
    assert shown[:5] == [
        "assert JsonObject == dict",
        "$.gone: true != (absent)",
        '$.rows[50].id: 50 != "50"',
        "assert Root == dict",
        "Their JSON is the same, but their types differ.",
    ]
    assert "assert JsonArray([]) == <object" in shown[5]
    assert "3 failed, 1 passed" in done.stdout
