"""`sdd audit`: verifies a run's facts against git and against the stored step results."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sdd.auditor.checks import audit_checks
from sdd.auditor.commits import audit_commits
from sdd.auditor.evidence import Evidence, Section
from sdd.auditor.findings import audit_findings
from sdd.auditor.finish import audit_finish
from sdd.auditor.images import audit_images
from sdd.auditor.ledger import audit_ledger
from sdd.auditor.notes import audit_notes
from sdd.auditor.outside import other_runs
from sdd.auditor.record import audit_record
from sdd.auditor.reproductions import audit_reproductions
from sdd.auditor.result import audit_result
from sdd.domain.errors import UsageError
from sdd.domain.findings.fates import track_findings
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.store.archive import identity
from sdd.store.run import Run


@dataclass(frozen=True)
class Audit:
    ok: bool
    exceptions: list[str]
    source: str
    finished: bool
    sections: list[Section]

    @classmethod
    def of(
        cls,
        run: Run,
        git: Git,
        asking: frozenset[object] = frozenset(),
        *,
        signers: str | None = None,
        commit: Commit | None = None,
        base: Commit | None = None,
    ) -> "Audit":
        """`asking` identifies the runs whose audits wait for this one.

        `signers` is the text of an allowed-signers file, and `commit` must be the accepted result,
        with no unreviewed commit since `base`.
        """

        def audited_elsewhere(commits: Collection[Commit]) -> Iterator[tuple[str, Commit, Commit]]:
            seen = asking | {identity(run)}
            for other in other_runs(run, git):
                ended = other.state.finished
                is_new = other.state.started.kind.has_tasks and identity(other) not in seen
                if not (is_new and ended and ended.accepted and ended.head in commits):
                    continue
                if cls.of(other, git, seen, signers=signers).ok:
                    yield other.paths.name, other.state.started.base, ended.head

        try:
            evidence = Evidence(run, git)
            tracked = track_findings(run.state)
            findings = [audit_findings(evidence, tracked), *audit_reproductions(evidence, tracked)]
            record = audit_record(run, git, signers)
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"the record of {run.paths.name} is damaged: a step's result is malformed"
            ) from error
        sections = [
            audit_commits(evidence, audited_elsewhere),
            audit_checks(evidence),
            *findings,
            audit_ledger(evidence),
            *audit_images(run),
            *audit_finish(evidence),
            *record,
            *audit_notes(evidence),
            *([audit_result(evidence, commit, base, audited_elsewhere)] if commit else []),
        ]
        exceptions = [exception for section in sections for exception in section.exceptions]
        state = run.state
        return cls(not exceptions, exceptions, state.started.source, bool(state.finished), sections)
