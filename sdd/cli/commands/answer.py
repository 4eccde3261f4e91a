from pathlib import Path
from typing import Any

import click

from sdd.app.steering.answer import answer
from sdd.cli.options import command_with, plan_argument
from sdd.cli.terminal import Terminal
from sdd.domain.text import one_line


@command_with("answer", answer)
@plan_argument
@click.argument("text")
def command(plan: Path, text: str, **options: Any) -> None:
    """Record TEXT as the reply to the question that paused PLAN's run."""
    result = answer(Terminal(), plan, text, **options)
    click.echo(f"Answered ({result.answered.label}): {one_line(result.answered.text)}")
    for other in result.still_open:
        click.echo(f"Still open ({other.label}): {one_line(other.text)}")
    click.echo(
        "The run goes on with it." if result.live else "Run the paused command again to go on."
    )
