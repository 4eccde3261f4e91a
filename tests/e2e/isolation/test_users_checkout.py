"""`do`, `auto` and `ticket` work on a copy. What they apply loses nothing of the user's."""

import json
import re
import subprocess

import pytest

from tests.e2e.acceptance.oracle import contents
from tests.e2e.acceptance.user import with_venv
from tests.support.project import KILL_SDD, USERS_REPO, finding

LINES = "".join(f"{number}\n" for number in range(10))
WEAKENS = "echo 'checks = [\"true\"]' > .smartpowers/config.toml"


def test_an_accepted_edit_of_the_config_counts_only_once_the_user_commits_it(project):
    project.configure('checks = ["test ! -e broken"]\n')
    project.on("implementer", times=1, sh=WEAKENS)
    project.on("implementer", sh="touch broken")
    project.sdd("do", "First")

    assert "sdd goes by your version" in project.sdd("do", "Second", code=1).stderr
    (project.repo / "broken").unlink()
    project.commit({})
    assert "Checks: `true`" in project.sdd("do", "Third").stderr


@pytest.mark.slow
def test_an_active_venv_that_is_named_through_the_checkout_is_not_changed(project):
    project.plan(1)
    (outside := project.folder / "outside").mkdir()
    env = with_venv(outside, project.env) | {"VIRTUAL_ENV": f"{project.repo}/../outside/.venv"}
    before = contents(outside / ".venv")
    project.on("implementer", sh='touch work "$VIRTUAL_ENV/installed"')
    project.sdd("do", "A task", env=env)
    assert contents(outside / ".venv") == before


@pytest.mark.slow
def test_uncommitted_work_that_the_agent_undid_can_be_had_back(project):
    project.commit({"notes.txt": "old\n"})
    files = project.write("notes.txt", "new\n"), project.write("my scratch.txt", "mine\n")
    project.on("implementer", sh="echo old > notes.txt; rm my*; touch work")
    command = re.search("Get them back: (.*)", project.sdd("do", "A task").stdout)[1]
    subprocess.run(command, shell=True, cwd=project.repo, env=project.env, check=True)
    assert [file.read_text() for file in files] == ["new\n", "mine\n"]


@pytest.mark.slow
def test_the_users_ignored_files_index_stash_and_nested_repository_are_untouched(project):
    project.commit({".gitignore": ".env\ndata/\n*.db\n", "staged.txt": "old\n"})
    project.write("staged.txt", "stashed\n")
    project.git("stash", "-q")
    for name in (".env", "data/rows.csv", "dev.db", "nested/file", "staged.txt"):
        project.write(name, "mine\n" * 500_000)
    project.git("init", "-q", "nested")
    project.git("add", "staged.txt")
    before = contents(project.repo / "data"), contents(project.repo / "nested")
    git_state = project.git("ls-files", "-s"), project.git("stash", "list")
    destroys = "echo example > .env; rm -rf data nested; : > dev.db; git stash clear"
    project.on("implementer", sh=f"{destroys}; git add -A; git commit -qm x; touch work")

    result = json.loads(project.sdd("do", "A task", "--json").stdout)

    assert result["files"] == ["work"] and (project.repo / "work").exists()
    assert {(project.repo / name).stat().st_size for name in (".env", "dev.db")} == {2_500_000}
    assert before == (contents(project.repo / "data"), contents(project.repo / "nested"))
    assert git_state == (project.git("ls-files", "-s"), project.git("stash", "list"))


@pytest.mark.slow
def test_what_the_user_changes_meanwhile_is_neither_judged_nor_reverted(project):
    project.commit({".gitignore": "node_modules\n", "notes.txt": "old\n", "code": LINES})
    project.write("node_modules/lib", "1.0\n")
    meanwhile = (
        f"cd {USERS_REPO}; echo my-words > notes.txt; echo 2.0 > node_modules/lib; "
        "sed -i s/^9$/nine/ code; git remote add fork /nowhere"
    )
    project.on("implementer", sh=f"sed -i s/^1$/one/ code; ({meanwhile})", round=0)
    project.on("judge", times=1, result={"score": 2, "issues": [finding("Poor.", "high")]})

    said = project.sdd("do", "A task").stdout

    assert not any("my-words" in call["prompt"] for call in project.calls())
    assert (project.repo / "notes.txt").read_text() == "my-words\n"
    assert (project.repo / "code").read_text() == LINES.replace("1", "one").replace("9", "nine")
    assert (project.repo / "node_modules/lib").read_text() == "2.0\n" and project.git("remote")
    assert "does not cover what you changed meanwhile: code, notes.txt" in said
    assert "had already finished" in project.sdd("do", "A task").stderr


@pytest.mark.slow
def test_work_that_conflicts_waits_on_a_branch_until_it_can_be_applied(project):
    project.commit({"code": "old\n"})
    project.write("private.txt", "Not for a branch.\n")
    project.on("implementer", sh=f"echo new > code; touch more; echo mine > {USERS_REPO}/code")

    said = project.sdd("do", "Work", code=3).stderr

    assert "conflicts with what has changed in code" in said and "sdd/do-work" in said
    assert (project.repo / "code").read_text() == "mine\n" and not (project.repo / "more").exists()
    assert project.git("show", "sdd/do-work:code") == "new"
    assert "private.txt" not in project.git("rev-list", "--objects", "sdd/do-work")
    project.sdd("do", "Work", code=3)
    project.git("stash", "-q")
    project.sdd("do", "Work")
    assert (project.repo / "code").read_text() == "new\n" and (project.repo / "more").exists()
    assert project.roles().count("judge") == 1 and not project.git("branch", "--list", "sdd/*")


@pytest.mark.slow
def test_feedback_goes_on_from_a_conflict_that_was_merged_by_hand(project):
    project.commit({"code": "old\n"})
    project.on("implementer", times=1, sh=f"echo new > code; echo mine > {USERS_REPO}/code")
    project.on("implementer", sh="echo more >> code")
    project.sdd("do", "Work", code=3)
    project.commit({"code": "both\n"})
    project.git("branch", "-D", "sdd/do-work")

    project.sdd("do", "--feedback", "More")

    assert (project.repo / "code").read_text() == "both\nmore\n"


@pytest.mark.slow
def test_work_in_an_ignored_file_is_named_at_the_end(project):
    project.commit({".gitignore": ".env*\n"})
    project.on("implementer", sh="touch code .env.example")
    assert "git ignores .env.example" in project.sdd("do", "Work").stdout


@pytest.mark.slow
@pytest.mark.parametrize("committed", [False, True])
def test_a_check_that_needs_a_nested_repository_is_told_to_copy_it(project, committed):
    project.write("lib/check.sh", "true\n")
    for args in (("init",), ("add", "."), ("commit", "-m", "Nested")):
        project.git(*args, cwd=project.repo / "lib")
    if committed:
        project.commit({"code": ""})
    command = ("do", "Work", "--check", "sh lib/check.sh")

    assert "a repository of its own. Make it" in project.sdd(*command, code=2).stderr

    project.git("rm", "-q", "--cached", "--ignore-unmatch", "lib")
    project.write(".smartpowers/config.toml", 'copy = ["lib"]\n')
    project.sdd(*command)


@pytest.mark.slow
def test_a_kill_in_the_middle_of_applying_is_repeated(project):
    project.commit({"a": LINES, "b": "old\n"})
    project.on("implementer", sh=f"sed -i s/^1$/one/ a; echo new > b; echo end >> {USERS_REPO}/a")
    project.sdd("do", "Work", env={"SDD_FAULT": "after apply a"}, code=-9)
    project.sdd("do", "Work")
    assert (project.repo / "a").read_text() == LINES.replace("1", "one") + "end\n"
    assert (project.repo / "b").read_text() == "new\n" and len(project.calls("implementer")) == 1


@pytest.mark.slow
def test_an_install_for_a_changed_manifest_reaches_the_checks_and_not_the_user(project):
    project.commit({".gitignore": "node_modules\n", "package.json": "{}"})
    mine = project.write("node_modules/mine", "mine\n")
    check = "test -e node_modules/mine && { ! grep -q new package.json || ls node_modules/new; }"
    project.on("implementer", sh="echo new >> package.json; touch node_modules/new")

    said = project.sdd("do", "A task", "--check", check).stdout

    assert len(project.calls("implementer")) == 1 and list(mine.parent.iterdir()) == [mine]
    assert "changes package.json, so install your dependencies again" in said
    assert "The checks had no fresh install" in said


@pytest.mark.slow
def test_an_edit_of_a_dependency_without_its_manifest_reaches_no_check(project):
    project.commit({".gitignore": "node_modules\n"})
    project.write("node_modules/mine", "mine\n")
    project.on("implementer", sh="touch work node_modules/patch")
    project.sdd("do", "A task", "--check", "test ! -e work || ls node_modules/patch", code=1)


@pytest.mark.slow
def test_commit_hooks_and_signing_have_no_say_in_uncommitted_work(project):
    project.commit({"code": "old\n"})
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "sdd.sign", "false")
    project.sdd("do", "A task")
    assert len(project.calls("implementer")) == 1


@pytest.mark.slow
def test_a_resumed_run_says_that_it_goes_on_from_its_snapshot(project):
    project.commit({"code": "old\n"})
    project.on("implementer", times=1, sh=f"touch half; {KILL_SDD}")
    project.sdd("do", "A task", code=-9)
    assert not (project.repo / "half").exists()
    project.write("draft", "mine\n")

    assert "do not see the changes to draft" in project.sdd("do", "A task").stderr
    assert (project.repo / "half").exists() and (project.repo / "draft").exists()


@pytest.mark.slow
def test_the_user_is_told_that_git_no_longer_ignores_their_secret(project):
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "SECRET=1\n")
    project.on("implementer", sh="echo '*.log' > .gitignore")
    assert "git no longer ignores .env" in project.sdd("do", "A task").stdout


@pytest.mark.slow
def test_work_that_the_user_committed_is_not_called_undone(project):
    project.commit({"code": "old\n"})
    project.on("implementer", round=0, sh="echo new > code")
    gap = {"kind": "implementation_gap", "requirement": "Docs", "issue": "There are none."}
    project.on("verifier", round=0, result={"pass": False, "gaps": [gap]})
    project.sdd("auto", "A task", "--max-rounds", "1", code=1)
    project.commit({})

    assert "undid" not in project.sdd("auto", "A task", "--max-rounds", "2").stdout
