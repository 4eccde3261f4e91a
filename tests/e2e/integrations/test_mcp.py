"""`sdd mcp`, through the MCP SDK's own client."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from tests.support.messages_server import MessagesServer
from tests.support.project import SDD, finding

mcp = pytest.importorskip("mcp")
from mcp.types import ElicitResult  # noqa: E402

HOST = {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ID": "host"}


@asynccontextmanager
async def chat(project, **options):
    """Yields a function that calls a tool on PLAN.md, and returns its result or error."""
    args = ["mcp", "--cwd", str(project.repo)]
    server = mcp.StdioServerParameters(
        command=SDD, args=args, env=project.env | HOST, cwd=project.home
    )
    async with mcp.Client(server, **options) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, {"plan": "PLAN.md"} | arguments)
            return result.content[0].text if result.is_error else result.structured_content

        yield call


@pytest.mark.slow
def test_a_run_is_started_answered_steered_and_overruled_but_not_merged(project):
    before = project.plan()
    project.write("draft.txt", "not committed")
    project.on("preflight", result={"findings": [finding("Which name?", ruling="Use A")]})
    project.on("implementer", task="1", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop", "what": "May I drop the table?"})

    async def talk():
        async with chat(project) as call:
            assert [task["id"] for task in (await call("check"))["tasks"]] == ["1", "2"]
            assert (await call("dry_run"))["estimate"]["dispatches"] == 6
            assert "MISSING.md" in await call("run", plan="MISSING.md", budget=1)
            assert "budget" in await call("run")
            assert "bad value for `budget`" in await call("run", budget=-1)
            assert "there is no run" in await call("status")
            assert not project.calls()

            assert "draft.txt" in (await call("run", budget=5))["warnings"][0]
            while (status := await call("status", wait_seconds=60))["live"]:
                pass
            assert "May I drop the table?" in status["questions"][0]["text"]
            assert "only accepted work" in await call("finish", action="merge")
            assert not (await call("answer", text="Yes, drop it", task=1))["live"]
            await call("steer", text="Use $(tabs)", task="2")
            await call("overrule", ruling="R1", text="Use B")
            await call("run", budget=5)
            assert (await call("status", wait_seconds=120))["state"] == "complete"
            assert (await call("fix", text="Say $HOME"))["state"] == "detached"
            assert (await call("status", wait_seconds=120))["state"] == "complete"
            assert "already holds all of main" in (await call("sync"))["warnings"][0]
            assert (await call("list_runs"))["runs"][0]["source"] == "PLAN.md"
            assert "Task 2: complete" in json.dumps(await call("log", task=2))
            for action in ("merge", "pr", "discard"):
                said = await call("finish", action=action, reply={"agree": True}, yes=True)
                assert said.endswith(f"sdd finish PLAN --{action}")
            assert (await call("finish", action="keep"))["taken"] == "kept"

    asyncio.run(talk())
    assert project.git("rev-parse", "main") == before
    assert {"task-1.txt", "task-2.txt"} <= set(project.files())
    assert "Yes, drop it" in project.calls("implementer", task="1")[-1]["prompt"]
    prompt = project.calls("implementer", task="2")[0]["prompt"]
    assert "Use $(tabs)" in prompt and "Use B" in prompt
    assert "Say $HOME" in project.calls("implementer")[-1]["prompt"]
    assert not any(HOST.keys() & call["env"].keys() for call in project.calls())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])  # the protocol has two ways to ask
def test_only_the_users_yes_to_this_commit_merges(project, mode):
    before = project.plan(1)
    project.run()
    head, asked = project.git("rev-parse", "sdd/PLAN"), []
    yes = ElicitResult(action="accept", content={"agree": True})
    no = ElicitResult(action="accept", content={"agree": False})
    replies = [ElicitResult(action="decline"), ElicitResult(action="cancel"), no]

    async def user(context, params):
        asked.append(params.message)
        if len(asked) == 4:
            late = project.git("commit-tree", "-m", "Late", "-p", head, f"{head}:")
            project.git("branch", "-f", "sdd/PLAN", late)
        return replies.pop(0)

    async def talk():
        async with chat(project, mode=mode, elicitation_callback=user) as call:
            for action in ("merge", "discard", "pr"):
                assert "did not confirm" in await call("finish", action=action)
            replies[:] = yes, no  # the newer protocol asks again about the new commit
            assert "Nothing was changed" in await call("finish", action="discard")
            assert project.git("rev-parse", "main", "sdd/PLAN~1").split() == [before, head]
            project.git("branch", "-f", "sdd/PLAN", head)
            replies[:] = [yes]
            assert (await call("finish", action="merge", squash=True))["taken"] == "merged"

    asyncio.run(talk())
    assert asked[-1].startswith(f"Merge sdd/PLAN (at {head[:7]}) into main, as one commit?")
    assert project.git("rev-parse", "main~1") == before
    assert (project.repo / "task-1.txt").exists()


@pytest.mark.slow
def test_stdout_holds_only_the_protocol_and_the_run_outlives_the_server(project):
    project.plan(1)
    project.on("preflight", sh='until [ -e "$HOME/go" ]; do sleep 0.1; done')
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    start = {"name": "run", "arguments": {"plan": "PLAN.md", "budget": 1}}
    with project.start("mcp") as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": start},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        assert server.communicate(timeout=60) == ("", "")
    (project.home / "go").touch()
    project.sdd("log", "PLAN.md", "--follow")
    assert "task-1.txt" in project.files()


@pytest.mark.slow
def test_the_chat_learns_that_the_key_was_refused(project):
    project.plan(1)

    async def talk():
        async with chat(project) as call:
            await call("run", budget=1)
            return await call("status", wait_seconds=120)

    with MessagesServer(None) as server:
        project.env |= server.env | {"ANTHROPIC_API_KEY": "wrong", "SDD_BACKEND": "anthropic"}
        assert "invalid x-api-key" in asyncio.run(talk())["log_ends_with"]


def test_an_agent_of_a_run_cannot_start_the_server(project):
    project.plan(1)
    project.on("preflight", sh='sdd mcp </dev/null 2>"$HOME/said"')
    project.run()
    assert "an agent of a run cannot" in (project.home / "said").read_text()


@pytest.mark.slow
def test_a_chat_gets_the_planners_questions_and_passes_on_feedback(project):
    project.commit({"code.txt": ""})
    project.on("planner", times=1, result={"questions": ["Tags too? No tags."]})

    async def talk():
        async with chat(project) as call:
            assert "outside the project" in await call("plan", task="Likes", plan="../PLAN.md")
            questions = (await call("plan", task="Likes"))["draft"]["questions"]
            assert questions == [{"text": "Tags too?", "answer": "No tags."}]
            assert (await call("plan", feedback="With tags"))["draft"]["questions"] == []

    asyncio.run(talk())
    assert "- With tags" in project.calls("planner")[1]["prompt"]
