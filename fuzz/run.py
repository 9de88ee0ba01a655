"""Build the accelerator with coverage and sanitizers, and fuzz it. It needs clang and atheris.

A failing input is saved as `crash-*`. To run it again: `fuzz/run.py --target streams crash-...`.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODULE = ROOT / "build" / "fuzz" / "_native.so"
# The longest input of each target. `readers` reads it eight times, partly byte by byte.
TARGETS = {"documents": 2200, "streams": 400, "readers": 80}
# These are the jobs of jobs.py.
TARGETS |= {"csv_reading": 300, "inference": 300, "classes": 60}
TARGETS |= dict.fromkeys(("csv_writing", "arrow", "reshaping"), 80)
CSV_SEEDS = [
    b'a,b,c\n1,2.50,x\n-3,1e2,"y ""z""\n"\n,NA,\xc3\xa9\n',
    b'a.b;a.c;d\r\n1,5;true;"[1,{""a"":null}]"\r\n2;false;2024-01-15\r\n',
]
SEEDS = [
    b'{"a":1,"b":[12.50,1e2,-0],"s":"\\u00e9\\n","t":true,"\xc3\xa9":{"a":null},"a":2}',
    b'{"d":"2024-01-15","w":"2024-01-15T10:30:00.5+01:00",'
    b'"u":"123e4567-e89b-12d3-a456-426614174000"}',
    b'[{"a":[1,2]},{"a":{"b":[NaN]}}, "\\ud83d\\ude00", 18446744073709551617, 0.30000000000000004]',
    b'{"a":1}\n{"a":[true]}\n"b"\n2.5\n',
    b'// a\n{"orders":[{"items":[1,2,],},/* b */{"items":null}]}',
    # Containers of these sizes are searched by tables.
    json.dumps([[number] for number in range(20)]).encode(),
    json.dumps(dict.fromkeys(map(str, range(70)), 0)).encode(),
    json.dumps(dict.fromkeys(map(str, range(260)), 0), separators=(",", ":")).encode(),
    b"[" * 40 + b"1.5" + b"]" * 40,
]


def build(portable):
    compiler = os.environ.get("CLANG", "clang")
    if not shutil.which(compiler):
        sys.exit(f"fuzzing needs {compiler}: install it, or name another in CLANG")
    MODULE.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-std=c11", "-shared", "-fPIC", "-g", "-O1", "-fno-omit-frame-pointer"]
    flags += ["-fsanitize=fuzzer-no-link,address,undefined", "-fno-sanitize-recover=all"]
    flags += [f"-I{sysconfig.get_path('include')}", *["-DJSONVALUE_PORTABLE"] * portable]
    sources = sorted(ROOT.glob("jsonvalue/speedups/src/*.c"))
    subprocess.run([compiler, *flags, *sources, "-o", MODULE], check=True)


def seeded_corpus(target):
    folder = ROOT / "fuzz" / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    if target in ("documents", "streams", "readers"):
        jobs = range(2 if target == "documents" else 9)
        seeds = [bytes([job, 255, 0, 0, 16]) + text for text in SEEDS for job in jobs]
    elif target == "csv_reading":
        seeds = [bytes([bits]) + text for text in CSV_SEEDS for bits in range(8)]
    else:
        seeds = [random.Random(size).randbytes(size) for size in range(2, 60)]
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    return folder


def fuzz(target, arguments):
    import atheris

    environment = {
        **os.environ,
        # pyarrow throws C++ exceptions, for which libstdc++ must be there from the start.
        "LD_PRELOAD": f"{Path(atheris.path(), 'asan_with_fuzzer.so')} libstdc++.so.6",
        # Python's own allocator hides small overruns, but is what makes `readers` fast enough.
        "PYTHONMALLOC": "pymalloc" if target == "readers" else "malloc",
        # Python frees little at exit.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=2",
    }
    command = [sys.executable, "-m", "fuzz.targets", MODULE, target, *arguments]
    if subprocess.run(command, cwd=ROOT, env=environment).returncode:
        sys.exit(f"the target {target} failed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path, help="saved inputs to run once each")
    parser.add_argument("--seconds", type=int, default=60, help="shared among the targets")
    parser.add_argument("--target", choices=TARGETS, help="run only this one")
    parser.add_argument("--portable", action="store_true", help="build the scanner without SSE2")
    options = parser.parse_args()
    targets = [options.target] if options.target else list(TARGETS)
    build(options.portable)
    for target in targets:
        search = [
            seeded_corpus(target),
            "-dict=fuzz/json.dict",
            f"-max_len={TARGETS[target]}",
            f"-max_total_time={max(1, options.seconds // len(targets))}",
            # Prefer the inputs that run quickly.
            "-entropic_scale_per_exec_time=1",
            "-detect_leaks=0",
            "-timeout=30",
            "-print_final_stats=1",
        ]
        fuzz(target, [path.resolve() for path in options.inputs] or search)


if __name__ == "__main__":
    main()
