"""What the commands do with the bad records that they are told to skip."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from jsonvalue.cli.files import destination_of
from jsonvalue.cli.flags import Callback, with_flags
from jsonvalue.cli.messages import counted, error_message, print_note
from jsonvalue.errors import JsonError
from jsonvalue.io.destinations import ByteSink, open_destination

if TYPE_CHECKING:
    from jsonvalue.pipeline.job_state import OpenJob

_SHOWN = 5


class Rejects:
    """An `on_error` that prints the first few errors, and may save each record."""

    def __init__(self, file: ByteSink | None, quiet: bool) -> None:
        self.count = 0
        self._file, self._quiet = file, quiet

    def __call__(self, error: JsonError, raw: bytes) -> None:
        self.count += 1
        if self._file:
            self._file.write(raw + b"\n")
            # A full disk must stop the job before its output replaces anything.
            self._file.flush()
        if self.count <= _SHOWN and not self._quiet:
            print(f"Skipped: {error_message(error)}", file=sys.stderr)


@contextmanager
def rejecting(skip_bad: bool, name: str | None, quiet: bool) -> Iterator[Rejects | None]:
    with ExitStack() as stack:
        file = stack.enter_context(open_destination(destination_of(name))) if name else None
        yield Rejects(file, quiet) if skip_bad or file else None


def print_job_notes(job: OpenJob, rejects: Rejects | None) -> None:
    """Say what `infer` or `check` skipped, and pass on the job's notes."""
    if rejects and rejects.count:
        print_note(f"skipped {counted(rejects.count, 'bad record')}")
    for note in (*job.runner.notes, *(f"skipped {bad_file}" for bad_file in job.bad_files)):
        print_note(note)


def first_look_flags(command: Callback) -> Callback:
    """Give `infer` and `check` their `limit` and `skip_bad`."""
    flags = [
        click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after N records."),
        click.option("--skip-bad", is_flag=True, help="Pass over broken lines and rows."),
    ]
    return with_flags(command, flags)
