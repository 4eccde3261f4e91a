"""Images that a judge saved as evidence."""

from sdd.domain.facts.base import Fact
from sdd.domain.findings import Image
from sdd.domain.frozen import Commit
from sdd.domain.roles import Role


class ImagesSaved(Fact):
    step: str
    """The dispatch's key, which starts with that of its work item."""
    role: Role
    commit: Commit
    images: tuple[Image, ...]
