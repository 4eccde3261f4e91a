"""What earlier releases stored: runs that stopped midway, and a finished one in git notes.

`python -m tests.stored_formats.releases` adds this release's to fixtures/. Never edit one that is
there. Given the path of another release's `sdd`, it adds that one's. Given several, oldest first,
it adds a run that each of them went on with.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from filelock import FileLock

from sdd.store.blobs import blob_id
from sdd.store.journal import as_line
from tests.e2e.record.conftest import rechained
from tests.e2e.record.test_signing import new_key
from tests.support import project as support
from tests.support.project import Project, finding
from tests.support.sweep import DATES

JOURNALS = Path(__file__).with_name("fixtures")
CHECK = "test -e PLAN.md"
TASK = "Write a greeting"
GAP = {"kind": "implementation_gap", "requirement": "A greeting", "issue": "It is rude."}
TICKET = "# Greet\n\nWrite a greeting.\n\n## Acceptance criteria\n\n- It is polite.\n"
RATE_LIMIT = {"error": {"kind": "rate_limit", "message": "Later."}}


def releases(kind=""):
    return sorted((JOURNALS / kind).glob("[0-9]*"))


def every_fixture():
    return sorted(file.parent for file in JOURNALS.rglob("git.fast-import"))


def restore(kept, project):
    with (kept / "git.fast-import").open() as objects:
        load = ["git", "fast-import", "--quiet"]
        subprocess.run(load, stdin=objects, cwd=project.repo, env=project.env, check=True)
    if (kept / "branch").exists():
        project.git("symbolic-ref", "HEAD", f"refs/heads/{(kept / 'branch').read_text()}")
    project.git("reset", "-q", "--hard")
    if (kept / "files").exists():
        shutil.copytree(kept / "files", project.repo, dirs_exist_ok=True)
    if (kept / "run").exists():
        name = (kept / "name").read_text() if (kept / "name").exists() else "PLAN"
        shutil.copytree(kept / "run", project.journal(name).parent)


def _stop_in_mid_loop(project):
    """Task 1 is complete. Task 2's second fix is written and checked, but not reviewed."""
    project.plan(3)
    found = [finding("Off by one.", repro="grep 'round 2' task-2.txt"), finding("A typo.", "minor")]
    project.on("reviewer", task="2", result={"findings": found, "unverified": ["Is it fast?"]})
    project.on("re-reviewer", addressed=False)
    project.run("--check", CHECK, env={"SDD_FAULT": "before step task-2/round-2/review"}, code=-9)


def _pause_do(project):
    """The first attempt failed. The second is written and checked, but not judged."""
    project.plan(1)
    project.on("judge", times=1, result={"score": 3, "issues": [finding("It is rude.", "high")]})
    project.on("judge", reply=RATE_LIMIT)
    project.sdd("do", TASK, "--check", CHECK, "--max-wait", "0", code=3)


def _pause_auto(project):
    """The first round left a gap. The second is written and checked, but not verified."""
    project.commit({"README.md": "A project.\n"})
    project.on("verifier", times=1, result={"pass": False, "gaps": [GAP]})
    project.on("verifier", reply=RATE_LIMIT)
    project.sdd("auto", TASK, "--max-wait", "0", code=3)


def _pause_in_place(project):
    """On the branch `work`, task 1 is complete. Task 2 is committed, but not reviewed."""
    project.plan(2)
    project.git("switch", "-qc", "work")
    project.on("reviewer", task="2", reply=RATE_LIMIT)
    project.run("--in-place", "--check", CHECK, "--max-wait", "0", code=3)


def _cut_in_place(project):
    """On the branch `work`, task 1 is complete. Task 2's implementer has left half.txt."""
    project.plan(2)
    project.git("switch", "-qc", "work")
    project.on("implementer", task="2", sh="echo half > half.txt", reply=RATE_LIMIT)
    project.run("--in-place", "--check", CHECK, "--max-wait", "0", code=3)


def _cut_do(project):
    """The first implementer has left half.txt."""
    project.plan(1)
    project.on("implementer", sh="echo half > half.txt", reply=RATE_LIMIT)
    project.sdd("do", TASK, "--check", CHECK, "--max-wait", "0", code=3)


def _finish_do(project):
    """Accepted, and not committed."""
    project.plan(1)
    project.sdd("do", TASK, "--check", CHECK)


def _pause_ticket(project):
    """The first evaluation failed. The second attempt is written and checked, but not evaluated."""
    project.plan(1)
    project.commit({"TICKET.md": TICKET})
    project.on("evaluator", times=1, result={"verdict": "revise", "reasons": ["It is rude."]})
    project.on("evaluator", reply=RATE_LIMIT)
    project.sdd("ticket", "TICKET.md", "--check", CHECK, "--max-wait", "0", code=3)


def _finish(project):
    """A merged and signed run with a fix round, a ruling and a deferred finding."""
    project.plan(2)
    new_key(project, "key")
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(project.home / "key"))
    found = [finding("Off by one."), finding("A typo.", "minor")]
    project.on("reviewer", task="2", result={"findings": found, "unverified": ["Is it fast?"]})
    project.run("--check", CHECK)
    project.sdd("finish", "PLAN.md", "--merge")


def _hand_on(project, programs):
    """Each release stops before the review of another task, and the last leaves a message."""
    project.plan(len(programs) + 1)
    guidance = {"id": str(len(programs) + 1), "answers": "Use UTC."}
    for task, program in enumerate(programs, 1):
        support.SDD = program
        project.forget_rules()
        project.on("preflight", result={"checks": [CHECK], "tasks": [guidance]})
        project.on("reviewer", task=str(task), reply=RATE_LIMIT)
        project.run("--max-wait", "0", code=3)
    holder = project.journal().with_name("holder")
    holder.write_text("1 elsewhere")  # or the sender would record the message itself
    with FileLock(holder.with_name("lock")):
        project.sdd("steer", "PLAN.md", "Be brief.")


def _keep(project, kept):
    kept.mkdir(parents=True)
    for run in project.repo.glob(".git/sdd/runs/*/journal.jsonl"):
        if project.workspace(run.parent.name).exists():  # else it is to be read from the notes
            _keep_run(project, run.parent, kept)
    for name in project.git("ls-files", "--others", "--modified", "--exclude-standard").split():
        (kept / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.repo / name, kept / "files" / name)
    (kept / "branch").write_text(project.git("branch", "--show-current"))
    (kept / "git.fast-import").write_text(project.git("fast-export", "--glob=refs/*") + "\n")


def _keep_run(project, run, kept):
    (kept / "run" / "blobs").mkdir(parents=True)
    journal = (run / "journal.jsonl").read_text()
    for blob in (run / "blobs").iterdir():
        text = blob.read_text().replace(str(project.folder), "/project")  # prompts name files
        name = blob_id(text).removeprefix("blob:")
        journal = journal.replace(blob.name, name)
        (kept / "run" / "blobs" / name).write_text(text)
    records = rechained([json.loads(line) for line in journal.splitlines()])
    (kept / "run" / "journal.jsonl").write_bytes(b"".join(map(as_line, records)))
    for file in run.iterdir():
        if file.name == "owner" or file.suffix == ".json":
            text = file.read_text().replace(project.env["SDD_AGENT_COMMAND"], "agent")
            text = text.replace(str(project.folder), "/project")
            (kept / "run" / file.name).write_text(text)
    if any(run.glob("inbox/*")):
        shutil.copytree(run / "inbox", kept / "run" / "inbox")
    (kept / "name").write_text(run.name)
    shutil.copy(project.workspace(run.name) / "progress.md", kept)


KINDS = {
    "": _stop_in_mid_loop,
    "do": _pause_do,
    "auto": _pause_auto,
    "notes": _finish,
    "in-place": _pause_in_place,
    "in-place-cut": _cut_in_place,
    "do-cut": _cut_do,
    "do-finished": _finish_do,
    "ticket": _pause_ticket,
}

if __name__ == "__main__":
    programs = sys.argv[1:] or [support.SDD]
    support.SDD = programs[-1]
    kinds = {"several": partial(_hand_on, programs=programs)} if len(programs) > 1 else KINDS
    release = subprocess.check_output([support.SDD, "--version"], text=True).split()[-1]
    for kind, play in kinds.items():
        if not (kept := JOURNALS / kind / release).exists():
            with tempfile.TemporaryDirectory() as folder:
                scratch = Project(Path(folder).resolve())
                scratch.env |= DATES
                play(scratch)
                _keep(scratch, kept)
