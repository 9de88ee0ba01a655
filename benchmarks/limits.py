"""The time and memory that it takes to refuse a bad input, and how they grow."""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import compare, peak_mb, row, time_over
from jsonvalue import LimitError, ParseError, Provider, ReaderOptions, iter_records

_MIB = 1 << 20
_RECORD_LIMITS = (_MIB // 4, 10 * _MIB // 4)
_READ_TO_LIMIT = """
import sys
from benchmarks.limits import read_to_limit
read_to_limit(sys.argv[1], int(sys.argv[2]))
"""


def _must_raise(error: type[Exception], run: Callable[[], object]) -> None:
    try:
        run()
    except error:
        return
    raise AssertionError(f"no {error.__name__} was raised")


def late_syntax_error() -> Iterator[str]:
    load = partial(Provider.from_sample('{"x":[1,2]}').load, validate=True)
    contenders = {}
    for size in (1, 10):
        ones = size * _MIB // 2
        valid, invalid = (b'{"x":[%b%b]}' % (b"1," * ones, last) for last in (b"1", b"x"))
        assert len(load(valid).x) == ones + 1
        contenders[f"valid {size}"] = partial(load, valid)
        contenders[f"invalid {size}"] = partial(_must_raise, ParseError, partial(load, invalid))
    times = compare(contenders, rounds=2)
    case = '`{"x":[1,1,...,1,x]}`, time to the error'
    for size in (1, 10):
        ratio = times.ratio(f"invalid {size}", f"valid {size}")
        yield row(f"{case}: {size} MiB, over a valid body's validated load", ratio, at_most=3)
    yield row(f"{case}: 10 MiB over 1 MiB", times.ratio("invalid 10", "invalid 1"), at_most=13)


def read_to_limit(path: Path | str, limit: int) -> None:
    options = ReaderOptions(max_record_bytes=limit)
    _must_raise(LimitError, lambda: list(iter_records(Path(path), options=options)))


def endless_record() -> Iterator[str]:
    case = 'gzipped `[{"a":[[],[],...` until the `LimitError`'
    labels = [f"{limit // 1024:,} KiB" for limit in _RECORD_LIMITS]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "endless.json.gz")
        # Far past both limits, but finite, so that a limit that fails cannot exhaust the machine.
        path.write_bytes(gzip.compress(b'[{"a":[' + b"[]," * (3 * max(_RECORD_LIMITS))))
        small, large = (partial(read_to_limit, path, limit) for limit in _RECORD_LIMITS)
        ratio = time_over(large, small, rounds=2)
        command = [sys.executable, "-c", _READ_TO_LIMIT, path]
        peaks = [peak_mb([*command, limit]) for limit in _RECORD_LIMITS]
    growth = f"`max_record_bytes` of {labels[1]} over {labels[0]}"
    yield row(f"{case}: time, {growth}", ratio, at_most=13)
    for label, peak in zip(labels, peaks, strict=True):
        yield row(f"{case}: peak memory at {label}", peak, unit=" MB")
    yield row(f"{case}: peak memory, {growth}", peaks[1] / peaks[0], at_most=13)


CASES = [late_syntax_error, endless_record]
