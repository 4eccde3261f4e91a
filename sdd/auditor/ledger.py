"""Verifies that the ledger matches the journal."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from sdd.auditor.evidence import Evidence, Section
from sdd.domain.facts import Completed, Deferred, Ruling
from sdd.domain.text import count, one_line
from sdd.git.notes import read_archives
from sdd.store.archive import ArchivedRun, identity
from sdd.store.run import Run


def audit_ledger(evidence: Evidence) -> Section:
    section = _compare_copy(evidence)
    section.exceptions += _reworded(evidence.run)
    return section


def _reworded(run: Run) -> Iterator[str]:
    """Reports lines that differ from their facts, for the kinds whose wording is stable."""
    for entry in run.entries:
        if isinstance(entry.fact, Completed | Ruling | Deferred):
            fact = entry.fact
            if isinstance(fact, Deferred) and not entry.chained:  # they called every one minor
                fact = fact.replace(finding=fact.finding.replace(severity="minor"))
            for line in {one_line(line) for line in fact.lines()} - set(entry.lines):
                yield f"the journal's record {entry.key} does not read as its facts do: {line}"


def _compare_copy(evidence: Evidence) -> Section:
    run = evidence.run
    expected = run.lines()
    if isinstance(run, ArchivedRun):
        name, found, may_lag = "the ledger in the notes", run.archive.ledger, False
    elif run.workspace.ledger.exists():
        name, expected = "progress.md", run.lines_in_file()
        found = run.workspace.ledger.read_text("utf-8-sig", errors="replace").splitlines()
        may_lag = not (run.state.finished or run.state.stopped)
        if found[len(expected) :] or run.holder():  # the run may have gone on since it was read
            expected, may_lag = Run(run.paths).lines_in_file(), may_lag or bool(run.holder())
    else:
        archives = [a for a in read_archives(evidence.git) if a.identity == identity(run)]
        if not archives:
            return Section("ledger", "no copy to compare: the workspace is gone")
        name, found, may_lag = "the ledger in the notes", archives[0].ledger, True

    size = count(sum(map(bool, found)), "line")
    section = Section("ledger", f"{name} agrees with the journal ({size})")
    if found != (expected[: len(found)] if may_lag else expected):
        section.exceptions += _differences(name, found, expected)
    return section


def _differences(name: str, found: list[str], expected: list[str]) -> Iterator[str]:
    for change, start, end, first, last in SequenceMatcher(None, found, expected).get_opcodes():
        if change != "equal":
            for number, line in enumerate(found[start:end], start + 1):
                yield f"{name}, line {number}, is not in the journal: {_shown(line)}"
            for line in expected[first:last]:
                yield f"{name} lacks a line of the journal: {_shown(line)}"


def _shown(line: str) -> str:
    return one_line(line, 160) or "(a blank line)"
