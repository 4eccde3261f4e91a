"""One finished run, made once. A test that changes anything takes a copy."""

import json
import shutil

import pytest

from sdd.store.chain import next_hash
from tests.support.project import Project, finding

HOSTILE = (
    "<img src=x.png onerror=document.title=1></style><script>document.title=1</script> "
    "![x](x.png) \x1b[31m[bold]{{7*7}} @someone fixes #1 | $(touch pwned)"
)
CHECK = "! test -e broken"


def until_complete(project, task):
    done = f"grep -q '^Task {task}: complete' {project.workspace()}/progress.md"
    return f"for _ in $(seq 3000); do {done} && break; sleep 0.02; done"


def copy_of(original, folder):
    project = Project(folder)
    shutil.rmtree(project.repo)
    shutil.copytree(original.repo, project.repo, symlinks=True)
    project.git("status")  # the copy's index is stale until then
    return project


def records(project):
    return [json.loads(line) for line in project.journal().read_text().splitlines()]


def rechained(journal):
    """Gives the records the hashes that they would have had if written so."""
    last = ""
    for record in journal:
        last = next_hash(last, record)
        record.update({"hash": last} if "hash" in record else {})
    return journal


def rewrite(project, journal):
    project.journal().write_text("".join(f"{json.dumps(record)}\n" for record in journal))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Task 1 is fixed once, task 2 has a parked finding, and task 3 builds on both."""
    project = Project(tmp_path_factory.mktemp("finished"))
    plan = f"""# Ship <b>it</b> & `go`

## Task 1: Parse
Depends on: none

Read the input.

## Task 2: Print {HOSTILE}
Depends on: none

Write the output.

## Task 3: Join
Depends on: Task 1, Task 2
"""
    project.commit({"PLAN.md": plan, "mine.txt": "the user's line\n"})
    project.on("implementer", task="1", round=0, sh="echo first > a.txt; echo talk >&2")
    project.on("implementer", task="1", sh="echo second >> a.txt")
    project.on("implementer", task="2", sh="grep img PLAN.md > 'b \"<i>\".txt'; seq 3 > uv.lock")
    project.on("implementer", task="3", sh="seq 900 > long.txt; git mv mine.txt moved.txt")
    first = [finding("Off by one", location="a.txt:1"), finding("A nit", "minor")]
    project.on("reviewer", task="1", result={"spec_compliant": False, "findings": first})
    project.on("reviewer", task="2", result={"findings": [finding(HOSTILE, plan_mandated=True)]})
    project.on("reviewer", task="3", result={"unverified": ["The key is rotated"]})
    project.on("arbiter", task="2", decide={"what": "Keep it", "cost_if_wrong": f"Pain {HOSTILE}"})
    project.run("--check", CHECK)
    return project


@pytest.fixture
def copy(finished, tmp_path):
    return copy_of(finished, tmp_path)


def everything(project):
    refs, files = project.git("for-each-ref"), project.git("status", "--porcelain")
    return refs, files, project.git("worktree", "list"), project.ledger()


def finish(project, *args, **options):
    return project.sdd("finish", "PLAN.md", *args, **options)


def subjects(project, commits, **options):
    return project.git("log", "--reverse", "--format=%s", commits, **options).splitlines()
