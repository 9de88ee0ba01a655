"""Whole documents without types: loading, finding, changing and writing."""

# The formatter would give each argument of a row a line of its own.
# fmt: off

import gzip
import io
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, reduce
from operator import getitem
from uuid import UUID

import msgspec
import orjson

import jsonvalue as jv
from benchmarks import peers
from benchmarks.harness import row
from benchmarks.inputs import DOCUMENTS, PAYLOADS, Document, bulk, corpus, prices, statuses

load = jv.deserialize_bytes
encode = msgspec.json.Encoder(enc_hook=jv.to_python).encode
parser = cache(lambda: peers.simdjson.Parser())


def as_json(text, _):
    return json.loads(text)


def at(value, keys):
    return reduce(getitem, keys, value)


def changed(value, keys):
    at(value, keys[:-1])[keys[-1]] = "changed"
    return value


def _removed(value, keys):
    del at(value, keys[:-1])[keys[-1]]
    return value


def _read_one(source):
    return {
        "pysimdjson": lambda d: parser().parse(source(d)).at_pointer(d.pointer),
        "orjson": lambda d: at(orjson.loads(source(d)), d.keys),
    }


def _text_inputs(name, strings):
    small = Document(f"100 {name}", lambda: strings()[:100], 0, small=True)
    return [small, Document(name, strings, 0)]


def _words():
    text = corpus("stripe-openapi.json").read_text("utf-8")
    return [word[:12] for word in text.replace('"', " ").split()]


def _tweets():
    return [status["text"] for status in statuses()] * 40


def _load_and_read(d):
    return at(load(d.data), d.keys).as_str()


row("`deserialize_bytes`, and read one value", DOCUMENTS, _load_and_read,
    _read_one(lambda d: d.data), also="JsonValue.__getitem__ JsonArray.__getitem__",
    chart="Load, and read one value")
row("`deserialize` of a str, and read one value", DOCUMENTS,
    lambda d: at(jv.deserialize(d.text), d.keys), _read_one(lambda d: d.text), fresh="text")
row("`deserialize_stream`, and read one value", DOCUMENTS,
    lambda d: at(jv.deserialize_stream(io.BytesIO(d.data)), d.keys),
    _read_one(lambda d: io.BytesIO(d.data).read()))
row("`deserialize_stream` of a gzipped document", DOCUMENTS,
    lambda d: at(jv.deserialize_stream(d.compressed), d.keys),
    {"pysimdjson and gzip": _read_one(lambda d: gzip.decompress(d.compressed))["pysimdjson"]})
row("load short strings (the words of Stripe's file)", _text_inputs("words", _words),
    _load_and_read, _read_one(lambda d: d.data))
row("load text that is not ASCII (the tweets)", _text_inputs("tweets", _tweets), _load_and_read,
    _read_one(lambda d: d.data))
row("load with a comment at the top", PAYLOADS, lambda d: load(d.commented),
    {"ours, without it": lambda d: load(d.data)})
row("load, and `JsonValue.to_python`", DOCUMENTS, lambda d: load(d.data).to_python(),
    {"orjson": lambda d: orjson.loads(d.data), "msgspec": lambda d: msgspec.json.decode(d.data)},
    chart="Load as dicts")
row("`to_python` of dataclasses", PAYLOADS, lambda d: jv.to_python(d.instance),
    {"msgspec": lambda d: msgspec.to_builtins(d.instance)},
    same=lambda plain, d: msgspec.convert(plain, d.dataclass))
row("`JsonValue.of` a dict", PAYLOADS, lambda d: jv.JsonValue.of(d.plain),
    {"msgspec's copy": lambda d: msgspec.to_builtins(d.plain)})
row("load, and `JsonValue.get` along a path", PAYLOADS,
    lambda d: reduce(lambda node, key: node.get(key), d.keys, load(d.data)),
    _read_one(lambda d: d.data))


def _names_in(value, found):
    if type(value) is dict:
        if "name" in value:
            found.append(value["name"])
        value = value.values()
    for item in value:
        if type(item) in (dict, list):
            _names_in(item, found)
    return found


row("load, and `JsonValue.select` one path", PAYLOADS, lambda d: load(d.data).select(d.path)[0],
    _read_one(lambda d: d.data))
row("load, and `JsonValue.select` of `$..name`", DOCUMENTS[1:5],
    lambda d: load(d.data).select("$..name"),
    {"orjson and a recursion": lambda d: _names_in(orjson.loads(d.data), [])})


def _walker(mapping, sequence, string):
    def characters(value):
        match value:
            case mapping():
                return sum(len(key) + characters(member) for key, member in value.items())
            case sequence():
                return sum(characters(element) for element in value)
            case string(text):
                return len(text)
        return 0

    return characters


def _survey(mapping):
    """Use each of the methods that an object shares with a dict."""
    return (
        len(mapping),
        bool(mapping),
        "id" in mapping,
        [*mapping],
        [*mapping.keys()],
        len([*mapping.values()]),
    )


def _search(array):
    last = next(reversed(array))
    return last in array, array.index(last), array.count(last)


_walk_nodes, _walk_plain = (
    _walker(jv.JsonObject, jv.JsonArray, jv.JsonString),
    _walker(dict, list, str),
)
row("load, and walk the whole tree with `match`", PAYLOADS, lambda d: _walk_nodes(load(d.data)),
    {"orjson": lambda d: _walk_plain(orjson.loads(d.data))},
    also="JsonObject.items JsonArray.__iter__ JsonValue.__iter__")
row("load, `len`, `in`, `JsonObject.keys` and `JsonObject.values`", PAYLOADS,
    lambda d: _survey(load(d.data).as_object()),
    {"orjson": lambda d: _survey(orjson.loads(d.data))},
    also="JsonValue.as_object JsonValue.__len__ JsonValue.__bool__ JsonObject.__iter__"
    " JsonValue.__contains__")
row("load, `in`, `JsonArray.index` and `JsonArray.count`", _text_inputs("tweets", _tweets),
    lambda d: _search(load(d.data).as_array()), {"orjson": lambda d: _search(orjson.loads(d.data))},
    also="JsonValue.as_array JsonArray.__contains__ JsonArray.__reversed__")


def _column(resource, key, change=lambda value: value):
    return lambda: [change(record[key]) for record in bulk(resource)]


def _accessor_row(kind, values):
    name = f"as_{kind.__name__.lower()}"
    decode = msgspec.json.Decoder(list[kind]).decode
    inputs = [
        Document("ten values", lambda: values()[:10], small=True),
        Document("a column", values),
    ]
    ours = eval(f"lambda d: [value.{name}() for value in load(d.data)]")
    row(
        f"load an array, `JsonValue.{name}` of each",
        inputs,
        ours,
        {"msgspec": lambda d: decode(d.data)},
    )


for _kind, _values in {
    str: _column("Immunization", "id"),
    int: lambda: [price["amount"] for price in prices()],
    float: lambda: [price["amount"] / 100 for price in prices()],
    Decimal: lambda: [price["amount"] / 100 for price in prices()],
    bool: _column("Immunization", "primarySource"),
    UUID: _column("Immunization", "id"),
    datetime: _column("Immunization", "occurrenceDateTime"),
    date: _column("Immunization", "occurrenceDateTime", lambda text: text[:10]),
    time: _column("Immunization", "occurrenceDateTime", lambda text: text[11:19]),
    timedelta: _column("Immunization", "occurrenceDateTime", lambda text: f"PT{text[14:16]}M"),
}.items():
    _accessor_row(_kind, _values)


def _nested(keys):
    return reduce(lambda inner, key: {key: inner}, reversed(keys), "changed")


def _operations(d):
    return [{"op": "replace", "path": d.pointer, "value": "changed"}]


CHANGE_BY_HAND = {"orjson": lambda d: orjson.dumps(changed(orjson.loads(d.data), d.keys))}
row("load, `JsonValue.set` one value, write", DOCUMENTS,
    lambda d: jv.serialize_bytes(load(d.data).set(d.keys, "changed")), CHANGE_BY_HAND, same=as_json,
    chart="Load, change one value, write")
row("load, `JsonValue.remove` one value, write", PAYLOADS,
    lambda d: jv.serialize_bytes(load(d.data).remove(d.keys)),
    {"orjson": lambda d: orjson.dumps(_removed(orjson.loads(d.data), d.keys))})
row("load, `patch`, write", PAYLOADS,
    lambda d: jv.serialize_bytes(jv.patch(load(d.data), _operations(d))),
    {
        "jsonpatch": lambda d: orjson.dumps(
            peers.jsonpatch.apply_patch(orjson.loads(d.data), _operations(d), True)
        )
    })
row("load, `merge_patch`, write", [*PAYLOADS[:2], DOCUMENTS[4]],
    lambda d: jv.serialize_bytes(jv.merge_patch(load(d.data), _nested(d.keys))), CHANGE_BY_HAND,
    same=as_json)
row("load two documents, and `diff`", PAYLOADS, lambda d: jv.diff(load(d.data), load(d.edited)),
    {
        "jsonpatch": lambda d: (
            peers.jsonpatch.make_patch(orjson.loads(d.data), orjson.loads(d.edited)).patch
        )
    })

_PRETTY = jv.WriterOptions(indent=2, sort_keys=True)
_ASCII = jv.WriterOptions(escape="ascii")
_DUMP = {"orjson": lambda d: orjson.dumps(d.plain), "msgspec": lambda d: encode(d.plain)}
row("`serialize_bytes` of dicts", DOCUMENTS, lambda d: jv.serialize_bytes(d.plain), _DUMP,
    same=as_json, fresh="plain", chart="Write dicts")
row("`serialize` of dicts, to a str", PAYLOADS, lambda d: jv.serialize(d.plain),
    {"orjson": lambda d: orjson.dumps(d.plain).decode()}, fresh="plain")
row("write dicts, indented and sorted", PAYLOADS, lambda d: jv.serialize_bytes(d.plain, _PRETTY),
    {"orjson": lambda d: orjson.dumps(d.plain, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS)},
    fresh="plain")
row("write dicts as ASCII", PAYLOADS, lambda d: jv.serialize(d.plain, _ASCII),
    {"json": lambda d: json.dumps(d.plain, separators=(",", ":"))}, fresh="plain")
row("write a loaded document", DOCUMENTS, lambda d: jv.serialize_bytes(d.node), _DUMP, same=as_json,
    fresh="plain node")
row("`iter_chunks` of dicts", PAYLOADS, lambda d: b"".join(jv.iter_chunks(d.plain)), _DUMP,
    fresh="plain")
