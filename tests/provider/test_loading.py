import asyncio
import gzip
import io
import pickle
from decimal import Decimal

import pytest

from jsonvalue import (
    JsonError,
    JsonValue,
    LimitError,
    ParseError,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    ShapeError,
    serialize,
)

TEXT = '{"n":2}'


def test_load_takes_every_form_of_data(infer, tmp_path):
    provider = infer('{"n":1}')
    path = tmp_path / "doc.json.gz"
    path.write_bytes(gzip.compress(TEXT.encode()))
    forms = [
        *(TEXT, TEXT.encode(), bytearray(TEXT.encode()), TEXT.encode("utf-16")),
        *('{"n":2, /* note */}', JsonValue.of({"n": 2}), {"n": 2}, path),
        *(io.StringIO(TEXT), io.BytesIO(TEXT.encode())),
    ]
    assert [provider.load(data).n for data in forms] == [2] * len(forms)
    assert provider.load_file(str(path)).n == provider.load_file(path, validate=True).n == 2


@pytest.mark.parametrize("name", ["doc.json", "2024.json", "data/doc", "https://example.com/a"])
def test_a_str_is_never_a_file_name(infer, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "doc.json").write_text(TEXT)
    with pytest.raises(ParseError, match="use load_file"):
        infer(TEXT).load(name)


def test_broken_text_is_not_taken_for_a_file_name(infer):
    with pytest.raises(ParseError) as caught:
        infer(TEXT).load('{"n": a.json')
    assert "load_file" not in str(caught.value)


def test_a_root_of_the_wrong_kind_fails_at_once(infer):
    with pytest.raises(ShapeError, match=r"expected an object \(Root\), found an array of 1 at \$"):
        infer(TEXT).load("[1]")


def test_the_providers_reader_options_apply(infer):
    provider = infer(TEXT, reader=ReaderOptions(duplicate_keys="first", allow_comments=False))
    assert provider.load('{"n":1,"n":2}').n == 1
    with pytest.raises(ParseError):
        provider.load('{"n":1} // note')


def test_unknown_fields_order_and_big_integers_survive():
    text = '{"z":[{"deep":null}],"n":18446744073709551617,"a":"cut \\ud83e"}'
    doc = Provider.from_sample(TEXT).load(text)
    assert (doc.n, serialize(doc)) == (18446744073709551617, text)


def test_a_decimal_hint_makes_the_reader_exact_and_leaves_floats_floats(infer):
    provider = infer('{"amount":1.5,"rate":0.5}', hints={"$.amount": Decimal})
    doc = provider.load('{"amount":0.1000000000000000000001,"rate":0.1}')
    assert (doc.amount, repr(doc.rate)) == (Decimal("0.1000000000000000000001"), "0.1")


def test_the_sample_of_a_record_provider_is_its_first_record(events):
    assert events.sample().url == "/books/BK-0420"


def test_a_sample_too_large_to_keep_is_read_again_or_refused(tmp_path):
    data = serialize([{"n": n, "pad": "x" * 1000} for n in range(12_000)]).encode()
    (tmp_path / "big.json").write_bytes(data)
    assert len(Provider.from_sample(tmp_path / "big.json").sample()) == 12_000
    assert len(Provider.from_sample(data).sample()) == 12_000
    with pytest.raises(JsonError, match="was not kept"):
        Provider.from_sample(io.BytesIO(data)).sample()


def test_from_schema_gives_typed_access_and_has_no_sample():
    user = {
        "type": "object",
        "properties": {"role": {"enum": ["admin", "guest"]}, "id": {"type": "integer"}},
        "required": ["role"],
    }
    provider = Provider.from_schema({"components": {"user": user}}, "$.components.user")
    assert provider.load('{"role":"guest"}').role == "guest"
    assert [u.id for u in provider.stream(b'{"data":[{"id":1}]}', at="$.data")] == [1]
    with pytest.raises(ShapeError) as caught:
        _ = provider.load('{"role":"root"}').role
    assert str(caught.value) == (
        'expected one of "admin", "guest", found the string "root" at $.role; '
        'to allow new values, use hints={"$.role": "open"}'
    )
    with pytest.raises(JsonError, match="has no sample"):
        provider.sample()


def test_exporting_and_importing_gives_the_same_types(orders, events):
    for provider in (orders, events):
        assert Provider.from_schema(serialize(provider.to_json_schema())).schema == provider.schema


def test_a_stream_has_the_type_at_its_path_and_an_envelope(infer, samples):
    provider = infer(samples / "orders.json")
    records = provider.stream(samples / "orders.json", at="$.orders")
    assert [(type(o), o.id) for o in records][2] == (provider.types.Order, 1003)
    assert records.envelope["next_cursor"] == "b3JkZXI6MTAwMw"
    items = provider.stream(samples / "orders.json", at="$.orders[*].items")
    assert [item.qty for item in items] == [2, 1, 1, 1, 4]
    (customer,) = provider.stream(samples / "orders.json", at="$.orders[1].customer")
    assert customer.id == 23


def test_a_record_provider_streams_from_its_own_path_or_another(infer):
    provider = infer('{"rows":[{"n":1}]}', at="$.rows")
    assert provider.load(TEXT).n == 2
    assert [row.n for row in provider.stream(b'{"rows":[{"n":3}]}')] == [3]
    assert [row.n for row in provider.stream(b'{"data":[{"n":4}]}', at="$.data")] == [4]


def test_without_a_path_records_are_elements_or_lines(infer):
    for provider in (infer('[{"n":1}]'), infer('{"n":1}')):
        for data in (b'[{"n":1},{"n":2}]', b'{"n":1}\n{"n":2}\n'):
            assert [row.n for row in provider.stream(data)] == [1, 2]


def test_a_null_in_the_place_of_a_nullable_array_is_no_records(infer):
    provider = infer('{"rows":[{"n":1}]}', '{"rows":null}')
    assert list(provider.stream(b'{"rows":null}', at="$.rows")) == []
    with pytest.raises(ShapeError, match=r"\$\.rows\[0\]"):
        list(provider.stream(b'{"rows":[null]}', at="$.rows"))


def test_a_path_without_like_records_names_those_that_would_do(orders):
    with pytest.raises(PathNotFoundError, match=r"records at \$\.orders, \$\.orders\[\*\]\.items"):
        orders.stream(b"{}", at="$.order")
    with pytest.raises(JsonError, match=r"not all of one type at \$; it has records at \$\[1\]"):
        Provider.from_sample('[{"page":1},[{"n":1}]]').stream(b"[]")


def test_on_error_takes_broken_and_invalid_records_and_reading_goes_on(infer):
    provider = infer('{"n":1}', reader=ReaderOptions(framing="lines"))
    data = b'{"n":1}\n{"n":\n{"n": "x"}\n7\n{"n":5,"new":1}\n'
    rejected = []
    records = provider.stream(data, validate=True, on_error=lambda *args: rejected.append(args))
    assert [record.n for record in records] == [1, 5]
    assert [(type(error), raw.strip()) for error, raw in rejected] == [
        (ParseError, b'{"n":'),
        (ShapeError, b'{"n": "x"}'),
        (ShapeError, b"7"),
    ]


@pytest.mark.parametrize("validate", [False, True])
def test_a_caught_error_drops_no_other_record(infer, validate):
    records = infer('[{"n":1}]').stream(b'[{"n":1},5,{"n":3},{"n":4}]', validate=validate)
    assert next(records).n == 1
    with pytest.raises(ShapeError, match=r"\$\[1\]"):
        next(records)
    assert [record.n for record in records] == [3, 4]


def test_astream_validates_rejects_and_has_an_envelope(infer):
    provider = infer('{"rows":[{"n":1}]}')
    rejected = []

    async def chunks():
        for chunk in (b'{"rows":[{"n":1},{"n', b'":0.5},{"n":3}],"next":9}'):
            yield chunk

    async def read():
        records = provider.astream(
            chunks(),
            "$.rows",
            validate=True,
            on_error=lambda e, raw: rejected.append((e.path, raw)),
        )
        return [row.n async for row in records], records.envelope["next"]

    assert asyncio.run(read()) == ([1, 3], 9)
    assert rejected == [("$.rows[1].n", b'{"n":0.5}')]


def test_every_path_that_an_error_names_can_be_streamed():
    sample = b'{"byDay":{"2024-01-01":[[{"n":1}]]}}'
    provider = Provider.from_sample(sample, hints={"$.byDay": "map"})
    with pytest.raises(PathNotFoundError) as caught:
        provider.stream(sample, at="$.nowhere")
    paths = caught.value.hint.removeprefix("it has records at ").split(", ")
    assert [serialize(provider.stream(sample, path, validate=True)) for path in paths] == [
        '[[[{"n":1}]]]',
        '[[{"n":1}]]',
        '[{"n":1}]',
    ]


@pytest.mark.parametrize("sample_is_list", [False, True])
def test_a_sample_that_needs_decimals_is_not_rounded(sample_is_list):
    text = "[0.1234567890123456789, 9007199254740993]"
    sample = Provider.from_sample(text, sample_is_list=sample_is_list).sample()
    assert str(sample if sample_is_list else sample[0]) == "0.1234567890123456789"


def test_a_provider_whose_sample_is_too_deep_to_pickle_says_so():
    with pytest.raises(LimitError):
        pickle.dumps(Provider.from_sample("[" * 1000 + "]" * 1000))


def test_a_view_with_a_field_called_read_is_no_file():
    message = Provider.from_sample({"read": True}).sample()
    assert Provider.from_sample(message).load(message).read is True
