"""The `jsonvalue` command's entry point, which imports nothing until Ctrl-C is handled.

Start at `group`, which loads one of `convert`, `infer`, `codegen` and `check`. They parse flags and
print; the work is in `pipeline/` and `provider/`.
"""

import os
import sys
from types import TracebackType


def main() -> None:
    sys.excepthook = _report_unless_interrupted
    # pyarrow imports numpy, whose idle threads would double the CPU time of a short job.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from jsonvalue.cli.failures import INTERRUPTED
    from jsonvalue.cli.group import group

    try:
        group(prog_name="jsonvalue")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            # Python then dies of the signal itself, which tells a shell to stop its loop too.
            raise KeyboardInterrupt from None
        raise


def _report_unless_interrupted(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, error, traceback)
