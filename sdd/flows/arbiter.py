"""Judgement calls: bounded questions to the arbiter, each answer recorded as a ruling."""

from sdd.domain.facts import Carried, Parked, Ruling
from sdd.domain.findings import Finding
from sdd.domain.model import digest
from sdd.domain.results import ArbiterResult, Decision
from sdd.domain.roles import ACTIONS, Topic
from sdd.domain.standing import Standing
from sdd.flows.context import Context, ask_person
from sdd.flows.subject import Subject, items


async def arbitrate(
    ctx: Context,
    key: str,
    subject: Subject,
    standing: Standing,
    topic: Topic,
    matters: tuple[Finding, ...],
) -> list[tuple[Finding, Decision]]:
    if not matters:
        return []
    question = subject.dispatch(
        "arbiter", "opus", standing, topic=topic, items=items(matters), since=subject.opened.base
    )
    key = f"{key}/{topic}"
    while True:
        reply = await subject.consult(ctx, key, question)
        decisions = {decision.id: decision for decision in reply.read(ArbiterResult).decisions}
        stops = [decision for decision in decisions.values() if decision.action == "stop"]
        if not stops:
            break
        asked = " ".join(f"{stop.what} ({stop.why})" for stop in stops)
        answer = await ask_person(ctx, key, subject.label, subject.tasks, asked)
        if "answer" in ACTIONS[topic]:  # the user's word needs no interpreter
            return [(matters[0], stops[0].but(action="answer", what=f"The user says: {answer}"))]
        key += "/answered"

    decided = [(matter, decisions[matter.id]) for matter in matters]
    for matter, decision in decided:
        name = f"{key}/ruling-{digest(matter.id, matter.text, decision.what)}"
        await ctx.note(name, _ruling(subject, matter, decision))
    return decided


def _ruling(subject: Subject, matter: Finding, decision: Decision) -> Ruling:
    ruling = Ruling(
        tasks=subject.tasks,
        what=decision.what,
        why=decision.why,
        cost_if_wrong=decision.cost_if_wrong,
        about=matter.in_short,
        affects=decision.affects,
        red_step=decision.red_step and decision.red_step.but(task=subject.task or ""),
    )
    if decision.action in ("park", "carry"):
        kind = Parked if decision.action == "park" else Carried
        return kind(label=subject.label, finding=matter, **dict(ruling))
    return ruling


def to_fix(decided: list[tuple[Finding, Decision]]) -> tuple[Finding, ...]:
    """The matters that the arbiter wants fixed, each with its instruction."""
    return tuple(
        matter.but(text=f"{matter.text} Ruling: {decision.what}", plan_mandated=False)
        for matter, decision in decided
        if decision.action == "fix"
    )
