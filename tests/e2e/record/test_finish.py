"""`sdd finish` and `sdd clean`, and what can be read afterwards."""

import json
import os

import pytest

from tests.e2e.record.conftest import CHECK, everything, finish


def test_a_merge_changes_nothing_until_it_is_clean_and_checked(copy):
    def refused(code):
        before = everything(copy)
        said = finish(copy, "--merge", code=code).stderr
        assert everything(copy) == before
        return said

    copy.write("mine.txt", "unsaved thoughts\n")
    assert "uncommitted changes (mine.txt)" in refused(2)
    copy.git("restore", "mine.txt")
    copy.commit({"a.txt": "the user's own\n"})
    assert "conflicts in a.txt" in refused(1)
    copy.git("-c", "sequence.editor=sed -i.old 1s/pick/edit/", "rebase", "-qi", "HEAD~1")
    assert "main is being rebased" in refused(2)
    copy.git("rebase", "--abort")
    copy.git("mv", "a.txt", "broken")
    copy.commit({})
    assert f"`{CHECK}` fails on the merge with main" in refused(1)

    copy.git("mv", "broken", "harmless")
    copy.commit({})
    (copy.workspace() / "my-notes.txt").write_text("precious")
    assert "merged into main" in finish(copy, "--merge").stdout
    assert (copy.repo / "a.txt").read_text() == "first\nsecond\n"
    assert (copy.repo / "harmless").exists()
    assert copy.git("branch", "--format=%(refname:short)") == "main"
    assert not copy.workspace().exists()
    assert [p.read_text() for p in copy.repo.glob(".git/sdd/kept/*/*")] == ["precious"]

    assert "the ledger in the notes agrees" in copy.sdd("audit", "PLAN.md").stdout
    assert "Task 1: Parse" in copy.sdd("why", "a.txt:1").stdout
    assert "only lose its record" in finish(copy, "--discard", "--yes", code=2).stderr
    copy.git("reset", "-q", "--hard", "HEAD~1")
    finish(copy, "--merge")
    assert (copy.repo / "a.txt").exists()
    assert "Taken:  merged into main" in copy.run().stdout
    assert copy.calls() == []


def test_a_merge_made_by_hand_is_checked_and_no_target_is_guessed(copy):
    copy.git("merge", "-q", "sdd/PLAN")
    copy.commit({"broken": ""})
    assert f"`{CHECK}` fails" in finish(copy, "--merge", code=1).stderr
    copy.git("branch", "-m", "trunk")
    assert "cannot merge into main" in finish(copy, "--merge", code=2).stderr


@pytest.mark.slow
def test_a_pull_request_and_its_record_in_a_clone_after_a_squash(copy):
    origin, tools = copy.folder / "origin.git", copy.folder / "bin"
    copy.git("clone", "-q", "--bare", "--single-branch", ".", origin)
    copy.git("remote", "add", "origin", origin)
    tools.mkdir()
    on_path = (f"{folder}/git" for folder in copy.env["PATH"].split(os.pathsep))
    (tools / "git").symlink_to(next(filter(os.path.exists, on_path)))
    assert "pull-request.md" in finish(copy, "--pr", env={"PATH": str(tools)}).stdout

    (tools / "gh").write_text(
        '#!/bin/sh\nprintf "%s\\n" "$@" > ~/arguments; cp "${10}" ~/body; echo https://pr.test/7'
    )
    (tools / "gh").chmod(0o755)
    done = finish(copy, "--pr", env={"PATH": f"{tools}{os.pathsep}{copy.env['PATH']}"})
    assert "https://pr.test/7" in done.stdout
    assert (copy.home / "arguments").read_text().splitlines()[:8] == [
        *("pr", "create", "--head", "sdd/PLAN", "--base", "main"),
        *("--title", copy.git("show", "main:PLAN.md").splitlines()[0].removeprefix("# ")),
    ]
    assert "| Keep it | the reason |" in (copy.home / "body").read_text()

    # As a forge would: squash, and delete the branch.
    copy.git("merge", "-q", "--squash", "sdd/PLAN")
    copy.commit({}, "Squashed")
    copy.git("push", "-q", "origin", "main", ":sdd/PLAN")
    copy.git("clone", "-q", "--no-local", origin, copy.folder / "clone")
    copy.repo = copy.folder / "clone"
    assert "there is no run of PLAN.md" in copy.sdd("audit", "PLAN.md", code=2).stderr
    copy.git("fetch", "-q", "origin", "refs/notes/sdd:refs/notes/sdd")

    assert "Task 1: minor (deferred): A nit\n" in copy.sdd("log", "PLAN.md").stdout
    assert "4 commits, each reviewed" in copy.sdd("audit", "PLAN.md").stdout
    why = copy.sdd("why", "a.txt:2").stdout
    assert "in fix round 1" in why
    assert "Read the input." in why
    assert "complete, published" in copy.sdd("status").stdout
    assert "+second" in (copy.repo / copy.sdd("report").stdout.strip()).read_text()
    assert copy.git("status", "--porcelain") == ""

    _, head = copy.git("notes", "--ref", "sdd", "list").split()
    note = copy.git("notes", "--ref", "sdd", "show", head)
    assert "Report of task" not in note
    forged = copy.write("note", note.replace("1 parked", "review clean", 1))
    copy.git("notes", "--ref", "sdd", "add", "-fC", copy.git("hash-object", "-w", forged), head)
    assert "the ledger in the notes, line" in copy.sdd("audit", code=1).stdout


def test_discarding_asks_first_and_keeps_the_commits_within_reach(copy):
    before, tip = everything(copy), copy.git("rev-parse", "sdd/PLAN")
    assert "sdd/PLAN (4 commits)" in finish(copy, "--discard", code=1).stderr
    assert everything(copy) == before

    assert f"git branch NAME {tip[:7]}" in finish(copy, "--discard", stdin="y\n").stdout
    assert copy.git("branch", "--list", "sdd/*") == ""
    assert not copy.journal().exists()
    assert tip in copy.git("for-each-ref", "refs/sdd-discarded")
    assert copy.status()["taken"] == "discarded"


@pytest.mark.slow
def test_clean_leaves_unfinished_work_and_other_runs_conversations(copy):
    copy.commit({"OTHER.md": "## Task 1: Ask\n"})
    copy.on("preflight", result={"stop": "Really?"}, token="other")
    copy.sdd("run", "OTHER.md", code=3)
    saved = [copy.write(f".git/sdd/conversations/{n}.json", "") for n in ("reviewer-1", "other")]
    assert "paused, not finished" in copy.sdd("finish", "OTHER.md", "--keep", code=2).stderr

    assert json.loads(copy.sdd("clean", "--json").stdout) == {
        "cleaned": ["PLAN"],
        "left": {"OTHER": "paused"},
        "dry_run": False,
    }
    assert (copy.workspace().exists(), copy.workspace("OTHER").exists()) == (False, True)
    assert [path.exists() for path in saved] == [False, True]
    assert "Result: accepted" in copy.git("notes", "--ref", "sdd", "show", "sdd/PLAN")


@pytest.mark.slow
def test_nothing_is_put_away_while_a_workflow_on_temporal_may_be_alive(copy):
    before = everything(copy)
    copy.journal().with_name("temporal.json").touch()
    # Without the extra, sdd cannot ask whether it is.
    (copy.home / "sitecustomize.py").write_text("import sys; sys.modules['temporalio'] = None")
    copy.env["PYTHONPATH"] = str(copy.home)
    assert "Left PLAN, which is running" in copy.sdd("clean").stdout
    assert "sdd run PLAN.md --cancel" in finish(copy, "--keep", "--force", code=2).stderr
    assert everything(copy) == before
