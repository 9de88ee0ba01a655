import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    """Leave out the blocks that install or test the project, which CI itself runs."""
    return [block for block in blocks(page, "sh") if not re.search("^(make|pip) ", block, re.M)]


def sessions(page):
    return [block[2:].split("\n", 1) for block in blocks(page, "text") if block.startswith("$ ")]


def pages_with(examples):
    return pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda p: p.name)


@pytest.fixture
def run(tmp_path):
    for folder in ("samples", "providers"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # mypy finds an editable install only by PYTHONPATH.
    env = os.environ | {"PATH": path, "COLUMNS": "100", "PYTHONPATH": str(ROOT)}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8", timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pages_with(lambda page: blocks(page, "python"))
def test_the_examples_run(page, run, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run(sys.executable, "page.py")


@pages_with(commands)
def test_the_commands_run(page, run):
    run("bash", "-e", "-o", "pipefail", "-c", "\n".join(commands(page)))


@pages_with(sessions)
def test_the_commands_print_what_is_shown(page, run):
    for command, shown in sessions(page):
        assert run("bash", "-c", command) == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
