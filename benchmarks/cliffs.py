"""Speed cliffs: the time of a job on unusual records over its time on clean ones."""

from collections.abc import Iterator

from benchmarks.child import without_accelerator
from benchmarks.cliff_jobs import CONVERTING, READING, TABLES, WRITING, Builder
from benchmarks.harness import row, time_over

_RECORDS = 4000


def _over_clean(builders: dict[str, Builder]) -> Iterator[str]:
    for case, build in builders.items():
        unusual, clean = build(_RECORDS, True), build(_RECORDS, False)
        growth = round(unusual.output_size / clean.output_size, 1)
        note = f" (the output is {growth} times as large)" if growth > 1.1 else ""
        ratio = time_over(unusual.run, clean.run, rounds=4)
        yield row(f"{case}: time over clean records{note}", ratio, at_most=max(3, growth))


def writing() -> Iterator[str]:
    return _over_clean(WRITING)


def converting() -> Iterator[str]:
    return _over_clean(CONVERTING)


def tables() -> Iterator[str]:
    return _over_clean(TABLES)


def reading() -> Iterator[str]:
    return _over_clean(READING)


@without_accelerator
def fallback_growth() -> Iterator[str]:
    for case, build in (WRITING | CONVERTING | READING).items():
        large, small = build(_RECORDS, True), build(_RECORDS // 10, True)
        ratio = time_over(large.run, small.run, rounds=4)
        yield row(f"no accelerator, {case}: time over a tenth of the input's", ratio, at_most=13)


CASES = [writing, converting, tables, reading, fallback_growth]
