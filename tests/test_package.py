import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

import jsonvalue

ROOT = Path(__file__).parent.parent
MAIN_JOB = """
import sys, jsonvalue
assert jsonvalue.__file__.startswith(sys.argv[1])
for path in sys.argv[2:]:
    data = open(path, "rb").read()
    jsonvalue.serialize_stream("out.json", jsonvalue.Provider.from_sample(path).load(data))
    assert jsonvalue.deserialize_stream("out.json") == jsonvalue.deserialize_bytes(data), path
"""


def python(*arguments, **settings):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **settings
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_public_name_is_there():
    assert all(getattr(jsonvalue, name) is not None for name in jsonvalue.__all__)
    assert not hasattr(jsonvalue, "deserialise")


def test_importing_loads_no_command_line_or_table_library():
    loaded = python("-c", "import sys; from jsonvalue import *; print(*sys.modules)").split()
    assert {"click", "rich", "pyarrow", "dask", "asyncio"}.isdisjoint(loaded)


def test_the_command_runs_from_a_checkout():
    assert python(ROOT / "cli.py", "convert", "--to", "jsonl", input="[1, 2]") == "1\n2\n"


def build(kind, project, folder, **environment):
    call = f"import sys, setuptools.build_meta as meta; meta.build_{kind}(sys.argv[1])"
    python("-c", call, folder, cwd=project, env={**os.environ, **environment})


def unpacked_sdist(project, folder):
    """Build from a copy, because setuptools writes in the project's folder."""
    generated = shutil.ignore_patterns(".git", ".venv*", "*.egg-info", "build", "data")
    copy = shutil.copytree(project, folder / "copy", ignore=generated)
    build("sdist", copy, folder)
    (sdist,) = folder.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return folder / sdist.name.removesuffix(".tar.gz")


def test_the_sdist_leaves_out_what_work_in_a_checkout_leaves_behind(tmp_path):
    clean = unpacked_sdist(ROOT, tmp_path / "clean")
    used = shutil.copytree(clean, tmp_path / "checkout")
    for stray in (
        "paid.json.gz",
        "notes/todo.md",
        ".venv-lowest/versions.txt",
        "benchmarks/results/orders.json",
        "fuzz/corpus/0a1b",
        "jsonvalue/__pycache__/path.pyc",
        "jsonvalue/speedups/_native.so",
    ):
        (used / stray).parent.mkdir(exist_ok=True)
        (used / stray).write_text("stray")
    again = unpacked_sdist(used, tmp_path / "again")
    before, after = ({path.relative_to(top) for path in top.rglob("*")} for top in (clean, again))
    assert before == after and Path("tests/test_package.py") in after


def test_a_release_wheel_is_not_built_without_the_accelerator(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    source = unpacked_sdist(ROOT, tmp_path)
    with pytest.raises(AssertionError, match=r"error: .*'(.*/)?false'"):
        build("wheel", source, tmp_path, CC="false", **settings["environment"])


def test_a_wheel_made_with_no_compiler_holds_only_the_package_and_does_the_main_job(
    tmp_path, samples
):
    source = unpacked_sdist(ROOT, tmp_path / "source")
    build("wheel", source, tmp_path, CC="false", JSONVALUE_REQUIRE_SPEEDUPS="0")
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"jsonvalue/py.typed", "jsonvalue/speedups/_native.pyi"} <= set(names)
    assert not any(name.endswith((".c", ".h", ".so")) for name in names)
    assert {name.partition("/")[0] for name in names if ".dist-info" not in name} == {"jsonvalue"}
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    there = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    python("-c", MAIN_JOB, site, samples / "orders.json", **there)
    python(
        site / "bin" / "jsonvalue", "convert", "out.json", "out.jsonl", "--at", "orders", **there
    )
    assert len((tmp_path / "out.jsonl").read_bytes().splitlines()) == 3


def test_a_type_checker_follows_navigation_and_proves_a_match_exhaustive(tmp_path):
    (tmp_path / "use.py").write_text("""
from typing import assert_never, assert_type
from jsonvalue import *

def size(v: Json) -> int:
    match v:
        case JsonNull() | JsonBool() | JsonNumber():
            return 1
        case JsonString(text):
            return len(assert_type(text, str))
        case JsonArray(items):
            return sum(size(item) for item in items)
        case JsonObject(members):
            return sum(size(item) for item in members.values())
        case _:
            assert_never(v)

doc = deserialize("{}")
for row in doc["rows"]:
    print(row["id"].as_int() + len(doc) + ("a" in doc) + size(doc[0]))
assert_type(next(iter_records(b"[1]")), Json)
for key, node in iter_entries(b"{}"):
    assert_type(key, str)
    assert_type(node, Json)
""")
    assert "no issues" in python("-m", "mypy", "--strict", tmp_path / "use.py", cwd=ROOT)
