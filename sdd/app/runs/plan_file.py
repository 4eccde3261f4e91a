"""Reads a plan, and the files that go with it, as a run will record them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sdd.app.inputs import MAX_BYTES, read_text, require_runnable
from sdd.config.rule_files import RuleFiles
from sdd.domain.errors import UsageError
from sdd.domain.frozen import BlobId
from sdd.domain.plan_revision import is_another_plan
from sdd.domain.plan_snapshot import NO_PLAN, Document, PlannedTask, PlanSnapshot
from sdd.domain.text import slug
from sdd.effects.plan_snapshots import CONTEXT, snapshot_of
from sdd.plans.model import Problem
from sdd.store.blobs import blob_id
from sdd.store.run import Run
from sdd.system.secrets import mask


@dataclass(frozen=True)
class PlanFile:
    path: Path
    plan: PlanSnapshot
    texts: dict[BlobId, str]
    warnings: tuple[Problem, ...] = ()
    inputs: tuple[Path, ...] = ()
    """The plan, its spec and its design files: agents get them whether committed or not."""

    @classmethod
    def read(cls, path: Path, root: Path, run: Run | None = None) -> "PlanFile":
        """An unchanged text is not parsed again: quicker, and no upgrade can regroup its tasks."""
        users = RuleFiles(root).users_version
        text = read_text(users(path), "plan")
        known = run.state.plan if run else NO_PLAN
        # An id needs the secret scanner, which would delay the refusal of a huge plan.
        if known is not NO_PLAN and blob_id(text) == known.text.blob:
            file = cls(path, known, {known.text.blob: text})
        else:
            file = cls._parse(path, text, run)
        return file._with_references(root, users)

    @classmethod
    def as_recorded(cls, path: Path, run: Run) -> "PlanFile":
        outline = run.state.plan
        return cls(path, outline, {outline.text.blob: run.blobs.get(outline.text.blob)})

    @classmethod
    def _parse(cls, path: Path, text: str, run: Run | None) -> "PlanFile":
        from sdd.plans.edits import plan_after_edit  # slow to import, and a resume seldom needs it
        from sdd.plans.parse import parse_plan

        plan = parse_plan(text)
        if run and run.state.plan.tasks:
            known = run.state.plan
            followed = plan_after_edit(known, run.blobs.get(known.text.blob), mask(text), plan)
            if followed and not is_another_plan(known, snapshot_of(followed, text)):
                plan = followed
        is_under_way = run and run.state.tasks.preflight and not run.state.finished
        if is_under_way or not plan.needs_reader:
            require_runnable(path, plan)
        return cls(path, snapshot_of(plan, text), _by_id([text, plan.context]), plan.warnings)

    def _with_references(self, root: Path, users: Callable[[Path], Path]) -> "PlanFile":
        def text_of(file: Path) -> str:
            if users(file).stat().st_size > MAX_BYTES:
                raise UsageError(
                    f"{file}, which goes with the plan, is over the limit of 10 MB; split it"
                )
            return users(file).read_text("utf-8-sig", "replace")

        def may_be_sent(file: Path) -> bool:
            """A plan may not send the provider any file it likes, such as ../../.ssh/id_rsa."""
            is_near = file.is_relative_to(root) or file.is_relative_to(folder)
            return is_near and users(file).is_file() and file != self.path.resolve()

        plan, folder = self.plan, self.path.resolve().parent
        specs = [home / plan.spec for home in (folder, root)] if plan.spec else []
        specs += (file for pattern in plan.siblings for file in sorted(folder.glob(pattern)))
        files = list(filter(may_be_sent, dict.fromkeys(file.resolve() for file in specs)))
        named = {f"spec-{n}-{slug(file.name)}": text_of(file) for n, file in enumerate(files, 1)}
        linked = {}
        for link in plan.links:
            targets = ((folder / link).resolve(), (root / link.lstrip("/")).resolve())
            if target := next(filter(may_be_sent, targets), None):
                linked[link] = text_of(target)

        context = (document for document in plan.background if document.file == CONTEXT)
        background = (*context, *_documents(named).values())
        return replace(
            self,
            plan=plan.replace(background=background, linked=_documents(linked)),
            texts=self.texts | _by_id([*named.values(), *linked.values()]),
            inputs=(self.path, *files),
        )

    def require_task(self, id: str) -> PlannedTask:
        if id not in self.plan.by_id:
            ids = ", ".join(islice(self.plan.by_id, 30))
            raise UsageError(f"{self.path} has no task {id!r}; its tasks are: {ids}")
        return self.plan.by_id[id]


def _documents(named: dict[str, str]) -> dict[str, Document]:
    return {name: Document(file=name, blob=blob_id(text)) for name, text in named.items()}


def _by_id(texts: list[str]) -> dict[BlobId, str]:
    return {blob_id(text): text for text in texts}
