"""Lists a run's requirements, and keeps the list true when the user changes the work."""

from collections.abc import Iterable, Sequence
from itertools import count

from sdd.domain.briefing import Item
from sdd.domain.decisions import instructions, left_out
from sdd.domain.facts import RequirementsListed
from sdd.domain.frozen import digest
from sdd.domain.keys import Key
from sdd.domain.requirements import Requirement
from sdd.domain.results import TaskGuidance
from sdd.domain.state import State
from sdd.flows.context import Context


async def list_requirements(
    ctx: Context, texts: Sequence[str], basis: str, tasks: Sequence[TaskGuidance] = ()
) -> None:
    """Makes these the requirements. One whose text is unchanged keeps its id and its probe."""
    state, known = ctx.state, ctx.state.requirements
    owners: dict[str, list[str]] = {text.strip(): [] for text in texts}
    for task in (task for task in tasks if task.id in state.plan.by_id):
        for place in (place for place in task.requirements if 1 <= place <= len(texts)):
            owners[texts[place - 1].strip()].append(state.plan.by_id[task.id].fingerprint)
    listed, numbers = {r.text for r in known.table()}, count(known.ever_listed + 1)
    added = tuple(
        Requirement(id=f"REQ-{next(numbers)}", text=text, owners=tuple(fingerprints))
        for text, fingerprints in owners.items()
        if text not in listed
    )
    withdrawn = tuple(r.untried() for r in known.table() if r.text not in owners)
    fact = RequirementsListed(added=added, withdrawn=withdrawn, basis=basis)
    await ctx.note(Key(f"requirements-{known.listings}"), fact)


async def list_once(ctx: Context, texts: Sequence[str], tasks: Sequence[TaskGuidance] = ()) -> None:
    if texts and not ctx.state.requirements.listings:
        await list_requirements(ctx, texts, basis_of(ctx.state), tasks)


def are_outdated(state: State) -> bool:
    return bool(state.requirements.listings) and state.requirements.basis != basis_of(state)


def basis_of(state: State) -> str:
    documents = [document.blob for document in (state.plan.text, *state.plan.background)]
    return digest(documents, list(left_out(state)), list(instructions(state, (), ())))


def as_items(requirements: Iterable[Requirement]) -> tuple[Item, ...]:
    return tuple(Item(id=requirement.id, text=requirement.text) for requirement in requirements)
