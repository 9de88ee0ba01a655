import json

import pytest

LINES = b'{"id":1,"tags":["a",2,3]}\n{"tags":[],"new":1}\n{"id":\n{"id":4,"tags":[],"new":2}\n'


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "sample.json").write_text('{"id":1,"tags":["a"]}')
    (tmp_path / "data.jsonl").write_bytes(LINES)


def test_findings_are_grouped_by_path_with_counts(cli):
    done = cli("check", "data.jsonl", "--sample", "sample.json")
    lines = done.stdout.decode().splitlines()
    assert done.returncode == 1
    assert lines[::2] == [
        "2  type     $.tags[*]: expected a string",
        "1  syntax   $: expected JSON",
        "1  missing  $.id: expected an integer",
        "2  drift    $.new: expected no such key",
        "3 of 4 records failed",
        "--hint '$.id=optional' --hint '$.tags[*]=JsonValue'",
    ]
    assert lines[1].strip() == "first at $[0].tags[1]: the number 2"
    assert lines[-2] == "With these hints, and no others, every line that is JSON passes:"
    assert lines[3].strip().startswith("first at line 3: ")


def test_the_report_comes_as_json(cli):
    done = cli("check", "data.jsonl", "--sample", "sample.json", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["records"], report["failed"]) == (1, False, 4, 3)
    assert [group["kind"] for group in report["mismatches"]] == ["type", "syntax", "missing"]
    assert report["drift"] == [
        {
            "path": "$.new",
            "kind": "drift",
            "expected": "no such key",
            "first_path": "$[1].new",
            "first_actual": "the number 1",
            "first_input": None,
            "count": 2,
        }
    ]


def test_drift_alone_passes_and_cannot_act_on_the_terminal(cli):
    done = cli(
        "check", "--sample", "sample.json", stdin=b'{"id":1,"tags":[],"\\u001b[2J":"\\u009b"}'
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, b"1 record passed")
    assert done.stdout.decode().replace("\n", "").isprintable()


def test_at_names_the_records_of_the_data_and_the_sample(cli, samples):
    orders = samples / "orders.json"
    assert (
        cli("check", orders, "--sample", orders, "--at", "orders").stdout == b"3 records passed\n"
    )


def test_a_schema_may_describe_only_the_record(cli, tmp_path):
    (tmp_path / "api.json").write_text('{"row":{"properties":{"id":{"type":"integer"}}}}')
    flags = ["--schema", "api.json", "--schema-at", "row", "--at", "rows"]
    done = cli("check", *flags, stdin=b'{"rows":[{"id":1},{"id":"2"}]}')
    assert (done.returncode, b"first at $.rows[1].id" in done.stdout) == (1, True)


def test_a_root_tuple_is_checked_whole(cli, tmp_path):
    (tmp_path / "pair.json").write_text('[{"page":1},[{"n":1}]]')
    assert cli("check", "pair.json", "--sample", "pair.json").stdout == b"1 record passed\n"


def test_a_truncated_file_never_passes(cli):
    done = cli("check", "--sample", "sample.json", stdin=b'[{"id":1,"tags":[]},')
    assert (done.returncode, b"passed" in done.stdout) == (1, False)


@pytest.mark.parametrize("arguments", [["data.jsonl"], ["--sample", "-"]])
def test_bad_usage_exits_2(cli, arguments):
    assert cli("check", *arguments).returncode == 2


def test_jobs_give_the_report_of_one_process_with_true_positions(cli, tmp_path):
    good = b'{"id":1,"tags":["%b"]}\n' % (b"x" * 1000)
    (tmp_path / "big.jsonl").write_bytes(good * 3000 + LINES + good * 3000 + LINES)
    arguments = ("check", "big.jsonl", "--sample", "sample.json", "--json", "--jobs")
    report = json.loads(cli(*arguments, 2).stdout)
    assert report == json.loads(cli(*arguments, 1).stdout)
    assert (report["records"], report["failed"]) == (6008, 6)
    assert [(group["first_path"], group["count"]) for group in report["mismatches"]] == [
        ("$[3000].tags[1]", 4),
        ("line 3003", 2),
        ("$[3001].id", 2),
    ]


def test_a_finding_names_which_of_several_files_it_is_in(cli):
    done = cli("check", "sample.json", "data.jsonl", "--sample", "sample.json", "-j", 2, "--quiet")
    lines = done.stdout.decode().splitlines()
    assert lines[1].strip() == "first at $[0].tags[1] in data.jsonl: the number 2"
    assert (done.returncode, len(lines)) == (1, 8)


def test_the_report_stays_bounded_when_unknown_keys_never_repeat(cli):
    lines = b"".join(b'{"id":1,"tags":[],"k%d":1}\n' % n for n in range(1050))
    done = cli("check", "--sample", "sample.json", "--json", stdin=lines + b'{"id":1}')
    report = json.loads(done.stdout)
    assert (len(report["drift"]), report["other_drift"], len(report["mismatches"])) == (1000, 50, 1)


def test_a_lone_document_has_its_own_paths(cli):
    done = cli("check", "--sample", "sample.json", stdin=b'{"id":1,"tags":[2]}')
    assert b"first at $.tags[0]: the number 2" in done.stdout


def test_a_fault_of_the_sample_is_not_blamed_on_the_data(cli):
    done = cli("check", "--sample", "sample.json", "--at", "rows", stdin=b'{"rows":[]}')
    assert done.stderr.rstrip().endswith(b"this is in the sample, and not in the data")
