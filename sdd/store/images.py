"""Reads the images that judges and reproductions saved back from a run's record."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sdd.domain.facts import ImagesSaved
from sdd.domain.findings import Image
from sdd.store.archive import text_of
from sdd.store.blobs import blob_id
from sdd.store.run import Run
from sdd.system.images import media_type


@dataclass(frozen=True)
class StoredImage:
    name: str
    state: Literal["intact", "missing", "altered"]
    """The notes carry no images, and `sdd clean` may have removed them."""
    url: str = ""
    """A `data:` URL, built from the decoded bytes so that it can hold nothing else."""


def stored_images(run: Run) -> Iterator[tuple[ImagesSaved, StoredImage]]:
    """Those that judges saved. A reproduction's are in its `CheckRun`."""
    for saved in run.facts_of(ImagesSaved):
        yield from ((saved, read_image(run, image)) for image in saved.images)


def read_image(run: Run, image: Image) -> StoredImage:
    with suppress(ValueError):  # not text, or not base64
        if (text := text_of(run, image.blob)) is None:
            return StoredImage(image.name, "missing")
        if blob_id(text) == image.blob and (kind := media_type(data := b64decode(text))):
            url = f"data:{kind};base64,{b64encode(data).decode()}"
            return StoredImage(image.name, "intact", url)
    return StoredImage(image.name, "altered")
