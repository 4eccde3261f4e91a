"""Short ways to write the facts of a run."""

from sdd.domain import facts
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import NO_PLAN, PlannedTask, PlanSnapshot
from sdd.domain.state import State

BASE, HEAD = "a" * 40, "b" * 40
WHY = {"what": "Leave it.", "why": "It is harmless.", "cost_if_wrong": "A bug."}


def fold(*story, workflow="run"):
    """Each part of the story is a fact, or a list of them."""
    state = State()
    state.apply(facts.Started(workflow=workflow, source="PLAN.md", base=BASE))
    if workflow == "run":
        state.apply(plan("1", "2"))
    for part in story:
        for fact in part if isinstance(part, list) else [part]:
            state.apply(fact)
    return state


def task(id, **more):
    return PlannedTask(id=id, title=f"Step {id}", line=1, end_line=1, fingerprint=id, **more)


def plan(*ids, removed=()):
    gone = tuple(facts.RemovedTask(id=id, title=f"Step {id}") for id in removed)
    return facts.PlanRead(
        plan=PlanSnapshot(title="", text=NO_PLAN.text, tasks=tuple(map(task, ids))), removed=gone
    )


def finding(id, severity="important", **more):
    return Finding(id=id, severity=severity, text=f"Defect {id}", **more)


def check(passes):
    return CheckRun(command="make", code=0 if passes else 1, output="blob:" + "0" * 64)


def tasks_of(work_item):
    return (work_item[5],) if work_item.startswith("task-") else ()


def opened(work_item, *still_open, carried=()):
    start = LoopState(head=BASE, tier="sonnet", open=still_open)
    tasks = tasks_of(work_item)
    return facts.WorkStarted(
        tasks=tasks, work_item=work_item, base=BASE, start=start, carried=carried, line=""
    )


def judged(work_item, raised=(), addressed=(), still_open=(), checks=()):
    return facts.RoundJudged(
        tasks=tasks_of(work_item),
        work_item=work_item,
        label=work_item,
        loop=LoopState(head=HEAD, tier="sonnet", open=(*still_open, *raised), checks=checks),
        since=BASE,
        raised=raised,
        addressed=tuple(found.id for found in addressed),
        line="",
    )


def ruled(kind, found):
    return kind(tasks=tasks_of(found.id), label="Work", finding=found, **WHY)


def deferred(found):
    return facts.Deferred(tasks=tasks_of(found.id), label="Work", finding=found)


def landed(work_item, checks=()):
    return facts.Landed(tasks=tasks_of(work_item), work_item=work_item, tip=HEAD, checks=checks)


def completed(work_item):
    done = facts.Completed(tasks=tasks_of(work_item), work_item=work_item, base=BASE, head=HEAD)
    return [landed(work_item), done]
