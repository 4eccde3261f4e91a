"""`Signed-off-by` follows the repository."""

import pytest

from tests.e2e.record.conftest import finish
from tests.support.project import plan_text

pytestmark = pytest.mark.slow
MINE = "Signed-off-by: Test <test@example.com>"


def sign_offs(project, commits):
    """Those of each commit."""
    log = project.git("log", "--format=@@%(trailers:key=Signed-off-by)", commits)
    return {entry.strip() for entry in log.split("@@")[1:]}


@pytest.mark.parametrize("has_hook", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_every_commit_is_signed_off_once(project, has_hook):
    base = project.commit({"PLAN.md": plan_text(2)}, "Plan\n\nSigned-off-by: Pat <pat@example.com>")
    commit = "echo {0} > {0}; git add {0}; git commit -q --no-verify -m 'Add {0}' {1}"
    own = f"{commit.format('a', '')}; {commit.format('b', '-s')}; echo c > c"
    project.on("implementer", task="1", sh=own)
    if has_hook:
        hook = f"#!/bin/sh\ngrep -qx '{MINE}' \"$1\"\n"
        project.write(".git/hooks/commit-msg", hook).chmod(0o755)
    project.run()
    assert project.git("rev-list", "--count", f"{base}..sdd/PLAN") == "4"
    assert sign_offs(project, f"{base}..sdd/PLAN") == {MINE}

    later = project.commit({"other.txt": "x\n"}, f"Other\n\n{MINE}")
    project.sdd("sync", "PLAN.md")
    finish(project, "--merge", "--squash")
    assert sign_offs(project, f"{later}..main") == {MINE}


def test_a_bots_sign_offs_are_not_the_repositorys(project):
    bot = ("--author=dependabot[bot] <bot@example.com>", "--allow-empty", "-s")
    project.git("commit", "-qm", "Bump", *bot)
    base = project.plan(1)
    project.run()
    assert sign_offs(project, f"{base}..sdd/PLAN") == {""}
