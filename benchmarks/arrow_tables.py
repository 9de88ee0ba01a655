"""Tables to Parquet, and wide records to Parquet, by the CPU time of whole processes."""

import io
import resource
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import duckdb
import orjson
import pandas
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import inputs
from benchmarks.harness import JSONVALUE, Ratio, Timings, row, run, time_over
from jsonvalue import convert

_DUCKDB = "import sys, duckdb; duckdb.sql(sys.argv[1])"


def _cpu_seconds(command: list[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _over_duckdb(source: Path, query: str, *flags: str) -> Ratio:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.parquet"), Path(folder, "theirs.parquet")
        commands: dict[str, list[object]] = {
            "ours": [*JSONVALUE, "convert", "--quiet", source, ours, *flags],
            "DuckDB": [sys.executable, "-c", _DUCKDB, f"copy ({query}) to '{theirs}'"],
        }
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for name in ("ours", "DuckDB", "DuckDB", "ours") * 2:
            seconds[name].append(_cpu_seconds(commands[name]))
        assert pq.read_metadata(ours).num_rows == pq.read_metadata(theirs).num_rows > 0
    return Timings(seconds).ratio("ours", "DuckDB")


def _converted(source: Path, suffix: str) -> Path:
    path = source.with_suffix(suffix)
    if not path.exists():
        convert(source, path)
    return path


def _fhir_lines() -> Path | None:
    if not (folder := inputs.corpus("fhir/examples")):
        return None
    examples = [orjson.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    return inputs.records_file("fhir.jsonl", cycle(examples), frame=(b"", b"\n", b"\n"))


def parquet_to_parquet() -> Iterator[str]:
    for name, lines, column, value in (
        ("orders", inputs.orders_lines(), "status", "paid"),
        ("webhooks", inputs.webhooks_lines(), "action", "created"),
    ):
        if lines:
            source = _converted(lines, ".parquet")
            ratio = _over_duckdb(source, f"from '{source}'")
            yield row(f"Parquet to Parquet, {name}: CPU over DuckDB's", ratio, at_most=1.2)
            query = f"from '{source}' where {column} = '{value}'"
            ratio = _over_duckdb(source, query, "--where", f"@.{column} == '{value}'")
            yield row(f"The same with a filter, {name}", ratio, at_most=1.5)


def wide_logs_to_parquet() -> Iterator[str]:
    for name, source in (("webhooks", inputs.webhooks_lines()), ("FHIR", _fhir_lines())):
        query = f"from read_json('{source}', sample_size=-1, map_inference_threshold=-1"
        # Without this, DuckDB makes one map of sparse records, and no columns.
        query += ", field_appearance_threshold=0)"
        ratio = _over_duckdb(source, query) if source else inputs.NO_CORPUS
        yield row(f"Wide, sparse records to Parquet, {name}: CPU over DuckDB's", ratio, at_most=2)


def csv_to_parquet() -> Iterator[str]:
    source = _converted(inputs.orders_lines(), ".csv")
    ratio = _over_duckdb(source, f"from '{source}'")
    yield row("CSV to Parquet: CPU over DuckDB's", ratio, at_most=2)


def frame_to_parquet() -> Iterator[str]:
    source = _converted(inputs.orders_lines(), ".parquet")
    query = f"select id, status, created_at, total, gift, note, customer.email from '{source}'"
    frame = pandas.DataFrame.from_arrow(duckdb.sql(query))
    ratio = time_over(
        lambda: convert(frame, io.BytesIO(), to_format="parquet"),
        lambda: pq.write_table(pa.table(frame), io.BytesIO()),
    )
    yield row("A data frame to Parquet: time over pyarrow's", ratio, at_most=1.2)


CASES = [parquet_to_parquet, wide_logs_to_parquet, csv_to_parquet, frame_to_parquet]
