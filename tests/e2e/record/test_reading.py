"""`sdd log`, `sdd why` and completion."""

import json
import shutil
import subprocess

import pytest

from tests.e2e.record.conftest import HOSTILE


def test_the_log_is_the_ledger_and_can_be_filtered(finished):
    assert finished.sdd("log").stdout == (finished.workspace() / "progress.md").read_text()
    _, ruling, _ = finished.sdd("log", "PLAN.md", "--task", "2", "--rulings").stdout.splitlines()
    assert ruling.startswith("Task 2: parked — <img")
    assert "\\x1b[31m[bold]" in ruling
    assert "its tasks are: 1, 2, 3" in finished.sdd("log", "--task", "9", code=2).stderr


def test_a_dispatch_is_shown_with_its_prompt_transcript_and_result(finished):
    listed = json.loads(finished.sdd("log", "--dispatches", "--task", "1", "--json").stdout)
    rows = [(row["number"], row["role"]) for row in listed["dispatches"]]
    assert rows == [(2, "implementer"), (3, "reviewer"), (4, "implementer"), (5, "re-reviewer")]
    _, prompt, transcript, result = finished.sdd("log", "--dispatch", "2").stdout.split("\n── ")
    assert finished.calls("implementer")[0]["prompt"].strip() in prompt
    assert "talk" in transcript
    assert '"status": "DONE"' in result


def test_why_leads_from_a_line_to_its_task_round_findings_and_rulings(finished):
    said = finished.sdd("why", "a.txt:2").stdout
    for part in ("Task 1: Parse", "in fix round 1", "addressed in fix round 1] Off by one"):
        assert part in said
    assert "Read the input." in said
    assert "Keep it" not in said

    origin = json.loads(finished.sdd("why", 'b "<i>".txt:1', "--json").stdout)
    assert (origin["tasks"], origin["round"]) == (["2"], 0)
    assert [(f["text"], f["fate"]) for f in origin["findings"]] == [(HOSTILE, "parked")]
    assert [ruling["what"] for ruling in origin["rulings"]] == ["Keep it"]

    assert "No run that is recorded here wrote" in finished.sdd("why", "PLAN.md:1", code=1).stdout
    assert "has only 2 lines" in finished.sdd("why", "a.txt:3", code=2).stderr


def test_bash_completes_commands(project):
    script = (
        'eval "$(sdd completion bash)"; COMP_WORDS=(sdd au); COMP_CWORD=1; '
        '_sdd_completion sdd; echo "${COMPREPLY[@]}"'
    )
    done = subprocess.run(["bash", "-c", script], env=project.env, capture_output=True, text=True)
    assert done.stdout.split() == ["auto", "audit"]


@pytest.mark.slow
def test_history_is_read_from_the_right_repository_whatever_its_hash(project):
    shutil.rmtree(project.repo / ".git")
    project.git("init", "-q", "-b", "main", "--object-format=sha256")
    project.plan(1)
    project.run()
    project.git("init", "-q", str(other := project.folder / "other"))
    as_in_a_hook = {"GIT_DIR": str(other / ".git"), "GIT_INDEX_FILE": str(other / ".git/index")}

    for env in ({}, as_in_a_hook):
        assert "Task 1: Step number 1" in project.sdd("why", "task-1.txt:1", env=env).stdout
        project.sdd("audit", "PLAN.md", env=env)
