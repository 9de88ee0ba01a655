"""Dataclasses, models, Structs and streams of dicts on real payloads, against their peers."""

import io
import keyword
import sys
import types
from dataclasses import field, make_dataclass
from functools import cache, partial
from typing import Any

import msgspec
import orjson
import pydantic

from benchmarks import inputs
from benchmarks.harness import row, time_over
from jsonvalue import (
    Codec,
    Provider,
    RecordWriter,
    serialize_bytes,
    serialize_lines,
    serialize_stream,
)
from jsonvalue.schema.model import ArrayOf, MapOf, Nullable, Ref, Scalar, TupleOf
from jsonvalue.schema.scalars import SCALARS


@cache
def payloads():
    orders = inputs.some_orders(500)
    found = {"one order": orders[0], "500 orders": {"orders": orders}}
    for name in ("twitter.json", "citm_catalog.json"):
        if path := inputs.corpus(name):
            found[name] = orjson.loads(path.read_bytes())
    if folder := inputs.corpus("webhooks/payloads"):
        path = max(sorted(folder.rglob("*.json")), key=lambda path: path.stat().st_size)
        found["a webhook"] = orjson.loads(path.read_bytes())
    return found


def is_name(key):
    return key.isidentifier() and not keyword.iskeyword(key) and not key.startswith("_")


def annotation_for(data, make_class):
    """Declare a payload's inferred types as a user would. A key that is no name is left out."""
    schema = Provider.from_sample(data).schema

    @cache
    def declare(type_, parents=()):
        match type_:
            case Ref(name) if name not in parents:
                fields = [f for f in schema.record(name).fields if is_name(f.key)]
                inner = [(f.key, declare(f.type, (*parents, name)), f.optional) for f in fields]
                return make_class(name, inner)
            case Nullable(inner):
                return declare(inner, parents) | None
            case ArrayOf(item) | TupleOf((item, *_)):
                return list[declare(item, parents)]
            case MapOf(item):
                return dict[str, declare(item, parents)]
            case Scalar(kind, None | "z"):
                return SCALARS[kind].python_type
        return Any

    return declare(schema.root)


def as_dataclass(name, members):
    fields = [(k, t | None, field(default=None)) if maybe else (k, t) for k, t, maybe in members]
    return make_dataclass(name, fields, kw_only=True)


def as_model(name, members):
    fields = {key: (t | None, None) if maybe else (t, ...) for key, t, maybe in members}
    return pydantic.create_model(name, **fields)


def dataclasses():
    for name, data in payloads().items():
        kind, text = annotation_for(data, as_dataclass), orjson.dumps(data)
        codec, decode = Codec(kind), msgspec.json.Decoder(kind).decode
        value, encode = codec.decode(text), msgspec.json.Encoder().encode
        assert value == decode(text) == decode(codec.encode(value)) == codec.decode(data)
        ratio = time_over(partial(codec.decode, text), partial(decode, text))
        yield row(f"`Codec.decode` of {name}, over msgspec", ratio, at_most=1)
        ratio = time_over(partial(codec.encode, value), partial(encode, value))
        yield row(f"`Codec.encode` of {name}, over msgspec", ratio, at_most=1)
        validate = annotation_for(data, as_model).model_validate
        ratio = time_over(partial(codec.decode, data), partial(validate, data))
        yield row(f"`Codec.decode` of {name} as a dict, over pydantic", ratio, at_most=1)


def models():
    for name, data in payloads().items():
        kind, text = annotation_for(data, as_model), orjson.dumps(data)
        codec, value = Codec(kind), kind.model_validate_json(text)
        assert codec.decode(text) == value
        assert orjson.loads(serialize_bytes(value)) == orjson.loads(value.model_dump_json())
        ratio = time_over(partial(serialize_bytes, value), value.model_dump_json)
        yield row(f"`serialize` of {name} as a model, over pydantic", ratio, at_most=1.5)
        ratio = time_over(partial(codec.decode, text), partial(kind.model_validate_json, text))
        yield row(f"`Codec(Model).decode` of {name}, over pydantic", ratio, at_most=1.5)


def structs():
    for number, (name, data) in enumerate(payloads().items()):
        module = sys.modules[f"structs{number}"] = types.ModuleType(f"structs{number}")
        exec(Provider.from_sample(data).to_python("msgspec"), vars(module))
        value = module.load(data)
        assert serialize_bytes(value) == serialize_bytes(value.json_value)
        encode = msgspec.json.Encoder(enc_hook=lambda node: node.to_python()).encode
        ratio = time_over(partial(serialize_bytes, value), partial(encode, value))
        yield row(f"`serialize` of {name} as Structs, over msgspec", ratio, at_most=4)


def streams():
    def by_orjson(records):
        out = io.BytesIO()
        for record in records:
            out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))

    def by_record_writer(out, records):
        with RecordWriter(out, lines=True) as writer:
            for record in records:
                writer.write(record)

    writers = {
        "serialize_lines": serialize_lines,
        "serialize_stream": serialize_stream,
        "RecordWriter": by_record_writer,
    }
    sources = {"orders": inputs.some_orders(2000)}
    if "twitter.json" in payloads():
        sources["tweets"] = payloads()["twitter.json"]["statuses"] * 3
        sources["performances"] = payloads()["citm_catalog.json"]["performances"] * 3
    for name, records in sources.items():
        for call, write in writers.items():
            ratio = time_over(
                lambda write=write, records=records: write(io.BytesIO(), iter(records)),
                partial(by_orjson, records),
            )
            yield row(f"`{call}` of {name}, over an unchecked orjson loop", ratio, at_most=1.4)


CASES = [dataclasses, models, structs, streams]
