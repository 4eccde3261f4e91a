"""Every finding of a run, with the short id that the user sees and types."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

from sdd.domain.findings import Finding


def short_id(number: int) -> str:
    return f"F{number}"


@dataclass
class FindingIndex:
    by_id: dict[str, Finding] = field(default_factory=dict)
    short_ids: dict[str, str] = field(default_factory=dict)
    """Such as `F5`, in the order in which the findings were first recorded."""
    sent_back: set[str] = field(default_factory=set)
    """The ids of those that the user asked to have fixed."""
    fixed: set[str] = field(default_factory=set)
    """Fixed by later work than that in which they were raised."""
    not_repeated: set[str] = field(default_factory=set)
    """Deferred by a verdict that a later one has replaced."""
    lapsed: set[str] = field(default_factory=set)
    """Ended by the user's removing or skipping a task."""
    to_reconsider: dict[str, Finding] = field(default_factory=dict)
    """Lapsed findings of a final review, which may have been about other tasks."""

    proved: dict[str, Finding] = field(default_factory=dict)
    """Every finding that a reproduction confirmed, whatever became of it."""
    stay_fixed: dict[str, tuple[str, Finding]] = field(default_factory=dict)
    """Findings whose reproduction must pass at the end, each with the work item that fixed it."""

    def add(self, *findings: Finding) -> None:
        for finding in findings:
            self.by_id.setdefault(finding.id, finding)
            self.short_ids.setdefault(finding.id, short_id(len(self.short_ids) + 1))

    def send_back(self, findings: Collection[Finding]) -> None:
        self.add(*findings)
        self.sent_back.update(finding.id for finding in findings)

    def unused_id(self, id: str) -> str:
        """The user may ask again for what was fixed before, and that is a new finding."""
        ids = (f"{id}-{number}" if number > 1 else id for number in count(1))
        return next(id for id in ids if id not in self.fixed)

    def named(self, name: str) -> Finding | None:
        """By either of its ids."""
        ids = (id for id, short in self.short_ids.items() if name == id or name.upper() == short)
        return self.by_id.get(next(ids, ""))
