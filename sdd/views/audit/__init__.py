"""`sdd audit`: verifies a run's facts against git and against the stored step results."""

from dataclasses import asdict, dataclass
from typing import Any

from sdd.domain.errors import UsageError
from sdd.domain.text import count, one_line
from sdd.git.command import Git
from sdd.store.run import Run
from sdd.views.audit.checks import audit_checks
from sdd.views.audit.commits import audit_commits
from sdd.views.audit.evidence import Evidence, Section
from sdd.views.audit.findings import audit_findings
from sdd.views.audit.finish import audit_finish
from sdd.views.audit.ledger import audit_ledger
from sdd.views.finding_status import track_findings
from sdd.views.layout import heading, styled


@dataclass(frozen=True)
class Audit:
    ok: bool
    exceptions: list[str]
    source: str
    finished: bool
    sections: list[Section]

    @classmethod
    def of(cls, run: Run, git: Git) -> "Audit":
        try:
            evidence = Evidence(run, git)
            findings = audit_findings(evidence, track_findings(run))
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"the record of {run.paths.name} is damaged: a step's result is malformed"
            ) from error
        sections = [
            audit_commits(evidence),
            audit_checks(evidence),
            findings,
            audit_ledger(evidence),
            *audit_finish(evidence),
        ]
        exceptions = [exception for section in sections for exception in section.exceptions]
        state = run.state
        return cls(not exceptions, exceptions, state.started.source, bool(state.finished), sections)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def as_text(self) -> str:
        verdict = (
            count(len(self.exceptions), "exception") if self.exceptions else "the record holds"
        )
        lines = [
            heading(f"Audit of {self.source}: {verdict}{' so far' * (not self.finished)}."),
            "",
        ]
        for section in self.sections:
            for text in section.exceptions:
                lines.append(_row(styled("FAIL", "red", "bold"), section.name, text))
            if not section.exceptions:
                lines.append(_row(styled("ok  ", "green"), section.name, section.verified))
            lines += (_row("note", section.name, text) for text in section.remarks)
        return "\n".join(lines)


def _row(mark: str, name: str, text: str) -> str:
    return f"{mark}  {name:<8}  {one_line(text)}"
