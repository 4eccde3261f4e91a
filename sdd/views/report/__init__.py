"""`sdd report`: a run as one HTML page, or as Markdown for a pull request."""

from collections import Counter
from functools import cached_property
from typing import get_args

from sdd.auditor import Audit
from sdd.domain.decisions import left_out
from sdd.domain.facts import Carried, Parked, Ruling, Steered
from sdd.domain.findings import CheckRun
from sdd.domain.text import count
from sdd.git.command import Git
from sdd.git.diffs import FileChange, changed_files
from sdd.store.archive import finish_outcome
from sdd.store.run import Run
from sdd.views import closing, costs, summary
from sdd.views.finding_status import FindingStatus, TrackedFinding, label_of, track_findings
from sdd.views.report.chart import Chart, chart_of
from sdd.views.report.markup import render
from sdd.views.report.timeline import Timeline, timeline_of
from sdd.views.report.work_items import WorkSummary, work_summaries

_VERDICTS = {"complete": "Accepted", "failed": "Not accepted"}
_SEVERITIES = ("critical", "high", "important", "medium", "minor", "low")


class Report:
    """The data for the report templates. Each part is computed only when a template uses it."""

    def __init__(self, run: Run, git: Git) -> None:
        self.run, self.state, self._git = run, run.state, git
        self.title = run.state.plan.title or run.state.started.source
        self.outcome = summary.run_state(run)
        self.verdict = _VERDICTS.get(self.outcome, self.outcome.capitalize())
        self.tasks_done = closing.tasks_done(run.state)
        self.taken = finish_outcome(run)
        self.branch = None if summary.branch_is_gone(run) else run.state.started.branch

    def html(self, live: bool = False) -> str:
        """A `live` page reloads itself."""
        return render("page.html.j2", report=self, live=live)

    def markdown(self) -> str:
        return render("pull-request.md.j2", report=self)

    @cached_property
    def audit(self) -> Audit:
        return Audit.of(self.run, self._git)

    @property
    def alerts(self) -> list[tuple[str, str]]:
        """The (kind, text) pairs shown at the top of the report."""
        state = self.state
        alerts = [(f"{q.label} asks", q.text) for q in state.open_questions()]
        if state.stopped and not alerts:
            alerts.append(("Paused", state.stopped))
        if state.finished:
            alerts += (("Still open", finding.in_full) for finding in state.finished.open)
        alerts += (("Failing since before the run", f"`{check}`") for check in state.never_green)
        return alerts + [("Audit", exception) for exception in self.audit.exceptions]

    @property
    def rulings(self) -> list[tuple[str, str, Ruling]]:
        """Id, scope and ruling. Rulings that leave a finding unfixed come first."""
        rows = ((id, _scope(r), r) for id, r in self.state.rulings_in_force().items())
        return sorted(rows, key=lambda row: not isinstance(row[2], Parked | Carried))

    @property
    def from_user(self) -> list[str]:
        """What the user decided in the plan's or a ruling's place."""
        user = self.state.user
        steering = (fact for fact in user.instructions if isinstance(fact, Steered))
        return [
            *(f"In place of {id}: {text}" for id, text in user.overruled.items()),
            *(f"{label_of(fact.tasks, 'Whole run')}: {fact.text}" for fact in steering),
            *left_out(self.state),
        ]

    @cached_property
    def findings(self) -> list[TrackedFinding]:
        def urgency(tracked: TrackedFinding) -> tuple[int, int]:
            severity = tracked.finding.severity
            rank = _SEVERITIES.index(severity) if severity in _SEVERITIES else 0
            return get_args(FindingStatus).index(tracked.fate), rank

        return sorted(track_findings(self.run), key=urgency)

    @property
    def fates(self) -> str:
        unfixed = Counter(tracked.fate for tracked in self.findings if tracked.fate != "addressed")
        listed = ", ".join(f"{number:,} {fate}" for fate, number in unfixed.items())
        return listed or ("all addressed" if self.findings else "none raised")

    @property
    def fix_rounds(self) -> str:
        rounds = (self.state.loop_of(key).round for key in self.state.opened)
        return count(sum(rounds), "fix round")

    @property
    def checks(self) -> tuple[CheckRun, ...]:
        """The latest check results."""
        state = self.state
        if landed := list(state.landed.values()):
            return landed[-1].checks
        judged = summary.attempts(state)
        return judged[-1].loop.checks if judged else tuple(state.baseline.values())

    @property
    def head(self) -> str:
        judged = summary.attempts(self.state)
        return judged[-1].loop.head if judged else self.state.tip

    @cached_property
    def known_files(self) -> list[FileChange] | None:
        """None if this repository lacks the commits."""
        return changed_files(self._git, [(self.state.base, self.head)])[0]

    @property
    def files(self) -> list[FileChange]:
        return self.known_files or []

    @cached_property
    def works(self) -> list[WorkSummary]:
        return work_summaries(self.run, self._git)

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.run)

    @cached_property
    def chart(self) -> Chart | None:
        return chart_of(self.state) if len(self.state.plan.tasks) > 1 else None

    @property
    def cost_by_role(self) -> dict[str, costs.Total]:
        return costs.by_role(self.state)

    @property
    def cost_by_task(self) -> dict[str, costs.Total]:
        totals = costs.by_task(self.state)
        return {f"Task {id}" if id else "Outside tasks": total for id, total in totals.items()}

    @property
    def task_rows(self) -> list[tuple[str, str, str, int]]:
        """Id, title, state and fix rounds."""
        state = self.state
        return [
            (c.id, c.title, summary.task_state(state, c), summary.rounds_spent(state, c.id))
            for c in state.plan.tasks
        ]


def _scope(ruling: Ruling) -> str:
    label = label_of(ruling.tasks or ruling.affects, "Whole run")
    kind = {Parked: "parked a finding", Carried: "carried a finding forward"}.get(type(ruling))
    return f"{label}: {kind}" if kind else label
