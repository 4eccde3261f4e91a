import json

import pytest

from tests.e2e.temporal.fleet import Fleet
from tests.support.project import finding


@pytest.mark.exhaustive
def test_a_worker_hears_earlier_runs_and_the_planners_answers(project, server):
    project.plan(1)
    project.on("reviewer", times=1, result={"findings": [finding("A vague name", "minor")]})
    project.run()
    project.on("planner", result={"questions": ["Tags? No tags."]})
    project.sdd("plan", "Greet", "--force")
    with Fleet(project, server) as fleet:
        fleet.hire()
        assert json.loads(fleet.run("--json").stdout)["rulings"][0]["what"] == "No tags."
    assert "A vague name" in project.calls("preflight")[1]["prompt"]
