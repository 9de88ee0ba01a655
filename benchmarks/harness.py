"""Interleaved timing, whole-process runs, and the rows that report them."""

import gc
import math
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from itertools import count, repeat
from pathlib import Path
from typing import Any

import jsonvalue

JSONVALUE = [str(Path(sys.executable).with_name("jsonvalue"))]
# Releases from before the accelerator lack the flag, and are measured for comparison.
ACCELERATED = getattr(jsonvalue, "ACCELERATED", False)

# A shared machine changes speed within a second, so neighbouring slots must be much shorter.
_SLOT_SECONDS = 0.01
_LEAST_SECONDS = float(os.environ.get("JSONVALUE_BENCH_SECONDS") or 3)
_WIDE_SPREAD = 0.10
_PACKAGES = (
    "orjson ijson msgspec ssrjson pysimdjson pydantic python-box genson datamodel-code-generator "
    "pyarrow duckdb polars cattrs mashumaro starlette uvicorn"
)

# A child inherits its parent's peak memory on Linux, so a small process stands between.
_LAUNCHER = """
import os, sys
os.dup2(1, 9, inheritable=False)
os.dup2(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(9, b"%d" % usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Ratio:
    """A geometric mean, and the geometric standard deviation as a fraction."""

    value: float
    spread: float

    def __str__(self) -> str:
        wide = " (wide)" if self.spread > _WIDE_SPREAD else ""
        return f"{self.value:.2f}x ±{self.spread:.0%}{wide}"


@dataclass(frozen=True)
class Headline:
    """A bar of the chart, which a case yields beside its rows: our speed over a peer's."""

    job: str
    peer: str
    speed: float


@dataclass(frozen=True)
class Prepared:
    """A contender whose argument is made anew for each call, off the clock."""

    prepare: Callable[[], object]
    run: Callable[[Any], object]


Contender = Callable[[], object] | Prepared


@dataclass(frozen=True)
class Timings:
    seconds: dict[str, list[float]]

    def ratio(self, top: str, bottom: str) -> Ratio:
        """The time of `top` over the time of `bottom`, round by round."""
        pairs = zip(self.seconds[top], self.seconds[bottom], strict=True)
        logs = [math.log(a / b) for a, b in pairs]
        return Ratio(math.exp(statistics.fmean(logs)), math.expm1(statistics.stdev(logs)))

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])


def compare(contenders: dict[str, Contender], rounds: int = 8) -> Timings:
    """Time each contender once a round, in the order A B B A B A A B, with the collector on."""
    loops = {name: _calibrate(run) for name, run in contenders.items()}
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    end = time.monotonic() + _LEAST_SECONDS
    for number in count():
        # An even number, so that each contender goes first as often as last.
        if number >= rounds and number % 2 == 0 and time.monotonic() > end:
            break
        for name in reversed(contenders) if number.bit_count() % 2 else contenders:
            seconds[name].append(_time(contenders[name], loops[name]))
    return Timings(seconds)


def time_over(top: Contender, bottom: Contender, rounds: int = 8) -> Ratio:
    return compare({"top": top, "bottom": bottom}, rounds).ratio("top", "bottom")


def _calibrate(run: Contender) -> int:
    loops = 1
    while _time(run, loops) * loops < _SLOT_SECONDS:
        loops *= 2
    return loops


def _time(run: Contender, loops: int) -> float:
    gc.collect()
    if isinstance(run, Prepared):
        return statistics.fmean(_time_once(run.run, run.prepare()) for _ in range(loops))
    start = time.perf_counter()
    for _ in repeat(None, loops):
        run()
    return (time.perf_counter() - start) / loops


def _time_once(run: Callable[[Any], object], argument: object) -> float:
    start = time.perf_counter()
    run(argument)
    return time.perf_counter() - start


def run(command: Sequence[object], stdout: Path | None = None) -> None:
    """Run a whole process, for `compare`."""
    with open(stdout or "/dev/null", "wb") as out:
        subprocess.run(list(map(str, command)), stdout=out, check=True)


def peak_mb(command: Sequence[object], stdout: Path | None = None) -> float:
    """Return the peak resident memory of a fresh process, or of its largest child."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, stdout or "/dev/null", *command]
    peak = int(subprocess.run(list(map(str, launch)), stdout=subprocess.PIPE, check=True).stdout)
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def row(
    case: str,
    measured: Ratio | float | str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    unit: str = "x",
) -> str:
    """One line of the report. Give a string for a figure without a target, or a skipped case."""
    shown = f"{measured:.2f}{unit}" if isinstance(measured, float | int) else str(measured)
    value = measured.value if isinstance(measured, Ratio) else measured
    if isinstance(value, str) or (at_most is None and at_least is None):
        return f"| {case} | {shown} | | |"
    target = f"≤ {at_most}" if at_least is None else f"≥ {at_least}"
    met = value <= at_most if at_least is None else value >= at_least
    return f"| {case} | {shown} | {target}{unit} | {'yes' if met else '**no**'} |"


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    hardware = f"{len(models)} x {models[0]}" if models else platform.processor()
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES.split())
    python = f"Python {platform.python_version()}"
    accelerator = "accelerator in use" if ACCELERATED else "accelerator not in use"
    return f"{hardware}; {platform.system()}; {python}; {accelerator}; {versions}"
