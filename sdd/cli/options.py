"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)
TIER = click.Choice(["haiku", "sonnet", "opus"])

plan_argument = click.argument("plan", type=FILE)
optional_plan_argument = click.argument("plan", type=FILE, required=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

_AGENT_OPTIONS = (
    click.option(
        "--backend",
        type=click.Choice(["anthropic", "claude", "codex", "command"]),
        help="The agent runtime.  [default: anthropic]",
    ),
    click.option("--agent-command", metavar="CMD", help="The program for --backend command."),
    click.option("--model", metavar="TIER|ID", help="One model for every role; no escalation."),
    click.option("--effort", metavar="LEVEL", help="Reasoning effort, such as low or high."),
)
_LIMIT_OPTIONS = (
    click.option("--max-tier", type=TIER, help="Use no tier above this one."),
    click.option("--check", "checks", metavar="CMD", multiple=True, help="A check; repeatable."),
    click.option(
        "--require-green", is_flag=True, default=None, help="Exit 1 if a check never passed."
    ),
    click.option("--budget", metavar="USD", type=float, help="Pause once this much is spent."),
    click.option(
        "--max-wait", metavar="SECONDS", type=float, help="Wait this long for a provider."
    ),
    json_option,
)


def agent_options(command: Command) -> Command:
    for option in reversed(_AGENT_OPTIONS):
        command = option(command)
    return command


def dispatch_options(command: Command) -> Command:
    """For every command that dispatches. All but `as_json` are named after their settings."""
    for option in reversed(_LIMIT_OPTIONS):
        command = option(command)
    return agent_options(command)
