"""`sdd doctor --checks`: tries setup, checks and hooks in a private copy of HEAD, with no model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from sdd.app.caller import Caller
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.findings import failing
from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckoutSlot, RunChecks
from sdd.effects.checkouts.pool import Pool, remove_pool
from sdd.effects.checks.baseline import AGAIN, BaselineVerifier
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.reporting import NoProgress
from sdd.effects.shell import Shell
from sdd.git.repository import Repository
from sdd.git.snapshot import snapshot
from sdd.store.blobs import Blobs

Row: TypeAlias = tuple[str, Literal["ok", "warning", "problem"], str]
"""What was tried, how it went, and the details."""
_RED = "no run is accepted until it passes, unless you give --no-require-green"
_ALLOWED = "it gates only once it has passed"


@contextmanager
def trial_pool(repository: Repository, config: Config) -> Iterator[Pool]:
    paths = repository.index.named(f"doctor-{threading.get_native_id()}")
    try:
        yield Pool(repository, paths, config, Shell.for_run(config))
    finally:
        remove_pool(repository, paths)


def failing_commands(caller: Caller, config: Config) -> list[str]:
    """Those of the config's setup and checks that fail in a copy of the checkout as it is."""

    async def failures(pool: Pool) -> list[str]:
        repository = caller.repository
        runner = CheckRunner(repository.git, pool, Blobs(pool.folder / "blobs"))
        slot, commit = CheckoutSlot(setup=config.setup), await snapshot(repository.root)
        step = RunChecks(commit=commit, commands=config.checks, slot=slot, exact=True)
        return list(failing((await runner.run(step, NoProgress())).runs))

    with trial_pool(caller.repository, config) as pool:
        return caller.run(failures(pool))


def try_checks(caller: Caller, config: Config) -> list[Row]:
    with trial_pool(caller.repository, config) as pool:
        return caller.run(_try_in_pool(pool, caller.repository.resolve("HEAD"), config))


async def _try_in_pool(pool: Pool, commit: Commit, config: Config) -> list[Row]:
    runner = CheckRunner(pool.shared.repository.git, pool, Blobs(pool.folder / "blobs"))
    step = RunChecks(commit=commit, commands=(), slot=CheckoutSlot(setup=config.setup), exact=True)
    try:
        await runner.run(step.replace(needs_setup=True), NoProgress())
    except UsageError as error:
        return [_problem("setup", error)]
    rows: list[Row] = [("setup", "ok", "; ".join(config.setup) or "none is declared")]

    for command in config.checks:
        try:
            checked = await runner.run(
                step.replace(commands=(command,), baseline="final"), NoProgress()
            )
        except UsageError as error:
            rows.append(_problem("check", error))
            continue
        if (run := checked.runs[-1]).passed:
            rows.append(("check", "ok", command))
        else:
            said = f"`{command}` {run.outcome}, and fails in your checkout too"
            rows.append(
                ("check", "warning", f"{said}; {_RED if config.require_green else _ALLOWED}")
            )
    if not config.checks:
        rows.append(("check", "warning", "none is in the config; try one with --check CMD"))

    try:
        hooks = await BaselineVerifier(pool[0], pool.shared).verify_hooks(commit, config.setup)
    except UsageError as error:
        return [*rows, _problem("hooks", error)]
    for name, done in hooks.items():
        said = f"{name} fails here and in your checkout: {done.output.strip()[-500:]}"
        rows.append(("hook", "ok", name) if done.code == 0 else ("hook", "warning", said))
    return rows


def _problem(name: str, error: UsageError) -> Row:
    return name, "problem", str(error).removesuffix(AGAIN).strip()
