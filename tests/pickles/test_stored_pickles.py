"""Pickles that the first release wrote still open, and still work."""

import io
import pickle
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from types import ModuleType

import pyarrow.parquet as pq
import pytest

import jsonvalue as jv

FROZEN = Path(__file__).parent / "frozen"
PROVIDER_FROZEN = Path(__file__).parent.parent / "provider" / "frozen"
MODULES = {
    "stored_classes": FROZEN / "v1_classes.txt",
    "stored_views": PROVIDER_FROZEN / "v1_views.txt",
    "stored_msgspec": PROVIDER_FROZEN / "v1_msgspec.txt",
}
SAMPLE = (
    '{"id":1,"tags":["a","b"],"byDay":{"2024-01-02":2},"at":"2024-01-02T03:04:05Z",'
    '"owner":{"name":"Ada"},"span":["2024-01-02T03:04:05Z",1]}'
)
MOMENT = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.fixture(autouse=True)
def users_modules(monkeypatch):
    for name, path in MODULES.items():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(path.read_text(encoding="utf-8"), vars(sys.modules[name]))


def stored(name):
    return pickle.loads((FROZEN / f"v1-{name}.pickle").read_bytes())


def test_a_node():
    node = stored("node")
    text = '{"a":[1,2.5,"é",null,true,NaN,18446744073709551617,1E+400]}'
    assert isinstance(node, jv.JsonObject) and str(node) == text and node == jv.deserialize(text)


def test_views_from_a_provider():
    views, provider = stored("views"), jv.Provider.from_sample(SAMPLE, hints={"$.byDay": "map"})
    assert isinstance(views["record"], provider.types.Root)
    assert views["record"] == provider.load(SAMPLE) and jv.serialize(views["record"]) == SAMPLE
    assert (views["record"].at, views["nested"].name) == (MOMENT, "Ada")
    assert (views["array"], views["slice"]) == (["a", "b"], ["b"])
    assert views["mapping"] == {"2024-01-02": 2} and views["tuple"] == (MOMENT, 1)
    with pytest.raises(jv.ShapeError, match=r"\$\.owner\.name"):
        views["nested"]["name"].as_int()


@pytest.mark.parametrize(("kind", "module"), [("views", "views"), ("structs", "msgspec")])
def test_records_and_providers_from_a_generated_module(kind, module):
    module = sys.modules[f"stored_{module}"]
    sale, refund = stored("module-views")[kind]
    assert (type(sale), type(refund)) == (module.Sale, module.Refund)
    assert (sale.amount, sale.day, refund.reason) == (Decimal("0.10"), date(2021, 3, 4), "x")
    streamed = stored("providers")[kind].stream(PROVIDER_FROZEN / "v1_data.json")
    assert list(streamed) == [sale, refund]


def test_providers_keep_their_types_and_samples():
    providers = stored("providers")
    assert providers["sample"].load(SAMPLE).at == providers["sample"].sample().at == MOMENT
    assert providers["records"].sample().kids[0].k == "x"
    assert str(providers["reread"].sample().price) == "1.10"
    assert providers["rounded"].sample().price == Decimal("1e400")
    assert [found.path for found in providers["schema"].validate('{"n":"1"}')] == ["$.n"]


def test_a_provider_still_gives_a_table_its_columns():
    out, line = io.BytesIO(), b'{"n":1,"at":"2024-01-02T03:04:05+01:00","kids":[]}'
    jv.convert(line, out, to_format="parquet", provider=stored("providers")["records"])
    assert pq.read_table(out).column_names == ["n", "at", "kids"]


def test_a_codec():
    codec = stored("codec")
    (line,) = codec.decode('[{"UNITPRICE":"1.10","SKU":"a"}]')
    assert codec.encode([line]) == b'[{"unitPrice":1.10,"SKU":"a"}]'


def test_options():
    assert stored("options") == [
        jv.ReaderOptions(numbers="decimal", max_depth=9),
        jv.WriterOptions(indent="\t", sort_keys=True, default=str),
    ]


def test_each_error():
    base, parse, limit, shape, path, write, source = errors = stored("errors")
    names = ["Json", "Parse", "Limit", "Shape", "PathNotFound", "Write", "Source"]
    assert [type(error) for error in errors] == [getattr(jv, f"{name}Error") for name in names]
    assert str(base) == "odd at $.a; try again"
    assert (parse.line, parse.column, parse.offset, parse.truncated) == (2, 4, 9, True)
    assert (limit.hint, limit.path) == ("raise max_depth to read it", "$[0]")
    assert (shape.expected, shape.actual) == ("a string", "the number 1")
    assert (path.path, write.path) == ("$.b", "$[0]")
    assert (str(source), source.status) == ("gone; look again", 404)


def test_results_and_markers():
    result, mismatch, absent, schema, rename = stored("results")
    assert result == jv.ConvertResult(records=2)
    assert mismatch == jv.Mismatch("$.id", "type", "an integer", 'the string "x"')
    assert absent is jv.ABSENT and rename == jv.Rename("SKU")
    assert schema == jv.Provider.from_sample(SAMPLE, hints={"$.byDay": "map"}).schema
