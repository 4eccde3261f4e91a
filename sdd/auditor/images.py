"""Verifies that each image is the one that its judge saved."""

from collections.abc import Iterator

from sdd.auditor.evidence import Section
from sdd.domain.text import count
from sdd.store.images import stored_images
from sdd.store.run import Run


def audit_images(run: Run) -> Iterator[Section]:
    """Yields nothing for a run without images."""
    names: dict[str, list[str]] = {"intact": [], "missing": [], "altered": []}
    for saved, image in stored_images(run):
        names[image.state].append(f"{image.name} of {saved.step}")
    if any(names.values()):
        missing = f"{count(len(names['missing']), 'image')} not in this copy of the record"
        yield Section(
            "images",
            f"{count(len(names['intact']), 'image')} as the judges saved them",
            [f"the image {name} is not the one that was saved" for name in names["altered"]],
            [missing] if names["missing"] else [],
        )
