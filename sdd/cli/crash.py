"""Turns a bug in sdd into a pause: exit code 1 would say that the work was not accepted."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from sdd.domain.errors import Paused, SddError
from sdd.domain.text import one_line

_EXPECTED = (
    *(SddError, OSError, KeyboardInterrupt, SystemExit),
    *(click.ClickException, click.Abort, click.exceptions.Exit),
)


@contextmanager
def pausing_on_bugs() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # sdd's own streams never raise BrokenPipeError, and click would exit 1 on it.
        if isinstance(error, _EXPECTED) and not isinstance(error, BrokenPipeError):
            raise
        raise Paused(_report(error)) from error


def _report(bug: BaseException) -> str:
    import traceback

    from sdd.system.environment import redact

    details = redact("".join(traceback.format_exception(bug)))
    if os.environ.get("SDD_DEBUG", "") not in ("", "0"):
        print(details, end="", file=sys.stderr)
    path = _save(details)
    where = f"The traceback is in {path}" if path else "SDD_DEBUG=1 prints the traceback"
    return (
        f"sdd itself failed with {one_line(redact(repr(bug)), 200)}. {where}; please report it. "
        "The same command tries again."
    )


def _save(details: str) -> str | None:
    import tempfile

    from platformdirs import user_log_path

    for folder in (user_log_path("sdd"), None):  # None: the folder for temporary files
        with suppress(OSError):
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            descriptor, path = tempfile.mkstemp(".txt", "sdd-error-", folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(details.encode(errors="backslashreplace"))
            return path
    return None
