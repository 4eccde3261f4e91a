"""sdd's own remarks, which go to stderr beside the progress."""

import click

from sdd.domain.text import printable


def warn(text: str) -> None:
    click.echo(f"sdd: {printable(text)}", err=True)
