"""Plans with only `Phase N` or `Step N` headings."""

from sdd.plan.dialects.headings import headed
from sdd.plan.document import Markdown
from sdd.plan.marks import Kind
from sdd.plan.outline import Outline, TaskSpan, size


def read(document: Markdown) -> Outline | None:
    phases, steps = headed(document, Kind.PHASE), headed(document, Kind.STEP)
    if steps and (size(steps) > size(phases) or _only_group(phases, steps)):
        return Outline("step headings", steps)
    return Outline("phase headings", phases) if phases else None


def _only_group(phases: list[TaskSpan], steps: list[TaskSpan]) -> bool:
    """Whether the phases only group the steps: step numbers are unique, and each phase has some."""
    starts = {step.rows.start for step in steps}
    distinct = len({step.mark.label for step in steps}) == len(steps)
    return distinct and all(not starts.isdisjoint(phase.rows) for phase in phases)
