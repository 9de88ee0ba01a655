"""The command as a whole process, and the functions that convert tables."""

# The formatter would give each argument of a row a line of its own.
# fmt: off

import io
import py_compile
import sys
from functools import cache
from pathlib import Path

import orjson

import jsonvalue as jv
from benchmarks import peers
from benchmarks.harness import row, run
from benchmarks.inputs import (
    DATA,
    EXAMPLES,
    FILES,
    ORDERS,
    PATIENTS,
    REQUESTS,
    WEBHOOKS,
    File,
    Input,
    corpus,
)
from benchmarks.rows.typed import accepted

_BIN = Path(sys.executable).parent
# DuckDB types every record, as we do, and makes columns of sparse records, and not one map.
_AS_WE_DO = "sample_size=-1, map_inference_threshold=-1, field_appearance_threshold=0"


def _python(output, code, *arguments):
    return run(DATA / output, sys.executable, "-c", code, *arguments, to_stdout=True)


def _convert(source, suffix, *flags, name="ours"):
    output = DATA / f"{name}.{suffix}"
    return run(output, _BIN / "jsonvalue", "convert", source, output, *flags)


def _from(source):
    if source.suffix in (".csv", ".parquet"):
        return f"from '{source}'"
    return f"from read_json('{source / '*/*' if source.is_dir() else source}', {_AS_WE_DO})"


def _duckdb(source, suffix, where=""):
    output = DATA / f"duckdb.{suffix}"
    query = f"copy ({_from(source)} {where}) to '{output}'"
    return run(output, sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", query)


def _jq_columns(f):
    program = f"{orjson.dumps(f.keys).decode()}, (inputs | [.{', .'.join(f.keys)}]) | @csv"
    return run(DATA / "jq.csv", "jq", "-nr", program, f.jsonl, to_stdout=True)


def _first_column(output, f):
    """Tools flatten and type columns differently, so one column is compared, in every row."""
    key = f.keys[0]
    if getattr(output, "suffix", "") == ".jsonl":
        with output.open("rb") as lines:
            return [orjson.loads(line).get(key) for line in lines]
    if getattr(output, "suffix", "") == ".csv":
        csv = peers.pyarrow__csv
        only = csv.ConvertOptions(include_columns=[key], strings_can_be_null=True)
        output = csv.read_csv(output, None, csv.ParseOptions(newlines_in_values=True), only)
    elif not isinstance(output, peers.pyarrow.Table):
        output = peers.pyarrow__parquet.read_table(output, columns=[key])
    return output[key].to_pylist()


def _table_row(job, inputs, ours, others, **more):
    row(job, inputs, ours, others, same=_first_column, **more)


def _conversion(job, source, suffix, inputs=FILES, **more):
    _table_row(
        f"`jsonvalue convert`: {job}",
        inputs,
        lambda f: _convert(getattr(f, source), suffix),
        {"DuckDB": lambda f: _duckdb(getattr(f, source), suffix)},
        **more,
    )


_conversion("an array to JSON Lines", "json", "jsonl", chart="An array to JSON Lines")
_conversion("JSON Lines to CSV", "jsonl", "csv", [*FILES, ORDERS], chart="JSON Lines to CSV")
_conversion("JSON Lines to Parquet", "jsonl", "parquet", [*FILES, ORDERS],
    chart="JSON Lines to Parquet")
_conversion("wide, sparse records (the FHIR examples) to Parquet", "jsonl", "parquet", [EXAMPLES])
_conversion("CSV to Parquet", "csv", "parquet", chart="CSV to Parquet")
_conversion("CSV to JSON Lines", "csv", "jsonl")
_conversion("Parquet to JSON Lines", "parquet", "jsonl")
_conversion("Parquet to Parquet", "parquet", "parquet")
_conversion("50 or 5,000 one-record files to Parquet", "folder", "parquet", FILES[:2])
_table_row("`jsonvalue convert --where`: Parquet to Parquet", FILES,
    lambda f: _convert(f.parquet, "parquet", "--where", f"@.{f.keys[0]} == '{f.value}'"),
    {"DuckDB": lambda f: _duckdb(f.parquet, "parquet", f"where {f.keys[0]} = '{f.value}'")})
_table_row("`jsonvalue convert --where` with `search`: JSON Lines", FILES,
    lambda f: _convert(f.jsonl, "jsonl", "--where", f"search(@.{f.keys[0]}, '{f.value[1:4]}')"),
    {
        "DuckDB": lambda f: _duckdb(
            f.jsonl, "jsonl", f"where regexp_matches({f.keys[0]}, '{f.value[1:4]}')"
        )
    })
_table_row("`jsonvalue convert --columns`: three, to CSV", FILES,
    lambda f: _convert(f.jsonl, "csv", "--columns", ",".join(f.keys)), {"jq": _jq_columns},
    chart="Three columns to CSV")
_table_row("`jsonvalue convert --new-keys add`, which adds nothing", FILES[:2],
    lambda f: _convert(f.jsonl, "parquet", "--sample", f.parquet, "--new-keys", "add"),
    {
        "ours, with `--sample` alone": lambda f: _convert(
            f.jsonl, "parquet", "--sample", f.parquet, name="plain"
        )
    })

for _suffix, _format in ("jsonl", "JSON Lines"), ("parquet", "Parquet"):
    _table_row(
        f"`jsonvalue convert`: 5,000 one-record files to {_format}",
        [REQUESTS],
        lambda f, suffix=_suffix: _convert(f.folder, suffix),
        {"ours, on one file": lambda f, suffix=_suffix: _convert(f.joined, suffix, name="one")},
    )


def _tenth(process):
    return process._replace(
        cpu_seconds=process.cpu_seconds / 10, wall_seconds=process.wall_seconds / 10
    )


def _growth(job, source, suffix):
    row(
        f"ten times the input, time for each byte: {job}",
        [REQUESTS],
        lambda f: _tenth(_convert(getattr(f.tenfold, source), suffix, name="tenfold")),
        {"ours, on 30 MB": lambda f: _convert(getattr(f, source), suffix)},
        same=lambda output, f: _first_column(output, f)[:20_000],
    )


_growth("JSON Lines to CSV", "jsonl", "csv")
_growth("JSON Lines to Parquet", "jsonl", "parquet")
_growth("an array to JSON Lines", "json", "jsonl")
_growth("CSV to Parquet", "csv", "parquet")

_GENSON = """
import genson, orjson, sys
builder = genson.SchemaBuilder()
for line in open(sys.argv[1], "rb"):
    builder.add_object(orjson.loads(line))
print(builder.to_json())
"""
_JSONSCHEMA = """
import jsonschema_rs, orjson, sys
is_valid = jsonschema_rs.validator_for(orjson.loads(open(sys.argv[2], "rb").read())).is_valid
sys.exit(not all(is_valid(orjson.loads(line)) for line in open(sys.argv[1], "rb")))
"""


def _jsonvalue(output, *arguments):
    return run(DATA / output, _BIN / "jsonvalue", *arguments, to_stdout=True)


def _accepts_records(output, f):
    return accepted(orjson.loads(output.read_bytes()), f.make())


@cache
def _schema(f):
    return _jsonvalue(f"{f.jsonl.stem}.schema.json", "infer", f.jsonl, "--json-schema").output


row("`jsonvalue infer`", FILES,
    lambda f: _jsonvalue("ours.json", "infer", f.jsonl, "--json-schema"),
    {"genson": lambda f: _python("genson.json", _GENSON, f.jsonl)}, same=_accepts_records)
# Each exits with 1 if a record does not fit, and so does the run.
row("`jsonvalue check --schema`", FILES,
    lambda f: _jsonvalue("ours.txt", "check", f.jsonl, "--schema", _schema(f)),
    {"jsonschema-rs": lambda f: _python("peer.txt", _JSONSCHEMA, f.jsonl, _schema(f))},
    same=lambda *_: None)


def _codegen(api):
    output = DATA / f"ours_{api.keys[0]}.py"
    return run(output, _BIN / "jsonvalue", "codegen", "--schema", api.make(), "-o", output)


def _peer_codegen(api):
    output = DATA / f"peer_{api.keys[0]}.py"
    # Its help advises the built-in formatter where speed matters.
    flags = ["--formatters", "builtin", "--output-model-type", "pydantic_v2.BaseModel"]
    flags += ["--input", api.make(), "--input-file-type", "openapi", "--output", output]
    return run(output, _BIN / "datamodel-codegen", *flags)


@cache
def _module(generate, api):
    py_compile.compile(module := generate(api).output)
    return module


def _import(module, api):
    code = f"import sys; sys.path[0] = sys.argv[1]; import {module.stem} as module"
    code += f"; print(module.{api.keys[0]}.__name__)"
    return _python(f"{module.stem}.txt", code, DATA)


_APIS = [
    Input("Petstore", lambda: corpus("petstore.yaml"), "Pet", small=True),
    Input("Discord", lambda: corpus("discord-openapi.json"), "UserResponse"),
]
row("`jsonvalue codegen --schema`", _APIS, _codegen, {"datamodel-code-generator": _peer_codegen},
    same=lambda module, api: module.read_text("utf-8").count(f"\nclass {api.keys[0]}("),
    also="Provider.to_python", chart="OpenAPI to a module")
row("import a module that was generated from OpenAPI", _APIS,
    lambda api: _import(_module(_codegen, api), api),
    {"datamodel-code-generator": lambda api: _import(_module(_peer_codegen, api), api)},
    same=lambda output, _: output.read_text(), also="bind_views")
row("start Python, import, and round-trip a tiny document", [Input("`[1]`", None, small=True)],
    lambda _: _python(
        "ours.txt", "import jsonvalue as j; print(j.serialize(j.deserialize('[1]')))"
    ),
    {
        "orjson": lambda _: _python(
            "peer.txt", "import orjson as j; print(j.dumps(j.loads('[1]')).decode())"
        )
    },
    same=lambda output, _: output.read_text())


@cache
def _frame(f):
    columns = ", ".join(f'{key} as "{key}"' for key in f.keys)
    return peers.pandas.DataFrame.from_arrow(
        peers.duckdb.sql(f"select {columns} from '{f.parquet}'")
    )


def _to_memory(write):
    write(out := io.BytesIO())
    return out


_table_row("`to_arrow` of JSON Lines", FILES, lambda f: peers.pyarrow.table(jv.to_arrow(f.jsonl)),
    {"DuckDB": lambda f: peers.pyarrow.table(peers.duckdb.sql(_from(f.jsonl)))})
_table_row("`convert` of a data frame to Parquet", [*FILES[:2], ORDERS],
    lambda f: _to_memory(lambda out: jv.convert(_frame(f), out, to_format="parquet")),
    {
        "pyarrow": lambda f: _to_memory(
            lambda out: peers.pyarrow__parquet.write_table(peers.pyarrow.table(_frame(f)), out)
        )
    })


def _on_dask(job):
    """Dask's scheduler is set to one thread, so that the tasks' own work is what is timed."""

    def call(f):
        with peers.dask.config.set(scheduler="synchronous"):
            return job(peers.jsonvalue__integrations__dask, f)

    return call


def _bag(f):
    return peers.dask__bag.read_text(f.jsonl).map(orjson.loads)


def _schema_of(records):
    builder = peers.genson.SchemaBuilder()
    for record in records:
        builder.add_object(record)
    return [builder.to_schema()]


def _write_part(records):
    path = DATA / "bag.parquet"
    peers.pyarrow__parquet.write_table(
        peers.pyarrow.table(peers.pyarrow.array(list(records))), path
    )
    return [path]


_SHORT_FILES = [PATIENTS, File(REQUESTS.name, REQUESTS.make, *REQUESTS.keys, megabytes=5)]
row("Dask: `dask.read_records`",
    [*_SHORT_FILES, File(WEBHOOKS.name, WEBHOOKS.make, *WEBHOOKS.keys, megabytes=5)],
    _on_dask(lambda ours, f: ours.read_records(f.jsonl).pluck(f.keys[0], None).compute()),
    {"read_text and orjson": _on_dask(lambda _, f: _bag(f).pluck(f.keys[0], None).compute())})
row("Dask: `dask.infer`", _SHORT_FILES,
    _on_dask(lambda ours, f: ours.infer(f.jsonl).to_json_schema()),
    {
        "read_text and genson": _on_dask(
            lambda _, f: _bag(f).map_partitions(_schema_of).compute()[0]
        )
    },
    same=lambda schema, f: accepted(schema, f.make()))
_table_row("Dask: `dask.to_parquet`", _SHORT_FILES,
    _on_dask(lambda ours, f: ours.to_parquet(f.jsonl, DATA / "parts", overwrite=True)[0]),
    {
        "read_text and pyarrow": _on_dask(
            lambda _, f: _bag(f).map_partitions(_write_part).compute()[0]
        )
    })
