"""Requirements, their probes, acceptance commands and several final reviewers."""

import json

import pytest

from tests.support.project import finding, plan_text

GREETS = 'test "$(sh greet.sh Ada)" = "Hello, Ada"'
SOUND = "echo 'echo \"Hello, $1\"' > greet.sh"
BROKEN = "echo 'echo Hello' > greet.sh"
TEXT = "`greet.sh NAME` greets by name."


def states(project):
    return {r.id: r.state for r in project.state().requirements.table()}


@pytest.fixture
def greeter(project):
    project.plan(1)
    project.on("preflight", result={"requirements": [TEXT]})
    project.on("tester", result={"probes": [{"id": "REQ-1", "command": GREETS}]})
    return project


def test_the_commands_alone_set_each_state(project):
    project.plan(2)
    texts = [TEXT, "The plan stays.", "It looks good.", "It needs a program.", "Forgotten."]
    tasks = [{"id": "1", "requirements": [1]}, {"id": "2", "requirements": [2, 99]}]
    project.on("preflight", result={"requirements": texts, "tasks": tasks})
    project.on("implementer", task="1", sh=SOUND)
    probes = [
        {"id": "REQ-1", "command": GREETS},
        {"id": "REQ-2", "command": "test -f PLAN.md"},
        {"id": "REQ-3", "by_hand": "Look at it."},
        {"id": "REQ-4", "command": "no-such-program"},
    ]
    project.on("tester", result={"probes": probes})
    project.run()
    assert list(states(project).values()) == ["proved", "holds", "by_hand", "by_hand", "by_hand"]
    [tester] = project.calls("tester")
    assert [item["text"] for item in tester["items"]] == texts
    assert "Report of task" not in tester["prompt"] and "diff --git" not in tester["prompt"]
    for role in ("implementer", "reviewer"):
        first, second = (call["prompt"] for call in project.calls(role))
        assert TEXT in first and TEXT not in second
        assert "Forgotten." in first and "Forgotten." in second
    assert project.lines("Requirement REQ-1: proved")
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_failing_probe_is_fixed_and_runs_again_after_a_later_fix(greeter):
    greeter.on("implementer", task="1", sh=BROKEN)
    greeter.on("implementer", times=1, sh=SOUND)
    greeter.run()
    assert GREETS in greeter.calls("implementer")[1]["prompt"]
    assert states(greeter) == {"REQ-1": "proved"}
    greeter.sdd("audit", "PLAN.md")

    greeter.on("implementer", sh=BROKEN)
    greeter.sdd("fix", "PLAN.md", "-m", "Make it shorter.", code=1)
    assert states(greeter) == {"REQ-1": "failed"}
    assert len(greeter.calls("tester")) == 1
    greeter.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize("correction", ["", "true"])
def test_no_judge_can_accept_a_requirement_that_fails(greeter, correction):
    greeter.on("implementer", sh=BROKEN)
    verdicts = [{"id": "final:0.1", "addressed": True, "repro": correction}]
    greeter.on("re-reviewer", result={"verdicts": verdicts})
    assert "REQ-1  failed " in greeter.run(code=1).stdout
    page = greeter.repo.parent / "report.html"
    greeter.sdd("report", "PLAN.md", "-o", page)
    assert '<span class="tag failed">failed</span>' in page.read_text()
    assert states(greeter) == {"REQ-1": "failed"}
    greeter.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(("ruling", "code"), [("park", 0), ("carry", 1)])
def test_a_broken_probe_on_sound_work_is_replaced_if_the_arbiter_agrees(project, ruling, code):
    project.plan(1)
    project.on("preflight", result={"requirements": [TEXT]})
    project.on("implementer", sh=SOUND)
    project.on("tester", result={"probes": [{"id": "REQ-1", "command": GREETS + "!"}]})
    verdicts = [{"id": "final:0.1", "addressed": True, "repro": GREETS}]
    project.on("re-reviewer", result={"verdicts": verdicts})
    project.on("arbiter", decide={"action": ruling})
    assert not json.loads(project.run("--json", code=code).stdout)["parked"]
    assert states(project) == {"REQ-1": "failed" if code else "proved"}
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_the_list_follows_what_the_user_changes(project):
    project.plan(2)
    project.on(
        "preflight", prompt_has="Step number 2: skipped", result={"requirements": [TEXT, "New."]}
    )
    project.on("preflight", result={"requirements": ["Task 2 works.", TEXT]})
    project.run("--step", code=3)
    project.sdd("skip", "PLAN.md", "2")
    project.run()
    [tester] = project.calls("tester")
    assert tester["items"] == [{"id": "REQ-2", "text": TEXT}, {"id": "REQ-3", "text": "New."}]
    assert project.lines("Requirement REQ-1: withdrawn")


@pytest.mark.slow
def test_a_withdrawn_requirement_takes_its_finding_with_it(greeter):
    greeter.on("implementer", sh=BROKEN)
    greeter.run(code=1)
    greeter.forget_rules()
    greeter.on("preflight", result={"requirements": []})
    greeter.sdd("fix", "PLAN.md", "-m", "No names after all.")
    assert states(greeter) == {}
    greeter.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_an_acceptance_command_gates_its_task_and_the_result(project):
    plan = plan_text(2).replace("Do thing 1.", f"Do thing 1.\n\n**Acceptance:** `{GREETS}`")
    project.commit({"PLAN.md": plan})
    project.on("implementer", task="1", round=1, sh=SOUND)
    project.on("implementer", task="2", sh=BROKEN)
    assert GREETS in project.run(code=1).stdout
    assert len(project.calls("implementer", task="1")) == 2
    assert len(project.calls("implementer", task="2")) == 1
    assert not project.calls("tester")
    project.sdd("audit", "PLAN.md")


def accepting(command):
    return plan_text(1).replace("Do thing 1.", f"Do thing 1.\n\n**Acceptance:** `{command}`")


@pytest.mark.slow
def test_an_acceptance_command_that_is_edited_after_the_verdict_gives_a_new_one(project):
    project.commit({"PLAN.md": accepting("test -f task-1.txt")})
    project.run()
    project.commit({"PLAN.md": accepting("test -f typo.txt")})
    assert "typo.txt" in project.run("--accept-plan", code=1).stdout
    project.commit({"PLAN.md": accepting("test -s task-1.txt")})
    assert "typo.txt" not in project.run("--accept-plan").stdout
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_merge_has_to_pass_the_acceptance_commands(project):
    project.commit({"PLAN.md": accepting("test ! -f off")})
    project.run()
    head = project.commit({"off": ""})
    assert "`test ! -f off` fails" in project.sdd("finish", "PLAN.md", "--merge", code=1).stderr
    assert project.git("rev-parse", "main") == head


@pytest.mark.slow
def test_criteria_that_are_edited_after_the_verdict_give_a_new_one_but_ticks_do_not(project):
    plan = plan_text(1) + "## Acceptance criteria\n\n- [ ] It is there.\n"
    project.commit({"PLAN.md": plan + f"- [ ] {TEXT}\n"})
    project.on("preflight", prompt_has=f"[ ] {TEXT}", result={"requirements": [TEXT]})
    project.on("tester", result={"probes": [{"id": "REQ-1", "command": GREETS}]})
    project.run(code=1)
    project.commit({"PLAN.md": plan})
    project.run()
    assert states(project) == {}
    project.sdd("audit", "PLAN.md")

    project.commit({"PLAN.md": plan.replace("[ ]", "[x]")})
    assert "already finished" in project.run().stderr


@pytest.mark.slow
def test_a_probe_that_failed_for_a_wrong_service_passes_once_that_is_corrected(project):
    project.plan(1)
    config = "[services.web]\ncommand = 'python3 -m {} $PORT --bind 127.0.0.1'\n"
    project.configure(config.format("http.servr"))
    project.on("preflight", result={"requirements": [TEXT]})
    project.on("implementer", sh=SOUND)
    probe = {"id": "REQ-1", "command": "sdd serve -- test -f greet.sh"}
    project.on("tester", result={"probes": [probe]})
    project.run(code=1)
    assert "already finished" in project.run(code=1).stderr

    project.configure(config.format("http.server"))
    assert "Parked" not in project.run().stdout
    assert states(project) == {"REQ-1": "proved"}
    assert len(project.calls("tester")) == 1
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_tickets_criteria_are_probed_though_the_evaluator_passes_them(project):
    project.commit({"T.md": f"## Acceptance criteria\n- {TEXT}\n- It is polite.\n"})
    project.on("implementer", round=0, sh=BROKEN)
    project.on("implementer", sh=SOUND)
    project.on("evaluator", times=1, result={"probes": [{"id": "REQ-1", "command": GREETS}]})
    project.on("evaluator", result={"probes": [{"id": "REQ-1", "command": "true"}]})
    project.sdd("ticket", "T.md")
    assert project.roles() == ["implementer", "evaluator"] * 2
    [name] = (folder.name for folder in project.workspace().parent.iterdir() if folder.is_dir())
    table = project.state(name).requirements.table()
    assert [(r.state, r.probe) for r in table] == [("proved", GREETS), ("by_hand", "")]
    project.sdd("audit", name)


@pytest.mark.slow
def test_final_reviewers_findings_are_joined_and_sorted_by_their_reproductions(project):
    project.plan(1)
    project.configure('final_reviewers = [{ model = "one" }, { model = "two" }]')
    same = {"location": "task-1.txt:1", "repro": "test -f fixed"}
    false = finding("It is gone.", repro="test -f PLAN.md")
    project.on("final-reviewer", times=1, result={"findings": [finding("Not fixed.", **same)]})
    project.on("final-reviewer", result={"findings": [finding("No fix.", **same), false]})
    project.on("implementer", round=1, sh="touch fixed")
    project.run()
    assert sorted(call["model"] for call in project.calls("final-reviewer")) == ["one", "two"]
    [item] = project.calls("implementer", round=1)[0]["items"]
    assert "Not fixed." in item["text"] and "No fix." in item["text"]
    project.sdd("audit", "PLAN.md")
