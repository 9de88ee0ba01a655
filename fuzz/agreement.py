"""Checks that the C scan, the Python scan and ijson read any bytes alike, in chunks of any size.

The fuzzer and the property tests share them.
"""

import io
from contextlib import contextmanager
from dataclasses import replace

import jsonvalue
from jsonvalue.reading import plan
from jsonvalue.speedups import scan
from jsonvalue.writing import formatter

JOBS = ("document", "records", "nodes", "rejects", "entries", "json", "jsonl")


@contextmanager
def python_scan():
    """Read and convert as if there were no accelerator, in calls that are given ReaderOptions."""
    before = plan.Scanner, plan._cached_plan
    plan.Scanner, plan._cached_plan = scan.Scanner, plan.ReadPlan
    plan.ACCELERATED = formatter.ACCELERATED = False
    try:
        yield
    finally:
        plan.Scanner, plan._cached_plan = before
        plan.ACCELERATED = formatter.ACCELERATED = jsonvalue.ACCELERATED


def path_of(node):
    """Only an error shows where a node came from."""
    try:
        node.as_str() if isinstance(node, jsonvalue.JsonBool) else node.as_bool()
    except jsonvalue.ShapeError as error:
        return error.path


def outcome(job, source, at, reader, writer):
    """Return everything that a user sees of one job: its results in order, and where it failed."""
    seen = []

    def note(error, raw=None):
        place = error.line, error.column, error.offset, error.path
        seen.append((type(error), place, getattr(error, "truncated", None), raw))

    try:
        if job == "document":
            seen.append(jsonvalue.deserialize_stream(source, reader).to_python())
        elif job in ("json", "jsonl"):
            out = io.BytesIO()
            jsonvalue.convert(source, out, to_format=job, at=at, reader=reader, writer=writer)
            seen.append(out.getvalue())
        elif job == "nodes":
            for node in jsonvalue.iter_records(source, at, reader):
                seen.append((node.to_python(), str(node), path_of(node)))
        else:
            if job == "entries":
                records = jsonvalue.iter_entries(source, at, reader, plain=True)
            else:
                on_error = note if job == "rejects" else None
                records = jsonvalue.iter_records(source, at, reader, plain=True, on_error=on_error)
            seen.extend(records)
            seen.append(records.envelope.to_python())
    except jsonvalue.JsonError as error:
        note(error)
    # As text, so that NaN equals itself and 1 differs from 1.0.
    return repr(seen)


def check_readers_agree(job, data, size, at, reader, writer):
    """With a buffer of one byte and no scan, the reader goes token by token."""
    expected = outcome(job, data, at, replace(reader, engine="ijson", buffer_size=1), writer)

    def check(name, source, options):
        found = outcome(job, source, at, options, writer)
        assert found == expected, f"{name}\n{options}\n{found}\n{expected}"

    def check_scan(name):
        check(name, data, reader)
        check(name, (data[start : start + size] for start in range(0, len(data), size)), reader)
        check(name, data, replace(reader, buffer_size=size))
        if job == "document":
            _check_in_memory(data, reader, expected)

    check("ijson", data, replace(reader, engine="ijson"))
    if jsonvalue.ACCELERATED:
        check_scan("the C scan")
    with python_scan():
        check_scan("the Python scan")


def check_scans_agree(job, data, at, reader, writer):
    """A quicker check, of the two scans alone."""
    found = outcome(job, data, at, reader, writer)
    with python_scan():
        expected = outcome(job, data, at, reader, writer)
    assert found == expected, f"{reader}\n{found}\n{expected}"


def _check_in_memory(data, reader, expected):
    try:
        whole = jsonvalue.deserialize_bytes(data, reader).to_python()
    except jsonvalue.JsonError as error:
        place = repr((error.line, error.column, error.offset, error.path))
        assert place in expected or "compressed" in str(error)
    else:
        assert repr([whole]) == expected
