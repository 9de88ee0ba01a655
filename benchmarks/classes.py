"""Codec against its own interpreter, and against the libraries that convert classes."""

import enum
from dataclasses import dataclass

import msgspec
import orjson
import pydantic
from cattrs.preconf.orjson import make_converter
from mashumaro.codecs.orjson import ORJSONDecoder, ORJSONEncoder

from benchmarks.harness import Headline, compare, row
from jsonvalue import Codec, ReaderOptions, WriterOptions, serialize_bytes

_ROUNDS = 16


class Faction(enum.Enum):
    NORTH = "north"
    SOUTH = "south"


@dataclass
class Weapon:
    item_name: str
    base_damage: int
    attack_range: float


@dataclass
class Player:
    player_id: int
    hit_points: int
    session_token: int
    move_speed: float
    is_alive: bool
    display_name: str
    home_faction: Faction
    world_position: tuple[float, float, float]
    item_ids: list[int]
    main_weapon: Weapon


def player(items):
    position, weapon = (12.5, -3.25, 1001.125), Weapon("longbow", 14, 32.5)
    ids = [index * 37 % 1000 for index in range(items)]
    return Player(7, 93, 2**62 + 11, 4.75, True, "Archer", Faction.NORTH, position, ids, weapon)


def contenders():
    """Each library's writer and reader for the same dataclass, made once as its docs advise."""
    ours, reflect = Codec(Player), Codec(Player, mode="reflect")
    cattrs, adapter = make_converter(), pydantic.TypeAdapter(Player)
    unstructure, structure = cattrs.get_unstructure_hook(Player), cattrs.get_structure_hook(Player)
    return {
        "ours": (ours.encode, ours.decode),
        "reflect": (reflect.encode, reflect.decode),
        "cattrs": (
            lambda value: orjson.dumps(unstructure(value)),
            lambda text: structure(orjson.loads(text), Player),
        ),
        "mashumaro": (ORJSONEncoder(Player).encode, ORJSONDecoder(Player).decode),
        "pydantic": (adapter.dump_json, adapter.validate_json),
        "msgspec": (msgspec.json.Encoder().encode, msgspec.json.Decoder(Player).decode),
    }


def both_ways(pairs, value):
    """Time the writers, and each reader on what its own writer gave."""
    texts = {name: write(value) for name, (write, _) in pairs.items()}
    assert all(read(texts[name]) == value for name, (_, read) in pairs.items())
    writers = {name: lambda write=write: write(value) for name, (write, _) in pairs.items()}
    readers = {
        name: lambda read=read, text=texts[name]: read(text) for name, (_, read) in pairs.items()
    }
    return {"writing": compare(writers, _ROUNDS), "reading": compare(readers, _ROUNDS)}


def against_peers():
    pairs = contenders()
    for items in (4, 256):
        value = player(items)
        assert len({write(value) for write, _ in pairs.values()}) == 1
        for way, times in both_ways(pairs, value).items():
            targets = {"cattrs": 1.3}
            if items == 4:
                targets["reflect"] = 2 if way == "writing" else 3
                job = "Write a dataclass" if way == "writing" else "Read a dataclass"
                yield Headline(job, "msgspec", times.ratio("msgspec", "ours").value)
            for peer in [*pairs][1:-1]:
                case = f"{way}, list of {items}: speed over {peer}"
                yield row(case, times.ratio(peer, "ours"), at_least=targets.get(peer))
            most = None if items > 4 else 1.1 if way == "writing" else 1
            case = f"{way}, list of {items}: time over msgspec's"
            yield row(case, times.ratio("ours", "msgspec"), at_most=most)


def web_options():
    plain, web = Codec(Player), Codec(Player, ReaderOptions.WEB, WriterOptions.WEB)
    reflect = Codec(Player, ReaderOptions.WEB, WriterOptions.WEB, mode="reflect")
    pairs = {
        name: (codec.encode, codec.decode)
        for name, codec in {"default": plain, "web": web, "reflect": reflect}.items()
    }
    for items in (4, 256):
        assert web.encode(player(items)) == reflect.encode(player(items))
        for way, times in both_ways(pairs, player(items)).items():
            case = f"{way}, list of {items}, `WEB`"
            yield row(f"{case}: time over the default", times.ratio("web", "default"), at_most=1.15)
            target = None if items > 4 else 2 if way == "writing" else 3
            yield row(f"{case}: speed over reflect", times.ratio("reflect", "web"), at_least=target)


def without_a_codec():
    for count in (1, 1000):
        value = player(4) if count == 1 else [player(4) for _ in range(count)]
        codec = Codec(Player if count == 1 else list[Player])
        assert serialize_bytes(value) == codec.encode(value)
        times = compare(
            {
                "serialize": lambda value=value: serialize_bytes(value),
                "codec": lambda value=value, codec=codec: codec.encode(value),
            },
            _ROUNDS,
        )
        case = f"`serialize_bytes` of {count:,}: time over `Codec.encode`"
        yield row(case, times.ratio("serialize", "codec"))


CASES = [against_peers, web_options, without_a_codec]
