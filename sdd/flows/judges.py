"""Dispatches a judge or, for a final review, as many as the user has named."""

from sdd.domain.findings.joining import joined
from sdd.domain.keys import Key
from sdd.domain.results import FinalReviewerResult
from sdd.domain.steps import Dispatch, Reply
from sdd.flows.context import Context, gather_all
from sdd.flows.work_item import WorkItem


async def ask_judges(ctx: Context, key: Key, work: WorkItem, dispatch: Dispatch) -> Reply:
    if dispatch.role != "final-reviewer" or work.final_reviewers == 1:
        return await work.dispatch_agent(ctx, key, dispatch)

    async def ask(seat: int) -> Reply:
        seated = dispatch.replace(seat=seat, slot=dispatch.slot.replace(number=seat))
        return await work.dispatch_agent(ctx, Key(f"{key}-{seat + 1}") if seat else key, seated)

    replies = await gather_all(*map(ask, range(work.final_reviewers)))
    result = joined([reply.read(FinalReviewerResult) for reply in replies])
    return replies[0].replace(result=result.model_dump(mode="json"))
