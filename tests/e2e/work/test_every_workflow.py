import signal
from collections import Counter

import pytest

TICKET = "## Acceptance criteria\n- It works\n"


@pytest.mark.parametrize(
    ("args", "killed_in", "roles"),
    [
        (["do", "Renew"], "judge", ["triage", "meta-judge", "implementer"]),
        (
            ["plan", "Greet", "--notes=x", "--plan-agents=2"],
            "refiner",
            ["researcher", *["planner"] * 2],
        ),
        (["auto", "Greet"], "implementer", ["planner", "verifier"]),
        (["ticket", "T.md"], "evaluator", ["implementer"]),
        (["evaluate", "T.md"], "evaluator", []),
    ],
)
def test_a_kill_repeats_only_the_dispatch_in_flight(project, args, killed_in, roles):
    project.commit({"T.md": TICKET})
    holder = f"cut -d' ' -f1 {project.repo}/.git/sdd/runs/*/holder"
    project.on(killed_in, times=1, sh=f"kill -9 $({holder}); sleep 30")
    project.sdd(*args, code=-signal.SIGKILL)
    project.sdd(*args)
    assert Counter(project.roles()) == Counter([*roles, killed_in, killed_in])
    assert len(project.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["do", "  "], "the task is empty"),
        (["auto"], "the task on stdin is empty"),
        (["plan", "@nowhere.md"], "no task file at nowhere.md"),
        (["plan", "Greet", "--research", "nowhere.pdf"], "nowhere.pdf does not exist"),
        (["do", "--feedback", "Better"], "no task to give feedback on"),
        (["ticket", "nowhere.md"], "no ticket at nowhere.md"),
        (["ticket", "blank.md"], "is empty"),
        (["evaluate", "T.md", "--base", "nowhere"], "names no commit"),
    ],
)
def test_bad_input_is_refused_before_any_spend(project, args, message):
    project.commit({"T.md": TICKET, "blank.md": " \n"})
    assert message in project.sdd(*args, code=2).stderr
    assert project.calls() == []
    assert not (project.repo / ".git" / "sdd").exists()


@pytest.mark.slow
def test_the_budget_and_questions_pause_work_in_a_repository_with_no_commit(project):
    project.on("implementer", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop"})
    assert "budget" in project.sdd("do", "Renew", "--budget", "0.01", code=3).stderr
    assert project.roles() == ["triage"]
    assert "sdd answer do-renew" in project.sdd("do", "Renew", "--budget", 9, code=3).stdout
    project.sdd("answer", "do-renew", "Go on")
    project.sdd("do", "Renew")
    assert project.git("status", "--short") == "?? task-change.txt"
