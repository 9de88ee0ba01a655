"""The bodies of an API's operations, as roots."""

import json

import pytest

from jsonvalue import JsonError, Provider
from tests.schema.json_schema.documents import INT, STR, api, record, ref
from tests.schema.sketch import sketch, spell


def body(schema, media_type="application/json"):
    return {"content": {media_type: {"schema": schema}}}


def getting(schema, name="getPet"):
    return {"get": {"operationId": name, "responses": {"200": body(schema)}}}


def roots(document):
    provider = Provider.from_schema(document)
    assert Provider.from_schema(provider.to_json_schema()).schema.roots == provider.schema.roots
    return {name: spell(type_) for name, type_ in provider.schema.roots}


ADD_PET = {
    "operationId": "addPet",
    "requestBody": body(record(name=STR | {"minLength": 1})),
    "responses": {
        "404": body(record(why=STR), "application/problem+json"),
        "202": body({"type": "array", "items": record(n=INT)}),
        "201": body(record(id=INT), "application/json; charset=utf-8"),
        "200": {"description": "No body."},
        "5XX": body(STR | {"enum": ["down"]}, "*/*"),
        "default": body(INT),
        "x-note": body(INT),
    },
}
INLINE = {"openapi": "3.1.0", "paths": {"/pets": {"post": ADD_PET, "summary": "Pets"}}}


def test_an_api_with_all_its_schemas_inline():
    assert roots(INLINE) == {
        "AddPetRequest": "AddPetRequest",
        "AddPetResponse": "AddPetResponse",
        "AddPetResponse202": "[AddPetResponse202Item]",
        "AddPetResponse404": "AddPetResponse404",
        "AddPetResponse5XX": "str['down']",
        "AddPetResponseDefault": "int",
    }
    provider, module = Provider.from_schema(INLINE), {}
    (mismatch,) = provider.of("AddPetRequest").validate({"name": ""}, full=True)
    assert mismatch.path == "$.name"
    exec(provider.to_python(), module)
    assert type(module["provider"].of("AddPetResponse").load({"id": 1})) is module["AddPetResponse"]


def test_at_may_be_the_name_of_a_root():
    assert sketch(Provider.from_schema(INLINE, "AddPetResponse404").schema) == {
        "$": "AddPetResponse404",
        "AddPetResponse404": "why: str",
    }
    document = api(pet=record(id=INT)) | {"paths": {"/pet": getting(ref("pet"))}}
    for name in ("Pet", "GetPetResponse"):
        assert sketch(Provider.from_schema(document, name).schema) == {"$": "Pet", "Pet": "id: int"}
    with pytest.raises(JsonError, match=r'no root is named "getPet".*"GetPetResponse"'):
        Provider.from_schema(document, "getPet")


def test_a_body_that_is_a_reference_is_that_class():
    document = api(Pet=record(born=INT), GetCatResponse=record(n=INT))
    missing = {"$ref": "#/components/responses/NotFound"}
    document["components"]["responses"] = {"NotFound": body(record(why=STR))}
    document["paths"] = {
        "/pet": getting(ref("Pet")),
        "/cat": getting(ref("GetCatResponse"), "getCat"),
        "/pets/{id}": {"put": {"responses": {"default": body(ref("Pet")), "404": missing}}},
    }
    assert roots(document) == {
        "Pet": "Pet",
        "GetCatResponse": "GetCatResponse",
        "GetPetResponse": "Pet",
        "PutPetsIdResponse": "Pet",
        "PutPetsIdResponse404": "NotFound",
    }
    provider = Provider.from_schema(document, hints={"$.born": "epoch_s"})
    assert provider.of("GetPetResponse").load({"born": 0}).born.year == 1970


def test_operations_take_no_name_from_the_classes_of_components():
    document = api(Pet=record(home=record(owner=record(a=INT)), get_pet_response=record(b=INT)))
    before = sketch(Provider.from_schema(document).schema)
    document["paths"] = {"/pet": getting(record(owner=record(c=INT), home=record(d=INT)))}
    after = sketch(Provider.from_schema(document).schema)
    assert before.items() <= after.items()
    assert after["GetPetResponse2"] == "owner: GetPetResponse2Owner, home: GetPetResponse2Home"


def test_swagger_2_has_its_bodies_among_parameters():
    pet = {"$ref": "#/definitions/Pet"}
    item = {
        "parameters": [{"in": "path", "name": "id"}, {"$ref": "#/parameters/pet"}],
        "put": {"operationId": "Pets_Set", "responses": {"200": {"schema": record(ok=INT)}}},
        "post": {
            "consumes": ["text/xml"],
            "responses": {"200": {"schema": {"type": "file"}}, "400": {"schema": STR}},
        },
    }
    document = {
        "swagger": "2.0",
        "paths": {"/pet": item},
        "parameters": {"pet": {"in": "body", "schema": pet}},
        "definitions": {"Pet": record(id=INT)},
    }
    assert roots(document) == {
        "Pet": "Pet",
        "PetsSetRequest": "Pet",
        "PetsSetResponse": "PetsSetResponse",
        "PostPetResponse400": "str",
    }


def test_webhooks_and_callbacks_are_operations_and_forms_are_not_json():
    hook = {"post": {"requestBody": body(INT)}}
    subscribe = {
        "operationId": "subscribe",
        "requestBody": body(record(url=STR), "application/x-www-form-urlencoded"),
        "callbacks": {"onData": {"{$request.body#/url}": hook}},
    }
    document = {"openapi": "3.1.0", "paths": {"/": {"post": subscribe}}, "webhooks": {"new": hook}}
    assert list(roots(document)) == ["PostSubscribeOnDataRequest", "PostNewRequest"]


def test_a_faulty_operation_is_left_out_with_a_warning_if_there_are_components():
    bad = record(a=record(b={"type": "int"}))
    paths = {"/a": getting(bad, "a"), "/b": {"$ref": "b.yaml"}, "/c": getting(record(n=INT), "c")}
    with pytest.warns(UserWarning, match="is left out") as warned:
        assert roots(api(Id=INT) | {"paths": paths}) == {"Id": "int", "CResponse": "CResponse"}
    assert [str(one.message).split()[0] for one in warned] == ["/b", "AResponse"]
    with pytest.raises(JsonError, match=r'not a JSON Schema type at \$\.paths\["/a"\]'):
        Provider.from_schema({"openapi": "3.0.3", "paths": {"/a": paths["/a"]}})


def test_any_part_of_an_api_may_be_in_another_file(tmp_path):
    files = {
        "api.json": {
            "openapi": "3.0.3",
            "paths": {"/pet": {"$ref": "pet.json"}},
            "components": {"schemas": {"$ref": "schemas.json"}},
        },
        "pet.json": getting({"$ref": "api.json#/components/schemas/Pet"}),
        "schemas.json": {"Pet": record(id={"$ref": "#/Id", "minimum": 5}), "Id": INT},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    for source in (tmp_path / "api.json", tmp_path):
        assert roots(source) == {"Pet": "Pet", "Id": "int", "GetPetResponse": "Pet"}
    for at in ("components.schemas.Pet", "#/components/schemas/Pet"):
        assert Provider.from_schema(tmp_path / "api.json", at).validate({"id": 1}, full=True) == []
    with pytest.raises(JsonError, match=r"leads outside the document at \$\.components\.schemas"):
        Provider.from_schema(files["api.json"])


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (api(Pet=3), r'"Pet" is the number 3, and not a JSON Schema at \$\.components\.schemas'),
        ({"openapi": "3.0.3", "paths": {"$ref": "#/paths"}}, r"back to itself at \$\.paths"),
        ({"openapi": "3.0.3", "paths": {}}, "no components or JSON bodies"),
    ],
)
def test_a_bad_api_is_an_error_that_says_where(document, message):
    with pytest.raises(JsonError, match=message):
        Provider.from_schema(document)
