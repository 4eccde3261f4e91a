"""Carries out a dispatch: its checkout and inputs before the agent runs, its commits after."""

import asyncio
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial

from sdd.domain.facts import Filed, Notice, Started
from sdd.domain.model import digest
from sdd.domain.outline import Document
from sdd.domain.results import ImplementerResult
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import one_line, printable
from sdd.effects.agent import VOID, Agents, Job, Obtained
from sdd.effects.books import Audience, Books
from sdd.effects.branches import BranchWatch
from sdd.effects.cast import Cast
from sdd.effects.checkouts.git_rules import rules_of
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private import PrivateRepository
from sdd.effects.checkouts.rule_files import CONFIG, INSTRUCTIONS, TEMPLATES, RuleFiles
from sdd.effects.checkouts.user import Checkout
from sdd.effects.checks.baseline import Baseline
from sdd.effects.checks.scripts import edited_scripts
from sdd.effects.package import build_package, package_name
from sdd.effects.prompts import Prompts, Scene
from sdd.effects.repository import Repository
from sdd.effects.sources import Library
from sdd.store.blobs import Blobs
from sdd.store.places import Place
from sdd.store.workspace import Workspace
from sdd.system.folders import is_within
from sdd.system.rights import JUDGE

_MOST_UNKEPT = 50


@dataclass
class Dispatcher:
    started: Started
    repository: Repository
    place: Place
    blobs: Blobs
    workspace: Workspace
    pool: Pool
    checkout: Checkout | None
    cast: Cast
    prompts: Prompts
    agents: Agents
    watch: BranchWatch
    library: Library
    _hooks_tried: set[tuple[str, ...]] = field(default_factory=set)
    _trying_hooks: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(self, key: str, dispatch: Dispatch, books: Books, audience: Audience) -> Reply:
        await self._try_hooks(dispatch)
        desk = (dispatch.writes and self.checkout) or self.pool[dispatch.site.slot]
        scripts = self._edited_scripts(dispatch)
        job = await self._prepare(key, dispatch, desk, scripts)
        with self._guarding(key, dispatch, books):
            obtained = await self.agents.obtain(job, books, audience)
        reply = Reply(
            result=obtained.result.model_dump(mode="json", by_alias=True), head=dispatch.commit
        )
        if isinstance(obtained.result, ImplementerResult):
            audience.doing(dispatch.task, "committing")
            reply = await self._collect(dispatch, desk, obtained, obtained.result, books)

        endings = (a.ended for a in books.state.meters.of(key, dispatch.essence()).attempts)
        voided = (
            f"{dispatch.role}: {e.detail}" for e in endings if e and e.detail.startswith(VOID)
        )
        notices, alarm = self.watch.look(reply.head)
        unfetched = self.library.failures if dispatch.briefing.sources else ()
        if dispatch.role != "arbiter":
            notices += [f"the change edits {path}, which `{check}` uses" for path, check in scripts]
        if dispatch.role == "final-reviewer" and dispatch.since:
            changed = self.repository.git.changed_paths(dispatch.since, dispatch.commit)
            settings = (path for path in changed if is_within(path, (CONFIG, TEMPLATES)))
            notices += [f"the work edits {path}, which later runs will go by" for path in settings]
        return reply.but(notices=(*reply.notices, *voided, *notices, *unfetched), alarm=alarm)

    async def _try_hooks(self, dispatch: Dispatch) -> None:
        """Before anything is spent, and again if pre-flight has proposed a setup."""
        at_start = self.started.workflow == "run" and dispatch.commit == self.started.base
        if not (at_start and (dispatch.writes or dispatch.role == "preflight")):
            return
        async with self._trying_hooks:
            if (setup := dispatch.site.setup) not in self._hooks_tried:
                provisional = not (setup or dispatch.writes)
                baseline = Baseline(self.pool[dispatch.site.slot], self.pool.shared, provisional)
                endings = await baseline.verify_hooks(dispatch.commit, setup)
                if not provisional or all(done.code == 0 for done in endings.values()):
                    self._hooks_tried.add(setup)

    def _guarding(self, key: str, dispatch: Dispatch, books: Books) -> AbstractContextManager[None]:
        if not (self.checkout and dispatch.writes):
            return nullcontext()
        tasks = (dispatch.task,) if dispatch.task else ()
        label = f"Task {dispatch.task}" if tasks else "Note"

        def say(text: str) -> None:  # at once, since the dispatch may end in a pause
            books.note(f"{key}/notice-{digest(text)}", Notice(tasks=tasks, label=label, text=text))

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
        desk: PrivateRepository | Checkout,
        scripts: tuple[tuple[str, str], ...],
    ) -> Job:
        interrupted, undo_edits = False, None
        if isinstance(desk, PrivateRepository) and not dispatch.writes:
            await desk.begin_judge(dispatch.commit, dispatch.site.setup)
            undo_edits = partial(desk.undo_judge, dispatch.commit)
        else:
            interrupted = await desk.begin(key, dispatch)

        told = dispatch.briefing
        player = self.cast.player(dispatch.role, dispatch.tier, dispatch.model, dispatch.seat)
        scene = Scene(
            workflow=self.started.workflow,
            folder=self.workspace.folder,
            package=await self._package(dispatch),
            instructions=self._instructions if player.backend == "anthropic" else "",
            fetched=await self.library.fetch(told.sources),
            unfetched=tuple(self.library.failures),
            edited_scripts=scripts,
        )
        named = (told.brief, told.plan, told.report, scene.package, *told.background, *told.drafts)
        documents = tuple(document for document in named if document)
        for document in documents:
            self.workspace.put(document)
        return Job(
            key=key,
            dispatch=dispatch,
            player=player,
            checkout=desk.path,
            rights=desk.rights if dispatch.writes else JUDGE,
            readable=(self.workspace.folder, *([self.library.folder] if scene.fetched else [])),
            documents=documents,
            prompt=partial(self.prompts.prompt, dispatch, scene, self.blobs.get),
            interrupted=interrupted,
            undo_edits=undo_edits,
            isolation=desk.isolation(),
        )

    async def _package(self, dispatch: Dispatch) -> Document | None:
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
        """From the user's checkout, once, so that no writer can instruct its own reviewer."""
        root = self.repository.root
        files = (RuleFiles(root).users_version(root / name) for name in INSTRUCTIONS)
        found = next((file for file in files if file.is_file()), None)
        return found.read_text("utf-8-sig", errors="replace") if found else ""

    async def _collect(
        self,
        dispatch: Dispatch,
        desk: PrivateRepository | Checkout,
        obtained: Obtained,
        result: ImplementerResult,
        books: Books,
    ) -> Reply:
        message = printable(result.commit_message).strip() or dispatch.message
        collected = await desk.collect(dispatch.but(message=message))
        for commit in filter(None, (collected.head, collected.leftover, *collected.strays)):
            self.repository.pin(self.place.refs, commit)

        unkept = tuple(one_line(path) for path in collected.unkept[:_MOST_UNKEPT])
        if unkept:
            names = one_line(", ".join(unkept), 300)
            collected.notices.append(f"changes to ignored or copied files are not kept: {names}")

        earlier = dispatch.briefing.report
        text = self.prompts.report(
            self.blobs.get(earlier.blob) if earlier else "", dispatch.round, result
        )
        report = Document(file=dispatch.report_file, blob=self.blobs.put(text))
        books.note(f"file/{report.file}/{report.blob[5:17]}", Filed(document=report))
        return Reply(
            result=result.model_dump(mode="json", exclude={"report", "tests"}),
            head=collected.head,
            resume=obtained.resume,
            report=report,
            leftover=collected.leftover,
            rejection=collected.rejection,
            notices=tuple(collected.notices),
            unkept=unkept,
        )
