import pytest

from jsonvalue import Provider

CONFIG = """
[[tool.jsonvalue.module]]
output = "hooks.py"
roots = { Push = "push", Release = ["release.json"] }
hints = { "Push:$.at" = "epoch_s", "$.by" = "class:User" }

[[tool.jsonvalue.module]]
output = "rows.py"
samples = "release.json"
root_name = "Row"
infer-formats = false
target = "msgspec"
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / "push").mkdir(parents=True)
    (folder / "push" / "1.json").write_text('{"at":1700000000,"by":{"id":1}}')
    (folder / "release.json").write_text('{"day":"2024-01-01","by":{"id":2}}')
    (folder / "pyproject.toml").write_text(CONFIG)
    return folder


def test_each_module_is_made_with_its_roots_hints_and_flags(cli, project):
    assert cli("codegen", "--config", "project/pyproject.toml").returncode == 0
    roots = {"Push": project / "push", "Release": project / "release.json"}
    hooks = Provider.from_roots(roots, hints={"Push:$.at": "epoch_s", "$.by": "class:User"})
    rows = Provider.from_sample(roots["Release"], root_name="Row", infer_formats=False)
    assert (project / "hooks.py").read_text() == hooks.to_python()
    assert (project / "rows.py").read_text() == rows.to_python("msgspec")


def test_a_check_reports_every_stale_module_and_writes_none(cli, project):
    arguments = ("codegen", "--config", "project/pyproject.toml")
    cli(*arguments)
    assert cli(*arguments, "--check").returncode == 0
    (project / "release.json").write_text('{"by":{"id":2}}')
    (project / "rows.py").unlink()
    done = cli(*arguments, "--check")
    assert (done.returncode, (project / "rows.py").exists()) == (1, False)
    assert done.stdout.endswith(b"hooks.py: breaking: Release.day is gone\n")
    assert b"hooks.py is stale" in done.stderr
    assert b"rows.py does not exist" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "target",
            "targte",
            'module 2: "targte" is not a setting of a module; did you mean target?',
        ),
        ('"msgspec"', '"pydantic"', "module 2: Invalid value for '--target'"),
        ("false", '"no"', "module 2: infer-formats must be true or false"),
        ('"rows.py"', '"./hooks.py"', "module 2: an earlier module has the same output"),
        ('samples = "release.json"', "", "module 2: give samples, roots or schema"),
        ("jsonvalue.module", "other", "has no [[tool.jsonvalue.module]] table"),
        ("false", "no", "is not TOML"),
    ],
)
def test_a_mistake_in_any_table_is_named_before_a_module_is_made(cli, project, old, new, message):
    (project / "pyproject.toml").write_text(CONFIG.replace(old, new))
    done = cli("codegen", "--config", "project/pyproject.toml")
    assert (done.returncode, list(project.glob("*.py"))) == (2, [])
    assert message in done.stderr.decode()


def test_other_flags_belong_in_the_table(cli, project):
    done = cli("codegen", "--config", "project/pyproject.toml", "--target", "views")
    assert b"with --config, give --target in the module's table" in done.stderr
