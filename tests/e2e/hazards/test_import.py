"""Taking over from a ledger that an agent kept."""

import pytest

from tests.support.project import finding

HEADER = "# SDD ledger — plan: PLAN.md"


def test_an_agents_ledger_is_taken_over_and_a_task_in_mid_loop_keeps_its_rounds(project):
    base = project.plan(3)[:7]
    project.git("switch", "-qc", "feature")
    one = project.commit({"one.txt": "first task\n"})[:7]
    two = project.commit({"two.txt": "second task\n"})[:7]
    fix = project.commit({"fix.txt": "its fix\n"})[:7]
    kept = [
        f"Task 1: complete (commits {base}..{one}, review clean)",
        "ruling: use tabs — the linter wants them — a reformat",
        "Task 1: minor (deferred): a long line",
        "Remember to thank the maintainers.",
        f"Task 2: fix round 3/5 (1 addressed, 1 open — a leak; commits {two}..{fix})",
    ]
    project.write(".superpowers/sdd/PLAN/progress.md", "\ufeff" + "\r\n".join([HEADER, *kept]))
    project.on("reviewer", task="2", result={"findings": [finding("Still leaks.")]})

    project.run(env={"SDD_FAULT": "after journal fact import-1"}, code=-9)
    project.run()

    assert project.ledger()[:6] == [HEADER, *kept]
    writers = project.calls("implementer")
    assert [(call["task"], call["round"]) for call in writers] == [("2", 4), ("3", 0)]
    assert "use tabs" in writers[1]["prompt"]
    review = project.calls("reviewer", task="2")[0]["prompt"]
    assert "+second task" in review and "+its fix" in review and "+first task" not in review
    final = project.calls("final-reviewer")[0]["prompt"]
    assert "+first task" in final and "a long line" in final


@pytest.mark.slow
def test_a_task_is_done_again_if_the_base_lacks_the_commit_that_completed_it(project):
    base = project.plan(3)[:7]
    project.git("switch", "-qc", "abandoned")
    elsewhere = project.commit({"one.txt": "1\n"})[:7]
    project.git("switch", "-q", "main")
    claims = (f"Task 1: complete (commits {base}..{elsewhere}, review clean)", "Task 2: complete")
    claims += (f"Task 3: completely blocked since commit {base}",)
    project.write(".smartpowers/sdd/PLAN/progress.md", "\n".join([HEADER, *claims]))

    project.run()

    assert [call["task"] for call in project.calls("implementer")] == ["1", "2", "3"]
    assert len(project.lines("Not trusted")) == 2
    assert len(project.lines("Task 1: complete")) == 1
