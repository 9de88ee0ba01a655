"""Real files give the types that their users would have written."""

import json

import jsonschema
import pytest

from jsonvalue import Provider
from tests.schema.sketch import inferred, sketch


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("canada.json", {"Geometry": "coordinates: [[[float]]]"}),
        ("citm_catalog.json", {"Root": "events: {Event}", "Performance": "prices: [Price]"}),
        ("twitter.json", {"Status": "retweeted_status?: Status", "Sizes": "thumb: Size"}),
        ("unions.json", {"Root": "x: [int|str|null], y: [int|null], z: [int|[int]|Z]"}),
        (
            "nbformat-test4.5.ipynb",
            {"Code(Cell)": "outputs: [Output]", "DisplayData(Output)": "data: {str|[str]}"},
        ),
        (
            "stripe-openapi.json",
            {"Root": "paths: {Path}", "Schema": "properties?: {Schema}", "Path": "get?: Get"},
        ),
        ("stripe-fixtures.json", {"Resources": "charge: Charge", "Charge": "amount: int"}),
    ],
)
def test_types(corpus, name, expected):
    found = inferred(corpus / name)
    for record, fields in expected.items():
        assert fields in found[record]


def test_stripes_openapi_file_needs_few_classes(corpus):
    assert len(inferred(corpus / "stripe-openapi.json")) < 100


@pytest.mark.parametrize(
    "name",
    [
        "identifiers.json",
        "keywords.json",
        "nbformat-test4.5.ipynb",
        "stripe-fixtures.json",
        "twitter.json",
    ],
)
def test_the_exported_schema_accepts_the_file_and_imports_as_the_same(corpus, name):
    provider = Provider.from_sample(corpus / name)
    exported = provider.to_json_schema()
    jsonschema.Draft202012Validator(exported).validate(json.loads((corpus / name).read_bytes()))
    assert Provider.from_schema(exported).schema == provider.schema


def test_a_component_of_stripes_api_reads_its_fixture(corpus):
    provider = Provider.from_schema(corpus / "stripe-openapi.json", "$.components.schemas.charge")
    found = sketch(provider.schema)
    assert "invoice?: str|Invoice|null" in found["Charge"]
    assert "BalanceTransactionSource by object" in found
    fixture = json.loads((corpus / "stripe-fixtures.json").read_bytes())["resources"]["charge"]
    charge = provider.load(fixture)
    assert (charge.id, charge.amount) == (fixture["id"], fixture["amount"])
    assert charge.billing_details.address.city == fixture["billing_details"]["address"]["city"]
    assert Provider.from_schema(provider.to_json_schema()).schema == provider.schema


def test_terraforms_schemas_are_mappings(corpus):
    found = inferred(corpus / "terraform/schemas")
    assert "provider_schemas: {ProviderSchema}" in found["Root"]
    assert "attributes?: {ResourceSchemaAttribute}" in found["ResourceSchemaBlock"]
    assert len(found) < 100


def test_a_change_to_an_unseen_type_of_resource_has_its_actions(corpus):
    provider = Provider.from_sample(corpus / "terraform/plans")
    plan = json.loads((corpus / "terraform/plans/basic.json").read_bytes())
    plan["resource_changes"][0]["type"] = "aws_s3_bucket"
    assert list(provider.load(plan, validate=True).resource_changes[0].change.actions) == ["read"]


@pytest.mark.parametrize("tag", ["resourceType", "entityType"])
def test_fhir_resources_are_a_union(corpus, tag):
    texts = [file.read_text("utf-8") for file in (corpus / "fhir/examples").iterdir()]
    schema = Provider.from_sample(*(t.replace('"resourceType"', f'"{tag}"') for t in texts)).schema
    assert schema.record("Root").tag == tag
    patients = [one for one in map(json.loads, texts) if one["resourceType"] == "Patient"]
    keys = {key for patient in patients for key in patient} - {"resourceType"} | {tag}
    assert {field.key for field in schema.record("Patient").fields} == keys
