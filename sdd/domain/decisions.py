"""What a dispatch is told of earlier decisions: rulings, answers and the user's instructions."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sdd.domain import facts
from sdd.domain.state import State
from sdd.domain.text import one_line

ON, ANSWERED = " (On: ", " They answered: "
ASKED_FOR = "I asked for this, as work of its own beside the plan's tasks: "
STUCK = "The implementer is stuck: "


@dataclass(frozen=True)
class EarlierDecision:
    text: str
    outranked: bool
    """The user has since edited the task, so the plan's text wins over it."""
    parks: bool = False


def earlier_decisions(state: State, tasks: Collection[str]) -> Iterator[EarlierDecision]:
    """The rulings and answers that apply to these tasks, or all of them if `tasks` is empty."""
    in_force = state.rulings.in_force()
    if not tasks and state.plan.is_reading and not state.tasks.awaits_reading:
        yield EarlierDecision(_tasks_as_read(state), outranked=False)
    for number, ruling in enumerate(state.rulings.all, 1):
        if isinstance(ruling, facts.Reading):  # its line numbers may be out of date
            continue
        if facts.ruling_id(number) in in_force and _applies(ruling.named, tasks):
            text = f"{ruling.what}{ON}{ruling.about})" if ruling.about else ruling.what
            if isinstance(ruling, facts.PlannersAnswer):  # the user may have edited it out
                text = f"Unless the plan says otherwise: {text}"
            outranked = state.user.edited_after((number, 0), ruling.named, tasks)
            yield EarlierDecision(text, outranked, isinstance(ruling, facts.Parked))
    for number, (id, answer) in enumerate(state.questions.answers.items(), 1):
        if _applies((question := state.questions.by_id[id]).tasks, tasks):
            text = f"The user was asked: {question.text}{ANSWERED}{answer}"
            yield EarlierDecision(text, state.user.edited_after((0, number), question.tasks, tasks))


def _tasks_as_read(state: State) -> str:
    """Whoever judges the whole plan would otherwise ask for the work that the reading left out."""
    titles = "; ".join(task.title for task in state.plan.tasks)
    return f"Other work that the plan mentions is not to be built. Its only tasks are: {titles}"


def decided(state: State) -> tuple[str, ...]:
    """Every ruling and answer that still applies."""
    return tuple(found.text for found in earlier_decisions(state, ()) if not found.outranked)


def without_overruled(state: State, text: str) -> str:
    """A finding's text quotes its ruling, which the user may have overruled since."""
    rulings = state.rulings.by_id() if state.user.overruled else {}
    for ruling in (rulings[id] for id in state.user.overruled if id in rulings):
        if one_line(text).startswith(ruling.about.partition(" (")[0].removesuffix("…")):
            text = text.replace(
                f" Ruling: {ruling.what}", " The owner has decided on this; see below."
            )
    return text


def instructions(state: State, tasks: Collection[str], uses: Collection[str]) -> Iterator[str]:
    """The user's own words for these tasks, oldest first. `uses` are their dependencies."""
    # Work in progress must not take up a fix that is waiting for its own turn.
    waiting = [r for key, r in state.user.requests.items() if key not in state.work.opened]
    for fact in state.user.instructions:
        if isinstance(fact, facts.Steered):
            if _applies(fact.tasks, tasks):
                yield f"For task {fact.tasks[0]}: {fact.text}" if fact.tasks else fact.text
        elif ruling := fact.overruled:
            if _applies(ruling.named, {*tasks, *uses}):
                yield fact.findings[0].text + (f"{ON}{ruling.about})" if ruling.about else "")
        elif fact.kind != "fix" or fact not in waiting:
            yield from _of_request(fact)


def _of_request(request: facts.Requested) -> Iterator[str]:
    """Tells later reviewers why the branch has changes that the plan does not ask for."""
    if request.kind == "adopt":
        yield f"Keep what I committed myself, up to {request.head:.7}; it need not be in the plan."
    elif request.head and not request.base:
        yield (
            f"I committed on the branch myself while you worked, up to {request.head:.7}. Those "
            "commits are no part of this work: keep them, and report nothing about them."
        )
    for finding in request.findings:
        if finding.origin == "user":
            yield ASKED_FOR + finding.text
    if any(finding.origin == "pr" for finding in request.findings):
        yield "A change that answers a comment on the pull request need not be in the plan."


def left_out(state: State) -> Iterator[str]:
    """The tasks that the user skipped or removed, and why."""
    for task in state.tasks.skipped_by_user():
        why = state.user.skips[task.id].reason or "no reason given"
        yield f"Task {task.id}, {task.title}: skipped ({why})"
    for gone in state.user.removed:
        built = "; it had been built, and that code is still on the branch" if gone.built else ""
        yield f"{gone.title} (it was task {gone.id}): removed from the plan{built}"


def _applies(named: Collection[str], tasks: Collection[str]) -> bool:
    return not tasks or not named or any(task in tasks for task in named)
