"""Takes over from a ledger that an agent kept by hand, trusting only what git confirms."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from sdd.domain.facts import Fact, Imported, Parked, Ruling
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.git.repository import Repository

_HEADER = re.compile(r"#+ SDD ledger\W+plan: `?(?P<plan>.+?)`?\s*$", re.IGNORECASE)
_ENTRY = re.compile(r"(?:[-*] )?(?:Task (?P<task>[\w.-]+): )?(?P<rest>.*)", re.IGNORECASE)
_RANGE = re.compile(r".*\bcommits? (?:([0-9a-f]{7,64})\.\.)?([0-9a-f]{7,64})\b")
_COMPLETE = re.compile(r"(?!.*\breview pending)completed?\s*(?:[(—–:,.-]|$)", re.IGNORECASE)
_ROUND = re.compile(r"fix round (\d)/\d", re.IGNORECASE)
_RULING = re.compile(r"\bruling: *", re.IGNORECASE)
_DASH = re.compile(r" (?:[—–]|--) ")


def plan_named_by(repository: Repository, ledger: Path) -> str | None:
    if not ledger.is_file():
        return None
    header = _HEADER.match(ledger.read_text("utf-8-sig", errors="replace").lstrip().split("\n")[0])
    return repository.recorded_name(repository.recorded_file(header["plan"])) if header else None


def find_foreign_ledger(repository: Repository, plan: str) -> Path | None:
    for home in (repository.root / name / "sdd" for name in (".smartpowers", ".superpowers")):
        own = home / Path(plan).stem / "progress.md"
        if own.is_file() and plan_named_by(repository, own) in (None, plan):
            return own
        for ledger in (*sorted(home.glob("*/progress.md")), home / "progress.md"):
            if plan_named_by(repository, ledger) == plan:
                return ledger
    return None


class LedgerImport:
    def __init__(self, repository: Repository, base: Commit, tasks: Collection[str]) -> None:
        self._repository, self._git, self._base, self._tasks = (
            repository,
            repository.git,
            base,
            tasks,
        )
        self._last_complete: Commit | None = None
        self._task_bases: dict[str, Commit | None] = {}

    def facts(self, text: str) -> Iterator[Fact]:
        for line in map(str.strip, text.splitlines()):
            if line and not _HEADER.match(line):
                yield self._read(line)

    def _read(self, line: str) -> Fact:
        entry = _ENTRY.fullmatch(line)
        assert entry, "the pattern matches any line"
        task, rest = entry["task"], entry["rest"]
        kept = Imported(tasks=(task,) if task in self._tasks else (), line=line)
        if kept.tasks and _COMPLETE.match(rest):
            return self._complete(kept, rest)
        if kept.tasks and (spent := _ROUND.match(rest)):
            return self._round(kept, rest, int(spent[1]))
        if rest.lower().startswith("minor (deferred)"):
            return kept.replace(means="set aside")
        if _RULING.search(rest):
            return _ruling(kept, rest)
        return kept

    def _complete(self, kept: Imported, rest: str) -> Imported:
        base, head = self._range(rest)
        if not head:
            doubt = "Not trusted, as the base's history lacks its commit"
            return kept.replace(line=f"{doubt}: {kept.line}")
        self._last_complete = head
        if base:  # should a later line reopen the task
            self._task_bases[kept.tasks[0]] = base
        return kept.replace(means="complete", base=base, head=head)

    def _round(self, kept: Imported, rest: str, round: int) -> Imported:
        """The line names the fix's commits; the review needs the commit before the task."""
        before_fix, head = self._range(rest)
        if head and kept.tasks[0] not in self._task_bases:
            self._task_bases[kept.tasks[0]] = self._last_complete or self._fork(before_fix or head)
        base = self._task_bases.get(kept.tasks[0])
        return kept.replace(means="round", round=round, base=base, head=head)

    def _fork(self, commit: Commit) -> Commit | None:
        default = self._repository.default_branch()
        fork = default and self._git.maybe("merge-base", f"refs/heads/{default}", commit)
        return fork if fork and fork != commit else self._git.commit_of(f"{commit}^") or commit

    def _range(self, text: str) -> tuple[Commit | None, Commit | None]:
        match = _RANGE.match(text)
        base, head = map(self._in_history, match.groups() if match else (None, None))
        return (base, head) if head else (None, None)

    def _in_history(self, short: str | None) -> Commit | None:
        commit = self._git.commit_of(short) if short else None
        return commit if commit and self._git.is_ancestor(commit, self._base) else None


def _ruling(kept: Imported, rest: str) -> Ruling:
    lead, said = _RULING.split(rest, maxsplit=1)
    if not lead.lower().startswith("parked"):
        what, why, cost = [*_DASH.split(said, maxsplit=2), "", ""][:3]
        return Ruling(tasks=kept.tasks, what=what, why=why, cost_if_wrong=cost, imported=kept.line)
    why, cost = [*_DASH.split(said, maxsplit=1), ""][:2]
    finding = Finding(id="imported", severity="important", text=lead[6:].strip(" —–-"))
    return Parked(
        tasks=kept.tasks,
        label=f"Task {kept.tasks[0]}" if kept.tasks else "Final",
        finding=finding,
        what="park it",
        why=why,
        cost_if_wrong=cost,
        about=finding.in_short,
        imported=kept.line,
    )
