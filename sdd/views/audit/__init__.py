"""`sdd audit`: holds a run's facts against git and against its steps' own results."""

from dataclasses import asdict, dataclass
from typing import Any

import click

from sdd.domain.errors import UsageError
from sdd.domain.text import count, one_line
from sdd.effects.git import Git
from sdd.store.run import Run
from sdd.views.audit.checks import audit_checks
from sdd.views.audit.commits import audit_commits
from sdd.views.audit.evidence import Evidence, Section
from sdd.views.audit.findings import audit_findings
from sdd.views.audit.ledger import audit_ledger
from sdd.views.fates import trace_findings
from sdd.views.layout import heading


@dataclass(frozen=True)
class Audit:
    source: str
    finished: bool
    sections: tuple[Section, ...]

    @classmethod
    def of(cls, run: Run, git: Git) -> "Audit":
        try:
            evidence = Evidence(run, git)
            findings = audit_findings(evidence, trace_findings(run))
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"the record of {run.place.name} is damaged: a step's result is malformed"
            ) from error
        sections = audit_commits(evidence), audit_checks(evidence), findings, audit_ledger(evidence)
        return cls(run.state.started.source, run.state.finished is not None, sections)

    @property
    def exceptions(self) -> list[str]:
        return [exception for section in self.sections for exception in section.exceptions]

    def as_json(self) -> dict[str, Any]:
        return {"ok": not self.exceptions, "exceptions": self.exceptions, **asdict(self)}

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
                lines.append(_row(click.style("FAIL", fg="red", bold=True), section.name, text))
            if not section.exceptions:
                lines.append(_row(click.style("ok  ", fg="green"), section.name, section.verified))
            lines += (_row("note", section.name, text) for text in section.remarks)
        return "\n".join(lines)


def _row(mark: str, name: str, text: str) -> str:
    return f"{mark}  {name:<8}  {one_line(text)}"
