"""Images that a judge saves in $SDD_EVIDENCE."""

import re
from base64 import b64decode, b64encode

import pytest

from sdd.engines.temporal.artifacts import Artifacts
from tests.e2e.record.browser import CHROMIUM, chromium
from tests.e2e.record.conftest import records

GIF = b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")  # one red pixel
NAME = '"><b onload=x>.gif'


@pytest.fixture
def shots(project):
    (folder := project.folder / "shots").mkdir()
    (folder / NAME).write_bytes(GIF)
    project.on(
        "reviewer", task="2", times=1, sh=f"cp {folder}/*.gif $SDD_EVIDENCE/void; rm PLAN.md"
    )
    project.on("reviewer", task="2", sh=f"cp -PR {folder}/. $SDD_EVIDENCE")
    project.plan(2)
    return folder


def test_images_are_kept_within_limits_shown_by_their_work_item_and_audited(project, shots):
    (secret := project.home / "secret.gif").write_bytes(GIF + b"secret")
    (shots / "a-link.gif").symlink_to(secret)
    (shots / "a-folder").symlink_to(project.home)
    (shots / "big.gif").write_bytes(GIF.ljust(1_000_001))
    (shots / "drawing.png").write_text("<svg onload='alert(1)'/>")
    for number in range(8):
        (shots / f"page-{number}.gif").write_bytes(GIF + bytes([number]))

    project.run()

    assert project.lines("Task 2: reviewer: left out") == [
        "Task 2: reviewer: left out of the report: a-link.gif (a link or a special file), "
        "big.gif (over the limit of 1 MB), drawing.png (not PNG, JPEG, GIF or WebP), "
        "page-7.gif (over the limit of 8 images)"
    ]
    page = project.folder / "page.html"
    project.sdd("report", "PLAN.md", "-o", page)
    _, first, second, *_ = page.read_text().split('<details id="work-')
    shown = list(map(b64decode, re.findall(r'<img src="data:image/gif;base64,([^"]*)"', second)))
    assert shown == [GIF, *(GIF + bytes([number]) for number in range(7))]
    assert "<img" not in first and NAME not in second
    assert "8 images as the judges saved them" in project.sdd("audit", "PLAN.md").stdout

    blobs = project.journal().with_name("blobs").iterdir()
    [blob] = [blob for blob in blobs if blob.read_bytes() == b64encode(GIF)]
    assert f"blobs/{blob.name}" in Artifacts.of(records(project)).files
    blob.write_bytes(b64encode(GIF + b"forged"))
    assert "is not the one that was saved" in project.sdd("audit", "PLAN.md", code=1).stdout
    project.sdd("report", "PLAN.md", "-o", page)
    assert page.read_text().count("<img") == 7


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_a_browser_shows_the_image_and_asks_for_nothing(project, shots, tmp_path_factory):
    project.run()
    project.sdd("report", "PLAN.md", "-o", page := project.folder / "page.html")
    with chromium(tmp_path_factory.mktemp("browser")) as tab:
        tab.open(page)
        assert tab.value("[...document.images].map(i => [i.alt, i.naturalWidth])") == [[NAME, 1]]
        urls = [sent["request"]["url"] for sent in tab.heard("Network.requestWillBeSent")]
        assert [url for url in urls if not url.startswith("data:")] == [page.as_uri()]
