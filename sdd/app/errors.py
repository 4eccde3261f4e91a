"""Turns system errors and sdd's own bugs into errors that have a message and an exit code."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.text import one_line


class DiskFull(SddError):
    """The run can resume, but there may be no room to record that it paused."""

    exit_code = 3


class InternalError(Paused):
    """A bug in sdd. It pauses, since exit code 1 would say that the work was not accepted."""

    traceback = ""


@contextmanager
def explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Make room on the disk, then run the same command to resume."
            raise DiskFull(f"{cause}. {remedy}") from error
        raise UsageError(cause) from error


@contextmanager
def pausing_on_bugs(*expected: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        is_expected = isinstance(
            error, (SddError, OSError, KeyboardInterrupt, SystemExit, *expected)
        )
        # sdd's own streams never raise BrokenPipeError, and click would exit 1 on it.
        if is_expected and not isinstance(error, BrokenPipeError):
            raise
        raise _internal_error(error) from error


def _internal_error(bug: BaseException) -> InternalError:
    import traceback

    from sdd.system.secrets import mask

    details = mask("".join(traceback.format_exception(bug)))
    path = _save(details)
    where = f"The traceback is in {path}" if path else "SDD_DEBUG=1 prints the traceback"
    error = InternalError(
        f"sdd itself failed with {one_line(mask(repr(bug)), 200)}. {where}; please report it. "
        "The same command tries again."
    )
    error.traceback = details
    return error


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
