import pytest

from tests.support.project import finding, plan_text

NO_BUG = "if test -e bug; then echo found the bug; false; fi"


def test_only_a_passing_run_closes_a_failing_check(project):
    project.plan(1)
    project.on("implementer", round=0, sh="touch bug")
    project.on("implementer", round=2, sh="rm bug")
    project.run("--check", NO_BUG)
    first, second = project.lines("Task 1: fix round")
    assert "0 addressed, 1 open — The check" in first
    assert "1 addressed, 0 open" in second
    assert "<output>\nfound the bug" in project.calls("implementer", round=1)[0]["prompt"]
    assert "<output>\nfound the bug" in project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_no_ruling_waives_a_check_at_the_end_and_later_tasks_are_not_blamed(project):
    project.plan(2)
    project.on("implementer", task="1", round=0, sh="touch bug")
    closing = project.run("--check", NO_BUG, code=1).stdout
    assert project.lines("Task 1: parked — The check")
    assert not project.lines("Task 2: fix round")
    assert project.roles()[-3:] == ["final-reviewer", "implementer", "re-reviewer"]
    assert closing.startswith("Not accepted")
    assert project.status()["state"] == "failed"


@pytest.mark.slow
def test_a_check_that_failed_on_the_base_gates_once_it_has_passed(project):
    project.commit({"PLAN.md": plan_text(3), "bug": ""})
    project.on("implementer", task="2", sh="rm bug")
    project.on("implementer", task="3", round=0, sh="touch bug")
    project.on("implementer", task="3", round=1, sh="rm bug")
    project.run("--check", NO_BUG)
    assert "Nothing in its output is new" in project.calls("reviewer", task="1")[0]["prompt"]
    assert [line[:6] for line in project.ledger() if ": fix round" in line] == ["Task 3"]


@pytest.mark.slow
def test_a_red_step_defers_a_check_to_the_named_task(project):
    project.plan(3)
    project.on("preflight", result={"red_steps": [{"check": NO_BUG, "task": "1", "until": "3"}]})
    project.on("implementer", task="1", sh="touch bug")
    project.on("implementer", task="3", round=1, sh="rm bug")
    project.run("--check", NO_BUG)
    assert "may fail from task 1 until task 3" in project.lines("Ruling")[0]
    assert [line[:6] for line in project.ledger() if ": fix round" in line] == ["Task 3"]


@pytest.mark.slow
def test_the_arbiter_may_defer_a_check_but_not_past_the_plan(project):
    project.plan(2)
    project.on("implementer", task="1", sh="touch bug", result={"status": "DONE_WITH_CONCERNS"})
    project.on("implementer", task="2", round=0, result={"status": "DONE_WITH_CONCERNS"})
    project.on("implementer", task="2", round=1, sh="rm bug")
    for task, until in (("1", "2"), ("2", "never")):
        step = {"check": NO_BUG, "task": task, "until": until}
        project.on("arbiter", task=task, decide={"red_step": step})
    project.run("--check", NO_BUG)
    assert [line[:6] for line in project.ledger() if ": fix round" in line] == ["Task 2"]


@pytest.mark.slow
def test_checks_run_once_per_tree_and_never_come_from_task_prose(project):
    log = project.home / "trees"
    prose = f"Run: `touch {project.home}/prose`\n\n```bash\ntouch {project.home}/prose\n```"
    project.commit({"PLAN.md": plan_text(3).replace("Do thing 1.", prose)})
    project.on("implementer", task="3", sh="git rm -q task-2.txt")
    project.run("--check", f"git rev-parse HEAD^{{tree}} >> {log}")
    *trees, as_in_a_clone = log.read_text().split()
    assert len(trees) == len(set(trees)) == 3
    assert as_in_a_clone == project.git("rev-parse", "sdd/PLAN^{tree}")
    assert not (project.home / "prose").exists()


@pytest.mark.slow
def test_a_declared_setup_that_fails_is_refused_before_any_spend(project):
    project.plan(1)
    project.configure(f'setup = "echo no registry; test -e {project.home}/up"')
    assert "no registry" in project.run(code=2).stderr
    assert project.calls() == []
    (project.home / "up").touch()
    project.run()


SUITE = 'for t in tests/*.sh; do sh "$t" || exit 1; done'


def proof(project, change, toml=""):
    tests = {
        "tests/old.sh": "true\n",
        "tests/test_a.py": "def test_one(): ...\ndef test_two(): ...\n",
    }
    project.commit(
        {"PLAN.md": plan_text(1), "code": "1", ".smartpowers/config.toml": toml, **tests}
    )
    project.on("implementer", sh=change)
    project.run("--check", SUITE)
    return project.lines("Task 1: proof"), project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_tests_that_need_the_change_are_shown_to_fail_without_it(project):
    lines, prompt = proof(project, "echo 2 > code; echo 'grep 2 code' > tests/new.sh")
    assert lines == [f"Task 1: proof: without the change, its tests fail `{SUITE}`"]
    assert "That shows the tests need the change" in prompt


@pytest.mark.slow
def test_tests_that_pass_without_the_change_are_reported(project):
    lines, prompt = proof(project, "echo 2 > code; echo true > tests/new.sh")
    assert lines == ["Task 1: proof: the changed tests also pass without the change"]
    assert "would pass without the change" in prompt
    assert project.git("show", "sdd/PLAN:code") == "2"


@pytest.mark.slow
def test_deleted_and_skipped_tests_are_reported(project):
    change = (
        "printf '@pytest.mark.skip\\ndef test_one(): ...\\n' > tests/test_a.py; rm tests/old.sh"
    )
    _, prompt = proof(project, f"{change}; echo : > tests/other.sh")
    assert project.lines("Task 1: old tests") == [
        "Task 1: old tests: deleted: tests/old.sh",
        "Task 1: old tests: deleted: tests/test_a.py (test_two)",
        "Task 1: old tests: disabled: tests/test_a.py (test_one)",
    ]
    assert "- deleted: tests/test_a.py (test_two)" in prompt


@pytest.mark.slow
def test_test_paths_are_a_setting(project):
    lines, _ = proof(project, "echo 2 > code; echo x > probe.chk", 'test_paths = ["*.chk"]')
    assert "also pass without the change" in lines[0]


@pytest.mark.slow
def test_the_proof_can_be_turned_off(project):
    lines, _ = proof(project, "echo 2 > code; echo true > tests/new.sh", "prove_tests = false")
    assert lines == []


@pytest.mark.slow
def test_a_check_that_passed_only_in_mid_task_still_gates_the_end(project):
    project.plan(1)
    project.on("implementer", task="1", round=0, sh="touch mended")
    project.on("implementer", sh="rm -f mended")
    project.on("reviewer", result={"findings": [finding("Odd.")]})
    assert "Not accepted" in project.run("--check", "test -e mended", code=1).stdout
