import asyncio

import pytest

from jsonvalue import JsonError, ShapeError

PAGES = [
    {"meta": {"cursor": "b"}, "data": {"rows": [{"n": 1}], "count": 1}},
    {"meta": {"cursor": None}, "data": {"rows": [{"n": 2}], "count": 1}},
]
LAST_PAGE = b'{"data":{"rows":[{"n":5},{"n":6}],"count":2},"meta":{"cursor":null}}'


@pytest.mark.parametrize("at", ["$.data.rows", "$.data.rows[*]"])
def test_the_root_is_the_envelope_as_the_documents_class(infer, at):
    provider = infer(*PAGES)
    records = provider.stream(LAST_PAGE, at)
    assert [row.n for row in records] == [5, 6]
    root = records.root
    assert type(root) is provider.types.Root
    assert (root.meta.cursor, root.data.count, list(root.data.rows)) == (None, 2, [])
    assert records.envelope["data"] == {"count": 2}


def test_an_async_stream_has_it_too(infer):
    async def chunks():
        yield LAST_PAGE.replace(b"null", b'"c"')

    async def read():
        records = infer(*PAGES).astream(chunks(), "$.data.rows")
        return [row.n async for row in records], records.root.meta.cursor

    assert asyncio.run(read()) == ([5, 6], "c")


def test_a_cursor_of_another_type_is_an_error(infer):
    records = infer(*PAGES).stream(LAST_PAGE.replace(b"null", b"7"), "$.data.rows")
    assert len(list(records)) == 2
    with pytest.raises(ShapeError) as caught:
        _ = records.root.meta.cursor
    assert caught.value.path == "$.meta.cursor"


def test_a_provider_of_records_has_no_type_for_it(infer):
    records = infer(*PAGES, at="$.data.rows").stream(LAST_PAGE)
    assert len(list(records)) == 2
    with pytest.raises(JsonError, match="none for the document around them"):
        _ = records.root
