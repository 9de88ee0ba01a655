"""The specs of pydantic models and msgspec Structs, which their own libraries check and convert.

Each library is given JSON text, because its rules for Python objects are not those for JSON.
"""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial, reduce
from typing import Any, NamedTuple, get_origin

from jsonvalue.classes.leaves import EXACT, leaf_for, subclass_of
from jsonvalue.classes.model_times import TimeTooFine, decode_with_exact_times
from jsonvalue.classes.specs import (
    TOO_FINE_HINT,
    ConversionRules,
    LeafSpec,
    RawMismatch,
    with_article,
)
from jsonvalue.errors import ShapeError, WriteError
from jsonvalue.path import Key, Trail, format_trail, printable
from jsonvalue.speedups.guards import is_deeper, may_have_fine_time
from jsonvalue.value import foreign, handover
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.libraries import is_pydantic_model
from jsonvalue.value.omission import hidden_mark
from jsonvalue.value.tree import (
    SAFE_DEPTH,
    Tree,
    copy_converting,
    describe,
    describe_missing_key,
    too_deep,
)

_NUMBER_MARKS = bytes.maketrans(b"123456789.E", b"0000000000e")
# The library's own reader of JSON text.
_Decode = Callable[[bytes], Any]


@dataclass(eq=False)
class ModelSpec(LeafSpec):
    """One model or Struct, or, for reading, all those of one library in a union."""

    cls: type = field(kw_only=True)
    annotations: tuple[Any, ...] = field(kw_only=True)


class _LibraryDecoder(NamedTuple):
    decode: _Decode
    needs_decimals: bool
    # Whether the type holds a time or a duration that the library would round.
    rounds_times: bool


class _ValidationFailed(Exception):
    """Its arguments are the `RawMismatch` for each error that the library reported."""


def model_spec(annotations: tuple[Any, ...], rules: ConversionRules) -> ModelSpec:
    classes = [get_origin(annotation) or annotation for annotation in annotations]
    cls, name = classes[0], " or ".join(each.__name__ for each in classes)
    if not rules.reading:
        return _writer(cls, annotations, rules)
    union, expected = reduce(operator.or_, annotations), f"a valid {name}"
    if is_pydantic_model(cls):
        decode, needs_decimals, rounds_times = _pydantic_decoder(union, rules)
        validate_with = _pydantic_validate
        is_object = not any(each.__pydantic_root_model__ for each in classes)
    else:
        decode, needs_decimals, rounds_times = _struct_decoder(union, rules)
        validate_with = _struct_validate
        is_object = not any(each.__struct_config__.array_like for each in classes)
    if rounds_times:
        exact = partial(decode_with_exact_times, decode, rules.truncate_times)
        validate = partial(_reporting_fine_times, partial(validate_with, exact, expected), expected)
    else:
        validate = partial(validate_with, decode, expected)
    if needs_decimals and is_pydantic_model(cls):
        validate = partial(_with_exact_decimals, validate)

    def read(raw: Tree, at: Trail) -> Any:
        try:
            return validate(raw, at)
        except _ValidationFailed as failure:
            path, _, expected, actual, hint = failure.args[0]
            raise ShapeError(expected, actual, path, hint=hint) from failure.__cause__

    def from_text(text: bytes) -> Any:
        if needs_decimals and _may_be_rounded(text):
            return NotImplemented
        if rounds_times and may_have_fine_time(text):
            return NotImplemented
        try:
            return decode(text)
        except (ValueError, NotImplementedError):
            return NotImplemented

    def mismatches(raw: Tree, at: Trail) -> Sequence[RawMismatch]:
        try:
            validate(raw, at)
        except _ValidationFailed as failure:
            return failure.args
        return ()

    return ModelSpec(
        f"an object for {name}" if is_object else expected,
        subclass_of(dict if is_object else object),
        read,
        rank=lambda _: EXACT,
        needs_decimals=needs_decimals,
        mismatches=mismatches,
        # A `Raw` member would keep the text's spaces.
        from_text=None if needs_decimals and not is_pydantic_model(cls) else from_text,
        cls=cls,
        annotations=annotations,
    )


def _writer(cls: Any, annotations: tuple[Any, ...], rules: ConversionRules) -> ModelSpec:
    # A Struct does not know its type arguments.
    reason = hidden_mark(annotations[0]) if get_origin(annotations[0]) else None

    def dump(value: Any) -> Any:
        if is_pydantic_model(cls):
            return handover.dump_as(cls.__pydantic_serializer__, value, by_alias=True)
        if rules.declared_only and type(value) is not cls:
            raise ValueError("msgspec would write the members that only its subclass has")
        if reason:
            raise ValueError(f"msgspec {reason}")
        convert = foreign.conversion_of(type(value))
        return convert and convert(value)

    def write(value: Any, at: Trail) -> Any:
        try:
            return foreign.converted(dump, value, at)
        except WriteError as error:
            expected, actual = f"a valid {cls.__name__}", "one that its library cannot write"
            raise ShapeError(expected, actual, error.path, hint=error.hint) from error.__cause__

    return ModelSpec(
        with_article(cls.__name__),
        subclass_of(cls),
        write,
        # The nearest base class first.
        rank=lambda found: found.__mro__.index(cls) / len(found.__mro__),
        cls=cls,
        annotations=annotations,
    )


@cache
def _encoder() -> Callable[[Tree], bytes]:
    """msgspec keeps every digit of a Decimal and of a long integer."""
    import msgspec

    def non_finite(number: float) -> msgspec.Raw:
        return msgspec.Raw(json.dumps(number).encode())

    return msgspec.json.Encoder(enc_hook=non_finite, decimal_format="number").encode


def _text_of(raw: Tree, at: Trail, expected: str) -> bytes:
    try:
        return _encoder()(raw)
    except UnicodeEncodeError as error:
        actual = "a string with a lone surrogate in it"
        raise _ValidationFailed(
            RawMismatch(format_trail(at), "invalid", expected, actual)
        ) from error


def _pydantic_decoder(annotation: Any, rules: ConversionRules) -> _LibraryDecoder:
    from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter

    try:
        adapter = TypeAdapter(annotation)
        adapter.rebuild()
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        raise TypeError(error.message) from None
    decode = adapter.validator.validate_json
    schemas = (part for part in handover.values_in(adapter.core_schema) if type(part) is dict)
    kinds = [schema.get("type") for schema in schemas]
    # pydantic rounds a duration, and truncates the others.
    rounded = ("timedelta",) if rules.truncate_times else ("timedelta", "datetime", "time")
    return _LibraryDecoder(
        partial(decode, extra="forbid") if rules.refuses_unknown_keys else decode,
        needs_decimals="decimal" in kinds,
        rounds_times=any(kind in kinds for kind in rounded),
    )


def _may_be_rounded(text: bytes) -> bool:
    marks = text.translate(_NUMBER_MARKS, b"+-")
    return b"0" * 16 in marks or b"0e000" in marks


def _with_exact_decimals(validate: Callable[[Tree, Trail], Any], raw: Tree, at: Trail) -> Any:
    """pydantic reads a Decimal through a float, unless it is in a string. So quote the long ones.

    A string that is refused, or comes out as a string, was for another type, and goes as a number.
    """
    numbers = (part for part in handover.values_in(raw) if type(part) is Decimal)
    quoted = {str(number) for number in numbers if Decimal(repr(float(number))) != number}

    def quote(number: Decimal) -> Any:
        return str(number) if str(number) in quoted else number

    with suppress(_ValidationFailed):
        for _ in range(2):
            if not quoted:
                break
            result = validate(copy_converting(raw, Decimal, quote), at)
            as_text = {part for part in handover.values_in(result) if type(part) is str} & quoted
            if not as_text:
                return result
            quoted -= as_text
    return validate(raw, at)


def _reporting_fine_times(
    validate: Callable[[Tree, Trail], Any], expected: str, raw: Tree, at: Trail
) -> Any:
    try:
        return validate(raw, at)
    except TimeTooFine as error:
        raw, at = error.locate(raw, at, _encoder())
        mismatch = RawMismatch(format_trail(at), "type", expected, describe(raw), TOO_FINE_HINT)
        raise _ValidationFailed(mismatch) from None


def _pydantic_validate(decode: _Decode, expected: str, raw: Tree, at: Trail) -> Any:
    from pydantic import ValidationError

    try:
        return decode(_text_of(raw, at, expected))
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False)
        raise _ValidationFailed(*map(partial(_of_detail, raw, at, expected), details)) from error


def _of_detail(raw: Tree, at: Trail, expected: str, detail: Any) -> RawMismatch:
    is_missing, steps = detail["type"] == "missing", detail["loc"]
    for step in steps[:-1] if is_missing else steps:
        # The other steps are the names of a union's cases.
        if _has(raw, step):
            raw, at = raw[step], (at, step)
    if is_missing and steps and type(raw) is dict:
        path = format_trail((at, steps[-1]))
        return RawMismatch(path, "missing", "a value", describe_missing_key(raw))
    kind = "type" if re.search("_(type|parsing)$|^literal|^enum", detail["type"]) else "invalid"
    return RawMismatch(
        format_trail(at), kind, expected, describe(raw), printable(detail["msg"][:300])
    )


def _has(raw: Tree, step: Key) -> bool:
    if type(raw) is list:
        return isinstance(step, int) and step < len(raw)
    return type(raw) is dict and step in raw


def _struct_decoder(annotation: Any, rules: ConversionRules) -> _LibraryDecoder:
    from msgspec import inspect
    from msgspec.json import Decoder

    def read_other(cls: type, value: Any) -> Any:
        if leaf := leaf_for(cls, rules):
            return leaf.convert(tree_from_python(value), None)
        raise NotImplementedError(f"{cls.__name__} has no JSON form")

    parts = [*_type_infos(annotation)]
    for part in parts:
        is_open = hasattr(part, "fields") and not getattr(part, "forbid_unknown_fields", False)
        if rules.refuses_unknown_keys and is_open:
            raise TypeError(
                f"msgspec would ignore unknown keys of {part.cls.__name__}, whatever unknown_keys "
                "says; make it a Struct with forbid_unknown_fields=True"
            )
    kinds = set(map(type, parts))
    return _LibraryDecoder(
        Decoder(annotation, dec_hook=read_other).decode,
        # `Raw` text must keep its digits too.
        needs_decimals=bool(kinds & {inspect.DecimalType, inspect.RawType}),
        rounds_times=bool(kinds & {inspect.DateTimeType, inspect.TimeType, inspect.TimeDeltaType}),
    )


def _struct_validate(decode: _Decode, expected: str, raw: Tree, at: Trail) -> Any:
    import msgspec

    text = _text_of(raw, at, expected)
    # msgspec recurses on the C stack, which may be small in a thread.
    if is_deeper(text, SAFE_DEPTH):
        raise too_deep("read", format_trail(at))
    try:
        return decode(text)
    except (msgspec.DecodeError, NotImplementedError) as error:
        raise _ValidationFailed(_of_message(raw, at, expected, str(error))) from error


def _of_message(raw: Tree, at: Trail, expected: str, message: str) -> RawMismatch:
    """msgspec ends a message with a path, which says nothing of the keys of a dict."""
    parts = re.fullmatch(r"(?s)(.*?)(?: - at (?:`key` in )?`\$(.*)`)?", message)
    assert parts
    reason, rest = parts[1], parts[2] or ""
    while step := max(_steps_starting(rest, raw), key=lambda pair: len(pair[1]), default=None):
        raw, at, rest = raw[step[0]], (at, step[0]), rest.removeprefix(step[1])
    if not rest and (missing := re.fullmatch("Object missing required field `(.*)`", reason)):
        path = format_trail((at, missing[1]))
        return RawMismatch(path, "missing", "a value", describe_missing_key(raw))
    kind = "type" if re.search(", got |^Invalid ", reason) else "invalid"
    hint = message if rest else reason
    return RawMismatch(format_trail(at), kind, expected, describe(raw), printable(hint[:300]))


def _steps_starting(path: str, raw: Tree) -> Iterator[tuple[Key, str]]:
    if type(raw) is dict:
        yield from ((key, f".{key}") for key in raw if path.startswith(f".{key}"))
    elif (index := re.match(r"\[(\d+)\]", path)) and _has(raw, int(index[1])):
        yield int(index[1]), index[0]


def _type_infos(annotation: Any) -> Iterator[Any]:
    from msgspec import inspect, structs

    pending: list[Any] = [inspect.type_info(annotation)]
    seen = set()
    for part in pending:
        if isinstance(part, inspect.Type | inspect.Field) and id(part) not in seen:
            seen.add(id(part))
            yield part
            for setting in structs.astuple(part):
                pending += setting if isinstance(setting, tuple) else [setting]
