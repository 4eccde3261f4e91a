"""The interface through which flows run steps and record facts, and helpers that use it."""

import asyncio
from collections.abc import Awaitable, Collection, Iterable
from typing import Protocol, TypeVar

from sdd.domain.decisions import instructions, left_out
from sdd.domain.errors import NeedsPerson
from sdd.domain.facts import Fact, Notice, Question
from sdd.domain.frozen import digest
from sdd.domain.keys import Key
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Reply, Returned_co, Step
from sdd.domain.verdict import verdict

T = TypeVar("T")


class Context(Protocol):
    @property
    def state(self) -> State:
        """The state after every fact recorded so far, in this process or an earlier one."""

    async def do(self, key: Key, step: Step[Returned_co]) -> Returned_co:
        """Carries out a step, or returns its stored result."""

    async def note(self, key: Key, fact: Fact) -> None:
        """Records a fact, unless its key is recorded already."""

    async def next_message(self) -> None:
        """Returns once another message from the user has been recorded."""

    def inputs_changed(self) -> bool:
        """Whether the user has changed something that only a new start of the flow takes in."""


async def notice(
    ctx: Context, key: Key, label: str, tasks: tuple[str, ...], texts: Iterable[str]
) -> None:
    for text in texts:
        await ctx.note(key / f"notice-{digest(text)}", Notice(tasks=tasks, label=label, text=text))


async def gather_all(*work: Awaitable[T]) -> list[T]:
    """Like `asyncio.gather`, but on a failure lets the others finish: they are already paid for."""
    results = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


async def finish(ctx: Context, options: RunOptions) -> None:
    key = Key(f"finished-{ctx.state.commands.verdicts}")
    await ctx.note(key, verdict(ctx.state, options.require_green))


async def ask_person(ctx: Context, key: Key, label: str, tasks: tuple[str, ...], text: str) -> str:
    """Returns the user's answer. Until there is one, records the question and pauses the work."""
    id = key / f"question-{digest(text)}"
    if id not in ctx.state.questions.answers:
        if id not in ctx.state.questions.by_id:  # it may have been asked before, and withdrawn
            question = Question(id=id, tasks=tasks, label=label, text=text)
            await ctx.note(Key(f"{id}~{ctx.state.questions.asked}"), question)
        raise NeedsPerson(f"{label} needs you: {text}")
    return ctx.state.questions.answers[id]


async def dispatch_agent(
    ctx: Context,
    key: Key,
    dispatch: Dispatch,
    label: str,
    tasks: tuple[str, ...] = (),
    uses: Collection[str] = (),
) -> Reply:
    """Runs a dispatch with the user's latest words, records its notices, and reports an alarm."""
    dispatch = dispatch.with_briefing(
        from_user=tuple(instructions(ctx.state, tasks, uses)), left_out=tuple(left_out(ctx.state))
    )
    reply = await ctx.do(key, dispatch)
    await notice(ctx, key, label, tasks, reply.notices)
    if reply.alarm:
        await ask_person(ctx, key, label, tasks, reply.alarm)
    return reply
