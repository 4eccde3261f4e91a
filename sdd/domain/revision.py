"""What an edit to a plan means for a run that is under way."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher

from sdd.domain.outline import Card, Outline
from sdd.domain.state import State


@dataclass
class Revision:
    changed: list[str] = field(default_factory=list)
    """Started tasks whose text is no longer what was worked on."""
    constraints: bool = False
    moved: dict[str, str] = field(default_factory=dict)
    """Tasks under a new number: old id to new."""
    replaced: list[str] = field(default_factory=list)
    """Started tasks whose id now names other work, or none."""

    @classmethod
    def between(cls, state: State, new: Outline) -> "Revision":
        old, started = state.outline, {*state.completed, *state.underway, *state.imported_rounds}
        if not started and not state.preflight:
            return cls()
        unchanged = {c.id for c in old.cards if _fingerprint(new, c.id) == c.fingerprint}
        edited = [card for card in old.cards if card.id not in unchanged]
        unclaimed = {card.title: card.id for card in new.cards if card.id not in unchanged}
        moved = {
            card.id: unclaimed.pop(card.title)
            for card in edited
            if card.title in unclaimed and _title(new, card.id) != card.title
        }
        changed = [card for card in edited if card.id in started]
        return cls(
            changed=[card.id for card in changed],
            constraints=old.constraints.split() != new.constraints.split(),
            moved=moved,
            replaced=[
                card.id
                for card in changed
                if card.id in moved or card.id in moved.values() or not _resembles(card, new)
            ],
        )

    @property
    def needs_consent(self) -> list[str]:
        what = [f"task {id}" for id in self.changed if id not in self.moved]
        what += ["the Global Constraints"] * self.constraints
        return what + ["the numbering"] * bool(self.moved)


def is_another_plan(old: Outline, new: Outline) -> bool:
    """Whether a file holds a new plan, rather than an edit of the one that was there."""
    if {card.fingerprint for card in old.cards} & {card.fingerprint for card in new.cards}:
        return False
    shared_titles = {card.title for card in old.cards} & {card.title for card in new.cards}
    return old.title != new.title or not shared_titles


def _fingerprint(outline: Outline, id: str) -> str | None:
    return outline.by_id[id].fingerprint if id in outline.by_id else None


def _title(outline: Outline, id: str) -> str | None:
    return outline.by_id[id].title if id in outline.by_id else None


def _resembles(card: Card, new: Outline) -> bool:
    title = _title(new, card.id)
    return title is not None and SequenceMatcher(None, card.title, title).ratio() >= 0.6
