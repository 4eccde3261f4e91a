import click

from sdd.app.setup.trust import trust
from sdd.cli.options import json_option
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.config.trust import as_lines


@click.command("trust")
@json_option
def command(as_json: bool) -> None:
    """Accept this repository's config as it is now.

    A tracked config needs this to run a program outside the sandbox, widen the sandbox, send data
    elsewhere or raise your budget. The consent to a key lasts until its value changes.
    """
    result = trust(Terminal())
    if as_json:
        print_json(result)
    elif result.trusted:
        click.echo(f"Trusted in {result.config}:\n{as_lines(result.trusted)}")
    else:
        click.echo(f"Nothing in {result.config} needs trust.")
