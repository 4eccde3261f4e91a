"""What happens to a run's record, and to the folders that it lives in."""

import resource
import shlex
import shutil
import subprocess

import pytest

from tests.support.project import SDD, finding, plan_text, wait_until

KILL_SDD = 'kill -9 "$(cut -d" " -f1 "$(git rev-parse --git-common-dir)/sdd/runs/PLAN/holder")"'


def test_a_killed_writers_files_and_commits_reach_the_one_that_takes_its_place(project):
    project.plan(1)
    half = "echo a > a.txt; git add -A; git commit -qm Half; echo b > b.txt"
    stale_lock = 'touch "$(git rev-parse --git-dir)/index.lock"'
    project.on("implementer", times=1, sh=f"{half}; {stale_lock}; {KILL_SDD}; sleep 60")
    project.run(code=-9)
    assert project.status()["state"] == "interrupted"
    (users_lock := project.repo / ".git" / "index.lock").touch()

    project.run()

    assert project.roles() == ["preflight", *["implementer"] * 2, "reviewer", "final-reviewer"]
    assert "cut short" in project.calls("implementer")[1]["prompt"]
    assert project.files() == ["PLAN.md", "a.txt", "b.txt", "task-1.txt"]
    assert "Half" in project.git("log", "--format=%s", "sdd/PLAN")
    assert users_lock.exists()


def test_a_torn_last_line_is_dropped_and_any_other_damage_is_refused_by_name(project):
    project.plan(1)
    project.run(env={"SDD_FAULT": "before step task-1/round-0/review"}, code=-9)
    journal = project.journal()
    lines = journal.read_bytes().splitlines(keepends=True)
    began = next(n for n, line in enumerate(lines) if b'"Began"' in line)
    refusals = {
        "damaged at line 4": [*lines[:3], b"\0\0\0\n", *lines[4:]],
        "damaged at the record": lines[:began] + lines[began + 1 :],
        "upgrade sdd": [b'{"journal":"sdd","format":99}\n', *lines[1:]],
    }
    for message, damaged in refusals.items():
        journal.write_bytes(b"".join(damaged))
        said = project.run(code=2).stderr
        assert message in said and str(journal) in said
        assert journal.read_bytes() == b"".join(damaged)

    journal.write_bytes(b"".join(lines) + b'\0\0\0":1}}\n')
    assert project.status()["tasks"][0]["state"] == "started"
    journal.write_bytes(b"".join(lines) + b'{"fact":"Comple')
    project.run()
    assert project.roles() == ["preflight", "implementer", "reviewer", "final-reviewer"]
    assert project.status()["state"] == "complete"


def test_a_deleted_workspace_and_cache_are_rebuilt_between_runs_and_during_one(project):
    project.plan(2)
    project.run("--budget", "0.03", code=3)
    before = project.ledger()
    project.git("clean", "-fdx")
    shutil.rmtree(project.home / ".cache")
    project.on("implementer", sh=f"git -C '{project.repo}' clean -qfdx; echo 2 > task-2.txt")

    project.run()

    assert project.ledger()[: len(before)] == before
    assert "round 0" in (project.workspace() / "task-1-report.md").read_text()
    assert len(project.calls("implementer")) == len(project.lines("Task 1: complete")) + 1 == 2


def test_plans_that_share_a_name_or_a_path_get_runs_of_their_own(project):
    project.commit({"a/PLAN.md": plan_text(1), "b/PLAN.md": plan_text(1)})
    project.sdd("run", "a/PLAN.md")
    project.sdd("run", "b/PLAN.md")
    project.commit({"a/PLAN.md": "# Another plan\n\n### Task 1: Something else\n\nDo it.\n"})
    project.sdd("run", "a/PLAN.md")

    names = ("PLAN", "PLAN-2", "PLAN-3")
    assert [project.ledger(name)[0].split()[-1][0] for name in names] == ["a", "b", "a"]
    assert all("task-1.txt" in project.files(f"sdd/{name}") for name in names)
    assert len(project.calls("implementer")) == 3


def test_a_second_process_is_turned_away_from_a_run_and_may_start_another(project):
    project.commit({"PLAN.md": plan_text(1), "other.md": plan_text(1)})
    go = project.folder / "go"
    project.on("implementer", times=1, sh=f"until [ -e '{go}' ]; do sleep 0.1; done; touch x")
    with project.start("run", "PLAN.md") as first:
        try:
            wait_until(lambda: project.calls("implementer"))
            project.git("clean", "-fdx")
            assert f"process {first.pid} " in project.run(code=2).stderr
            project.sdd("run", "other.md")
        finally:
            go.touch()
        first.communicate()
    assert first.returncode == 0


def test_rounds_and_spend_keep_counting_however_often_a_run_is_restarted(project):
    project.plan(1)
    project.on("reviewer", result={"findings": [finding("Wrong.")]})
    project.on("re-reviewer", addressed=False)
    for budget in ("0.04", "0.04", "0.09"):
        assert "budget" in project.run("--budget", budget, code=3).stderr
        assert len(project.calls()) == round(float(budget) * 100)

    project.run()

    assert [call["round"] for call in project.calls("implementer")] == [0, 1, 2, 3, 4, 5]
    assert len(project.lines("Task 1: fix round")) == 5
    assert project.status()["cost_usd"] == pytest.approx(0.01 * len(project.calls()))


def test_a_restart_does_not_renew_the_allowance_of_re_dispatches(project):
    project.plan(1)
    project.on("implementer", result={"status": "NEEDS_CONTEXT"})
    project.run("--budget", "0.05", code=3)
    for _ in range(2):
        assert "3 re-dispatches" in project.run(code=3).stderr
    assert len(project.calls("implementer")) == 4


def test_a_journal_that_cannot_grow_stops_the_run_with_the_cause_and_it_resumes(project):
    project.plan(1)
    project.run(env={"SDD_FAULT": "before journal result task-1/round-0/write"}, code=-9)
    limit = project.journal().stat().st_size + 20

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    no_pyc = {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would leave a truncated one behind
    said = project.run(code=3, preexec_fn=fill_the_disk, env=no_pyc).stderr
    assert "Make room" in said and "journal.jsonl" in said
    project.run()
    assert project.roles() == ["preflight", "implementer", "reviewer", "final-reviewer"]


def test_a_check_that_fails_on_a_full_disk_costs_no_fix_round(project):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    (cache := project.home / ".cache").mkdir()
    mount = f"mount -t tmpfs -o size=2m cache {shlex.quote(str(cache))}"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("this system does not let a test mount a small disk of its own")
    project.plan(1)
    project.env["SDD_CHECK"] = "test ! -e task-1.txt || head -c 4000000 /dev/zero > built"
    script = f"{mount}; {shlex.quote(SDD)} run PLAN.md"

    full = subprocess.run(
        [*private, script], cwd=project.repo, env=project.env, capture_output=True, text=True
    )

    assert full.returncode == 3 and "No space left" in full.stderr
    project.run()
    assert project.roles() == ["preflight", "implementer", "reviewer", "final-reviewer"]
