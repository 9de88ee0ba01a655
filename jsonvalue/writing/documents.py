"""Writing one document: to text, to bytes, to chunks or to a destination."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from jsonvalue.io.destinations import Destination, open_destination
from jsonvalue.options import WriterOptions
from jsonvalue.writing.fast_encoder import WORTH_COPYING
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.stream_encoder import StreamEncoder, chunks

# The default options are spelled out below, since for a small record each call adds a fifth.
_encode_by_default = write_plan(None).engine.encode
_DEFAULT_DEPTH = write_plan(None).options.max_depth


def serialize(value: object, options: WriterOptions | None = None) -> str:
    """Return `value` as JSON text."""
    if options is None:
        return (
            _encode_by_default(value, _DEFAULT_DEPTH) or _walk(write_plan(None), value)
        ).decode()
    return _encode(write_plan(options), value).decode()


def serialize_bytes(value: object, options: WriterOptions | None = None) -> bytes:
    """Return `value` as JSON in UTF-8."""
    if options is None:
        text = _encode_by_default(value, _DEFAULT_DEPTH) or _walk(write_plan(None), value)
    else:
        text = _encode(write_plan(options), value)
    return b"%b" % text if len(text) < WORTH_COPYING else text


def _encode(plan: WritePlan, value: object) -> bytes:
    return plan.whole(value) or _walk(plan, value)


def _walk(plan: WritePlan, value: object) -> bytes:
    return b"".join(chunks(plan, value))


def converted_encoder(options: WriterOptions) -> Callable[[object], bytes]:
    """Return what `serialize_bytes` is to the output of a class's converter, which is checked."""
    plan = write_plan(options)
    general = partial(serialize_bytes, options=options)
    if not (plan.restyles or plan.ending):
        return plan.engine.for_converted(options.max_depth, general)
    fast = plan.engine.for_converted(options.max_depth, lambda plain: b"")

    def encode(plain: object) -> bytes:
        text = fast(plain)
        return plan.restyle(text, 0) + plan.ending if text else general(plain)

    return encode


def iter_chunks(value: object, options: WriterOptions | None = None) -> Iterator[bytes]:
    """Yield `value` as JSON in UTF-8, doing the work for each chunk only when it is asked for."""
    return chunks(write_plan(options), value)


def serialize_stream(out: Destination, value: object, options: WriterOptions | None = None) -> int:
    """Write `value` piece by piece, and return the number of bytes before any compression.

    A file object is flushed and left open. A file name is compressed by its suffix, and is
    replaced only on success.
    """
    plan = write_plan(options)
    walk = StreamEncoder(plan)
    buffer = walk.buffer
    with open_destination(out) as sink:
        try:
            for _ in walk.run(value):
                buffer.send(sink)
        except BaseException:
            buffer.salvage(sink)
            raise
        buffer.data += plan.ending
        sink.write(buffer.take())
    return buffer.taken
