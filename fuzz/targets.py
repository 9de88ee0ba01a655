"""What the fuzzer runs. `run.py` starts it, as `python -m fuzz.targets MODULE TARGET ...`.

The first bytes of an input choose the job and its options, and the rest is its data.
"""

import importlib.util
import io
import sys
from dataclasses import replace
from functools import cache

import atheris

NATIVE = "jsonvalue.speedups._native"
_, module_file, target, *fuzzer_arguments = sys.argv
# The package finds the instrumented module already imported, and so leaves its own alone.
sys.modules[NATIVE] = importlib.util.module_from_spec(
    importlib.util.spec_from_file_location(NATIVE, module_file)
)
sys.modules[NATIVE].__loader__.exec_module(sys.modules[NATIVE])

# Coverage of Python is slow, so the other targets are guided by that of the C alone.
with atheris.instrument_imports(include=["jsonvalue"] if target == "readers" else ["fuzz"]):
    import jsonvalue
    from jsonvalue import JsonError, Provider, ReaderOptions, WriterOptions
    from jsonvalue.path import format_path, parse_path

    # The package imports most of itself at first use, which would be too late to instrument it.
    jsonvalue.convert(b"[[1]]", io.BytesIO(), to_format="jsonl")
    jsonvalue.deserialize_stream(b"[[1]]", ReaderOptions(engine="ijson"))

from fuzz import agreement, jobs, judge  # noqa: E402

PATHS = (None, None, "$", "a", "[*]", "[*].a", "*.*", "[1]", "a.b", "orders[*].items")
READER = (
    {"allow_comments": False},
    {"allow_trailing_commas": False, "allow_nan": False},
    {"numbers": "decimal"},
    {"duplicate_keys": "first"},
    {"duplicate_keys": "error"},
    {"framing": "lines"},
    {"max_depth": 3},
    {"max_record_bytes": 24},
)
WRITER = (
    {"indent": 1},
    {"sort_keys": True},
    {"omit_null": True},
    {"non_finite": "null"},
    {"non_finite": "literal"},
    {"escape": "ascii"},
    {"escape": "html", "newline": "\r\n"},
    {"max_depth": 3},
)
# One field for each kind of reader in C. run.py seeds the corpus with the same keys.
SAMPLE = """{"a": 1, "b": [1.5], "s": "x", "t": true, "é": {"a": null},
"d": "2024-01-15", "w": "2024-01-15T10:30:00Z", "u": "123e4567-e89b-12d3-a456-426614174000"}"""
PROVIDER = Provider.from_sample(SAMPLE)


@cache
def chosen(kind, bits, **more):
    settings = READER if kind is ReaderOptions else WRITER
    picked = [setting for place, setting in enumerate(settings) if bits >> place & 1]
    return kind(**{name: value for setting in picked for name, value in setting.items()}, **more)


def fields_of(view):
    for name in dir(view):
        try:
            yield repr(getattr(view, name))
        except JsonError as error:
            yield str(error)


def documents(job, size, at, reader, writer, data):
    """Load a text, look up each value in it, and write it."""
    loaded = judge.check_document(data, chosen(ReaderOptions, reader))
    if not loaded:
        return
    judge.check_writing(*loaded, chosen(WriterOptions, writer, buffer_size=size + 1))
    if job & 1 and data.startswith(b"{"):
        tree = judge.judged(data, ReaderOptions())
        assert list(fields_of(PROVIDER.load(data))) == list(fields_of(PROVIDER.load(tree)))


def streams(job, size, at, reader, writer, data):
    """Stream and convert a text with the C scan, against stdlib json or the Python scan."""
    size, reader = size + 1, chosen(ReaderOptions, reader)
    job %= len(agreement.JOBS) + 2
    if job < len(agreement.JOBS):
        options = replace(reader, buffer_size=size), chosen(WriterOptions, writer)
        agreement.check_scans_agree(agreement.JOBS[job], data, PATHS[at % len(PATHS)], *options)
    elif job == len(agreement.JOBS):
        judge.check_array_stream(data, size, reader)
    else:
        judge.check_lines(data, size, reader)


def readers(job, size, at, reader, writer, data):
    """Compare both scans with ijson, and read the text as a path too."""
    job, at = agreement.JOBS[job % len(agreement.JOBS)], PATHS[at % len(PATHS)]
    options = chosen(ReaderOptions, reader), chosen(WriterOptions, writer)
    agreement.check_readers_agree(job, data, size % 64 + 1, at, *options)
    try:
        steps = parse_path(data.decode(errors="ignore"))
    except JsonError:
        return
    assert parse_path(format_path(steps)) == steps


plain = jobs.PlainProcess() if target in jobs.JOBS else None


def check(raw):
    if plain and raw:
        plain.check(target, raw[0], raw[1:])
    elif len(raw) >= 5:
        {"documents": documents, "streams": streams, "readers": readers}[target](*raw[:5], raw[5:])


assert jsonvalue.speedups.Scanner is sys.modules[NATIVE].Scanner, "unset JSONVALUE_NO_SPEEDUPS"
atheris.Setup([sys.argv[0], *fuzzer_arguments], check)
atheris.Fuzz()
