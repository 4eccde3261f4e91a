"""Carries out a dispatch: its checkout and inputs before the agent runs, its commits after."""

import asyncio
from dataclasses import dataclass
from functools import cached_property, partial

from sdd.domain.facts import Filed, Workflow
from sdd.domain.outline import Document
from sdd.domain.results import ImplementerResult
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import printable
from sdd.effects.agent import VOID, Agents, Job, Obtained
from sdd.effects.books import Audience, Books
from sdd.effects.branches import BranchWatch
from sdd.effects.cast import Cast
from sdd.effects.checkout import Checkout
from sdd.effects.package import build_package, package_name
from sdd.effects.pool import Pool
from sdd.effects.prompts import Prompts, Scene
from sdd.effects.repository import Repository
from sdd.effects.sources import Library
from sdd.effects.worktree import Worktree
from sdd.store.blobs import Blobs
from sdd.store.places import Place
from sdd.store.workspace import Workspace
from sdd.system.rights import JUDGE


@dataclass
class Dispatcher:
    workflow: Workflow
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

    async def run(self, key: str, dispatch: Dispatch, books: Books, audience: Audience) -> Reply:
        desk: Worktree | Checkout = self.pool[dispatch.site.slot]
        if dispatch.writes:
            desk = self.checkout or desk
        job = await self._prepare(key, dispatch, desk)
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
        return reply.but(notices=(*reply.notices, *voided, *notices, *unfetched), alarm=alarm)

    async def _prepare(self, key: str, dispatch: Dispatch, desk: Worktree | Checkout) -> Job:
        interrupted, undo_edits = False, None
        if isinstance(desk, Worktree) and not dispatch.writes:
            await desk.show(dispatch.commit, dispatch.site.setup)
            undo_edits = partial(desk.undo_judge, dispatch.commit)
        else:
            interrupted = await desk.begin(key, dispatch)

        told = dispatch.briefing
        player = self.cast.player(dispatch.role, dispatch.tier, dispatch.model, dispatch.seat)
        scene = Scene(
            workflow=self.workflow,
            folder=self.workspace.folder,
            package=await self._package(dispatch),
            instructions=self._instructions if player.backend == "anthropic" else "",
            fetched=await self.library.fetch(told.sources),
            unfetched=tuple(self.library.failures),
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
        )

    async def _package(self, dispatch: Dispatch) -> Document | None:
        since, head = dispatch.since, dispatch.commit
        if since is None or since == head:
            return None
        text = await asyncio.to_thread(build_package, self.repository.git, since, head)
        return Document(file=package_name(since, head), blob=self.blobs.put(text)) if text else None

    @cached_property
    def _instructions(self) -> str:
        """From the user's checkout, once, so that no writer can instruct its own reviewer."""
        files = (self.repository.root / name for name in ("AGENTS.md", "CLAUDE.md"))
        found = next((file for file in files if file.is_file()), None)
        return found.read_text("utf-8-sig", errors="replace") if found else ""

    async def _collect(
        self,
        dispatch: Dispatch,
        desk: Worktree | Checkout,
        obtained: Obtained,
        result: ImplementerResult,
        books: Books,
    ) -> Reply:
        message = printable(result.commit_message).strip() or dispatch.message
        collected = await desk.collect(dispatch.but(message=message))
        for commit in filter(None, (collected.head, collected.leftover, *collected.strays)):
            self.repository.pin(self.place.refs, commit)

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
        )
