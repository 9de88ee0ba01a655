"""Schemas as YAML, as several files and as a folder."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jsonvalue import JsonError, LimitError, Provider
from tests.schema.json_schema.documents import record
from tests.schema.sketch import sketch

INT = {"type": "integer", "minimum": 0}


def ref(address):
    return {"$ref": address}


@pytest.fixture
def write(tmp_path):
    def write(name, schema):
        path = tmp_path / "api" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(schema if isinstance(schema, str) else json.dumps(schema))
        return path

    return write


def test_yaml_is_read_as_version_1_2():
    text = """
    properties:
      on: &choice {enum: [NO, yes, 2024-01-02, 1_000, 12:30, "1", =, 010, 0x10, ~]}
      200: {<<: *choice, enum: [1e3, .5, true]}
    """
    assert sketch(Provider.from_schema(text).schema)["Root"] == (
        "on?: int[10, 16]|str['NO', 'yes', '2024-01-02', '1_000', '12:30', '1', '=']|null, "
        "200?: bool[True]|float[1000.0, 0.5]"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("type: [string\nenum: 1\n", "invalid YAML: .* line 2"),
        ("type: string\ntype: integer\n", 'the key "type" is repeated at line 2, column 1'),
        ("type: !!python/name:os.getcwd\n", "JSON has nothing for the YAML tag"),
        ("items: &a {items: *a}\n", "alias contains itself"),
        ("type: string\n---\ntype: integer\n", "single document"),
        ("# nothing\n", "empty"),
    ],
)
def test_bad_yaml_is_an_error_that_says_where(write, text, message):
    with pytest.raises(JsonError, match=message):
        Provider.from_schema(write("bad.yml", text))


def test_aliases_cannot_fill_the_memory():
    lines = [f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40)]
    with pytest.raises(LimitError, match="aliases"):
        Provider.from_schema("\n".join(["a0: &a0 1", *lines]))


def test_files_refer_to_each_other_by_path_and_by_id(write):
    write("common/my user.yaml", "properties: {age: {$ref: '../numbers.json#/$defs/n'}}")
    write("numbers.json", {"$defs": {"n": INT}})
    write("other-name.json", record(cents=ref("numbers.json#/$defs/n")) | {"$id": "urn:x:money"})
    write("broken.json", '{"$id": ')
    order = record(user=ref("common/my%20user.yaml"), total=ref("urn:x:money"))
    provider = Provider.from_schema(write("order.json", order | {"$id": "https://example.com/o"}))
    data = {"user": {"age": -1}, "total": {"cents": 2}}
    assert type(provider.load(data).user).__name__ == "MyUser"
    assert [one.path for one in provider.validate(data, full=True)] == ["$.user.age"]


def test_each_schema_in_a_folder_is_a_root(write):
    user = write("user.schema.json", record(id=INT))
    issue = write("issues/opened.json", record(by=ref("../user.schema.json")))
    write("pulls/opened.json", record(by=ref("../user.schema.json"), n=INT))
    write("example.json", {"type": "User", "id": 1})
    provider = Provider.from_schema(user.parent)
    assert [name for name, _ in provider.schema.roots] == ["IssuesOpened", "PullsOpened", "User"]
    assert type(provider.of("IssuesOpened").load({"by": {"id": 1}}).by) is provider.types.User
    one = Provider.from_schema(user.parent, at="issues/opened.json")
    assert sketch(one.schema) == {"$": "Opened", "Opened": "by: User", "User": "id: int"}
    assert [name for name, _ in Provider.from_schema([issue, user]).schema.roots] == [
        "Opened",
        "User",
    ]
    with pytest.raises(JsonError, match=r'name one of .*"issues/opened\.json"'):
        Provider.from_schema(user.parent, at="opened.json")


def test_an_error_names_the_file_that_it_is_in(write):
    write("part.json", record(a={"type": "int"}))
    with pytest.raises(JsonError, match=r"^part\.json: .* at \$\.properties\.a"):
        Provider.from_schema(write("main.json", record(part=ref("part.json"))))
    with pytest.raises(JsonError, match="names no file"):
        Provider.from_schema(write("main.json", record(part=ref("gone.json"))))


@pytest.mark.parametrize(
    "address", ["../out.json", "%2e%2e/out.json", "link.json", "{path}", "{uri}"]
)
def test_a_reference_never_leaves_the_folder(write, tmp_path, address):
    outside = tmp_path / "out.json"
    outside.write_text(json.dumps(INT))
    schema = ref(address.format(path=outside, uri=outside.as_uri()))
    path = write("main.json", schema)
    (path.parent / "link.json").symlink_to(outside)
    for source in (path, path.parent):
        with pytest.raises(JsonError, match="leads outside the schema's folder"):
            Provider.from_schema(source)
    with pytest.raises(JsonError, match="leads outside the document"):
        Provider.from_schema(schema)


def test_a_reference_never_fetches_a_url(write):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"$ref": "part.json"}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/main.json"
        for source in (url, ref(url), write("a.json", ref(url)), {"not": ref(url)}):
            with pytest.raises(JsonError, match="no URL is fetched"):
                Provider.from_schema(source).validate("1", full=True)
        server.shutdown()
    assert asked == ["/main.json"]
