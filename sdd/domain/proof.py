"""What a change's tests do without the change."""

from sdd.domain.findings import CheckRun, failing
from sdd.domain.frozen import Frozen


class Unproven(Frozen):
    """A check that did not pass without the change, but not because a test ran and failed."""

    run: CheckRun
    cause: str
    needs_new_code: bool = False
    """The tests stopped at a module or a name that the change adds."""

    @property
    def remark(self) -> str:
        shown = "shows only that they use the new code" if self.needs_new_code else "proves nothing"
        could_not = f"without the change, its tests could not run ({self.cause})"
        return f"{could_not}, so `{self.run.command}` {shown}"


class Proof(Frozen):
    """Evidence of whether a change's tests would fail without the change."""

    runs: tuple[CheckRun, ...] = ()
    """The checks that ran on the commit before the change, with its tests and manifests applied."""
    could_not_run: tuple[Unproven, ...] = ()

    @property
    def failed(self) -> tuple[CheckRun, ...]:
        return tuple(run for run in self.runs if run.code)

    @property
    def all_passed(self) -> bool:
        return bool(self.runs) and not (failing(self.runs) or self.could_not_run)

    @property
    def remarks(self) -> list[str]:
        remarks = [f"without the change, its tests fail `{r.command}`" for r in self.failed[:1]]
        remarks += (unproven.remark for unproven in self.could_not_run)
        if self.all_passed:
            remarks.append("the changed tests also pass without the change")
        return remarks
