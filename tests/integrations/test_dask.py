"""The Dask layer, on a cluster of two worker processes."""

import gzip
import json
import os
import signal
import subprocess
import sys
from decimal import Decimal

import cloudpickle
import dask
import dask.bag
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from jsonvalue import JsonError, ParseError, Provider, ShapeError, WriterOptions, convert
from jsonvalue.integrations.dask import infer, read_records, to_parquet

EARLY = [{"id": n, "qty": 3, "at": "2024-03-01T09:30:00Z"} for n in range(300)]
LATE = [{"id": 300, "qty": 0.4, "at": "2024-03-02T00:00:00Z", "refund": 5}]


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as client:
        yield client


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "day-1.jsonl").write_text(lines(EARLY))
    (tmp_path / "day-2.json.gz").write_bytes(gzip.compress(json.dumps(LATE).encode()))
    return str(tmp_path / "day-*")


@pytest.mark.parametrize("blocksize", [None, 1000, len(lines(EARLY[:10]))])
def test_a_bag_has_every_record_once_and_in_order(files, blocksize):
    bag = read_records(files, blocksize=blocksize)
    assert bag.npartitions == 2 if blocksize is None else bag.npartitions > 10
    assert bag.compute() == EARLY + LATE


def test_blocks_that_are_shorter_than_a_line(tmp_path):
    records = [{"a": "x" * 50}, [1], {"a": "y" * 30}]
    (tmp_path / "in.jsonl").write_text(lines(records).rstrip())
    assert read_records(tmp_path / "in.jsonl", blocksize=7).compute() == records


def test_a_provider_gives_typed_views(files):
    bag = read_records(files, infer(files), blocksize=4000)
    assert bag.map(lambda order: order.at.day).frequencies().compute() == [(1, 300), (2, 1)]
    assert bag.compute()[-1].refund == 5


def test_inference_is_that_of_one_process(files):
    expected = Provider.from_sample(EARLY + LATE, sample_is_list=True, hints={"id": float})
    assert infer(files, hints={"id": float}, blocksize=200).schema == expected.schema


def test_records_at_a_path(tmp_path):
    (tmp_path / "page.json").write_text(json.dumps({"orders": LATE}))
    provider = infer(tmp_path / "page.json", at="$.orders")
    assert read_records(tmp_path / "page.json", at="$.orders").compute() == LATE
    assert read_records(tmp_path / "page.json", provider).compute()[0].qty == 0.4


@pytest.mark.parametrize("given", [False, True])
def test_all_parts_have_one_schema(files, tmp_path, given):
    paths = to_parquet(files, tmp_path / "out", infer(files) if given else None, blocksize=4000)
    assert sorted(map(str, (tmp_path / "out").iterdir())) == paths
    assert len(paths) > 3
    assert len({pq.read_schema(path).to_string() for path in paths}) == 1
    found = duckdb.connect().sql(f"select id, qty, refund from '{tmp_path}/out/*.parquet'")
    assert found.fetchall() == [(n, 3, None) for n in range(300)] + [(300, 0.4, 5)]


def test_a_size_may_have_a_unit(files):
    by_bytes = read_records(files, blocksize=4000).npartitions
    assert read_records(files, blocksize="4kB").npartitions == by_bytes > 2
    for wrong in ("large", "0MB", 1.5):
        with pytest.raises(ValueError, match=str(wrong)):
            read_records(files, blocksize=wrong)


def test_small_files_are_packed_into_parts(tmp_path):
    for n in range(10, 22):
        (tmp_path / f"{n}.jsonl").write_text(lines([{"n": n}]))
    pattern, out = str(tmp_path / "*.jsonl"), tmp_path / "out"
    parts = [
        pq.read_table(path)["n"].to_pylist() for path in to_parquet(pattern, out, blocksize=50)
    ]
    assert parts == [[10, 11, 12, 13, 14], [15, 16, 17, 18, 19], [20, 21]]
    assert len(to_parquet(pattern, out, overwrite=True)) == 1
    assert len(to_parquet(pattern, out, overwrite=True, blocksize=None)) == 12
    (tmp_path / "13.jsonl").write_text('{"n":"x"}')
    with pytest.raises(ShapeError, match=r"13\.jsonl") as caught:
        to_parquet(pattern, out, Provider.from_sample({"n": 1}), overwrite=True)
    assert caught.value.path == "$[0].n"


@pytest.mark.parametrize("typed", [False, True])
def test_a_bag_is_a_source(files, tmp_path, typed):
    bag = read_records(files, infer(files) if typed else None, blocksize="8kB")
    chosen = bag.filter(lambda order: (order.id if typed else order["id"]) in (0, 300))
    assert len(to_parquet(chosen, tmp_path / "out")) == bag.npartitions
    table = pq.read_table(tmp_path / "out", columns=["id", "qty", "refund"])
    assert table.to_pydict() == {"id": [0, 300], "qty": [3, 0.4], "refund": [None, 5]}


def test_an_error_names_its_partition_of_a_bag(tmp_path):
    bag = dask.bag.from_sequence([{"n": 1}, {"n": 2}, {"n": 3}, {"n": "x"}], npartitions=2)
    with pytest.raises(ShapeError, match="partition 1 of the Bag") as caught:
        to_parquet(bag, tmp_path, Provider.from_sample({"n": 1}))
    assert caught.value.path == "$[1].n"
    with pytest.raises(JsonError, match="partition 0 of the Bag"):
        infer(dask.bag.from_sequence([{"n": 1j}]))


def test_old_parts_go_only_when_asked_and_only_on_success(files, tmp_path):
    out = tmp_path / "out"
    old = to_parquet(files, out, blocksize=4000)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        to_parquet(files, out)
    with pytest.raises(ShapeError, match=r"day-2\.json\.gz"):
        to_parquet(files, out, Provider.from_sample(EARLY), overwrite=True)
    assert sorted(map(str, out.iterdir())) == old
    assert to_parquet(files, out, overwrite=True) == sorted(map(str, out.iterdir())) == old[:2]


@pytest.mark.parametrize("blocksize", [None, 1000, len(lines(EARLY[:10]))])
def test_errors_are_placed_in_their_file(tmp_path, blocksize):
    path, text = tmp_path / "in.jsonl", lines(EARLY[:10]) + '{"id":oops}\n' + lines(EARLY)
    path.write_text(text)
    with pytest.raises(ParseError, match=r"in\.jsonl") as caught:
        infer(path, blocksize=blocksize)
    assert (caught.value.line, caught.value.offset) == (11, text.index("oops"))
    path.write_text("\n" + lines(EARLY + LATE))
    with pytest.raises(ShapeError) as caught:
        to_parquet(path, tmp_path / "out", Provider.from_sample(EARLY), blocksize=blocksize)
    assert caught.value.path == "$[300].qty"


def test_tasks_carry_no_values_from_a_provider_s_sample(files, tmp_path, client):
    provider = Provider.from_sample({**LATE[0], "refund": 5, "owner": "hunter2"}, EARLY[0])
    assert b"hunter2" in cloudpickle.dumps(provider)
    graphs = []

    def scheduler(graph, keys, **options):
        graphs.append(cloudpickle.dumps(graph))
        return client.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        assert read_records(files, provider).map(lambda order: order.id).max().compute() == 300
        assert len(to_parquet(files, tmp_path / "out", provider)) == 2
    assert [b"hunter2" in graph for graph in graphs] == [False, False]


CHANGES = {
    "grown": lambda text: text + lines(EARLY[:1]),
    "grown by another type": lambda text: text + lines([{"id": "x"}]),
    "cut": lambda text: lines(EARLY[:100]),
    "rewritten": lambda text: text.replace('"qty": 3', '"qty": 4'),
}


@pytest.mark.parametrize("blocksize", [None, 4000])
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_between_the_passes(tmp_path, client, change, blocksize):
    (path := tmp_path / "in.jsonl").write_text(lines(EARLY))
    os.utime(path, (0, 0))

    def scheduler(graph, keys, **options):
        results = client.get(graph, keys, **options)
        path.write_text(CHANGES[change](lines(EARLY)))
        return results

    changed = pytest.raises(JsonError, match=r"in\.jsonl: the input changed")
    with dask.config.set(scheduler=scheduler), changed:
        to_parquet(path, tmp_path / "out", blocksize=blocksize)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_file_that_is_cut_before_its_bag_is_computed(tmp_path):
    (path := tmp_path / "in.jsonl").write_text(lines(EARLY))
    bag = read_records(path, blocksize=4000)
    path.write_text(lines(EARLY[:100]))
    with pytest.raises(JsonError, match="the input changed"):
        bag.compute()


def test_no_files_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_records(str(tmp_path / "*.jsonl"))


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys; sys.modules['dask'] = None; import jsonvalue.integrations.dask"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith('in a clone, run pip install ".[dask]"\n')


@pytest.fixture
def lake(tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / "lake" / f"year={year}").mkdir(parents=True)
        records = [{"id": n, "ssn": "x", "at": n, "xs": [n, -n]} for n in range(200)]
        (folder / "a.jsonl").write_text(
            lines(records) + "{oops\n" + lines([{"id": "?", "new": year}])
        )
    return tmp_path / "lake"


def parts_of(paths):
    return [row for path in paths for row in pq.ParquetFile(path).read().to_pylist()]


@pytest.mark.parametrize(
    "keywords",
    [
        {"where": "@.at > 150", "drop": ["ssn"], "explode": "xs", "hints": {"id": int}},
        {"columns": ["year", "n=id", "file"], "file_column": "file", "limit": 250},
        {"sample": pa.schema({"id": pa.int32()}), "new_keys": "add", "hints": {"at": "epoch_s"}},
        {"sample": b'{"id": 1, "xs": [1]}', "new_keys": "drop"},
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rows_and_the_rejects_are_those_of_convert(lake, tmp_path, keywords):
    def collect(errors):
        return keywords | {"on_error": lambda error, raw: errors.append((str(error), raw))}

    convert(lake, tmp_path / "one.parquet", **collect(expected := []))
    paths = to_parquet(lake, tmp_path / "out", blocksize=2000, **collect(found := []))
    assert (parts_of(paths), found) == (parts_of([tmp_path / "one.parquet"]), expected)
    assert pq.read_schema(paths[0]) == pq.read_schema(tmp_path / "one.parquet")
    convert(lake, tmp_path / "one.json", **collect([]))
    bag = read_records(lake, blocksize=2000, on_error=lambda error, raw: None, **keywords)
    assert bag.compute() == json.loads((tmp_path / "one.json").read_bytes())


def test_tables_are_inputs_too(tmp_path):
    convert(EARLY, tmp_path / "a.csv")
    pq.write_table(pa.table({"n": pa.array([1], pa.int8())}), tmp_path / "b.parquet")
    assert read_records(tmp_path / "a.csv", blocksize=1000).compute() == EARLY
    (path,) = to_parquet(tmp_path / "b.parquet", tmp_path / "out")
    assert pq.read_schema(path).types == [pa.int8()]


def test_a_misspelt_filter_is_an_error_before_the_bag_is_computed(files):
    with pytest.raises(JsonError, match="which no record has"):
        read_records(files, where="@.idd > 1")


def test_a_bag_keeps_its_decimals(tmp_path):
    records = [{"p": Decimal("12345678901234567.89")}]
    assert parts_of(to_parquet(dask.bag.from_sequence(records), tmp_path / "out")) == records


def test_a_worker_that_is_killed_midway_loses_and_repeats_nothing(client, files, tmp_path):
    def die_in_the_third_part(marker):
        from jsonvalue.formats.arrow.writer import ArrowWriter

        write, calls = ArrowWriter.write, []

        def write_and_die(*arguments):
            guarded = write(*arguments)
            calls.append(guarded)
            if len(calls) == 3 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return guarded

        ArrowWriter.write = write_and_die

    client.run(die_in_the_third_part, tmp_path / "killed")
    paths = to_parquet(files, tmp_path / "out", blocksize=1000)
    convert(files, tmp_path / "one.parquet")
    assert (tmp_path / "killed").exists()
    assert parts_of(paths) == parts_of([tmp_path / "one.parquet"])
    assert sorted(os.listdir(tmp_path / "out")) == list(map(os.path.basename, paths))
    client.wait_for_workers(2)


def test_the_parts_of_an_earlier_run_are_not_read_as_input(files, tmp_path):
    to_parquet(tmp_path, tmp_path / "out")
    with pytest.raises(ValueError, match="is an output, and also lies among the inputs"):
        to_parquet(tmp_path, tmp_path / "out", overwrite=True)
    assert pq.read_table(tmp_path / "out").num_rows == len(EARLY + LATE)


def test_every_entry_point_hands_bad_records_to_on_error(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"n":1}\n{"n":\n[2]\n')
    rejects = []

    def on_error(error, raw):
        rejects.append(raw.strip())

    with dask.config.set(scheduler="synchronous"):
        views = read_records(path, Provider.from_sample(b'{"n":1}'), on_error=on_error).compute()
    assert ([view.n for view in views], sorted(rejects)) == ([1], [b"[2]", b'{"n":'])
    infer(path, on_error=on_error)
    assert rejects[2:] == [b'{"n":']
    bag = dask.bag.from_sequence([{"n": 1}, {"n": 1j}], npartitions=2)
    to_parquet(bag, tmp_path / "some", on_error=on_error)
    assert (pq.read_table(tmp_path / "some").to_pylist(), len(rejects)) == ([{"n": 1}], 4)


def test_a_bag_is_written_with_the_writer_s_default(tmp_path):
    bag = dask.bag.from_sequence([{"n": 1j}])
    to_parquet(bag, tmp_path / "out", writer=WriterOptions(default=str))
    assert pq.read_table(tmp_path / "out").to_pylist() == [{"n": "1j"}]


def test_inference_refuses_a_misspelt_name(files):
    with pytest.raises(JsonError, match="which no record has"):
        infer(files, drop=["qyt"])
