"""`sdd workspace`, `sdd brief` and `sdd package`: a run's files, for scripts that drive agents."""

from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.inputs import read_text
from sdd.app.records.find import paths_for_plan
from sdd.app.runs.plan_file import PlanFile
from sdd.domain.errors import UsageError
from sdd.domain.steps import WriteBrief
from sdd.effects.agents.prompts import Prompts
from sdd.git.repository import Repository
from sdd.git.review_package import build_package, package_name
from sdd.store.blobs import Blobs
from sdd.store.run import Run
from sdd.store.workspace import Workspace


def workspace_of(repository: Repository, plan: Path) -> Path:
    """Creates it if need be."""
    read_text(plan, "plan")
    paths = paths_for_plan(repository, plan, claim=True)
    Workspace(paths.workspace, Blobs(paths.folder / "blobs")).create()
    return paths.workspace


def write_brief(caller: Caller, plan: Path, task: str, outfile: Path | None) -> Path:
    repository, file = caller.repository, _as_run_reads_it(caller, caller.cwd / plan)
    planned = file.require_task(task)
    step = WriteBrief.of(file.plan, [planned])
    text = Prompts(repository.root).brief(step, lambda blob: file.texts[blob])
    return _write(caller, plan, outfile, f"task-{planned.id}-brief.md", text)


def _as_run_reads_it(caller: Caller, plan: Path) -> PlanFile:
    run = Run(paths_for_plan(caller.repository, plan, claim=False))
    return PlanFile.read(plan, caller.repository.root, run)


def write_package(caller: Caller, plan: Path, base: str, head: str, outfile: Path | None) -> Path:
    repository = caller.repository
    read_text(caller.cwd / plan, "plan")
    older, newer = repository.resolve(base), repository.resolve(head)
    if not repository.git.is_ancestor(older, newer):
        raise UsageError(f"{base} is no ancestor of {head}; BASE is where the work started")
    if not (text := build_package(repository.git, older, newer)):
        raise UsageError(f"{base}..{head} is empty; BASE is the commit before the work")
    return _write(caller, plan, outfile, package_name(older, newer), text)


def _write(caller: Caller, plan: Path, outfile: Path | None, name: str, text: str) -> Path:
    path = caller.cwd / (outfile or workspace_of(caller.repository, caller.cwd / plan) / name)
    path.write_text(text, encoding="utf-8", errors="replace")
    return path
