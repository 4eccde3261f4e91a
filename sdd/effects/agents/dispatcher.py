"""Runs a dispatch: prepares the checkout and inputs, runs the agent and commits its work."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial

from sdd.backends.table import backend_spec
from sdd.config.rule_files import CONFIG, INSTRUCTIONS, TEMPLATES, RuleFiles
from sdd.domain.commit_style import CommitStyle
from sdd.domain.facts import DocumentSaved, Notice, Started
from sdd.domain.frozen import digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import ImplementerResult
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import one_line, printable
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.agents.prompts import PromptContext, Prompts
from sdd.effects.agents.research_sources import SourceFetcher
from sdd.effects.agents.runner import AgentResult, AgentRunner, PreparedDispatch
from sdd.effects.checkouts.in_place.checkout import UserCheckout
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checks.baseline import BaselineVerifier
from sdd.effects.checks.edited_scripts import edited_scripts
from sdd.effects.reporting import Progress, Recorder
from sdd.git.branches import BranchWatch
from sdd.git.ignore_rules import rules_of
from sdd.git.repository import Repository
from sdd.git.review_package import build_package, package_name
from sdd.store.blobs import Blobs
from sdd.store.paths import RunPaths
from sdd.store.workspace import Workspace
from sdd.system.folders import is_within
from sdd.system.rights import JUDGE

_MAX_UNKEPT = 50


@dataclass
class Dispatcher:
    started: Started
    repository: Repository
    paths: RunPaths
    blobs: Blobs
    workspace: Workspace
    pool: Pool
    checkout: UserCheckout | None
    router: ModelRouter
    prompts: Prompts
    agents: AgentRunner
    watch: BranchWatch
    sources: SourceFetcher
    commit_style: Callable[[], CommitStyle]
    _hooks_tried: set[tuple[str, ...]] = field(default_factory=set)
    _trying_hooks: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(
        self, key: str, dispatch: Dispatch, recorder: Recorder, progress: Progress
    ) -> Reply:
        await self._try_hooks(dispatch)
        checkout = (dispatch.writes and self.checkout) or self.pool[dispatch.site.slot]
        scripts = self._edited_scripts(dispatch)
        job = await self._prepare(key, dispatch, checkout, scripts)
        with self._guarding(key, dispatch, recorder):
            agent_result = await self.agents.run(job, recorder, progress)
        reply = Reply(
            result=agent_result.result.model_dump(mode="json", by_alias=True), head=dispatch.commit
        )
        if isinstance(agent_result.result, ImplementerResult):
            progress.doing(dispatch.task, "committing")
            reply = await self._collect(
                dispatch, checkout, agent_result, agent_result.result, recorder
            )

        endings = (a.ended for a in recorder.state.meters.of(key, dispatch.cache_key()).attempts)
        voided = (f"{dispatch.role}: {e.detail}" for e in endings if e and e.voided)
        notices, alarm = self.watch.look(reply.head)
        unfetched = self.sources.failures if dispatch.briefing.sources else ()
        if dispatch.role != "arbiter":
            notices += [f"the change edits {path}, which `{check}` uses" for path, check in scripts]
        if dispatch.role == "final-reviewer" and dispatch.since:
            changed = self.repository.git.changed_paths(dispatch.since, dispatch.commit)
            settings = (path for path in changed if is_within(path, (CONFIG, TEMPLATES)))
            notices += [f"the work edits {path}, which later runs will go by" for path in settings]
        return reply.replace(notices=(*reply.notices, *voided, *notices, *unfetched), alarm=alarm)

    async def _try_hooks(self, dispatch: Dispatch) -> None:
        """Tries the hooks before any agent runs, and again if pre-flight proposes a setup."""
        at_start = self.started.workflow == "run" and dispatch.commit == self.started.base
        if not (at_start and (dispatch.writes or dispatch.role == "preflight")):
            return
        async with self._trying_hooks:
            if (setup := dispatch.site.setup) not in self._hooks_tried:
                provisional = not (setup or dispatch.writes)
                baseline = BaselineVerifier(
                    self.pool[dispatch.site.slot], self.pool.shared, provisional
                )
                endings = await baseline.verify_hooks(dispatch.commit, setup)
                if not provisional or all(done.code == 0 for done in endings.values()):
                    self._hooks_tried.add(setup)

    def _guarding(
        self, key: str, dispatch: Dispatch, recorder: Recorder
    ) -> AbstractContextManager[None]:
        if not (self.checkout and dispatch.writes):
            return nullcontext()
        tasks = (dispatch.task,) if dispatch.task else ()
        label = f"Task {dispatch.task}" if tasks else "Note"

        def say(text: str) -> None:  # at once, since the dispatch may end in a pause
            recorder.note(
                f"{key}/notice-{digest(text)}", Notice(tasks=tasks, label=label, text=text)
            )

        return self.checkout.guard.watching(say)

    def _edited_scripts(self, dispatch: Dispatch) -> tuple[tuple[str, str], ...]:
        if dispatch.since in (None, dispatch.commit):
            return ()
        git, since, checks = self.repository.git, dispatch.since or "", dispatch.briefing.commands
        return tuple(edited_scripts(git, since, dispatch.commit, checks).items())

    async def _prepare(
        self,
        key: str,
        dispatch: Dispatch,
        checkout: PrivateRepository | UserCheckout,
        scripts: tuple[tuple[str, str], ...],
    ) -> PreparedDispatch:
        interrupted, undo_edits = False, None
        if isinstance(checkout, PrivateRepository) and not dispatch.writes:
            await checkout.begin_judge(dispatch.commit, dispatch.site.setup)
            undo_edits = partial(checkout.undo_judge, dispatch.commit)
        else:
            interrupted = await checkout.begin(key, dispatch)

        briefing = dispatch.briefing
        choice = self.router.choice(dispatch.role, dispatch.tier, dispatch.model, dispatch.seat)
        context = PromptContext(
            workflow=self.started.workflow,
            folder=self.workspace.folder,
            package=await self._review_package(dispatch),
            instructions=self._instructions
            if backend_spec(choice.backend).needs_instructions
            else "",
            fetched=await self.sources.fetch(briefing.sources),
            unfetched=tuple(self.sources.failures),
            edited_scripts=scripts,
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
            choice=choice,
            checkout=checkout.path,
            rights=checkout.rights if dispatch.writes else JUDGE,
            readable=(self.workspace.folder, *([self.sources.folder] if context.fetched else [])),
            documents=documents,
            prompt=partial(self.prompts.prompt, dispatch, context, self.blobs.get),
            interrupted=interrupted,
            undo_edits=undo_edits,
            isolation=checkout.isolation(),
        )

    async def _review_package(self, dispatch: Dispatch) -> Document | None:
        since, head = dispatch.since, dispatch.commit
        if since is None or since == head:
            return None
        git, common = self.repository.git, self.repository.common_dir
        # In the user's checkout, a writer's `.gitattributes` could hide its change from the diff.
        fixed = (
            rules_of(git, common, self.started.base, ".gitattributes") if self.checkout else None
        )
        with fixed or nullcontext(git) as git:
            text = await asyncio.to_thread(build_package, git, since, head)
        return Document(file=package_name(since, head), blob=self.blobs.put(text)) if text else None

    @cached_property
    def _instructions(self) -> str:
        """The project's instructions, read once from the user's checkout.

        This keeps a writer from instructing its own reviewer.
        """
        root = self.repository.root
        files = (RuleFiles(root).users_version(root / name) for name in INSTRUCTIONS)
        found = next((file for file in files if file.is_file()), None)
        return found.read_text("utf-8-sig", errors="replace") if found else ""

    async def _collect(
        self,
        dispatch: Dispatch,
        checkout: PrivateRepository | UserCheckout,
        agent_result: AgentResult,
        result: ImplementerResult,
        recorder: Recorder,
    ) -> Reply:
        type = "feat" if dispatch.task and not dispatch.round else "fix"
        own = self.commit_style().apply("chore" if dispatch.merging else type, dispatch.message)
        message = printable(result.commit_message).strip() or own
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
        )
