"""The summary that is printed when a run ends or pauses."""

import os
import shlex
from collections.abc import Iterable
from itertools import starmap, takewhile

from sdd.domain.decisions import left_out
from sdd.domain.facts import AttemptStarted, Carried, Parked, Ruling, Steered
from sdd.domain.findings import Finding
from sdd.domain.state import State
from sdd.domain.text import count, one_line
from sdd.store.archive import finish_outcome
from sdd.store.run import Run
from sdd.views import costs, summary
from sdd.views.layout import heading, section, table


def finished(run: Run) -> str:
    body = _plan_result(run) if run.state.started.kind.has_tasks else _checkout_result(run)
    by_hand = (f"{label}: {text}" for text, label in run.state.by_hand().items())
    return "\n".join((*body, *checklist(by_hand)))


def checklist(steps: Iterable[str]) -> list[str]:
    return section("Check by hand; no agent could", (f"[ ] {step}" for step in steps))


def paused(run: Run) -> str:
    state = run.state
    progress = f" with {tasks_done(state)} tasks complete" if state.plan.tasks else ""
    lines = [heading(f"Paused{progress}."), *decisions(state), "", *footer(run)]
    lines += _ways_to_disagree(run)
    if state.open_questions():
        lines.append(
            f'Next:   sdd answer {_run_argument(run)} "your answer", then the same command'
        )
    return "\n".join(lines)


def tasks_done(state: State) -> str:
    tasks = state.plan.tasks
    left = len(state.pending()) + len(state.skipped_by_user())
    return f"{len(tasks) - left}/{len(tasks)}" if tasks else "-"


def decisions(state: State) -> list[str]:
    def named(finding: Finding, label: str = "") -> str:
        # In the past tense, since one that was set aside is not run again.
        text = "(proved: its reproduction failed) " * bool(finding.confirmed) + finding.in_full
        return f"[{state.findings.short_ids[finding.id]}] {label and f'{label}: '}{text}"

    still_open = {finding.id: finding for finding in state.finished.open} if state.finished else {}
    listed = [fact for fact in state.listed() if fact.finding.id not in still_open]
    parked = (named(f.finding, f.label) for f in listed if isinstance(f, Parked))
    deferred = (
        named(f.finding, f.label)
        + f" [{f.finding.severity}]" * (f.finding.severity in ("critical", "important", "high"))
        for f in listed
        if not isinstance(f, Parked)
    )
    return [
        *section("Rulings I made", starmap(ruling_in_full, state.rulings_in_force().items())),
        *section("Overruled by you", (f"[{id}] {to}" for id, to in state.user.overruled.items())),
        *section("Left out", left_out(state)),
        *section("Parked", parked),
        *section("Deferred", deferred),
        *section("Still open", map(named, still_open.values())),
    ]


def _ways_to_disagree(run: Run) -> list[str]:
    state, plan = run.state, _run_argument(run)
    ways = []
    if not state.started.kind.has_tasks:
        return []
    if rulings := list(state.rulings_in_force()):
        ways.append(f'sdd overrule {plan} {rulings[-1]} "what you want instead"')
    waiting = (
        *(state.finished.open if state.finished else ()),
        *(f.finding for f in state.listed()),
    )
    if waiting:
        ways.append(f"sdd fix {plan} {state.findings.short_ids[waiting[0].id]} (or --deferred)")
    ways.append(f'sdd fix {plan} -m "what to change"')
    return [f"{'' if at else 'Change:':<8}{way}" for at, way in enumerate(ways)]


def _proposed(state: State) -> list[str]:
    named = (("check", state.checks), ("setup", state.setup))
    return [f"{name}: `{c}`" for name, commands in named for c in commands if c in state.proposed]


def _unread_steering(run: Run) -> list[str]:
    latest_first = (entry.fact for entry in reversed(run.entries))
    late = takewhile(lambda fact: not isinstance(fact, AttemptStarted), latest_first)
    return [fact.text for fact in late if isinstance(fact, Steered)][::-1]


def attempt_table(state: State) -> list[str]:
    rows = [
        (str(number), s.tier, "-" if s.score is None else f"{s.score:.2f}", s.outcome)
        for number, s in enumerate((judged.loop for judged in summary.attempts(state)), 1)
    ]
    return ["", *table(("attempt", "tier", "score", "verdict"), rows)] if rows else []


def footer(run: Run) -> list[str]:
    dispatches = count(len(run.state.usage.attempts), "dispatch")
    ledger = run.workspace.ledger
    where = os.path.relpath(ledger) if ledger.exists() else f"sdd log {run.paths.name}"
    return [
        f"Cost:   {one_line(costs.spend(run.state))} in {dispatches}",
        f"Ledger: {one_line(where)}",
    ]


def ruling_in_full(id: str, ruling: Ruling) -> str:
    whose = f"Task {', '.join(ruling.tasks)}: " if ruling.tasks else ""
    about = f" (on: {ruling.about})" if isinstance(ruling, Parked | Carried) else ""
    what, why = ruling.what.rstrip("."), ruling.why.rstrip(".") or "not stated"
    cost = ruling.cost_if_wrong or "not stated"
    return f"[{id}] {whose}{what}{about}. Why: {why}. If wrong: {cost}"


def _run_argument(run: Run) -> str:
    """The command-line argument that selects this run from the current folder."""
    if not run.state.started.kind.has_tasks:
        return run.paths.name
    root = run.paths.workspace.parents[2]
    return one_line(shlex.quote(os.path.relpath(root / run.state.started.source)))


def _caveat(state: State) -> str:
    if not (never := state.never_passed()):
        return ""
    return (
        f", but `{never[0]}` never passed"
        if len(never) == 1
        else f", but {len(never)} checks never passed"
    )


def _plan_result(run: Run) -> list[str]:
    state, started, plan = run.state, run.state.started, _run_argument(run)
    verdict = "Accepted" if summary.run_state(run) == "complete" else "Not accepted"
    gone = summary.branch_is_gone(run)
    where = f"at {state.tip[:7]}" if gone else f"on {started.branch or 'HEAD'}"
    lines = [heading(f"{verdict}: {tasks_done(state)} tasks done {where}{_caveat(state)}.")]
    if ticked := len(state.skipped()) - len(state.skipped_by_user()):
        lines.append(f"sdd did not run or review {count(ticked, 'task')} that the plan marks done.")
    lines += [] if state.rulings_in_force() else ["", heading("Rulings I made"), "  none"]
    lines += decisions(state)
    lines += section("Settings that pre-flight proposed", _proposed(state))
    lines += section("Steering that came too late for any agent", _unread_steering(run))
    lines += section("Failing since before the run", state.never_passed())
    lines += section(
        "Submodule commits that only your clone has; push them before you share the branch",
        (f"{path} at {commit[:7]}" for path, commit in summary.submodule_commits(run).items()),
    )
    lines += ["", *footer(run), f"Read:   git diff {state.base[:7]} {state.tip[:7]}"]
    lines += [f"        sdd report {plan}", *_ways_to_disagree(run)]
    if (end := finish_outcome(run)) and end.how != "kept":
        return [*lines, f"Taken:  {one_line(end.text)}"]
    if gone:
        lines.append(f"Branch: deleted; `git branch NAME {state.tip[:7]}` brings the work back")
    how = "--keep (or --pr)" if started.in_place else "--merge (or --pr, --keep, --discard)"
    return [*lines, f"Take:   sdd finish {plan} {how}"]


def _checkout_result(run: Run) -> list[str]:
    state, ending = run.state, run.state.finished
    assert ending, "only a finished run has a result"
    last = [judged.loop for judged in summary.attempts(state)[-1:]]
    return [
        heading(ending.headline.removesuffix(".") + f"{_caveat(state)}."),
        *(one_line(loop.summary) for loop in last if loop.summary),
        *attempt_table(state),
        *decisions(state),
        *section("Failing since before the run", state.never_passed()),
        *section("Files changed", ending.files),
        *section("Key changes", (text for loop in last for text in loop.key_changes)),
        *section("Evidence", (text for loop in last for text in loop.evidence)),
        *section("The implementer's concerns", (text for loop in last for text in loop.concerns)),
        *section("Options", ending.options),
        "",
        *footer(run),
    ]
