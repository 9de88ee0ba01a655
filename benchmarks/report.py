"""The tables of docs/performance.md and the README's chart, from saved results."""

import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path

from benchmarks import accuracy, peers
from benchmarks.rows import ROWS

_DOCS = Path(__file__).parent.parent / "docs"
_HEADING = "\n## Results\n"
_WIDE_SPREAD = 0.15
_PACKAGES = """orjson msgspec pysimdjson ijson pydantic jsonschema-rs jsonpatch genson
    datamodel-code-generator duckdb pyarrow dask fastapi"""
_INK, _FASTER, _SLOWER = "#24292f", "#0969da", "#bc4c00"


def _conditions(saved):
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES.split())
    jq = subprocess.check_output(["jq", "--version"], text=True).strip().replace("-", " ")
    least = min(figures["length"] for figures in saved.values() if "length" in figures)
    return (
        f"Measured on {os.cpu_count()} cores ({models[0] if models else platform.processor()}), "
        f"{platform.system()} and Python {platform.python_version()}, with {versions} and {jq}. "
        f"Each comparison lasted at least {least:g} s."
    )


def _number(value):
    return f"{value:.{2 if value < 2 else 1 if value < 10 else 0}f}"


def _span(values):
    ends = [_number(min(values)), _number(max(values))] if values else []
    return " to ".join(dict.fromkeys(ends))


def _ratios(cells):
    wide = any(cell["spread"] > _WIDE_SPREAD for cell in cells)
    return _span([cell["ratio"] for cell in cells]) + " †" * wide


def _cells(row, saved, wanted):
    return [
        saved[key] for one in row.inputs if wanted(one) and (key := (row.job, one.name)) in saved
    ]


def _peers(cells):
    return ", ".join(sorted({cell["peer"] for cell in cells}))


def speed_table(saved):
    lines = []
    for row in ROWS:
        small, large = (_cells(row, saved, lambda one, s=s: one.small == s) for s in (True, False))
        if not (cells := large or small):
            continue
        processes = [cell for cell in cells if "wall" in cell]
        peaks = [
            f"{max(side):.0f}" for side in zip(*(c["peak_mb"] for c in processes), strict=True)
        ]
        columns = row.job, _peers(small + large), _ratios(small), _ratios(large)
        if processes:
            columns += _span([cell["wall"] for cell in processes]), " / ".join(peaks)
        lines.append((max(cell["ratio"] for cell in cells), f"| {' | '.join(columns)} |"))
    return [
        "| Job | Best peer | Small | Large | Wall time | Peak MB, ours / peer's |",
        "|---|---|---|---|---|---|",
        *(line for _, line in sorted(lines, reverse=True)),
    ]


def accuracy_table(saved):
    lines = [
        "| Samples | Classes | Files that fail | By cause | Optional fields |",
        "|---|---|---|---|---|",
    ]
    for name in accuracy.CASES:
        if found := saved.get(("accuracy", name)):
            causes = ", ".join(f"{cause} {share:.1%}" for cause, share in found["causes"].items())
            shares = f"{found['fail']:.1%} | {causes} | {found['optional']:.1%}"
            lines.append(f"| {name} | {found['classes']} | {shares} |")
    return lines


def publish(saved):
    page = _DOCS / "performance.md"
    method, _ = page.read_text("utf-8").split(_HEADING)
    speed = [
        _conditions(saved),
        "",
        *speed_table(saved),
        "",
        "### Accuracy",
        "",
        *accuracy_table(saved),
    ]
    page.write_text("\n".join([method + _HEADING, *speed, ""]), "utf-8")
    _draw(saved, _DOCS / "speed.svg")


def _draw(saved, path):
    """Draw each job's speed as a bar from its worst to its best large real file."""
    bars = []
    for row in ROWS:
        if row.chart and (cells := _cells(row, saved, lambda one: one.real and not one.small)):
            speeds = [1 / cell["ratio"] for cell in cells]
            bars.append((min(speeds), max(speeds), f"{row.chart}, against {_peers(cells)}"))
    bars.sort()
    # Text stays text, which keeps the file small, and a fixed salt keeps its ids the same.
    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": "jsonvalue",
        "font.size": 9,
        "text.color": _INK,
    }
    with peers.matplotlib.rc_context(style):
        figure = peers.matplotlib__figure.Figure((8, 0.7 + 0.27 * len(bars)), layout="tight")
        axes = figure.subplots()
        for place, (worst, best, _) in enumerate(bars):
            for clamp, color in (min, _SLOWER), (max, _FASTER):
                if clamp(worst, best, 1) != 1:
                    ends = [clamp(worst, 1), clamp(best, 1)]
                    axes.plot(ends, [place] * 2, "o-", color=color, lw=7, solid_capstyle="round")
            label = f"{_span([worst, best])}×"
            axes.annotate(
                label,
                (best, place),
                (8, 0),
                textcoords="offset points",
                va="center",
                bbox={"color": "white", "pad": 1},
            )
        axes.axvline(1, color=_INK, linewidth=0.8, zorder=0)
        axes.set(
            xscale="log", xlim=(bars[0][0] / 1.2, max(bar[1] for bar in bars) * 8), frame_on=False
        )
        axes.set_yticks(range(len(bars)), [label for *_, label in bars])
        axes.tick_params(length=0, labelcolor=_INK)
        axes.xaxis.set_visible(False)
        figure.suptitle(
            "Speed over the best peer: the range over large real files (under 1× is slower)"
        )
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # The document type names a DTD that no reader needs.
    text = path.read_text("utf-8")
    path.write_text(text[text.index("<svg") :], "utf-8")
