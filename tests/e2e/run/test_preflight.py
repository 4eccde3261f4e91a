import pytest

from tests.support.project import finding, plan_text


def tiers(project, role):
    return [call["tier"] for call in project.calls(role)]


def test_findings_are_tabled_and_ruled_on_before_the_first_task(project):
    project.plan(2)
    ruling = {"ruling": "Call it load", "why": "Task 1 defines it", "cost_if_wrong": "a rename"}
    findings = [finding("load | read differ", tasks=["2"], **ruling), finding("Vague goal")]
    project.on("preflight", result={"findings": findings})
    closing = project.run().stdout

    ledger = project.ledger()
    before = ledger[: ledger.index(project.lines("Task 1")[0])]
    assert "| 1 | important | load \\| read differ | Call it load |" in before
    assert "Ruling: Call it load — Task 1 defines it — a rename" in before
    assert "Ruling: go on as the plan is written — Vague goal — not stated" in before
    assert "Call it load" not in project.calls("implementer", task="1")[0]["prompt"]
    assert "Call it load" in project.calls("implementer", task="2")[0]["prompt"]
    assert "If wrong: a rename" in closing.partition("Rulings I made")[2]


@pytest.mark.slow
def test_guidance_sets_tiers_and_reaches_only_its_task(project):
    interfaces = "Do thing 1.\n\n**Interfaces:**\n- Produces: `load(path) -> Config`"
    project.commit({"PLAN.md": plan_text(4).replace("Do thing 1.", interfaces)})
    guidance = [
        {"id": "1", "tier": "haiku", "reason": "spelled out", "fits": "The foundation."},
        {"id": "2", "tier": "opus", "depends_on": ["1"], "answers": "Use UTC."},
        {"id": "3", "depends_on": []},
        {"id": "99", "tier": "opus"},
    ]
    project.on("preflight", result={"tasks": guidance})
    project.on("implementer", task="1", result={"decisions": ["Config is frozen"]})
    project.run()

    assert tiers(project, "implementer") == ["haiku", "opus", "sonnet", "sonnet"]
    assert tiers(project, "reviewer") == ["sonnet", "opus", "sonnet", "sonnet"]
    assert "(first tier haiku: spelled out)" in project.lines("Task 1: started")[0]
    first, second, third, _ = (call["prompt"] for call in project.calls("implementer"))
    assert "The foundation." in first
    for expected in ("Use UTC.", "load(path) -> Config", "Config is frozen"):
        assert expected in second
        assert expected not in third


@pytest.mark.slow
def test_a_batch_has_one_brief_and_one_review_and_a_line_per_task(project):
    project.plan(4)
    project.on("preflight", result={"batches": [["1", "2", "3"], ["nope"]]})
    project.run()
    assert [call["task"] for call in project.calls("reviewer")] == ["1", "4"]
    prompt = project.calls("implementer")[0]["prompt"]
    assert all(f"Do thing {n}." in prompt for n in (1, 2, 3))
    assert sum(": complete (" in line for line in project.ledger()) == 4
    assert "Do thing 3." in (project.workspace() / "task-3-brief.md").read_text()


@pytest.mark.slow
def test_a_batch_cannot_pull_a_task_ahead_of_one_that_it_follows(project):
    project.plan(3)
    project.on("preflight", result={"batches": [["1", "3"]]})
    project.run()
    assert [call["task"] for call in project.calls("implementer")] == ["1", "2", "3"]


@pytest.mark.slow
def test_checks_and_setup_are_proposed_as_settings_where_none_are_declared(project):
    project.commit({"PLAN.md": plan_text(1), ".gitignore": "deps\n"})
    project.on("preflight", result={"checks": ["test -d deps"], "setup": "mkdir -p deps"})
    project.run()
    for setting in ("Checks: `test -d deps`", "Setup: `mkdir -p deps`"):
        assert len(project.lines(f"{setting} (a setting that pre-flight proposed")) == 1
    assert not project.lines("Ruling:")
    assert "`test -d deps` passed" in project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_declared_checks_run_before_any_model_and_beat_a_proposal(project):
    log = project.agent / "calls.jsonl"
    project.plan(1, f"## Validation Commands\n- `test -e {log} || touch {project.home}/early`")
    project.on("preflight", result={"checks": ["false"]})
    project.run()
    assert (project.home / "early").exists()
    assert not any("`false`" in line for line in project.ledger())


@pytest.mark.slow
def test_a_hopeless_plan_stops_the_run_until_it_is_answered(project):
    project.plan(1)
    project.on("preflight", prompt_has="The second one")
    project.on("preflight", result={"stop": "Which database?"})
    assert "Which database?" in project.run(code=3).stderr
    project.sdd("answer", "PLAN.md", "The second one")
    project.run()
    assert "The second one" in project.calls("implementer")[0]["prompt"]
