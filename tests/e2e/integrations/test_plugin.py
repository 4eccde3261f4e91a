"""The plugin, in the Claude Code that the SDK bundles. Only the model is scripted."""

import json
import shutil
import subprocess
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.bench import QUIET_CLAUDE
from tests.support.github_server import GitHubServer
from tests.support.messages_server import MessagesServer, Reply, text, tool
from tests.support.project import TIMEOUT, Project

ROOT = Path(__file__).parents[3]
PLUGIN = Path("integrations/claude-code")
TOOLS = "mcp__plugin_sdd_sdd"
SDK = find_spec("claude_agent_sdk")
RESULTS = {
    "batches": {"findings": [], "tasks": [], "batches": [], "checks": [], "setup": []},
    "status": {"status": "DONE", "summary": "Did it.", "report": "All of it.", "tests": "ok"},
    "spec_compliant": {"spec_compliant": True, "quality_approved": True, "findings": []},
    "findings": {"findings": []},
}
YES = {"hookEventName": "Elicitation", "action": "accept", "content": {"agree": True}}
SAY_YES = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': YES})}'"}
USER_AGREES = {"hooks": {"Elicitation": [{"hooks": [SAY_YES]}]}}


def claude(project, *args):
    program = Path(SDK.origin).with_name("_bundled") / "claude"
    options = {"cwd": project.repo, "env": project.env, "stdin": subprocess.DEVNULL}
    done = subprocess.run(
        [program, *args], capture_output=True, text=True, timeout=TIMEOUT, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def agent_of_the_run(call):
    fields = call.tools["StructuredOutput"]["input_schema"]["properties"]
    kind = next(name for name in RESULTS if name in fields)
    if kind == "status" and call.turn == 0:
        return Reply(tool("Bash", command="env | grep ^CLAUDE | grep -v =/ > made.txt"))
    return Reply(tool("StructuredOutput", **RESULTS[kind]))


def test_the_plugin_has_the_packages_version():
    manifest = json.loads((ROOT / PLUGIN / ".claude-plugin/plugin.json").read_text())
    assert manifest["version"] == version("smartpowers-sdd")  # or nobody is offered the update


@pytest.mark.slow
@pytest.mark.skipif(not (SDK and find_spec("mcp")), reason="needs the claude and mcp extras")
def test_claude_code_installs_the_plugin_from_git_and_runs_a_plan(project, tmp_path):
    before, steps, told = project.plan(1), [], []

    def model(call):
        if "StructuredOutput" in call.tools:
            return agent_of_the_run(call)
        told.append(call)
        if not steps:
            return Reply(text("Done."))
        name, arguments = steps.pop(0)
        return Reply(tool(f"{TOOLS}__{name}", plan="PLAN.md", **arguments))

    source = Project(tmp_path / "source")
    for folder in (".claude-plugin", PLUGIN):
        shutil.copytree(ROOT / folder, source.repo / folder)
    source.commit({})
    with GitHubServer(tmp_path / "hub") as hub, MessagesServer(model, strict=False) as server:
        server.models = None
        hub.host(source)
        project.env |= hub.env | server.env | dict.fromkeys(QUIET_CLAUDE, "1")
        project.env["SDD_BACKEND"] = "claude"  # which the host's variables would confuse
        for folder in (source.repo, source.repo / PLUGIN):
            claude(project, "plugin", "validate", "--strict", folder)
        claude(project, "plugin", "marketplace", "add", hub.url())
        claude(project, "plugin", "install", "sdd@smartpowers-sdd")

        steps += [("check", {}), ("dry_run", {}), ("run", {"budget": 5})]
        chat = ("--allowedTools", TOOLS, "--output-format=json", "-p")
        host = json.loads(claude(project, *chat, "/sdd:run PLAN.md 5"))
        assert "The user gave: PLAN.md 5" in told[0].prompt
        assert '"detached"' in told[-1].results[0]

        told.clear()
        steps += [("status", {"wait_seconds": 200}), ("finish", {"action": "merge"})]
        claude(project, *chat, "/sdd:follow PLAN.md")
        assert "Follow an sdd run" in told[0].prompt
        assert json.loads(told[1].results[0])["state"] == "complete"
        assert "did not confirm" in told[2].results[0]  # with -p there is nobody to ask
        assert project.git("rev-parse", "main") == before
        variables = project.git("show", "sdd/PLAN:made.txt")
        assert "SESSION_ID" in variables and host["session_id"] not in variables

        steps += [("finish", {"action": "merge"})]
        claude(project, "--settings", json.dumps(USER_AGREES), *chat, "Merge it.")
    assert (project.repo / "made.txt").exists()
