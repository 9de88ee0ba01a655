"""Text before the JSON is named, with a command that drops it."""

import io
import json
import re
import shutil
import subprocess

import pytest

from jsonvalue import ParseError, convert, deserialize, iter_records

RECORD = '{"n":1}'
SCRIPTS = {
    "window.notes.part0 =": 'window.notes.part0 = [\n{"n":1}\n]',
    "var x =": 'var x = {"n":1};\r\n',
    "export const x =": '// data\nexport const x =\n[{"n":1}];\n',
    "export default": 'export default {"n":1};\n',
    "cb(": 'cb({"n":1});\n',
    "/**/ typeof cb === 'function' && cb(": "/**/ typeof cb === 'function' && cb([{\"n\":1}]);",
    ")]}'": ')]}\'\n[{"n":1}]',
    "for (;;);": 'for (;;);{"n":1}',
}
LOG_PREFIXES = [
    "2024-05-06T07:08:09Z INFO",
    "2024/05/06 07:08:09",
    "May  6 07:08:09 host app[12]:",
    "[2024-05-06 07:08:09] app.INFO:",
    "[INFO]",
    "result:",
    "level=1 timeout=5",
]


def check_message(message, prefix, text):
    assert f'"{prefix}" stands before the JSON' in message
    if shutil.which("sed"):
        script = re.search(r"sed '([^']*)' drops it", message)[1]
        rest = subprocess.run(["sed", script], input=text.encode(), capture_output=True).stdout
        assert {json.dumps(record) for record in iter_records(rest, plain=True)} == {'{"n": 1}'}


@pytest.mark.parametrize("prefix", SCRIPTS)
def test_a_script_around_the_data(prefix):
    text = SCRIPTS[prefix]
    for read in (deserialize, lambda text: list(iter_records(text.encode()))):
        with pytest.raises(ParseError) as caught:
            read(text)
        check_message(str(caught.value), prefix, text)


@pytest.mark.parametrize("name", ["a.log", "a.jsonl"])
@pytest.mark.parametrize("prefix", LOG_PREFIXES)
def test_the_lines_of_a_log(cli, tmp_path, prefix, name):
    (tmp_path / name).write_text(text := f"{prefix} {RECORD}\n" * 2)
    done = cli("convert", name, "out.jsonl")
    assert done.returncode == 1
    check_message(done.stderr.decode(), prefix, text)


@pytest.mark.parametrize("to", ["json", "jsonl", "csv", "parquet"])
def test_a_number_before_each_record_gets_a_note(to):
    text = f"1714979289 {RECORD}\n" * 2
    result = convert(text.encode(), io.BytesIO(), to_format=to)
    assert (result.records, len(result.notes)) == (4, 1)
    check_message(result.notes[0], "1714979289", text)


def test_in_json_lines_that_number_is_an_error():
    text = f"1714979289 {RECORD}\n"
    with pytest.raises(ParseError) as caught:
        convert(text.encode(), io.BytesIO(), from_format="jsonl")
    check_message(str(caught.value), "1714979289", text)


@pytest.mark.parametrize("text", ["1 2 3", f"1\n{RECORD}", RECORD * 2])
def test_other_values_get_no_note(text):
    assert convert(text.encode(), io.BytesIO()).notes == []


@pytest.mark.parametrize("text", [f"[\noops {RECORD}]", f"[1, oops, {RECORD}]", f"<p>{RECORD}"])
def test_other_flaws_are_not_called_a_prefix(text):
    with pytest.raises(ParseError) as caught:
        deserialize(text)
    assert "stands before" not in str(caught.value)
