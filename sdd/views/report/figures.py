"""The judges' images, by work item and within a size that a browser opens quickly."""

from collections import defaultdict
from dataclasses import dataclass

from sdd.domain.keys import Key
from sdd.store.images import stored_images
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
    """Which role saved it, at which commit."""
    url: str
    not_shown: str
    """The reason, if there is no `url`."""


def figures_by_work_item(run: Run) -> dict[str, list[Figure]]:
    figures: dict[str, list[Figure]] = defaultdict(list)
    room = _MAX_PAGE_BYTES
    for saved, image in stored_images(run):
        url = image.url if len(image.url) <= room else ""
        room -= len(url)
        source = f"{saved.role}, at {saved.commit[:7]}"
        figure = Figure(image.name, source, url, "" if url else _NOT_SHOWN[image.state])
        figures[Key(saved.step).work_item].append(figure)
    return figures
