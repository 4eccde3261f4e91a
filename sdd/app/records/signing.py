"""Signs a run's record, if the user has a git signing key."""

from sdd.app.caller import Warn
from sdd.auditor.record import alterations
from sdd.domain.facts import Signed
from sdd.git.command import Git
from sdd.git.signatures import SigningFailed, has_signing_key, sign
from sdd.store.run import LockedRun
from sdd.store.signing import signature_entry, statement


def sign_record(git: Git, run: LockedRun, warn: Warn) -> None:
    """A failure is only a warning: the work is done, and the audit shows what is unsigned."""
    if isinstance(run.entries[-1].fact, Signed) or not has_signing_key(git):
        return
    if altered := alterations(run, git):
        warn(f"the record is not signed, because it has been altered: {altered[0]}")
        return
    last_hash = run.last_hash()
    try:
        commit = sign(git, statement(run.paths.name, run.paths.owner, last_hash))
    except SigningFailed as failure:
        warn(
            "the record is not signed. Unlock your key in an agent and run this again, or turn "
            f"signing off with `git config sdd.sign false`. git said: {failure}"
        )
        return
    run.add(signature_entry(Signed(commit=commit), run.entries[-1], last_hash))
