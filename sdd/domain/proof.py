"""What a change's tests do without the change."""

from sdd.domain.findings import CheckRun, failing
from sdd.domain.frozen import Frozen


class Proof(Frozen):
    """Evidence of whether a change's tests would fail without the change."""

    runs: tuple[CheckRun, ...] = ()
    """Check results on the commit before the change, with only its test files applied."""
    deleted: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if red := failing(self.runs):
            remarks.append(f"without the change, its tests fail `{red[0]}`")
        elif self.runs:
            remarks.append("the changed tests also pass without the change")
        if self.deleted:
            remarks.append(f"tests deleted: {', '.join(self.deleted)}")
        if self.skipped:
            remarks.append(f"tests newly skipped: {', '.join(self.skipped)}")
        return remarks
