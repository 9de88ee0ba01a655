"""Coverage-guided fuzzing of the code that scans bytes and paths. Run it with `make fuzz`.

The first bytes of an input choose the job and its options, and the rest is the JSON.
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["jsonvalue"]):
    import jsonvalue.formats.json_writing
    import jsonvalue.reading.whole

    from jsonvalue import JsonError, ReaderOptions, WriterOptions
    from jsonvalue.path import format_path, parse_path

from lanes import JOBS, check_lanes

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
WRITER = ({"indent": 1}, {"sort_keys": True}, {"omit_null": True}, {"non_finite": "null"})


def chosen(bits, settings):
    return {k: v for n, setting in enumerate(settings) if bits >> n & 1 for k, v in setting.items()}


def check_path(text):
    try:
        steps = parse_path(text)
    except JsonError:
        return
    assert parse_path(format_path(steps)) == steps


def refuse(constant):
    raise ValueError(constant)


def check_strict(data):
    """Stdlib json is the judge of what is JSON."""
    try:
        json.loads(data.decode("utf-8-sig"), parse_constant=refuse)
        is_json = True
    except ValueError:
        is_json = False
    try:
        jsonvalue.deserialize_bytes(data, ReaderOptions.STRICT)
    except jsonvalue.LimitError:
        return
    except jsonvalue.ParseError:
        assert not is_json
    else:
        assert is_json


def check(raw):
    if len(raw) < 5:
        return
    job, size, at, reader, writer = raw[:5]
    data = raw[5:]
    check_path(data.decode(errors="ignore"))
    check_strict(data)
    options = ReaderOptions(**chosen(reader, READER)), WriterOptions(**chosen(writer, WRITER))
    check_lanes(JOBS[job % len(JOBS)], data, size % 64 + 1, PATHS[at % len(PATHS)], *options)


atheris.Setup(sys.argv, check)
atheris.Fuzz()
