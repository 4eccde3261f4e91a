"""With several jobs, a task's first implementer may work while the task before it is reviewed.

Nothing else of the task starts early. Its turn comes as usual, from the run's tip, and it takes up
the early work only if the work that it was built on has landed.
"""

from dataclasses import dataclass

from sdd.domain.facts import StartedEarly
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.steps import Dispatch, Merge, Reply
from sdd.flows.context import Context
from sdd.flows.work_item import WorkItem

_STEP = "write-early"


@dataclass(frozen=True)
class EarlyWork:
    reply: Reply
    merging: Commit | None = None
    """Its commit, if an implementer has to finish the merge with the tip."""
    unfinished: tuple[str, ...] = ()
    """What a second implementer is told, if one is needed."""


async def write_early(ctx: Context, work: WorkItem, after: Key, writer: Dispatch) -> None:
    assert writer.briefing.brief, "a task has one"
    started = StartedEarly(
        tasks=work.tasks,
        work_item=work.key,
        after=after,
        base=writer.commit,
        brief=writer.briefing.brief.blob,
    )
    await ctx.note(work.key / f"early-{writer.cache_key()}", started)
    await work.dispatch_agent(ctx, work.key.round(0) / _STEP, writer)


async def early_work(ctx: Context, work: WorkItem, writer: Dispatch) -> EarlyWork | None:
    """What the task's early implementer did, on top of the commit that `writer` starts from."""
    early, brief = ctx.state.work.started_early.get(work.key), writer.briefing.brief
    if not early or writer.round:
        return None
    key = work.key.round(0) / _STEP
    is_outdated = work.key in ctx.state.work.outdated_early
    is_as_asked = brief and brief.blob == early.brief and not is_outdated
    if is_as_asked and early.after in ctx.state.work.landed:
        # The stored reply, or the rest of a dispatch that was cut short.
        as_begun = writer.replace(commit=early.base, base=early.base, items=())
        reply = await work.dispatch_agent(ctx, key, as_begun.with_briefing(carried=()))
        if writer.commit == early.base:
            return EarlyWork(reply, unfinished=_carried(writer))
        if not reply.leftover:
            return await _merged(ctx, key, work, writer, reply)
    said = "its early work is dropped, as its instructions or the work that it built on changed"
    await work.notice(ctx, key, [said])
    return None


async def _merged(
    ctx: Context, key: Key, work: WorkItem, writer: Dispatch, reply: Reply
) -> EarlyWork:
    tip = writer.commit
    step = Merge(tip=tip, head=reply.head, message=work.merge_message, slot=work.slot)
    merged = await ctx.do(key / "merge", step)
    if merged.commit:
        said = f"its early work is merged with {tip[:7]}, which has landed since"
        await work.notice(ctx, key, [said])
        return EarlyWork(reply.replace(head=merged.commit), unfinished=_carried(writer))
    said = f"the merge of its early work with {tip[:7]} goes to an implementer ({merged.trouble})"
    await work.notice(ctx, key, [said])
    news = (
        "This task was implemented while the one before it was under review, and the branch has "
        f"changed since. Merging the two failed: {merged.trouble}. The merge is in your folder. "
        "Finish it so that both sides' behaviour survives, and do not abort it."
    )
    return EarlyWork(reply.replace(head=tip), reply.head, (news, *_carried(writer)))


def _carried(writer: Dispatch) -> tuple[str, ...]:
    news = 'The task is implemented. What remains is what is listed under "Also yours".'
    return (news,) if writer.items else ()
