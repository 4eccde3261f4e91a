"""A queue whose plans are workflows."""

import json

import pytest

from tests.support.project import plan_text, wait_until

pytestmark = pytest.mark.slow


def test_a_stack_keeps_one_budget_when_its_client_is_killed(fleet):
    project, gate = fleet.project, fleet.project.folder / "gate"
    project.commit({"PLAN.md": plan_text(1), "B.md": plan_text(1)})
    project.on("implementer", sh=f"until [ -e {gate} ]; do sleep 0.1; done; echo x >> work.txt")
    fleet.hire()
    flags = ("B.md", "--stack", "--json", "--budget")
    client = fleet.start(*flags, "0.06")
    wait_until(lambda: project.calls("implementer"))
    client.kill()
    client.wait()
    gate.touch()

    result = json.loads(fleet.run(*flags, "0.06", code=3).stdout)
    assert [entry["state"] for entry in result["plans"]] == ["complete", "paused"]
    assert result["cost_usd"] == 0.06
    assert json.loads(fleet.run(*flags, "1").stdout)["cost_usd"] == 0.08
    assert project.git("show", "sdd/B:work.txt") == "x\nx"
    project.sdd("audit", "B.md")


def test_a_worker_holds_the_default_budget_of_the_whole_plan(fleet):
    fleet.project.plan(2)
    fleet.project.on("implementer", usage={"cost_usd": 45})
    fleet.hire()
    assert "the default budget of $55.00 is reached ($90.02 spent)" in fleet.run(code=3).stderr
