"""Typed access, the user's own classes, and inference."""

# The formatter would give each argument of a row a line of its own.
# fmt: off

import io
from functools import cache

import msgspec
import orjson

import jsonvalue as jv
from benchmarks import peers
from benchmarks.harness import row
from benchmarks.inputs import PAYLOADS, RECORDS, TINY_RECORDS, Document, Input, json_files, prices
from benchmarks.rows.documents import CHANGE_BY_HAND, as_json, at, encode
from benchmarks.rows.records import adrain, arriving, decoded, drain, dump_lines, wait, written
from jsonvalue.provider.views import ArrayView


def _fields(value, d):
    return d.read_all(value)


def _plain(value, _):
    if isinstance(value, peers.pydantic.BaseModel):
        return value.model_dump(mode="json")
    return orjson.loads(encode(value))


def _declared(value, d):
    """Return the members that all the contenders' classes declare."""
    return d.dataclass_decoder.decode(orjson.dumps(_plain(value, d)))


_MSGSPEC = {"msgspec": lambda d: d.struct_decoder.decode(d.data)}
_READ_ALL = {"msgspec": lambda d: d.read_all(d.struct_decoder.decode(d.data))}
_PYDANTIC = {"pydantic": lambda d: d.model_type.model_validate_json(d.data)}
_PYDANTIC_DICT = {"pydantic": lambda d: d.model_type.model_validate(d.plain)}

row("`Provider.load`, and read every field", PAYLOADS,
    lambda d: d.read_all(d.provider.load(d.data)), _READ_ALL,
    chart="Load, and read every typed field")
row("`Provider.load` of records of 70 bytes, and read every field", TINY_RECORDS,
    lambda d: d.read_all(d.provider.load(d.data)), _READ_ALL)
row("`Provider.load_file`, and read a view by key", PAYLOADS,
    lambda d: d.keys[0] in (view := d.provider.load_file(io.BytesIO(d.data))) and at(view, d.keys),
    {"orjson": lambda d: at(orjson.loads(io.BytesIO(d.data).read()), d.keys)},
    also="View.__contains__ View.__getitem__")
row("`Provider.load` with `validate=True`", PAYLOADS,
    lambda d: d.provider.load(d.data, validate=True), _MSGSPEC, same=_fields,
    chart="Load and validate")
row("`Provider.load` with `validate=True`, over pydantic", PAYLOADS,
    lambda d: d.provider.load(d.data, validate=True), _PYDANTIC, same=_declared)
row("`Provider.load` of a dict", PAYLOADS, lambda d: d.provider.load(d.plain), _PYDANTIC_DICT,
    same=_declared)
row("`Provider.validate`", PAYLOADS, lambda d: not d.provider.validate(d.data),
    {"msgspec": lambda d: bool(d.struct_decoder.decode(d.data))})
row("`Provider.validate` with `full=True`", PAYLOADS,
    lambda d: not d.from_schema.validate(d.data, full=True),
    {"jsonschema-rs": lambda d: d.validator.is_valid(orjson.loads(d.data))})
row("load two equal payloads as views, and compare them", PAYLOADS,
    lambda d: d.provider.load(d.data) == d.provider.load(d.copy),
    {"msgspec": lambda d: d.struct_decoder.decode(d.data) == d.struct_decoder.decode(d.copy)})
row("load, `replace` one value, write", PAYLOADS,
    lambda d: jv.serialize_bytes(jv.replace(d.provider.load(d.data), {d.keys: "changed"})),
    CHANGE_BY_HAND)


@cache
def _construct(d, ours, listed=False):
    """Return a call of the root's constructor, whose members are already made."""
    value = d.view if ours else d.model
    fields = d.provider.schema.record(type(d.view).__name__).fields
    members = {name: getattr(value, name) for name in (f.name if ours else f.key for f in fields)}
    if listed:
        members |= {name: [*one] for name, one in members.items() if isinstance(one, ArrayView)}
    kind = type(value)
    return lambda: kind(**members)


_CONSTRUCT_MODEL = {"pydantic": lambda d: _construct(d, False)()}
row("the constructor of a `View`",
    [Document("a price", lambda: prices()[0], small=True), *PAYLOADS[:3]],
    lambda d: _construct(d, True, listed=True)(), _CONSTRUCT_MODEL, same=_declared)
row("the constructor of a `View`, given a typed array, all of which it checks", PAYLOADS[2:3],
    lambda d: _construct(d, True)(), _CONSTRUCT_MODEL, same=_declared)


@cache
def _names(r):
    return {f.key: f.name for f in r.provider.schema.record(type(r.view[0]).__name__).fields}


@cache
def _three(r):
    """Return a function that reads three fields of each record, and msgspec's way to them."""
    every = {field.encode_name: field for field in msgspec.structs.fields(r.line_decoder.type)}
    three = [every[key] for key in r.keys]
    struct = msgspec.defstruct(
        "Three", [(f.name, f.type, msgspec.field(name=f.encode_name)) for f in three]
    )
    fields = ", ".join(f"one.{field.name}" for field in three)
    read = eval(f"lambda records: [({fields}) for one in records]")
    return read, msgspec.json.Decoder(struct).decode_lines


def _replaced(r):
    change = {_names(r)[r.keys[0]]: "changed"}
    return (jv.replace(view, **change) for view in r.provider.stream(io.BytesIO(r.lines)))


def _assigned(r):
    for line in io.BytesIO(r.lines):
        record = orjson.loads(line)
        record[r.keys[0]] = "changed"
        yield record


def _last_fields(counted, r):
    return counted[0], r.read_all([counted[1]])


row("`Provider.stream` of JSON Lines, and read three fields", RECORDS,
    lambda r: _three(r)[0](r.provider.stream(io.BytesIO(r.lines))),
    {"msgspec": lambda r: _three(r)[0](_three(r)[1](r.lines))}, chart="Stream three typed fields")
row("`Provider.astream` of JSON Lines", RECORDS,
    lambda r: wait(adrain(r.provider.astream(arriving(r.chunks)))),
    {"msgspec": lambda r: wait(adrain(decoded(arriving(r.chunks), r.line_decoder)))},
    same=_last_fields)
row("stream, `replace` a field, write", RECORDS,
    lambda r: written(jv.serialize_lines, _replaced(r)),
    {"an orjson loop": lambda r: written(dump_lines, _assigned(r))})

row("`Codec.decode` to dataclasses", PAYLOADS, lambda d: d.codec.decode(d.data),
    {"msgspec": lambda d: d.dataclass_decoder.decode(d.data)}, chart="Read dataclasses")
row("`Codec.encode` of dataclasses", PAYLOADS, lambda d: d.codec.encode(d.instance),
    {"msgspec": lambda d: encode(d.instance)},
    same=lambda text, d: d.dataclass_decoder.decode(text), fresh="instance",
    chart="Write dataclasses")
row("`Codec.decode` of a dict", PAYLOADS, lambda d: d.codec.decode(d.plain), _PYDANTIC_DICT,
    same=_plain)
row("`Codec.decode` to a pydantic model", PAYLOADS, lambda d: d.model_codec.decode(d.data),
    _PYDANTIC)
row("`Codec.validate`", PAYLOADS,
    lambda d: all(one.kind == "drift" for one in d.codec.validate(d.data)),
    {"msgspec": lambda d: bool(d.dataclass_decoder.decode(d.data))})
row("`Codec.stream` of JSON Lines", RECORDS, lambda r: drain(r.codec.stream(io.BytesIO(r.lines))),
    {"msgspec": lambda r: drain(map(r.dataclass_line_decoder.decode, io.BytesIO(r.lines)))})
row("`Codec.astream` of JSON Lines", RECORDS,
    lambda r: wait(adrain(r.codec.astream(arriving(r.chunks)))),
    {"msgspec": lambda r: wait(adrain(decoded(arriving(r.chunks), r.dataclass_line_decoder)))})
row("declare dataclasses, make a `Codec`, and decode once", PAYLOADS,
    lambda d: jv.Codec(d.dataclass).decode(d.data),
    {"pydantic": lambda d: peers.pydantic.TypeAdapter(d.dataclass).validate_json(d.data)},
    same=_plain, fresh="dataclass")
row("`serialize_bytes` of a pydantic model", PAYLOADS, lambda d: jv.serialize_bytes(d.model),
    {"pydantic": lambda d: d.model.model_dump_json()}, same=as_json, fresh="model")
row("`serialize_bytes` of generated Structs", PAYLOADS, lambda d: jv.serialize_bytes(d.struct),
    {"msgspec": lambda d: encode(d.struct)}, same=lambda text, d: d.dataclass_decoder.decode(text),
    fresh="struct")


def _genson(files):
    builder = peers.genson.SchemaBuilder()
    for file in files:
        builder.add_object(orjson.loads(file.read_bytes()))
    return builder.to_schema()


def _samples(folder, small=False):
    return Input(folder, cache(lambda: json_files(folder)), small=small)


def _by_folder(files):
    return {
        name: [f for f in files if f.parent.name == name] for name in {f.parent.name for f in files}
    }


def accepted(schema, values):
    """Tools infer different types, but must agree on whether the samples fit, and `true`."""
    is_valid = peers.jsonschema_rs.Draft202012Validator(schema | {"$schema": _DRAFT}).is_valid
    return [is_valid(value) for value in (*values, True)]


def _fit(types, files):
    schema = types if isinstance(types, dict) else types.to_json_schema()
    return accepted(schema, [orjson.loads(file.read_bytes()) for file in files])


def _fit_by_kind(types, s):
    kinds = _by_folder(s.make()).items()
    return [_fit(types[k] if isinstance(types, dict) else types.of(k), files) for k, files in kinds]


_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_LABELS = _samples("webhooks/payloads/label", small=True)
row("`Provider.from_sample`",
    [_LABELS, *map(_samples, ("webhooks/payloads", "fhir/examples", "terraform/schemas"))],
    lambda s: jv.Provider.from_sample(*s.make()), {"genson": lambda s: _genson(s.make())},
    same=lambda types, s: _fit(types, s.make()), chart="Infer types from samples")
row("`Provider.from_roots`", [_LABELS, _samples("webhooks/payloads")],
    lambda s: jv.Provider.from_roots(_by_folder(s.make())),
    {"genson": lambda s: {kind: _genson(files) for kind, files in _by_folder(s.make()).items()}},
    same=_fit_by_kind)
row("`Provider.to_json_schema`", PAYLOADS, lambda d: d.provider.to_json_schema(),
    {"pydantic": lambda d: d.model_type.model_json_schema()},
    same=lambda schema, d: accepted(schema, [d.plain]))
row("`Provider.from_schema`, and validate once", PAYLOADS,
    lambda d: not jv.Provider.from_schema(d.json_schema).validate(d.data),
    {"jsonschema-rs": lambda d: peers.jsonschema_rs.is_valid(d.json_schema, orjson.loads(d.data))})
