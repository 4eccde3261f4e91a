"""Runs a dispatch: prepares the checkout and inputs, runs the agent and commits its work."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from sdd.backends.table import BackendName
from sdd.config.rule_files import CONFIG, INSTRUCTIONS, TEMPLATES, RuleFiles
from sdd.domain.commit_style import CommitStyle
from sdd.domain.facts import DocumentSaved, ImagesSaved, Started
from sdd.domain.frozen import Commit, digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import ImplementerResult
from sdd.domain.roles import ROLES
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import inert, one_line, printable
from sdd.effects.agents.evidence import EvidenceFolder
from sdd.effects.agents.folder_instructions import FolderInstructions, InstructionFiles
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.agents.prompts import PromptContext, Prompts, RetryContext
from sdd.effects.agents.research_sources import SourceFetcher
from sdd.effects.agents.runner import AgentResult, AgentRunner, PreparedDispatch
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checkouts.setup.launcher import has_browser
from sdd.effects.checks.baseline import BaselineVerifier
from sdd.effects.checks.side_by_side import SideBySide
from sdd.effects.reporting import Progress, Recorder
from sdd.git.branches import BranchWatch
from sdd.git.ignore_rules import rules_of
from sdd.git.repository import Repository
from sdd.git.review_package import build_package, package_name
from sdd.store.blobs import Blobs
from sdd.store.paths import RunPaths
from sdd.store.workspace import Workspace
from sdd.system import folders
from sdd.system.rights import JUDGE, WRITER, Rights

_MAX_UNKEPT = 50


@dataclass
class Dispatcher:
    started: Started
    repository: Repository
    paths: RunPaths
    blobs: Blobs
    workspace: Workspace
    pool: Pool
    router: ModelRouter
    prompts: Prompts
    agents: AgentRunner
    watch: BranchWatch
    sources: SourceFetcher
    commit_style: Callable[[], CommitStyle]
    side_by_side: SideBySide
    _hooks_tried: set[tuple[str, ...]] = field(default_factory=set)
    _trying_hooks: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(
        self, key: str, dispatch: Dispatch, recorder: Recorder, progress: Progress
    ) -> Reply:
        await self._try_hooks(dispatch)
        perform = self._run_writer if dispatch.writes else self._run_reader
        reply = await perform(key, dispatch, recorder, progress)

        endings = (a.ended for a in recorder.state.usage.of(key, dispatch.cache_key()).attempts)
        voided = (f"{dispatch.role}: {e.detail}" for e in endings if e and e.voided)
        notices, alarm = self.watch.look(dispatch.commit, reply.head)
        unfetched = self.sources.failures if dispatch.briefing.sources else ()
        if dispatch.role == "final-reviewer" and dispatch.since:
            changed = self.repository.git.changed_paths(dispatch.since, dispatch.commit)
            settings = (path for path in changed if folders.is_within(path, (CONFIG, TEMPLATES)))
            notices += [f"the work edits {path}, which later runs will go by" for path in settings]
        return reply.replace(notices=(*reply.notices, *voided, *notices, *unfetched), alarm=alarm)

    @asynccontextmanager
    async def _preparing_copies(self, dispatch: Dispatch) -> AsyncIterator[None]:
        """While a writer works, prepares the copies that its checks and its judge will need."""
        needs_spares = self.side_by_side.expect(dispatch.briefing.commands)
        number, setup = dispatch.slot.number, dispatch.slot.setup

        async def prepare() -> None:
            # In other workflows a meta-judge may be at work in the copy of the base.
            if dispatch.base and self.started.kind.has_final_review:
                await self.pool.workbench(number).base.show_early(dispatch.base, setup)
            if needs_spares:
                await self.side_by_side.make_spares(dispatch.commit, setup)
            if dispatch.task and number == 0 and self.pool.shared.shell.config.jobs > 1:
                await self.pool[1].show_if_unused(dispatch.commit, setup)  # for the next task

        preparing = asyncio.create_task(prepare())
        try:
            yield
        except asyncio.CancelledError:
            preparing.cancel()
            raise
        finally:
            await preparing

    async def _run_writer(
        self, key: str, dispatch: Dispatch, recorder: Recorder, progress: Progress
    ) -> Reply:
        checkout = self.pool[dispatch.slot.number]
        interrupted = await checkout.begin(key, dispatch)
        job = await self._prepare(key, dispatch, checkout.path, WRITER)
        job = replace(job, interrupted=interrupted, isolation=checkout.isolation())
        async with self._preparing_copies(dispatch):
            done = await self.agents.run(job, recorder, progress)
            assert isinstance(done.result, ImplementerResult), "only the implementer writes"
            progress.doing(dispatch.task, "committing")
            return await self._collect(dispatch, checkout, done, done.result, recorder)

    async def _run_reader(
        self, key: str, dispatch: Dispatch, recorder: Recorder, progress: Progress
    ) -> Reply:
        bench = self.pool.workbench(dispatch.slot.number)
        if dispatch.slot.beside_writer:
            bench = replace(bench, checkout=bench.base)
        evidence = EvidenceFolder(self.pool.folder / "evidence" / digest(key, dispatch.cache_key()))
        attempts = recorder.state.usage.of(key, dispatch.cache_key()).attempts
        if not (attempts and attempts[-1].ended and attempts[-1].ended.result):
            evidence.empty()  # otherwise the agent had finished when the last process died

        async def undo_edits() -> str:
            if edited := await bench.checkout.undo_judge(dispatch.commit):
                evidence.empty()  # the images may show the edited code
            return edited

        async with bench.opened(dispatch.commit, _base(dispatch), dispatch.slot.setup) as isolation:
            if _takes_images(dispatch):
                isolation = isolation.plus(evidence.isolation)
            job = await self._prepare(key, dispatch, bench.checkout.path, JUDGE)
            job = replace(job, undo_edits=undo_edits, isolation=isolation)
            done = await self.agents.run(job, recorder, progress)
        return Reply(
            result=done.result.model_dump(mode="json", by_alias=True),
            head=dispatch.commit,
            notices=self._save_images(key, dispatch, evidence, recorder),
        )

    def _save_images(
        self, key: str, dispatch: Dispatch, evidence: EvidenceFolder, recorder: Recorder
    ) -> tuple[str, ...]:
        """Records the images, and returns a notice if any file is left out."""
        images, left_out = evidence.collect(self.blobs)
        if images:
            saved = ImagesSaved(
                tasks=(dispatch.task,) if dispatch.task else (),
                step=key,
                role=dispatch.role,
                commit=dispatch.commit,
                images=images,
            )
            recorder.note(f"{key}/images-{digest(saved.model_dump())}", saved)
        folders.remove(evidence.path)
        notice = f"{dispatch.role}: left out of the report: {one_line(', '.join(left_out), 400)}"
        return (notice,) if left_out else ()

    async def _try_hooks(self, dispatch: Dispatch) -> None:
        """Tries the hooks before any agent runs, and again if pre-flight proposes a setup."""
        at_start = self.started.kind.has_tasks and dispatch.commit == self.started.base
        if not (at_start and (dispatch.writes or dispatch.role == "preflight")):
            return
        async with self._trying_hooks:
            if (setup := dispatch.slot.setup) not in self._hooks_tried:
                provisional = not (setup or dispatch.writes)
                baseline = BaselineVerifier(
                    self.pool[dispatch.slot.number], self.pool.shared, provisional
                )
                endings = await baseline.verify_hooks(dispatch.commit, setup)
                if not provisional or all(done.code == 0 for done in endings.values()):
                    self._hooks_tried.add(setup)

    async def _prepare(
        self, key: str, dispatch: Dispatch, checkout: Path, rights: Rights
    ) -> PreparedDispatch:
        briefing = dispatch.briefing
        choice = self.router.choice(dispatch.role, dispatch.tier, dispatch.model, dispatch.seat)
        context = PromptContext(
            workflow=self.started.workflow,
            folder=self.workspace.folder,
            package=await self._review_package(dispatch),
            folder_instructions=self._folder_instructions(dispatch),
            fetched=await self.sources.fetch(briefing.sources),
            unfetched=tuple(self.sources.failures),
            has_base=_base(dispatch) is not None,
            takes_images=_takes_images(dispatch),
            services=self.pool.services,
            has_browser=has_browser(),
        )
        named = (
            briefing.brief,
            briefing.plan,
            briefing.report,
            context.package,
            *briefing.background,
            *briefing.drafts,
        )
        documents = tuple(document for document in named if document)
        for document in documents:
            self.workspace.put(document)
        return PreparedDispatch(
            key=key,
            dispatch=dispatch,
            choices=self.router.with_fallbacks(choice),
            checkout=checkout,
            rights=lambda backend: replace(rights, confined=self._confines(backend)),
            readable=(self.workspace.folder, *([self.sources.folder] if context.fetched else [])),
            documents=documents,
            prompt=partial(self._prompt, dispatch, context),
        )

    def _prompt(
        self, dispatch: Dispatch, context: PromptContext, backend: BackendName, retry: RetryContext
    ) -> str:
        spec = self.router.spec(backend)
        needs_instructions = spec.needs_instructions or self.router.rules_at
        context = context.replace(
            instructions=self._instructions if needs_instructions else "",
            sandboxed=self._confines(backend),
            loopback=spec.loopback,
        )
        return self.prompts.prompt(dispatch, context, self.blobs.get, retry)

    def _confines(self, backend: BackendName) -> bool:
        has_sandbox = self.pool.shared.shell.sandbox.program is not None
        return has_sandbox and self.router.spec(backend).confined

    async def _review_package(self, dispatch: Dispatch) -> Document | None:
        since, head = dispatch.since, dispatch.commit
        if since is None or since == head:
            return None
        git, common = self.repository.git, self.repository.common_dir
        # Once it is in the checkout, a writer's `.gitattributes` could hide a change from the diff.
        fixed = rules_of(git, common, self.started.base, ".gitattributes")
        with fixed if self.started.reaches_checkout else nullcontext(git) as git:
            text = await asyncio.to_thread(build_package, git, since, head)
        return Document(file=package_name(since, head), blob=self.blobs.put(text)) if text else None

    @cached_property
    def _instructions(self) -> str:
        """The project's instructions, read once from the user's checkout.

        This keeps a writer from instructing its own reviewer.
        """
        root = self.repository.root
        rules = RuleFiles(root, self.router.rules_at)
        files = (rules.users_version(root / name) for name in INSTRUCTIONS)
        found = next((file for file in files if file.is_file()), None)
        return found.read_text("utf-8-sig", errors="replace") if found else ""

    @cached_property
    def _instruction_files(self) -> InstructionFiles:
        return InstructionFiles(self.repository.git, self.router.rules_at or self.started.base)

    def _folder_instructions(self, dispatch: Dispatch) -> FolderInstructions:
        if not self._instruction_files.by_folder:
            return FolderInstructions()
        brief, since = dispatch.briefing.brief, dispatch.since or dispatch.base
        return self._instruction_files.for_work(
            self.blobs.get(brief.blob) if brief else "",
            self.repository.git.changed_paths(since, dispatch.commit) if since else (),
            dispatch.writes,
        )

    async def _collect(
        self,
        dispatch: Dispatch,
        checkout: PrivateRepository,
        agent_result: AgentResult,
        result: ImplementerResult,
        recorder: Recorder,
    ) -> Reply:
        type = "feat" if dispatch.task and not dispatch.round else "fix"
        own = self.commit_style().apply("chore" if dispatch.merging else type, dispatch.message)
        message = inert(printable(result.commit_message)).strip() or own
        collected = await checkout.collect(dispatch.replace(message=message))
        for commit in filter(None, (collected.head, collected.leftover, *collected.side_commits)):
            self.repository.pin(self.paths.refs, commit)

        unkept = tuple(one_line(path) for path in collected.unkept[:_MAX_UNKEPT])
        if unkept:
            names = one_line(", ".join(unkept), 300)
            collected.notices.append(f"changes to ignored or copied files are not kept: {names}")

        earlier = dispatch.briefing.report
        text = self.prompts.report(
            self.blobs.get(earlier.blob) if earlier else "", dispatch.round, result
        )
        report = Document(file=dispatch.report_file, blob=self.blobs.put(text))
        recorder.note(f"file/{report.file}/{report.blob[5:17]}", DocumentSaved(document=report))
        return Reply(
            result=result.model_dump(mode="json", exclude={"report", "tests"}),
            head=collected.head,
            resume=agent_result.resume,
            report=report,
            leftover=collected.leftover,
            rejection=collected.rejection,
            notices=tuple(collected.notices),
            unkept=unkept,
            told=tuple(map(digest, dispatch.briefing.rulings)),
        )


def _base(dispatch: Dispatch) -> Commit | None:
    """The commit for `$SDD_BASE`: where the work began. A role that sees no change has none."""
    return None if dispatch.writes else dispatch.base or dispatch.since


def _takes_images(dispatch: Dispatch) -> bool:
    return ROLES[dispatch.role].kind == "reviews"
