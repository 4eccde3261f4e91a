"""The commands that have worked on a run, and how they ended."""

from dataclasses import dataclass

from sdd.domain import facts


@dataclass
class Commands:
    count: int = 0
    """How many have started or resumed the run."""
    is_open: bool = False
    """The last of them has recorded no ending."""
    pauses: int = 0
    verdicts: int = 0

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.CommandStarted():
                self.count, self.is_open = self.count + 1, True
            case facts.RunPaused():
                self.pauses, self.is_open = self.pauses + 1, False
            case facts.Finished():
                self.verdicts, self.is_open = self.verdicts + 1, False
            case facts.Interrupted() | facts.CommandEnded():
                self.is_open = False
