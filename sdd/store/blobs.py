"""Texts stored by their hash, so that steps and facts can name them and stay small."""

import hashlib
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.frozen import BlobId
from sdd.system.files import write_atomically
from sdd.system.secrets import mask


def blob_id(text: str) -> BlobId:
    return _id_of(mask(text))


def _id_of(masked: str) -> BlobId:
    return f"blob:{hashlib.sha256(masked.encode(errors='replace')).hexdigest()}"


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, id: BlobId) -> Path:
        return self.folder / id.removeprefix("blob:")

    def put(self, text: str) -> BlobId:
        masked = mask(text)
        id = _id_of(masked)
        if not self.path(id).exists():
            write_atomically(self.path(id), masked, durable=True)
        return id

    def get(self, id: BlobId) -> str:
        try:
            return self.path(id).read_bytes().decode()
        except FileNotFoundError as error:
            raise UsageError(f"the run's record is damaged: {self.path(id)} is missing") from error


class UnsavedBlobs(Blobs):
    """Reads the folder, and keeps new texts in memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._texts: dict[BlobId, str] = {}

    def put(self, text: str) -> BlobId:
        self._texts[id := blob_id(text)] = text
        return id

    def get(self, id: BlobId) -> str:
        return self._texts[id] if id in self._texts else super().get(id)
