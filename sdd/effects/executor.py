"""Executes any step on this machine. Every engine uses it."""

from functools import cache, partial
from typing import assert_never

from sdd.domain import steps
from sdd.domain.facts import CommandsTimed, DocumentSaved, Started
from sdd.domain.frozen import Frozen
from sdd.domain.plan_snapshot import Document
from sdd.effects.agents.dispatcher import Dispatcher
from sdd.effects.agents.model_check import ModelCheck
from sdd.effects.agents.research_sources import SourceFetcher
from sdd.effects.agents.runner import AgentRunner
from sdd.effects.checkouts.own_commits import merge_commit
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checks.old_tests import OldTestRunner
from sdd.effects.checks.prover import Prover
from sdd.effects.checks.reproduction import Reproducer
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.checks.side_by_side import SideBySide
from sdd.effects.plan_snapshots import apply_reading
from sdd.effects.reporting import Progress, Recorder
from sdd.effects.runtime import Runtime
from sdd.effects.shell import Shell
from sdd.effects.timing import collecting_times
from sdd.git.branches import BranchWatch, RunBranch
from sdd.git.repository import Repository
from sdd.store.blobs import Blobs
from sdd.store.paths import RunPaths
from sdd.store.workspace import Workspace


class Executor:
    def __init__(
        self,
        runtime: Runtime,
        repository: Repository,
        paths: RunPaths,
        started: Started,
        branch: RunBranch | None,
    ) -> None:
        config = runtime.config
        self._runtime, self._repository, self._paths = runtime, repository, paths
        self._branch, self._blobs = branch, Blobs(paths.folder / "blobs")
        shell = Shell(config, runtime.sandbox)
        self.pool = Pool(repository, paths, config, shell, started)
        self.pool.follow_move()
        self.check_runner = CheckRunner(repository.git, self.pool, self._blobs)
        self._prover = Prover(repository.git, self.check_runner, self._blobs, config.test_paths)
        self._old_tests = OldTestRunner(repository.git, self.check_runner, config.test_paths)
        self._side_by_side = SideBySide(
            repository.git,
            self.pool,
            self.check_runner,
            self._prover,
            self._old_tests,
            config.checks_at_once,
        )
        self._reproducer = Reproducer(
            repository.git, self.pool, shell, self._blobs, self.check_runner.turns
        )
        self.sources = SourceFetcher(self.pool.folder / "sources")
        self._watch = BranchWatch(repository, paths, branch, started.branch)
        # Read on first use, because a worker may not have fetched the base yet.
        self._commit_style = cache(
            partial(repository.commit_style, config.commit_template, started.base)
        )
        self._dispatcher = Dispatcher(
            started=started,
            repository=repository,
            paths=paths,
            blobs=self._blobs,
            workspace=Workspace(paths.workspace, self._blobs),
            pool=self.pool,
            router=runtime.router,
            prompts=runtime.prompts,
            agents=AgentRunner(
                runtime.backends,
                config,
                self._blobs,
                paths.folder,
                runtime.before_dispatch,
                ModelCheck(runtime.backends, runtime.router, config),
            ),
            watch=self._watch,
            sources=self.sources,
            commit_style=self._commit_style,
            side_by_side=self._side_by_side,
        )

    async def close(self) -> None:
        self.sources.discard()
        # The cache may be wiped before the next process can save what is in it.
        await self.pool.save_unfinished()
        self._watch.close()

    async def execute(
        self, key: str, step: steps.AnyStep, recorder: Recorder, progress: Progress
    ) -> Frozen:
        if slot := getattr(step, "slot", None):
            self.pool.offer_services(slot.services)
        with collecting_times() as times:
            result = await self._execute(key, step, recorder, progress)
        if times:
            tasks = (task,) if (task := getattr(step, "task", None)) else ()
            timed = CommandsTimed(tasks=tasks, times=tuple(times))
            recorder.note(f"{key}/timed-{times[0].began_at * 1000:.0f}", timed)
        return result

    async def _execute(
        self, key: str, step: steps.AnyStep, recorder: Recorder, progress: Progress
    ) -> Frozen:
        match step:
            case steps.Dispatch():
                return await self._dispatcher.run(key, step, recorder, progress)
            case steps.RunChecks():
                await self._side_by_side.run(step, progress)
                return await self.check_runner.run(step, progress)
            case steps.ProveTests():
                return await self._prover.run(step, progress)
            case steps.RunOldTests():
                return await self._old_tests.run(step, progress)
            case steps.Reproduce():
                return await self._reproducer.run(step, progress)
            case steps.ApplyReading():
                return apply_reading(step, self._blobs)
            case steps.WriteBrief():
                text = self._runtime.prompts.brief(step, self._blobs.get)
                names = [f"task-{task.id}-brief.md" for task in step.tasks]
                return self._save_document(text, names, recorder)
            case steps.WriteRequestBrief():
                text = self._runtime.prompts.request_brief(step.request, step.constraints)
                return self._save_document(text, [step.file], recorder)
            case steps.SaveDocument():
                return self._save_document(step.text, [step.file], recorder)
            case steps.Merge():
                private, setup = self.pool[step.slot.number], step.slot.setup
                message = self._commit_style().apply("chore", step.message)
                commit, trouble = await merge_commit(private, step.tip, step.head, message, setup)
                if commit:
                    self._repository.pin(self._paths.refs, commit)
                return steps.MergeResult(commit=commit, trouble=trouble)
            case steps.AdvanceBranch():
                notices = self._branch.advance() if self._branch else ()
                return steps.AdvanceResult(notices=tuple(notices))
            case _:
                assert_never(step)

    def _save_document(self, text: str, names: list[str], recorder: Recorder) -> Document:
        blob = self._blobs.put(text)
        for name in names:
            recorder.note(
                f"file/{name}/{blob[5:17]}", DocumentSaved(document=Document(file=name, blob=blob))
            )
        return Document(file=names[0], blob=blob)
