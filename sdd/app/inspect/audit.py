"""`sdd audit`: finds a run's record, and verifies it."""

from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import read_text
from sdd.app.records.find import all_records, find_record
from sdd.auditor import Audit
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.store.finish_record import heads_for
from sdd.store.run import Run


def audit(
    caller: Caller,
    plan: Path | None,
    signers: Annotated[
        Path | None, Flag("Require a signature by a key in this allowed-signers file.", "FILE")
    ] = None,
    commit: Annotated[
        str | None, Flag("Require that the run accepted this very commit.", "REF")
    ] = None,
    base: Annotated[
        str | None, Flag("With --commit, allow no unreviewed commit since REF.", "REF")
    ] = None,
) -> Audit:
    """With `commit` and no `plan`, any run that ended in that commit may vouch for it."""
    if base is not None and commit is None:
        raise UsageError("--base needs --commit, the commit to compare with it")
    repository, git = caller.repository, caller.repository.git
    allowed = read_text(caller.cwd / signers, "allowed-signers file") if signers else None
    result, target = (None if ref is None else repository.resolve(ref) for ref in (commit, base))
    known = all_records(repository, warn=caller.warn) if result and not plan else []
    runs = [run for run in known if _ended_in(run, result)]
    audits = [
        Audit.of(run, git, signers=allowed, commit=result, base=target)
        for run in runs or [find_record(repository, plan, caller.warn)]
    ]
    return min(audits, key=lambda found: len(found.exceptions))


def _ended_in(run: Run, commit: Commit | None) -> bool:
    finished = run.state.finished
    return finished is not None and commit in heads_for(run, finished.head)
