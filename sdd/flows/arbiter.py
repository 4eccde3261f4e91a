"""Asks the arbiter to choose among fixed actions, and records each answer as a ruling."""

from sdd.domain.facts import Carried, Parked, Ruling
from sdd.domain.findings import Finding
from sdd.domain.frozen import digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.results import ArbiterResult, Decision
from sdd.domain.roles import ACTIONS, Topic
from sdd.flows.context import Context, ask_person
from sdd.flows.work_item import WorkItem, items


async def arbitrate(
    ctx: Context,
    key: Key,
    work: WorkItem,
    loop: LoopState,
    topic: Topic,
    findings: tuple[Finding, ...],
    unverified: tuple[Finding, ...] = (),
    unconfirmed: tuple[Finding, ...] = (),
    maybe_wanted: tuple[Finding, ...] = (),
) -> list[tuple[Finding, Decision]]:
    """Asks about all of them in one dispatch.

    Of `unverified` and `unconfirmed` it asks whether a defect is real, and of `maybe_wanted`
    whether the user's words accept a proved one.
    """
    topics: dict[str, Topic] = {finding.id: topic for finding in findings}
    topics |= {finding.id: "unverified" for finding in unverified + unconfirmed}
    # Agents know only the released topics, and this one has the right actions: fix or park.
    topics |= {finding.id: "plan-mandated" for finding in maybe_wanted}
    if not (findings := findings + unverified + unconfirmed + maybe_wanted):
        return []
    topic = topics[findings[0].id]
    question = work.dispatch(
        "arbiter", loop, topic=topic, items=items(findings), since=work.opened.base
    ).with_briefing(
        topics=topics,
        findings=tuple(f for f in findings if f.confirmed and f not in unconfirmed),
        unconfirmed=tuple(finding.id for finding in unconfirmed),
        maybe_wanted=tuple(finding.id for finding in maybe_wanted),
    )
    key = key / topic
    while True:
        reply = await work.dispatch_agent(ctx, key, question)
        decisions = {decision.id: decision for decision in reply.read(ArbiterResult).decisions}
        stops = [decision for decision in decisions.values() if decision.action == "stop"]
        if not stops:
            break
        asked = " ".join(f"{stop.what} ({stop.why})" for stop in stops)
        answer = await ask_person(ctx, key, work.label, work.tasks, asked)
        if "answer" in ACTIONS[topic]:  # the arbiter need not restate the user's answer
            return [
                (findings[0], stops[0].replace(action="answer", what=f"The user says: {answer}"))
            ]
        key /= "answered"

    kinds = {finding.id: "unconfirmed" for finding in unconfirmed}
    kinds |= {finding.id: "maybe-wanted" for finding in maybe_wanted}
    decided = []
    for finding in findings:
        decision, asked_as = decisions[finding.id], topics[finding.id]
        if decision.action in ("note", "park"):  # a finding is parked, and a doubt is noted
            is_doubt = asked_as in ("unverified", "concerns") and finding not in unconfirmed
            decision = decision.replace(action="note" if is_doubt else "park")
        decided.append((finding, decision))
        kind = kinds.get(finding.id, asked_as)
        name = key / f"ruling-{digest(finding.id, finding.text, decision.what)}"
        await ctx.note(name, _ruling(work, kind, finding, decision))
    return decided


def _ruling(work: WorkItem, topic: str, finding: Finding, decision: Decision) -> Ruling:
    ruling = Ruling(
        tasks=work.tasks,
        what=decision.what,
        why=decision.why,
        cost_if_wrong=decision.cost_if_wrong,
        about=finding.in_short,
        question=finding.in_full if finding.in_full != finding.in_short else "",
        topic=topic,
        action=decision.action,
        affects=decision.affects,
        red_step=decision.red_step and decision.red_step.replace(task=work.task or ""),
    )
    if decision.action in ("park", "carry"):
        kind = Parked if decision.action == "park" else Carried
        return kind(label=work.label, finding=finding, **dict(ruling))
    return ruling.replace(to_fix=finding) if finding.confirmed else ruling


def to_fix(decided: list[tuple[Finding, Decision]]) -> tuple[Finding, ...]:
    """The findings that the arbiter wants fixed, each with its instruction."""
    return tuple(
        finding.replace(text=f"{finding.text} Ruling: {decision.what}", plan_mandated=False)
        for finding, decision in decided
        if decision.action == "fix"
    )
