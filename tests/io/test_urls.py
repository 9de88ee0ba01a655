"""URLs, against servers that send exactly the bytes that a test gives them."""

import asyncio
import base64
import gzip
import pickle
import threading
import traceback
import zlib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from jsonvalue import (
    JsonError,
    ParseError,
    Provider,
    SourceError,
    aiter_records,
    convert,
    iter_records,
)

BODY = b'{"n":1}\n{"n":2}\n'
ROWS = [{"n": 1}, {"n": 2}]


def answer(*headers, body=BODY, status="200 OK"):
    return "\r\n".join([f"HTTP/1.1 {status}", *headers, "", ""]).encode() + body


def redirect(target):
    return answer(f"Location: {target}", body=b"", status="302 Found")


def chunked(data):
    return b"%04x\r\n%b\r\n0\r\n\r\n" % (len(data), data)


def read(url):
    return list(iter_records(url, plain=True))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        server.logins.append(self.headers["Authorization"])
        self.wfile.write(server.answers.pop(0) if len(server.answers) > 1 else server.answers[0])


@pytest.fixture
def serve(monkeypatch):
    """Start a server that gives these answers in turn, and then repeats the last."""
    monkeypatch.setenv("no_proxy", "*")

    def start(*answers):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.answers, server.paths, server.logins = list(answers), [], []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    "whole",
    [
        answer(f"Content-Length: {len(BODY)}"),
        answer("Not a header", f"Content-Length: {len(BODY)}"),
        answer(f"Content-Length: {len(BODY)}, {len(BODY)}"),
        answer(status="103 Early Hints", body=answer(f"Content-Length: {len(BODY)}")),
        answer("Transfer-Encoding: chunked", body=chunked(BODY)[:-2]),
    ],
)
def test_an_answer_that_is_cut_anywhere_is_an_error(serve, whole):
    url = serve(*(whole[:size] for size in range(len(whole) + 1))).url + "/rows.jsonl"
    for size in range(len(whole)):
        with pytest.raises(SourceError if size < whole.index(b"\r\n\r\n") + 4 else ValueError):
            read(url)
    assert read(url) == ROWS


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Le", "closed before the end of the headers"),
        (answer("Content-Range: bytes 0-15/99", status="206 Partial Content"), "206 with a part"),
        (answer("Content-Length: 8", "Content-Length: 16"), "Content-Length is not one number"),
        (answer("Content-Length: -1"), "Content-Length is not one number"),
        (answer("Content-Encoding: br"), 'its encoding "br" is not supported'),
        (answer("Content-Encoding: " + "gzip," * 5), "compressed more than 4 times"),
        (answer(status="103 Early Hints", body=b"") * 600, "headers are too long"),
        (BODY, "not HTTP"),
    ],
    ids=range(8),
)
def test_a_failed_download_keeps_the_old_output(serve, tmp_path, sent, message):
    out = tmp_path / "out.jsonl"
    out.write_bytes(b"old")
    with pytest.raises(SourceError, match=message):
        convert(serve(sent).url + "/rows.jsonl", out)
    assert out.read_bytes() == b"old"


def test_interim_answers_are_passed_over(serve):
    statuses = ["100 Continue", "102 Processing", "103 Early Hints", "103"]
    early = b"".join(answer("Link: </a>", body=b"", status=status) for status in statuses)
    assert read(serve(early + answer()).url) == ROWS


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("Content-Encoding: deflate", zlib.compress(BODY)),
        ("Content-Encoding: Deflate", zlib.compress(BODY, wbits=-15)),
        ("Content-Encoding: deflate", b"\0\0\0\xff\xff" + zlib.compress(BODY, wbits=-15)),
        ("Content-Encoding: deflate", gzip.compress(BODY)),
        ("Content-Encoding: gzip", gzip.compress(gzip.compress(BODY))),
        ("Content-Encoding: deflate, x-gzip", gzip.compress(zlib.compress(BODY))),
        ("Content-Encoding: gzip", BODY),
        ("Content-Encoding: utf-8", BODY),
        ("Transfer-Encoding: gzip, chunked", chunked(gzip.compress(BODY))),
        ("Transfer-Encoding: chunked ", chunked(BODY)),
    ],
    ids=range(10),
)
def test_the_codings_of_a_body_are_undone(serve, header, body):
    assert read(serve(answer(header, body=body)).url) == ROWS


def test_cut_deflate_is_truncated(serve):
    with pytest.raises(ParseError) as caught:
        read(serve(answer("Content-Encoding: deflate", body=zlib.compress(BODY)[:-2])).url)
    assert caught.value.truncated


@pytest.mark.parametrize(
    "kind", ["application/x-ndjson", "Application/JSONL; charset=utf-8", "application/x-jsonlines"]
)
def test_a_media_type_can_say_json_lines(serve, tmp_path, kind):
    url = serve(answer(f"Content-Type: {kind}", body=b"[1,2]\n")).url

    async def awaited():
        return [row async for row in aiter_records(url, plain=True)]

    assert read(url) == asyncio.run(awaited()) == [[1, 2]]
    for name in ("one pass.jsonl", "two passes.csv"):
        assert convert(url, tmp_path / name).records == 1
        assert convert(url, tmp_path / name, from_format="json").records == 2


def test_a_url_need_not_be_ascii(serve):
    server = serve(answer())
    # IDNA maps full-width digits to ASCII.
    assert read(server.url.replace("127", "１２７") + "/café 1/a%20b?q=名&r=a+b#é") == ROWS
    assert server.paths == ["/caf%C3%A9%201/a%20b?q=%E5%90%8D&r=a+b"]


@pytest.mark.parametrize(
    ("login", "sent"), [("ada:s%2Fé@t", "ada:s/é@t"), ("token", "token:"), (":key", ":key")]
)
def test_a_login_goes_only_to_its_own_origin(serve, login, sent):
    other = serve(answer())
    first = serve(redirect("/next"), redirect(other.url))
    assert read(f"http://{login}@{first.host}/rows") == ROWS
    assert first.logins == ["Basic " + base64.b64encode(sent.encode()).decode()] * 2
    assert other.logins == [None]


@pytest.mark.parametrize(
    "sent",
    [
        answer(status="401 Unauthorized"),
        answer(status="206 Partial Content"),
        b"HTTP/1.1 2",
        redirect("/again"),
        redirect("sftp://ada:hunter2@127.0.0.1/"),
    ],
    ids=range(5),
)
def test_no_failure_shows_the_password(serve, sent):
    url = f"http://ada:hunter2@{serve(sent).host}/rows"
    with pytest.raises(SourceError) as caught:
        read(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2?x", "hunter2#x", "[hunter2"])
def test_a_password_that_breaks_the_url_is_not_shown(serve, password):
    with pytest.raises(SourceError, match="write / as %2F") as caught:
        read(f"http://127.0.0.1:{password}@{serve(answer()).host}/rows")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "arguments",
    [
        "convert {0} {0}",
        "infer {0} {0}",
        "codegen {0}",
        "codegen {0}.csv",
        "check {0} --sample {0}",
    ],
)
@pytest.mark.parametrize("body", [BODY, b"{oops"])
def test_no_command_shows_the_password(serve, cli, arguments, body):
    url = f"http://ada:hunter2@{serve(answer(body=body)).host}/rows"
    done = cli(*arguments.format(url).split())
    assert done.stdout + done.stderr
    assert b"hunter2" not in done.stdout + done.stderr


def test_an_unknown_scheme_is_refused_without_its_password():
    with pytest.raises(FileNotFoundError, match=r"no such scheme.*'unheard-of://host/a'"):
        read("unheard-of://ada:hunter2@host/a")


@pytest.mark.parametrize("url", ["http://ada:hunter2@%s/a", "http://%s/a?token=hunter2"])
@pytest.mark.parametrize("count", [1, 6000])
def test_a_pickled_provider_holds_no_login(serve, url, count):
    # A sample of more than 4 MiB is not kept, and is read again when it is asked for.
    body = b"[%b]" % b",".join([b'{"text":"%b"}' % (b"x" * 1000)] * count)
    provider = Provider.from_sample(url % serve(answer(body=body)).host)
    assert len(provider.sample()) == count
    stored = pickle.dumps(provider)
    assert b"hunter2" not in stored
    copy = pickle.loads(stored)
    assert copy.load('[{"text":"a"}]')[0].text == "a"
    if count > 1:
        with pytest.raises(JsonError, match="leaves out a URL"):
            copy.sample()
