import io
from datetime import date

import pytest

from jsonvalue import Provider, convert, to_arrow

CODES = b"to.zip,version,day,n\n10115,1.10,20240102,1\n20095,1.2,20240103,2\n"


def rows(table, **settings):
    return to_arrow(table, from_format="csv", **settings).read_all().to_pylist()


def test_a_hint_keeps_digits_as_text():
    first, _ = rows(CODES, hints={"to[*]": "str", "version": str | None, "day": "%Y%m%d"})
    assert first == {"to": {"zip": "10115"}, "version": "1.10", "day": date(2024, 1, 2), "n": 1}


@pytest.mark.parametrize(
    "address",
    [
        {"type": "object", "properties": {"zip": {"type": "string"}}},
        {"type": "object", "additionalProperties": {"type": "string"}},
    ],
)
def test_a_given_string_keeps_digits_as_text(address):
    fields = {"to": address, "version": {"type": "string"}, "day": {}, "n": {"type": "integer"}}
    first, _ = rows(CODES, provider=Provider.from_schema({"type": "object", "properties": fields}))
    assert (dict(first["to"]), first["version"], first["n"]) == ({"zip": "10115"}, "1.10", 1)


def test_text_in_a_column_of_given_numbers_costs_only_its_row():
    table, out, bad = b'id;price\n1;1,50\n2;n/a\n"3";2\n', io.BytesIO(), []
    convert(
        table,
        out,
        from_format="csv",
        to_format="csv",
        provider=Provider.from_sample('{"id":1,"price":0.5}'),
        on_error=lambda error, raw: bad.append((error.path, raw)),
    )
    assert out.getvalue() == b"id,price\n1,1.50\n3,2\n"
    assert bad == [("$[1].price", b"2;n/a")]


def test_the_decimal_mark_is_found_below_many_rows_of_text():
    table = b"id;price\n" + (b"x" * 1000 + b";n/a\n") * 200 + b"y;1,234\nz;0,5\n"
    provider = Provider.from_sample('{"id":"a","price":0.5}')
    found = rows(table, provider=provider, on_error=lambda error, raw: None)
    assert [row["price"] for row in found] == [1.234, 0.5]
