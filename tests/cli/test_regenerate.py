import json
import random
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from jsonvalue import Provider
from jsonvalue.cli.codegen import command

FROZEN = Path(__file__).parent.parent / "provider" / "frozen"


@pytest.fixture
def generate(tmp_path, monkeypatch):
    """Write m.py from these samples, and return the lines printed. A check must agree."""
    monkeypatch.chdir(tmp_path)

    def run(*samples, flags=()):
        names = [f"s{number}.json" for number in range(len(samples))]
        for name, sample in zip(names, samples, strict=True):
            Path(name).write_text(json.dumps(sample))
        arguments = [*flags, *names, "-o", "m.py"]
        before, done, after = (
            CliRunner().invoke(command, [*arguments, *check], catch_exceptions=False)
            for check in (["--check"], [], ["--check"])
        )
        assert (done.exit_code, after.exit_code, after.stdout) == (0, 0, ""), after.output
        assert before.stdout == done.stdout
        return done.output.splitlines()

    return run


def module():
    return runpy.run_path("m.py")


def test_an_attribute_never_comes_to_mean_another_key(generate):
    both = {"Tax ($)": 2, "Tax (%)": 1}
    assert generate({"Tax (%)": 1}) == []
    assert generate(both) == ["compatible: Root.tax_2 is new, as int"]
    assert module()["load"](both).tax == 1
    assert generate({"Tax ($)": 2}) == ["breaking: Root.tax is gone"]
    assert generate({"Tax ($)": 2, "tax": 3}) == ["compatible: Root.tax_3 is new, as int"]
    assert generate(both | {"tax": 3}) == ["compatible: Root.tax is new, as int"]
    assert module()["load"](both | {"tax": 3}).tax == 1


def test_fresh_keeps_nothing_and_says_what_moved(generate):
    both = {"Tax ($)": 2, "Tax (%)": 1}
    generate({"Tax (%)": 1})
    moved = 'breaking: Root.tax reads the key "Tax ($)", and read "Tax (%)"'
    assert generate(both, flags=["--fresh"])[0] == moved
    assert Path("m.py").read_text() == Provider.from_sample(both).to_python()


def test_a_class_keeps_its_name_when_another_wants_it(generate):
    first = {"order": {"address": {"city": "a"}}}
    generate(first)
    generate(first | {"address": {"ip": 1}})
    found = module()
    doc = found["load"](first | {"address": {"ip": 1}})
    assert type(doc.order.address) is found["Address"] is not type(doc.address)


def test_classes_that_become_one_keep_both_names(generate):
    generate({"buyer": {"id": 1, "name": "a"}, "seller": {"id": 2}})
    assert generate({"buyer": {"id": 1, "name": "a"}, "seller": {"id": 2, "name": "b"}}) == [
        "compatible: Seller is now another name for Buyer",
        "compatible: Seller.name is new, as str",
    ]
    found = module()
    assert found["Seller"] is found["Buyer"]


def test_places_that_shared_a_class_still_do_until_a_hint_parts_them(generate):
    generate({"billingAddress": {"city": "a"}, "shippingAddress": {"city": "b"}})
    later = {"billingAddress": {"city": "a"}, "shippingAddress": {"city": "b", "floor": 1}}
    assert generate(later) == ["compatible: Address.floor is new, as int | None"]
    changes = generate(later, flags=["--hint", "$.shippingAddress=class:Door"])
    assert "breaking: Root.shipping_address is Door, and was Address" in changes


def test_a_union_stays_a_union(generate):
    first = [{"action": "assigned", "assignee": "u"}, {"action": "labeled", "label": "x"}]
    more = [{"action": "assigned", "label": "x"}, {"action": "labeled", "assignee": "u"}]
    assert not Provider.from_sample(*first, *more).schema.records[0].cases
    generate(*first)
    assert generate(*first, {"action": "assigned"}) == [
        "breaking: Assigned.assignee is str | None, and was str"
    ]
    generate(*first, *more)
    found = module()
    assert type(found["load"](first[1])) is found["Labeled"]


def test_a_mapping_stays_a_mapping_and_a_class_a_class(generate):
    generate({"stock": {"1": 5}, "sizes": {"small": 1}})
    later = {"stock": {"1": 5, "other": 2}, "sizes": {"small": 1, **dict.fromkeys("12345678", 1)}}
    assert all(line.startswith("compatible: Sizes.") for line in generate(later))
    doc = module()["load"](later)
    assert (doc.stock["other"], doc.sizes.small) == (2, 1)
    assert "breaking: the class Sizes is gone" in generate(later, flags=["--hint", "sizes=map"])


def test_changes_are_marked_for_readers_with_the_breaking_ones_first(generate):
    generate({"a": 1, "b": None, "c": "x", "d": 1}, {"a": 1, "b": 1, "c": "x", "d": 1})
    assert generate({"a": None, "b": 1, "d": "1", "e": {"f": 1}}, {"a": 1, "b": 1, "d": "1"}) == [
        "breaking: Root.a is int | None, and was int",
        "breaking: Root.c is gone",
        "breaking: Root.d is str, and was int",
        "compatible: Root.b is int, and was int | None",
        "compatible: Root.e is new, as E | None",
        "compatible: E is a new class",
    ]


def test_a_given_name_wins_unless_another_class_has_it(generate):
    sample = {"user": {"id": 1}, "owner": {"login": "a"}}
    generate(sample)
    renamed = generate(sample, flags=["--root-name", "Repo"])
    assert renamed == ["compatible: Root is now another name for Repo"]
    assert generate(sample, flags=["--hint", "owner=class:User"]) == [
        "Note: User still names the class that it did; --fresh frees the name"
    ]


def test_a_class_keeps_its_name_when_it_becomes_the_root(generate):
    page = {"orders": [{"id": 1}]}
    generate(page)
    assert "breaking: the class Root is gone" in generate(page, flags=["--at", "orders"])
    assert module()["Order"](id=1).id == 1


def test_a_schema_is_regenerated_too(generate):
    def api(name, states, description):
        reference = {"$ref": f"#/components/schemas/{name}"}
        schemas = {
            "State": {"enum": states},
            name: {"description": description, "properties": {"id": {"type": "integer"}}},
            "Order": {
                "properties": {"by": reference, "state": {"$ref": "#/components/schemas/State"}}
            },
        }
        return {"openapi": "3.1.0", "components": {"schemas": schemas}}

    generate(api("User", ["a"], "x"), flags=["--schema"])
    reworded = generate(api("User", ["a"], "y"), flags=["--schema"])
    assert reworded == ["compatible: only docstrings, order or layout differ"]
    changes = generate(api("Account", ["a", "b"], "y"), flags=["--schema"])
    assert 'breaking: Order.state may now be "b"' in changes
    assert "compatible: User is now another name for Account" in changes


def test_the_old_module_is_not_run(generate):
    generate({"Tax (%)": 1})
    Path("m.py").write_text(Path("m.py").read_text() + "open('ran', 'w').close()\n")
    assert generate({"Tax ($)": 2, "Tax (%)": 1}) == ["compatible: Root.tax_2 is new, as int"]
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("_SCHEMA =", "<<<<<<< HEAD\n_SCHEMA =", "invalid syntax"),
        ('v1.Scalar("int")', "open('ran', 'w')", "has code that codegen does not write"),
        ('v1.Record("Root"', 'v1.Record("Other"', "Root is missing"),
    ],
)
def test_a_damaged_module_is_replaced_only_with_fresh(cli, tmp_path, old, new, reason):
    damaged = Provider.from_sample({"n": 1}).to_python().replace(old, new)
    (tmp_path / "m.py").write_text(damaged)
    done = cli("codegen", "-o", "m.py", stdin=b'{"n":1}')
    assert (done.returncode, (tmp_path / "m.py").read_text()) == (1, damaged)
    assert all(words in done.stderr.decode() for words in ("m.py", reason, "--fresh"))
    assert cli("codegen", "-o", "m.py", "--fresh", stdin=b'{"n":1}').returncode == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("target", ["views", "msgspec"])
def test_a_module_from_the_first_release_passes_a_check_and_keeps_its_names(generate, target):
    sample = json.loads((FROZEN / "v1_shop.json").read_bytes())
    flags = ["--target", target]
    Path("m.py").write_bytes((FROZEN / f"v1_shop_{target}.txt").read_bytes())
    check = CliRunner().invoke(
        command, [str(FROZEN / "v1_shop.json"), *flags, "-o", "m.py", "--check"]
    )
    assert (check.exit_code, check.stdout) == (
        0,
        "compatible: only the release and its layout differ\n",
    )
    changes = generate(sample | {"Tax ($)": 2}, flags=flags)
    assert changes == ["compatible: Root.tax_2 is new, as int"]


def test_an_empty_mapping_stays_one_unless_it_gains_collections(generate):
    generate({"metadata": {}, "changes": {}})
    changes = generate({"metadata": {"plan": "a"}, "changes": {"issue": {"n": 1}, "by": {"id": 1}}})
    assert changes[:2] == [
        "breaking: Root.metadata is Mapping[str, str], and was Mapping[str, Json]",
        "breaking: Root.changes is Changes, and was Mapping[str, Json]",
    ]


def test_no_name_is_lost_as_webhooks_are_added(generate, corpus):
    paths = sorted((corpus / "webhooks" / "payloads").glob("*/*.json"))
    flags = []
    for path in random.Random(3).sample(paths, 5):
        flags.append(f"--root={path.parent.name}={path}")
        assert not [
            line for line in generate(flags=flags) if "is gone" in line or "key" in line.split()
        ]
