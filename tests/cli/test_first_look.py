"""`infer` on documents of any shape and size, and the flags that cut a look short."""

import json
import subprocess
import sys

import pytest

from jsonvalue import Provider

EXPORT = {
    "tags": [{"name": "a"}, {"name": "b"}],
    "users": {f"u{n:05}": {"age": n, "home": {"city": "Oslo"}} for n in range(3000)},
    "logs": [{"level": "info", "codes": [1] * (n % 3)} for n in range(500)],
}
TEXT = json.dumps(EXPORT).encode()


def test_it_shows_lengths_and_ends_with_the_paths_of_records(cli):
    shown = cli("infer", stdin=TEXT).stdout.decode()
    assert "3,000 keys" in shown and "500 items" in shown and "0-2 items" in shown
    paths = [
        line.split()[1].strip("'") for line in shown.split("Records are at:\n")[1].splitlines()
    ]
    assert paths == ["$.users[*]", "$.logs", "$.tags"]
    for path, count in zip(paths, (3000, 500, 2), strict=True):
        lines = cli("convert", "--at", path, "--to", "jsonl", stdin=TEXT).stdout
        assert lines.count(b"\n") == count


@pytest.mark.parametrize("copies", [1, 2])
def test_the_paths_start_from_at_whether_or_not_that_is_an_array(cli, copies):
    order = {"items": [{"q": 1}]}
    text = (json.dumps({"one": order, "many": [order]}) + "\n") * copies
    for at, path in ("$.one", "$.one.items"), ("$.many", "$.many[*].items"):
        assert f"--at '{path}'" in cli("infer", "--at", at, stdin=text.encode()).stdout.decode()


@pytest.mark.parametrize("flags", [[], ["--limit", 1], ["--sample-is-list"]])
def test_the_paths_in_a_root_array_start_with_its_elements(cli, flags):
    shown = cli("infer", *flags, stdin=b'[{"items": [{"q": 1}]}, {"items": []}]').stdout
    assert b"--at '$[*].items'" in shown


def test_a_lone_object_keyed_by_id_gets_advice_on_its_keys(cli):
    text = json.dumps({"users": {str(n): {"age": n} for n in range(300)}}).encode()
    done = cli("convert", "--at", "$.users", "-o", "users.parquet", stdin=text)
    assert b"--key-column id gives a row for each member" in done.stderr


def test_depth_cuts_the_tree_and_describe_gives_the_same(cli):
    for depth in (1, 2, 3):
        tree = cli("infer", "--depth", depth, stdin=TEXT).stdout.decode().split("\n\n")[0]
        assert tree == Provider.from_sample(TEXT).describe(depth)
        assert ("age" in tree, "city" in tree) == (depth > 1, depth > 2)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_large_keyed_object_streams_from_a_pipe():
    program = """
import atexit, sys
from jsonvalue.cli import main
atexit.register(lambda: print(*(l for l in open("/proc/self/status") if "VmHWM" in l)))
main()
"""

    def peak_kb(count):
        members = (b'"id%09d":{"n":%d,"text":"%s"}' % (n, n, b"x" * 200) for n in range(count))
        text = b'{"by_id":{' + b",".join(members) + b"}}"
        done = subprocess.run(
            [sys.executable, "-c", program, "infer"], input=text, capture_output=True
        )
        assert f"{count:,} keys".encode() in done.stdout, done.stderr
        return int(done.stdout.split()[-2])

    assert peak_kb(120_000) < peak_kb(30_000) + 15_000


@pytest.mark.parametrize("command", [["infer"], ["check", "--sample", "sample.json"]])
def test_limit_and_skip_bad(cli, tmp_path, command):
    (tmp_path / "sample.json").write_text('{"n": 1}')
    (tmp_path / "data.jsonl").write_text('{"n": 1}\n{"n": 2}\n{"n": \n{"n": 4}\n')
    assert cli(*command, "data.jsonl").returncode == 1
    limited = cli(*command, "data.jsonl", "--limit", 2)
    assert limited.returncode == 0 and b"2 records" in limited.stdout + limited.stderr
    skipping = cli(*command, "data.jsonl", "--skip-bad")
    assert skipping.returncode == 0 and b"3 records" in skipping.stdout + skipping.stderr
    assert b"line 3" in skipping.stderr


@pytest.mark.parametrize(
    "name", ["twitter.json", "citm_catalog.json", "in-network-rates.json", "webhooks/payloads"]
)
def test_the_fast_path_shows_what_ijson_does(cli, corpus, name):
    fast, slow = (cli("infer", corpus / name, "--engine", engine) for engine in ("auto", "ijson"))
    assert (fast.returncode, fast.stdout) == (0, slow.stdout)
