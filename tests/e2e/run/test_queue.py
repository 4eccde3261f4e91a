"""Several plans in one command."""

import json

import pytest

from tests.support.project import KILL_SDD, finding

PLANS = ("A.md", "B.md", "C.md")
STOP = {"result": {"stop": "Which database?"}}


@pytest.fixture
def three(project):
    """A clean run of each plan makes four dispatches, at a cent each."""
    project.commit({f"{n}.md": f"# Plan {n}\n\n### Task 1: Make {n}\n\nDo it.\n" for n in "ABC"})
    project.notices = project.folder / "notices"
    project.env["SDD_NOTIFY_COMMAND"] = f'echo "$SDD_EVENT $SDD_TITLE" >> {project.notices}'
    write_own_files(project)
    return project


def write_own_files(project):
    for name in "ABC":
        project.on("implementer", prompt_has=f"Make {name}", sh=f"echo x >> {name}.txt")


def queue(project, *flags, code=0, **options):
    return json.loads(project.sdd("run", *PLANS, "--json", *flags, code=code, **options).stdout)


def states(result):
    return [entry["state"] for entry in result["plans"]]


def made(project, name):
    return [file for file in project.files(f"sdd/{name}") if file.endswith(".txt")]


def test_the_queue_and_status_count_a_skipped_task_alike(project):
    tasks = "".join(f"### Task {n}: Make {n}\n\nDo it.\n\n" for n in (1, 2))
    project.commit({"A.md": f"# A\n\n{tasks}", "B.md": "# B\n\n### Task 1: Other\n\nDo it.\n"})
    project.sdd("skip", "A.md", "2")
    assert " 1/2 " in project.sdd("run", "A.md", "B.md").stdout
    assert " 1/2 " in project.sdd("status").stdout


@pytest.mark.slow
def test_independent_plans_start_from_one_commit_and_a_pause_holds_back_no_other(three):
    base = three.git("rev-parse", "HEAD")
    users_commit = 'git -C "$HOME"/../repo commit -q --allow-empty -m Meanwhile'
    three.on("reviewer", times=1, sh=f"unset GIT_REFLOG_ACTION; {users_commit}")
    three.on("preflight", prompt_has="Plan B", times=1, **STOP)
    said = three.sdd("run", *PLANS, code=3).stdout
    assert "Queue: 2 of 3 plans accepted." in said and "Which database?" in said
    assert three.git("rev-parse", "HEAD") != base == three.status("C.md")["base"]
    assert (made(three, "A"), made(three, "C")) == (["A.txt"], ["C.txt"])

    three.sdd("answer", "B.md", "SQLite")
    result = queue(three)
    assert (result["state"], result["cost_usd"]) == ("complete", 0.13)
    assert result["plans"][1]["run"] == three.status("B.md")
    assert queue(three) == result and len(three.calls()) == 13
    assert three.notices.read_text().splitlines() == [
        "paused sdd: 2 of 3 plans accepted (repo)",
        "accepted sdd: 3 of 3 plans accepted (repo)",
    ]


@pytest.mark.slow
def test_a_stack_builds_on_each_head_and_says_when_a_lower_plan_has_moved(three):
    three.on("preflight", prompt_has="Plan B", times=1, **STOP)
    result = queue(three, "--stack", code=3)
    assert states(result) == ["complete", "paused", "held"]
    assert "stacked on B.md" in result["plans"][2]["reason"]
    assert three.status("C.md")["state"] == "queued"

    three.sdd("answer", "B.md", "SQLite")
    result = queue(three, "--stack")
    assert made(three, "C") == ["A.txt", "B.txt", "C.txt"]
    assert result["plans"][2]["run"]["base"] == three.git("rev-parse", "sdd/B")
    assert [entry["behind"] for entry in result["plans"]] == [None] * 3
    three.sdd("audit", "C.md")

    three.sdd("run", "A.md", "--redo", "1")
    said = three.sdd("run", *PLANS, "--stack").stdout
    assert "`sdd sync B.md --from sdd/A`" in said and "sync C.md" not in said
    three.sdd("sync", "B.md", "--from", "sdd/A")
    behind = [entry["behind"] for entry in queue(three, "--stack")["plans"]]
    assert behind[1] is None and "sdd sync C.md --from sdd/B" in behind[2]


@pytest.mark.slow
def test_a_rejected_plan_holds_back_its_stack_which_can_then_be_run_alone(three):
    three.on("final-reviewer", prompt_has="Plan A", result={"findings": [finding("It leaks.")]})
    three.on("re-reviewer", addressed=False)
    three.on("arbiter", decide={"action": "carry"})
    result = queue(three, "--stack", code=1)
    assert states(result) == ["failed", "held", "held"]
    assert "stacked on A.md" in result["plans"][2]["reason"]
    assert three.notices.read_text() == "failed sdd: 0 of 3 plans accepted (repo)\n"
    assert "is queued" in three.sdd("fix", "B.md", "-m", "Be brief.", code=2).stderr

    today = three.commit({"later.txt": "x"})
    three.sdd("run", "B.md")
    assert three.status("B.md")["base"] == today


@pytest.mark.slow
def test_one_budget_covers_every_plan_across_kills_and_earlier_runs(three):
    three.sdd("run", "C.md")
    three.on("reviewer", prompt_has="Make B", times=1, sh=KILL_SDD)
    three.sdd("run", *PLANS, "--budget", "0.11", code=-9)
    result = queue(three, "--budget", "0.11", code=3)
    assert (states(result), result["cost_usd"]) == (["complete", "paused", "complete"], 0.11)
    assert "budget of $0.11 is reached" in result["plans"][1]["reason"]
    calls = len(three.calls())
    assert queue(three, "--budget", "0.11", code=3)["cost_usd"] == 0.11
    assert len(three.calls()) == calls
    assert queue(three, "--budget", "1")["cost_usd"] == 0.12


@pytest.mark.slow
def test_a_plan_does_not_begin_once_the_budget_is_spent(three):
    result = queue(three, "--budget", "0.04", code=3)
    assert states(result) == ["complete", "held", "held"]
    assert "budget of $0.04 is reached" in result["plans"][1]["reason"]
    assert three.git("branch", "--list", "sdd/*") == "sdd/A"
    again = queue(three, code=3)
    assert (again["budget"], again["cost_usd"]) == (0.04, 0.04)


@pytest.mark.slow
def test_a_stack_survives_kills_while_it_is_recorded_and_between_plans(three):
    for record in ("started", "plan-*", "started", "turn", "finished-0", "turn"):
        three.sdd("run", *PLANS, "--stack", env={"SDD_FAULT": f"before ledger {record}"}, code=-9)
    assert states(queue(three, "--stack")) == ["complete"] * 3
    assert made(three, "C") == ["A.txt", "B.txt", "C.txt"]
    assert len(three.calls()) == 12
    three.sdd("audit", "B.md")


@pytest.mark.slow
def test_the_checklists_of_all_plans_end_the_closing_message(three):
    for name in "AC":
        steps = {"check_by_hand": [f"Open page {name}."]}
        three.on("reviewer", prompt_has=f"Make {name}", result=steps)
    closing = three.sdd("run", *PLANS).stdout
    assert "could\n  - [ ] A.md: Open page A.\n  - [ ] C.md: Open page C.\n" in closing


@pytest.mark.slow
def test_an_error_in_one_plan_stops_no_other(three):
    three.commit({"A.md": "# A\n\n## Validation Commands\n- `test -f .env`\n\n### Task 1: A\nx\n"})
    three.commit({".gitignore": ".env\n", ".env": "only in the checkout"})
    result = queue(three, code=2)
    assert states(result) == ["error", "complete", "complete"]
    assert "passes in your checkout" in result["plans"][0]["reason"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("A.md", "B.md", "./A.md"), "twice"),
        (("A.md", "MISSING.md"), "no plan at"),
        (("A.md", "BAD.md"), "BAD.md"),
        (("A.md", "B.md", "--redo", "1"), "--redo names a task"),
        (("A.md", "B.md", "--until", "1"), "--until names a task"),
        (("A.md", "B.md", "--in-place"), "drop --in-place"),
        (("A.md", "B.md", "--base", "nowhere"), "names no commit"),
        (("A.md", "B.md", "--backend", "anthropic"), "ANTHROPIC_API_KEY"),
        (("A.md", "B.md", "--cancel"), "on Temporal"),
    ],
)
def test_bad_input_starts_nothing(three, arguments, said):
    three.write("BAD.md", "# No tasks here\n")
    assert said in three.sdd("run", *arguments, code=2).stderr
    assert not three.calls() and not (three.repo / ".git/sdd/runs").exists()


def test_a_dry_run_shows_every_plan_and_records_nothing(three):
    assert "C.md, stacked on B.md" in three.sdd("run", *PLANS, "--stack", "--dry-run").stdout
    plans = queue(three, "--dry-run")["plans"]
    assert [entry["run"]["tasks"][0]["title"] for entry in plans] == ["Make A", "Make B", "Make C"]
    assert not (three.repo / ".git/sdd/runs").exists()
