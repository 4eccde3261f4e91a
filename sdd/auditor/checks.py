"""Verifies that the checks ran on the recorded commits, and that every failure is excused."""

from collections.abc import Iterable

from sdd.auditor.evidence import Evidence, Section
from sdd.domain import facts
from sdd.domain.findings import CheckRun, failing
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.ledger import label_of
from sdd.domain.text import count


def audit_checks(evidence: Evidence) -> Section:
    auditor = _Auditor(evidence)
    for entry in evidence.run.entries:
        auditor.apply(entry.fact)
    commits = count(len({commit for commit, _ in auditor.confirmed}), "commit")
    verified = f"{count(len(auditor.confirmed), 'result')} on {commits}, as the ledger says"
    return Section(
        "checks",
        verified if auditor.confirmed else "none ran, so only reviews gated this work",
        list(dict.fromkeys(auditor.exceptions)),
    )


class _Auditor:
    """Reads the facts in order, because the active and excused checks change during a run."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.exceptions: list[str] = []
        self.confirmed: set[tuple[Commit, str]] = set()
        self._active: tuple[str, ...] = ()
        self._due: dict[tuple[str, Commit], tuple[str, ...]] = {}
        """The checks that were active when a work item's commit was judged."""
        self._red_at_base: set[str] = set()
        self._excused: set[str] = set()
        """Checks that later work may inherit as failing: from the base, or through a ruling."""
        self._ruled: set[tuple[str, str]] = set()

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.ChecksChosen():
                self._active = fact.checks
            case facts.Baseline():
                self._red_at_base.update(failing(fact.runs))
                self._excused.update(failing(fact.runs))
            case facts.Ruling():
                self._apply_ruling(fact)
            case facts.RoundJudged():
                self._apply_pass(fact)
            case facts.Completed():
                due = self._due.get((fact.work_item, fact.head), self._active)
                self._confirm(label_of(fact.tasks), fact.head, due)
            case facts.Landed():
                self._apply_landing(fact)
            case facts.Finished(accepted=True):
                self._apply_acceptance(fact)

    def _apply_ruling(self, ruling: facts.Ruling) -> None:
        if ruling.red_step:
            self._ruled.add((ruling.red_step.task, ruling.red_step.check))
        if isinstance(ruling, facts.Parked | facts.Carried) and (check := ruling.finding.check):
            self._ruled.update((task, check) for task in ruling.tasks or (ruling.finding.origin,))

    def _apply_pass(self, judged: facts.RoundJudged) -> None:
        head, claimed = judged.loop.head, judged.loop.checks
        self._due[Key(judged.work_item).root, head] = self._active
        if self._evidence.tree_of(head):  # abandoned work is not fetched
            self._confirm(label_of(judged.tasks, judged.label), head, (), claimed)

    def _apply_landing(self, landed: facts.Landed) -> None:
        is_request = landed.work_item in self._evidence.state.user.requests
        label = Key(landed.work_item).label if is_request else label_of(landed.tasks)
        due = self._due.get((landed.work_item, landed.tip))
        runs = self._confirm(label, landed.tip, self._active if due is None else due, landed.checks)
        for check in failing(runs) if landed.tasks or is_request else ():
            whose = landed.tasks or (landed.work_item,)
            if check in self._excused or any((id, check) in self._ruled for id in whose):
                self._excused.add(check)
            else:
                problem = f"landed at {landed.tip[:7]}, where `{check}` fails, with no ruling"
                self.exceptions.append(f"{label} {problem}")

    def _apply_acceptance(self, finished: facts.Finished) -> None:
        due = self._due.get((final.work_item, finished.head), ()) if (final := self._final) else ()
        for check in failing(self._confirm("Final review", finished.head, due)):
            if check not in self._red_at_base:
                problem = f"the run is accepted, but `{check}` fails at {finished.head[:7]}"
                self.exceptions.append(problem)

    @property
    def _final(self) -> facts.WorkStarted | None:
        state = self._evidence.state
        return state.work.final if state.started.kind.has_final_review else None

    def _confirm(
        self, label: str, commit: Commit, due: Iterable[str], claimed: tuple[CheckRun, ...] = ()
    ) -> tuple[CheckRun, ...]:
        """Returns the stored runs of the `due` and `claimed` checks on the tree of `commit`.

        A missing run, or one that contradicts its claim, is added to `exceptions`.
        """
        tree = self._evidence.tree_of(commit)
        real = [run for c in self._evidence.checked[commit] if c.tree == tree for run in c.runs]
        claims = {run.command: run for run in claimed}
        confirmed = []
        for command in dict.fromkeys((*due, *claims)):
            runs, claim = [run for run in real if run.command == command], claims.get(command)
            if not runs:
                self.exceptions.append(
                    f"{label}: no run of `{command}` on {commit[:7]} is recorded"
                )
            elif claim and claim not in runs:
                problem = f"`{command}` is said to have {claim.outcome} on {commit[:7]}"
                self.exceptions.append(f"{label}: {problem}, but its own run {runs[-1].outcome}")
            else:
                self.confirmed.add((commit, command))
            confirmed += [claim] if claim and claim in runs else runs[-1:]
        return tuple(confirmed)
