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
    project.commit({"PLAN.md": text.replace("Garden\n", "Garden\n\n\n")})
    fleet.run()

    assert len(project.calls("preflight")) == 1
    assert [task for task, _ in built(project)] == ["2", "3"]
    assert "Peg the corners" in project.calls("implementer")[1]["prompt"]
    project.sdd("audit", "PLAN.md")


def test_a_file_with_no_work_leaves_no_run(fleet):
    fleet.project.commit({"PLAN.md": BOARD})
    fleet.project.on("preflight", result={"reading": []})
    fleet.hire()
    assert "no tasks found" in fleet.run(code=2).stderr
    assert "No runs" in fleet.project.sdd("status").stdout
