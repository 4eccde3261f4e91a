"""Lays out the task graph from top to bottom, with each task below its dependencies."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.state import State
from sdd.domain.task_graph import TaskGroup, schedule
from sdd.views.summary import task_state

WIDTH, HEIGHT = 148, 42
_GAP, _ROW_GAP, _MARGIN = 12, 38, 20


@dataclass(frozen=True)
class Box:
    card: PlannedTask
    state: str
    layer: int
    x: float

    @property
    def y(self) -> int:
        return 2 + self.layer * (HEIGHT + _ROW_GAP)


@dataclass(frozen=True)
class Chart:
    boxes: list[Box]
    edges: list[tuple[Box, Box, str]]
    """From, to, and an SVG path."""
    width: float
    height: float
    box_size: tuple[int, int] = (WIDTH, HEIGHT)


def chart_of(state: State) -> Chart:
    parents = _direct_parents(schedule(state.plan.tasks, state.tasks.guidance))
    depth: dict[TaskGroup, int] = {}
    layers = defaultdict(list)
    for group, above in parents.items():
        depth[group] = 1 + max((depth[parent] for parent in above), default=-1)
        layers[depth[group]].append(group)

    width = _row_width(max(map(len, layers.values()))) + 2 * _MARGIN
    margins = [(width - _row_width(len(layers[layer]))) / 2 for layer in range(len(layers))]
    boxes: dict[TaskGroup, Box] = {}
    for layer, margin in enumerate(margins):
        # Sort by the mean position of the parents, so that few edges cross.
        groups = sorted(layers[layer], key=lambda g: fmean([boxes[p].x for p in parents[g]] or [0]))
        for column, group in enumerate(groups):
            [task] = group.tasks
            x = margin + column * (WIDTH + _GAP)
            boxes[group] = Box(task, task_state(state, task), layer, x)
    pairs = ((boxes[parent], boxes[group]) for group, above in parents.items() for parent in above)
    edges = [(start, end, _path(start, end, margins, width)) for start, end in pairs]
    return Chart(
        list(boxes.values()), edges, width, len(layers) * (HEIGHT + _ROW_GAP) - _ROW_GAP + 4
    )


def _direct_parents(groups: list[TaskGroup]) -> dict[TaskGroup, list[TaskGroup]]:
    """Each group's parents, without the edges that a longer path implies (transitive reduction)."""
    position = {group: index for index, group in enumerate(groups)}
    ancestors: dict[TaskGroup, int] = {}  # one bit for each position
    parents: dict[TaskGroup, list[TaskGroup]] = {}
    for group in groups:
        ancestors[group], parents[group] = 0, []
        for parent in sorted(group.after, key=position.__getitem__, reverse=True):
            if not ancestors[group] >> position[parent] & 1:
                parents[group].append(parent)
                ancestors[group] |= ancestors[parent] | 1 << position[parent]
    return parents


def _row_width(boxes: int) -> int:
    return boxes * (WIDTH + _GAP) - _GAP


def _path(start: Box, end: Box, margins: list[float], width: float) -> str:
    def bend(x: float, to: float, y: float) -> str:
        return (
            f"C{x:g} {y + _ROW_GAP * 0.6:g} {to:g} {y + _ROW_GAP * 0.4:g} {to:g} {y + _ROW_GAP:g}"
        )

    x, to, y = start.x + WIDTH / 2, end.x + WIDTH / 2, start.y + HEIGHT
    if not (passed := margins[start.layer + 1 : end.layer]):
        return f"M{x:g} {y}{bend(x, to, y)}"
    # Route around the layers in between, offset from the edges that start in nearby layers.
    side = min(passed) - _MARGIN * (1 + start.layer % 4) / 4.5
    side = side if x < width / 2 else width - side
    return f"M{x:g} {y}{bend(x, side, y)}V{end.y - _ROW_GAP}{bend(side, to, end.y - _ROW_GAP)}"
