"""An upgrade in the middle of a run pays for nothing twice."""

import json
import shutil

import pytest

from sdd.domain import facts, steps
from sdd.git.command import Git
from sdd.git.notes import read_archives
from sdd.store.journal import read_journal, read_records
from sdd.store.upgrade import upgraded
from tests.e2e.record.test_signing import new_key
from tests.stored_formats.releases import CHECK, JOURNALS, TASK, every_fixture, releases, restore
from tests.support.project import KILL_SDD, plan_text

UNCHAINED = ("0.1.0", "0.2.0")


def assert_ledger_only_grew(project, kept, name):
    now = (project.workspace(name) / "progress.md").read_text()
    assert now.startswith((kept / "progress.md").read_text())


@pytest.mark.parametrize("kept", releases(), ids=lambda path: path.name)
def test_a_run_that_an_earlier_release_began_is_finished_without_repeating_a_dispatch(
    project, kept
):
    restore(kept, project)
    journal = project.journal().read_bytes()

    result = json.loads(project.run("--check", CHECK, "--json").stdout)

    assert [(call["role"], call["task"], call["round"]) for call in project.calls()] == [
        ("re-reviewer", "2", 2),
        ("implementer", "3", 0),
        ("reviewer", "3", 0),
        ("final-reviewer", None, 0),
    ]
    assert [item["text"] for item in project.calls()[0]["items"]] == ["Off by one."]
    assert "A typo." in project.calls("final-reviewer")[0]["prompt"]
    assert project.git("show", "sdd/PLAN:task-2.txt") == "round 2"
    assert project.journal().read_bytes().startswith(journal)
    assert project.journal().read_bytes().count(b'{"journal":"sdd","format":5}') == 1
    assert_ledger_only_grew(project, kept, "PLAN")
    assert result["cost_usd"] == pytest.approx(0.01 * (9 + 4)) and len(result["rulings"]) == 1
    is_unchained = "carries no hash chain" in project.sdd("audit", "PLAN.md").stdout
    assert is_unchained == (kept.name in UNCHAINED)


@pytest.mark.parametrize("kept", releases("do"), ids=lambda path: path.name)
def test_a_paused_do_goes_on_with_its_judge(project, kept):
    restore(kept, project)

    result = json.loads(project.sdd("do", TASK, "--json").stdout)

    assert [(call["role"], call["round"]) for call in project.calls()] == [("judge", 1)]
    assert [attempt["verdict"] for attempt in result["attempts"]] == ["FAIL", "PASS"]
    assert result["files"] == ["task-change.txt"]
    assert f"`{CHECK}` passed" in project.calls()[0]["prompt"]
    assert_ledger_only_grew(project, kept, result["name"])
    project.sdd("audit", result["name"])


@pytest.mark.parametrize("kept", releases("auto"), ids=lambda path: path.name)
def test_a_paused_auto_goes_on_with_its_verifier(project, kept):
    restore(kept, project)

    result = json.loads(project.sdd("auto", TASK, "--json").stdout)

    assert [(call["role"], call["round"]) for call in project.calls()] == [("verifier", 1)]
    assert result["files"] == ["task-change.txt"]
    assert_ledger_only_grew(project, kept, result["name"])
    project.sdd("audit", result["name"])


@pytest.mark.parametrize("kept", releases("notes"), ids=lambda path: path.name)
def test_a_finished_run_is_read_from_its_git_notes(project, kept):
    restore(kept, project)

    log = project.sdd("log", "PLAN.md").stdout
    assert "Task 2: minor (deferred): A typo." in log and "Result: accepted" in log
    assert "Off by one." in project.sdd("why", "task-2.txt:1").stdout
    assert "the decision" in project.sdd("report", "PLAN.md", "-o", "-").stdout
    said = "carries no hash chain" if kept.name in UNCHAINED else "signature  by the key SHA256:"
    assert said in project.sdd("audit", "PLAN.md").stdout


@pytest.mark.parametrize("kept", every_fixture(), ids=lambda path: str(path.relative_to(JOURNALS)))
def test_no_stored_field_is_lost(project, kept):
    """A model ignores a field that it does not know, so a rename would otherwise go unnoticed."""
    if (kept / "run").exists():
        stored = read_records(kept / "run" / "journal.jsonl")
    else:
        restore(kept, project)
        [archive] = read_archives(Git(project.repo))
        stored = archive.journal

    for record in upgraded([record for record in stored if "format" not in record]):
        is_fact = "fact" in record
        model = facts.KINDS[record["fact"]] if is_fact else steps.KINDS[record["step"]].returns
        model.model_validate(record["data"], extra="forbid")


@pytest.mark.parametrize("kept", releases("several"), ids=lambda path: path.name)
def test_a_run_that_several_releases_went_on_with_is_finished_signed_and_audited(project, kept):
    restore(kept, project)
    new_key(project, "key")
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(project.home / "key"))
    refusal = project.sdd("overrule", "PLAN.md", "R1", "Check less.", code=2).stderr
    assert "R1 is a setting" in refusal

    project.run()

    assert project.roles() == ["reviewer", "implementer", "reviewer", "final-reviewer"]
    prompt = project.calls("implementer")[0]["prompt"]
    assert "Use UTC." in prompt and "Be brief." in prompt
    assert_ledger_only_grew(project, kept, "PLAN")
    project.sdd("finish", "PLAN.md", "--merge")
    assert "signature  by the key SHA256:" in project.sdd("audit", "PLAN.md").stdout
    shutil.rmtree(project.journal().parent)
    assert "signature  by the key SHA256:" in project.sdd("audit", "PLAN.md").stdout


def test_a_defect_that_was_proved_under_format_3_is_still_due_after_its_task_is_edited(project):
    restore(JOURNALS / "0.3.0", project)
    project.commit({"PLAN.md": plan_text(3).replace("Do thing 2.", "Do it another way.")})
    project.on("implementer", task="2", sh="echo anew > task-2.txt")
    project.on("implementer", task=None, sh="echo round 2 > task-2.txt")
    project.on("arbiter", decide={"action": "fix"})

    project.run("--check", CHECK, "--redo", "2")

    assert project.git("show", "sdd/PLAN:task-2.txt") == "round 2"
    project.sdd("audit", "PLAN.md")


def test_a_pass_of_format_3_that_was_cut_short_records_its_proof_when_it_goes_on(project):
    restore(JOURNALS / "0.3.0", project)
    lines = project.journal().read_text().splitlines(keepends=True)
    proof = next(number for number, line in enumerate(lines) if '"fact":"ReproRun"' in line)
    project.journal().write_text("".join(lines[: proof + 1]))
    project.on("implementer", task="2", sh="echo round 2 > task-2.txt")

    project.run("--check", CHECK)

    ran = [e.fact for e in read_journal(project.journal()).entries if e.fact.tag == "ReproRun"]
    assert [fact.proved.text for fact in ran if fact.proved] == ["Off by one."]
    project.sdd("audit", "PLAN.md")


@pytest.mark.parametrize("kind", ["in-place", "in-place-cut"])
def test_a_paused_run_in_place_goes_on_and_lands_all_its_work(project, kind):
    restore(releases(kind)[0], project)
    if kind == "in-place":
        project.write("draft", "mine\n")

    project.run()

    assert ("half.txt" in project.files("work")) == (kind == "in-place-cut")
    assert "task-2.txt" in project.files("work") and project.status()["head"] == project.git(
        "rev-parse", "work"
    )
    assert project.git("status", "--short") == ("?? draft" if kind == "in-place" else "")
    assert not project.calls("implementer", task="1") or kind == "in-place-cut"
    assert "did not review" not in project.sdd("audit", "PLAN.md").stdout


def test_what_a_stopped_implementer_left_in_the_checkout_is_judged_as_its_work(project):
    restore(releases("do-cut")[0], project)
    project.on("implementer", sh="echo rest >> half.txt")

    result = json.loads(project.sdd("do", TASK, "--json").stdout)

    assert result["files"] == ["half.txt"] and "half.txt" in project.calls("judge")[0]["prompt"]
    assert (project.repo / "half.txt").read_text().endswith("\nrest\n")
    project.sdd("audit", result["name"])


def test_a_paused_ticket_goes_on_from_the_work_in_the_checkout(project):
    restore(releases("ticket")[0], project)
    project.on("evaluator", times=1, result={"verdict": "revise", "reasons": ["Not yet."]})

    project.sdd("ticket", "TICKET.md")

    assert project.roles() == ["evaluator", "implementer", "evaluator"]
    assert (project.repo / "task-change.txt").read_text() == "round 2\n"


def test_a_finished_do_repeats_its_verdict_and_takes_feedback(project):
    restore(releases("do-finished")[0], project)
    project.sdd("do", TASK)
    assert not project.calls()

    project.on("implementer", sh="echo better > task-change.txt")
    project.sdd("do", "--feedback", "Better")
    assert (project.repo / "task-change.txt").read_text() == "better\n"


def test_the_unfinished_files_in_a_worktree_of_release_0_1_0_reach_the_next_implementer(project):
    project.plan(1)
    project.on("implementer", times=1, sh=KILL_SDD)
    project.run(code=-9)
    [pool] = project.home.glob(".cache/sdd/worktrees/*/PLAN")
    writing = json.loads((pool / "slot-0/memo.json").read_text())["writing"]
    shutil.rmtree(pool)
    project.git("worktree", "add", "-q", "--detach", str(worktree := pool / "0"), "sdd/PLAN")
    (worktree / "committed.txt").write_text("one\n")
    project.git("add", "-A", cwd=worktree)
    project.git("commit", "-qm", "Half of it", cwd=worktree)
    (worktree / "unfinished.txt").write_text("two\n")
    (worktree / ".env").write_text("SECRET=1\n")
    (pool / "0.json").write_text(json.dumps({"writing": writing, "copied": [".env"]}))

    project.run()

    assert project.files() == ["PLAN.md", "committed.txt", "task-1.txt", "unfinished.txt"]
    assert len(project.git("worktree", "list").splitlines()) == 1
