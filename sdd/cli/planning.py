"""What `sdd plan` and `sdd auto` share: their options, and a plan's way from draft to approval."""

import sys
from dataclasses import dataclass
from pathlib import Path

import click

from sdd.cli.errand import Errand, Request
from sdd.cli.inputs import read_text
from sdd.cli.options import FILE, Command, dispatch_options
from sdd.cli.plans import runnable_plan
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import Drafted, Workflow
from sdd.domain.model import digest
from sdd.domain.outline import Document
from sdd.domain.roles import Role
from sdd.effects.checkouts.rule_files import RuleFiles
from sdd.effects.config import Config
from sdd.effects.repository import Repository
from sdd.effects.sources import is_remote
from sdd.flows.auto import Planning, draft_plan
from sdd.store.run import OpenRun, Run
from sdd.system.files import write_atomically

_OPTIONS = (
    click.argument("task", required=False),
    click.option("-o", "--output", type=FILE, default="PLAN.md", help="[default: PLAN.md]"),
    click.option(
        "--research",
        "research_sources",
        metavar="SOURCE",
        multiple=True,
        help="A URL, git repository, file or PDF to study first; repeatable.",
    ),
    click.option("--notes", metavar="TEXT", multiple=True, help="What research should find out."),
    click.option("--research-agents", metavar="N", type=int, help="Researchers at once."),
    click.option("--plan-agents", metavar="N", type=int, help="Planners at once; one merges."),
    click.option("--approve", is_flag=True, help="Let me read and edit the plan first."),
    click.option("--force", is_flag=True, help="Overwrite an existing plan file."),
)


def planning_options(command: Command) -> Command:
    command = dispatch_options(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class PlanOrder:
    task: str
    output: Path
    force: bool
    approve: bool
    config: Config
    planning: Planning

    @classmethod
    def of(
        cls,
        task: str,
        config: Config,
        output: Path,
        notes: tuple[str, ...],
        force: bool,
        approve: bool,
    ) -> "PlanOrder":
        given = config.model_fields_set
        planning = Planning(
            sources=tuple(map(_located, config.research_sources)),
            notes=notes,
            researchers=config.research_agents
            if "research_agents" in given
            else len(config.researchers) or 1,
            planners=config.plan_agents if "plan_agents" in given else len(config.planners) or 1,
        )
        return cls(task, output, force, approve, config, planning)

    @property
    def roles(self) -> list[Role]:
        roles: list[Role] = ["planner"]
        if self.planning.sources or self.planning.notes:
            roles.append("researcher")
        return [*roles, "refiner"] if self.planning.planners > 1 else roles

    def request(self, workflow: Workflow, repository: Repository) -> Request:
        asked = (self.task, self.planning.sources, self.planning.notes)
        path = repository.relative(self.output)
        return Request(workflow, digest(asked, path), self.task, self.task, own_files=(path,))

    def require_free_output(self, run: Run | None) -> None:
        """A file that this very run wrote is no obstacle."""
        if self.output.is_dir():
            raise UsageError(f"{self.output} is a folder; give the plan's file with -o FILE")
        if self.force or not self.output.exists():
            return
        if run and (draft := run.state.draft):
            written = run.blobs.get(draft.plan.blob).encode()
            if draft.stage != "drafted" or self.output.read_bytes() == written:
                return
        raise UsageError(f"{self.output} exists; choose another file with -o, or pass --force")

    def see_through(self, errand: Errand, run: OpenRun) -> Drafted:
        """Drafts, saves and approves the plan, from wherever it has got to."""
        if not run.state.draft:
            errand.drive(run, lambda ctx: draft_plan(ctx, self.config.terms, self.planning))
        assert run.state.draft, "draft_plan notes one"
        draft, path = run.state.draft, errand.repository.relative(self.output)
        if draft.stage == "approved" and not (run.state.finished and self.output.exists()):
            return draft
        if draft.stage == "drafted":
            self.require_free_output(run)
            write_atomically(self.output, run.blobs.get(draft.plan.blob))
            run.note("saved", draft.but(stage="saved", path=path))
        if self.approve and draft.stage != "approved":
            _ask_approval(self.output)
        users = RuleFiles(errand.repository.root).users_version(self.output)
        runnable_plan(self.output, text := read_text(users, "plan"))
        plan = Document(file="plan.md", blob=run.blobs.put(text))
        snapshot = draft.snapshot or errand.pinned_snapshot(run)
        approved = Drafted(plan=plan, stage="approved", path=path, snapshot=snapshot)
        if approved != draft:
            run.note(f"approved-{len(run.entries)}", approved)
        return approved


def _located(source: str) -> str:
    if is_remote(source):
        return source
    if not (path := Path(source).expanduser()).exists():
        raise UsageError(
            f"the research source {source} does not exist; give a URL, a git repository or a "
            "file, or use --notes for plain text"
        )
    return str(path.resolve())


def _ask_approval(path: Path) -> None:
    while True:
        click.echo(
            f"Read {path}, and edit it if you like. Go on? [y/e(dit)/N] ", err=True, nl=False
        )
        reply = sys.stdin.readline().strip().lower()
        if reply in ("y", "yes"):
            return
        if reply not in ("e", "edit"):
            click.echo(err=True)
            raise Paused(
                f"{path} waits for your approval. Edit it if you like, then run the same command "
                "and answer y, or run it without --approve."
            )
        click.edit(filename=str(path))
