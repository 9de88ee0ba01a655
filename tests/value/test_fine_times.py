"""Subclasses that hold more than their base, and times that Python's own types cannot hold."""

import json
from dataclasses import make_dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pytest
from starlette.datastructures import Headers

from jsonvalue import Codec, JsonValue, Provider, ShapeError, WriteError, WriterOptions, serialize

FINE = "2024-05-06T07:08:09.1234567Z"
modes = pytest.mark.parametrize("mode", ["generated", "reflect"])


class WithNanos(datetime):
    """Holds nanoseconds, which its isoformat() leaves out."""

    nanosecond = 123456789


class WithClockFields(timedelta):
    seconds = property(lambda self: int(self.total_seconds()) % 60)


def holder(kind):
    return make_dataclass("Holder", [("t", kind)])


@modes
@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (pd.NaT, datetime | None, None),
        (pd.NaT, timedelta | None, None),
        (pd.NaT, date | int | None, None),
        (pd.NaT, Any, None),
        (pd.Timedelta(500, "ns"), timedelta, "PT0.0000005S"),
        (pd.Timedelta(-500, "ns"), timedelta | None, "-PT0.0000005S"),
        (pd.Timedelta.min, timedelta, "-P106751DT85636.854775807S"),
        (pd.Timedelta(np.timedelta64(10**15, "s")), timedelta, "P11574074074DT6400S"),
        (WithClockFields(seconds=3601), timedelta, "PT3601S"),
        (pd.Timestamp(FINE), datetime, "2024-05-06T07:08:09.123456700+00:00"),
        (pd.Timestamp(1), datetime | None, "1970-01-01T00:00:00.000000001"),
        (WithNanos(2024, 1, 2, 0, 0, 0, 123456), datetime, "2024-01-02T00:00:00.123456789"),
    ],
)
def test_a_subclass_is_written_with_all_that_it_holds(value, kind, expected, mode):
    record = holder(kind)(value)
    assert json.loads(serialize(value)) == JsonValue.of(value) == expected
    assert json.loads(serialize([{"t": value}, record])) == [{"t": expected}] * 2
    assert JsonValue.of(record) == {"t": expected}
    assert json.loads(Codec(type(record), mode=mode).encode(record)) == {"t": expected}


@modes
@pytest.mark.parametrize("kind", [datetime | None, Any])
def test_omit_null_leaves_out_nat(kind, mode):
    options, record = WriterOptions(omit_null=True), holder(kind)(pd.NaT)
    assert serialize(record, options) == serialize({"t": pd.NaT}, options) == "{}"
    assert Codec(type(record), writer=options, mode=mode).encode(record) == b"{}"


@modes
def test_a_codec_refuses_nat_where_null_would_not_read_back(mode):
    record = holder(datetime)(pd.NaT)
    with pytest.raises(ShapeError, match=r"found a value of type NaTType at \$\.t"):
        Codec(type(record), mode=mode).encode(record)
    assert serialize(record) == '{"t":null}'


@pytest.mark.parametrize("write", [serialize, JsonValue.of, Codec(dict[str, str]).encode])
def test_a_mapping_that_holds_a_key_twice_is_refused(write):
    with pytest.raises(WriteError, match='two keys are both spelled "a"'):
        write(Headers(raw=[(b"a", b"1"), (b"a", b"2")]))


def inferred(sample, value, **hints):
    return Provider.from_sample({"t": sample}, hints=hints).load({"t": value}).t


@pytest.mark.parametrize(
    ("read", "remedy"),
    [
        (lambda: JsonValue.of(FINE).as_datetime(), "as_str()"),
        (lambda: JsonValue.of(FINE[11:]).as_time(), "as_str()"),
        (lambda: JsonValue.of("PT0.0000005S").as_timedelta(), "as_str()"),
        (lambda: inferred("2024-05-06T07:08:09Z", FINE), '"truncate"'),
        (lambda: inferred(1700000000, 0.1234567, t="epoch_s"), '"truncate"'),
        (lambda: inferred("09.5", "09.1234567", t="%S.%f"), '"truncate"'),
        (lambda: Codec(holder(datetime)).decode({"t": FINE}), "declare it as str"),
        (lambda: Codec(datetime | int, mode="reflect").decode(f'"{FINE}"'), "declare it as str"),
        (lambda: Codec(dict[time, int]).decode({FINE[11:]: 1}), "declare it as str"),
    ],
)
def test_a_time_that_is_too_fine_says_so_and_what_reads_it(read, remedy):
    with pytest.raises(ShapeError, match="finer than a microsecond") as caught:
        read()
    assert remedy in caught.value.hint


def test_the_remedies_read_every_digit():
    assert inferred(datetime.now(UTC), FINE, t=str) == FINE


def test_a_time_with_another_fault_is_not_called_too_fine():
    with pytest.raises(ShapeError) as caught:
        JsonValue.of(FINE.replace("-05-", "-13-")).as_datetime()
    assert caught.value.hint is None
