"""Errors whose message is shown to the user. Any other exception is a bug."""


class SddError(Exception):
    exit_code = 2


class UsageError(SddError):
    """Bad usage, input, config or credentials. The message says what to do about it."""


class NoWork(UsageError):
    """Pre-flight found no task in the file that was given as a plan."""


class Declined(SddError):
    """A valid request was not carried out, and nothing was changed."""

    exit_code = 1


class Paused(SddError):
    """The run cannot go on now; the same command resumes it."""

    exit_code = 3


class NeedsPerson(Paused):
    """One task waits for a person. Tasks that do not depend on it may go on."""
