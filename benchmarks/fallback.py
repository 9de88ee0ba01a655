"""Round trips and record streams with the accelerator off."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks import reading, roundtrip, shapes
from benchmarks.child import without_accelerator
from jsonvalue import ReaderOptions

# Smaller than in the reading suite, to keep the whole run short.
_MEGABYTES = 4


@without_accelerator
def round_trips() -> Iterator[str]:
    page = roundtrip.ours_and_orjson(roundtrip.page_text().encode(), *roundtrip.PAGE_PROPERTY)
    yield from roundtrip.against_orjson("1,000 records", page, 1.5)
    for name in roundtrip.PROPERTIES:
        yield from roundtrip.public_file(name, 1.5)


@without_accelerator
def records() -> Iterator[str]:
    chosen = [
        shapes.array(_MEGABYTES),
        *shapes.layouts(_MEGABYTES),
        *shapes.contents(_MEGABYTES),
        shapes.wildcard(_MEGABYTES),
    ]
    return reading.against_ijson(chosen, 1.3)


@without_accelerator
def ijson_engine() -> Iterator[str]:
    chosen = [
        replace(shape, name=f'`engine="ijson"`, {shape.name}')
        for shape in (shapes.array(_MEGABYTES), shapes.lines(_MEGABYTES))
    ]
    return reading.against_ijson(chosen, 0.3, ReaderOptions(engine="ijson"))


CASES = [round_trips, records, ijson_engine]
