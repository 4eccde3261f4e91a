"""Makes and records the commits of `sdd finish`, in a private repository."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from sdd.app.records.archiving import clear_pool
from sdd.config.settings import Config
from sdd.domain.commit_style import CommitStyle
from sdd.domain.errors import Declined
from sdd.domain.facts import Squashed, Ticked
from sdd.domain.frozen import Commit, digest
from sdd.effects.checkouts.own_commits import commit_exactly
from sdd.effects.checkouts.pool import Pool
from sdd.effects.shell import Shell
from sdd.git.repository import Repository
from sdd.store.run import LockedRun


class FinishCommits:
    def __init__(self, repository: Repository, run: LockedRun, config: Config) -> None:
        self.repository, self.run, self.config = repository, run, config
        self.setup = config.setup or run.state.checks.setup
        self._made: dict[str, Commit] = {}
        """By the ref that will name it once it is recorded."""

    @cached_property
    def style(self) -> CommitStyle:
        base = self.run.state.started.base
        return self.repository.commit_style(self.config.commit_template, base)

    @cached_property
    def pool(self) -> Pool:
        shell, started = Shell.for_run(self.config), self.run.state.started
        pool = Pool(self.repository, self.run.paths, self.config, shell, started)
        pool.offer_services(self.run.state.checks.services)
        return pool

    @contextmanager
    def fresh_pool(self) -> Iterator[None]:
        clear_pool(self.repository, self.run)
        try:
            yield
        finally:
            clear_pool(self.repository, self.run)

    async def make(self, tree: str, parents: Sequence[Commit], message: str) -> Commit:
        """Reuses the same commit of an earlier finish, so that a repeat pushes nothing new."""
        ref = f"{self.run.paths.refs}/finish/{digest(tree, parents, message, self._signs)}"
        commit = self.repository.git.commit_of(ref)
        if not commit:
            commit, trouble = await commit_exactly(self.pool[0], tree, parents, message, self.setup)
        if not commit:
            raise Declined(
                f'"{message.splitlines()[0]}" could not be committed. Nothing was changed. If the '
                f"message was refused, use --title or set `commit_template`.\n{trouble}"
            )
        self._made[ref] = commit
        return commit

    @cached_property
    def _signs(self) -> bool:
        return self.pool.shared.origin.signs

    def record(self, *facts: Squashed | Ticked | None) -> None:
        """Call it before a branch gets the commits, so that a repeat knows them as sdd's own."""
        for ref, commit in self._made.items():
            self.repository.git("update-ref", ref, commit)
        for fact in filter(None, facts):
            self.run.note(f"rewritten/{digest(fact.model_dump(mode='json'))}", fact)
