"""Slow checks run at once, with the proof and the old tests. No collision counts as a result."""

import json
import signal

import pytest

from tests.support.project import wait_until

pytestmark = pytest.mark.slow

LOG = '"$HOME/log"'
# It logs how many checks are running, itself included.
SLOW = f'mkdir "$HOME/busy/$$"; sleep 0.9; ls "$HOME/busy" | wc -l >>{LOG}; rmdir "$HOME/busy/$$"'
TESTS = 'for test in tests/*.sh; do sh "$test" || exit; done'
REAL = 'echo new$TASK >>code.txt; echo "grep -q new$TASK code.txt" >>tests/a.sh'
VACUOUS = "echo new >>code.txt; echo true >>tests/a.sh"
LOCK = 'mkdir "$HOME/lock" || exit; sleep 0.9; rmdir "$HOME/lock"'
SHARED_FILE = 'echo $$ >"$HOME/shared"; sleep 0.9; grep -qx $$ "$HOME/shared" || exit'
ALSO_PASS = "Task 1: proof: the changed tests also pass without the change"


def prepare(project, change, checks, setup="true", tasks=1, more=""):
    (project.home / "busy").mkdir()
    project.commit({"code.txt": "old\n", "tests/a.sh": "true\n", ".gitignore": "deps\n"})
    project.configure(f"setup = {json.dumps([setup])}\nchecks = {json.dumps(checks)}\n{more}")
    project.plan(tasks)
    project.on("implementer", sh=change)


def logged(project):
    return (project.home / "log").read_text().split()


def test_a_commit_is_checked_at_once_and_the_last_one_alone_and_only_once(project):
    prepare(project, REAL, [SLOW, f"{SLOW}; {TESTS}"], tasks=2)
    project.run()
    # After the baseline: the tests and the other check, the old tests and the proof.
    first, last = logged(project)[2:6], logged(project)[6:]
    assert max(map(int, first)) >= 3
    # The old tests of the task and of the branch, and the proof. Then the two checks.
    assert max(map(int, last[:3])) >= 2
    assert last[3:] == ["1", "1"]
    assert "its tests fail" in project.lines("Task 1: proof")[0]
    assert len(project.calls()) == 6


def test_the_verdict_never_rests_on_the_server_of_a_proof(project):
    # Whichever starts first serves its page to all, and the new code is slower to start.
    serve = '[ ! -e slow ] || sleep 0.3; cp -n page.txt "$HOME/served"; sleep 0.5'
    fetch = 'page=$(cat "$HOME/served"); sleep 0.6; rm -f "$HOME/served"; [ $page = hello ] || exit'
    project.commit({"page.txt": "hello\n"})
    project.on("implementer", round=0, sh=f"{REAL}; echo oops >page.txt; touch slow")
    prepare(project, "echo hello >page.txt", [f"{serve}; {fetch}; {TESTS}"])
    project.run()
    assert project.git("show", "sdd/PLAN:page.txt") == "hello"


@pytest.mark.exhaustive
def test_checks_can_be_kept_apart(project):
    prepare(project, REAL, [f"{SLOW}; {TESTS}", SLOW], more="checks_at_once = 1")
    project.run()
    assert set(logged(project)) == {"1"}


@pytest.mark.parametrize("clash", [LOCK, pytest.param(SHARED_FILE, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(
    "change",
    [VACUOUS, pytest.param(VACUOUS.replace("a.sh", "b.sh"), marks=pytest.mark.exhaustive)],
)
def test_a_collision_is_neither_a_proof_nor_a_failure(project, clash, change):
    prepare(project, change, [f"{clash}; {TESTS}"])
    project.run()
    assert project.lines("Task 1: proof") == [ALSO_PASS]
    assert not project.lines("Task 1: old tests: the old")
    assert project.roles().count("implementer") == 1


@pytest.mark.parametrize("tasks", [2, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_a_database_that_a_collision_spoilt_stops_the_run_and_blames_no_task(project, tasks):
    rows = project.home / "rows"
    counts = f'echo ann >>{rows}; sleep 0.9; [ "$(cat {rows})" = ann ] || exit; rm {rows}'
    prepare(project, REAL, [f"{counts}; {TESTS}"], tasks=tasks)
    assert "set `checks_at_once = 1`" in project.run(code=3).stderr
    rows.unlink()
    project.run(env={"SDD_CHECKS_AT_ONCE": "1"})
    assert project.roles().count("implementer") == tasks


@pytest.mark.exhaustive
def test_checks_that_wait_for_the_same_port_do_not_hang(project):
    # The one that finds the port taken waits for a server that never starts.
    check = 'mkdir "$HOME/port" || sleep 600; sleep 1.5; rmdir "$HOME/port" #'
    prepare(project, "touch work", [f"{check} api", f"{check} web"], tasks=2)
    project.run()
    assert len(project.calls()) == 6


@pytest.mark.exhaustive
def test_a_true_failure_in_company_is_fixed(project):
    project.on("implementer", round=0, sh="echo new >>code.txt; echo false >>tests/a.sh")
    prepare(project, "echo true >tests/a.sh", [f"{SLOW}; {TESTS}"])
    project.run()
    assert project.roles().count("implementer") == 2


@pytest.mark.parametrize("binary", ["", pytest.param("\\0", marks=pytest.mark.exhaustive)])
def test_an_install_that_names_its_copy_never_leads_to_another(project, binary):
    setup = f"mkdir deps; printf '%s{binary}' \"$PWD\" >deps/path"
    check = f"cd \"$(tr -d '\\0' <deps/path)\"; [ $PWD = $OLDPWD ] || echo astray >>{LOG}"
    prepare(project, REAL, [f"{check}; {SLOW}; {TESTS}"], setup)
    project.run()
    assert "astray" not in logged(project)
    assert "its tests fail" in project.lines("Task 1: proof")[0]


@pytest.mark.parametrize(
    ("in_setup", "in_check"),
    [("true", "[ ! -e deps/made ] && touch deps/made || exit"), ("find . >/dev/null", "true")],
)
def test_setup_runs_at_most_six_times_for_four_tasks(project, in_setup, in_check):
    setup = f"echo setup >>{LOG}; mkdir deps; touch deps/lib; {in_setup}"
    change = 'touch code-$TASK.txt; echo "test -e code-$TASK.txt" >>tests/a.sh'
    prepare(project, change, [f"{in_check}; {TESTS}", "true"], setup, tasks=4)
    project.run()
    assert len(logged(project)) <= 6


def test_the_proof_leaves_out_a_check_that_runs_no_tests(project):
    prepare(project, REAL, [TESTS, f"grep -c new code.txt >>{LOG}; true"])
    project.run()
    assert logged(project) == ["0", "1"]


@pytest.mark.exhaustive
def test_a_reviewer_may_run_a_check_that_rewrites_a_file(project):
    formatter = "sed -i s/new/New/ code.txt"
    prepare(project, REAL, [f"{SLOW}; {TESTS}", formatter])
    project.on("reviewer", sh=formatter)
    project.run()
    assert project.roles().count("reviewer") == 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("command", [("run", "PLAN.md"), ("review",)])
def test_the_verdict_never_rests_on_what_an_earlier_commit_built_elsewhere(project, command):
    (project.home / "built").write_text("old\n")
    build = 'sleep 1.5; cp code.txt "$HOME/built"'
    prepare(project, "echo broken >code.txt", [build, 'grep -q old "$HOME/built" && sleep 1'])
    if command == ("review",):
        project.git("switch", "-qc", "feature")
        project.commit({"code.txt": "broken\n"})
    project.sdd(*command, code=1)


@pytest.mark.exhaustive
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_among_its_checks_resumes(project, stop):
    prepare(project, REAL, [f"{SLOW}; {TESTS}"], "mkdir deps; touch deps/lib")
    with project.start("run", "PLAN.md") as process:
        wait_until(lambda: len([*(project.home / "busy").iterdir()]) > 1)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    project.run()
    assert "its tests fail" in project.lines("Task 1: proof")[0]
    assert project.roles().count("implementer") == 1
