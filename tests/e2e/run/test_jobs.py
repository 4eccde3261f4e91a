import json

import pytest

from tests.support.project import finding


def graph(project, *tasks, **files):
    """Each task is what its text says of its order, such as "Depends on: none"."""
    body = "".join(
        f"## Task {n}: Part {n}\n\n{text}\n\nDo it.\n\n" for n, text in enumerate(tasks, 1)
    )
    project.commit({"PLAN.md": f"# A graph\n\n{body}", **files})


def until(condition):
    return f"for _ in $(seq 1500); do {condition} && break; sleep 0.02; done"


def landed(project, task):
    return until(f"grep -q '^Task {task}: complete' {project.workspace()}/progress.md")


def order(project):
    """Starts and completions, as the ledger has them: "1+" and "1-"."""
    marks = {"started": "+", "complete": "-"}
    words = (line.replace(":", "").split() for line in project.lines("Task "))
    return [word[1] + marks[word[2]] for word in words if word[2] in marks]


FREE = "Depends on: none"


def test_independent_tasks_run_at_once_and_a_dependant_does_not_wait_for_the_rest(project):
    graph(project, FREE, FREE, "Depends on: Task 1")
    project.on("implementer", task="2", sh=f"{landed(project, 3)}; touch two")
    project.on("implementer", task="3", sh="cp task-1.txt three")
    project.run("--jobs", "2", "--check", "true")
    assert order(project) == ["1+", "2+", "1-", "3+", "3-", "2-"]
    assert {"task-1.txt", "two", "three"} <= set(project.files())
    assert len({call["cwd"] for call in project.calls("implementer")}) == 2
    assert len(project.calls()) == 8


@pytest.mark.slow
def test_the_longest_chain_starts_first(project):
    graph(project, FREE, FREE, FREE, "Depends on: Task 3")
    project.run("--jobs", "2")
    assert order(project)[:2] == ["3+", "1+"]


@pytest.mark.slow
def test_shared_files_and_silence_keep_plan_order_and_preflight_adds_to_it(project):
    listed = f"{FREE}\n\n**Files:**\n- Modify: `a.py`"
    graph(project, listed, listed, FREE, "**Files:**\n- Create: `other.py`")
    project.on("preflight", result={"tasks": [{"id": "3", "depends_on": ["2"]}]})
    project.run("--jobs", "4")
    assert order(project) == ["1+", "1-", "2+", "2-", "3+", "3-", "4+", "4-"]


@pytest.mark.slow
def test_a_conflict_goes_to_an_implementer_and_the_resolution_is_reviewed(project):
    graph(project, FREE, FREE, shared="base\n")
    project.on("implementer", task="2", round=1, sh="printf 'one\\ntwo\\n' > shared")
    project.on("implementer", task="2", prompt_has="conflicts in shared", sh="true")
    project.on("implementer", task="1", sh="echo one > shared")
    project.on("implementer", task="2", sh=f"{landed(project, 1)}; echo two > shared")
    project.run("--jobs", "2")

    assert "Conflict markers remain: shared" in project.calls("implementer", round=1)[0]["prompt"]
    _, resolution = project.calls("reviewer", task="2")
    assert " one\n+two" in resolution["prompt"]
    assert project.git("show", "sdd/PLAN:shared") == "one\ntwo"
    assert len(project.git("log", "-1", "--format=%P", "sdd/PLAN").split()) == 2
    assert "<<<<" not in project.git("log", "-p", "--cc", "sdd/PLAN")


@pytest.mark.slow
def test_a_check_that_only_the_merge_breaks_is_fixed_before_the_branch_moves(project):
    graph(project, FREE, FREE)
    seen = project.home / "branch"
    mend = f"git -C {project.repo} ls-tree --name-only sdd/PLAN > {seen}; git mv b c"
    project.on("implementer", prompt_has="the merge breaks", sh=mend)
    project.on("implementer", task="1", sh="touch a")
    project.on("implementer", task="2", sh=f"{landed(project, 1)}; touch b")
    project.run("--jobs", "2", "--check", "! test -e a -a -e b")
    assert seen.read_text().split() == ["PLAN.md", "a"]
    assert project.files() == ["PLAN.md", "a", "c"]
    assert len(project.calls("reviewer", task="2")) == 2


@pytest.mark.slow
def test_a_paused_task_holds_back_only_its_dependants(project):
    graph(project, FREE, "Depends on: Task 1", FREE)
    project.on("implementer", task="1", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop"})
    paused = json.loads(project.run("--jobs", "2", "--json", code=3).stdout)
    assert [task["state"] for task in paused["tasks"]] == ["paused", "pending", "complete"]
    project.sdd("answer", "PLAN.md", "Go on", "--task", "1")
    project.run("--jobs", "2")
    assert len(project.calls("implementer", task="3")) == 1


@pytest.mark.slow
def test_a_ruling_reaches_dependants_and_the_tasks_that_it_names(project):
    graph(project, FREE, "Depends on: Task 1", FREE, FREE)
    project.on("reviewer", task="1", result={"findings": [finding("Odd", plan_mandated=True)]})
    project.on("arbiter", decide={"what": "Keep the odd name", "affects": ["task-4"]})
    project.run()
    told = ["Keep the odd name" in call["prompt"] for call in project.calls("implementer")]
    assert told == [False, True, False, True]


@pytest.mark.slow
def test_a_rate_limit_holds_every_worker(project):
    graph(project, FREE, FREE)
    stamp = f"python3 -c 'import time; print(time.time())' > {project.home}/"
    limited = {"error": {"kind": "rate_limit", "message": "slow down", "retry_after_s": 2}}
    project.on("implementer", task="1", times=1, sh=f"{stamp}limited", reply=limited)
    project.on("implementer", task="2", sh=until(f"grep -q 'slow down' {project.journal()}"))
    project.on("reviewer", task="2", sh=f"{stamp}next")
    project.run("--jobs", "2")
    limited_at, next_at = (float((project.home / name).read_text()) for name in ("limited", "next"))
    assert next_at >= limited_at + 2


@pytest.mark.slow
def test_the_budget_covers_every_worker(project):
    graph(project, FREE, FREE, FREE, FREE)
    project.on("implementer", usage={"cost_usd": 3})
    project.run("--jobs", "2", "--budget", "5", code=3)
    assert len(project.calls("implementer")) <= 3
    project.run("--jobs", "2", "--budget", "50")
    assert len(project.calls()) == 10


def test_a_ticked_step_still_passes_on_its_place_in_a_checklist(project):
    project.commit({"PLAN.md": "## Phase 1\n- [ ] T001 One\n- [x] T002 Two\n- [ ] T003 Three\n"})
    tasks = json.loads(project.run("--dry-run", "--json").stdout)["tasks"]
    assert tasks[2]["after"] == ["T001"]


def test_a_dry_run_shows_the_graph_models_and_checks_and_needs_no_key(project):
    graph(project, FREE, FREE, "Depends on: Task 2", "Depends on: Tasks 1, 3")
    shown = project.run("--dry-run", "--backend", "anthropic", "--check", "make test").stdout
    for expected in ("Critical path: 2 -> 3 -> 4", "1, 3", "claude-opus-5-6", "make test"):
        assert expected in shown
    assert project.calls() == []
    assert not (project.repo / ".git" / "sdd").exists()
    assert not (project.repo / ".smartpowers").exists()


@pytest.mark.slow
def test_a_merge_may_not_undo_the_mending_of_a_check_that_failed_on_the_base(project):
    graph(project, FREE, FREE)
    project.on("implementer", task="2", prompt_has="the merge breaks", sh="git rm -q task-1.txt")
    project.on("implementer", task="2", sh=f"{landed(project, 1)}; touch mended")
    project.run("--jobs", "2", "--check", "test -e mended && test ! -e task-1.txt")
    assert project.files() == ["PLAN.md", "mended"]
