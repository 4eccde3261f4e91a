from typing import Any

import click

from sdd.app.inspect.why import why
from sdd.cli.options import command_with, json_option
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.domain.text import one_line
from sdd.views.terminal.why import origin_text
from sdd.views.why import LineOrigin, result_of


@command_with("why", why)
@click.argument("location", metavar="FILE:LINE")
@json_option
def command(location: str, as_json: bool, **options: Any) -> None:
    """Show the task, brief, findings and rulings behind a line of code.

    The line is looked up in the checkout, then on the branches of runs that are not merged.
    Exit code 1 means that no run wrote it.
    """
    found = why(Terminal(), location, **options)
    if as_json:
        print_json(result_of(found))
    elif isinstance(found, LineOrigin):
        click.echo(origin_text(found))
    else:
        source = (
            f' It comes from {found.commit[:7]}, "{found.subject}".'
            if found and found.commit
            else ""
        )
        unless = "unless it was squashed in another clone"
        click.echo(one_line(f"No run that is recorded here wrote {location}, {unless}.{source}"))
    raise click.exceptions.Exit(0 if isinstance(found, LineOrigin) else 1)
