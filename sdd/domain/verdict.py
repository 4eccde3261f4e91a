"""Whether a run is accepted. Every workflow ends by asking this, and so does the audit."""

from sdd.domain.facts import Finished
from sdd.domain.findings import Finding
from sdd.domain.frozen import digest
from sdd.domain.state import State


def verdict(state: State, require_green: bool = False, headline: str = "") -> Finished:
    """A run is accepted if its last work item leaves nothing open that no ruling parks.

    A failing check or reproduction is an open finding of that work item, unless the check was
    failing before the run. With `require_green` such a check counts too.
    """
    head, still_open = state.tip, tuple[Finding, ...]()
    if final := state.work.final:  # a plan with nothing to do has none
        loop = state.work.loop_of(final.work_item)
        still_open = tuple(f for f in loop.open if state.findings.status(f.id) != "parked")
        if final.work_item not in state.work.landed:
            head = loop.head
    if require_green and not still_open and state.checks.never_passed():
        still_open = tuple(map(_never_passed, state.checks.never_passed()))
        headline = headline and "Verdict: not accepted."
    return Finished(accepted=not still_open, head=head, open=still_open, headline=headline)


def _never_passed(check: str) -> Finding:
    return Finding(
        id=f"require-green:check-{digest(check)[:4]}",
        severity="critical",
        text=f"The check `{check}` never passed, and --require-green is set.",
        source="check",
        check=check,
    )
