"""Gets one attempt written, whatever status the implementer comes back with."""

from itertools import count

from sdd.domain.findings import Finding
from sdd.domain.results import Decision, ImplementerResult
from sdd.domain.roles import Topic
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.tiers import above
from sdd.flows.arbiter import arbitrate, to_fix
from sdd.flows.context import Context, ask_person
from sdd.flows.subject import Subject

MAX_REDISPATCHES = 3
_STUCK: dict[str, Topic] = {"NEEDS_CONTEXT": "needs-context", "BLOCKED": "blocked"}


async def write(
    ctx: Context, subject: Subject, standing: Standing, dispatch: Dispatch, sort_concerns: bool
) -> Standing:
    parts: list[str] = []
    news: tuple[str, ...]
    for number in count():
        key = f"{subject.key}/round-{standing.round}/write" + (f"-{number}" if number else "")
        reply = await subject.consult(ctx, key, dispatch)
        result = reply.read(ImplementerResult)
        standing = _after(standing, reply, result)
        dispatch = dispatch.but(commit=reply.head, leftover=reply.leftover, resume=reply.resume)
        dispatch = dispatch.telling(report=reply.report, unkept=reply.unkept)

        decision = None
        if result.status in _STUCK:
            trouble = f"The implementer is stuck: {' '.join((result.summary, *result.concerns))}"
            if standing.redispatches < MAX_REDISPATCHES:
                decision = await _unstick(ctx, key, subject, standing, result.status, trouble)
            news = (trouble, decision.what) if decision else (trouble,)
        elif sort_concerns and (fixes := await _concerns(ctx, key, subject, standing, result)):
            news = tuple(fix.text for fix in fixes)
        elif parts:
            dispatch = dispatch.but(resume=None).telling(part=parts.pop(0), news=())
            continue
        else:
            break

        if standing.redispatches >= MAX_REDISPATCHES:
            question = f"{standing.redispatches} re-dispatches did not settle this. {news[0]}"
            answer = await ask_person(ctx, key, subject.label, subject.tasks, question)
            news += (f"The user says: {answer}",)
        standing = standing.but(redispatches=standing.redispatches + 1)
        dispatch = dispatch.telling(news=news)
        if decision and decision.action == "escalate":
            standing = standing.but(tier=subject.ladder.allow(above(standing.tier)))
            dispatch = dispatch.but(tier=subject.ladder.allow(above(dispatch.tier)), resume=None)
        elif decision and decision.action == "split":
            parts[:0] = decision.subtasks or [decision.what]
            dispatch = dispatch.but(resume=None).telling(part=parts.pop(0))
    return standing


def _after(standing: Standing, reply: Reply, result: ImplementerResult) -> Standing:
    return standing.but(
        written=True,
        head=reply.head,
        resume=reply.resume,
        report=reply.report,
        leftover=reply.leftover,
        rejection=reply.rejection,
        unkept=reply.unkept,
        decisions=tuple(dict.fromkeys(standing.decisions + result.decisions)),
        key_changes=tuple(
            dict.fromkeys(standing.key_changes + (result.key_changes or (result.summary,)))
        ),
    )


async def _unstick(
    ctx: Context, key: str, subject: Subject, standing: Standing, status: str, trouble: str
) -> Decision:
    matter = Finding(id=f"{subject.key}:stuck", severity="important", text=trouble)
    [(_, decision)] = await arbitrate(ctx, key, subject, standing, _STUCK[status], (matter,))
    return decision


async def _concerns(
    ctx: Context, key: str, subject: Subject, standing: Standing, result: ImplementerResult
) -> tuple[Finding, ...]:
    if result.status != "DONE_WITH_CONCERNS":
        return ()
    concerns = tuple(
        Finding(id=f"{subject.key}:concern-{number}", severity="important", text=text)
        for number, text in enumerate(result.concerns or (result.summary,), 1)
    )
    return to_fix(await arbitrate(ctx, key, subject, standing, "concerns", concerns))
