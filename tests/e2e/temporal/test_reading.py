"""A loose plan on Temporal: a worker applies the reading, and the client follows an edit."""

import pytest

from tests.e2e.plans.test_reading import BOARD, READING, built

pytestmark = pytest.mark.exhaustive


def test_a_reading_made_on_a_worker_survives_an_edit(fleet):
    project = fleet.project
    text = BOARD.replace("Net the cabbages", "[Net](nets.md)")
    project.commit({"PLAN.md": text})
    project.write("nets.md", "Peg the corners down.")
    project.on("preflight", result={"reading": READING})
    fleet.hire()
    fleet.run("--step", code=3)
    project.commit({"PLAN.md": text.replace("Garden\n", "Garden\n\nBy the wall.\n")})
    fleet.run()

    assert len(project.calls("preflight")) == 1
    assert [task for task, _ in built(project)] == ["2", "3"]
    assert "Peg the corners" in project.calls("implementer")[1]["prompt"]
    project.sdd("audit", "PLAN.md")
