"""Python code that runs while a tree is built may look at every object."""

import subprocess
import sys

SCRIPT = """
import gc, jsonvalue as jv

def look(phase, info):
    for found in gc.get_objects(0) + gc.get_objects(1):
        if type(found) is list:
            list(found)

# A wide integer is read by a function in Python, where any version may collect.
text = b"[" + b"[[18446744073709551617]]," * 300 + b"0]"
node, records = jv.deserialize_bytes(text), jv.iter_records(text)
gc.collect()
gc.callbacks.append(look)
gc.set_threshold(20, 10**6)
print(len(node.to_python()), len(list(records)))
"""


def test_no_list_is_found_half_filled():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "301 301\n"), done.stderr
