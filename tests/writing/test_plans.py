import gc
import subprocess
import sys
import weakref

import pytest

from jsonvalue import ACCELERATED, ReaderOptions, WriterOptions, iter_chunks, serialize
from jsonvalue.writing.plan import write_plan


def test_options_made_anew_find_the_same_plan():
    assert write_plan(WriterOptions(indent=3)) is write_plan(WriterOptions(indent=3))


def test_the_cache_of_plans_is_bounded():
    alive = weakref.WeakSet()
    for number in range(500):

        def default(value, number=number):
            return number

        alive.add(default)
        assert serialize(object(), WriterOptions(default=default)) == str(number)
    gc.collect()
    assert len(alive) < 200


def test_explain_says_whether_the_accelerator_is_in_use_and_what_costs_more():
    usual = (
        "orjson writes the values, and loaded ones are copied, with the C accelerator"
        if ACCELERATED
        else "orjson writes the values, without the C accelerator"
    )
    assert WriterOptions().explain() == usual
    assert WriterOptions(omit_null=True).explain() == (
        f"{usual}; omit_null=True adds a pass over the text"
    )


@pytest.mark.parametrize("write", [serialize, iter_chunks])
@pytest.mark.parametrize("options", [ReaderOptions(), {"indent": 2}, 2])
def test_other_options_are_refused_at_the_call(write, options):
    with pytest.raises(TypeError, match="options must be WriterOptions or None"):
        write(1, options)


def test_writing_loads_no_heavy_module():
    script = "import sys, jsonvalue; jsonvalue.serialize([1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "jsonvalue.writing" in loaded.split()
    assert not {"asyncio", "tempfile", "gzip", "lzma", "bz2"} & set(loaded.split())
