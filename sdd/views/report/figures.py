"""The images of probes and judges, within a size that a browser opens quickly."""

from collections import defaultdict
from dataclasses import dataclass

from sdd.domain.keys import Key
from sdd.store.images import StoredImage, read_image, stored_images
from sdd.store.run import Run

_MAX_PAGE_BYTES = 30_000_000
_NOT_SHOWN = {
    "missing": "not in this copy of the record",
    "altered": "changed since it was saved",
    "intact": "the page is over its limit of 30 MB of images",
}


@dataclass(frozen=True)
class Figure:
    name: str
    source: str
    """Which role saved it, at which commit. Empty for a probe's."""
    url: str
    not_shown: str
    """The reason, if there is no `url`."""


class Figures:
    def __init__(self, run: Run) -> None:
        self._room = _MAX_PAGE_BYTES
        self.by_requirement: dict[str, list[Figure]] = defaultdict(list)
        self.by_work_item: dict[str, list[Figure]] = defaultdict(list)
        # These lead the page, so they get its room first.
        for tried in run.state.requirements.table():
            for image in tried.run.images if tried.run else ():
                self.by_requirement[tried.id].append(self._fitted(read_image(run, image), ""))
        for saved, stored in stored_images(run):
            figure = self._fitted(stored, f"{saved.role}, at {saved.commit[:7]}")
            self.by_work_item[Key(saved.step).work_item].append(figure)

    def _fitted(self, image: StoredImage, source: str) -> Figure:
        url = image.url if len(image.url) <= self._room else ""
        self._room -= len(url)
        return Figure(image.name, source, url, "" if url else _NOT_SHOWN[image.state])
