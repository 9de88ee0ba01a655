"""`jsonvalue convert` from JSON Lines to CSV and back, as a whole process."""

import csv
import shutil
import sys
import tempfile
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import JSONVALUE, Headline, compare, peak_mb, row, run

_CONVERT = [*JSONVALUE, "convert", "--quiet"]
# The same columns as ours, with times left as the text that they are.
_DUCKDB_TO_CSV = """
import duckdb, sys
nested = ["id", "name", "email", "address.city", "address.country"]
customer = ", ".join(f'customer.{key} AS "customer.{key}"' for key in nested)
duckdb.sql(f'''COPY (
    SELECT id, status, created_at, {customer},
        to_json(items) AS items, total, gift, to_json(tags) AS tags, note
    FROM read_json('{sys.argv[1]}', sample_size=-1, timestampformat='none')
) TO '{sys.argv[2]}' ''')
"""
_DUCKDB_FROM_CSV = """
import duckdb, sys
source = f"read_csv('{sys.argv[1]}', sample_size=-1)"
duckdb.sql(f"COPY (SELECT * FROM {source}) TO '{sys.argv[2]}' (FORMAT json)")
"""
_REFUSED = """
import io, sys
from jsonvalue import LimitError, ReaderOptions, convert
try:
    convert(sys.argv[1], io.BytesIO(), reader=ReaderOptions(max_record_bytes=1_000_000))
except LimitError:
    sys.exit(0)
sys.exit("the cell was not refused")
"""
# Left to itself Miller gives each element a column, and stops at the first longer array.
_MILLER = ["mlr", "--ijsonl", "--ocsv", "json-stringify", "-f", "items,tags"]


def _cells(path):
    """Miller puts spaces in JSON text, and writes a null as the word."""
    with path.open(encoding="utf-8", newline="") as file:
        for cells in csv.reader(file):
            yield ["" if cell == "null" else cell.replace(" ", "") for cell in cells]


def _same_table(one, other):
    return all(left == right for left, right in zip_longest(_cells(one), _cells(other)))


def _count_lines(path):
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _against(command, stdout, mine, theirs, rounds):
    ours = [*_CONVERT, inputs.orders_lines(), mine]
    run(ours)
    run(command, stdout)
    assert _same_table(mine, theirs)
    return compare({"ours": lambda: run(ours), "peer": lambda: run(command, stdout)}, rounds)


def csv_against_duckdb():
    case = "60 MB of JSON Lines to CSV: time over DuckDB's"
    if not find_spec("duckdb"):
        yield row(case, "skipped: duckdb is not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        mine, theirs = Path(folder, "ours.csv"), Path(folder, "theirs.csv")
        command = [sys.executable, "-c", _DUCKDB_TO_CSV, inputs.orders_lines(), theirs]
        timings = _against(command, None, mine, theirs, rounds=6)
        yield row(case, timings.ratio("ours", "peer"), at_most=2)
        yield Headline("JSON Lines to CSV", "DuckDB", timings.ratio("peer", "ours").value)


def csv_against_miller():
    case = "60 MB of JSON Lines to CSV: speed over Miller"
    if not shutil.which("mlr"):
        yield row(case, "skipped: mlr is not on PATH")
        return
    with tempfile.TemporaryDirectory() as folder:
        mine, theirs = Path(folder, "ours.csv"), Path(folder, "theirs.csv")
        timings = _against([*_MILLER, inputs.orders_lines()], theirs, mine, theirs, rounds=4)
        yield row(case, timings.ratio("peer", "ours"), at_least=4)


def csv_ten_times():
    case = "600 MB of JSON Lines to CSV"
    small, large = ([*_CONVERT, "--to", "csv", inputs.orders_lines(size)] for size in (60, 600))
    peaks = peak_mb(small), peak_mb(large)
    yield row(f"{case}: peak memory", peaks[1], unit=" MB")
    yield row(f"{case}: peak memory over a tenth of the input's", peaks[1] / peaks[0], at_most=1.5)
    timings = compare({"small": lambda: run(small), "large": lambda: run(large)}, rounds=2)
    ratio = timings.ratio("large", "small")
    yield row(f"{case}: time over a tenth of the input's", ratio, at_most=13)


def csv_read_back():
    case = "That CSV to JSON Lines: time over DuckDB's, which neither nests nor reads JSON text"
    if not find_spec("duckdb"):
        yield row(case, "skipped: duckdb is not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        table, mine, theirs = (Path(folder, name) for name in ("t.csv", "a.jsonl", "b.jsonl"))
        run([*_CONVERT, inputs.orders_lines(), table])
        ours = [*_CONVERT, table, mine]
        peer = [sys.executable, "-c", _DUCKDB_FROM_CSV, table, theirs]
        timings = compare({"ours": lambda: run(ours), "peer": lambda: run(peer)}, rounds=4)
        assert mine.read_bytes() == inputs.orders_lines().read_bytes()
        assert _count_lines(mine) == _count_lines(theirs)
        yield row(case, timings.ratio("ours", "peer"))
        yield Headline("CSV to JSON Lines", "DuckDB", timings.ratio("peer", "ours").value)


def _plain_rows(count):
    return "".join(f"{number},name {number}\n" for number in range(count))


def _wide(width):
    return ",".join(f"c{n}" for n in range(width)) + "\n" + (",".join("1" * width) + "\n") * 2


# Each makes a file at a scale of 1 or 10.
_GROWING = {
    "500,000 clean CSV rows": lambda scale: "a,b\n" + _plain_rows(500_000 * scale),
    "the same below a stray quote": lambda scale: 'a,b\n1,"oops\n' + _plain_rows(500_000 * scale),
    "15,000 rows that each reopen a quote": lambda scale: "a,b\n" + '5","6\n' * 15_000 * scale,
    "6,500 columns": lambda scale: _wide(6500 * scale),
}


def _growth(case, make, command):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        small.write_text(make(1))
        large.write_text(make(10))
        timings = compare(
            {"small": lambda: run([*command, small]), "large": lambda: run([*command, large])},
            rounds=2,
        )
        yield row(f"{case}: time", timings.median("small"), unit=" s")
        yield row(f"{case}: time at ten times that", timings.ratio("large", "small"), at_most=13)
        yield row(f"{case}: peak memory", peak_mb([*command, small]), unit=" MB")
        yield row(f"{case}: peak memory at ten times that", peak_mb([*command, large]), unit=" MB")


def csv_growth():
    command = [*_CONVERT, "--skip-bad", "--jobs", "1", "--to", "jsonl"]
    for case, make in _GROWING.items():
        yield from _growth(case, make, command)


def csv_large_cell():
    command = [sys.executable, "-c", _REFUSED]
    yield from _growth(
        "a CSV cell of 10 MB, refused at 1 MB",
        lambda scale: "a,b\n1," + "x" * 10_000_000 * scale,
        command,
    )


CASES = [
    csv_against_duckdb,
    csv_against_miller,
    csv_ten_times,
    csv_read_back,
    csv_growth,
    csv_large_cell,
]
