"""A plan can be argued with: its assumptions and questions, feedback, and the conversation."""

import json
import os
import pty
import select
import signal
from contextlib import contextmanager, suppress
from subprocess import TimeoutExpired

import pytest

import sdd
from tests.support.agent import PLAN
from tests.support.project import TIMEOUT, wait_until

TAGS, GUESTS = "Are tags wanted now?", "May guests like?"
DRAFT = {
    "assumptions": ["Likes are not paginated."],
    "questions": [f"{TAGS} Tags come later.", f"{GUESTS} Only users like."],
}
SECOND_TASK = "\n### Task 2: Add tags\n\nTag the greeting.\n"
REVISED = {"markdown": PLAN + SECOND_TASK, "questions": DRAFT["questions"][1:]}
MINE = PLAN.replace("- Plain text only.", "- Plain text only.\n- In French.")
IS_REVISION = "The plan to revise"


@pytest.fixture
def project(project):
    project.commit({"code.txt": "old\n"})
    return project


def script(project, **revision):
    project.forget_rules()
    project.on("planner", prompt_has=IS_REVISION, **({"result": REVISED} | revision))
    project.on("planner", result=DRAFT)


def plan_file(project):
    return (project.repo / "PLAN.md").read_text()


@contextmanager
def terminal(project, *args):
    """Yields the process, and a function that waits for a text and then types another."""
    ours, theirs = pty.openpty()
    process = project.start(*args, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "dumb"})
    os.close(theirs)

    def reply(expected, typed):
        seen = b""
        while expected.encode() not in seen:
            assert select.select([ours], [], [], TIMEOUT)[0], seen
            seen += os.read(ours, 65536)
        os.write(ours, typed.encode())
        return seen.decode()

    try:
        yield process, reply
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_an_unattended_plan_shows_its_choices_and_its_answers_become_the_runs_rulings(project):
    script(project)
    project.configure('checks = ["test -f code.txt"]\nsetup = ["echo prepared"]')
    out = project.sdd("plan", "Like posts, maybe tags too").stdout
    for shown in ("Write the greeting", *DRAFT["assumptions"], *DRAFT["questions"], "Estimate"):
        assert shown in out
    prompt = project.calls("planner")[0]["prompt"]
    assert "`test -f code.txt`" in prompt and "`echo prepared`" in prompt

    (project.repo / "PLAN.md").unlink()
    project.write("likes.md", MINE)
    rulings = json.loads(project.sdd("run", "likes.md", "--json").stdout)["rulings"]
    assert [(r["about"], r["what"]) for r in rulings] == [
        (TAGS, "Tags come later."),
        (GUESTS, "Only users like."),
    ]
    assert "your edits of the plan outrank it" in rulings[0]["why"]
    told = project.calls("implementer")[0]["prompt"]
    assert "Unless the plan says otherwise: Tags come later." in told
    project.sdd("audit", "likes.md")
    assert "will be repaired" in project.sdd("overrule", "likes.md", "R1", "Add tags").stdout


@pytest.mark.slow
def test_another_plan_at_the_same_path_gets_none_of_the_answers(project):
    script(project)
    project.sdd("plan", "Like posts")
    project.plan(1)
    assert json.loads(project.run("--json").stdout)["rulings"] == []


@pytest.mark.slow
def test_unattended_auto_goes_on_with_the_answers_as_rulings(project):
    script(project)
    out = project.sdd("auto", "Like posts").stdout
    assert "[R1] Tags come later." in out and "Likes are not paginated." in out
    assert "Tags come later." in project.calls("verifier")[0]["prompt"]


@pytest.mark.slow
def test_feedback_revises_the_users_version_and_shows_what_changed(project):
    script(project)
    assert "nothing to give feedback on" in project.sdd("plan", "--feedback", "x", code=2).stderr
    project.sdd("plan", "Like posts")
    project.write("PLAN.md", MINE)
    script(project, result=REVISED | {"markdown": MINE + SECOND_TASK})
    out = project.sdd("plan", "--feedback", "Tags too").stdout
    prompt = project.calls()[-1]["prompt"]
    for told in ("Like posts", "- Tags too", "+- In French.", DRAFT["questions"][0]):
        assert told in prompt
    assert plan_file(project) == MINE + SECOND_TASK
    assert "Revised PLAN.md, with 2 tasks" in out and "+### Task 2: Add tags" in out
    assert "Lines of yours" not in out and TAGS not in out

    mine = project.write("PLAN.md", MINE + SECOND_TASK + "Keep it short.\n").read_text()
    result = json.loads(project.sdd("plan", "--feedback", "Again", "--json").stdout)
    assert result["draft"]["changed_edits"] == ["Keep it short."]
    assert (project.repo / result["draft"]["before"]).read_text() == mine
    assert [ruling["about"] for ruling in result["rulings"]] == [GUESTS]
    assert "- Tags too" in project.calls()[-1]["prompt"]


@pytest.mark.slow
def test_an_edit_made_meanwhile_is_merged_or_else_left_alone(project):
    script(project)
    project.sdd("plan", "Like posts")
    file = project.repo / "PLAN.md"
    script(project, sh=f"echo 'My last line.' >> {file}")
    assert "stays as you left it" in project.sdd("plan", "--feedback", "Tags", code=3).stderr
    assert plan_file(project) == PLAN + "My last line.\n"

    revised = PLAN + "My last line.\n" + SECOND_TASK
    mine = project.write("mine", MINE + "My last line.")
    script(project, sh=f"cp {mine} {file}", result={"markdown": revised})
    project.sdd("plan", "--feedback", "Tags")
    assert project.calls()[-1]["prompt"].count("- Tags\n") == 1
    assert plan_file(project) == MINE + "My last line.\n" + SECOND_TASK


@pytest.mark.slow
def test_a_failed_revision_keeps_the_file_and_the_feedback(project):
    script(project)
    project.sdd("plan", "Like posts")
    project.write("PLAN.md", MINE)
    project.forget_rules()
    project.on("planner", result={"markdown": "No plan."})
    project.sdd("plan", "--feedback", "Tags", code=3)
    assert plan_file(project) == MINE
    script(project)
    (project.repo / "PLAN.md").rename(project.repo / "moved.md")
    assert "name it with -o" in project.sdd("plan", "--feedback", "x", code=2).stderr
    project.sdd("plan", "--feedback", "And a feed", "-o", "moved.md")
    assert "- Tags\n- And a feed\n" in project.calls()[-1]["prompt"]


@pytest.mark.slow
def test_feedback_revises_the_plan_of_an_auto_that_waits_for_approval(project):
    script(project)
    assert TAGS in project.sdd("auto", "Like posts", "--approve", code=3).stdout
    assert "+### Task 2" in project.sdd("plan", "--feedback", "Tags", code=3).stdout
    project.sdd("auto", "Like posts", "--approve", stdin="y\n")
    assert "Tag the greeting." in project.calls("implementer")[0]["prompt"]
    assert "has begun" in project.sdd("plan", "--feedback", "More", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", [["plan"], ["auto", "--approve"]])
def test_at_a_terminal_the_plan_is_revised_until_the_user_agrees(project, command):
    script(project)
    with terminal(project, *command, "Like posts") as (process, reply):
        shown = reply("Your answer", "Yes, tags too\n")
        assert all(text in shown for text in ("Write the greeting", "not paginated", TAGS))
        reply("Your answer", "\n")
        reply("Anything else", "\n")
        assert "+### Task 2: Add tags" in reply("Your answer", "\n")
        reply("go on with this plan?", "Make it shorter\n")
        reply("Your answer", "\n")
        reply("go on with this plan?", "y\n")
        reply("sdd report", "")
        assert process.wait(TIMEOUT) == 0
    _, second, third = (call["prompt"] for call in project.calls("planner"))
    assert f"{TAGS} My answer: Yes, tags too" in second and f"{GUESTS} I keep" in second
    assert "- Make it shorter" in third
    assert ("implementer" in project.roles()) == ("auto" in command)
    assert json.loads(project.sdd("status", "--json").stdout)["runs"][0]["rulings"] == []


@pytest.mark.slow
def test_an_answer_outlasts_ctrl_c(project):
    script(project)
    with terminal(project, "plan", "Like posts") as (process, reply):
        reply("Your answer", "Yes, tags too\n")
        reply("Your answer", "")
        # readline misses a signal that comes between its prompt and its wait for a key.
        for _ in range(20):
            process.send_signal(signal.SIGINT)
            with suppress(TimeoutExpired):
                process.wait(5)
        assert process.returncode == 130
    project.sdd("plan", "Like posts")
    assert "Yes, tags too" in project.calls()[-1]["prompt"]
    assert plan_file(project) == PLAN + SECOND_TASK


@pytest.mark.exhaustive
def test_the_api_returns_the_draft_and_takes_feedback(project, monkeypatch):
    script(project)
    monkeypatch.setattr(os, "environ", project.env)
    draft = sdd.plan("Like posts", cwd=project.repo).draft
    assert (draft.questions[0].text, draft.questions[0].answer) == (TAGS, "Tags come later.")
    assert draft.estimate.dispatches > 0
    assert len(sdd.plan(feedback="Tags", cwd=project.repo).draft.tasks) == 2


@pytest.mark.slow
def test_a_plans_path_steers_the_auto_that_carries_it_out(project):
    project.sdd("auto", "Greet")
    go = project.home / "go"
    project.on("implementer", sh=f"until test -f {go}; do sleep 0.05; done; touch bye")
    with project.start("auto", "Say goodbye") as process:
        try:
            wait_until(lambda: len(project.calls("implementer")) == 2)
            assert "The run is live." in project.sdd("steer", "PLAN-2.md", "In French").stdout
        finally:
            go.touch()
        process.communicate(timeout=TIMEOUT)
    assert "In French" in project.calls("verifier")[-1]["prompt"]


@pytest.mark.slow
def test_pasted_lines_are_one_answer(project):
    script(project)
    pasted = "Yes, like this:\n\nno\n- one tag a post"
    with terminal(project, "plan", "Like posts") as (process, reply):
        reply("Your answer", pasted)
        reply("one tag a post", "\n")
        reply("Your answer", "\n")
        reply("Anything else", "\n")
        reply("Your answer", "\n")
        reply("go on with this plan", "y\n")
        assert process.wait(TIMEOUT) == 0
    told = " ".join(project.calls()[-1]["prompt"].split())
    assert "My answer: Yes, like this: no - one tag a post" in told
