"""What `sdd review` prints when it ends."""

import shlex
from collections.abc import Iterator
from itertools import starmap

from sdd.domain.facts import Deferred, Parked
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.ledger import span
from sdd.domain.text import one_line
from sdd.flows.final_review import FINAL
from sdd.git.command import Git
from sdd.store.archive import finish_outcome
from sdd.store.run import Run
from sdd.views import closing, summary
from sdd.views.finding_status import track_findings
from sdd.views.layout import heading, section


def finished(run: Run) -> str:
    state, started, ending = run.state, run.state.started, run.state.finished
    assert ending and state.final, "only a finished review has a result"
    seen, verdict = state.final.start.head, "Accepted" if ending.accepted else "Not accepted"
    what = f"{started.source} at {seen[:7]}" if started.user_branch else seen[:7]
    if state.tip != seen:
        verdict, what = f"{verdict} with fixes", f"{state.tip[:7]}, on top of {what}"
    never = state.never_passed()
    caveat = f", but `{'`, `'.join(never)}` never passed" if never else ""
    fixed = (t.finding for t in track_findings(run) if t.fate == "addressed")
    minor = (fact.finding for fact in state.set_aside if isinstance(fact, Deferred))
    parked = (fact.finding for fact in state.set_aside if isinstance(fact, Parked))
    rulings = state.rulings_in_force().items()
    return "\n".join(
        (
            heading(f"{verdict}: {what}{caveat}."),
            f"Reviewed {span(started.base, seen)}.",
            *section("Still open", map(_graded, ending.open)),
            *section("Fixed", map(_graded, fixed if state.tip != seen else ())),
            *section("Parked", map(_graded, parked)),
            *section("Minor", (finding.in_full for finding in minor)),
            *section("Rulings I made", starmap(closing.ruling_in_full, rulings)),
            "",
            *closing.footer(run),
            f"Read:   sdd report {run.paths.name}",
            *(f"{label + ':':<8}{one_line(text)}" for label, text in _what_next(run, seen)),
        )
    )


def _graded(finding: Finding) -> str:
    return f"{finding.severity}: {finding.in_full}"


def _what_next(run: Run, seen: Commit) -> Iterator[tuple[str, str]]:
    state, started, name = run.state, run.state.started, run.paths.name
    if state.tip != seen and (end := finish_outcome(run)) and end.how != "kept":
        yield "Taken", end.text
        return
    if state.tip != seen:
        where = state.tip[:12] if summary.branch_is_gone(run) else str(started.branch)
        yield "Fixes", f"on {where}; {started.source} and your checkout are as you left them"
        yield "Take", f"git merge --ff-only {shlex.quote(where)}, or sdd finish {name} --merge"
    elif not started.branch and state.loop_of(FINAL).open:
        yield "Fix", "the same command with --fix, which commits to a branch of its own"
    ref = f"refs/heads/{started.user_branch}"
    now = Git(run.paths.workspace.parents[2]).commit_of(ref) if started.user_branch else None
    if now and now not in (seen, state.tip):
        yield "Note", f"{started.source} has moved to {now[:7]}, which this verdict does not cover"
