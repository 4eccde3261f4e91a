"""A plan as it is stored in the journal. The text itself is in the blob store."""

from functools import cached_property

from sdd.domain.frozen import BlobId, Frozen


class Document(Frozen):
    """A text for agents to read, and its name in the workspace."""

    file: str
    blob: BlobId


class PlannedTask(Frozen):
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


class PlanSnapshot(Frozen):
    title: str
    text: Document
    cards: tuple[PlannedTask, ...]
    constraints: str = ""
    checks: tuple[str, ...] = ()
    background: tuple[Document, ...] = ()
    """The plan's own context, its spec and its design files."""
    spec: str | None = None
    siblings: tuple[str, ...] = ()
    """Glob patterns that, with `spec`, locate the background files when they are read again."""

    @cached_property
    def by_id(self) -> dict[str, PlannedTask]:
        return {task.id: task for task in self.cards}


NO_PLAN = PlanSnapshot(title="", text=Document(file="", blob=""), cards=())
