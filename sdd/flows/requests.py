"""Work that the user asks for beside the plan's tasks: a fix, a sync, or their own commits."""

from dataclasses import dataclass, replace

from sdd.domain.briefing import Briefing
from sdd.domain.errors import NeedsPerson
from sdd.domain.facts import Requested, RequestRestarted, WorkStarted
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.ledger import span
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Merge, WriteRequestBrief
from sdd.domain.text import count
from sdd.flows.arbiter import arbitrate, to_fix
from sdd.flows.context import Context
from sdd.flows.converge import converge
from sdd.flows.land import advance, land_or_resolve, note_landing
from sdd.flows.reproductions import Reproductions
from sdd.flows.review import TaskPolicy
from sdd.flows.work_item import WorkItem


@dataclass(frozen=True)
class RequestPolicy(TaskPolicy):
    since: Commit | None = None
    """Where the first review starts."""

    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch | None:
        # A request may need no change, and only a judge can say so.
        if loop.reviewed == loop.head and loop.open and not loop.leftover:
            return self.re_review(work, loop)
        return super().judge(work, loop)

    def first_judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        return super().first_judge(work, loop).replace(since=self.since)

    def describe(self, before: LoopState, after: LoopState, base: Commit, addressed: int) -> str:
        return super().describe(before, after, self.since or base, addressed)


def next_request(state: State) -> Key | None:
    """The request to work on now. While there is one, no task starts."""
    waiting = state.work.open_requests()

    def is_ready(work_item: str) -> bool:
        request = state.user.requests[work_item]
        touches_running = any(task in state.work.underway for task in request.tasks)
        return not touches_running and not (request.overruled and state.user.wants_pause)

    begun = (work_item for work_item in waiting if work_item in state.work.opened)
    work_item = next(begun, None) or next(filter(is_ready, waiting), None)
    return Key(work_item) if work_item else None


async def run_request(ctx: Context, options: RunOptions, key: Key) -> None:
    state, request = ctx.state, ctx.state.user.requests[key]
    write_brief = WriteRequestBrief(
        file=f"{key}-brief.md", request=request, constraints=state.plan.constraints
    )
    brief = await ctx.do(key / "brief", write_brief)
    must_pass = {finding.check for finding in request.findings}
    excused = tuple(command for command in state.checks.red if command not in must_pass)
    start = LoopState(head=state.tip, tier=options.limits.allow("sonnet"), excused=excused)
    opened = WorkStarted(work_item=key, base=state.tip, start=start, line="")
    briefing = Briefing(brief=brief)
    work = WorkItem.on_branch(state, options, opened, key.label, briefing, _message(request))
    work = replace(work, prove_tests=options.prove_tests and request.kind == "fix")
    if key not in state.work.opened:
        await (_open_merge if request.commit else _open_fix)(ctx, work, request)
    if key not in state.work.landed:
        work = replace(work, opened=state.work.opened[key])
        since = (request.kind == "sync" and request.base) or state.tip
        loop = await converge(ctx, work, RequestPolicy(since=since))
        if loop.leftover:
            await ctx.note(key / "restarted", RequestRestarted(work_item=key))
            raise NeedsPerson(
                f"{work.label} could not be committed; its work is kept as {loop.leftover[:7]}. "
                f"Remove the cause, then run this again. {loop.rejection}"
            )
        contested = tuple(finding for finding in loop.open if not finding.required)
        await arbitrate(ctx, key, work, loop, "breaker", contested)
        await note_landing(ctx, work, loop)
    await advance(ctx, work)


def _message(request: Requested) -> str:
    if request.kind == "sync":
        return f"Merge {request.target}"
    if request.kind == "adopt":
        return "Fix what the review of the adopted commits found"
    return "Repair what followed from an overruled ruling" if request.overruled else "Fix findings"


async def _open_fix(ctx: Context, work: WorkItem, request: Requested) -> None:
    """The findings stand in for a first review, so the loop begins with a fix round."""
    opened, brief = work.opened, work.briefing.brief
    start = opened.start.replace(
        written=True,
        judged=True,
        reviewed=opened.base,
        brief=brief and brief.blob,
        open=request.findings + await _overruled_defect(ctx, work, request),
    )
    line = f"{work.label}: started at {opened.base[:7]} ({count(len(start.open), 'finding')})"
    await ctx.note(work.key / "open", opened.replace(start=start, line=line))


async def _overruled_defect(
    ctx: Context, work: WorkItem, request: Requested
) -> tuple[Finding, ...]:
    """The proved finding of an overruled ruling, unless the user's words accept its behaviour.

    The defect is still proved once its ruling is withdrawn, so the arbiter reads their words.
    """
    proved = request.overruled and request.overruled.proved
    if not proved or ctx.state.findings.status(proved.id) == "lapsed":
        return ()
    start = work.opened.start
    found = await Reproductions(ctx, work.key, work, start.head).repeat([proved])
    decided = await arbitrate(ctx, work.key, work, start, "plan-mandated", (), maybe_wanted=found)
    return tuple(finding.replace(required=True) for finding in to_fix(decided))


async def _open_merge(ctx: Context, work: WorkItem, request: Requested) -> None:
    """Lands a clean merge of the target at once. The final review sees the two sides together."""
    opened, tip, commit = work.opened, work.opened.base, request.commit or ""
    what = request.target if request.kind == "sync" else "the adopted commits"
    step = Merge(tip=tip, head=commit, message=f"Merge {what}", slot=work.slot)
    merged = await ctx.do(work.key / "merge", step)
    if merged.commit and request.kind == "adopt":
        line = f"{work.label}: review of {span(tip, merged.commit)}"
        start = opened.start.replace(head=merged.commit, written=True)
        await ctx.note(
            work.key / "open", opened.replace(base=merged.commit, start=start, line=line)
        )
    else:
        said = f"merged {what} ({span(tip, merged.commit or tip)})"
        await land_or_resolve(ctx, work, opened.replace(merging=commit), merged, what, said)
