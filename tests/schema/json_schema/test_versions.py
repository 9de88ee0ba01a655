"""Discriminators, null and `$ref` in Swagger 2, OpenAPI 3.0 and 3.1."""

import json
import sys
from itertools import product
from types import ModuleType

import pytest

from jsonvalue import Codec, Provider, serialize
from tests.schema.json_schema.documents import INT, STR, api, record, ref
from tests.schema.sketch import sketch


def provider_of(version, /, **schemas):
    if version != "2.0":
        return Provider.from_schema(api(version, **schemas))
    text = json.dumps({"swagger": "2.0", "definitions": schemas})
    return Provider.from_schema(text.replace("components/schemas", "definitions"))


def faults(provider, data):
    return [one.path for one in provider.validate(json.dumps(data), full=True)]


def extending(base, **properties):
    return {"allOf": [ref(base), record(**properties)]}


def shape(form=STR, **discriminator):
    return record(form=form) | {"discriminator": {"propertyName": "form", **discriminator}}


RING, BOX = extending("Shape", radius=INT | {"minimum": 0}), extending("Shape", side=INT)


@pytest.mark.parametrize(
    ("version", "base", "box_tag"),
    [
        ("3.0.3", shape(), "Box"),
        ("3.1.0", shape(mapping={"square": "Box"}), "square"),
        ("3.1.0", shape(mapping={"square": "Box", "cube": "Box"}), "cube"),
        ("3.0.3", shape(STR | {"enum": ["Ring", "Box"]}), "Box"),
        ("3.0.3", {"allOf": [record(form=STR), shape()]}, "Box"),
        ("2.0", record(form=STR) | {"discriminator": "form"}, "Box"),
    ],
)
def test_a_subtypes_name_is_its_default_tag(version, base, box_tag):
    whole = provider_of(version, Shape=base, Ring=RING, Box=BOX)
    shapes, ring = whole.of("Shape"), {"form": "Ring", "radius": 2}
    assert type(shapes.load(ring)) is whole.types.Ring and shapes.load(ring).radius == 2
    assert shapes.load({"form": box_tag, "side": 1}, validate=True).side == 1
    assert faults(shapes, ring) == [] and faults(shapes, ring | {"radius": -1}) == ["$.radius"]
    assert sketch(whole.of("Ring").schema)["Ring(Shape)"].endswith(", radius: int")
    assert Provider.from_schema(whole.to_json_schema()).schema == whole.schema


@pytest.mark.parametrize("target", ["views", "msgspec"])
@pytest.mark.parametrize("version", ["2.0", "3.0.3", "3.1.0"])
@pytest.mark.parametrize("required", [["form"], []])
def test_a_subtype_is_one_class_and_by_itself_takes_any_tag(version, target, required, monkeypatch):
    base = shape() | {"required": required} | ({"discriminator": "form"} if version < "3" else {})
    holder = record(ring=ref("Ring"), shape=ref("Shape"))
    whole = provider_of(version, H=holder, Ring=RING, Shape=base, Box=BOX)
    assert issubclass(whole.types.Ring, whole.types.Shape)
    again = Provider.from_schema(whole.to_json_schema())
    assert again.schema == whole.schema
    monkeypatch.setitem(sys.modules, "shapes", module := ModuleType("shapes"))
    exec(whole.to_python(target), vars(module))
    tags = [{"form": "Ring"}, {"form": "Box"}, {"form": "x"}, *([] if required else [{}])]
    for tag, (provider, types) in product(tags, [(whole, whole.types), (module.provider, module)]):
        ring = tag | {"radius": 1}
        text = json.dumps({"ring": ring, "shape": {"form": "Ring", "radius": 2}})
        found, alone = provider.of("H").load(text), provider.of("Ring").load(json.dumps(ring))
        assert type(found.ring) is type(found.shape) is type(alone) is types.Ring
        assert (found.ring.form, alone.form, found.shape.radius) == (*[tag.get("form")] * 2, 2)
        assert provider.of("H").validate(text) == faults(again.of("H"), json.loads(text)) == []
        assert json.loads(serialize(found)) == json.loads(text)
        assert json.loads(Codec(types.H).encode(Codec(types.H).decode(text))) == json.loads(text)


def test_a_complete_mapping_keeps_a_class_for_the_case():
    whole = provider_of("3.0.3", Shape=shape(mapping={"o": "Ring"}), Ring=RING)
    assert type(whole.of("Shape").load({"form": "o", "radius": 2})) is whole.types.RingShape


def test_at_gives_the_subtype_its_own_name():
    shapes = Provider.from_schema(api(Shape=shape(), Ring=RING, Bad=ref("Gone")), "Shape")
    assert type(shapes.load({"form": "Ring", "radius": 2})).__name__ == "Ring"


def test_a_subtype_in_a_file_has_its_components_name(tmp_path):
    document = api(Shape=shape(), Ring={"$ref": "round.json"})
    (tmp_path / "api.json").write_text(json.dumps(document))
    (tmp_path / "round.json").write_text(json.dumps(RING).replace("#", "api.json#"))
    shapes = Provider.from_schema(tmp_path / "api.json", "Shape")
    assert shapes.load({"form": "Ring", "radius": 2}).radius == 2


@pytest.mark.parametrize(
    "stated",
    [
        {"x-discriminator-value": "o"},
        {"x-ms-discriminator-value": "o"},
        {"properties": {"form": {"enum": ["o"]}}},
    ],
)
def test_a_subtype_may_state_its_tag(stated):
    base = record(form=STR) | {"discriminator": "form"}
    shapes = provider_of("2.0", Shape=base, Ring=RING | stated).of("Shape")
    assert shapes.load({"form": "o", "radius": 2}).radius == 2
    assert faults(shapes, {"form": "o"}) == ["$.radius"]


@pytest.mark.parametrize("repeated", [{}, {"discriminator": {"propertyName": "form"}}])
def test_each_level_of_a_hierarchy_reads_itself_and_those_below(repeated):
    whole = provider_of("3.0.3", Shape=shape(), Ring=RING | repeated, Gear=extending("Ring", n=INT))
    ring, gear = {"form": "Ring", "radius": 2}, {"form": "Gear", "radius": 2, "n": 9}
    assert type(whole.of("Shape").load(gear)) is whole.types.Gear
    for name in ("Shape", "Ring", "Gear"):
        assert whole.of(name).load(gear).n == 9
        assert faults(whole.of(name), ring | {"form": "Gear"}) == ["$.n"]
    assert whole.of("Shape").validate({"form": "Shape"}) == whole.of("Ring").validate(ring) == []


def test_what_only_refers_to_a_base_is_no_subtype():
    maybe = {"allOf": [ref("Shape")], "nullable": True}
    holder = record(a=ref("Maybe"), b=ref("Alias"), c={"allOf": [ref("Shape")], "title": "a b"})
    whole = provider_of(
        "3.0.3", Shape=shape(), Ring=RING, Maybe=maybe, Alias=ref("Shape"), H=holder
    )
    assert sketch(whole.schema)["H"] == "a: Shape|null, b: Shape, c: Shape"
    assert dict(whole.schema.record("Shape").cases) == {"Ring": "Ring", "Shape": "PlainShape"}


@pytest.mark.parametrize("base", [shape(), record(form={"enum": ["Ring", "Box", "Shape"]})])
def test_a_one_of_may_list_a_base_beside_its_subtypes(base):
    choice = {"oneOf": [ref("Shape"), ref("Ring"), ref("Box")]}
    choice["discriminator"] = {"propertyName": "form"}
    found = sketch(Provider.from_schema(api(Shape=base, Ring=RING, Box=BOX, U=choice), "U").schema)
    assert (found["Ring(U)"], found["Box(U)"], found["Shape(U)"]) == (
        "radius: int",
        "side: int",
        "",
    )


@pytest.mark.parametrize(
    ("version", "marks"), [("2.0", ["x-nullable"]), ("3.0.3", ["nullable"]), ("3.1.0", [])]
)
@pytest.mark.parametrize("mark", ["nullable", "x-nullable"])
@pytest.mark.parametrize("schema", [STR, ref("Text")])
def test_any_mark_reads_null_and_the_versions_own_validates_it(version, marks, mark, schema):
    provider = provider_of(version, A=record(a=schema | {mark: True}), Text=STR).of("A")
    assert provider.load({"a": None}).a is None
    assert faults(provider, {"a": None}) == ([] if mark in marks else ["$.a"])


@pytest.mark.parametrize(
    "schema", [STR | {"format": "int-or-string"}, {"x-kubernetes-int-or-string": True}]
)
def test_kubernetes_int_or_string(schema):
    provider = provider_of("2.0", Port=record(port=schema)).of("Port")
    assert sketch(provider.schema)["Port"] == "port: int|str"
    assert [faults(provider, {"port": port}) for port in (80, "www", True)] == [[], [], ["$.port"]]


@pytest.mark.parametrize(
    ("version", "expected"), [("2.0", []), ("3.0.3", []), ("3.1.0", ["$.a", "$.b.more", "$.c"])]
)
def test_keywords_beside_a_reference_count_from_3_1(version, expected):
    holder = record(
        a=ref("Text") | {"enum": ["x"], "description": "Kept."},
        b=ref("Base") | record(more=INT),
        c=ref("Text") | {"maxLength": 1},
    )
    provider = provider_of(version, H=holder, Text=STR, Base=record(id=INT)).of("H")
    assert faults(provider, {"a": "y", "b": {"id": 1}, "c": "long"}) == expected
    assert provider.load({"b": {"more": 2}}).b.more == 2
    assert provider.schema.record("H").fields[0].doc == "Kept."


def test_draft_7_ignores_a_type_beside_a_reference_too():
    schema = record(a={"$ref": "#/definitions/n", "type": "string"}) | {"definitions": {"n": INT}}
    provider = Provider.from_schema(schema | {"$schema": "http://json-schema.org/draft-07/schema#"})
    assert provider.load({"a": 1}).a == 1 and faults(provider, {"a": 1}) == []
