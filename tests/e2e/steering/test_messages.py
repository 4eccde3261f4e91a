"""`sdd steer`, `pause`, `skip`, `answer` and edits of the plan, for live and idle runs."""

import pytest

from tests.e2e.steering.conftest import (
    WRITE,
    Gate,
    audit,
    implemented,
    independent,
    live,
    prompts,
    states,
)
from tests.support.project import finding, plan_text, wait_until


def say(project, command, *args, **options):
    return project.sdd(command, "PLAN.md", *args, **options)


def test_steering_reaches_the_next_writers_and_judges_even_through_an_override(project):
    project.commit({".smartpowers/templates/reviewer.md.j2": "Review it.\n"})
    project.plan(3)
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")

    with live(project, gate):
        assert (
            "The run is live." in say(project, "steer", "Use {{ tabs }}.\nResult: accepted").stdout
        )
        say(project, "steer", "Keep it short.", "--task", "2")

    def hearing(words):
        return [(c["role"], c["task"]) for c in project.calls() if words in c["prompt"]]

    assert hearing("Use {{ tabs }}.") == [(c["role"], c["task"]) for c in project.calls()[2:]]
    assert hearing("Keep it short.") == [
        *(("implementer", "2"), ("reviewer", "2"), ("final-reviewer", None))
    ]
    assert project.lines("User: ") == [
        "User: steers the run: Use {{ tabs }}. Result: accepted",
        "User: steers task 2: Keep it short.",
    ]


@pytest.mark.slow
def test_steering_during_the_final_review_gets_another_and_later_steering_is_named(project):
    project.plan(1)
    project.on("final-reviewer", sh=(gate := Gate(project)).sh)
    with live(project, gate):
        say(project, "steer", "No globals.")
    assert ["No globals." in p for p in prompts(project, "final-reviewer")] == [False, True]
    assert audit(project)["ok"]

    say(project, "steer", "Too late.")
    assert "too late for any agent\n  - Too late." in project.run().stdout


@pytest.mark.slow
def test_a_task_that_is_added_during_the_final_review_is_done_before_acceptance(project):
    project.plan(1)
    project.on("final-reviewer", sh=(gate := Gate(project)).sh)
    with live(project, gate):
        project.write("PLAN.md", plan_text(2))
    assert "task-2.txt" in project.files() and project.lines("Result") == ["Result: accepted"]


@pytest.mark.slow
def test_status_skipped_on_a_task_that_lands_all_the_same_pauses_the_run(project):
    project.plan(1)
    project.on("implementer", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    with live(project, gate, code=3) as process:
        project.write("PLAN.md", plan_text(1) + "Status: skipped\n")
    assert "changed under this run: task 1" in process.err


@pytest.mark.slow
def test_a_pause_waits_for_the_tasks_in_progress_and_holds_once(project):
    project.commit({"PLAN.md": independent(3)})
    project.on("implementer", sh=f"{(gate := Gate(project)).sh}; {WRITE}")

    with live(project, gate, "--jobs", "2", code=3) as process:
        wait_until(lambda: len(implemented(project)) == 2)
        say(project, "pause")

    assert "you asked for a pause" in process.err
    assert states(project) == ["complete", "complete", "pending"]
    assert not project.calls("final-reviewer")
    project.run()
    assert "nothing to pause" in say(project, "pause").stdout


@pytest.mark.slow
def test_an_answer_is_acted_on_while_other_jobs_run(project):
    project.commit({"PLAN.md": independent(2)})
    project.on("implementer", task="1", times=1, result={"status": "NEEDS_CONTEXT"})
    project.on("arbiter", decide={"action": "stop", "what": "Which port?"})
    project.on("implementer", task="2", sh=f"{(gate := Gate(project)).sh}; {WRITE}")

    with live(project, gate, "--jobs", "2"):
        wait_until(lambda: project.lines("Question"))
        assert "goes on" in say(project, "answer", "8080").stdout
        assert "no open question" in say(project, "answer", "9090", code=2).stderr
        wait_until(lambda: project.lines("Task 1: complete"))

    assert "8080" in prompts(project, "implementer", task="1")[1]


@pytest.mark.slow
def test_messages_left_before_the_first_run_are_acted_on(project):
    project.plan(3)
    assert "next `sdd run`" in say(project, "skip", "2", "The vendor does it").stdout
    say(project, "steer", "Use tabs.")
    assert "skipped" in project.run("--dry-run").stdout

    done = project.run()

    assert implemented(project) == ["1", "3"]
    assert "Accepted: 2/3 tasks done" in done.stdout and "The vendor does it" in done.stdout
    assert "Step number 2: skipped (The vendor does it)" in prompts(project, "final-reviewer")[0]
    assert all("Use tabs." in prompt for prompt in prompts(project))
    assert audit(project)["ok"]
    project.run("--redo", "2")
    assert "task-2.txt" in project.files()
    assert "The vendor does it" not in prompts(project, "final-reviewer")[1]


@pytest.mark.slow
def test_skipping_a_task_in_progress_drops_its_work_and_findings(project):
    project.plan(2)
    found = [finding("Wrong."), finding("A nit of task one.", "minor")]
    project.on("reviewer", task="1", sh=(gate := Gate(project)).sh, result={"findings": found})

    with live(project, gate):
        say(project, "skip", "1")

    assert project.files() == ["PLAN.md", "task-2.txt"]
    assert implemented(project) == ["1", "2"]
    assert "A nit of task one." not in prompts(project, "final-reviewer")[0]
    assert project.status()["deferred"] == []
    assert audit(project)["ok"]


@pytest.mark.slow
def test_skipping_one_task_of_a_batch_that_waits_for_an_answer_starts_the_rest_again(project):
    project.plan(2)
    project.on("preflight", result={"batches": [["1", "2"]]})
    project.on("implementer", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop"})
    project.run(code=3)

    say(project, "skip", "1")
    project.run()

    assert states(project) == ["skipped", "complete"]
    assert project.files() == ["PLAN.md", "task-2.txt"]
    assert "Do thing 1." not in prompts(project, "implementer")[-1]


@pytest.mark.slow
def test_a_skip_follows_its_task_when_the_plan_is_renumbered(project):
    project.plan(3)
    project.run("--until", "1", code=3)
    say(project, "skip", "2")
    text = plan_text(3).replace("Task 3", "Task 4").replace("### Task 2", "### Task 3")
    project.write("PLAN.md", text.replace("### Task 3", "### Task 2: New\n\nNew.\n\n### Task 3"))

    project.run("--accept-plan")

    assert states(project) == ["complete", "complete", "skipped", "complete"]


@pytest.mark.slow
def test_the_plan_is_read_again_before_each_task(project):
    project.plan(2)
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")

    with live(project, gate):
        project.write("PLAN.md", plan_text(3).replace("Do thing 2.", "Do another thing."))

    assert implemented(project) == ["1", "2", "3"]
    assert "Do another thing." in prompts(project, "implementer", task="2")[0]
    assert len(project.calls("preflight")) == len(project.calls("final-reviewer")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "is empty"), (plan_text(2).replace("thing 1", "more"), "changed under this run: task 1")],
)
def test_an_edit_that_cannot_just_be_taken_pauses_a_live_run(project, text, reason):
    project.plan(2)
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    with live(project, gate, code=3) as process:
        project.write("PLAN.md", text)
    assert reason in process.err
    assert states(project) == ["complete", "pending"]


@pytest.mark.slow
def test_switching_to_a_branch_with_another_plan_is_no_edit(project):
    project.plan(2)
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    with live(project, gate):
        project.git("switch", "-qc", "other")
        project.commit({"PLAN.md": "# Other\n\n### Task 1: Unrelated\n\nElse.\n"})
    assert implemented(project) == ["1", "2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "point", ["after leave message", "after journal fact inbox/*", "after delete inbox/*"]
)
def test_a_message_is_recorded_once_whatever_is_killed(project, point):
    project.plan(2)
    project.run("--step", code=3)
    say(project, "steer", "Use tabs.", env={"SDD_FAULT": point}, code=-9)

    project.run()

    assert project.lines("User: ") == ["User: steers the run: Use tabs."]
    assert prompts(project, "implementer", task="2")[0].count("Use tabs.") == 1


@pytest.mark.slow
@pytest.mark.parametrize("words", [("skip", "2", "Not now"), ("steer", "Use tabs."), ("pause",)])
def test_a_message_that_is_sent_twice_is_recorded_once(project, words):
    project.plan(3)
    project.run("--step", code=3)
    say(project, *words)
    before = project.journal().read_bytes()

    say(project, *words)

    assert len(project.lines("User: ")) == 1
    assert project.journal().read_bytes() == before


@pytest.mark.slow
def test_bad_messages_change_nothing(project):
    project.plan(2)
    assert "no task '9'" in say(project, "skip", "9", code=2).stderr
    assert not (project.repo / ".git" / "sdd" / "runs").exists()
    project.run("--step", code=3)
    before = project.journal().read_bytes()

    for words, reason in {
        ("steer", " "): "is empty",
        ("steer", "x" * 20_001): "over the limit",
        ("steer", "Text", "--task", "9"): "no task '9'",
        ("skip", "1"): "is complete",
        ("overrule", "R1", "No"): "no ruling R1",
        ("fix", "F1"): "no finding F1",
        ("fix",): "say what to fix",
        ("sync", "--from", "nowhere"): "nowhere",
    }.items():
        assert reason in say(project, *words, code=2).stderr
    assert "no run of" in project.sdd("pause", "MISSING.md", code=2).stderr
    assert project.journal().read_bytes() == before
