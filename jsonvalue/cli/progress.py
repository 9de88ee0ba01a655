"""The flags and the progress bar of commands that may run for long."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from jsonvalue.cli.flags import Callback, count, with_flags
from jsonvalue.cli.messages import counted

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

# In seconds. A job that ends before the first draw never loads rich.
_FIRST_DRAW = 0.3
_REDRAW = 0.1


def job_flags(command: Callback) -> Callback:
    """Give a command `jobs` and `quiet`."""
    flags = [
        click.option(
            "-j",
            "--jobs",
            type=count,
            metavar="N",
            help="Processes for JSON Lines, CSV and several files.  [default: all cores, if large]",
        ),
        click.option("-q", "--quiet", is_flag=True, help="Show no progress bar and no summary."),
    ]
    return with_flags(command, flags)


class ProgressBar:
    """It is drawn on each update, and not by a thread, which would rule out forking workers."""

    def __init__(self) -> None:
        self._display: Progress | None = None
        self._due = time.monotonic() + _FIRST_DRAW
        self._total: int | None = None
        self._label = ""

    def start_pass(self, total: int | None, final: bool) -> None:
        self._total, self._label = total, "" if final else "scanning"
        if self._display:
            self._display.remove_task(self._display.task_ids[0])
            self._display.add_task(self._label, total=total, records="")

    def update(self, done: int, records: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REDRAW
        display = self._display or self._open()
        display.columns = self._columns(display.console.width)
        # A whole document is one record, which is counted only at its end.
        so_far = counted(records, "record") if records else ""
        display.update(display.task_ids[0], completed=done, records=so_far, refresh=True)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _columns(self, width: int) -> tuple[ProgressColumn, ...]:
        """Keep to one line: a narrow terminal goes without the speed, and then the count."""
        from rich import progress

        least_widths = [
            (0 if self._label else None, progress.TextColumn("{task.description}")),
            (0, progress.BarColumn(bar_width=max(min(width // 5, 30), 4))),
            (0, progress.DownloadColumn()),
            (66, progress.TextColumn("{task.fields[records]}")),
            (80, progress.TransferSpeedColumn()),
            (42 if self._total else None, progress.TimeRemainingColumn()),
        ]
        return tuple(each for least, each in least_widths if least is not None and least <= width)

    def _open(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        self._display = Progress(
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._display.start()
        self._display.add_task(self._label, total=self._total, records="")
        return self._display


@contextmanager
def progress_bar(quiet: bool) -> Iterator[ProgressBar | None]:
    """Give a bar on stderr, if that is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.close()
