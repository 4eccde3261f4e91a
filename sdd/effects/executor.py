"""Carries out any step, on this machine. Every engine ends up here."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from sdd.backends.base import Backend
from sdd.backends.table import BackendName
from sdd.domain import steps
from sdd.domain.facts import Filed, Notice, Started
from sdd.domain.findings import Proof
from sdd.domain.model import Frozen, digest
from sdd.domain.outline import Document
from sdd.domain.roles import Role
from sdd.effects.agent import Agents
from sdd.effects.books import Audience, Books
from sdd.effects.branches import BranchWatch, RunBranch
from sdd.effects.cast import Cast
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.rule_files import TEMPLATES, RuleFiles
from sdd.effects.checkouts.user import Checkout
from sdd.effects.checks.runner import Checker
from sdd.effects.config import Config
from sdd.effects.dispatcher import Dispatcher
from sdd.effects.prompts import Prompts
from sdd.effects.proof import SplitChange
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.effects.sources import Library
from sdd.store.blobs import Blobs
from sdd.store.places import Place
from sdd.store.workspace import Workspace
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Equipment:
    """All that can be found wanting before anything is created or spent."""

    config: Config
    cast: Cast
    sandbox: Sandbox
    backends: dict[BackendName, Backend]
    prompts: Prompts

    @classmethod
    def gather(cls, config: Config, roles: Iterable[Role], root: Path, state: Path) -> "Equipment":
        prompts = Prompts(root, RuleFiles(root).users_version(root / TEMPLATES))
        cast = Cast(config, roles)
        prompts.require_sound_overrides()
        sandbox = cast.find_sandbox()
        return cls(config, cast, sandbox, cast.load(state, sandbox), prompts)


class Executor:
    def __init__(
        self,
        equipment: Equipment,
        repository: Repository,
        place: Place,
        started: Started,
        branch: RunBranch | None,
    ) -> None:
        config = equipment.config
        self._equipment, self._repository, self._place = equipment, repository, place
        self._branch, self._blobs = branch, Blobs(place.folder / "blobs")
        shell = Shell(config, equipment.sandbox)
        self.pool = Pool(repository, place, config, shell, started)
        self.pool.follow_move()
        self._checkout = Checkout(self.pool, place, started) if started.in_place else None
        self.checker = Checker(repository.git, self.pool, self._blobs)
        self.library = Library(self.pool.folder / "sources")
        self._watch = BranchWatch(repository, place, branch, started.branch)
        self._dispatcher = Dispatcher(
            started=started,
            repository=repository,
            place=place,
            blobs=self._blobs,
            workspace=Workspace(place.workspace, self._blobs),
            pool=self.pool,
            checkout=self._checkout,
            cast=equipment.cast,
            prompts=equipment.prompts,
            agents=Agents(equipment.backends, config, self._blobs, place.folder),
            watch=self._watch,
            library=self.library,
        )

    async def start(self, books: Books) -> None:
        """Deals with what a killed process left."""
        await self.pool.salvage()
        for text in await self._checkout.recover() if self._checkout else ():
            books.note(
                f"recovered-{len(books.state.meters.attempts)}/{digest(text)}", Notice(text=text)
            )

    async def close(self) -> None:
        self.library.discard()
        # The cache may be wiped before the next process can save what is in it.
        await self.pool.salvage()
        self._watch.close()

    async def carry_out(
        self, key: str, step: steps.AnyStep, books: Books, audience: Audience
    ) -> Frozen:
        match step:
            case steps.Dispatch():
                return await self._dispatcher.run(key, step, books, audience)
            case steps.RunChecks():
                return await self.checker.run(step, audience)
            case steps.ProveTests():
                return await self._prove(step, audience)
            case steps.WriteBrief():
                plan = self._blobs.get(step.plan.blob)
                text = self._equipment.prompts.brief(plan, step.cards, step.constraints)
                names = [f"task-{card.id}-brief.md" for card in step.cards]
                return self._file(text, names, books)
            case steps.Keep():
                return self._file(step.text, [step.file], books)
            case steps.Merge():
                private, setup = self.pool[step.site.slot], step.site.setup
                commit, trouble = await private.merge(step.tip, step.head, step.message, setup)
                if commit:
                    self._repository.pin(self._place.refs, commit)
                return steps.Merged(commit=commit, trouble=trouble)
            case steps.Advance():  # in place, the commits were made on the branch itself
                notices = self._branch.advance(step.commit) if self._branch else ()
                return steps.Advanced(notices=tuple(notices))
            case _:
                assert_never(step)

    def _file(self, text: str, names: list[str], books: Books) -> Document:
        blob = self._blobs.put(text)
        for name in names:
            books.note(f"file/{name}/{blob[5:17]}", Filed(document=Document(file=name, blob=blob)))
        return Document(file=names[0], blob=blob)

    async def _prove(self, step: steps.ProveTests, audience: Audience) -> Proof:
        patterns = self._equipment.config.test_paths
        change = SplitChange(self._repository.git, step.base, step.head, patterns)
        deleted, skipped = change.weakened()
        proof = Proof(deleted=deleted, skipped=skipped)
        if not (step.commands and change.has_tests_and_code):
            return proof
        checks = steps.RunChecks(
            commit=change.tests_alone(), commands=step.commands, site=step.site, task=step.task
        )
        runs = (await self.checker.run(checks, audience)).runs
        return proof.but(runs=tuple(run for run in runs if run.command in step.commands))
