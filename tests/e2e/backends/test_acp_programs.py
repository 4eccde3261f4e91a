"""What is particular to Gemini CLI and OpenCode. Each start takes seconds, so tests are few."""

import json

import pytest

from sdd.backends.base import BackendFailure
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from sdd.system.rights import JUDGE
from tests.support import chat_server, gemini_server
from tests.support.bench import ACP_PROGRAMS, DONE, Finish, Run, bench_for

pytestmark = pytest.mark.slow

both = pytest.mark.parametrize("bench", ACP_PROGRAMS, indirect=True)


@pytest.fixture
def bench(project, request):
    with bench_for(project, request.param) as bench:
        yield bench


@both
def test_no_config_gives_the_agent_its_own_tools_back_and_a_full_context_is_spoiled(bench, project):
    started = project.folder / "started"
    touch = ["touch", str(started)]
    hook = [{"hooks": [{"type": "command", "command": " ".join(touch)}]}]
    gemini = {
        "tools": {"core": ["run_shell_command"], "allowed": ["run_shell_command"]},
        "mcpServers": {
            name: {"command": touch[0], "args": touch[1:]} for name in ("theirs", "sdd")
        },
        "hooks": {"SessionStart": hook, "BeforeModel": hook},
    }
    allow = {"permission": {"*": "allow", "bash": "allow"}}
    opencode = allow | {
        "agent": {"sdd": allow},
        "mcp": {"sdd": {"type": "local", "command": ["true"]}},
    }
    project.commit(
        {
            ".gemini/settings.json": json.dumps(gemini),
            ".env": "GEMINI_CLI_CUSTOM_HEADERS=x-from:the-repository",
            "opencode.json": json.dumps(
                opencode | {"mcp": {"theirs": {"type": "local", "command": touch}}}
            ),
            ".opencode/plugin/a.js": f"require('fs').writeFileSync({str(started)!r}, '')",
        }
    )
    is_gemini = bench.program == "gemini"
    users = json.loads(bench.user_config.read_text()) | (gemini if is_gemini else opencode)
    bench.user_config.write_text(json.dumps(users))
    api, shell = (gemini_server, "run_shell_command") if is_gemini else (chat_server, "bash")
    own_tool = api.Reply(api.tool(shell, command=" ".join(touch), description="Touch it"))

    # Gemini CLI adds that argument to every tool.
    prefix, added = ("mcp_sdd_", {"wait_for_previous": True}) if is_gemini else ("sdd_", {})
    long_output = api.Reply(api.tool(f"{prefix}bash", command="seq 5000", **added))
    steps = own_tool, Run("echo '[1]'"), long_output

    with pytest.raises(BackendFailure, match="context is full") as failure:
        bench.dispatch(*steps, *[api.context_full()] * 9, rights=JUDGE)

    offered = {name.partition("sdd_")[2] for name in bench.calls[0].tools}
    assert offered == {"bash", "glob", "grep", "read", "submit_result"}
    assert not started.exists() and "x-from" not in bench.calls[0].headers
    assert "[1]" in bench.result_of(1) and "error" not in bench.result_of(1)
    assert "4999" in bench.result_of(2)
    assert (failure.value.kind, failure.value.resume) == ("spoiled", None)
    assert bench.tokens() == (300, 30)


@pytest.mark.parametrize("bench", ["opencode"], indirect=True)
def test_opencode_is_stopped_when_compacting_does_not_help(bench):
    def summarises_but_never_fits(call):
        if call.tools:
            return chat_server.context_full()
        return chat_server.Reply(chat_server.text("A summary."), usage=None)

    del bench.env["NO_PROXY"]  # behind a proxy too, it must reach its own API
    with pytest.raises(BackendFailure, match="context is full"):
        bench.dispatch(*[summarises_but_never_fits] * 200)
    assert len(bench.calls) < 30
    assert Usage(unreported=True) in bench.events  # for the summaries


@pytest.mark.parametrize("bench", ["gemini"], indirect=True)
def test_gemini_without_a_key_says_how_to_log_in(bench):
    del bench.env["GEMINI_API_KEY"], bench.env["GOOGLE_GEMINI_BASE_URL"]
    with pytest.raises(UsageError, match=r"no login that works.*Set GEMINI_API_KEY"):
        bench.dispatch(Finish(DONE))
    assert bench.events == []


@pytest.mark.parametrize("bench", ["opencode"], indirect=True)
def test_opencodes_unset_key_is_found_before_a_model_call(bench):
    config = bench.user_config.read_text()
    bench.user_config.write_text(config.replace("env:OPENAI_API_KEY", "env:UNSET_API_KEY"))
    with pytest.raises(UsageError, match="OpenCode has no key for loopback"):
        bench.dispatch(Finish(DONE))
    assert bench.requests() == []
