"""Texts stored by their hash, so that steps and facts can name them and stay small."""

import hashlib
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.model import BlobId
from sdd.system.environment import redact
from sdd.system.files import write_atomically


def blob_id(text: str) -> BlobId:
    return f"blob:{hashlib.sha256(redact(text).encode(errors='replace')).hexdigest()}"


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, id: BlobId) -> Path:
        return self.folder / id.removeprefix("blob:")

    def put(self, text: str) -> BlobId:
        id = blob_id(text)
        if not self.path(id).exists():
            write_atomically(self.path(id), redact(text), durable=True)
        return id

    def get(self, id: BlobId) -> str:
        try:
            return self.path(id).read_bytes().decode()
        except FileNotFoundError as error:
            raise UsageError(f"the run's record is damaged: {self.path(id)} is missing") from error
