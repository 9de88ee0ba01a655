import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Gzip data holds the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) and b"\x1f\x8b" in val else None


def outside_folder(name):
    root = os.environ.get("JSONVALUE_TEST_DATA")
    if not root or not Path(root, name).is_dir():
        pytest.skip(f"set JSONVALUE_TEST_DATA to a folder that holds {name}/")
    return Path(root, name)


@pytest.fixture(scope="session")
def corpus():
    return outside_folder("corpus")


@pytest.fixture(scope="session")
def conformance():
    return outside_folder("conformance")


@pytest.fixture(scope="session")
def suites():
    return outside_folder("suites")


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent.parent / "samples"


@pytest.fixture
def cli(tmp_path):
    """Run the command as a real process in tmp_path. Its output is bytes."""

    def run(*args, stdin=b"", **popen):
        command = [sys.executable, "-m", "jsonvalue", *map(str, args)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, timeout=120, **popen
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return done

    return run


@pytest.fixture(autouse=True)
def collection_on_a_full_stack(monkeypatch):
    """Some tests overflow the stack on purpose. A weakref's callback that runs just then fails."""
    report = sys.unraisablehook
    monkeypatch.setattr(
        sys, "unraisablehook", lambda lost: lost.exc_type is RecursionError or report(lost)
    )


@pytest.fixture
def failing():
    """Make a generator that yields `count` records and then raises."""

    def records(count, failure=RuntimeError):
        for number in range(count):
            yield {"n": number}
        raise failure("the source broke")

    return records
