"""The codec's inputs, its streams, and the code that it generates."""

import asyncio
import gzip
import io
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, make_dataclass
from decimal import Decimal

import pytest

from jsonvalue import (
    Codec,
    JsonValue,
    ParseError,
    ReaderOptions,
    ShapeError,
    WriterOptions,
    serialize_bytes,
)


@dataclass
class Sale:
    sale_id: int
    price: Decimal

    def __post_init__(self):
        if self.sale_id < 0:
            raise RuntimeError("not the data's fault")


SALE = Sale(1, Decimal("0.10"))
TEXT = '{"sale_id":1,"price":0.10}'


def test_every_kind_of_input(codec_for, tmp_path):
    path = tmp_path / "sale.json.gz"
    path.write_bytes(gzip.compress(TEXT.encode()))
    plain = {"sale_id": 1, "price": Decimal("0.10")}
    inputs = [TEXT, TEXT.encode("utf-16"), memoryview(TEXT.encode()), path, io.StringIO(TEXT)]
    for data in [*inputs, plain, JsonValue.of(plain), f"// a comment\n{TEXT}"]:
        assert repr(codec_for(Sale).decode(data)) == repr(SALE)
    with pytest.raises(ParseError, match="for a file, give it a Path"):
        codec_for(Sale).decode(str(path))


@pytest.mark.parametrize("kind", [Sale, list[Sale]])
def test_a_stream_yields_objects_before_its_source_ends(codec_for, kind):
    def endless():
        yield b'{"sales":['
        while True:
            yield f"{TEXT},".encode() * 100

    with codec_for(kind).stream(endless(), at="$.sales") as sales:
        assert [next(sales) for _ in range(5000)] == [SALE] * 5000


def test_a_wrong_record_has_its_path_and_can_be_set_aside(codec_for):
    data = b'[{"saleId":1,"price":0.10},{"SALEID":"x","price":1},{"saleId":1,"price":"0.1"}]'
    codec, rejected = codec_for(Sale, ReaderOptions.WEB), []
    with pytest.raises(ShapeError) as caught:
        list(codec.stream(data))
    assert caught.value.path == "$[1].SALEID"
    assert list(codec.stream(data, on_error=lambda error, raw: rejected.append(raw))) == [SALE] * 2
    assert rejected == [b'{"SALEID":"x","price":1}']


def test_on_error_may_be_an_object_that_is_false(codec_for):
    class Rejects(list):
        def __call__(self, error, raw):
            self.append(raw)

    rejects = Rejects()
    assert list(codec_for(int).stream(b'[1,"\\u0061"]', on_error=rejects)) == [1]
    assert rejects == [b'"\\u0061"']


def test_threads_can_make_and_share_codecs(codec_for):
    kinds = [make_dataclass(f"Made{n}", [("x", Sale | list[Sale] | int)]) for n in range(20)]

    def work(number):
        kind = kinds[number // 8]
        value = kind([SALE, [SALE], number][number % 3])
        return codec_for(kind).decode(serialize_bytes(value)) == value

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(160)))


def test_an_async_stream(codec_for):
    async def chunks():
        yield f"{TEXT}\n{TEXT[:9]}".encode()
        yield TEXT[9:].encode()

    async def collect():
        return [sale async for sale in codec_for(Sale).astream(chunks())]

    assert asyncio.run(collect()) == [SALE] * 2


def test_the_source_has_the_keys_and_tracebacks_show_its_lines():
    codec = Codec(Sale, ReaderOptions.WEB, WriterOptions.WEB)
    assert "value['saleId']" in codec.source and "'saleId': " in codec.source
    with pytest.raises(RuntimeError) as caught:
        codec.decode('{"SaleID":"-1","price":1}')
    (frame,) = [f for f in traceback.extract_tb(caught.tb) if f.filename.startswith("<jsonvalue")]
    assert frame.line.startswith("instance = Sale") and frame.line in codec.source
    assert Codec(Sale, mode="reflect").source == ""


def test_code_is_compiled_once_for_a_class_and_its_options():
    def filename(codec):
        with pytest.raises(RuntimeError) as caught:
            codec.decode({"sale_id": -1, "price": Decimal(1)})
        return traceback.extract_tb(caught.tb)[-3].filename

    first = filename(Codec(Sale))
    assert first.startswith("<jsonvalue")
    assert filename(Codec(Sale, ReaderOptions())) == first
    assert filename(Codec(Sale, ReaderOptions(case_insensitive=True))) != first


def test_a_codec_can_be_sent_to_another_process(codec_for):
    codec = pickle.loads(pickle.dumps(codec_for(list[Sale], writer=WriterOptions.WEB)))
    assert codec.encode([SALE]) == b'[{"saleId":1,"price":0.10}]'


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="mode must be"):
        Codec(Sale, mode="fast")
    with pytest.raises(TypeError, match="options must be ReaderOptions"):
        Codec(Sale, WriterOptions.WEB)
    with pytest.raises(TypeError, match="is not a type that JSON can hold"):
        Codec(SALE)
