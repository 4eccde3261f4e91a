"""`sdd report`: a run as one HTML page, or as Markdown for a pull request."""

from collections import Counter
from functools import cached_property
from typing import get_args

from sdd.auditor import Audit
from sdd.domain.facts import Steered
from sdd.domain.findings import CheckRun
from sdd.domain.findings.fates import Fate, TrackedFinding, track_findings
from sdd.domain.ledger import label_of
from sdd.domain.text import count, without_escapes
from sdd.git.command import Git
from sdd.git.diffs import FileChange, changed_files
from sdd.store.archive import text_of
from sdd.store.run import Run
from sdd.views import costs
from sdd.views.report.chart import Chart, chart_of
from sdd.views.report.figures import Figures
from sdd.views.report.markup import render
from sdd.views.report.timeline import Timeline, timeline_of
from sdd.views.report.work_items import WorkSummary, work_summaries
from sdd.views.run_result import RulingSummary
from sdd.views.summary import summary_of

_LEFT_UNFIXED = {"parked": "parked a finding", "carried": "carried a finding forward"}
_MAX_OUTPUT = 3000
_SEVERITIES = ("critical", "high", "important", "medium", "minor", "low")


class Report:
    """What a report adds to the summary. Each part is computed only when a template uses it."""

    def __init__(self, run: Run, git: Git) -> None:
        self.record, self.state, self._git = run, run.state, git
        self.summary = summary_of(run)

    def html(self, live: bool = False) -> str:
        """A `live` page reloads itself."""
        return render("page.html.j2", report=self, run=self.summary, live=live)

    def markdown(self) -> str:
        return render("pull-request.md.j2", report=self, run=self.summary)

    @cached_property
    def audit(self) -> Audit:
        return Audit.of(self.record, self._git)

    @property
    def alerts(self) -> list[tuple[str, str]]:
        """The (kind, text) pairs shown at the top of the report."""
        run = self.summary
        alerts = [(f"{question.label} asks", question.text) for question in run.questions]
        if run.paused_because and not alerts:
            alerts.append(("Paused", run.paused_because))
        alerts += (("Still open", finding.in_full) for finding in run.open)
        alerts += (("Failing since before the run", line) for line in run.still_failing)
        alerts += (("Flaky", f"`{check}`") for check in run.flaky)
        alerts += (("Existing tests and check scripts", said) for said in run.old_tests)
        return alerts + [("Audit", exception) for exception in self.audit.exceptions]

    @property
    def built(self) -> list[str]:
        """What stands beside the overview, or in its place if no agent gave one."""
        run = self.summary
        titles = [task.title for task in run.tasks if task.state == "complete"]
        return run.key_changes if run.overview else titles

    @property
    def rulings(self) -> list[tuple[str, RulingSummary]]:
        """Each with its scope. Those that leave a finding unfixed come first."""
        rulings = sorted(self.summary.rulings, key=lambda ruling: not ruling.finding)
        return [(_scope(ruling), ruling) for ruling in rulings]

    @property
    def from_user(self) -> list[str]:
        """What the user decided in the plan's or a ruling's place."""
        steering = (fact for fact in self.state.user.instructions if isinstance(fact, Steered))
        return [
            *(f"In place of {id}: {text}" for id, text in self.summary.overruled.items()),
            *(f"{label_of(fact.tasks, 'Whole run')}: {fact.text}" for fact in steering),
            *self.summary.left_out,
        ]

    @cached_property
    def findings(self) -> list[TrackedFinding]:
        def urgency(tracked: TrackedFinding) -> tuple[int, int]:
            severity = tracked.finding.severity
            rank = _SEVERITIES.index(severity) if severity in _SEVERITIES else 0
            return get_args(Fate).index(tracked.fate), rank

        return sorted(track_findings(self.state), key=urgency)

    @property
    def fates(self) -> str:
        unfixed = Counter(tracked.fate for tracked in self.findings if tracked.fate != "addressed")
        listed = ", ".join(f"{number:,} {fate}" for fate, number in unfixed.items())
        return listed or ("all addressed" if self.findings else "none raised")

    @property
    def fix_rounds(self) -> str:
        rounds = (self.state.work.loop_of(key).round for key in self.state.work.opened)
        return count(sum(rounds), "fix round")

    @property
    def checks(self) -> tuple[CheckRun, ...]:
        """The latest check results."""
        state = self.state
        if landed := list(state.work.landed.values()):
            return landed[-1].checks
        judged = state.attempts()
        return judged[-1].loop.checks if judged else tuple(state.checks.baseline.values())

    @cached_property
    def known_files(self) -> list[FileChange] | None:
        """None if this repository lacks the commits."""
        return changed_files(self._git, [(self.summary.diff_base, self.summary.head)])[0]

    @property
    def files(self) -> list[FileChange]:
        return self.known_files or []

    @cached_property
    def works(self) -> list[WorkSummary]:
        return work_summaries(self.record, self._git, self.figures)

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.record)

    def output_of(self, run: CheckRun) -> str:
        """Its end. A clone's copy of the record may lack it."""
        text = without_escapes(text_of(self.record, run.output) or "").strip()
        return text if len(text) <= _MAX_OUTPUT else f"…{text[-_MAX_OUTPUT:]}"

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.record)

    @cached_property
    def chart(self) -> Chart | None:
        return chart_of(self.state) if len(self.summary.tasks) > 1 else None

    @property
    def cost_by_task(self) -> dict[str, costs.Total]:
        totals = self.summary.cost_by_task
        return {f"Task {id}" if id else "Outside tasks": total for id, total in totals.items()}


def _scope(ruling: RulingSummary) -> str:
    label = label_of(ruling.tasks or ruling.affects, "Whole run")
    return f"{label}: {_LEFT_UNFIXED[ruling.finding]}" if ruling.finding else label
