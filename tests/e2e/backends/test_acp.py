"""The `acp` backend with an agent that has no preset, and with programs that are no agent."""

import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

pytest.importorskip("acp", reason="it comes with the acp extra")

from acp import schema

from sdd.backends.acp import session
from sdd.backends.acp.agent import ProviderError
from sdd.backends.acp.failures import failure_of
from sdd.backends.acp.gemini import Gemini
from sdd.backends.acp.presets import preset_of
from sdd.backends.acp.tool_server import ToolServer
from sdd.backends.base import BackendFailure, Options, Request
from sdd.backends.runtime.bridge import ADDRESS_VARIABLE
from sdd.backends.table import load_backend
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from sdd.system.rights import JUDGE
from tests.support.bench import DONE, bench_for, is_running, unique_sleep
from tests.support.gemini_server import GeminiServer, no_quota
from tests.support.project import wait_until

AGENT = Path(__file__).parents[2] / "support" / "acp_agent.py"
SUBMIT = ["tool", "submit_result", DONE]
NO_FINDINGS = ["tool", "submit_result", {"findings": []}]


@pytest.fixture
def bench(project):
    with bench_for(project, "acp") as bench:
        use(bench, shlex.join([sys.executable, str(AGENT), str(project.agent)]))
        yield bench


def use(bench, command):
    bench.env["SDD_AGENT_COMMAND"] = bench.options["agent_command"] = command


def script(bench, *steps, **more):
    (bench.project.agent / "script.json").write_text(json.dumps({"steps": steps, **more}))


def logged(bench, kind):
    entries = map(json.loads, (bench.project.agent / "log.jsonl").read_text().splitlines())
    return [entry[kind] for entry in entries if kind in entry]


def total(usd, **more):
    return ["total", {"cost": {"amount": usd, "currency": "USD"}, **more}]


def usages(bench):
    return [event for event in bench.events if isinstance(event, Usage)]


def words(done):
    return " ".join((done.stdout + done.stderr).split())


def test_an_agent_uses_sdds_tools_is_vetted_when_it_asks_and_is_charged_once(bench):
    repo = bench.project.repo
    tokens = {"totalTokens": 150, "inputTokens": 140, "outputTokens": 10, "cachedReadTokens": 40}
    script(
        bench,
        ["tool", "bash", {"command": "echo made > a.txt; env"}],
        ["ask", {"kind": "execute", "raw_input": {"command": "make test"}}],
        ["ask", {"kind": "execute", "raw_input": {"command": ["git", "push"]}}],
        ["ask", {"kind": "edit", "locations": [{"path": str(repo / "a.txt")}]}],
        ["ask", {"kind": "edit", "locations": [{"path": str(repo / ".." / "outside")}]}],
        SUBMIT,
        total(0.25, cumulative_usage=tokens),
        models=["small", "large"],
        efforts=["default", "low", "high"],
    )
    bench.env |= {"GROQ_API_KEY": "another-providers-key"}
    bench.options["pass_env"] = ("OPENAI_API_KEY",)

    first = bench.dispatch(model="large", effort="max")

    assert first.result == DONE and (repo / "a.txt").read_text() == "made\n"
    assert logged(bench, "answer") == ["allow_once", "reject_once"] * 2
    assert (logged(bench, "models"), logged(bench, "efforts")) == (["large"], ["high"])
    assert "GROQ_API_KEY" not in json.dumps(logged(bench, "result"))
    keys = [name for name in logged(bench, "env")[0] if name.endswith("_API_KEY")]
    assert sorted(keys) == ["GROQ_API_KEY", "OPENAI_API_KEY"]
    spent = Usage(input_tokens=100, output_tokens=10, cache_read_tokens=40, cost_usd=0.25)
    assert usages(bench) == [spent]

    script(bench, SUBMIT, total(0.75, cumulative_usage=tokens), ["fail", 429, "Slow down."])
    assert bench.dispatch(resume=first.resume).result == DONE  # the failure came after it
    assert usages(bench) == [Usage(cost_usd=0.5)]
    assert ["submit_result" in prompt for prompt in logged(bench, "prompt")] == [True, False]


@pytest.mark.slow
def test_unreported_usage_is_never_free_even_with_a_price(bench, project):
    project.plan(tasks=1)
    project.configure("prices.opus = { input = 2, output = 10 }")
    script(bench, NO_FINDINGS, total(0))

    said = words(project.run("--budget", 5, code=2))

    assert "has no preset for this agent" in said and "not sandboxed" in said
    assert "the preflight did not report all that it used" in said
    assert len(logged(bench, "prompt")) == 1
    assert project.status()["unpriced_models"] == ["opus"]
    assert re.search(r"\npreflight .* unknown\n", project.sdd("status", "PLAN.md").stdout)
    for table in (["status"], ["log", "PLAN.md", "--dispatches"]):
        assert project.sdd(*table).stdout.endswith(" unknown\n")


@pytest.mark.slow
def test_a_budget_stops_an_agent_in_mid_prompt(bench, project):
    project.plan(tasks=1)
    script(bench, total(6), ["tool", "bash", {"command": "true"}], NO_FINDINGS)
    assert "the budget of $5.00 is reached ($6.00 spent)" in words(
        project.run("--budget", 5, code=3)
    )
    assert logged(bench, "result") == []


@pytest.mark.slow
def test_an_agent_that_cannot_resume_gets_no_token_and_one_that_stops_short_fails(bench):
    script(bench, SUBMIT, can_resume=False)
    assert bench.dispatch().resume is None
    script(bench, ["stop", "refusal"])
    with pytest.raises(BackendFailure, match="the model refused") as failure:
        bench.dispatch()
    assert failure.value.kind == "refused"


@pytest.mark.slow
def test_doctor_opens_a_session_and_names_what_a_run_would_meet(bench, project):
    def checks(code):
        found = json.loads(project.sdd("doctor", "--json", code=code).stdout)["checks"]
        return {check["name"]: (check["status"], check["detail"]) for check in found}

    project.configure('budget = 5\n[roles.reviewer]\nmodel = "large"')
    script(bench, models=["small", "large"])
    found = checks(0)
    assert found["credentials acp"] == ("ok", "scripted 1.0 opens a session with its own login")
    assert found["rules acp"][0] == "warning"
    assert "stops after the agent's first answer" in found["budget"][1]

    script(bench, session_error=[-32000, "Authentication required"])
    assert "has no login that works" in checks(None)["credentials acp"][1]
    assert logged(bench, "prompt") == []


@pytest.mark.slow
def test_a_wrong_model_of_a_later_role_is_refused_before_the_first_prompt(bench):
    bench.options["models_in_use"] = {"acp": ("sonnet", "lagre")}
    script(bench, SUBMIT, models=["small", "large"])
    with pytest.raises(UsageError, match="model lagre; the nearest that it offers are large"):
        bench.dispatch()
    assert logged(bench, "prompt") == []


def test_beside_another_backend_the_handshake_is_tried_before_the_run(bench, project):
    project.plan(tasks=1)
    project.configure('roles.final-reviewer.backend = "acp"')
    use(bench, "false")
    assert "exited before it could answer" in words(project.run("--backend", "anthropic", code=2))
    assert bench.requests() == []


@pytest.mark.slow
def test_ctrl_c_ends_a_handshake_that_hangs(bench, project):
    project.plan(tasks=1)
    project.configure('roles.final-reviewer.backend = "acp"')
    use(bench, hanging := unique_sleep())
    with project.start("run", "PLAN.md", "--backend", "anthropic") as sdd:
        wait_until(lambda: is_running(f"{shutil.which('sleep')} {hanging.split()[1]}"))
        sdd.send_signal(signal.SIGINT)
        assert sdd.wait(60) == 130  # the handshake's own limit is 90 s


def test_geminis_key_and_models_are_checked_without_starting_it(bench):
    def load(*models):
        options = Options(bench.project.folder, agent_command=command)
        with mock.patch.dict(os.environ, bench.env, clear=True):
            load_backend("acp", replace(options, models_in_use={"acp": models}))

    (program := bench.project.write("gemini", "")).chmod(0o755)
    command = shlex.quote(str(program))
    with GeminiServer(None, models=["gemini-3.8-flash"]) as server:
        bench.env |= server.env
        load("gemini-3.8-flash", "pro")
        with pytest.raises(UsageError, match=r"model gemini-3\.8-falsh; .* gemini-3\.8-flash"):
            load("gemini-3.8-flash", "gemini-3.8-falsh")
        bench.env["GEMINI_API_KEY"] = "wrong"
        with pytest.raises(UsageError, match="refused GEMINI_API_KEY"):
            load("gemini-3.8-flash")
        del bench.env["GEMINI_API_KEY"]
        with pytest.raises(UsageError, match="Gemini CLI has no key"):
            load("gemini-3.8-flash")
        (dotenv := bench.project.home / ".env").write_text("GEMINI_API_KEY=its-own")
        load("gemini-3.8-flash")
        dotenv.unlink()
        bench.env["GEMINI_CLI_CUSTOM_HEADERS"] = "x-gateway: its own login"
        load("gemini-3.8-flash")


def test_geminis_empty_reply_is_counted_and_one_that_it_rejects_is_not_free(tmp_path, monkeypatch):
    """The entries have the fields that Gemini CLI 0.72 writes for those replies."""

    def news_of(*entries):
        with record.open("a") as file:
            file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
        return asyncio.run(agent.news("abcd1234")).usage

    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    record = tmp_path / ".gemini/tmp/gemini-1/chats/session-1-abcd1234.jsonl"
    record.parent.mkdir(parents=True)
    request = Request("reviewer", "sonnet", "gemini-3.8-flash", "", {}, JUDGE, tmp_path)
    agent = Gemini(["gemini"], request, Options(tmp_path))
    empty = {"id": "b", "type": "gemini", "content": [], "tokens": {"input": 900, "output": 0}}
    (usage,) = news_of({"id": "a", "type": "user"}, empty, empty)
    assert usage.input_tokens == 900 and usage.cost_usd > 0
    agent.observe(schema.PromptResponse(stop_reason="end_turn"))
    assert agent.is_counted(has_ended=True)

    assert news_of({"id": "c", "type": "user"}, {"$rewindTo": "c"}) == []
    assert not agent.is_counted(has_ended=True)
    agent.observe(schema.PromptResponse(stop_reason="cancelled"))
    assert agent.is_counted(has_ended=True)


def test_a_stray_child_that_holds_the_programs_pipes_does_not_hide_its_exit(bench):
    # It leaves the process group and drops the mark, so sdd cannot find it. It ends with its input.
    stray = "import os, sys; os.setsid(); open('left', 'w'); sys.stdin.read()"
    start = f"env -i {shlex.join([sys.executable, '-c', stray])} <&3 &"
    script = f"exec 3<&0; {start} until [ -e left ]; do sleep 0.1; done"
    use(bench, shlex.join(["sh", "-c", script]))
    with pytest.raises(UsageError, match="exited before"):
        bench.dispatch()


@pytest.mark.slow
def test_a_program_that_hangs_or_exits_in_the_handshake_is_named_and_ended(bench, monkeypatch):
    use(bench, "sh -c 'echo unknown flag --acp >&2; exit 1'")
    with pytest.raises(UsageError, match=r"exited before .* It printed: unknown flag --acp"):
        bench.dispatch()

    monkeypatch.setattr(session, "HANDSHAKE_SECONDS", 1)
    use(bench, f"sh -c 'echo Welcome!; {(child := unique_sleep())}; true'")
    with pytest.raises(UsageError, match=r"did not answer .* within 1 s\. .* ACP mode"):
        bench.dispatch()
    assert bench.events == []
    wait_until(lambda: not is_running(child), seconds=10)


@pytest.mark.parametrize(
    ("command", "models", "message"),
    [
        (None, (), "the acp backend needs a program"),
        ("no-such-agent --acp", (), "'no-such-agent' is not an executable file"),
        ("./gemini -m gemini-3.8-flash", (), "give the model to sdd with --model"),
        ("./opencode", ("a/b", "opus"), "OpenCode needs a model for opus"),
    ],
)
def test_a_wrong_command_is_refused_without_starting_it(bench, command, models, message):
    for name in ("gemini", "opencode"):
        bench.project.write(name, "").chmod(0o755)
    bench.options |= {"agent_command": command, "cwd": bench.project.repo}
    bench.options["models_in_use"] = {"acp": models}
    with pytest.raises(UsageError, match=message):
        bench.dispatch()


@pytest.mark.slow
@pytest.mark.parametrize("module", ["acp", "mcp"])
def test_without_the_extra_it_is_named(bench, project, module):
    project.plan(tasks=1)
    (project.agent / "sitecustomize.py").write_text(f"import sys; sys.modules['{module}'] = None")
    assert "'.[acp]'" in project.run(code=2, env={"PYTHONPATH": str(project.agent)}).stderr


def test_the_tools_answer_only_a_connection_that_knows_the_secret():
    async def answer_to(first_line):
        async with ToolServer([], None) as server:
            port, secret = server.bridge_env[ADDRESS_VARIABLE].split(":")
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            ping = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
            writer.write(f"{first_line or secret}\n{ping}\n".encode())
            answer = await reader.readline()
            writer.close()
            return answer

    assert json.loads(asyncio.run(answer_to(None)))["id"] == 1
    assert asyncio.run(answer_to("a guess")) == b""


@pytest.mark.parametrize(
    ("command", "preset"),
    [
        ("gemini", "gemini"),
        ("'/opt/my tools/opencode' acp", "opencode"),
        ("npx -y @google/gemini-cli@0.72.0 --acp", "gemini"),
        ("bunx opencode-ai@latest", "opencode"),
        ("my-agent --provider gemini", None),
        ("gemini-wrapper.sh", None),
        ("gemini 'unclosed", None),
    ],
)
def test_a_preset_is_chosen_by_the_program_alone(command, preset):
    assert preset_of(command) == preset


@pytest.mark.parametrize(
    ("status", "message", "kind", "delay"),
    [
        (429, "Your quota will reset after 1h2m3s.", "rate_limit", 3723),
        (None, "Rate limit reached. Try again in 250ms.", "rate_limit", 0.25),
        (429, "Quota exceeded for requests, limit: 0", "fatal", None),
        (None, "Request too large for gpt on tokens per min (TPM): Limit 30000", "fatal", None),
        (None, "Error: insufficient_quota", "fatal", None),
        (503, "The model is busy.", "transient", None),
        (None, "Cannot connect to API", "transient", None),
        (500, "prompt is too long: 210000 tokens", "spoiled", None),
        (None, "Internal error", "spoiled", None),
    ],
)
def test_errors_are_sorted(status, message, kind, delay):
    failure = failure_of(ProviderError(message, status), Gemini, "a-model")
    assert (failure.kind, failure.retry_after_s) == (kind, delay)


def test_an_error_is_taken_out_of_its_json_and_starts_with_its_cause():
    twice_wrapped = json.dumps({"error": {"message": json.dumps(no_quota().body())}})
    failure = failure_of(ProviderError(twice_wrapped, 429), Gemini, "a-model")
    assert failure.kind == "fatal" and "{" not in str(failure)
    assert str(failure).startswith("Gemini CLI: Quota exceeded for free_tier_requests, limit: 0")
