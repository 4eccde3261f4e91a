"""Whether a run is accepted. Every workflow ends by asking this, and so does the audit."""

from collections.abc import Iterator

from sdd.domain.facts import Finished, Parked
from sdd.domain.findings import Finding, failing
from sdd.domain.frozen import Commit, digest
from sdd.domain.loop_state import LoopState
from sdd.domain.state import State


def verdict(state: State, require_green: bool) -> Finished:
    """Accepted if every check passes on the result, and no serious finding or reproduction stands.

    Only the user makes an exception: `require_green` off excuses the checks that have failed since
    before the run, and their own words may accept a proved defect.
    """
    ending = Finished(accepted=True, head=state.tip, require_green=require_green)
    if not (final := state.work.final):  # a plan with nothing to do has none
        return ending
    loop, has_landed = state.work.loop_of(final.work_item), final.work_item in state.work.landed
    head = state.tip if has_landed else loop.head
    acceptance = state.tasks.acceptance(state.tasks.completed)
    red = state.checks.failing(acceptance) if has_landed else failing(loop.checks)
    excused = () if require_green else state.checks.never_green
    still_open = (
        *(f for f in loop.open if f.source != "check" and state.findings.status(f.id) != "parked"),
        *_parked_and_failing(state, head),
        *(_failing_check(loop, check) for check in red if check not in excused),
    )
    still_open += tuple(_failed_requirements(state, still_open))
    return ending.replace(accepted=not still_open, head=head, open=still_open)


def parked_defects(state: State) -> list[Finding]:
    """The serious, proved findings that only the arbiter has set aside."""
    return [
        ruling.finding
        for ruling in state.findings.set_aside()
        if isinstance(ruling, Parked) and ruling.proved and ruling.finding.severity != "minor"
        if not ruling.has_users_word
    ]


def _parked_and_failing(state: State, head: Commit) -> Iterator[Finding]:
    return (f for f in parked_defects(state) if (head, f.repro) not in state.proofs.passed)


def _failed_requirements(state: State, reported: tuple[Finding, ...]) -> Iterator[Finding]:
    """Whatever became of its finding, a probe that fails on the result counts."""
    parked = (ruling for ruling in state.findings.set_aside() if isinstance(ruling, Parked))
    accepted = [ruling.finding for ruling in parked if ruling.has_users_word]
    settled = {finding.requirement for finding in (*reported, *accepted)}
    for tried in state.requirements.table():
        if tried.state == "failed" and tried.id not in settled:
            yield tried.as_finding(f"result:{tried.id}")


def _failing_check(loop: LoopState, check: str) -> Finding:
    """A check that the user added after the last pass has no finding yet."""
    added = Finding(
        id=f"result:check-{digest(check)[:4]}",
        severity="critical",
        text=f"The check `{check}` fails.",
        source="check",
        check=check,
    )
    return next((finding for finding in loop.open if finding.check == check), added)
