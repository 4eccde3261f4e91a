"""Runs that earlier releases left in the middle of a fix loop.

`python -m tests.hazards.releases` adds this release's to journals/. Never edit one that is there.
"""

import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from sdd.store.blobs import blob_id
from tests.support.project import Project, finding
from tests.support.sweep import DATES

JOURNALS = Path(__file__).with_name("journals")
CHECK = "test -e PLAN.md"


def restore(kept, project):
    with (kept / "git.fast-import").open() as objects:
        load = ["git", "fast-import", "--quiet"]
        subprocess.run(load, stdin=objects, cwd=project.repo, env=project.env, check=True)
    project.git("reset", "-q", "--hard")
    shutil.copytree(kept / "run", project.journal().parent)


def _stop_in_mid_loop(project):
    """Task 1 is complete. Task 2's second fix is written and checked, but not reviewed."""
    project.env |= DATES
    project.plan(3)
    found = [finding("Off by one."), finding("A typo.", "minor")]
    project.on("reviewer", task="2", result={"findings": found, "unverified": ["Is it fast?"]})
    project.on("re-reviewer", addressed=False)
    project.run("--check", CHECK, env={"SDD_FAULT": "before step task-2/round-2/review"}, code=-9)


def _keep(project, kept):
    run = project.journal().parent
    (kept / "run" / "blobs").mkdir(parents=True)
    journal = project.journal().read_text()
    for blob in (run / "blobs").iterdir():
        text = blob.read_text().replace(str(project.folder), "/project")  # prompts name files
        name = blob_id(text).removeprefix("blob:")
        journal = journal.replace(blob.name, name)
        (kept / "run" / "blobs" / name).write_text(text)
    (kept / "run" / "journal.jsonl").write_text(journal)
    for name in ("owner", "branches.json"):
        shutil.copy(run / name, kept / "run")
    shutil.copy(project.workspace() / "progress.md", kept)
    (kept / "git.fast-import").write_text(project.git("fast-export", "--all") + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Project(Path(folder).resolve())
        _stop_in_mid_loop(scratch)
        _keep(scratch, JOURNALS / version("smartpowers-sdd"))
