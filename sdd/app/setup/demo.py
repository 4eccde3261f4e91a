"""`sdd demo`: runs a small plan against a scripted agent, in a scratch repository."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.runs.run import RunRequest, start_or_resume
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.setup.demo_project import agent
from sdd.config.settings import Config
from sdd.git.command import Git

# These replace whatever the user's global git config says.
_GIT_SETTINGS = {
    "user.name": "sdd demo",
    "user.email": "demo@example.com",
    "commit.gpgSign": "false",
    "core.autocrlf": "false",
    "core.hooksPath": ".git/hooks",
    **dict.fromkeys(("core.excludesFile", "core.attributesFile"), os.devnull),
}


def create_project() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="sdd-demo-")).resolve()
    plan = Path(agent.__file__).with_name("PLAN.md").read_text(encoding="utf-8")
    plan = plan.replace("`python3 ", f"`{agent.PYTHON} ")
    (folder / "PLAN.md").write_text(plan, encoding="utf-8")
    agent.write(str(folder / "test_project.py"), agent.SMOKE_TEST)
    git = Git(folder)
    git("init", "-q", "--template=", "-b", "main")
    for name, value in _GIT_SETTINGS.items():
        git("config", name, value)
    git("add", ".")
    git("commit", "-q", "-m", "Add the plan")
    return folder


def run_demo(caller: Caller, project: Path, seconds_per_dispatch: float = 0) -> RunOutcome:
    program = shlex.join([sys.executable, "-I", agent.__file__, str(seconds_per_dispatch)])
    # Its agent and its check are sdd's own, and it must run on a machine with no sandbox.
    settings = {"backend": "command", "agent_command": program, "sandbox": "off"}
    web = {"command": f"{agent.PYTHON} bill.py"}
    config = Config.model_validate(settings | {"services": {"web": web}})
    return start_or_resume(caller.in_folder(project, config), RunRequest(Path("PLAN.md")))
