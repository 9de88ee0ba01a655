"""The scanner against pysimdjson, a document with a comment, and a search for descendants."""

import json
from collections.abc import Iterator
from functools import partial

import orjson
import simdjson

from benchmarks.harness import row, time_over
from benchmarks.inputs import NO_CORPUS, corpus
from jsonvalue import deserialize_bytes


def _texts(stripe: bytes, twitter: bytes) -> Iterator[tuple[str, bytes]]:
    words = stripe.decode().replace('"', " ").split()
    yield "short strings (Stripe's words)", orjson.dumps([word[:12] for word in words])
    tweets = [status["text"] for status in json.loads(twitter)["statuses"]]
    yield "Japanese text (the tweets)", orjson.dumps(tweets * 40)
    to_cyrillic = {code: code + 0x3CF for code in range(ord("a"), ord("z") + 1)}
    sentences = [" ".join(words[at : at + 20]) for at in range(0, len(words), 20)]
    yield "Stripe's words in Cyrillic", orjson.dumps([s.translate(to_cyrillic) for s in sentences])


def loads() -> Iterator[str]:
    names = ("stripe-openapi.json", "twitter.json", "citm_catalog.json", "canada.json")
    if not all(map(corpus, names)):
        yield row("Load, over pysimdjson", NO_CORPUS)
        return
    files = {name: corpus(name).read_bytes() for name in names}
    parser = simdjson.Parser()
    for name, data in (*files.items(), *_texts(*list(files.values())[:2])):
        ratio = time_over(partial(deserialize_bytes, data), lambda: not parser.parse(data))  # noqa: B023
        yield row(f"Load {name}: time over pysimdjson's", ratio, at_most=1.5)


def opening_comment() -> Iterator[str]:
    for name in ("twitter.json", "stripe-openapi.json"):
        if path := corpus(name):
            data = path.read_bytes()
            commented = partial(deserialize_bytes, b"// A comment.\n" + data)
            ratio = time_over(commented, partial(deserialize_bytes, data))
            yield row(f"Load {name} after a comment: time over the clean one's", ratio, at_most=2)


def _names_in(value, found):
    if type(value) is dict:
        if "name" in value:
            found.append(value["name"])
        value = value.values()
    for item in value:
        if type(item) in (dict, list):
            _names_in(item, found)
    return found


def descendants() -> Iterator[str]:
    def select(data):
        return deserialize_bytes(data).select("$..name")

    def by_hand(data):
        return _names_in(orjson.loads(data), [])

    for name in ("twitter.json", "citm_catalog.json", "stripe-openapi.json"):
        if path := corpus(name):
            data = path.read_bytes()
            assert select(data) == by_hand(data)
            ratio = time_over(partial(select, data), partial(by_hand, data))
            yield row(f"`$..name` in {name}: time over orjson and a recursion", ratio, at_most=3)


CASES = [loads, opening_comment, descendants]
