"""A plan as the journal remembers it. The text itself stays in the blob store."""

from functools import cached_property

from sdd.domain.model import BlobId, Frozen


class Document(Frozen):
    """A text for agents to read, and its name in the workspace."""

    file: str
    blob: BlobId


class Card(Frozen):
    id: str
    title: str
    line: int
    end_line: int
    fingerprint: str
    done: bool = False
    depends_on: tuple[str, ...] | None = None
    files: tuple[str, ...] = ()
    interfaces: str = ""
    context: str = ""


class Outline(Frozen):
    title: str
    text: Document
    cards: tuple[Card, ...]
    constraints: str = ""
    checks: tuple[str, ...] = ()
    background: tuple[Document, ...] = ()
    """The plan's own context, its spec and its design files."""
    spec: str | None = None
    siblings: tuple[str, ...] = ()
    """With `spec`, where to look for those files again."""

    @cached_property
    def by_id(self) -> dict[str, Card]:
        return {card.id: card for card in self.cards}


NO_PLAN = Outline(title="", text=Document(file="", blob=""), cards=())
