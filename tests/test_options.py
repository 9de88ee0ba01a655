import dataclasses
import gc
import weakref

import pytest

from jsonvalue import ACCELERATED, ReaderOptions, WriterOptions, deserialize


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (ReaderOptions, "allow_nan", 1),
        (ReaderOptions, "numbers", "exact"),
        (ReaderOptions, "unknown_keys", "forbid"),
        (ReaderOptions, "encoding", "nope"),
        (ReaderOptions, "encoding", "hex"),
        (ReaderOptions, "max_depth", 0),
        (ReaderOptions, "buffer_size", True),
        (ReaderOptions, "timeout", 0),
        (WriterOptions, "indent", -1),
        (WriterOptions, "indent", True),
        (WriterOptions, "newline", "\r"),
        (WriterOptions, "flush_every", 0),
        (WriterOptions, "default", 3),
    ],
)
def test_options_are_checked_when_made(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        kind(**{name: value})


def test_options_are_frozen_values():
    assert {WriterOptions(indent=2): "found"}[WriterOptions.PRETTY] == "found"
    with pytest.raises(dataclasses.FrozenInstanceError):
        ReaderOptions.STRICT.allow_nan = True


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (ReaderOptions(), "the scan, {}"),
        (ReaderOptions.STRICT, "the scan, {}"),
        (ReaderOptions(numbers="decimal"), 'the scan, {}; numbers="decimal" rules out orjson'),
        (ReaderOptions(engine="ijson"), 'ijson alone, {}: engine="ijson" turns the scan off'),
    ],
)
def test_explain_names_the_path_and_says_whether_the_accelerator_is_in_use(options, text):
    status = "with the C accelerator" if ACCELERATED else "without the C accelerator"
    assert options.explain() == text.format(status)


def test_equal_options_share_a_plan_and_the_cache_is_bounded():
    def used(depth):
        options = ReaderOptions(max_depth=depth)
        deserialize("1", options)
        return weakref.ref(options)

    first, second = used(5000), used(5000)
    assert first() is not None and second() is None
    for depth in range(5001, 5300):
        used(depth)
    gc.collect()
    assert first() is None


def test_the_wrong_kind_of_options_is_refused():
    with pytest.raises(TypeError, match="ReaderOptions"):
        deserialize("1", WriterOptions())
