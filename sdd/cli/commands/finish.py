from itertools import islice
from typing import Any

import click

from sdd.app.finish.finish import FinishRequest, finish
from sdd.cli.options import SectionedCommand, command_with, json_option, plan_argument
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.domain.errors import Declined
from sdd.domain.text import one_line


class _FinishCommand(SectionedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--squash` takes a value only after `=`. Click would take the next word, the plan."""
        options = (p for p in self.params if isinstance(p, click.Option) and not p.is_flag)
        with_value = {name for option in options for name in option.opts}
        words, rest = [], iter(args)
        for word in rest:
            words.append("--squash=all" if word == "--squash" else word)
            if word == "--":
                words += rest
            elif words[-1] in with_value:
                words += islice(rest, 1)
        return super().parse_args(ctx, words)


@command_with("finish", FinishRequest, cls=_FinishCommand)
@plan_argument
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Take PLAN's run: merge it, publish it, keep it or discard it.

    Its record goes into git notes and its workspace is removed; log, why, audit and report go on
    working. Exit code 1 means a conflict, a failing check or a secret, and that nothing changed.
    """
    result = finish(Terminal(), FinishRequest(**options))
    if not result.taken:
        raise Declined(result.detail)
    if as_json:
        print_json(result)
    else:
        click.echo(one_line(f"{result.name}: {result.detail}"))
        click.echo(f"The record is in {result.notes}; `sdd log {result.name}` reads it.")
