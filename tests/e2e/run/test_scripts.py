import subprocess
from pathlib import Path

import pytest

from tests.support.project import plan_text


@pytest.fixture
def script(project, pytestconfig):
    def run(name, *args, code=0):
        command = [pytestconfig.rootpath / "scripts" / name, *args]
        done = subprocess.run(
            command, cwd=project.repo, env=project.env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout.strip()

    return run


def test_each_plan_has_a_workspace_that_git_ignores(project, script):
    project.commit({"PLAN.md": plan_text(1), "b/PLAN.md": plan_text(1)})
    assert script("sdd-workspace", "PLAN.md") == str(project.workspace())
    assert script("sdd-workspace", "b/PLAN.md") == str(project.workspace("PLAN-2"))
    assert "no plan" in script("sdd-workspace", "missing.md", code=2)
    project.run()
    assert project.lines("Task 1: complete")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_brief_is_written_and_named(project, script):
    project.plan(2)
    brief = Path(script("task-brief", "PLAN.md", "2"))
    assert brief == project.workspace() / "task-2-brief.md"
    assert brief.read_text().strip() == "### Task 2: Step number 2\n\nDo thing 2."
    assert script("task-brief", "PLAN.md", "1", "out.md") == "out.md"
    assert "no task '9'" in script("task-brief", "PLAN.md", "9", code=2)


@pytest.mark.slow
def test_a_package_has_ten_lines_of_context_and_needs_a_real_range(project, script):
    lines = "".join(f"line {n}\n" for n in range(30))
    base = project.commit({"PLAN.md": plan_text(1), "file": lines})
    head = project.commit({"file": lines.replace("line 15", "changed")}, "Subject\n\nThe body")
    package = Path(script("review-package", "PLAN.md", base, "HEAD"))
    assert package.name == f"review-{base[:7]}..{head[:7]}.diff"
    for expected in ("Subject", "The body", "1 file changed", "@@ -6,21 +6,21 @@"):
        assert expected in package.read_text()
    assert "is empty" in script("review-package", "PLAN.md", "HEAD", "HEAD", code=2)
    assert "no ancestor" in script("review-package", "PLAN.md", "HEAD", base, code=2)
    assert "names no commit" in script("review-package", "PLAN.md", "nope", "HEAD", code=2)
