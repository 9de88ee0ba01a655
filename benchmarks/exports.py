"""Picking, filtering and tabulating 60 MB of three kinds of record, as whole processes."""

import csv
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import NamedTuple

import duckdb
import orjson

from benchmarks import inputs
from benchmarks.harness import JSONVALUE, Headline, Ratio, compare, peak_mb, row, run

_CONVERT = [*JSONVALUE, "convert", "--quiet"]
_DUCKDB = [sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])"]
_ROUNDS = 4


class Export(NamedTuple):
    name: str
    lines: Path
    # Three scalar columns. The first is a whole number.
    columns: tuple[str, str, str]
    # A field and one of its values.
    wanted: tuple[str, str]
    folder: Path

    def made(self, suffix: str) -> Path:
        """The same records in another format."""
        path = self.folder / f"input.{suffix}"
        run([*_CONVERT, self.lines, path])
        return path


_FIELDS = {
    "orders": (("id", "status", "customer.email"), ("status", "paid")),
    "webhooks": (("sender.id", "action", "repository.full_name"), ("action", "created")),
    "statuses": (("id", "lang", "user.screen_name"), ("lang", "ja")),
}


def for_each_export(measure: Callable[[Export], Iterator[str | Headline]]):
    @wraps(measure)
    def case():
        for name, make in inputs.JSON_LINES.items():
            if (lines := make(60)) is None:
                yield row(f"{measure.__name__}, {name}", inputs.NO_CORPUS)
                continue
            with tempfile.TemporaryDirectory() as folder:
                yield from measure(Export(name, lines, *_FIELDS[name], Path(folder)))

    return case


def _time_over(ours, theirs, stdout=None) -> Ratio:
    contenders = {"ours": partial(run, ours), "theirs": partial(run, theirs, stdout)}
    return compare(contenders, _ROUNDS).ratio("ours", "theirs")


def _inverse(ratio: Ratio) -> Ratio:
    return Ratio(1 / ratio.value, ratio.spread)


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _records(path):
    return list(map(orjson.loads, path.read_bytes().splitlines()))


def _count(path):
    if path.suffix == ".csv":
        return len(_rows(path)) - 1
    if path.suffix == ".jsonl":
        return path.read_bytes().count(b"\n")
    return duckdb.sql(f"select count(*) from '{path}'").fetchall()[0][0]


@for_each_export
def three_columns_to_csv(export):
    case = f"three columns of {export.name}, JSON Lines to CSV: speed over jq"
    if not shutil.which("jq"):
        yield row(case, "skipped: jq is not on PATH")
        return
    mine, theirs = export.folder / "ours.csv", export.folder / "theirs.csv"
    ours = [*_CONVERT, export.lines, mine, "--columns", ",".join(export.columns)]
    picks = ", ".join(f".{column}" for column in export.columns)
    speed = _inverse(_time_over(ours, ["jq", "-r", f"[{picks}] | @csv", export.lines], theirs))
    assert _rows(mine)[1:] == _rows(theirs)
    yield row(case, speed, at_least=4)
    if export.name == "webhooks":
        yield Headline("Three columns to CSV", "jq", speed.value)


@for_each_export
def where_to_lines(export):
    case = f"`--where` on one field of {export.name}, to JSON Lines: speed over jq"
    if not shutil.which("jq"):
        yield row(case, "skipped: jq is not on PATH")
        return
    mine, theirs = export.folder / "ours.jsonl", export.folder / "theirs.jsonl"
    key, value = export.wanted
    ours = [*_CONVERT, export.lines, mine, "--where", f'@.{key} == "{value}"']
    jq = ["jq", "-c", f'select(.{key} == "{value}")', export.lines]
    speed = _inverse(_time_over(ours, jq, theirs))
    assert _records(mine) == _records(theirs)
    yield row(case, speed, at_least=1)


def _over_duckdb(export, source, suffix, query, *flags):
    """DuckDB neither flattens nor nests, so only the numbers of rows can be compared."""
    mine, theirs = export.folder / f"ours.{suffix}", export.folder / f"theirs.{suffix}"
    copy = f"copy ({query}) to '{theirs}' (format {'json' if suffix == 'jsonl' else suffix})"
    ratio = _time_over([*_CONVERT, source, mine, *flags], [*_DUCKDB, copy])
    assert _count(mine) == _count(theirs) == _count(export.lines)
    return ratio


def _all_of(export):
    return f"from read_json('{export.lines}', sample_size=-1)"


@for_each_export
def all_columns_to_csv(export):
    ratio = _over_duckdb(export, export.lines, "csv", _all_of(export))
    case = f"all columns of {export.name}, JSON Lines to CSV: time over DuckDB's"
    yield row(case, ratio, at_most=0.8)


@for_each_export
def lines_to_parquet(export):
    ratio = _over_duckdb(export, export.lines, "parquet", _all_of(export))
    case = f"{export.name}, JSON Lines to Parquet: time over DuckDB's"
    yield row(case, ratio, at_most=0.6 if export.name == "orders" else 1)


@for_each_export
def from_parquet(export):
    source, names = export.made("parquet"), ",".join(export.columns)
    picked = _over_duckdb(
        export, source, "csv", f"select {names} from '{source}'", "--columns", names
    )
    assert _rows(export.folder / "ours.csv")[1:] == _rows(export.folder / "theirs.csv")[1:]
    yield row(
        f"three columns of {export.name}, Parquet to CSV: time over DuckDB's", picked, at_most=3
    )
    whole = _over_duckdb(export, source, "jsonl", f"from '{source}'")
    yield row(f"{export.name}, Parquet to JSON Lines: time over DuckDB's", whole, at_most=2)


@for_each_export
def csv_to_parquet(export):
    source = export.made("csv")
    ratio = _over_duckdb(export, source, "parquet", f"from read_csv('{source}', sample_size=-1)")
    yield row(f"{export.name}, CSV to Parquet: time over DuckDB's", ratio, at_most=3)


@for_each_export
def bad_lines(export):
    lines = export.lines.read_bytes().splitlines(keepends=True)
    bad = range(50, len(lines), 100)
    for number in bad:
        lines[number] = (
            lines[number][: len(lines[number]) // 2].decode(errors="ignore").encode() + b"\n"
        )
    (source := export.folder / "bad.jsonl").write_bytes(b"".join(lines))
    for suffix in ("jsonl", "csv", "parquet"):
        out, clean = export.folder / f"out.{suffix}", export.folder / f"clean.{suffix}"
        skipping = ["sh", "-c", '"$@" 2>/dev/null', "-", *_CONVERT, "--skip-bad"]
        ratio = _time_over([*skipping, source, out], [*skipping, export.lines, clean])
        assert _count(out) == len(lines) - len(bad)
        case = f"{export.name} with 1% of lines cut, to .{suffix}: time over the clean file's"
        yield row(case, ratio, at_most=2)


@for_each_export
def ten_times(export):
    key, value = export.wanted
    flags = ["--where", f'@.{key} == "{value}"', "--columns", ",".join(export.columns)]
    small, large = (
        [*_CONVERT, inputs.JSON_LINES[export.name](size), export.folder / "out.parquet", *flags]
        for size in (60, 600)
    )
    case = f"{export.name} filtered and picked to Parquet, ten times the input"
    yield row(f"{case}: time", _time_over(large, small), at_most=13)
    yield row(f"{case}: peak memory", peak_mb(large) / peak_mb(small), at_most=1.5)


CASES = [
    three_columns_to_csv,
    where_to_lines,
    all_columns_to_csv,
    lines_to_parquet,
    from_parquet,
    csv_to_parquet,
    bad_lines,
    ten_times,
]
