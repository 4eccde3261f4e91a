"""What the agents leave for the user: what was built, and what is still for a person to do.

Only work that stands has a say, so what was skipped or redone takes its notes with it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from sdd.domain.facts import RoundJudged
from sdd.domain.frozen import digest
from sdd.domain.loop_state import LoopState
from sdd.domain.state import State

_NOTHING = ("", "none", "nothing", "n/a")
"""What models put in a list that they mean to leave empty."""


@dataclass(frozen=True)
class Note:
    text: str
    labels: tuple[str, ...]
    """The work that it comes from, such as `Task 2`."""
    evidence: str = ""
    """For a step by hand, how a later judge verified it."""

    @property
    def id(self) -> str:
        return f"H-{digest(_gist(self.text))[:4]}"

    @property
    def source(self) -> str:
        return ", ".join(self.labels)


def overview(state: State) -> str:
    said = [judged.loop.overview for judged in _standing(state) if judged.loop.overview]
    return said[-1] if said else ""


def before_release(state: State) -> list[Note]:
    return _merged(state, lambda loop: loop.before_release)


def learned(state: State) -> list[Note]:
    return _merged(state, lambda loop: loop.learned)


def by_hand(state: State) -> list[Note]:
    """What judges left for a person to verify, and no later judge has verified."""
    return [note for note in _steps_by_hand(state) if not note.evidence]


def verified(state: State) -> list[Note]:
    return [note for note in _steps_by_hand(state) if note.evidence]


def worth_saying(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.strip() for text in texts if _gist(text) not in _NOTHING))


def _steps_by_hand(state: State) -> list[Note]:
    notes: dict[str, Note] = {}
    for judged in _standing(state):
        for gist, note in notes.items():
            if evidence := judged.loop.verified.get(note.id):
                notes[gist] = replace(note, evidence=evidence)
        _add(notes, judged.loop.by_hand, judged.label)
    return list(notes.values())


def _merged(state: State, texts_of: Callable[[LoopState], tuple[str, ...]]) -> list[Note]:
    notes: dict[str, Note] = {}
    for judged in _standing(state):
        _add(notes, texts_of(judged.loop), judged.label)
    return list(notes.values())


def _add(notes: dict[str, Note], texts: Iterable[str], label: str) -> None:
    """A note that is made again keeps its first wording, and loses any evidence."""
    for text in worth_saying(texts):
        first = notes.get(_gist(text), Note(text, ()))
        notes[_gist(text)] = Note(first.text, tuple(dict.fromkeys((*first.labels, label))))


def _gist(text: str) -> str:
    return " ".join(text.replace("`", "").casefold().split()).rstrip(".!")


def _standing(state: State) -> Iterator[RoundJudged]:
    """The last pass of each work item that is in the result, or on its way there."""
    work = state.work
    # Without a final review nothing lands, and each work item goes on from the one before.
    keeps_all = not state.started.kind.has_final_review
    for key, passes in work.passes.items():
        if keeps_all or not (work.is_abandoned(key) or state.tasks.were_redone(key)):
            yield passes[-1]
