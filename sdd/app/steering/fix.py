"""`sdd fix`: sends findings, the user's words or a pull request's comments through the loop."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.runs.run import RunRequest
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.steering.messages import MessageResult, message_text
from sdd.app.steering.requests import run_to_change, submit
from sdd.config.flags import Flag
from sdd.domain import facts
from sdd.domain.errors import UsageError
from sdd.domain.findings import Finding
from sdd.domain.frozen import digest
from sdd.domain.state import State
from sdd.store.run import Run
from sdd.views.surroundings import is_live


@dataclass(frozen=True)
class FixRequest:
    findings: Sequence[str] = ()
    deferred: Annotated[bool, Flag("Every deferred finding.")] = False
    from_pr: Annotated[bool, Flag("The pull request's comments and failing checks.")] = False
    message: Annotated[
        str | None, Flag("What to change, in your own words.", "TEXT", ("-m", "--message"))
    ] = None


def fix(caller: Caller, request: RunRequest, wanted: FixRequest) -> RunOutcome | MessageResult:
    """With nothing named, fixes what kept the run from being accepted."""
    run = run_to_change(caller, request.plan)
    state, recent = run.state, _unfinished_requests(run)
    if wanted.message and not recent and (recent := _just_fixed(run, message_text(wanted.message))):
        caller.warn("that has just been fixed, so it is not sent again; reword it to ask for more")
    taken = {life.finding.id for life in state.findings.having("fixed")}
    taken |= {finding.id for r in recent for finding in r.findings}
    chosen = {f.id: f for f in _chosen(caller, run, wanted, recent) if f.id not in taken}
    # The re-review answers for each by id, even for one that began as a failing check.
    findings = tuple(finding.replace(source="judge") for finding in chosen.values())
    if not (findings or recent or is_live(run)):
        if not state.finished:  # going on with the tasks would spend money that nobody asked for
            raise UsageError("there is nothing new to fix; `sdd run` goes on with the run")
        caller.warn("there is nothing new to fix")
    work = facts.Requested(kind="fix", findings=findings, all_deferred=wanted.deferred)
    return submit(caller, run, request, work if findings else None)


def _chosen(
    caller: Caller, run: Run, wanted: FixRequest, recent: list[facts.Requested]
) -> Iterator[Finding]:
    state = run.state
    own = [_named(state, name) for name in wanted.findings]
    resumes_deferred = not is_live(run) and any(request.all_deferred for request in recent)
    if wanted.deferred and not resumes_deferred:
        own += (life.finding for life in state.findings.having("deferred"))
    if wanted.message is not None:
        text = message_text(wanted.message)
        asked = (f.id for r in recent for f in r.findings if f.origin == "user" and f.text == text)
        id = next(asked, None) or state.findings.unused_id(f"user:{digest(text)[:6]}")
        own.append(Finding(id=id, severity="important", text=text))
    if not (wanted.findings or wanted.deferred or wanted.from_pr or own or recent):
        if not (state.finished and state.finished.open):
            raise UsageError("say what to fix: a finding's id, --deferred, --from-pr or -m TEXT")
        own += state.finished.open
    yield from (finding.replace(required=True) for finding in own)
    if wanted.from_pr:
        from sdd.app.steering.pull_request_feedback import pull_request_findings

        found = pull_request_findings(caller, run)
        sent_back = {id for id, life in state.findings.lives.items() if life.sent_back}
        yield from (finding for finding in found if finding.id not in sent_back)


def _named(state: State, name: str) -> Finding:
    if not (life := state.findings.named(name)):
        raise UsageError(f"the run has no finding {name}; `sdd status` lists them with their ids")
    is_waiting = life.status in ("deferred", "parked", "carried", "overruled") or life.reported
    was_asked_for = life.sent_back or life.finding.required
    if not (is_waiting or was_asked_for or life.status == "fixed"):
        raise UsageError(f"{name} is not deferred, parked or open, so it needs no `sdd fix`")
    return life.finding


def _unfinished_requests(run: Run) -> list[facts.Requested]:
    """Fixes whose command has not ended yet. The same command resumes them."""
    still_open = (run.state.user.requests[key] for key in run.state.work.open_requests())
    return _fixes((*_since_last_ending(run.latest_first()), *still_open))


def _just_fixed(run: Run, text: str) -> list[facts.Requested]:
    """The request for `text`, if the last command that dispatched anything fixed it.

    That command may have been killed between recording its result and printing it, and running
    it again must not pay for its work twice.
    """
    worked = dropwhile(lambda fact: not isinstance(fact, facts.AttemptStarted), run.latest_first())
    fixed = {life.finding.id for life in run.state.findings.having("fixed")}
    return [
        request.replace(findings=(finding,))
        for request in _fixes(_since_last_ending(worked))
        for finding in request.findings
        if finding.origin == "user" and finding.text == text and finding.id in fixed
    ]


def _since_last_ending(newest_first: Iterable[facts.Fact]) -> Iterator[facts.Fact]:
    def is_ending(fact: facts.Fact) -> bool:
        asked = isinstance(fact, facts.RunPaused) and fact.requested
        return asked or isinstance(fact, facts.Finished)

    return takewhile(lambda fact: not is_ending(fact), newest_first)


def _fixes(among: Iterable[facts.Fact]) -> list[facts.Requested]:
    return [fact for fact in among if isinstance(fact, facts.Requested) and fact.kind == "fix"]
