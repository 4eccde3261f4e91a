"""Runs the implementer for one attempt, and dispatches again if it is stuck or has concerns."""

from itertools import count

from sdd.domain.decisions import STUCK
from sdd.domain.findings import Finding
from sdd.domain.handover import worth_saying
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.results import Decision, ImplementerResult
from sdd.domain.roles import Topic
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.tiers import above
from sdd.flows.arbiter import arbitrate, to_fix
from sdd.flows.context import Context, ask_person
from sdd.flows.early_start import early_work
from sdd.flows.work_item import WorkItem

MAX_REDISPATCHES = 3
_BLOCKERS: dict[str, Topic] = {"NEEDS_CONTEXT": "needs-context", "BLOCKED": "blocked"}


async def implement(
    ctx: Context, work: WorkItem, loop: LoopState, dispatch: Dispatch, arbitrate_concerns: bool
) -> LoopState:
    parts: list[str] = []
    news: tuple[str, ...]
    for number in count():
        key = work.key.round(loop.round) / (f"write-{number}" if number else "write")
        early = None if number else await early_work(ctx, work, dispatch)
        reply = early.reply if early else await work.dispatch_agent(ctx, key, dispatch)
        result = reply.read(ImplementerResult)
        loop = _apply_reply(loop, reply, result)
        dispatch = dispatch.replace(commit=reply.head, leftover=reply.leftover, resume=reply.resume)
        dispatch = dispatch.with_briefing(report=reply.report, unkept=reply.unkept, told=reply.told)
        if not ctx.state.started.kind.has_final_review:  # whose reviewer says what was built
            loop = loop.replace(overview=result.summary.strip())

        observed = (f"the implementer's observation: {text}" for text in result.observations)
        await work.notice(ctx, key, observed)
        notes = [f"before release: {text}" for text in loop.before_release]
        notes += [f"learned about the repository: {text}" for text in loop.learned]
        await work.notice(ctx, work.key, notes)

        if early and early.unfinished:
            dispatch = dispatch.replace(merging=early.merging, resume=None)
            dispatch = dispatch.with_briefing(news=early.unfinished, told=())
            continue

        decision, is_stuck = None, result.status in _BLOCKERS
        if not (is_stuck or (arbitrate_concerns and result.status == "DONE_WITH_CONCERNS")):
            loop = loop.replace(concerns=_concerns_of(result))
            said = (f"the implementer's concern: {text}" for text in loop.concerns)
            await work.notice(ctx, key, said)
        if is_stuck:
            blocker = STUCK + " ".join((result.summary, *result.concerns))
            if loop.redispatches < MAX_REDISPATCHES:
                decision = await _arbitrate_blocker(ctx, key, work, loop, result.status, blocker)
            news = (blocker, decision.what) if decision else (blocker,)
        elif arbitrate_concerns and (fixes := await _concerns(ctx, key, work, loop, result)):
            news = tuple(fix.text for fix in fixes)
        elif parts:
            dispatch = dispatch.replace(resume=None).with_briefing(part=parts.pop(0), news=())
            continue
        else:
            break

        if loop.redispatches >= MAX_REDISPATCHES:
            question = f"{loop.redispatches} re-dispatches did not settle this. {news[0]}"
            answer = await ask_person(ctx, key, work.label, work.tasks, question)
            news += (f"The user says: {answer}",)
        loop = loop.replace(redispatches=loop.redispatches + 1)
        dispatch = dispatch.with_briefing(news=news)
        if decision and decision.action == "escalate":
            loop = loop.replace(tier=work.limits.allow(above(loop.tier)))
            was, now = dispatch.tier, work.limits.allow(above(dispatch.tier))
            dispatch = dispatch.replace(tier=now, resume=None)
            change = f"from tier {was} to {now}" if now != was else f"{was} is the highest tier"
            escalation = f"escalation: {change}; a fresh implementer goes on, as the arbiter ruled"
            await work.notice(ctx, key, [escalation])
        elif decision and decision.action == "split":
            parts[:0] = new = decision.subtasks or (decision.what,)
            listed = "; ".join(f"({n}) {part}" for n, part in enumerate(new, 1))
            split = f"split into parts, each for a fresh implementer: {listed}"
            await work.notice(ctx, key, [split])
            dispatch = dispatch.replace(resume=None).with_briefing(part=parts.pop(0))
    return loop


def _apply_reply(loop: LoopState, reply: Reply, result: ImplementerResult) -> LoopState:
    return loop.replace(
        written=True,
        concerns=(),
        head=reply.head,
        resume=reply.resume,
        told=reply.told,
        report=reply.report,
        leftover=reply.leftover,
        rejection=reply.rejection,
        unkept=reply.unkept,
        decisions=tuple(dict.fromkeys(loop.decisions + result.decisions)),
        before_release=worth_saying(loop.before_release + result.before_release),
        learned=worth_saying(loop.learned + result.learned),
        key_changes=tuple(
            dict.fromkeys(loop.key_changes + (result.key_changes or (result.summary,)))
        ),
    )


async def _arbitrate_blocker(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, status: str, blocker: str
) -> Decision:
    finding = Finding(id=work.key.finding_id("stuck"), severity="important", text=blocker)
    [(_, decision)] = await arbitrate(ctx, key, work, loop, _BLOCKERS[status], (finding,))
    return decision


def _concerns_of(result: ImplementerResult) -> tuple[str, ...]:
    is_unexplained = result.status == "DONE_WITH_CONCERNS" and not result.observations
    return result.concerns or ((result.summary,) if is_unexplained else ())


async def _concerns(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, result: ImplementerResult
) -> tuple[Finding, ...]:
    if result.status != "DONE_WITH_CONCERNS":
        return ()
    concerns = tuple(
        Finding(id=work.key.finding_id(f"concern-{number}"), severity="important", text=text)
        for number, text in enumerate(_concerns_of(result), 1)
    )
    return to_fix(await arbitrate(ctx, key, work, loop, "concerns", concerns))
