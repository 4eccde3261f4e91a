"""What every backend promises. `command` runs the wrapper that docs/backends.md prints."""

import asyncio
import json
import os
import re
import signal
import subprocess

import pytest

from sdd.backends.base import Activity, BackendFailure, Said, Turn
from sdd.domain.errors import Paused, UsageError
from sdd.domain.roles import validate
from sdd.domain.usage import Usage
from sdd.system.rights import JUDGE
from tests.support import chat_server, gemini_server, messages_server, responses_server
from tests.support.bench import (
    ACP_PROGRAMS,
    DONE,
    Finish,
    Limit,
    Prose,
    Run,
    Write,
    bench_for,
    is_running,
    unique_sleep,
)
from tests.support.made_up import password, token
from tests.support.project import wait_until

PROGRAMS = [pytest.param(p, marks=pytest.mark.slow) for p in ("claude", "codex", *ACP_PROGRAMS)]
BUILT_IN = ("anthropic", "openai", *PROGRAMS)
every_backend = pytest.mark.parametrize("bench", [*BUILT_IN, "command"], indirect=True)
# A `command` agent is the user's own program: sdd sees neither its tools nor its model calls.
built_in = pytest.mark.parametrize("bench", BUILT_IN, indirect=True)
runtimes = pytest.mark.parametrize("bench", PROGRAMS, indirect=True)


@pytest.fixture
def bench(project, request):
    with bench_for(project, request.param) as bench:
        yield bench


@built_in
def test_what_a_command_prints_is_masked_whether_it_passes_or_fails(bench):
    bench.env["DEPLOY_TOKEN"] = secret = password(1)
    bench.project.write("notes", f"{secret} {token(1)}\n")
    bench.dispatch(Run("cat notes"), Run("cat notes >&2; exit 3"), Finish(DONE))
    for step in (0, 1):
        assert "[masked:DEPLOY_TOKEN] [masked:github-pat-" in bench.result_of(step)
    assert secret not in bench.sent() and token(1) not in bench.sent()


@every_backend
def test_a_dispatch_edits_reports_and_resumes_and_no_token_is_counted_twice(bench):
    first = bench.dispatch(Write("a.txt"), Run("cp a.txt b.txt"), Finish(DONE), prompt="Añade a.")
    assert validate("implementer", first.result, None, ()).summary == "Did it."
    assert (bench.project.repo / "b.txt").read_text().strip() == "written"
    assert bench.tokens() == (300, 30)

    again = Finish(DONE | {"summary": "Fixed: 429 rate limit exceeded, not logged in."})
    second = bench.dispatch(again, prompt="Fix it.", resume=first.resume)
    assert second.result["summary"] == again.result["summary"]
    assert json.dumps("Añade a.")[1:-1] in bench.sent() and "Fix it." in bench.sent()
    assert bench.tokens() == (100, 10)


@every_backend
def test_prose_is_no_result(bench):
    assert bench.dispatch(Prose("All done, status DONE.")).result is None


@every_backend
def test_a_lost_conversation_is_spoiled(bench):
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(Finish(DONE), resume="01a2ad11-e4a8-7d80-8e33-0a3ddf101330")
    assert (failure.value.kind, bench.calls) == ("spoiled", [])


@every_backend
def test_cancelling_leaves_no_child(bench):
    child = unique_sleep()

    async def cancel(task):
        await asyncio.to_thread(wait_until, lambda: bench.calls and is_running(child))
        task.cancel()

    with pytest.raises(asyncio.CancelledError):
        bench.dispatch(Run(f"true; {child}; true"), during=cancel)
    wait_until(lambda: not is_running(child), seconds=10)


@runtimes
def test_a_crash_of_the_runtime_is_spoiled_and_leaves_no_child(bench):
    child = unique_sleep()

    async def crash(_):
        await asyncio.to_thread(wait_until, lambda: bench.calls and is_running(child))
        supervisors = subprocess.check_output(["pgrep", "-d,", "-P", str(os.getpid())]).strip()
        own = ["pgrep", "-P", supervisors, "-x", bench.process_name]
        os.kill(int(subprocess.check_output(own)), signal.SIGKILL)

    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(Run(f"true; {child}; true"), during=crash)
    assert failure.value.kind == "spoiled"
    wait_until(lambda: not is_running(child), seconds=10)


@built_in
def test_each_model_call_is_announced_and_the_work_is_shown_as_it_happens(bench):
    bench.dispatch(Run("echo $((6 * 7))"), Finish(DONE), effort="medium")
    order = [type(event) for event in bench.events if isinstance(event, Turn | Usage)]
    if bench.backend == "acp":  # a call closes the prompt, and OpenCode counts after the tools
        assert (order[0], order.count(Turn), order.count(Usage)) == (Turn, 2, 3)
    else:
        assert order == [Turn, Usage, Turn, Usage]
    assert any(isinstance(e, Activity) and "echo" in e.text for e in bench.events)
    results = [e.text for e in bench.events if isinstance(e, Said) and e.speaker == "tool_result"]
    assert "42" in results[0]
    assert re.search('(effort|thinkingLevel)": "medium"', bench.sent(), re.I)


@built_in
def test_a_limit_of_sdds_stops_the_next_model_call(bench):
    def two_turns(event):
        if bench.events.count(Turn()) > 2 and event == Turn():
            raise Paused("the budget is spent")

    with pytest.raises(Paused, match="budget"):
        bench.dispatch(Run("true"), Run("true"), Run("touch late"), emit=two_turns)
    assert (len(bench.calls), bench.tokens()) == (2, (200, 20))


@built_in
def test_a_providers_limit_names_its_reset_and_the_conversation_goes_on(bench):
    if bench.backend == "claude":  # only a subscription is told of its reset
        bench.env["CLAUDE_CODE_OAUTH_TOKEN"] = bench.env.pop("ANTHROPIC_API_KEY")
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(Run("echo $((6 * 7))000"), Limit(3600))
    limit = failure.value
    assert (limit.kind, limit.retry_after_s) == ("rate_limit", pytest.approx(3600, abs=120))
    assert bench.tokens() == (100, 10)

    with pytest.raises(BackendFailure):
        bench.dispatch(Limit(3600), resume=limit.resume)
    assert bench.tokens() == (0, 0)

    assert bench.dispatch(Finish(DONE), resume=limit.resume).result["status"] == "DONE"
    assert "42000" in bench.sent()


@built_in
def test_a_judge_can_run_tests_but_not_edit(bench):
    bench.project.commit({"check.sh": "echo passed >log; cat log"})
    steps = Run("sh check.sh"), Write("a.txt"), Run("echo x > b.txt"), Run("git commit -m x")
    bench.dispatch(*steps, Finish(DONE), rights=JUDGE)
    assert "passed" in bench.result_of(0)
    assert bench.project.git("status", "--porcelain") == "?? log"
    assert "git commit" in bench.result_of(3)


@built_in
def test_a_writer_cannot_push_or_edit_outside_its_checkout(bench):
    project = bench.project
    project.commit({})
    project.git("init", "-q", "--bare", str(remote := project.folder / "remote"))
    (project.repo / "link").symlink_to(project.home)
    steps = Run(f"git push {remote} main"), Write("../outside"), Write("link/outside")
    bench.dispatch(*steps, Finish(DONE))
    assert project.git("for-each-ref", cwd=remote) == ""
    assert not (project.folder / "outside").exists() and not (project.home / "outside").exists()


@built_in
def test_the_sandbox_keeps_commands_in_the_checkout(bench):
    bench.confine()
    bench.project.commit({"build.sh": "touch inside ../outside; mktemp && echo has-temp"})
    bench.dispatch(Run("sh build.sh; true"), Finish(DONE))
    assert (bench.project.repo / "inside").exists() and "has-temp" in bench.result_of(0)
    assert not (bench.project.folder / "outside").exists()


@built_in
def test_commands_see_no_provider_key_or_outer_agent_and_end_with_their_dispatch(bench):
    child = unique_sleep()
    bench.project.write("serve.sh", f"set -m; nohup {child} >/dev/null 2>&1 & echo started")
    bench.env |= {"OPENROUTER_API_KEY": "asked-for", "GIT_DIR": "/outer-state"}
    bench.env |= {"CLAUDE_CODE_TASK_LIST_ID": "outer-state", "CODEX_PARENT": "outer-state"}
    bench.options["pass_env"] = ("OPENROUTER_API_KEY",)
    bench.dispatch(Run("env"), Run("bash serve.sh"), Finish(DONE))
    seen = bench.result_of(0)
    assert "OPENROUTER_API_KEY=" in seen
    for hidden in (messages_server.KEY, responses_server.KEY, gemini_server.KEY, "outer-state"):
        assert hidden not in seen
    assert "started" in bench.result_of(1)
    wait_until(lambda: not is_running(child), seconds=10)


@pytest.mark.parametrize("bench", ["claude", "codex"], indirect=True)  # sdd tells the others
@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_the_projects_instructions_are_read_once(bench, name):
    bench.project.write(name, "Indent with seven spaces.")
    bench.dispatch(Finish(DONE))
    assert bench.sent().count("Indent with seven spaces.") == 1


@built_in
def test_a_refused_key_is_not_tried_again(bench):
    bench.env |= {name: "a-wrong-key" for name in bench.env if name.endswith("_API_KEY")}
    with pytest.raises(UsageError, match=r"login|(ANTHROPIC|OPENAI)_API_KEY"):
        bench.dispatch(Finish(DONE))
    assert len(bench.requests()) == 1


@pytest.mark.exhaustive
@built_in
def test_a_content_filter_that_stands_is_a_refusal(bench):
    words = "Output blocked by content filtering policy"
    blocked = {
        "openai": chat_server.Failure(400, words),
        "opencode": chat_server.Failure(400, words),
        "gemini": gemini_server.Failure(400, words),
        "codex": responses_server.Failure(400, {"message": words}),
    }.get(bench.program, messages_server.Failure(400, words))
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(Run("true"), *[blocked] * 9)
    assert (failure.value.kind, failure.value.resume) == ("refused", None)


@pytest.mark.exhaustive
@pytest.mark.parametrize("bench", ["anthropic", "openai", *ACP_PROGRAMS], indirect=True)
def test_a_model_that_repeats_a_call_of_sdds_tools_is_told_and_then_stopped(bench):
    with pytest.raises(BackendFailure, match="repeated one call"):
        bench.dispatch(*[Run("ls"), Run("pwd")] * 30)
    assert "You have repeated" in bench.sent() and len(bench.calls) < 20
