"""ijson reads the real text, and what it gets wrong does not reach the user.

tests/reading/test_documents.py has the numbers, surrogates and stray tokens that it misreads.
"""

import os
import subprocess
import sys
from pathlib import Path

import ijson
import pytest

from jsonvalue import LimitError, ParseError, ReaderOptions, deserialize, iter_records

engines = pytest.mark.parametrize("engine", ["auto", "ijson"])


@pytest.fixture
def given_to_ijson(monkeypatch):
    """Collect each piece of text that one of ijson's parsers is sent."""
    pieces, make_parser = [], ijson.basic_parse_coro

    class Spy:
        def __init__(self, *arguments, **keywords):
            self._parser = make_parser(*arguments, **keywords)
            self.close = self._parser.close

        def send(self, piece):
            pieces.append(piece)
            self._parser.send(piece)

    monkeypatch.setattr(ijson, "basic_parse_coro", Spy)
    return pieces


@pytest.mark.parametrize("size", [1, 1000])
def test_ijson_is_given_the_real_keys_and_values(given_to_ijson, size):
    data = '{"rows":[{"name":"Zoë\\n","price":12.50},{"name":"Ada","price":-3e2}]}'.encode()
    options = ReaderOptions(engine="ijson", buffer_size=size)
    assert len(list(iter_records(data, "rows", options))) == 2
    seen = b"".join(given_to_ijson).decode()
    for token in ['"rows"', '"name"', '"Zoë\\n"', "12.50", '"Ada"', "-3e2"]:
        assert token in seen


def test_ijson_reads_the_path_and_the_scan_takes_the_records(given_to_ijson):
    data = b'{"rows":[%b]}' % b",".join([b'{"name":"Ada"}'] * 100)
    assert len(list(iter_records(data, "rows"))) == 100
    seen = b"".join(given_to_ijson)
    assert b'"rows"' in seen and b"Ada" not in seen


@engines
def test_a_long_string_in_small_chunks_goes_to_ijson_once(given_to_ijson, engine):
    """ijson would read an unfinished string again from its start with each chunk."""
    chunks = [b'["', *[b"x" * 100] * 500, b'"]']
    options = ReaderOptions(engine=engine)
    assert list(iter_records(iter(chunks), None, options)) == ["x" * 50_000]
    assert [piece.count(b"x") for piece in given_to_ijson if b"x" in piece] in ([], [50_000])


@engines
def test_an_empty_chunk_is_not_the_end(engine):
    chunks = [b"", b"[1", b"", b"2,", b"", b"3]", b""]
    assert list(iter_records(iter(chunks), None, ReaderOptions(engine=engine))) == [12, 3]


@engines
@pytest.mark.parametrize(
    "data", [b"2024-01-15", b"1\n2024-01-15\n", b'{} "abc', b"{}\x0c{}", b"[+1]", "[١]".encode()]
)
def test_a_stream_refuses_what_only_ijson_would_take(data, engine):
    found = []
    with pytest.raises(ParseError):
        found.extend(iter_records(data, None, ReaderOptions(engine=engine)))
    assert found in ([], [1], [{}]) and (not found or data.startswith((b"1\n", b"{}")))


@engines
def test_5000_levels_are_a_limit(engine):
    with pytest.raises(LimitError, match="max_depth"):
        deserialize("[" * 5000 + "]" * 5000, ReaderOptions(engine=engine))


ON_THE_PYTHON_BACKEND = """
import gc, ijson
from fuzz import agreement, judge
from jsonvalue import ReaderOptions, WriterOptions, iter_records

assert ijson.backend == "python"
reader = ReaderOptions(engine="ijson")
whole = '{"a":[1,-2.50,1e400,{"é":"\\\\ud800x\\\\n😀"},18446744073709551617,true,null],"b":{}}'
texts = ["[+1]", "[١]", "[1_0]", "[01]", "[1.]", "[1.e2]", "[-]", '["\\\\x"]', "[1,]", "[1 2]"]
for text in [*texts, '{"a"}', "{1:2}", "[}", *(whole[:size] for size in range(len(whole) + 1))]:
    judge.check_document(text.encode(), reader)
    for job in ("document", "records"):
        agreement.check_readers_agree(job, text.encode(), 3, "a", ReaderOptions(), WriterOptions())
print(next(iter_records(iter([b'{"a":[[1],', b"[2]]}"]), "a", reader)))
gc.collect()
"""


def test_the_reader_works_on_ijsons_python_backend():
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", ON_THE_PYTHON_BACKEND],
        env={**os.environ, "IJSON_BACKEND": "python"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=120,
    )
    # A parser that is dropped half-way would complain on stderr.
    assert (done.stderr, done.stdout) == ("", "[1]\n")
