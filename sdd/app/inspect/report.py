"""`sdd report`: writes a run's report to a file, once or for as long as the run goes on."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.records.find import find_record, follow
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.store.run import Run
from sdd.system.files import write_atomically
from sdd.views.report import Report

_REST_SECONDS = 2


def markdown_report(caller: Caller, plan: Path | None) -> str:
    return Report(
        find_record(caller.repository, plan, caller.warn), caller.repository.git
    ).markdown()


def write_reports(
    caller: Caller,
    plan: Path | None,
    output: Annotated[
        Path | None,
        Flag(
            "FILE.md gets Markdown, and - prints it.  [default: report.html in the workspace]",
            "FILE",
            ("--output", "-o"),
        ),
    ] = None,
    watch: bool = False,
) -> Iterator[Path]:
    """Yields the file each time that it is written. A name that ends in .md gets Markdown."""
    run = find_record(caller.repository, plan, caller.warn)
    path = _safe_output(caller, caller.cwd / output, run) if output else run.workspace.report
    is_markdown = (output or path).suffix.lower() in (".md", ".markdown")
    due = 0.0
    for now, working in follow(run, caller.warn) if watch else [(run, False)]:
        if (began := time.monotonic()) < due and working:
            continue
        report = Report(now, caller.repository.git)
        text = report.markdown() if is_markdown else report.html(live=working)
        if not output:
            now.workspace.create()
        write_atomically(path, text)
        yield path
        # A long report must leave the run most of the machine.
        due = time.monotonic() + max(_REST_SECONDS, 3 * (time.monotonic() - began))


def _safe_output(caller: Caller, output: Path, run: Run) -> Path:
    if output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a file; give -o a name such as report.html")
    path, source = (
        Path(os.path.realpath(output)),
        caller.repository.recorded_file(run.state.started.source),
    )
    if str(path) in map(os.path.realpath, (source, run.workspace.ledger, run.paths.journal)):
        raise UsageError(f"the report would overwrite {output}; give -o another name")
    return path
