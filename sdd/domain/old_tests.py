"""What a change did to the tests and check scripts that were there before it."""

from typing import Literal, TypeAlias

from sdd.domain.findings import CheckRun
from sdd.domain.frozen import Frozen
from sdd.domain.text import one_line, some_of

How: TypeAlias = Literal["deleted", "disabled", "edited", "moved", "added"]
_MOST_NAMED = 30


class Edit(Frozen):
    path: str
    how: How
    """Only a file of settings is `added`, as a new one can change what a check runs."""
    tests: tuple[str, ...] = ()
    """Empty if it is about the file."""
    check: str = ""
    """For a script, the check that uses it."""

    @property
    def text(self) -> str:
        names = f" ({some_of(list(dict.fromkeys(self.tests)))})" if self.tests else ""
        user = f", which `{one_line(self.check)}` uses" if self.check else ""
        return f"{self.how}: {self.path}{names}{user}"


class OldTests(Frozen):
    edits: tuple[Edit, ...] = ()
    failed: tuple[CheckRun, ...] = ()
    """The checks that pass on the change, but not with the old tests and scripts put back."""

    @property
    def remarks(self) -> list[str]:
        failures = [f"with the old versions, `{run.command}` {run.outcome}" for run in self.failed]
        edits = [edit.text for edit in self.edits[:_MOST_NAMED]]
        if more := len(self.edits[_MOST_NAMED:]):
            edits.append(f"and {more:,} more")
        return edits + failures

    def plus(self, later: "OldTests", known: "OldTests") -> "OldTests":
        """Adds what a last fix did to tests that the work itself had written.

        Files in `known` had been edited before that fix, which may have restored them.
        """
        covered = {edit.path for edit in (*self.edits, *known.edits)}
        edits = tuple(edit for edit in later.edits if edit.path not in covered)
        if not edits:
            return self
        failing = {run.command for run in self.failed}
        failed = tuple(run for run in later.failed if run.command not in failing)
        return OldTests(edits=self.edits + edits, failed=self.failed + failed)
