"""`sdd doctor --checks`: tries setup, checks and hooks in a private copy of HEAD, with no model."""

import asyncio
import os
from typing import Literal, TypeAlias

from sdd.domain.errors import UsageError
from sdd.domain.model import Commit
from sdd.domain.roles import RUN_ROLES
from sdd.domain.steps import RunChecks, Site
from sdd.effects.books import Silence
from sdd.effects.cast import Cast
from sdd.effects.checkouts.pool import Pool, remove_worktrees
from sdd.effects.checks.baseline import AGAIN, Baseline
from sdd.effects.checks.runner import Checker
from sdd.effects.config import Config
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.store.blobs import Blobs

Row: TypeAlias = tuple[str, Literal["ok", "warning", "problem"], str]
"""What was tried, how it went, and the details."""


def rehearse(repository: Repository, config: Config) -> list[Row]:
    place = repository.places.named(f"doctor-{os.getpid()}")
    pool = Pool(repository, place, config, Shell(config, Cast(config, RUN_ROLES).find_sandbox()))
    try:
        return asyncio.run(_rehearse(pool, repository.resolve("HEAD"), config))
    finally:
        remove_worktrees(repository, place)


async def _rehearse(pool: Pool, commit: Commit, config: Config) -> list[Row]:
    checker = Checker(pool.shared.repository.git, pool, Blobs(pool.folder / "blobs"))
    step = RunChecks(commit=commit, commands=(), site=Site(setup=config.setup), exact=True)
    try:
        await checker.run(step.but(needs_setup=True), Silence())
    except UsageError as error:
        return [_problem("setup", error)]
    rows: list[Row] = [("setup", "ok", "; ".join(config.setup) or "none is declared")]

    for command in config.checks:
        try:
            checked = await checker.run(step.but(commands=(command,), baseline="final"), Silence())
        except UsageError as error:
            rows.append(_problem("check", error))
            continue
        if (run := checked.runs[-1]).passed:
            rows.append(("check", "ok", command))
        else:
            said = f"`{command}` {run.outcome}, and fails in your checkout too"
            rows.append(("check", "warning", f"{said}; it gates only once it has passed"))
    if not config.checks:
        rows.append(("check", "warning", "none is in the config; try one with --check CMD"))

    try:
        hooks = await Baseline(pool[0], pool.shared).verify_hooks(commit, config.setup)
    except UsageError as error:
        return [*rows, _problem("hooks", error)]
    for name, done in hooks.items():
        said = f"{name} fails here and in your checkout: {done.output.strip()[-500:]}"
        rows.append(("hook", "ok", name) if done.code == 0 else ("hook", "warning", said))
    return rows


def _problem(name: str, error: UsageError) -> Row:
    return name, "problem", str(error).removesuffix(AGAIN).strip()
