"""The repositories in which commands are timed."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.controller import AGENT, run
from tests.support.project import Project, finding, plan_text

LINUX = Path(os.environ.get("SDD_BENCHMARK_TARBALL", "/usr/src/linux-source-6.1.tar.xz"))
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
_NPM = {"express": "4.21.2", "typescript": "5.6.3", "eslint": "9.17.0", "jest": "29.7.0"}
_PYPROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["flask==3.1.0", "sqlalchemy==2.0.36", "pytest==8.3.4"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
# By setup: the files, the command that writes the lock file, the check and a task's change.
INSTALLERS = {
    "npm ci": (
        {
            "package.json": json.dumps({"name": "shop", "dependencies": _NPM}),
            "shop.js": 'require("express");\n',
            "shop.test.js": 'const shop = require("./shop");\ntest("0", () => {});\n',
        },
        "npm install",
        "npx jest",
        'echo "exports.n$TASK = 1;" >>shop.js; '
        "echo \"test('$TASK', () => expect(shop.n$TASK).toBe(1));\" >>shop.test.js",
    ),
    "uv sync": (
        {
            "pyproject.toml": _PYPROJECT,
            "src/shop/__init__.py": "import flask\n",
            "test_shop.py": "import shop\ndef test_0(): pass\n",
        },
        "uv sync",
        "uv run pytest",
        'echo "n$TASK = 1" >>src/shop/__init__.py; '
        'echo "def test_$TASK(): assert shop.n$TASK" >>test_shop.py',
    ),
}


def shell(project: Project, command: str) -> None:
    options = {"cwd": project.repo, "env": project.env, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, **options)
    assert done.returncode == 0, done.stderr


def add_linux(project: Project) -> None:
    """Commits the kernel's 78,000 files. Their pack is kept for the next time."""
    if not LINUX.exists():
        sys.exit("install Debian's linux-source-6.1, or name a tarball in SDD_BENCHMARK_TARBALL")
    kept = Path.home() / ".cache/sdd-benchmarks" / f"{LINUX.name}.git"
    if kept.exists():
        shell(project, f"rm -rf .git && cp -R '{kept}' .git && git reset -q --hard")
    else:
        shell(project, f"tar -xf '{LINUX}' --strip-components=1 && : >.gitignore && git add -Af")
        shell(project, "git commit -qm Linux && git -c pack.window=0 gc -q")
        shell(project, f"mkdir -p '{kept.parent}' && cp -R .git '{kept}~' && mv '{kept}~' '{kept}'")
    os.sync()  # or writing them back would slow whichever command is timed first


def run_up_to_a_question(project: Project, tasks: int) -> tuple[float, float]:
    """Leaves a run with a ruling, that many tasks done and two to go. Returns `run`'s figures."""
    plan = plan_text(tasks + 1) + "### Task 9999: To be skipped\n\nDo nothing.\n"
    project.commit({"PLAN.md": plan, "TICKET.md": "# Greet\n\nAdd a greeting.\n"})
    project.on("preflight", result={"findings": [finding("Which name?", ruling="Use A")]})
    project.on("implementer", task=str(tasks + 1), times=1, result={"status": "BLOCKED"})
    project.on("implementer", sh='echo $$ >>"task-$TASK.txt"')
    project.on("arbiter", times=1, decide={"action": "stop", "what": "May I drop the table?"})
    project.run("--until", 1, code=3)
    scripted = project.env["SDD_AGENT_COMMAND"]
    project.env["SDD_AGENT_COMMAND"] = str(AGENT)
    figures = run(project, "--until", str(tasks), code=3)
    project.env["SDD_AGENT_COMMAND"] = scripted
    project.run(code=3)
    return figures


def add_dependencies(project: Project, setup: str) -> None:
    files, locking, check, change = INSTALLERS[setup]
    project.env |= {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
    project.env |= {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    project.commit(files | {".gitignore": "node_modules/\n.venv/\n__pycache__/\n"})
    shell(project, locking)
    project.configure(f"setup = {json.dumps([setup])}\nchecks = {json.dumps([check])}\n")
    project.on("implementer", sh=change)
