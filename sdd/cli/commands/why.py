import json
import re
from pathlib import Path

import click

from sdd.cli.options import FILE, json_option
from sdd.cli.records import all_records, find_record
from sdd.cli.runs import current_repository
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.views.why import Search

# With or without the column that editors and compilers add.
_LOCATION = re.compile(r"(?P<file>.+?):(?P<line>0*[1-9][0-9]{0,9})(:[0-9]+)?:?")


@click.command("why")
@click.argument("location", metavar="FILE:LINE")
@click.option("--plan", type=FILE, help="Look only at this run, and at its branch first.")
@json_option
def command(location: str, plan: Path | None, as_json: bool) -> None:
    """Show the task, brief, findings and rulings behind a line of code.

    The line is looked up in the checkout, then on the branches of runs that are not merged.
    Exit code 1 means that no run wrote it.
    """
    if not (asked := _LOCATION.fullmatch(location)):
        raise UsageError(f"{location!r} is not FILE:LINE; write it like src/app.py:42")
    repository = current_repository()
    path = repository.relative(Path(asked["file"]))
    if Path(path).parts[:1] == ("..",):
        raise UsageError(f"{asked['file']} is outside this repository")
    runs = [find_record(repository, plan)] if plan else all_records(repository, discarded_too=True)
    search = Search(repository.git, path, int(asked["line"]))
    if origin := search.among(runs, prefer_branch=plan is not None):
        click.echo(json.dumps(origin.as_json()) if as_json else origin.as_text())
        return
    here = search.here
    if as_json:
        click.echo(json.dumps({"run": None, "commit": here and here.commit}))
    else:
        source = (
            f' It comes from {here.commit[:7]}, "{here.subject}".' if here and here.commit else ""
        )
        click.echo(one_line(f"No run that is recorded here wrote {location}.{source}"))
    raise click.exceptions.Exit(1)
