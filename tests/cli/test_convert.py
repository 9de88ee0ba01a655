import json
import os
import select
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "jsonvalue", "convert"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_array_becomes_lines_with_a_summary(cli, samples, tmp_path):
    done = cli("convert", samples / "orders.json", "out.jsonl", "--at", "$.orders")
    lines = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["id"] for line in lines] == [1001, 1002, 1003]
    assert '"price":12.50' in lines[0]
    assert (done.returncode, done.stdout) == (0, b"") and done.stderr.startswith(b"3 records in ")


@pytest.mark.parametrize("to", ["jsonl", "csv"])
def test_a_note_finds_a_nested_array(cli, to):
    data = b'{"tags":[[{"a":1}]],"data":{"n":1,"the rows":[{"a":1}]}}'
    assert b"""--at '$.data["the rows"]'""" in cli("convert", "--to", to, stdin=data).stderr
    assert cli("convert", "--quiet", "--to", to, stdin=data).stderr == b""


def test_quiet_still_says_what_was_passed_over(cli):
    done = cli("convert", "--quiet", "--from", "csv", stdin=b"Prices\n\nsku,price\na,1\nb,2\n")
    assert b"title" in done.stderr


def test_a_table_given_as_a_sample_is_pointed_to_infer(cli):
    done = cli("convert", "--to", "csv", "--sample", "a.csv")
    assert done.returncode == 2 and b"infer --json-schema" in done.stderr


def test_a_wrapped_array_gets_a_note_that_names_the_flag(cli, samples):
    assert b"--at '$.orders'" in cli("convert", samples / "orders.json", "out.jsonl").stderr


@pytest.mark.parametrize(
    ("flags", "data", "expected"),
    [
        (
            "--indent 1 --sort-keys --final-newline",
            b'{"b":1.0,"a":[]}',
            b'{\n "a": [],\n "b": 1.0\n}\n',
        ),
        ("--indent tab --newline crlf", b"[1]", b"[\r\n\t1\r\n]"),
        ("--omit-null --escape ascii", '{"a":null,"é":[null]}'.encode(), b'{"\\u00e9":[null]}'),
        ("--non-finite null --to jsonl", b"[NaN]", b"null\n"),
        ("--encoding cp1252 - -", b'"\xe9"', '"é"'.encode()),
        ("--from jsonl", b"[1]\n", b"[[1]]"),
        ("--buffer-size 99999999999999999999", b"1", b"1"),
        ("--strict --allow-comments", b"1//", b"1"),
        ("--max-depth 1100", b"[" * 1100 + b"]" * 1100, b"[" * 1100 + b"]" * 1100),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_flags_in_a_pipe(cli, flags, data, expected):
    done = cli("convert", "--quiet", *flags.split(), stdin=data)
    assert (done.returncode, done.stdout, done.stderr) == (0, expected, b"")


@pytest.mark.parametrize(
    ("flags", "data", "message"),
    [
        ("", b'[1,\n{"a":oops}]', 'expected a value, found "oops" at line 2, column 6 ($[1].a)'),
        (
            "--strict",
            b"[1,]",
            "a comma before ] is not JSON at line 1, column 4 ($[1]); "
            "--allow-trailing-commas reads it",
        ),
        (
            "",
            b"[NaN]",
            "NaN cannot be written as JSON at line 1, column 2 ($[0]); "
            "--non-finite null or --non-finite literal writes it",
        ),
        (
            "--at row",
            b'{"\\u001b[2J":1}',
            '$ is an object with the key "\\u001b[2J", so the path matches nothing at $.row',
        ),
        ("absent.json", b"", "absent.json: No such file or directory"),
        ("[1]", b"", "[1]: no such file; JSON text goes to stdin"),
        ("- no/such/folder.json", b"1", "no/such/folder.json: No such file or directory"),
    ],
)
def test_bad_input_is_one_message_and_exit_1(cli, flags, data, message):
    done = cli("convert", *flags.split(), stdin=data)
    assert (done.returncode, done.stderr.decode()) == (1, f"Error: {message}\n")


@pytest.mark.parametrize(
    "flags",
    [
        "--at $..a",
        "--indent x",
        "--encoding nope",
        "--to xml",
        "--excel",
        "- - -",
        "a.json --rejects a.json",
        "a.json b.csv --sample s.json --rejects s.json",
        "--rejects -",
        "--rejects=",
        "--output=",
        "--encoding idna",
    ],
)
def test_bad_usage_is_exit_2(cli, flags):
    assert cli("convert", *flags.split()).returncode == 2


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("convert a.json a.XLSX", "for a spreadsheet, write .csv with --excel"),
        ("convert a.json a.yaml.gz", "cannot write .yaml; the formats are json, jsonl,"),
        ("convert a.json csv", "for the format, give --to csv"),
        ("convert a.json b.json --excel", "--excel applies only to CSV"),
        ("convert a.json --max-record-bytes 1G", "give a whole number above 0, not '1G'"),
        ("convert a.json --jobs 0", "give a whole number above 0, not '0'"),
        ("a.json", "the commands are convert, infer, codegen, check"),
        ("check a.json a.json", "give either --sample or --schema"),
        ("codegen a.json a.py", "name the module to write with -o: -o a.py"),
        ("infer - -", "only one input can come from stdin"),
        ("codegen - -", "only one input can come from stdin"),
    ],
)
def test_a_usual_mistake_gets_advice_and_writes_nothing(cli, tmp_path, arguments, advice):
    (tmp_path / "a.json").write_text("[1]")
    done = cli(*arguments.split())
    assert (done.returncode, names(tmp_path)) == (2, ["a.json"])
    assert advice in done.stderr.decode()


@pytest.mark.parametrize("arguments", ["a.geojson", "a.xml --to JSON"])
def test_json_goes_to_an_unknown_suffix_and_on_request_to_any(cli, tmp_path, arguments):
    assert cli("convert", "-", *arguments.split(), stdin=b"[ 1 ]").returncode == 0
    assert (tmp_path / arguments.split()[0]).read_text() == "[1]"


def test_a_file_converts_in_place_and_survives_a_failure(cli, tmp_path):
    path = tmp_path / "a.json"
    path.write_text("[ 1.50 ]")
    assert cli("convert", path, path).returncode == 0 and path.read_text() == "[1.50]"
    path.write_text("[ 1.50, x")
    assert cli("convert", path, path).returncode == 1 and path.read_text() == "[ 1.50, x"
    assert names(tmp_path) == ["a.json"]


def test_a_glob_without_an_output_does_not_overwrite_its_last_file(cli, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jsonl").write_text(f'"{name}"\n')
    assert cli("convert", *names(tmp_path)).returncode == 2
    assert cli("convert", *names(tmp_path), "-o", "-").stdout == b'["a","b","c"]'


def test_bad_lines_are_skipped_counted_and_saved(cli, tmp_path):
    data = b'{"n":1}\n{"n":\n{"n":3}\n'
    done = cli("convert", "--to", "jsonl", "--rejects", "bad.txt", stdin=data)
    assert (done.returncode, done.stdout) == (0, b'{"n":1}\n{"n":3}\n')
    assert b"line 2" in done.stderr and b"skipped 1 bad record, saved in bad.txt" in done.stderr
    assert (tmp_path / "bad.txt").read_bytes() == b'{"n":\n'
    quiet = cli("convert", "--skip-bad", "--quiet", stdin=data)
    assert (quiet.stdout, quiet.stderr) == (b'[{"n":1},{"n":3}]', b"skipped 1 bad record\n")
    assert cli("convert", "--skip-bad", stdin=data + b'{"n":').returncode == 1


def test_a_record_passes_through_a_slow_pipe_at_once():
    with subprocess.Popen([*COMMAND, "--to", "jsonl"], bufsize=0, **PIPES) as process:
        process.stdin.write(b'[{"n":1}')
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.readline() == b'{"n":1}\n'
        assert process.communicate(b",2]")[0] == b"2\n"


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(list(range(500_000))))
    with subprocess.Popen([*COMMAND, tmp_path / "a.json", "--to", "jsonl"], **PIPES) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_message(cli):
    done = cli("convert", "-", "/dev/full", stdin=b"[1]")
    assert done.returncode == 1 and done.stderr.endswith(b"No space left on device\n")


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (signal.SIGHUP, 129)],
)
def test_a_signal_keeps_the_old_file(tmp_path, number, status):
    (tmp_path / "out.jsonl").write_text("old")
    command = [*COMMAND, "-", tmp_path / "out.jsonl"]
    # A shell's background jobs inherit SIGINT as ignored, and nohup's SIGHUP.
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen(command, **PIPES, **default) as process:
        # More than a pipe holds, so the command is at work when this returns.
        process.stdin.write(b"[" + b"1," * 500_000)
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (status, b"")
    assert names(tmp_path) == ["out.jsonl"] and (tmp_path / "out.jsonl").read_text() == "old"


@pytest.mark.parametrize("module", ["click", "ijson"])
def test_ctrl_c_while_the_command_loads_prints_nothing(cli, tmp_path, module):
    (tmp_path / f"{module}.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    done = cli("convert", "--engine", "ijson", stdin=b"[1]", **default)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


def test_version_help_and_completion(cli):
    assert cli("--version").stdout.startswith(b"jsonvalue, version ")
    for command in ("convert", "infer", "codegen", "check"):
        assert f"  jsonvalue {command} ".encode() in cli(command, "--help").stdout
    asking = {
        "_JSONVALUE_COMPLETE": "bash_complete",
        "COMP_WORDS": "jsonvalue convert --to js",
        "COMP_CWORD": "3",
    }
    assert cli(env={**os.environ, **asking}).stdout.split() == [b"plain,json", b"plain,jsonl"]


def test_rejects_can_go_to_stdout(cli, tmp_path):
    done = cli("convert", "-", "out.jsonl", "--rejects", "-", stdin=b"1\nx\n")
    assert (done.stdout, names(tmp_path)) == (b"x\n", ["out.jsonl"])


@pytest.mark.parametrize(
    ("closed", "files", "status"),
    [(0, "- b.json", 1), (1, "a.json -", 1), (1, "a.json b.json", 0), (2, "a.json b.json", 0)],
)
def test_a_closed_standard_stream_matters_only_if_it_carries_data(
    cli, tmp_path, closed, files, status
):
    (tmp_path / "a.json").write_text("[1]")
    done = cli("convert", *files.split(), preexec_fn=lambda: os.close(closed))
    assert (done.returncode, (tmp_path / "b.json").exists()) == (status, status == 0)


def test_the_path_of_a_very_deep_flaw_is_shortened(cli):
    message = cli("convert", stdin=b"[" * 2000).stderr
    assert b"--max-depth" in message and len(message) < 400


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory that is enforced")
def test_running_out_of_memory_is_one_message(cli):
    import resource

    cap = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**26, 2**26))}
    done = cli("convert", stdin=b'"' + b"x" * 2**26, **cap)
    assert (done.returncode, done.stderr) == (1, b"Error: out of memory\n")


@pytest.mark.parametrize(
    ("data", "path"),
    [
        ('{"refs":[{"id":1}],"rows":[{"a":1},{"a":2},{"a":3}]}', "$.rows"),
        ('{"refs":[{"id":1}],"d":{"rows":[{"a":1},{"a":2},{"a":3}]}}', "$.d.rows"),
        ('{"u1":{"a":1},"u2":{"a":2},"u3":{"a":3}}', "$[*]"),
        ('{"n":3,"users":{"u1":{"a":1},"u2":{"a":2},"u3":{"a":3}}}', "$.users[*]"),
    ],
)
def test_a_note_names_the_largest_collection(cli, data, path):
    note = cli("convert", "--to", "csv", stdin=data.encode()).stderr.decode()
    assert f"--at '{path}'" in note
    assert f"--at '{path}'" in cli("convert", "--to", "jsonl", stdin=data.encode()).stderr.decode()
    assert (
        cli("convert", "--to", "csv", "--at", path, stdin=data.encode()).stdout == b"a\n1\n2\n3\n"
    )


@pytest.mark.parametrize("flags", [(), ("--sort-keys",)])
def test_the_note_looks_past_a_long_first_array_in_a_pipe(cli, flags):
    data = json.dumps({"refs": [{"é": 1}] * 10_000, "rows": [{"é": 2}] * 200_000}).encode()
    assert b"--at '$.rows'" in cli("convert", "--to", "jsonl", *flags, stdin=data).stderr


@pytest.mark.parametrize("output", ["a.csv", "a.parquet", "a.jsonl"])
def test_the_note_is_given_once(cli, tmp_path, output):
    data = b'{"refs":[{"id":"]"}],"rows":[' + b'{"a":"some text"},' * 100_000
    (tmp_path / "in.json").write_bytes(data + b"{}]}")
    assert cli("convert", "in.json", output).stderr.count(b"$.rows'") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "convert --to csv --columns a --columns b",
        "convert -o a.json --output=b.json",
        "convert --allow-nan --no-allow-nan",
        "infer --at a --at b",
        "check --schema a --schema b",
        "codegen --target views --target msgspec",
    ],
)
def test_a_flag_may_not_overrule_itself(cli, arguments):
    done = cli(*arguments.split(), stdin=b"{}")
    assert done.returncode == 2 and b"is given more than once" in done.stderr


def test_a_flag_may_be_repeated_with_the_same_value(cli):
    done = cli("convert", "-qq", "--to", "JSONL", "--to", "jsonl", stdin=b"[1]")
    assert (done.returncode, done.stdout) == (0, b"1\n")


@pytest.mark.parametrize("command", ["convert", "infer"])
def test_an_empty_folder_is_no_input(cli, command):
    done = cli(command, ".")
    assert (done.returncode, done.stderr) == (1, b"Error: . holds no data files\n")


@pytest.mark.parametrize("command", ["check --sample a.json", "infer"])
def test_a_report_escapes_what_the_console_cannot_show(cli, tmp_path, command):
    (tmp_path / "a.json").write_text('{"id":1}')
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = cli(*command.split(), stdin='{"名前":"é名"}'.encode(), env=env)
    assert b"\\u540d\\u524d" in done.stdout
