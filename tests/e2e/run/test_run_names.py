"""`sdd run` takes the name that `sdd status` lists in place of the plan."""

import json

import pytest

from tests.support.project import plan_text


def test_a_name_resumes_its_run_from_any_folder(project):
    project.commit({"plans/auth.md": plan_text(2), "auth/code.txt": "A folder has that name too."})
    project.sdd("run", "plans/auth.md", "--step", code=3)
    left = project.sdd("run", "auth", "--dry-run", "--json").stdout
    assert left == project.sdd("run", "plans/auth.md", "--dry-run", "--json").stdout
    assert "no run on Temporal" in project.sdd("run", "auth", "--cancel", code=2).stderr
    done = json.loads(project.sdd("run", "auth", "--json", cwd=project.repo / "auth").stdout)
    assert (done["name"], done["state"]) == ("auth", "complete")
    assert len(project.calls("implementer")) == 2


@pytest.mark.slow
def test_a_queue_takes_names_and_knows_them_for_their_plans(project):
    project.commit({"A.md": plan_text(1), "B.md": plan_text(1)})
    project.sdd("run", "A.md", "--budget", "0.01", code=3)
    assert "twice" in project.sdd("run", "A", "A.md", code=2).stderr
    assert "there is no plan at B" in project.sdd("run", "A", "B", code=2).stderr
    queue = json.loads(project.sdd("run", "A", "B.md", "--budget", 9, "--json").stdout)
    assert [plan["run"]["name"] for plan in queue["plans"]] == ["A", "B"]


@pytest.mark.slow
def test_a_name_never_starts_or_resumes_another_run(project):
    project.plan(1)
    project.run()
    project.commit({"PLAN.md": "# Other\n\n### Task 1: Something else\n\nQuite new.\n"})
    assert "another plan" in project.sdd("run", "PLAN", code=2).stderr
    project.run("--budget", "0.01", code=3)
    assert "another plan" in project.sdd("run", "PLAN", code=2).stderr
    project.sdd("run", "PLAN-2", "--budget", 9)


@pytest.mark.slow
def test_the_name_of_another_commands_run_says_which(project):
    project.plan(1)
    name = json.loads(project.sdd("do", "Greet", "--json").stdout)["name"]
    assert "`sdd do`" in project.sdd("run", name, code=2).stderr
