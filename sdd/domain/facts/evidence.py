"""Images that a judge saved as evidence."""

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import BlobId, Commit, Frozen
from sdd.domain.roles import Role


class Image(Frozen):
    name: str
    blob: BlobId
    """The file's bytes in base64, since blobs hold text."""


class ImagesSaved(Fact):
    step: str
    """The dispatch's key, which starts with that of its work item."""
    role: Role
    commit: Commit
    images: tuple[Image, ...]
