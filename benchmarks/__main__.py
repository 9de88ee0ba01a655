"""Measure the rows, save each result at once, and print the table."""

import argparse
import compileall
import json
import os
import sys
import time
import traceback
import warnings
from functools import partial

import jsonvalue
from benchmarks import accuracy, report
from benchmarks.harness import measure
from benchmarks.inputs import DATA
from benchmarks.rows import ROWS

RESULTS = DATA / ("results.jsonl" if jsonvalue.ACCELERATED else "results-unaccelerated.jsonl")


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="measure only the rows that have one of these in their job")
    add("--short", action="store_true", help="use fewer rounds")
    add("--resume", action="store_true", help="pass over what is already saved")
    add(
        "--stop-after",
        type=float,
        default=float("inf"),
        metavar="SECONDS",
        help="then start no more",
    )
    add("--publish", action="store_true", help="then rewrite the tables and the chart in docs/")
    arguments = parser.parse_args()
    if "JSONVALUE_TEST_DATA" not in os.environ:
        parser.error(
            "set JSONVALUE_TEST_DATA to a folder that holds corpus/: see docs/development.md"
        )
    if arguments.publish and not jsonvalue.ACCELERATED:
        parser.error("the published figures are those with the accelerator, which is not in use")
    return arguments


def _saved():
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    return {(job, name): figures for job, name, figures in map(json.loads, lines)}


def main():
    arguments = _arguments()
    end = time.monotonic() + arguments.stop_after
    length = {"seconds": 0.08, "rounds": 4} if arguments.short else {"seconds": 1, "rounds": 8}
    work = {(r.job, one.name): partial(measure, r, one, **length) for r in ROWS for one in r.inputs}
    work |= {
        ("accuracy", name): partial(accuracy.measure, *case)
        for name, case in accuracy.CASES.items()
    }
    chosen = [key for key in work if any(word in key[0] for word in arguments.words or [""])]
    if not chosen:
        sys.exit(f"no job has {' or '.join(arguments.words)} in its name")
    DATA.mkdir(exist_ok=True)
    # The notes on which type a column got would bury the results.
    warnings.simplefilter("ignore", UserWarning)
    # pip compiled the peers when it installed them, so a checkout gets the same start.
    compileall.compile_dir(jsonvalue.__path__[0], quiet=1)
    saved = _saved()
    if not arguments.resume:
        saved = {key: figures for key, figures in saved.items() if key not in chosen}
    with RESULTS.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps([*key, figures]) + "\n" for key, figures in saved.items())
        file.flush()
        for key in chosen:
            if key in saved or time.monotonic() > end:
                continue
            try:
                saved[key] = work[key]()
            except Exception:
                print(f"FAILED: {key[0]}, on {key[1]}\n{traceback.format_exc(-3)}", file=sys.stderr)
                continue
            print(json.dumps([*key, saved[key]]), file=file, flush=True)
            print(*key, json.dumps(saved[key]), sep="; ", file=sys.stderr)
    shown = {key: saved[key] for key in chosen if key in saved}
    print(*report.speed_table(shown), "", *report.accuracy_table(shown), sep="\n")
    if arguments.publish:
        report.publish(saved)
    if len(shown) < len(chosen):
        sys.exit(
            f"{len(chosen) - len(shown)} of {len(chosen)} are not measured: go on with --resume"
        )


main()
