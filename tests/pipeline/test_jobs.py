import gzip
import io
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jsonvalue import JsonError, PathNotFoundError, Provider, WriterOptions, convert

LINES = [json.dumps({"id": n, "text": "é" * 80, "kids": [n]}) for n in range(12_000)]


def outcome(source, jobs, skip=False, **settings):
    out, errors = io.BytesIO(), []

    def note(error, raw=None):
        errors.append((str(error), error.line, error.offset, raw))

    try:
        result = convert(source, out, jobs=jobs, on_error=note if skip else None, **settings)
    except JsonError as error:
        result = note(error)
    return out.getvalue(), errors, result


def write(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "settings", [{"to_format": "jsonl"}, {"writer": WriterOptions.PRETTY}, {"at": "kids"}]
)
@pytest.mark.parametrize("skip", [False, True])
def test_jobs_give_the_output_and_errors_of_one_stream(tmp_path, settings, skip):
    path = write(tmp_path / "a.jsonl", [*LINES[:9000], "", '{"id":x}', *LINES[9000:], "[1,"])
    expected = outcome(path.read_bytes(), 1, skip, from_format="jsonl", **settings)
    assert [error[1] for error in expected[1]] == ([9002, 12_003] if skip else [9002])
    assert outcome(path, 1, skip, **settings) == outcome(path, 2, skip, **settings) == expected


def test_a_path_need_match_in_only_one_part_of_the_file(tmp_path):
    path = write(tmp_path / "a.jsonl", [*LINES, '{"late":[7]}'])
    assert outcome(path, 2, at="late")[0] == b"[7]"
    with pytest.raises(PathNotFoundError, match='"id", "text", "kids"'):
        convert(path, io.BytesIO(), at="never", jobs=2)


def test_a_list_of_files_is_shared_out_and_an_error_names_its_file(tmp_path):
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(b"[2,3]"))
    paths = [
        write(tmp_path / "a.jsonl", ["1"]),
        tmp_path / "b.json.gz",
        write(tmp_path / "c.jsonl", ["4", "x"]),
    ]
    output, errors, _ = outcome(paths, 2)
    assert (output, errors) == outcome(paths, 1)[:2]
    assert output == b"[1,2,3,4" and errors[0][0].startswith(f"{paths[2]}: expected a value")


def test_jobs_start_from_a_process_with_threads(tmp_path):
    path = write(tmp_path / "a.jsonl", LINES)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(outcome, path, 2).result() == outcome(path, 1)


def test_jobs_run_in_one_process_inside_a_worker_of_a_pool(tmp_path):
    path = write(tmp_path / "a.jsonl", LINES)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(convert, (path, tmp_path / "a.csv"), {"jobs": 2})
    assert result.records == len(LINES)


def test_the_values_of_a_sample_are_not_sent_to_workers(tmp_path, monkeypatch):
    provider = Provider.from_sample({"id": 1, "text": "a secret", "kids": [1]})
    sent, dump = [], pickle.dump
    monkeypatch.setattr(
        pickle, "dump", lambda *given, **how: sent.append(given[0]) or dump(*given, **how)
    )
    for name in ("a.csv", "a.parquet"):
        convert(write(tmp_path / "a.jsonl", LINES), tmp_path / name, provider=provider, jobs=2)
    assert sent and b"a secret" not in pickle.dumps(sent)


@pytest.fixture
def stalled(tmp_path):
    """A job of two workers on a piped input, which waits for its output to be read."""
    if sys.platform != "linux":
        pytest.skip("needs /proc")
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "jsonvalue", "convert", "--from", "csv", "--jobs", "2"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": tmp_path / "tmp"}, **pipes) as job:
        job.stdin.write(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 20_000)
        job.stdin.close()
        assert job.stdout.read(1) == b"["
        workers = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        assert len(workers) == 2
        yield job, list(map(int, workers))
        job.kill()


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_killed_job_leaves_no_files_and_no_workers(stalled, tmp_path, name):
    job, _ = stalled
    job.send_signal(getattr(signal, name))
    # The pipes end only once the workers, which share them, have gone.
    job.stdout.read()
    assert (job.stderr.read(), list((tmp_path / "tmp").iterdir())) == (b"", [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs files that have no name")
def test_a_killed_job_leaves_no_unpacked_table(tmp_path):
    convert(b'{"a":"some text"}\n' * 100_000, tmp_path / "a.parquet")
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress((tmp_path / "a.parquet").read_bytes()))
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "jsonvalue", "convert", tmp_path / "a.parquet.gz"]
    env = {**os.environ, "TMPDIR": tmp_path / "tmp"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as job:
        assert job.stdout.read(1) == b"["
        job.kill()
    assert list((tmp_path / "tmp").iterdir()) == []


def test_the_death_of_a_worker_is_one_message(stalled):
    job, workers = stalled
    os.kill(workers[0], signal.SIGKILL)
    job.stdout.read()
    assert job.stderr.read() == b"Error: a worker process died, perhaps for want of memory\n"
    assert job.wait() == 1
