"""How a command ends when something goes wrong: one readable message, and no traceback."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from jsonvalue.cli.messages import error_message, os_message, with_flags_named
from jsonvalue.errors import JsonError
from jsonvalue.formats.settings import SettingsError

INTERRUPTED = 128 + signal.SIGINT


@contextmanager
def failures_reported() -> Iterator[None]:
    """Turn failures into exit statuses. A signal unwinds the stack, to remove partial files."""
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A report may quote keys that the console's encoding lacks. Data is written as bytes.
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _exit_on_signal)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # Under nohup the signal is ignored, and must stay so.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _exit_on_signal)
    try:
        yield
        sys.stdout.flush()
    except JsonError as error:
        raise click.ClickException(error_message(error)) from None
    except SettingsError as error:
        raise click.UsageError(with_flags_named(error.args[0])) from None
    except BrokenPipeError:
        _drop_stdout()
        sys.exit(128 + 13)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except MemoryError:
        raise click.ClickException("out of memory") from None
    except ImportError as error:
        raise click.ClickException(str(error)) from None
    except OSError as error:
        _drop_stdout()
        raise click.ClickException(os_message(error)) from None


def _replace_closed_streams() -> None:
    """Python sets a closed stream to None. Data on it must fail, and messages are dropped."""
    for name, access, mode in (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _interrupt(number: int, frame: object) -> NoReturn:
    # A second Ctrl-C ends the process at once, where it would break into the clean-up.
    signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt


def _exit_on_signal(number: int, frame: object) -> NoReturn:
    sys.exit(128 + number)


def _drop_stdout() -> None:
    # Python flushes stdout as it exits, and would report the same failure again.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
