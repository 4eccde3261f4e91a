"""The `sdd` command and its one error boundary."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import click

from sdd.app.errors import InternalError, explaining_os_errors, pausing_on_bugs
from sdd.cli.output import print_failure
from sdd.cli.streams import prepare_streams, wants_colour, warn
from sdd.domain.errors import SddError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_CLICKS_OWN = (click.ClickException, click.Abort, click.exceptions.Exit)

# The summaries stand here so that `sdd --help` imports no command.
COMMANDS = {
    "Start here": {
        "demo": "Watch a small run with a scripted agent; needs no key.",
        "init": "Write a commented config, with proposed checks.",
        "plan": "Write a plan for a task.",
        "run": "Implement, check and review every task of a plan, on a branch.",
        "status": "Show a run's tasks, decisions and cost, or list the runs.",
        "answer": "Reply to the question that paused a run.",
        "finish": "Merge, publish, keep or discard a run's branch.",
    },
    "Work without a plan": {
        "do": "Do one task with no plan, and have it judged.",
        "auto": "Plan a task, carry it out and verify it.",
        "ticket": "Implement a ticket until it passes.",
        "evaluate": "Judge an existing change against a ticket.",
        "review": "Give this branch the final review, with no plan or ticket.",
    },
    "Change a run": {
        "steer": "Give an instruction to a run's next agents.",
        "pause": "Stop a run after the tasks in progress.",
        "skip": "Leave a task out.",
        "overrule": "Replace a decision made for you, and have the work repaired.",
        "fix": "Send findings, review comments or your own words back to a run.",
        "sync": "Merge the target branch into a run's branch.",
    },
    "See what happened": {
        "log": "Read what a run did, or one agent's prompt and transcript.",
        "report": "Write a run up as one HTML or Markdown page.",
        "why": "Show the task, findings and rulings behind a line of code.",
        "audit": "Check a run's record against git.",
    },
    "Try the program": {
        "serve": "Start the services, of this folder or of a run's result.",
        "browser": "Run a Playwright script on their pages.",
    },
    "Set up and tidy": {
        "doctor": "Find out whether a run could start here, and what to mend.",
        "trust": "Accept this repository's config as it is now.",
        "check": "Show how a plan is read, and what is wrong with it.",
        "clean": "Remove the workspaces of finished runs.",
        "completion": "Print the completion script for a shell.",
    },
    "For scripts and servers": {
        "workspace": "Print the path of a plan's workspace.",
        "brief": "Write one task's brief.",
        "package": "Write the review package of a commit range.",
        "worker": "Carry out steps for runs on Temporal.",
        "mcp": "Serve these commands to a chat, over MCP.",
    },
}
_MASK_SECRETS = {"run", "plan", *COMMANDS["Work without a plan"], *COMMANDS["Change a run"]}


class LazyGroup(click.Group):
    """Finds `sdd NAME` as `command` in `sdd.cli.commands.NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        if cmd_name in _MASK_SECRETS and not ctx.resilient_parsing:
            import_module("sdd.system.secrets").load_scanner_early()
        command: click.Command = import_module(f"sdd.cli.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        with pausing_on_bugs(*_CLICKS_OWN):  # before click takes an EOFError for Ctrl-C
            return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """click's own would import every command at each press of the tab key."""
        from click.shell_completion import CompletionItem

        offered = (item for section in COMMANDS.values() for item in section.items())
        names = [CompletionItem(n, help=text) for n, text in offered if n.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), text) for name, text in section.items()])


@click.group(
    cls=LazyGroup,
    epilog="`sdd COMMAND --help` lists a command's options.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="smartpowers-sdd", prog_name="sdd")
def cli() -> None:
    """Have coding agents implement a Markdown plan, with every task checked and reviewed."""


def main(command: click.Command = cli) -> None:
    prepare_streams()
    # Imports and journals make objects that live to the end; sweeping them doubles start-up time.
    gc.set_threshold(700_000)
    atexit.register(gc.freeze)
    try:
        colour = None if wants_colour() else False  # None: only on a terminal
        with explaining_os_errors(), pausing_on_bugs(*_CLICKS_OWN):
            sys.exit(command.main(prog_name="sdd", standalone_mode=False, color=colour))
    except click.ClickException as error:
        error.show()
        print_failure(error.format_message(), 2)
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted; run the same command to resume", 130)
    except SddError as error:
        if isinstance(error, InternalError) and os.environ.get("SDD_DEBUG", "") not in ("", "0"):
            print(error.traceback, end="", file=sys.stderr)
        _fail(str(error), error.exit_code)


def _fail(message: str, exit_code: int) -> None:
    warn(message)
    print_failure(message, exit_code)
    sys.exit(exit_code)
