"""The typed functions of a generated module, and the typed `of` of one with several roots."""

from __future__ import annotations

from jsonvalue.classes.source import indented
from jsonvalue.errors import JsonError
from jsonvalue.provider.codegen.annotations import LINE_WIDTH, AnnotationWriter, literal
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.schema.model import Schema, Type
from jsonvalue.schema.queries import record_type, streamable_paths

ROOTS_PROVIDER = "_RootsProvider"

_TYPED_PATHS = 12

# mypy complains that it cannot check very many overloads for overlap.
_FEW_OVERLOADS = 20


def roots_provider(schema: Schema, names: AnnotationWriter) -> list[str]:
    """Declare, for type checkers alone, a provider whose `of` knows the type of each root."""
    provider, any_, type_ = names.name("Provider"), names.name("Any"), names.name("type")
    # One overload for each type, since an API has thousands of roots and many have the same.
    by_type: dict[str, list[str]] = {}
    for name, root_type in schema.roots:
        by_type.setdefault(names.annotation(root_type), []).append(name)
    results = [(names.one_of(own), annotation) for annotation, own in by_type.items()]
    bases = [record.name for record in schema.records if record.cases]
    unions = [names.union_name(base) for base in bases]
    if bases:
        # A case is a subclass of its base, so it must match before the base does.
        results += [(f"{type_}[_Case]", "_Case")]
        results += zip((f"{type_}[{base}]" for base in bases), unions, strict=True)
    results += [(f"{type_}[_Class]", "_Class"), (names.name("object"), any_)]
    lines = []
    for root, result in results:
        lines.append(f"@{names.name('overload')}")
        lines.append(f"def of(self, root: {root}, /) -> {provider}[{result}]: ...")
    if len(results) > _FEW_OVERLOADS:
        # Here, since an older mypy refuses a code that it does not know in a file's own settings.
        lines[0] += "  # type: ignore[performance-limit, unused-ignore]"
    lines.append(f"def of(self, root: {any_}, /) -> {any_}: ...")
    variable = names.name("TypeVar")
    body = [
        f'_Class = {variable}("_Class")',
        *([f'_Case = {variable}("_Case", bound={" | ".join(unions)})'] if bases else []),
        "",
        f"class {ROOTS_PROVIDER}({provider}[{any_}]):",
        *indented(lines),
    ]
    return [f"if {names.name('TYPE_CHECKING')}:", *(line.rstrip() for line in indented(body))]


def functions(
    schema: Schema, settings: ProviderSettings, names: AnnotationWriter
) -> list[list[str]]:
    v1, root = names.name("v1"), names.annotation(schema.root)
    validate = f"validate: {names.name('bool')} = False"
    return [
        [
            *_signature("def load", [f"data: {names.name('object')}", "*", validate], root),
            '    """Read JSON text, bytes, a JsonValue, plain data, a Path or an open file."""',
            "    return provider.load(data, validate=validate)",
        ],
        [
            *_signature("def load_file", [f"source: {v1}.Source", "*", validate], root),
            '    """Read one document from a file name, a Path or a URL."""',
            "    return provider.load_file(source, validate=validate)",
        ],
        _stream_function("stream", "", schema, settings, names),
        _stream_function("astream", "Async", schema, settings, names),
    ]


def _stream_function(
    name: str, prefix: str, schema: Schema, settings: ProviderSettings, names: AnnotationWriter
) -> list[str]:
    """Write `stream` or `astream`, with an overload for each path that has records."""
    v1 = names.name("v1")

    def signature(at: str, record: Type | None) -> list[str]:
        parameters = [
            f"source: {v1}.{prefix}Source",
            f"at: {at}",
            "*",
            f"validate: {names.name('bool')} = False",
            f"on_error: {v1}.OnError | None = None",
        ]
        item = names.name("Any") if record is None else names.annotation(record)
        result = f"Records[{item}]"
        if not settings.is_records:
            result = f"TypedRecords[{item}, {names.annotation(schema.root)}]"
        return _signature(f"def {name}", parameters, f"{v1}.{prefix}{result}")

    lines = []
    if not settings.is_records:
        # Several cases of a union may lead to one path.
        typed: list[tuple[str, Type | None]] = [
            (f"{names.name('Literal')}[{literal(path)}]", record)
            for path, record in dict(streamable_paths(schema, _TYPED_PATHS)).items()
        ]
        typed += [("None = None", _default_record(schema)), (f"{v1}.JsonPath", None)]
        for at, record in typed:
            lines += [f"@{names.name('overload')}", *signature(at, record)]
            lines[-1] += " ..."
    return [
        *lines,
        *signature(f"{v1}.JsonPath | None = None", schema.root if settings.is_records else None),
        '    """Yield typed records in constant memory."""',
        f"    return provider.{name}(source, at, validate=validate, on_error=on_error)",
    ]


def _default_record(schema: Schema) -> Type | None:
    try:
        return record_type(schema, ())
    except JsonError:
        return None


def _signature(start: str, parameters: list[str], result: str) -> list[str]:
    flat = f"{start}({', '.join(parameters)}) -> {result}:"
    if len(flat) <= LINE_WIDTH:
        return [flat]
    split = parameters.index("*")
    rows = (parameters[:split], parameters[split:])
    return [f"{start}(", *indented(f"{', '.join(row)}," for row in rows), f") -> {result}:"]
