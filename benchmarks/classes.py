"""The classes that a user of each library would declare for an input, from its inferred types."""

import keyword
import sys
import types
from dataclasses import field, make_dataclass
from functools import cache
from functools import cached_property as lazy
from typing import Any

import msgspec

from benchmarks import peers
from jsonvalue import Codec, Provider
from jsonvalue.schema import ArrayOf, MapOf, Nullable, Ref, Scalar, TupleOf
from jsonvalue.schema.scalars import SCALARS


def _fields(schema, name):
    """A key that is no Python name, such as "+1", is left out."""
    fields = schema.record(name).fields
    return [f for f in fields if f.key.isidentifier() and not keyword.iskeyword(f.key)]


def _annotation(schema, make_class):
    @cache
    def declare(kind, parents=()):
        match kind:
            # A class that holds itself is declared twice, which is as deep as the inputs go.
            case Ref(name) if parents.count(name) < 2:
                members = {f: declare(f.type, (*parents, name)) for f in _fields(schema, name)}
                return make_class(
                    name, {f: t | None if f.optional else t for f, t in members.items()}
                )
            case Nullable(inner):
                return declare(inner, parents) | None
            case ArrayOf(item) | TupleOf((item, *_)):
                return list[declare(item, parents)]
            case MapOf(item):
                return dict[str, declare(item, parents)]
            case Scalar(scalar, None | "z"):
                return SCALARS[scalar].python_type
        return Any

    return declare(schema.root)


def _dataclass(name, members):
    # Interned, as names in source code are.
    fields = [
        (sys.intern(f.key), t, *[field(default=None)] * f.optional) for f, t in members.items()
    ]
    return make_dataclass(name, fields, kw_only=True)


def _model(name, members):
    fields = {f.key: (t, None if f.optional else ...) for f, t in members.items()}
    return peers.pydantic.create_model(name, **fields)


def _struct(name, members):
    """Its attributes have the names that a view's have, so that one function reads both."""
    fields = [(f.name, t, None) if f.optional else (f.name, t) for f, t in members.items()]
    return msgspec.defstruct(name, fields, kw_only=True, rename={f.name: f.key for f in members})


def _reading(info, value):
    """Return an expression that reads every typed field under `value`, as a user would write it."""
    kinds, item = msgspec.inspect, f"v{len(value)}"
    match info:
        case kinds.StructType(fields=fields):
            parts = [_reading(one.type, f"{value}.{one.name}") for one in fields]
            return f"[{', '.join(parts)}]"
        case kinds.UnionType((inner, kinds.NoneType())) if _reading(inner, value) != value:
            return f"(None if {value} is None else {_reading(inner, value)})"
        case kinds.ListType(inner):
            return f"[{_reading(inner, item)} for {item} in {value}]"
        case kinds.DictType(_, inner):
            return f"[{_reading(inner, item)} for {item} in {value}.values()]"
        case kinds.AnyType():
            return "None"
    return value


def imported(source):
    module = types.ModuleType(f"generated_{len(sys.modules)}")
    sys.modules[module.__name__] = module
    exec(source, vars(module))
    return module


class Classes:
    """The typed forms of an input's `data`."""

    provider = lazy(lambda d: Provider.from_sample(d.data))
    view = lazy(lambda d: d.provider.load(d.data))
    module = lazy(lambda d: imported(d.provider.to_python("msgspec")))
    struct = lazy(lambda d: d.module.load(d.data))
    json_schema = lazy(lambda d: d.provider.to_json_schema())
    from_schema = lazy(lambda d: Provider.from_schema(d.json_schema))
    validator = lazy(lambda d: peers.jsonschema_rs.validator_for(d.json_schema))

    struct_type = lazy(lambda d: _annotation(d.provider.schema, _struct))
    struct_decoder = lazy(lambda d: msgspec.json.Decoder(d.struct_type))
    line_decoder = lazy(lambda d: msgspec.json.Decoder(*d.struct_type.__args__))
    read_all = lazy(
        lambda d: eval(f"lambda v: {_reading(msgspec.inspect.type_info(d.struct_type), 'v')}")
    )

    dataclass = lazy(lambda d: _annotation(d.provider.schema, _dataclass))
    codec = lazy(lambda d: Codec(d.dataclass))
    dataclass_decoder = lazy(lambda d: msgspec.json.Decoder(d.dataclass))
    dataclass_line_decoder = lazy(lambda d: msgspec.json.Decoder(*d.dataclass.__args__))
    instance = lazy(lambda d: d.dataclass_decoder.decode(d.data))

    model_type = lazy(lambda d: _annotation(d.provider.schema, _model))
    model_codec = lazy(lambda d: Codec(d.model_type))
    model = lazy(lambda d: d.model_type.model_validate_json(d.data))
