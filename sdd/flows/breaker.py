"""What happens when the fix rounds run out."""

from sdd.domain.errors import NeedsPerson
from sdd.domain.standing import Standing
from sdd.flows.arbiter import arbitrate
from sdd.flows.context import Context
from sdd.flows.converge import Policy, converge
from sdd.flows.subject import Subject


async def settle(ctx: Context, subject: Subject, policy: Policy) -> Standing:
    """Converges, then gets a ruling on every finding that is still open."""
    standing = await converge(ctx, subject, policy)
    if standing.leftover:
        raise NeedsPerson(
            f"{subject.label} could not be committed in {policy.rounds} rounds; its work is kept "
            f"as {standing.leftover[:7]}. Remove the cause, then run again with "
            f"--redo {subject.task}. {standing.rejection}"
        )
    await arbitrate(ctx, subject.key, subject, standing, "breaker", standing.open)
    return standing
