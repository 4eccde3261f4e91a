"""The order of a plan's work: batches, dependencies and the critical path."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sdd.domain.outline import Card
from sdd.domain.results import Guidance

MAX_BATCH = 12


@dataclass(eq=False)
class Unit:
    """A task, or a batch of tasks that share one brief and one review."""

    cards: list[Card]
    uses: set[str] = field(default_factory=set)
    """The tasks that it is said to depend on, finished ones too."""
    after: set["Unit"] = field(default_factory=set)
    before: list["Unit"] = field(default_factory=list)
    chain: int = 1
    """The length of the longest chain of units that starts here."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(card.id for card in self.cards)


def schedule(
    cards: Sequence[Card],
    guidance: Mapping[str, Guidance],
    batches: Sequence[Sequence[str]] = (),
    ticked: Sequence[Card] = (),
) -> list[Unit]:
    """The units for these pending tasks, in an order in which one worker could do them."""
    # A ticked task passes on what it would have waited for: a checklist names only the last step.
    passed_on: dict[str, tuple[str, ...]] = {}
    for card in ticked:
        passed_on[card.id] = _through(passed_on, card.depends_on or ())
    cards = [
        card.but(depends_on=card.depends_on + _through(passed_on, card.depends_on))
        if card.depends_on and passed_on
        else card
        for card in cards
    ]
    needs = {card.id: _stated_needs(card, guidance.get(card.id)) for card in cards}
    declared = {card.id: card.depends_on for card in cards}
    # Where pre-flight contradicts the plan, the plan's order stands.
    ordered = _in_order(cards, needs) or _in_order(cards, declared) or list(cards)
    units = _batched(ordered, needs, batches)
    _link(units, needs)
    for unit in reversed(units):
        unit.chain = 1 + max((later.chain for later in unit.before), default=0)
    return units


def critical_path(units: Sequence[Unit]) -> list[Unit]:
    path: list[Unit] = []
    while units:
        path.append(max(units, key=lambda unit: unit.chain))
        units = path[-1].before
    return path


_Needs = Mapping[str, tuple[str, ...] | None]


def _through(passed_on: Mapping[str, tuple[str, ...]], ids: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(other for id in ids for other in passed_on.get(id, (id,))))


def _stated_needs(card: Card, guidance: Guidance | None) -> tuple[str, ...] | None:
    advised = guidance.depends_on if guidance else None
    if card.depends_on is None and advised is None:
        return None
    return tuple(id for id in (*(card.depends_on or ()), *(advised or ())) if id != card.id)


def _in_order(cards: Sequence[Card], needs: _Needs) -> list[Card] | None:
    """Plan order, except that a task follows what it needs. None if that is circular."""
    position = {card.id: index for index, card in enumerate(cards)}
    unmet = [{position[id] for id in needs[card.id] or () if id in position} for card in cards]
    wanted_by: list[list[int]] = [[] for _ in cards]
    for index, earlier in enumerate(unmet):
        for other in earlier:
            wanted_by[other].append(index)
    ready = [index for index, earlier in enumerate(unmet) if not earlier]
    ordered = []
    while ready:
        ordered.append(cards[index := heapq.heappop(ready)])
        for later in wanted_by[index]:
            unmet[later].remove(index)
            if not unmet[later]:
                heapq.heappush(ready, later)
    return ordered if len(ordered) == len(cards) else None


def _batched(cards: list[Card], needs: _Needs, batches: Sequence[Sequence[str]]) -> list[Unit]:
    """A task joins its batch unless it would overtake a task that it must follow."""
    batch_of = {id: number for number, batch in enumerate(batches) for id in batch}
    units: list[Unit] = []
    latest: dict[int | None, int] = {}
    for card in cards:
        index = latest.get(batch_of[card.id]) if card.id in batch_of else None
        if index is not None and len(units[index].cards) < MAX_BATCH:
            overtaken = (other for unit in units[index + 1 :] for other in unit.cards)
            if not any(_follows(card, other, needs) for other in overtaken):
                units[index].cards.append(card)
                continue
        latest[batch_of.get(card.id)] = len(units)
        units.append(Unit([card]))
    return units


def _follows(card: Card, other: Card, needs: _Needs) -> bool:
    stated = needs[card.id]
    return stated is None or other.id in stated or not set(card.files).isdisjoint(other.files)


def _link(units: list[Unit], needs: _Needs) -> None:
    unit_of: dict[str, Unit] = {}
    last_to_touch: dict[str, Unit] = {}
    frontier: set[Unit] = set()  # waiting for these is waiting for everything so far
    for unit in units:
        files = {file for card in unit.cards for file in card.files}
        unit.uses = {id for card in unit.cards for id in needs[card.id] or ()} - set(unit.ids)
        unit.after = {unit_of[id] for id in unit.uses if id in unit_of}
        unit.after |= {last_to_touch[file] for file in files if file in last_to_touch}
        if any(needs[id] is None for id in unit.ids):
            unit.after |= frontier
        for earlier in unit.after:
            earlier.before.append(unit)
        frontier -= unit.after
        frontier.add(unit)
        unit_of.update(dict.fromkeys(unit.ids, unit))
        last_to_touch.update(dict.fromkeys(files, unit))
