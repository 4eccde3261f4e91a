"""Adopts the services that pre-flight proposes."""

from sdd.domain.facts import ServicesChosen
from sdd.domain.keys import Key
from sdd.domain.results import PreflightResult
from sdd.domain.run_options import RunOptions
from sdd.domain.services import TRIAL, Service
from sdd.domain.steps import CheckoutSlot, Reproduce
from sdd.flows.context import Context, notice


async def adopt_services(
    ctx: Context, options: RunOptions, result: PreflightResult, label: str
) -> None:
    """They are used if the user has declared none, and if they get ready as a probe needs them."""
    state, key = ctx.state, Key("preflight") / "services"
    if options.has_services or state.checks.services or not result.services:
        return
    services = tuple(Service(**dict(proposed)) for proposed in result.services)
    slot = CheckoutSlot(setup=state.checks.setup, services=services)
    trial = Reproduce(command=TRIAL, commit=state.tip, base=state.tip, slot=slot)
    if (await ctx.do(key / "trial", trial)).run.passed:
        await ctx.note(key, ServicesChosen(services=services))
    else:
        commands = "`, `".join(service.command for service in services)
        said = f"it proposed to serve `{commands}`, which does not get ready, so it is not used"
        await notice(ctx, key, label, (), [said])
