import os
from pathlib import Path
from typing import Any

import click

from sdd.app.inspect.report import markdown_report, write_reports
from sdd.cli.options import command_with, json_option, optional_plan_argument
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line


@command_with("report", write_reports)
@optional_plan_argument
@click.option("--watch", is_flag=True, help="Keep the file current until the run stops.")
@json_option
def command(plan: Path | None, watch: bool, as_json: bool, **options: Any) -> None:
    """Write PLAN's run up as one HTML page, or as Markdown for a pull request.

    The page needs no network and no other file. Without PLAN, the latest run.
    """
    if str(options["output"]) == "-":
        if watch or as_json:
            raise UsageError("--watch and --json need a file; give -o FILE, or leave -o out")
        click.echo(markdown_report(Terminal(), plan), nl=False)
        return
    for number, path in enumerate(write_reports(Terminal(), plan, watch=watch, **options)):
        if number == 0 and as_json:
            print_json({"path": str(path)})
        elif number == 0:
            is_near = path.is_relative_to(Path.cwd())
            click.echo(one_line(os.path.relpath(path) if is_near else str(path)))
