"""Keeps a resumed run's checks and settings, and checks that its checkout is as it was left."""

import asyncio
from collections.abc import Iterable

from sdd.app.caller import Warn, ignore
from sdd.config.loading import COMMAND_LINE
from sdd.config.rule_files import ended_at
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.facts import Configured
from sdd.domain.state import State
from sdd.domain.text import some_of
from sdd.effects.checkouts.in_place.user_files import excluded_paths
from sdd.git.repository import Repository
from sdd.git.status import WorkingTree
from sdd.store.run import LockedRun, Run

_LAST_WRITES_NS = 1e9
"""An agent goes on writing for a moment after sdd is killed."""


def with_earlier_checks(config: Config, state: State) -> Config:
    """A forgotten --check would otherwise close the finding that it had raised."""
    had, source = state.configured, next(reversed(config.checks_by_source), None)
    if source == COMMAND_LINE:
        return config
    if had.checks_by_source is None:  # a new run, or one that cannot say where its checks came from
        checks = tuple(dict.fromkeys(had.checks + config.checks))
    else:
        is_news = source is not None and had.checks_by_source.get(source) != config.checks
        checks = config.checks if is_news else had.checks
    return config.model_copy(update={"checks": checks})


def note_settings(run: LockedRun, config: Config, warn: Warn = ignore) -> None:
    before, now = run.state.configured, Configured.model_validate(config, from_attributes=True)
    lasting = {name: said for name, said in config.checks_by_source.items() if name != COMMAND_LINE}
    now = now.replace(checks_by_source=lasting)
    if before.budget is not None and now.budget is None:
        warn(f"this run had a budget of ${before.budget:,.2f}, and now goes on without one")
    if before.max_tier != now.max_tier and "max_tier" not in config.model_fields_set:
        warn(f"this run had --max-tier {before.max_tier}, and now goes on without it")
    if now != before:
        run.note(f"configured-{len(run.entries)}", now)


def _changed_since_dispatch(repository: Repository, run: Run, paths: Iterable[str]) -> list[str]:
    cutoff = ended_at(run.paths.folder) + _LAST_WRITES_NS
    files = (path for path in paths if (repository.root / path).exists())
    return [path for path in files if (repository.root / path).stat().st_ctime_ns > cutoff]


def require_checkout_as_left(repository: Repository, run: Run, warn: Warn = ignore) -> None:
    """In place, whatever is in the checkout becomes the next implementer's work."""
    branch = run.state.started.branch
    if repository.current_branch() != branch:
        raise UsageError(f"this run works in place on {branch or 'HEAD'}; switch back to it")
    reply, cut_short = run.last_write()
    left_at = reply.head if reply else run.state.tip
    status = asyncio.run(WorkingTree(repository.root, excluded_paths(run.paths)).status())
    if not (status.head and repository.git.is_ancestor(left_at, status.head)):
        raise UsageError(
            f"{branch or 'HEAD'} no longer holds {left_at[:7]}, where this run left it. Put your "
            f"commits on another branch, then run `git reset --keep {left_at[:7]}` and this again."
        )
    if not (changes := (*status.changed, *status.untracked)):
        return
    if not (cut_short or (reply and reply.leftover)):
        raise UsageError(f"--in-place needs a clean checkout; commit or stash {some_of(changes)}")
    if cut_short and (later := tuple(_changed_since_dispatch(repository, run, changes))):
        raise UsageError(
            f"{some_of(later)} changed after this run stopped, and would be taken for its "
            "implementer's work; commit or stash that first"
        )
    warn(f"these changes are taken for the last implementer's work: {some_of(changes)}")
