"""Records that a command starts or resumes a run, and how it ends if it reaches no verdict."""

from contextlib import suppress

from sdd.domain.errors import Paused
from sdd.domain.facts import CommandEnded, CommandStarted, Fact, Interrupted, RunPaused
from sdd.domain.keys import Key
from sdd.git.repository import Repository
from sdd.store.run import LockedRun


def note_start(repository: Repository, run: LockedRun) -> None:
    if run.paths.temporal_file.exists():  # this command only watches
        return
    state, size = run.state, len(run.entries)
    facts: list[tuple[str, Fact]] = []
    if state.commands.is_open or state.usage.unended:
        last = next(e for e in reversed(run.entries) if Key(e.key).root != "inbox")
        cause = "sdd was killed or crashed, or its machine went down"
        facts.append((f"killed-{size}", Interrupted(cause=cause, last_seen=last.at)))
    run.note_before_next([*facts, (f"command-{size}", CommandStarted(user=user_name(repository)))])


def user_name(repository: Repository) -> str:
    return (repository.git.maybe("var", "GIT_COMMITTER_IDENT") or "").partition(" <")[0]


def note_ending(run: LockedRun, error: BaseException | None) -> None:
    state = run.state
    if state.finished or not error:
        run.note_before_next([])
        if state.commands.is_open:
            run.note_numbered("ended", CommandEnded())
    elif isinstance(error, Paused):
        if state.commands.is_open or state.stopped != str(error):
            run.note_numbered("stopped", RunPaused(reason=str(error)))
    elif state.commands.is_open:
        cause = f"an error stopped sdd: {error}"
        if isinstance(error, KeyboardInterrupt):
            cause = "Ctrl-C or a signal stopped sdd"
        if goes_on := run.paths.temporal_file.exists():
            cause += ", and the run goes on, on Temporal"
        with suppress(OSError):  # the disk may be full; the next command then records it
            run.note_numbered("interrupted", Interrupted(cause=cause, goes_on=goes_on))
