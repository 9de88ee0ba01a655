"""Declaring a row, and measuring it on one input."""

import copy
import gc
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

# A shared machine changes speed within a second, so neighbouring slots must be much shorter.
_SLOT_SECONDS = 0.005

# A child inherits its parent's peak memory on Linux, so a small process stands between.
_LAUNCHER = """
import os, sys, time
output = os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=[output])
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Process(NamedTuple):
    """What a contender returns when it has run a whole process."""

    cpu_seconds: float
    wall_seconds: float
    peak_mb: float
    output: Any


def run(output, *command, to_stdout=False) -> Process:
    """Run a command that makes the file `output`. Its CPU time includes that of its workers."""
    output.unlink(missing_ok=True)
    launch = [sys.executable, "-S", "-c", _LAUNCHER, output if to_stdout else "/dev/null", *command]
    done = subprocess.run(list(map(str, launch)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    cpu, wall, peak = map(float, done.stdout.split())
    return Process(cpu, wall, peak / 1e6 * (1 if sys.platform == "darwin" else 1024), output)


@dataclass(frozen=True)
class Row:
    job: str
    inputs: Sequence[Any]
    contenders: dict[str, Callable[[Any], Any]]
    same: Callable[[Any, Any], object]
    fresh: str
    also: str
    chart: str | None


ROWS: list[Row] = []


def row(job, inputs, ours, peers, *, same=lambda result, _: result, fresh="", also="", chart=None):
    """Declare a row. `ours`, and each function in the dict `peers`, is called with an input.

    The row covers the public names that `job` has in backticks, and those in `also`.
    `same(result, input)` gives what must be equal for all contenders. `fresh` names the input's
    attributes that are made anew for each call, off the clock. `chart` is a label in the chart.
    """
    ROWS.append(Row(job, inputs, {"ours": ours, **peers}, same, fresh, also, chart))


def measure(row: Row, given, seconds: float, rounds: int) -> dict[str, Any]:
    """Check that the contenders agree, and then time them in the order A B B A B A A B."""
    first = {name: call(given) for name, call in row.contenders.items()}
    is_process = isinstance(first["ours"], Process)
    results = {
        name: row.same(result.output if is_process else result, given)
        for name, result in first.items()
    }
    for name, result in results.items():
        if result != results["ours"]:
            raise AssertionError(f"we give {results['ours']!r:.300}\n{name} gives {result!r:.300}")
    del results
    # The inputs of all rows are in memory. Frozen, they cost the collector nothing.
    gc.collect()
    gc.freeze()
    if is_process:
        # A process starts cold each time, so the checked run counts as a round.
        slots = {name: [result] for name, result in first.items()}
        rounds = max(rounds // 2, 2)
    else:
        slots = {name: [] for name in first}
        loops = {name: _calibrate(row, name, given) for name in first}
    del first
    end = time.monotonic() + seconds
    for number in count(len(slots["ours"])):
        # An even number, so that each contender goes first as often as last.
        if number >= rounds and number % 2 == 0 and time.monotonic() > end:
            break
        for name in reversed(slots) if number.bit_count() % 2 else slots:
            call = row.contenders[name]
            slots[name].append(call(given) if is_process else _time(row, name, given, loops[name]))
    return {"length": seconds} | (_process_figures(slots) if is_process else _figures(slots))


def _renewed(given, fresh):
    if fresh:
        given = copy.copy(given)
        for name in fresh.split():
            setattr(given, name, getattr(type(given), name).func(given))
    return given


def _calibrate(row, name, given):
    """Preparing counts too, or a quick call on a fresh input would take minutes to prepare."""
    for loops in (4**power for power in count()):
        start = time.perf_counter()
        _time(row, name, given, loops)
        if (taken := time.perf_counter() - start) > _SLOT_SECONDS / 4:
            return math.ceil(loops * _SLOT_SECONDS / taken)


def _time(row, name, given, loops):
    call = row.contenders[name]
    arguments = [_renewed(given, row.fresh) for _ in range(loops)]
    gc.collect()
    start = time.perf_counter()
    for argument in arguments:
        call(argument)
    return (time.perf_counter() - start) / loops


def _figures(seconds):
    """Compare with the fastest peer: the geometric mean and deviation of the rounds' ratios."""
    ours = seconds.pop("ours")
    peer = min(seconds, key=lambda name: statistics.geometric_mean(seconds[name]))
    logs = [math.log(a / b) for a, b in zip(ours, seconds[peer], strict=True)]
    return {
        "peer": peer,
        "ratio": math.exp(statistics.fmean(logs)),
        "spread": math.expm1(statistics.stdev(logs)),
        "seconds": statistics.median(ours),
    }


def _process_figures(runs):
    figures = _figures({name: [one.cpu_seconds for one in each] for name, each in runs.items()})
    pair = {name: runs[name] for name in ("ours", figures["peer"])}
    wall = _figures({name: [one.wall_seconds for one in each] for name, each in pair.items()})
    peaks = [max(one.peak_mb for one in each) for each in pair.values()]
    return figures | {"wall": wall["ratio"], "peak_mb": peaks}
