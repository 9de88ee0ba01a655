"""Run the suites and print their rows as Markdown."""

import argparse
import compileall
import importlib
from pathlib import Path

import jsonvalue
from benchmarks.harness import Headline, describe_machine

SUITES = (
    "roundtrip",
    "documents",
    "trees",
    "reading",
    "writing",
    "classes",
    "converting",
    "inference",
    "webhooks",
    "modules",
    "access",
    "fields",
    "tables",
    "exports",
    "web",
    "fallback",
    "cliffs",
    "limits",
    "startup",
)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="JSONVALUE_BENCH_SECONDS sets the least seconds for each comparison (default: 3).",
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, help="run only this suite")
    parser.add_argument("word", nargs="?", default="", help="and its cases with this in the name")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw this run's headline ratios")
    args = parser.parse_args()
    if args.chart:
        # Both are checked now, and not after the whole run.
        from benchmarks.chart import draw

        if not args.chart.parent.is_dir():
            parser.error(f"there is no folder {args.chart.parent} for the chart")
    # pip compiled the peers when it installed them, so a checkout gets the same start.
    compileall.compile_dir(jsonvalue.__path__[0], quiet=1)
    print(describe_machine())
    headlines = []
    for name in [args.suite] if args.suite else SUITES:
        print(f"\n## {name}\n\n| Case | Measured | Target | Met |\n|---|---|---|---|")
        for case in importlib.import_module(f"benchmarks.{name}").CASES:
            for result in case() if args.word in case.__name__ else ():
                if isinstance(result, Headline):
                    headlines.append(result)
                else:
                    print(result, flush=True)
    if args.chart:
        if not headlines:
            parser.error("none of these cases has a headline ratio, so there is no chart")
        draw(headlines, args.chart)


main()
