"""A plan that changes under its run."""

import json

import pytest


def write_plan(project, *titles, head=""):
    tasks = (f"### Task {n}: {title}\n\n- [ ] Do {title}.\n\n" for n, title in enumerate(titles, 1))
    project.write("PLAN.md", f"# A plan\n\n{head}\n\n{''.join(tasks)}")


def edit(project, old, new):
    project.write("PLAN.md", (project.repo / "PLAN.md").read_text().replace(old, new))


def written(project):
    return [call["task"] for call in project.calls("implementer")]


def run_until(project, point, *flags):
    project.run(*flags, env={"SDD_FAULT": f"before {point}"}, code=-9)


def test_pending_work_may_be_edited_freely_and_started_work_only_with_consent(project):
    project.commit({})
    write_plan(project, "Parser", "Printer", "Manual")
    run_until(project, "journal fact task-2/open")
    edit(project, "[ ] Do Parser", "[x] Do Parser")
    edit(project, "[ ] Do Manual", "[x] Do Manual")
    edit(project, "Do Printer.", "Do it in colour.")
    run_until(project, "journal fact task-2/landed")
    assert "in colour" in project.calls("implementer", task="2")[0]["prompt"]

    edit(project, "# A plan\n", "# A plan\n\n## Global Constraints\n\n- No globals.\n")
    edit(project, "Do Parser.", "Do it by hand.")
    edit(project, "in colour", "in grey")
    said = project.run(code=3).stderr
    assert all(part in said for part in ("task 1, ", "task 2, ", "the Global Constraints"))
    assert "-- [x] Do Parser.\n+- [x] Do it by hand." in said
    assert len(project.calls()) == 5

    project.run("--accept-plan")

    assert written(project) == ["1", "2"]
    assert project.roles()[5:] == ["reviewer", "final-reviewer"]
    review = project.calls("reviewer", task="2")[1]["prompt"]
    assert "in grey" in review and "No globals." in review


@pytest.mark.slow
def test_finished_work_survives_renumbering_and_a_struck_task_and_is_redone_only_once(project):
    project.commit({})
    write_plan(project, "Parser", "Printer")
    run_until(project, "journal fact task-2/open")
    write_plan(project, "Lexer", "Parser", "Printer")
    assert "the numbering" in project.run(code=3).stderr
    result = json.loads(project.run("--accept-plan", "--json").stdout)
    assert written(project) == ["1", "1", "3"]
    assert "Do Lexer." in project.calls("implementer")[1]["prompt"]
    assert [task["state"] for task in result["tasks"]] == ["complete"] * 3

    write_plan(project, "Lexer", "Parser")
    assert json.loads(project.run("--accept-plan", "--json").stdout)["state"] == "complete"
    assert written(project) == ["1", "1", "3"]

    edit(project, "Do Lexer.", "Do it by hand.")
    project.on("implementer", sh="echo again >> task-1.txt")
    so_far = len(project.calls())
    run_until(project, "step task-1~?/round-0/review", "--redo", "1")
    run_until(project, "step final~?/*", "--redo", "1")
    project.run("--redo", "1")

    assert project.roles()[so_far:] == ["implementer", "reviewer", "final-reviewer"]
    assert "by hand" in project.calls("implementer")[-1]["prompt"]
    assert project.git("show", "sdd/PLAN:task-1.txt") == "round 0\nagain"


@pytest.mark.slow
def test_a_dry_run_knows_a_finished_task_under_its_new_number_and_records_nothing(project):
    project.commit({})
    write_plan(project, "Parser", "Printer")
    run_until(project, "journal fact task-2/open")
    write_plan(project, "Lexer", "Parser", "Printer")
    journal = project.journal().read_bytes()

    dry = project.run("--dry-run", "--json")

    states = [(task["id"], task["state"]) for task in json.loads(dry.stdout)["tasks"]]
    assert states == [("1", "pending"), ("2", "complete"), ("3", "pending")]
    assert "--accept-plan" in dry.stderr
    assert project.journal().read_bytes() == journal
