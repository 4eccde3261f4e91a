"""An implementer in the user's checkout loses nothing of theirs, and sets no rule."""

import re
import subprocess
import time

from tests.e2e.acceptance.oracle import contents
from tests.e2e.acceptance.user import with_venv
from tests.support.project import KILL_SDD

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


def test_an_active_venv_that_is_named_through_the_checkout_is_not_changed(project):
    project.plan(1)
    (outside := project.folder / "outside").mkdir()
    env = with_venv(outside, project.env) | {"VIRTUAL_ENV": f"{project.repo}/../outside/.venv"}
    before = contents(outside / ".venv")
    project.on("implementer", sh='touch work "$VIRTUAL_ENV/installed"')
    project.sdd("do", "A task", env=env)
    assert contents(outside / ".venv") == before


def test_uncommitted_work_that_the_agent_undid_can_be_had_back(project):
    project.commit({"notes.txt": "old\n"})
    files = project.write("notes.txt", "new\n"), project.write("my scratch.txt", "mine\n")
    project.on("implementer", sh="echo old > notes.txt; rm my*; touch work")
    command = re.search("Get them back: (.*)", project.sdd("do", "A task").stdout)[1]
    subprocess.run(command, shell=True, cwd=project.repo, env=project.env, check=True)
    assert [file.read_text() for file in files] == ["new\n", "mine\n"]


def test_an_ignored_file_that_the_agent_overwrote_is_kept(project):
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "SECRET=1\n")
    project.on("implementer", sh="echo example > .env; touch work")
    kept = re.search("the earlier version is in (.*)", project.sdd("do", "A task").stderr)[1]
    assert (project.repo / kept).read_text() == "SECRET=1\n"


def test_dependencies_that_the_agent_rebuilt_are_put_back_or_kept(project):
    project.commit({".gitignore": "node_modules\n", "package.json": "{}"})
    mine = project.write("node_modules/mine", "mine\n")
    project.on("implementer", sh="echo >> package.json; rm node_modules/*; touch node_modules/new")

    project.sdd("do", "With a setup", env={"SDD_SETUP": "true"})
    assert list(mine.parent.iterdir()) == [mine]

    kept = re.search("your version is in (.*)", project.sdd("do", "Without").stderr)[1]
    assert (project.repo / kept / "mine").read_text() == "mine\n"


def test_a_file_that_the_user_wrote_after_a_kill_is_not_committed_in_place(project):
    project.plan(1)
    project.git("switch", "-qc", "work")
    project.on("implementer", times=1, sh=f"touch half; {KILL_SDD}; sleep 5")
    project.run("--in-place", code=-9)
    time.sleep(2)
    private = project.write("private.txt", "mine\n")

    assert "private.txt changed after" in project.run("--in-place", code=2).stderr
    private.unlink()
    project.run("--in-place")
    assert project.files("work") == ["PLAN.md", "half", "task-1.txt"]


def test_the_user_is_told_that_git_no_longer_ignores_their_secret(project):
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "SECRET=1\n")
    project.on("implementer", sh="echo '*.log' > .gitignore")
    assert "git no longer ignores .env" in project.sdd("do", "A task").stdout


def test_work_that_the_user_committed_is_not_called_undone(project):
    project.commit({"code": "old\n"})
    project.on("implementer", round=0, sh="echo new > code")
    gap = {"kind": "implementation_gap", "requirement": "Docs", "issue": "There are none."}
    project.on("verifier", round=0, result={"pass": False, "gaps": [gap]})
    project.sdd("auto", "A task", "--max-rounds", "1", code=1)
    project.commit({})

    assert "undid" not in project.sdd("auto", "A task", "--max-rounds", "2").stdout
