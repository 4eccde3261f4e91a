import json
import re
from pathlib import Path

import pytest

from tests.support.project import Project, plan_text

HEAD = "Goal: greet people.\n\n## Global Constraints\n\n- Use `tabs`, *never* spaces.\n"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"))
    project.base = project.plan(4, HEAD)
    two_commits = "echo a > a.txt; git add .; git commit -qm First -m 'Its body'; echo b > b.txt"
    project.on("implementer", task="1", sh=two_commits)
    project.result = project.run("--check", "true")
    return project


def test_n_tasks_take_2n_plus_2_dispatches(done):
    assert done.roles() == ["preflight", *["implementer", "reviewer"] * 4, "final-reviewer"]
    assert [call["tier"] for call in done.calls()] == ["opus", *["sonnet"] * 8, "opus"]
    assert [call["access"] for call in done.calls()] == ["read", *["write", "read"] * 4, "read"]


def test_the_work_is_on_the_branch_and_the_checkout_is_untouched(done):
    assert {"a.txt", "b.txt", "task-4.txt"} <= set(done.files())
    assert done.git("rev-parse", "HEAD") == done.base
    assert done.git("status", "--porcelain") == ""
    assert len(done.git("worktree", "list").splitlines()) == 1
    assert not Path(done.calls()[1]["cwd"]).exists()
    assert not Path(done.calls()[1]["cwd"]).is_relative_to(done.repo)


def test_complete_lines_chain_from_the_base_to_the_branch(done):
    assert done.ledger()[0] == "# SDD ledger — plan: PLAN.md"
    pattern = r"Task (\d): complete \(commits (\w{7})\.\.(\w{7}), review clean\)"
    lines = [match for line in done.ledger() if (match := re.fullmatch(pattern, line))]
    assert [line[1] for line in lines] == ["1", "2", "3", "4"]
    ends = [done.base[:7], *(line[3] for line in lines)]
    assert [line[2] for line in lines] == ends[:-1]
    assert ends[-1] == done.git("rev-parse", "sdd/PLAN")[:7]


def test_a_brief_is_the_task_and_the_constraints_verbatim(done):
    brief = (done.workspace() / "task-2-brief.md").read_text()
    assert brief.startswith("### Task 2: Step number 2\n\nDo thing 2.\n")
    assert "- Use `tabs`, *never* spaces." in brief
    for role in ("implementer", "reviewer"):
        assert brief.strip() in done.calls(role, task="2")[0]["prompt"]


def test_a_prompt_holds_no_other_task_and_does_not_grow(done):
    prompts = [call["prompt"] for call in done.calls("implementer")]
    assert len(set(map(len, prompts))) == 1
    assert "thing 1" not in prompts[3]
    assert "Report of task" not in prompts[3]
    assert "plan_mandated" not in prompts[3]


def test_the_reviewer_gets_the_report_the_checks_and_every_commit(done):
    prompt = done.calls("reviewer", task="1")[0]["prompt"]
    assert "Report of task 1, round 0." in (done.workspace() / "task-1-report.md").read_text()
    for expected in ("Report of task 1", "`true` passed", "Its body", "+a\n", "+b\n"):
        assert expected in prompt
    commits = re.search(r"commits (\S+),", done.lines("Task 1: complete")[0])[1]
    assert (done.workspace() / f"review-{commits}.diff").read_text().strip() in prompt


def test_the_final_review_sees_the_whole_branch(done):
    prompt = done.calls("final-reviewer")[0]["prompt"]
    assert "a.txt" in prompt
    assert "task-4.txt" in prompt


def test_progress_goes_to_stderr_and_the_closing_message_to_stdout(done):
    assert "task 3: reviewer" in done.result.stderr
    assert "\x1b" not in done.result.stderr + done.result.stdout
    for expected in ("Accepted: 4/4", "$0.10", "sdd finish PLAN.md"):
        assert expected in done.result.stdout
    assert "Rulings I made" not in done.result.stdout


def test_a_finished_run_dispatches_nothing_and_reports_the_same(done):
    ledger = done.ledger()
    again = json.loads(done.run("--json").stdout)
    assert (len(done.calls()), done.ledger()) == (10, ledger)
    assert again == done.status()
    assert (again["state"], again["branch"], again["cost_usd"]) == ("complete", "sdd/PLAN", 0.1)
    assert again["workspace"] == str(done.workspace())
    assert [task["state"] for task in again["tasks"]] == ["complete"] * 4


def test_status_gives_tokens_cache_hits_and_dollars_per_role_and_task(project):
    project.plan(1)
    usage = {"input_tokens": 250, "cache_read_tokens": 750, "output_tokens": 7, "cost_usd": 1.5}
    project.on("implementer", usage=usage)
    project.run()
    shown = project.sdd("status", "PLAN.md").stdout
    assert re.search(r"implementer +1 +1,000 +75% +7 +\$1\.50", shown)
    assert re.search(r"1 +Step number 1 +complete +0 +2 +1,100 +68% +17 +\$1\.51", shown)
    assert re.search(r"PLAN +PLAN.md +complete +1/1 +\$1\.53", project.sdd("status").stdout)


def test_base_names_where_the_branch_starts(project):
    older = project.plan(1)
    project.commit({"later.txt": "x"})
    project.run("--base", older)
    assert project.files() == ["PLAN.md", "task-1.txt"]


@pytest.mark.slow
def test_ticked_tasks_are_skipped_until_redone(project):
    project.commit({"PLAN.md": plan_text(2).replace("Do thing 1.", "- [x] Do thing 1.")})
    project.run()
    assert project.lines("Task 1") == ["Task 1: skipped (ticked in the plan)"]
    assert [call["task"] for call in project.calls("implementer")] == ["2"]
    project.run("--redo", "1")
    assert project.roles()[4:] == ["implementer", "reviewer", "final-reviewer"]
    assert "task-1.txt" in project.files()


def test_a_plan_that_is_all_ticked_costs_nothing(project):
    project.commit({"PLAN.md": "## Task 1: Done\n- [x] already\n"})
    assert "did not run or review 1 task that the plan marks done" in project.run().stdout
    assert project.calls() == []


DIALECTS = {
    "spec-kit": (
        "# Tasks\n## Phase 1: Setup\nWhy this phase.\n- [ ] T001 Make a.py\n- [ ] T002 Make b.py\n",
        ["T001", "T002"],
        "spec.md",
    ),
    "kiro": (
        "# Plan\n- [ ] 1. Models\n  - [ ] 1.1 Why this phase.\n- [ ] 2. Views\n  - detail\n",
        ["1", "2"],
        "design.md",
    ),
    "openspec": (
        "## 1. Core\n- [ ] 1.1 Why this phase.\n## 2. Docs\n- [ ] 2.1 Write\n",
        ["1", "2"],
        "proposal.md",
    ),
    "phases": (
        "# P\n**Spec:** `notes.md`\n## Phase 1: A\nWhy this phase.\n## Phase 2: B\nMore.\n",
        ["1", "2"],
        "notes.md",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_plan_of_each_dialect_runs_with_its_sibling_files(project, dialect):
    text, ids, sibling = DIALECTS[dialect]
    project.commit({"specs/tasks.md": text, f"specs/{sibling}": "The sibling's words."})
    result = json.loads(project.sdd("run", "specs/tasks.md", "--json").stdout)
    assert [(task["id"], task["state"]) for task in result["tasks"]] == [
        (id, "complete") for id in ids
    ]
    for role in ("preflight", "implementer", "reviewer"):
        assert "The sibling's words." in project.calls(role)[0]["prompt"]
    assert "Why this phase." in project.calls("implementer")[0]["prompt"]
