"""What happens to a run's record, and to the folders that it lives in."""

import json
import resource
import shlex
import shutil
import subprocess

import pytest

from tests.support.project import KILL_SDD, SDD, finding, plan_text, wait_until


def test_a_kill_leaves_partial_work_a_stale_lock_and_a_torn_line_and_the_run_goes_on(project):
    project.plan(1)
    half = "echo a > a.txt; git add -A; git commit -qm Half; echo b > b.txt"
    stale_lock = 'touch "$(git rev-parse --git-dir)/index.lock"'
    project.on("implementer", times=1, sh=f"{half}; {stale_lock}; {KILL_SDD}; sleep 60")
    project.run(code=-9)
    journal = project.journal()
    whole = journal.read_bytes()
    require_other_damage_to_be_refused_by_name(project, whole.splitlines(keepends=True))
    journal.write_bytes(whole + b'\0\0\0":1}}\n')
    status = project.status()
    assert (status["state"], status["tasks"][0]["state"]) == ("interrupted", "started")
    journal.write_bytes(whole + b'{"fact":"Comple')
    (users_lock := project.repo / ".git" / "index.lock").touch()

    project.run()

    assert project.roles() == ["preflight", *["implementer"] * 2, "reviewer", "final-reviewer"]
    assert "cut short" in project.calls("implementer")[1]["prompt"]
    assert project.files() == ["PLAN.md", "a.txt", "b.txt", "task-1.txt"]
    assert "Half" in project.git("log", "--format=%s", "sdd/PLAN")
    assert users_lock.exists()
    assert all(map(json.loads, journal.read_bytes().splitlines()))


def require_other_damage_to_be_refused_by_name(project, lines):
    journal = project.journal()
    began = next(n for n, line in enumerate(lines) if b'"AttemptStarted"' in line)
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


@pytest.mark.slow
def test_a_run_outlasts_a_journal_that_cannot_grow_and_the_clean_up_that_makes_room(project):
    project.plan(2)
    project.run(env={"SDD_FAULT": "before journal result task-1/round-0/review"}, code=-9)
    limit, before = project.journal().stat().st_size + 20, project.ledger()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    uncached = {"PYTHONDONTWRITEBYTECODE": "1"}  # the limit would leave half a .pyc in sdd itself
    said = project.run(code=3, env=uncached, preexec_fn=fill_the_disk).stderr
    assert "Make room" in said and "journal.jsonl" in said
    project.git("clean", "-fdx")
    shutil.rmtree(project.home / ".cache")
    project.on("implementer", sh=f"git -C '{project.repo}' clean -qfdx; echo 2 > task-2.txt")

    project.run()

    assert project.ledger()[: len(before)] == before
    assert "round 0" in (project.workspace() / "task-1-report.md").read_text()
    assert project.roles() == ["preflight", *["implementer", "reviewer"] * 2, "final-reviewer"]
    assert len(project.lines("Task 1: complete")) == 1


@pytest.mark.slow
def test_a_plan_has_one_process_and_plans_that_share_a_name_or_a_path_have_a_run_each(project):
    project.commit({"a/PLAN.md": plan_text(1), "b/PLAN.md": plan_text(1)})
    go = project.folder / "go"
    waits = f"until [ -e '{go}' ]; do sleep 0.1; done; touch task-1.txt"
    project.on("implementer", times=1, sh=waits)
    with project.start("run", "a/PLAN.md") as first:
        try:
            wait_until(lambda: project.calls("implementer"))
            first.stderr.close()  # as when the `tee` that it was piped into has gone
            project.git("clean", "-fdx")
            assert f"process {first.pid} " in project.sdd("run", "a/PLAN.md", code=2).stderr
            project.sdd("run", "b/PLAN.md")
        finally:
            go.touch()
        first.stdout.read()
    assert first.returncode == 0

    project.commit({"a/PLAN.md": "# Another plan\n\n### Task 1: Something else\n\nDo it.\n"})
    project.sdd("run", "a/PLAN.md")

    names = ("PLAN", "PLAN-2", "PLAN-3")
    assert [project.ledger(name)[0].split()[-1][0] for name in names] == ["a", "b", "a"]
    assert all("task-1.txt" in project.files(f"sdd/{name}") for name in names)
    assert len(project.calls("implementer")) == 3


@pytest.mark.slow
def test_rounds_re_dispatches_and_spend_keep_counting_however_often_a_run_is_restarted(project):
    project.plan(2)
    project.on("reviewer", result={"findings": [finding("Wrong.")]})
    project.on("re-reviewer", addressed=False)
    project.on("implementer", task="2", result={"status": "NEEDS_CONTEXT"})
    for cents in (6, 6, 18):  # in the middle of task 1's rounds, and of task 2's re-dispatches
        assert "budget" in project.run("--budget", cents / 100, code=3).stderr
        assert len(project.calls()) == cents

    for _ in range(2):
        paused = project.run("--budget", 9, "--json", code=3)
        assert "3 re-dispatches" in paused.stderr

    assert [call["round"] for call in project.calls("implementer", task="1")] == [*range(6)]
    assert len(project.lines("Task 1: fix round")) == 5
    assert len(project.calls("implementer", task="2")) == 4
    assert json.loads(paused.stdout)["cost_usd"] == pytest.approx(0.01 * len(project.calls()))


@pytest.mark.slow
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
