"""Checks against stdlib json, the outside judge of what is JSON and of what it means.

The fuzzer and the property tests share them. Values are compared as text, so that NaN equals
itself, 1 differs from 1.0, and the order of keys counts.
"""

import io
import json
import math
import operator
import re
from dataclasses import replace
from decimal import Decimal

import jsonvalue
from jsonvalue import JsonError, LimitError, ParseError, WriteError

INVALID = object()
# Stdlib json has no limit on the size of an exponent, and its limit on depth varies.
_NEAR_A_LIMIT = re.compile(rb"[eE][-+]?\d{9}|\d{2000}|(?:[\[{][^\[{]*+){200}")


def plain_json(reader):
    """Leave out the options that stdlib json has no answer to."""
    return replace(
        reader,
        allow_comments=False,
        allow_trailing_commas=False,
        encoding="utf-8",
        max_depth=1024,
        max_record_bytes=2**20,
    )


def _refuse(text):
    raise ValueError(text)


def _float(text):
    return Decimal(text) if math.isinf(float(text)) else float(text)


def _decoder(reader):
    def members(pairs):
        if reader.duplicate_keys == "last":
            return dict(pairs)
        firsts = {}
        for key, value in pairs:
            firsts.setdefault(key, value)
        if reader.duplicate_keys == "error" and len(firsts) < len(pairs):
            raise ValueError(pairs)
        return firsts

    return json.JSONDecoder(
        parse_float=Decimal if reader.numbers == "decimal" else _float,
        parse_constant=float if reader.allow_nan else _refuse,
        object_pairs_hook=members,
    )


def judged(data, reader):
    """Return the value of a document, or INVALID."""
    try:
        return _decoder(reader).decode(data.decode("utf-8-sig"))
    except ValueError:
        return INVALID


def can_judge(data):
    return not _NEAR_A_LIMIT.search(data)


def check_document(data, reader):
    """Return the node and stdlib's value if `data` is JSON."""
    reader = plain_json(reader)
    if not can_judge(data):
        return None
    expected = judged(data, reader)
    try:
        node = jsonvalue.deserialize_bytes(data, reader)
    except ParseError:
        assert expected is INVALID
        return None
    assert expected is not INVALID
    assert repr(node.to_python()) == repr(expected)
    _check_look_ups(node, expected)
    return node, expected


def _check_look_ups(node, expected):
    if type(expected) is dict:
        assert list(node) == list(expected) and len(node) == len(expected)
        for key, member in expected.items():
            assert (key + "a" in node) == (key + "a" in expected)
            _check_look_ups(node[key], member)
    elif type(expected) is list:
        assert len(node) == len(expected) and node.get(len(expected)) is None
        for place, (element, member) in enumerate(zip(node, expected, strict=True)):
            assert str(node[place - len(expected)]) == str(element)
            _check_look_ups(element, member)
    else:
        assert repr(node.to_python()) == repr(expected)


def _written(write):
    try:
        return write()
    except (WriteError, LimitError) as error:
        return type(error), error.path


def check_writing(node, tree, writer):
    """A loaded value is written as the same Python tree is, and stdlib json reads that back."""
    expected = _written(lambda: jsonvalue.serialize_bytes(tree, writer))
    assert _written(lambda: jsonvalue.serialize_bytes(node, writer)) == expected
    assert _written(lambda: b"".join(jsonvalue.iter_chunks(node, writer))) == expected
    # Inside other values, it goes by way of the checker. `default` calls the lambda.
    with_default = replace(writer, default=operator.call)
    inside = [
        _written(lambda: jsonvalue.serialize_bytes({"1": [tree, 1]}, writer)),
        _written(lambda: jsonvalue.serialize_bytes({"1": (node, 1)}, writer)),
        _written(lambda: jsonvalue.serialize_bytes({"1": [lambda: tree, 1]}, with_default)),
    ]
    assert inside == [inside[0]] * 3
    if type(expected) is bytes:
        found = json.loads(expected, parse_float=Decimal, parse_int=Decimal, parse_constant=float)
        assert repr(_as_written(found, None)) == repr(_as_written(tree, writer))


def _as_written(value, writer):
    """Apply the options that change a value. Each finite number becomes its exact digits."""
    if type(value) is dict:
        pairs = [(key, _as_written(member, writer)) for key, member in value.items()]
        if writer and writer.omit_null:
            pairs = [pair for pair in pairs if pair[1] is not None]
        return dict(sorted(pairs) if writer and writer.sort_keys else pairs)
    if type(value) is list:
        return [_as_written(element, writer) for element in value]
    if type(value) is float and not math.isfinite(value):
        return None if writer and writer.non_finite == "null" else value
    if type(value) in (int, float, Decimal):
        sign, digits, exponent = Decimal(str(value)).as_tuple()
        kept = bytes(digits).rstrip(b"\0")
        return sign, kept, exponent + len(digits) - len(kept) if kept else 0
    return value


def _spelled(text):
    """Read a value with each number as it is spelled, and with every repeated key."""
    return json.loads(
        text, parse_float=str.encode, parse_int=str.encode, object_pairs_hook=lambda pairs: (pairs,)
    )


def check_array_stream(data, size, reader):
    """The records of an array are its elements, and one that is broken raises."""
    reader = replace(plain_json(reader), framing="auto", buffer_size=size)
    # On several lines, or after one array, the text may be a valid run of values.
    if not can_judge(data) or not data.startswith(b"[") or re.search(rb"\][^,\]}]|\n", data):
        return
    expected, out = judged(data, reader), io.BytesIO()
    try:
        found = list(jsonvalue.iter_records(data, None, reader, plain=True))
    except ParseError:
        found = INVALID
    assert repr(found) == repr(expected)
    try:
        literal = jsonvalue.WriterOptions(non_finite="literal")
        jsonvalue.convert(data, out, to_format="jsonl", reader=reader, writer=literal)
    except JsonError:
        assert expected is INVALID
        return
    assert expected is not INVALID
    if reader.duplicate_keys != "first":
        assert repr(list(map(_spelled, out.getvalue().splitlines()))) == repr(_spelled(data))


def check_lines(data, size, reader):
    """Each line is delivered or rejected as stdlib json judges it."""
    reader = replace(plain_json(reader), framing="lines", buffer_size=size)
    # A record separator or a byte order mark is framing, which stdlib json does not know.
    if not can_judge(data) or re.search(rb"\x1e|\xef\xbb\xbf", data):
        return
    # A broken first or last line is an error of the whole input, so neither is left to chance.
    data = b"0\n%b\n0\n" % data
    expected = [judged(line, reader) for line in data.split(b"\n") if line.strip(b" \t\r")]
    found = []
    for record in jsonvalue.iter_records(
        data, None, reader, plain=True, on_error=lambda error, raw: found.append(INVALID)
    ):
        found.append(record)
    assert repr(found) == repr(expected)
