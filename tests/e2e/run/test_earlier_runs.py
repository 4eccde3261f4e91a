"""The planner and pre-flight hear what earlier runs left."""

import shutil

import pytest

from tests.support.project import finding, plan_text

HEADING = "What earlier runs left"


@pytest.fixture
def project(project):
    """With a finished run that has deferred findings and an overruling."""
    project.plan(1)
    minors = [finding(f"Slow loop {n}. {'x' * 500}", "minor") for n in range(30)]
    project.on("preflight", result={"findings": [finding("Which store?", ruling="Use JSON")]})
    project.on("reviewer", result={"findings": [*minors, finding("A vague name", "minor")]})
    project.run()
    project.forget_rules()
    project.sdd("overrule", "PLAN.md", "R1", "Always use SQLite")
    project.write("NEXT.md", plan_text(1, "Another plan."))
    return project


def test_the_planner_and_preflight_hear_it_and_no_other_role_does(project):
    assert HEADING not in project.calls("preflight")[0]["prompt"]
    damaged = project.repo / ".git/sdd/runs/damaged"
    damaged.mkdir()
    (damaged / "owner").write_text(f"auto:{'0' * 16}")
    (damaged / "journal.jsonl").write_text("not\na journal\n")
    project.sdd("plan", "Greet", "-o", "other.md")
    project.sdd("run", "NEXT.md")
    heard = [call for call in project.calls() if HEADING in call["prompt"]]
    assert [call["role"] for call in heard] == ["planner", "preflight"]
    for call in heard:
        said = call["prompt"].partition("<earlier-runs>")[2].partition("</earlier-runs>")[0]
        assert '"Always use SQLite", in place of "Use JSON", on: Which store?' in said
        assert said.index("A vague name") < said.index("Slow loop 29")
        assert "Slow loop 0" not in said and len(said) < 4000
    assert "SQLite" not in (project.repo / ".git/sdd/runs/NEXT/journal.jsonl").read_text()


@pytest.mark.slow
def test_the_notes_are_heard_too_and_a_fixed_finding_is_not(project):
    project.sdd("fix", "PLAN.md", "F31")
    project.sdd("finish", "PLAN.md", "--merge")
    shutil.rmtree(project.repo / ".git/sdd/runs")
    project.sdd("run", "NEXT.md")
    prompt = project.calls("preflight")[-1]["prompt"]
    assert "Always use SQLite" in prompt and "Slow loop 29" in prompt
    assert "A vague name" not in prompt
