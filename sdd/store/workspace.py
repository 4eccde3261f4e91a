"""The files that people and agents read. All of them can be rebuilt from the journal."""

import os
from collections.abc import Mapping
from pathlib import Path

from sdd.domain.frozen import BlobId, digest
from sdd.domain.plan_snapshot import Document
from sdd.store.blobs import Blobs
from sdd.system.files import write_atomically
from sdd.system.os_text import to_os


class Workspace:
    def __init__(self, folder: Path, blobs: Blobs) -> None:
        self.folder, self.ledger, self._blobs = folder, folder / "progress.md", blobs
        self.report = folder / "report.html"
        self._written: dict[str, BlobId] = {}

    def create(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (ignore := self.folder.parent / ".gitignore").exists():
            write_atomically(ignore, "*\n")

    def put(self, document: Document) -> Path:
        path = self.folder / to_os(document.file)
        if self._written.get(document.file) != document.blob or not path.exists():
            self.create()
            write_atomically(path, self._blobs.get(document.blob))
            self._written[document.file] = document.blob
        return path

    def append(self, lines: list[str]) -> None:
        with self.ledger.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)

    def rebuild(self, lines: list[str], files: Mapping[str, BlobId]) -> None:
        self.create()
        present = set(os.listdir(self.folder))  # noqa: PTH208
        for file in files.keys() - present:
            self.put(Document(file=file, blob=files[file]))

        text = "".join(f"{line}\n" for line in lines)
        found = self.ledger.read_bytes() if self.ledger.name in present else None
        if found is not None and not text.encode().startswith(found):
            # Somebody's own words: the journal wins, but they are not thrown away.
            self.ledger.replace(self.folder / f"progress-edited-{digest(found.hex())[:7]}.md")
        if found != text.encode():
            write_atomically(self.ledger, text)
