"""What the agents leave for the user reaches every place where the user looks."""

import json
import re

import pytest

from sdd.domain.handover import Note
from tests.e2e.record.conftest import HOSTILE
from tests.e2e.record.test_images import GIF
from tests.e2e.record.test_report import GITHUB
from tests.support.project import finding

MIGRATE, KEY, STEP = "Run `make migrate`.", "Set API_KEY.", "Open the page."


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_the_handover_leads_every_view_and_the_squash(project):
    project.plan(2)
    (shot := project.folder / "shot.gif").write_bytes(GIF)
    save = f"import os, shutil; shutil.copy('{shot}', os.environ['SDD_EVIDENCE'])"
    probes = [
        {"id": "REQ-1", "command": f'test -e task-1.txt && python -c "{save}"'},
        {"id": "REQ-2", "command": "true <<'END'\n```\n</details><script>\nEND"},
        {"id": "REQ-3", "by_hand": "Listen to it."},
    ]
    project.on("preflight", result={"requirements": ["It is new.", HOSTILE, "It is quiet."]})
    project.on("tester", result={"probes": probes})
    first = {"before_release": [MIGRATE], "learned": ["Tests need a database."]}
    project.on("implementer", task="1", round=0, result=first)
    project.on("implementer", task="2", result={"before_release": [MIGRATE.lower()]})
    project.on("implementer", task=None, result={"before_release": KEY})
    project.on("reviewer", task="1", result={"findings": [finding("Bad")], "check_by_hand": [STEP]})
    verified = [{"id": Note(STEP, ()).id, "evidence": "It opened."}]
    overview = f"/merge It greets. {HOSTILE}"
    final = {"findings": [finding("No key")], "overview": overview, "verified": verified}
    project.on("final-reviewer", result=final)

    closing = project.run("--check", "true").stdout

    tally = "1 of 3 requirements proved, 1 held before too, 1 to check by hand."
    assert closing.startswith(f"Accepted: 2/2 tasks done on sdd/PLAN. {tally}\n")
    assert f"[{verified[0]['id']}] {STEP}" in project.calls("final-reviewer")[0]["prompt"]
    assert MIGRATE in project.calls("implementer", task="2")[0]["prompt"]
    assert project.lines("Task 1: before release") == [f"Task 1: before release: {MIGRATE}"]
    run = project.status()
    assert (run["overview"], run["before_release"]) == (overview, [MIGRATE, KEY])
    assert run["check_by_hand"] == ["Listen to it."]
    proved = {"id": "REQ-1", "text": "It is new.", "state": "proved", "probe": probes[0]["command"]}
    assert run["requirements"][0] == proved

    project.sdd("report", "PLAN.md", "-o", project.folder / "page.html")
    page = (project.folder / "page.html").read_text()
    markdown = project.sdd("report", "PLAN.md", "-o", "-").stdout
    order = "It greets.", "make migrate", "It is new.", "shot.gif", "Listen to it.", "It opened."
    for view in (closing, page, markdown):
        assert in_order(view, *order, "Cost")
    assert "- Tests need a database." in page and page.count('<img src="data:image/gif') == 1
    assert "<script" not in page
    html = GITHUB.render(markdown)
    assert html.count("</details>") == 2 and not re.search(r"<(img|script)|@someone", html)
    assert "\n/merge" not in markdown

    project.sdd("finish", "PLAN.md", "--merge", "--squash")
    message = project.git("log", "-1", "--format=%B")
    assert in_order(message, "A plan", "It greets.", f"Before release: {KEY}", "- Task 1")
    assert not re.search(r"@someone|fixes\s#1|\x1b", message)


@pytest.mark.slow
def test_without_a_final_review_the_last_implementer_says_what_was_built(project):
    project.plan(0)
    project.on("implementer", round=0, result={"summary": "A try.", "before_release": [MIGRATE]})
    project.on("implementer", result={"summary": "It greets."})
    project.on("judge", times=1, result={"score": 2})

    run = json.loads(project.sdd("do", "Greet", "--json").stdout)

    assert (run["overview"], run["before_release"]) == ("It greets.", [MIGRATE])
