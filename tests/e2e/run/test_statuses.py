import json

import pytest


def stuck(project, status, times=1, summary="Which port?", **more):
    project.on("implementer", times=times, result={"status": status, "summary": summary}, **more)


def test_a_concern_about_correctness_is_fixed_before_review(project):
    project.plan(1)
    concerned = {"status": "DONE_WITH_CONCERNS", "concerns": ["Leap years may be wrong"]}
    project.on("implementer", times=1, result=concerned)
    project.on("arbiter", decide={"action": "fix", "what": "Handle 29 February"})
    project.run()
    assert project.roles()[1:5] == ["implementer", "arbiter", "implementer", "reviewer"]
    [arbiter] = project.calls("arbiter")
    assert (arbiter["question"], arbiter["tier"]) == ("concerns", "opus")
    assert [item["text"] for item in arbiter["items"]] == ["Leap years may be wrong"]
    assert "Handle 29 February" in project.calls("implementer")[1]["prompt"]
    assert not project.lines("Task 1: fix round")


@pytest.mark.slow
def test_an_observation_is_noted(project):
    project.plan(1)
    project.on("implementer", result={"status": "DONE_WITH_CONCERNS", "concerns": ["Big file"]})
    project.run()
    assert project.roles()[1:4] == ["implementer", "arbiter", "reviewer"]
    assert project.lines("Ruling") == ["Ruling: the decision — the reason — the cost"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "question", "action", "tier", "resumed"),
    [
        ("NEEDS_CONTEXT", "needs-context", "answer", "sonnet", True),
        ("BLOCKED", "blocked", "answer", "sonnet", True),
        ("BLOCKED", "blocked", "rule", "sonnet", True),
        ("BLOCKED", "blocked", "escalate", "opus", False),
    ],
)
def test_a_stuck_implementer_goes_again_with_what_changed(
    project, status, question, action, tier, resumed
):
    project.plan(1)
    stuck(project, status)
    project.on("arbiter", decide={"action": action, "what": "Use 8080"})
    project.run()
    assert "Which port?" in project.calls("arbiter", question=question)[0]["items"][0]["text"]
    again = project.calls("implementer")[1]
    assert (again["tier"], again["resume"] is not None, again["round"]) == (tier, resumed, 0)
    assert "Use 8080" in again["prompt"]
    assert project.lines("Ruling: Use 8080")


@pytest.mark.slow
def test_a_split_task_is_done_part_by_part_and_reviewed_whole(project):
    project.plan(1)
    stuck(project, "BLOCKED", sh="true")
    project.on("arbiter", decide={"action": "split", "subtasks": ["The parser", "The printer"]})
    project.on("implementer", prompt_has="this part: The parser", sh="touch parser.py")
    project.on("implementer", prompt_has="this part: The printer", sh="touch printer.py")
    project.run()
    assert [call["resume"] for call in project.calls("implementer")] == [None] * 3
    [review] = project.calls("reviewer")
    assert "parser.py" in review["prompt"]
    assert "printer.py" in review["prompt"]


@pytest.mark.slow
def test_the_fourth_redispatch_needs_a_person(project):
    project.plan(2)
    stuck(project, "NEEDS_CONTEXT", times=4)
    paused = json.loads(project.run("--json", code=3).stdout)
    assert (len(project.calls("implementer")), len(project.calls("arbiter"))) == (4, 3)
    assert [task["state"] for task in paused["tasks"]] == ["paused", "pending"]
    assert "Which port?" in paused["questions"][0]["text"]

    project.sdd("answer", "PLAN.md", "Port 9")
    project.run()
    assert "Port 9" in project.calls("implementer")[4]["prompt"]


@pytest.mark.slow
def test_a_stop_waits_for_an_answer_and_spends_nothing_meanwhile(project):
    project.plan(1)
    stuck(project, "BLOCKED")
    project.on("arbiter", decide={"action": "stop", "what": "May I drop the table?"})
    assert "sdd answer PLAN.md" in project.run(code=3).stdout
    assert project.lines("Question (Task 1): May I drop the table?")
    ledger = project.ledger()
    project.run(code=3)
    assert (len(project.calls()), project.ledger()) == (3, ledger)
    assert project.status()["state"] == "paused"

    project.sdd("answer", "PLAN.md", " ", code=2)
    project.sdd("answer", "PLAN.md", "Rename it\ninstead")
    assert "no open question" in project.sdd("answer", "PLAN.md", "Again", code=2).stderr
    project.run()
    assert project.lines("Answer") == ["Answer: Rename it instead"]
    assert "Rename it\ninstead" in project.calls("implementer")[1]["prompt"]


@pytest.mark.slow
def test_an_answer_that_needs_interpreting_goes_back_to_the_arbiter(project):
    project.plan(1)
    project.on("reviewer", result={"unverified": ["The key is rotated"]})
    project.on("arbiter", prompt_has="It was rotated")
    project.on("arbiter", decide={"action": "stop", "what": "Was it?"})
    project.run(code=3)
    project.sdd("answer", "PLAN.md", "It was rotated")
    project.run()
    assert project.roles()[1:] == [
        "implementer",
        "reviewer",
        "arbiter",
        "arbiter",
        "final-reviewer",
    ]


@pytest.mark.slow
def test_an_action_that_the_question_does_not_allow_is_sent_back(project):
    project.plan(1)
    stuck(project, "NEEDS_CONTEXT")
    project.on("arbiter", times=1, decide={"action": "park"})
    project.run()
    assert "answer, stop" in project.calls("arbiter")[1]["prompt"]
    assert len(project.lines("Ruling")) == 1
