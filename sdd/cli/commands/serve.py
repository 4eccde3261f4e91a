from pathlib import Path

import click

from sdd.app.setup.serve import serve_folder
from sdd.cli.options import optional_plan_argument
from sdd.cli.terminal import Terminal


class _WithCommand(click.Command):
    """click drops the `--`, which here tells COMMAND from PLAN."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.obj = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command("serve", cls=_WithCommand)
@optional_plan_argument
@click.pass_obj
def command(words: list[str], plan: Path | None) -> None:
    """Start the services of this folder or, in a copy, those of PLAN's result.

    Each [services.NAME] of the config gets a free port in $PORT, and starts when the one before it
    is ready. Later ones and COMMAND get $SDD_NAME_PORT and $SDD_NAME_URL, and the last one's URL as
    $SDD_URL. Without COMMAND, it prints the URLs and stays up.

    Exits with COMMAND's code, or 125 if a service does not get ready, and leaves nothing running.
    """
    if plan is None:
        raise click.exceptions.Exit(serve_folder(Terminal(), words))
    from sdd.app.setup.serve_result import serve_result  # slow to import

    try:
        code = serve_result(Terminal(), plan, words)
    except KeyboardInterrupt:  # the usual way to stop it, and there is nothing to resume
        code = 130
    raise click.exceptions.Exit(code)
