"""Plans with only `Phase N` or `Step N` headings."""

from sdd.plans.dialects.headings import headed
from sdd.plans.document import Markdown
from sdd.plans.marks import Kind, ordinal
from sdd.plans.outline import Outline, TaskSpan, rival_series, size
from sdd.plans.progress import box_rows
from sdd.plans.topics import NOT_WORK, Topic, is_an_order


def read(document: Markdown) -> Outline | None:
    phases, steps = headed(document, Kind.PHASE), headed(document, Kind.STEP)
    if steps and (size(steps) > size(phases) or _only_group(phases, steps)):
        return _chosen(document, "step headings", steps)
    return _chosen(document, "phase headings", phases) if phases else None


def _chosen(document: Markdown, dialect: str, entries: list[TaskSpan]) -> Outline:
    """Where the numbering restarts in another section, not every series need be the work."""
    series: list[list[TaskSpan]] = []
    for entry in entries:
        if not series or _restarts(document, series[-1][-1], entry):
            series.append([])
        series[-1].append(entry)
    kept = [own for own in series if _is_work(document, own)] or series
    if len(kept) > 1:
        kept = [own for own in kept if _topic(document, own) is not Topic.PROGRESS] or kept
    starts = {own[0].rows.start for own in kept}
    rivals = [own for own in series if own[0].rows.start not in starts]
    problems = (
        rival_series(own[0].rows.start, kept[0][0].rows.start)
        for own in rivals
        if _topic(document, own) is not Topic.PROGRESS
    )
    return Outline(dialect, [entry for own in kept for entry in own], problems=tuple(problems))


def _restarts(document: Markdown, previous: TaskSpan, entry: TaskSpan) -> bool:
    parents = [document.above(span.rows.start)[1:2] for span in (previous, entry)]
    return parents[0] != parents[1] and ordinal(entry.mark.label) <= ordinal(previous.mark.label)


def _topic(document: Markdown, series: list[TaskSpan]) -> Topic:
    return next(iter(document.topics(series[0].rows.start)[1:]), Topic.OTHER)


def _is_work(document: Markdown, series: list[TaskSpan]) -> bool:
    topic, parents = _topic(document, series), document.above(series[0].rows.start)[1:]
    if topic in (Topic.WORK, Topic.TASKS) or parents in ([], [document.title]):
        return True
    has_boxes = any(box_rows(document, entry) for entry in series)
    orders = sum(is_an_order(entry.mark.title) for entry in series)
    return topic not in NOT_WORK and (has_boxes or orders * 2 >= len(series))


def _only_group(phases: list[TaskSpan], steps: list[TaskSpan]) -> bool:
    """Whether the phases only group the steps: step numbers are unique, and each phase has some."""
    starts = {step.rows.start for step in steps}
    distinct = len({step.mark.label for step in steps}) == len(steps)
    return distinct and all(not starts.isdisjoint(phase.rows) for phase in phases)
