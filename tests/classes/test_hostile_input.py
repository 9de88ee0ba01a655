"""The cost of reading stays in proportion to the input, and the user's code may do anything."""

import gc
import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar

import pytest

from jsonvalue import Codec, LimitError, ShapeError

ONE_HASH = [number * (2**61 - 1) for number in range(1000)]


@pytest.mark.parametrize("kind", [set[int], frozenset[Decimal], set[tuple[int]], dict[int, int]])
def test_many_members_with_one_hash_are_refused(codec_for, kind):
    def text(numbers):
        if kind == dict[int, int]:
            return json.dumps(dict.fromkeys(numbers, 0))
        return json.dumps([[n] for n in numbers] if kind == set[tuple[int]] else numbers)

    with pytest.raises(LimitError, match="have one hash"):
        codec_for(kind).decode(text(ONE_HASH))
    assert len(codec_for(kind).decode(text([*range(1000)] + [7] * 1000))) == 1000


def test_a_huge_exponent_is_no_integer(codec_for):
    codec = codec_for(dict[int, int])
    assert codec.decode(f'{{"1e308":{10**4000}}}') == {10**308: 10**4000}
    for text in ('{"1":1e4299}', '{"1e4299":1}'):
        with pytest.raises(ShapeError, match="expected an integer"):
            codec.decode(text)


@dataclass
class Leaf:
    made: ClassVar[int] = 0
    size: int

    def __post_init__(self):
        Leaf.made += 1


@dataclass
class Branch:
    inner: "Branch | None" = None
    leaves: list[Leaf] = field(default_factory=list)


@pytest.mark.parametrize("levels", [50, 150])
def test_a_wrong_element_deep_down_is_not_read_again_at_every_level(codec_for, levels):
    tree = {"leaves": [{"size": 1}] * 100 + [{"size": "x"}] * 2}
    for _ in range(levels):
        tree = {"inner": tree}
    codec, text, Leaf.made = codec_for(Branch), json.dumps(tree), 0
    with pytest.raises(ShapeError):
        codec.decode(text)
    assert Leaf.made == 100
    paths = [found.path for found in codec.validate(text)]
    assert paths == [f"${'.inner' * levels}.leaves[{index}].size" for index in (100, 101)]
    assert Leaf.made <= 300
    assert [found.path for found in codec.validate(text, limit=1)] == paths[:1]


@pytest.mark.parametrize("container", [list, tuple])
def test_no_half_filled_container_can_be_found_through_the_collector(container):
    @dataclass
    class Prying:
        def __post_init__(self):
            for found in gc.get_objects(0):
                if type(found) is container:
                    list(found)

    kind = list[Prying] if container is list else tuple[Prying, ...]
    codec = Codec(kind)
    gc.collect()
    result = codec.decode("[{},{},{}]")
    assert result == container([Prying()] * 3)
    assert gc.is_tracked(result)
