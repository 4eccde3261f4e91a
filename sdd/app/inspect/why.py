"""`sdd why`: finds the run that wrote a line of code."""

import re
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.records.find import all_records, find_record
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.git.blame import BlamedLine
from sdd.views.why import LineOrigin, Search

# With or without the column that editors and compilers add.
_LOCATION = re.compile(r"(?P<file>.+?):(?P<line>0*[1-9][0-9]{0,9})(:[0-9]+)?:?")


def why(
    caller: Caller,
    location: str,
    plan: Annotated[
        Path | None, Flag("Look only at this run, and at its branch first.", "PLAN")
    ] = None,
) -> LineOrigin | BlamedLine | None:
    """If no recorded run wrote the line, what git knows of it."""
    if not (asked := _LOCATION.fullmatch(location)):
        raise UsageError(f"{location!r} is not FILE:LINE; write it like src/app.py:42")
    repository = caller.repository
    path = repository.relative(Path(asked["file"]))
    if Path(path).parts[:1] == ("..",):
        raise UsageError(f"{asked['file']} is outside this repository")
    if plan:
        runs = [find_record(repository, plan, caller.warn)]
    else:
        runs = all_records(repository, discarded_too=True, warn=caller.warn)
    search = Search(repository.git, path, int(asked["line"]))
    return search.among(runs, prefer_branch=plan is not None) or search.here
