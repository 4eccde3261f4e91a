"""Restore, run and finish. Each is a process of its own, and returns its exit code."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from sdd.api import commands
from sdd.app.records.find import NoSuchRun, find_run
from sdd.domain.errors import Paused, UsageError
from sdd.git.repository import Repository
from sdd.integrations.action import credentials, runner
from sdd.integrations.action.saved_run import SavedRun
from sdd.store.finish_record import last_published
from sdd.views.run_result import RunResult

_SDD = (sys.executable, "-I", "-X", "utf8", "-m", "sdd")
_INTERRUPTED = 130
_BOT = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (
        ("NAME", "github-actions[bot]"),
        ("EMAIL", "41898282+github-actions[bot]@users.noreply.github.com"),
    )
}


def restore(repository: Repository, plan: Path) -> int:
    """Also refuses, before anything is spent, a job that could not keep or publish its work."""
    for program in ("gh", "gpg"):
        if not shutil.which(program):
            raise UsageError(f"this action needs `{program}`, which is not on PATH; install it")
    credentials.require_secrets_out_of_reach(repository.git)
    saved = SavedRun(repository, plan, runner.required_input("passphrase"))
    with credentials.signed_in(repository.git, credentials.lasting_token()):
        is_saved = saved.restore()
    print(f"Restored the run from {saved.ref}." if is_saved else f"No run is in {saved.ref} yet.")
    return 0


def run(repository: Repository, plan: Path) -> int:
    """A pause is no failure."""
    budget, minutes = runner.required_input("budget"), runner.required_input("minutes")
    if not (minutes.isdecimal() and 0 < int(minutes) < 100_000):
        raise UsageError(f"the input `minutes` takes a whole number, such as 330, not {minutes!r}")
    # On these events the checkout may be a stranger's.
    if not os.environ.get("GITHUB_EVENT_NAME", "").startswith("pull_request"):
        commands.trust()
    if answer := runner.optional_input("answer"):
        _answer(plan, answer)
    env = _identity(repository) | credentials.environment_for_the_run() | {"SDD_SANDBOX": "on"}
    code = _sdd("run", f"--budget={budget}", "--", str(plan), env=env, seconds=int(minutes) * 60)
    return 0 if code in (Paused.exit_code, _INTERRUPTED) else code


def finish(repository: Repository, plan: Path) -> int:
    if not (result := _status(plan)):
        return 0  # it was refused, and the step before has said why
    saved, code = SavedRun(repository, plan, runner.required_input("passphrase")), 0
    with credentials.signed_in(repository.git, credentials.lasting_token()):
        saved.save()  # first, so that nothing below can lose what was paid for
        if result.state in ("complete", "failed") and result.taken != "published":
            code = _publish(repository, plan, as_draft=result.state == "failed")
            saved.save()
        published = last_published(find_run(repository, plan))
        runner.add_summary(commands.report(plan, output="-").text)
    url = published.url if published else ""
    runner.set_outputs({"state": result.state, "cost-usd": result.cost_usd, "pull-request": url})
    for question in result.questions:
        runner.annotate("warning", f"Give the next job an `answer` to this: {question.text}")
    if result.exit_code == Paused.exit_code and not result.questions:
        why = result.paused_because or "it was stopped"
        runner.annotate("warning", f"The run is saved, and the next job resumes it: {why}")
    if url:
        runner.annotate("notice", f"Pull request: {url}")
    return code


def _answer(plan: Path, text: str) -> None:
    # Re-running a job repeats its inputs, and by then the run may be at another question.
    if os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1":
        runner.annotate("warning", "`answer` is ignored when a job is re-run; start a new one")
    elif (result := _status(plan)) and result.questions:
        commands.answer(plan, text)
    else:
        runner.annotate("warning", "`answer` is ignored, because the run has no open question")


def _publish(repository: Repository, plan: Path, as_draft: bool) -> int:
    git, token = repository.git, runner.required_input("token")
    options = ["--remote=origin", *(["--force"] if as_draft else [])]
    if title := runner.optional_input("title"):
        options.append(f"--title={title}")
    # A job's token reaches only its own repository, so on a fork the pull request stays there.
    is_chosen = git.maybe("config", "--get-regexp", r"^remote\..*\.gh-resolved$")
    if credentials.is_from_an_app(token) and not is_chosen:
        git("config", "remote.origin.gh-resolved", "base")
    with credentials.signed_in(git, token):
        # Ticking the plan would run the branch's setup and hooks, in a step that holds the token.
        env = _identity(repository) | dict(os.environ) | {"SDD_TICK_PLAN": "false"}
        code = _sdd("finish", "--pr", *options, "--", str(plan), env=env)
    if code and token != credentials.lasting_token():
        runner.annotate(
            "warning",
            "An App's token lasts an hour. If it has expired, start another job: the run is saved, "
            "so that one opens the pull request and pays nothing.",
        )
    return code


def _status(plan: Path) -> RunResult | None:
    try:
        return commands.status(plan)
    except NoSuchRun:
        return None


def _identity(repository: Repository) -> dict[str, str]:
    return {} if repository.git.maybe("config", "user.email") else _BOT


def _sdd(*arguments: str, env: Mapping[str, str], seconds: float | None = None) -> int:
    """Runs sdd, and has it stop in good order when its time is up or the job is cancelled."""
    with (
        runner.output_as_text(),
        subprocess.Popen(
            (*_SDD, *arguments), env=env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
        ) as process,
    ):
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: process.terminate())
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.terminate()
            return process.wait()
