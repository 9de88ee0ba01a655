"""The hints that `check` ends with: pasting them makes the data pass."""

import json
import shlex

import pytest
from click.testing import CliRunner

from jsonvalue import Provider
from jsonvalue.cli.check import command


def check(*arguments):
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    return done.exit_code, done.output.splitlines()


@pytest.fixture
def pasted(tmp_path):
    """Return the hints that a failed check ends with, having seen that they make it pass."""

    def run(sample, records, *hints, flags=()):
        (tmp_path / "sample.json").write_text(json.dumps(sample))
        (tmp_path / "data.json").write_text("\n".join(map(json.dumps, records)))
        files = [tmp_path / "data.json", "--sample", tmp_path / "sample.json", *flags]
        status, lines = check(*files, *(f"--hint={hint}" for hint in hints))
        assert (status, lines[-2]) == (1, "With these hints, and no others, the data passes:")
        assert check(*files, *shlex.split(lines[-1]))[0] == 0
        return shlex.split(lines[-1])[1::2]

    return run


AT = "2024-05-06T07:08:09Z"
FINE = "2024-05-06T07:08:09.1234567Z"


@pytest.mark.parametrize(
    ("sample", "values", "given", "needed"),
    [
        (1, [None], None, "optional"),
        (1, [1.5, None, ""], None, "float|empty_is_null|optional"),
        (1, [1.5, "x"], None, "JsonValue"),
        (1, [1.5], "int", "float"),
        (1, [None], "Decimal", "Decimal|optional"),
        (AT, [FINE], None, "truncate"),
        (AT, [FINE, "/Date(0)/"], None, "dotnet_date|truncate"),
        (AT, [FINE, "soon"], None, "str"),
        (1, [1.0000001], "epoch_s", "epoch_s|truncate"),
        ("1", [2, "x"], "int", "JsonValue"),
        ("06/05/2024", ["soon"], "%d/%m/%Y", "str"),
        ("a", ["b", None], 'Literal["a",null]', "str|optional"),
        (1, [2], "Literal[1]", "int"),
        ("[1]", ["{"], "embedded", "JsonValue"),
        ("[1]", ["null", "{}"], "embedded", "JsonValue|embedded"),
        ("[1]", [""], "embedded", "embedded|empty_is_null"),
        ([1, "a"], [[1]], "tuple", "JsonValue"),
    ],
)
def test_each_path_gets_the_narrowest_hints(pasted, sample, values, given, needed):
    hints = [f"v={given}"] if given else []
    assert pasted({"v": sample}, [{"v": value} for value in values], *hints) == [f"$.v={needed}"]


def test_given_hints_are_repeated_unless_an_untyped_value_holds_them(pasted):
    sample = {"on": "06|05|2024", "a": {"n": 1, "m": 1}, "it's=": 1}
    records = [{"on": None, "a": {"n": 1}}, {"on": "07|05|2024", "a": 3}]
    assert pasted(sample, records, "on=%d|%m|%Y", "a.n=Decimal") == [
        "$.a=JsonValue",
        "$.on=optional",
        "$.on=%d|%m|%Y",
        '$["it\'s="]=optional',
    ]


def test_paths_start_where_the_hints_do(pasted):
    assert pasted([{"n": 1}], [[{"n": 0.5}]]) == ["$[*].n=float"]
    assert pasted([{"n": 1}], [[{"n": 0.5}]], flags=["--sample-is-list"]) == ["$.n=float"]
    assert pasted({"r": [{"n": 1}]}, [{"r": [{}]}], flags=["--at", "r"]) == ["$.n=optional"]
    inside = pasted({"b": '{"n":1}'}, [{"b": '{"n":0.5}'}], "b=embedded")
    assert inside == ["$.b=embedded", "$.b.n=Decimal"]


def test_data_may_nest_deeper_than_a_recursive_sample(pasted):
    def tree(depth, leaf):
        return {"name": "x", "size": leaf, "kids": [tree(depth - 1, leaf)] if depth else []}

    assert pasted(tree(2, 1), [tree(6, 0.5)]) == ["$.size=float"]


def test_a_wildcard_is_not_used_where_it_would_reach_fields_too(pasted):
    sample = {"v": [[1], [1, 2], {"s": "x"}]}
    assert pasted(sample, [{"v": [[0.5]]}]) == ["$.v[*]=JsonValue"]


EVENTS = [{"type": "a", "v": AT, "x": 1}, {"type": "b", "v": 1, "y": 1}] * 3


def test_a_hint_fits_every_case_of_a_union(pasted):
    found = pasted(EVENTS, [{"type": "a", "v": FINE, "x": 1}], "$=tag:type", flags=["--at", "$"])
    assert found == ["$=tag:type", "$.v=JsonValue"]


def test_a_missing_tag_asks_for_another_check(tmp_path):
    (tmp_path / "sample.json").write_text(json.dumps(EVENTS))
    (tmp_path / "data.json").write_text('[{"v": 1}]')
    files = [tmp_path / "data.json", "--sample", tmp_path / "sample.json"]
    _, lines = check(*files, "--hint", "$=tag:type")
    assert lines[-2].endswith("so check again:")
    assert check(*files, *shlex.split(lines[-1]))[0] == 0


def test_the_json_report_has_them_as_an_argument_of_from_sample(cli, tmp_path):
    (tmp_path / "sample.json").write_text('{"n": 1, "s": "x"}')
    done = cli("check", "--sample", "sample.json", "--json", stdin=b'{"n": 0.5}')
    hints = json.loads(done.stdout)["hints"]
    assert hints == {"$.n": ["float"], "$.s": ["optional"]}
    assert Provider.from_sample(tmp_path / "sample.json", hints=hints).validate('{"n": 0.5}') == []


@pytest.mark.parametrize("share", [2, 1000], ids=["half", "one"])
def test_one_round_mends_the_unseen_webhooks(corpus, share):
    mended = 0
    for folder in sorted((corpus / "webhooks" / "payloads").iterdir()):
        payloads = sorted(folder.glob("*.json"))
        files = [*payloads, *(f"--sample={path}" for path in payloads[::share])]
        status, lines = check(*files)
        if status:
            mended += 1
            assert check(*files, *shlex.split(lines[-1]))[0] == 0, folder.name
    assert mended >= 4
