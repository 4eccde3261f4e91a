"""Keeps a resumed run's checks and settings."""

from sdd.app.caller import Warn, ignore
from sdd.config.loading import COMMAND_LINE
from sdd.config.settings import Config
from sdd.domain.facts import Configured
from sdd.domain.state import State
from sdd.store.run import LockedRun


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
