"""Times that are finer than a microsecond, in pydantic models and msgspec Structs."""

import json
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any

import msgspec
import pydantic
import pytest

from jsonvalue import Codec, ReaderOptions, ShapeError

TRUNCATING = ReaderOptions(truncate_times=True)
FINE = "2024-01-02T03:04:05.123456789Z"
CUT = datetime(2024, 1, 2, 3, 4, 5, 123456, UTC)


@pytest.fixture(params=["pydantic", "msgspec"])
def define(request):
    if request.param == "msgspec":
        return lambda **members: msgspec.defstruct("Event", list(members.items()))
    return lambda **members: pydantic.create_model(
        "Event", **{name: (kind, ...) for name, kind in members.items()}
    )


@pytest.mark.parametrize(
    ("kind", "value", "cut", "path"),
    [
        (datetime, FINE, CUT, ""),
        (datetime, "2024-01-02T03:04:05.9999999Z", CUT.replace(microsecond=999999), ""),
        (datetime, "2024-01-02T03:04:05.000000001Z", CUT.replace(microsecond=0), ""),
        (time, "03:04:05.1234567", time(3, 4, 5, 123456), ""),
        (timedelta, "PT61.1234567S", timedelta(seconds=61, microseconds=123456), ""),
        (timedelta, "-PT1M1.1234567S", -timedelta(seconds=61, microseconds=123456), ""),
        (list[datetime | None], [None, FINE, FINE], [None, CUT, CUT], "[1]"),
        (dict[datetime, int], {FINE: 1}, {CUT: 1}, f'["{FINE}"]'),
    ],
)
def test_it_is_refused_or_truncated(codec_for, define, kind, value, cut, path):
    events, data = list[define(at=kind)], [{"at": value}]
    for source in (data, json.dumps(data), json.dumps(data).replace(".", "\\u002e")):
        with pytest.raises(ShapeError, match="set truncate_times") as caught:
            codec_for(events).decode(source)
        assert caught.value.path == "$[0].at" + path
        assert [each.path for each in codec_for(events).validate(source)] == ["$[0].at" + path]
        assert codec_for(events, TRUNCATING).decode(source)[0].at == cut


def test_the_same_text_in_other_members_keeps_its_digits(codec_for, define):
    shaped = Annotated[str, msgspec.Meta(pattern=r"\.\d{9}Z"), pydantic.Field(pattern=r"\.\d{9}Z")]
    event = define(text=shaped, extra=Any, price=Decimal, at=datetime)
    price = "0.12345678901234567890"
    members = {"text": FINE, "unknown": FINE, "extra": [FINE], "price": price}
    for at, options in ((FINE, TRUNCATING), (CUT.isoformat(), ReaderOptions())):
        found = codec_for(event, options).decode(json.dumps({**members, "at": at}))
        assert found == event(text=FINE, extra=[FINE], price=Decimal(price), at=CUT)
    with pytest.raises(ShapeError) as caught:
        codec_for(event).decode(json.dumps({**members, "at": FINE}))
    assert caught.value.path == "$.at"


@pytest.mark.parametrize("note", ["took\t1.1234567", "\x01:23.1234567", "12:34.1234567"])
def test_text_that_looks_like_seconds_does_not_move_the_error(codec_for, define, note):
    events = dict[str, define(note=str, at=datetime)]
    with pytest.raises(ShapeError, match="set truncate_times") as caught:
        codec_for(events).decode({FINE: {"note": note, "at": FINE}})
    assert caught.value.path == f'$["{FINE}"].at'


def test_zeros_past_the_microsecond_lose_nothing(codec_for, define):
    assert codec_for(define(at=datetime)).decode('{"at":"2024-01-02T03:04:05.1234560Z"}').at == CUT


def test_a_class_that_compares_its_times():
    class Span(msgspec.Struct):
        start: datetime
        end: datetime

        def __post_init__(self):
            if self.end < self.start:
                raise ValueError("it ends before it starts")

    text = json.dumps({"start": "2024-01-02T03:04:05.1Z", "end": FINE})
    assert Codec(Span, TRUNCATING).decode(text).end == CUT
    with pytest.raises(ShapeError, match=r"\$\.end.*set truncate_times"):
        Codec(Span).decode(text)


def test_a_stream_names_the_record(define, tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text(f'{{"at":"{CUT.isoformat()}"}}\n{{"at":"{FINE}"}}\n')
    event = define(at=datetime)
    with pytest.raises(ShapeError, match=r"\$\[1\]\.at"):
        list(Codec(event).stream(path))
    assert [each.at for each in Codec(event, TRUNCATING).stream(path)] == [CUT, CUT]
