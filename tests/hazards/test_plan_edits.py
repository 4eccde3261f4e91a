"""A plan that changes under its run."""

import pytest


def write_plan(project, *titles, head=""):
    tasks = (f"### Task {n}: {title}\n\n- [ ] Do {title}.\n\n" for n, title in enumerate(titles, 1))
    project.write("PLAN.md", f"# A plan\n\n{head}\n\n{''.join(tasks)}")


def edit(project, old, new):
    project.write("PLAN.md", (project.repo / "PLAN.md").read_text().replace(old, new))


def written(project):
    return [call["task"] for call in project.calls("implementer")]


@pytest.fixture
def after_task_one(project):
    project.commit({})
    write_plan(project, "Parser", "Printer", "Manual")
    project.run(env={"SDD_FAULT": "before journal fact task-2/open"}, code=-9)
    return project


def test_ticks_and_edits_of_pending_tasks_are_taken_up_unasked(after_task_one):
    project = after_task_one
    edit(project, "[ ] Do Parser", "[x] Do Parser")
    edit(project, "[ ] Do Manual", "[x] Do Manual")
    edit(project, "Do Printer.", "Do it in colour.")
    project.run()
    assert written(project) == ["1", "2"]
    assert "in colour" in project.calls("implementer", task="2")[0]["prompt"]


def test_changed_finished_work_or_constraints_pause_with_a_diff_until_accepted(after_task_one):
    project = after_task_one
    write_plan(project, "Parser", "Printer", head="## Global Constraints\n\n- No globals.")
    edit(project, "Do Parser.", "Do it by hand.")

    said = project.run(code=3).stderr

    assert "task 1, the Global Constraints" in said
    assert "-- [ ] Do Parser.\n+- [ ] Do it by hand." in said
    assert written(project) == ["1"]
    project.run("--accept-plan")
    assert written(project) == ["1", "2"]
    assert "No globals." in project.calls("implementer", task="2")[0]["prompt"]


def test_renumbering_keeps_finished_work_under_its_new_number(after_task_one):
    project = after_task_one
    write_plan(project, "Lexer", "Parser", "Printer")
    assert "the numbering" in project.run(code=3).stderr

    project.run("--accept-plan")

    assert written(project) == ["1", "1", "3"]
    assert "Do Lexer." in project.calls("implementer")[1]["prompt"]
    assert [task["state"] for task in project.status()["tasks"]] == ["complete"] * 3


def test_a_redo_is_done_once_however_often_its_command_is_repeated(project):
    project.commit({})
    write_plan(project, "Parser")
    project.run()
    edit(project, "Do Parser.", "Do it by hand.")
    project.on("implementer", sh="echo again >> task-1.txt")

    for point in ("before step task-1~1/round-0/review", "before step final~1/*"):
        project.run("--redo", "1", env={"SDD_FAULT": point}, code=-9)
    project.run("--redo", "1")

    assert project.roles()[4:] == ["implementer", "reviewer", "final-reviewer"]
    assert "by hand" in project.calls("implementer")[1]["prompt"]
    assert project.git("show", "sdd/PLAN:task-1.txt") == "round 0\nagain"


def test_an_accepted_edit_of_a_task_in_mid_loop_gets_a_full_review_against_the_new_text(project):
    project.commit({})
    write_plan(project, "Parser")
    project.run(env={"SDD_FAULT": "before journal fact task-1/landed"}, code=-9)
    edit(project, "Do Parser.", "Do it by hand.")
    project.run("--accept-plan")
    assert project.roles()[1:] == ["implementer", "reviewer", "reviewer", "final-reviewer"]
    assert "by hand" in project.calls("reviewer")[1]["prompt"]


def test_a_finished_run_finishes_again_after_a_task_is_struck_from_its_plan(project):
    project.commit({})
    write_plan(project, "Parser", "Printer")
    project.run()
    write_plan(project, "Parser")
    project.run("--accept-plan")
    assert project.status()["state"] == "complete"
    assert written(project) == ["1", "2"]
