"""`sdd audit`: finds a run's record, and verifies it."""

from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.find_run import all_records, find_record
from sdd.app.inputs import read_text
from sdd.domain.frozen import Commit
from sdd.store.finish_record import heads_for
from sdd.store.run import Run
from sdd.views.audit import Audit


def audit(caller: Caller, plan: Path | None, signers: Path | None, commit: str | None) -> Audit:
    repository = caller.repository
    allowed = read_text(caller.cwd / signers, "allowed-signers file") if signers else None
    result = None if commit is None else repository.resolve(commit)
    runs = all_records(repository, warn=caller.warn) if result and not plan else []
    run = next((run for run in reversed(runs) if _ended_in(run, result)), None)
    run = run or find_record(repository, plan, caller.warn)
    return Audit.of(run, repository.git, signers=allowed, commit=result)


def _ended_in(run: Run, commit: Commit | None) -> bool:
    finished = run.state.finished
    return finished is not None and commit in heads_for(run, finished.head)
