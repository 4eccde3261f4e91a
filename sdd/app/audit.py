"""`sdd audit`: finds a run's record, and verifies it."""

from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.find_run import find_record
from sdd.app.inputs import read_text
from sdd.views.audit import Audit


def audit(caller: Caller, plan: Path | None, signers: Path | None, commit: str | None) -> Audit:
    repository = caller.repository
    allowed = read_text(caller.cwd / signers, "allowed-signers file") if signers else None
    run = find_record(repository, plan, caller.warn)
    result = None if commit is None else repository.resolve(commit)
    return Audit.of(run, repository.git, signers=allowed, commit=result)
