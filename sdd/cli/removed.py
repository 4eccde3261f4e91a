"""Names of release 0.1.0 that sdd no longer uses. `sdd.old_names` leads here."""

import click

from sdd.cli import options
from sdd.domain.roles import roles_of
from sdd.domain.tiers import TIERS

TIER = click.Choice(TIERS)
DO_ROLES = roles_of("do")
VOID = "its verdict is void"


def agent_options(command: options.Command) -> options.Command:
    return options.setting_options("doctor", only=_AGENT_SETTINGS)(command)


def dispatch_options(command: options.Command) -> options.Command:
    return options.setting_options("do", only=_DISPATCH_SETTINGS)(options.json_option(command))


def planning_options(command: options.Command) -> options.Command:
    command = options.setting_options("plan", only=_PLANNING_SETTINGS)(options.json_option(command))
    return options.planning_options(command)


_AGENT_SETTINGS = ("backend", "agent_command", "model", "effort")
_DISPATCH_SETTINGS = (*_AGENT_SETTINGS, "max_tier", "checks", "budget", "max_wait")
_PLANNING_SETTINGS = (*_DISPATCH_SETTINGS, "research_sources", "research_agents", "plan_agents")
