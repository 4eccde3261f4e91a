"""`sdd doctor --checks`: tries setup, services, checks and hooks in a copy, with no model."""

import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

import psutil

from sdd.app.caller import Caller
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.facts import Started
from sdd.domain.findings import failing
from sdd.domain.frozen import Commit
from sdd.domain.services import TRIAL
from sdd.domain.steps import CheckoutSlot, RunChecks
from sdd.effects.checkouts.pool import Pool, pool_folder, remove_pool
from sdd.effects.checks.baseline import AGAIN, BaselineVerifier
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.reporting import NoProgress
from sdd.effects.shell import Shell
from sdd.git.repository import Repository
from sdd.git.snapshot import snapshot
from sdd.store.blobs import Blobs
from sdd.system import folders, serve

Row: TypeAlias = tuple[str, Literal["ok", "warning", "problem"], str]
"""What was tried, how it went, and the details."""
_RED = "no run is accepted until it passes, unless you give --no-require-green"
_ALLOWED = "it gates only once it has passed"
_GET_FRONT_PAGE = """
import http.client, os
connection = http.client.HTTPConnection(os.environ["SDD_URL"].removeprefix("http://"), timeout=30)
connection.request("GET", "/")
raise SystemExit(connection.getresponse().status >= 500)
"""
_FRONT_PAGE = shlex.join(("sdd", "serve", "--", serve.PYTHON, "-IS", "-c", _GET_FRONT_PAGE))
_BROKEN_PAGE = "it starts, but / gives an error; have the command prepare its database first"


@contextmanager
def trial_pool(
    repository: Repository, config: Config, started: Started | None = None
) -> Iterator[Pool]:
    """Copies that no run uses. Also removes those of a command that was killed."""
    paths = repository.index.named(f"trial@{os.getpid()}@{threading.get_native_id()}")
    for other in pool_folder(repository, paths).parent.glob("trial@[0-9]*@*"):
        if not psutil.pid_exists(int(other.name.split("@")[1])):
            folders.remove(other)
    try:
        yield Pool(repository, paths, config, Shell.for_run(config), started)
    finally:
        remove_pool(repository, paths)


def failing_commands(caller: Caller, config: Config) -> dict[str, str]:
    """The config's commands that fail in a copy of the checkout as it is, and how."""

    async def failures(pool: Pool) -> dict[str, str]:
        repository = caller.repository
        runner = CheckRunner(repository.git, pool, Blobs(pool.folder / "blobs"))
        slot, commit = CheckoutSlot(setup=config.setup), await snapshot(repository.root)
        step = RunChecks(commit=commit, commands=config.checks, slot=slot, exact=True)
        found = dict.fromkeys(failing((await runner.run(step, NoProgress())).runs), "it fails now")
        if pool.services and found.keys().isdisjoint(config.setup):
            done = await pool.workbench(0).run(_FRONT_PAGE, commit, None, config.setup)
            why = _BROKEN_PAGE if done.code == 1 else "it does not get ready"
            found |= {service.command: why for service in pool.services if done.code != 0}
        return found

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

    if config.services:
        # As a probe runs them: with no network.
        done = await pool.workbench(0).run(TRIAL, commit, None, config.setup)
        if done.code == 0:
            rows.append(("services", "ok", ", ".join(config.services)))
        else:
            rows.append(("services", "warning", done.output.strip().replace("sdd: ", "")))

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
