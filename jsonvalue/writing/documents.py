"""Writing one document: to text, to bytes, to chunks or to a destination."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from jsonvalue.io.destinations import Destination
from jsonvalue.io.guards import open_json_output
from jsonvalue.options import WriterOptions
from jsonvalue.writing.fast_encoder import COPY_BELOW
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.stream_encoder import chunks, encode_slowly, encoder_for

if TYPE_CHECKING:
    from jsonvalue.classes.specs import ConversionRules, TypeSpec

# The functions below special-case the default options: on a small record, one more Python call
# adds a fifth to the time.
_encode_by_default = write_plan(None).fast.encode
_DEFAULT_DEPTH = write_plan(None).options.max_depth


def serialize(value: object, options: WriterOptions | None = None) -> str:
    """Return `value` as JSON text."""
    if options is None:
        return (
            _encode_by_default(value, _DEFAULT_DEPTH) or encode_slowly(write_plan(None), value)
        ).decode()
    return _encode(write_plan(options), value).decode()


def serialize_bytes(value: object, options: WriterOptions | None = None) -> bytes:
    """Return `value` as JSON in UTF-8."""
    if options is None:
        text = _encode_by_default(value, _DEFAULT_DEPTH) or encode_slowly(write_plan(None), value)
    else:
        text = _encode(write_plan(options), value)
    return b"%b" % text if len(text) < COPY_BELOW else text


def _encode(plan: WritePlan, value: object) -> bytes:
    return plan.whole(value) or encode_slowly(plan, value)


def planned_encoder(
    spec: TypeSpec, rules: ConversionRules, options: WriterOptions
) -> Callable[[object], bytes | None] | None:
    """Return the accelerator's writer of one type, if it has one. That gives None to decline."""
    plan = write_plan(options)
    class_plan = plan.fast.class_plan(spec, rules)
    if class_plan is None:
        return None
    if not (plan.restyles or plan.ending):
        return class_plan.write
    return lambda value: (text := class_plan.write(value)) and plan.restyle(text, 0) + plan.ending


def iter_chunks(value: object, options: WriterOptions | None = None) -> Iterator[bytes]:
    """Yield `value` as JSON in UTF-8, doing the work for each chunk only when it is asked for."""
    return chunks(write_plan(options), value)


def serialize_stream(out: Destination, value: object, options: WriterOptions | None = None) -> int:
    """Write `value` piece by piece, and return the number of bytes before any compression.

    A file object is flushed and left open. A file name is compressed by its suffix, and is
    replaced only on success. Under a name such as `x.jsonl`, each element of an array is a line.
    """
    buffer, pauses = encoder_for(out, value, options)
    with open_json_output(out) as sink:
        buffer.send_all(pauses, sink)
    return buffer.taken
