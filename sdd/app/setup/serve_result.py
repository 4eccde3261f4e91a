"""`sdd serve PLAN`: starts the services of a run's result, in a copy that the run never uses."""

from collections.abc import Sequence
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.records.find import find_run
from sdd.app.session.resume import with_kept_settings
from sdd.app.setup.doctor_checks import trial_pool
from sdd.domain.errors import UsageError
from sdd.system.serve import NO_SERVICES


def serve_result(caller: Caller, plan: Path, command: Sequence[str]) -> int:
    """Of a live run, the work that has landed. `command` runs in the copy and the sandbox too."""
    run = find_run(caller.repository, plan, caller.warn)
    state, config = run.state, with_kept_settings(caller.config(), run)
    attempts = state.attempts()
    latest = attempts[-1].loop.head if attempts else state.tip
    commit = state.finished.head if state.finished else latest
    if not caller.repository.git.commit_of(commit):
        raise UsageError(f"the result of {plan}, {commit[:7]}, is not in this repository")

    with trial_pool(caller.repository, config, state.started) as pool:
        pool.offer_services(state.checks.services)
        if not pool.services:
            raise UsageError(NO_SERVICES)

        async def serve() -> int:
            copy = pool[0]
            await copy.show(commit, config.setup or state.checks.setup)
            if failure := copy.installed_files.failure:
                raise UsageError(str(failure))
            return await copy.run_for_user(["sdd", "serve", "--", *command])

        caller.warn(f"preparing a copy of {run.paths.name} at {commit[:7]}")
        return caller.run(serve())
