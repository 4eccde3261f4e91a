"""A green check means what it says, and a red one is never excused unless the user says so."""

import json

import pytest

from tests.support.project import finding, plan_text

LINT = "! grep -rn bad --include=*.src ."
TICKET = "## Acceptance criteria\n- It works\n"
PROVED = finding("It loses data.", "critical", repro="test -e mended")


@pytest.fixture
def red(project):
    project.commit({"PLAN.md": plan_text(1), "old.src": "bad one\n", "TICKET.md": TICKET})
    return project


@pytest.mark.parametrize("check", ["pytets -q", LINT])
def test_a_check_that_is_red_on_the_base_keeps_the_run_from_being_accepted(red, check):
    done = red.run("--check", check, code=1)

    assert "--no-require-green" in red.lines("Baseline")[0] and "--no-require-green" in done.stdout
    paid = len(red.calls())
    assert "never passed" in red.run("--no-require-green").stdout and len(red.calls()) == paid
    red.run()
    red.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_red_check_may_be_the_goal_of_the_plan(project):
    project.plan(2)
    project.run("--check", "test -e task-2.txt")
    assert len(project.calls("implementer")) == 2
    assert "(it fails already:" in project.calls("implementer")[0]["prompt"]


@pytest.mark.slow
def test_a_check_that_no_task_will_mend_pauses_before_the_first_implementer(red):
    red.on("preflight", result={"stays_red": ["pytets -q"]})

    assert "--no-require-green" in red.run("--check", "pytets -q", code=3).stderr
    assert red.roles() == ["preflight"]

    assert not json.loads(red.run("--check", "true", "--json").stdout)["questions"]


@pytest.mark.slow
def test_preflight_adds_only_checks_that_pass(red):
    red.on("preflight", result={"checks": ["true", LINT], "setup": ["true"]})
    assert json.loads(red.run("--json").stdout)["checks"] == ["true"]
    assert red.lines(f"Pre-flight: it proposed `{LINT}`, which fails now")


@pytest.mark.slow
@pytest.mark.parametrize("command", [("do", "Work"), ("ticket", "TICKET.md")])
def test_an_unchanged_failure_buys_one_retry(red, command):
    assert "--no-require-green" in red.sdd(*command, "--check", LINT, code=1).stdout
    assert len(red.calls("implementer")) == 2

    red.sdd(*command, "--no-require-green")
    assert len(red.calls("implementer")) == 2


@pytest.mark.slow
def test_who_allows_a_red_check_is_shown_only_what_is_new(red):
    red.on("implementer", sh="sed -i 1ifine old.src; echo bad two > new.src")

    said = red.run("--check", LINT, "--no-require-green").stdout

    for text in (said, red.calls("reviewer")[0]["prompt"].partition("## Checks")[2]):
        assert "new.src:1:bad two" in text and ":bad one" not in text


@pytest.mark.slow
def test_a_parked_defect_lets_later_tasks_go_on_and_the_run_is_not_accepted(project):
    project.plan(2)
    project.on("reviewer", task="1", result={"findings": [PROVED]})

    said = project.run(code=1).stdout

    assert project.calls("implementer", task="2") and "sdd fix PLAN F1" in said
    project.run(code=1)
    project.sdd("audit", "PLAN.md")
    project.sdd("overrule", "PLAN", "R1", "Losing that data is fine.")
    project.run()
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_parked_defect_that_later_work_mends_no_longer_counts(project):
    project.plan(2)
    project.on("reviewer", task="1", result={"findings": [PROVED]})
    project.on("implementer", task="2", sh="touch mended")
    project.run()
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), ", but no check ran."),
        (("--check", "python3 -m pytest -q || [ $? = 5 ]"), "ran no test."),
    ],
)
def test_the_headline_says_when_nothing_was_tested(project, options, said):
    project.plan(1)
    assert project.run(*options).stdout.splitlines()[0].endswith(said)
    assert ("found no test" in project.calls("reviewer")[0]["prompt"]) == bool(options)


@pytest.mark.slow
def test_a_check_that_is_added_to_a_finished_run_is_run(project):
    project.plan(1)
    project.run("--check", "true")
    paid = len(project.calls())

    assert "test ! -e task-1.txt" in project.run("--check", "test ! -e task-1.txt", code=1).stdout
    assert len(project.calls()) == paid
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_check_that_fails_once_is_tried_again_for_free_and_named(project):
    project.plan(1)
    once = f"test ! -e task-1.txt || ! mkdir {project.home}/failed"

    done = project.run("--check", once)

    assert len(project.calls("implementer")) == 1
    assert "Flaky" in done.stdout and any("so it is flaky" in line for line in project.ledger())
    assert "It was not flaky before this run" in project.calls("reviewer")[0]["prompt"]
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_setup_that_fails_once_costs_no_fix_round(project):
    project.plan(1)
    setup = f"! grep -q round task-1.txt || ! mkdir {project.home}/failed"
    project.on("implementer", sh="echo round > task-1.txt")
    project.run("--check", "true", env={"SDD_SETUP": setup})
    assert len(project.calls("implementer")) == 1
    assert any("failed once, and passed on a second try" in line for line in project.ledger())


@pytest.mark.slow
def test_a_stale_build_folder_costs_no_fix_round(project):
    project.commit({".gitignore": "target\n"})
    project.plan(2)
    project.on("implementer", task="2", sh="mv task-1.txt new.txt")
    check = "mkdir -p target; cp *.txt target; ! test -e target/task-1.txt -a -e target/new.txt"
    project.run("--check", check)
    assert len(project.calls("implementer")) == 2


@pytest.mark.slow
def test_a_write_that_the_sandbox_refuses_in_mid_run_is_explained(sandboxed):
    sandboxed.plan(1)
    sandboxed.on("implementer", round=0, sh="touch writes")
    sandboxed.on("implementer", sh="mv writes other")
    sandboxed.run("--check", "test ! -e writes || mkdir ~/refused")
    assert any("`sandbox_caches`" in line for line in sandboxed.ledger())


@pytest.mark.slow
def test_a_true_failure_is_borne_out_once_and_a_timeout_never(project):
    project.plan(1)
    log = project.home / "log"
    check = f"test ! -e broken || {{ echo fails >> {log}; false; }}"
    slow = f"test ! -e slow || {{ echo slow >> {log}; sleep 20; }}"
    project.on("implementer", round=0, sh="touch broken slow")
    project.on("implementer", round=1, sh="rm slow")
    project.on("implementer", sh="rm broken; touch work")
    project.run("--check", check, "--check", slow, env={"SDD_CHECK_TIMEOUT": "2"})
    assert log.read_text().split() == ["fails", "fails", "slow", "fails"]


@pytest.mark.slow
def test_checks_that_collide_take_turns_and_cost_no_implementer(project):
    project.commit({"PLAN.md": plan_text(2).replace("Do thing", "**Depends on:** none\n\nDo")})
    port, collided = project.home / "port", project.home / "collided"
    # Whichever has the port keeps it until the other has found it taken.
    check = (
        f"ls task-* || exit 0; mkdir {port} || {{ touch {collided}; exit 1; }}; "
        f"until [ -e {collided} ]; do sleep 0.05; done; rmdir {port}"
    )
    done = project.run("--jobs", "2", "--check", check)
    assert "Flaky" not in done.stdout
    assert not any("flaky" in call["prompt"] for call in project.calls("reviewer"))
    assert len(project.calls("implementer")) == 2
    assert any("it takes turns from now on" in line for line in project.ledger())


@pytest.mark.slow
def test_a_reproduction_waits_for_a_check_that_runs_alone(project):
    project.commit({"PLAN.md": plan_text(2).replace("Do thing", "**Depends on:** none\n\nDo")})
    port, failed, go = (project.home / name for name in ("port", "failed", "go"))
    again = f"mkdir {failed} && exit 1; touch {port}; sleep 1; rm {port}"
    check = f"if [ -e task-2.txt ] && [ ! -e task-1.txt ]; then {again}; fi"
    project.on("implementer", task="2", sh=f"until [ -e {go} ]; do sleep 0.02; done; >task-2.txt")
    taken = finding("The port is taken.", repro=f"test ! -e {port}")
    waits = f"touch {go}; until [ -e {port} ]; do sleep 0.02; done"
    project.on("reviewer", task="1", times=1, sh=waits, result={"findings": [taken]})
    project.run("--jobs", "2", "--check", check)
    assert project.lines("Task 1: a new finding is not confirmed")
