"""Under the default sandbox, with only `setup` and `checks` configured, real projects just work.

Each test plants a break that a check must catch, then mends it, and judges from the outside.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.acceptance.oracle import contents, differing
from tests.support.messages_agent import DONE, bash, submit
from tests.support.messages_server import MessagesServer, Reply
from tests.support.sandboxes import working_sandbox

pytestmark = [pytest.mark.registry, pytest.mark.slow]

CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "NODE_EXTRA_CA_CERTS")

PYTHON_FILE = "src/shop/__init__.py"
PYTHON = {
    ".gitignore": ".venv/\n__pycache__/\n*.egg-info/\n",
    PYTHON_FILE: "def total(prices):\n    return sum(prices)\n",
    "tests/test_total.py": """import unittest

from shop import total


class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3, "the total is off")
""",
}
PYPROJECT = """[project]
name = "shop"
version = "1.0"

[dependency-groups]
dev = ["pytest"]

[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"
"""
BROKEN_PYTHON = "import os\n\n\ndef total(prices):\n    return sum(prices) + 1\n"
SOUND_PYTHON = 'def total(prices):\n    """Adds up the prices."""\n    return sum(prices)\n'

NODE_FILE = "src/total.js"
TOTAL = """const isNumber = require("is-number");
module.exports = (prices) => prices.filter(isNumber).reduce((a, b) => a + b, START);
"""
NODE = {
    ".gitignore": "node_modules/\n",
    NODE_FILE: TOTAL.replace("START", "0"),
    "check.js": 'require("assert").equal(require("./src/total")([1, 2]), 3, "the total is off");\n',
}
PACKAGE = {"name": "shop", "private": True, "dependencies": {"is-number": "7.0.0"}}
BROKEN_NODE = TOTAL.replace("START", "1")
SOUND_NODE = f"// Adds up the prices.\n{NODE[NODE_FILE]}"
STAMP = "// Seen by the hook."
STAMPER = f"""for (const file of process.argv.slice(2)) {{
  require("fs").appendFileSync(file, "{STAMP}\\n");
}}
"""


@pytest.fixture
def project(project):
    project.env |= {name: os.environ[name] for name in CERTIFICATES if name in os.environ}
    project.env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    project.env |= {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    working_sandbox()
    project.env["SDD_SANDBOX"] = "auto"
    return project


def require(project, *programs):
    for program in programs:
        if not shutil.which(program, path=project.env["PATH"]):
            pytest.skip(f"{program} is not installed")


def sh(project, command, cwd=None, env=None):
    options = {"cwd": cwd or project.repo, "env": env or project.env, "timeout": 300}
    done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"


def on_path(env, folder):
    return env | {"PATH": f"{folder}{os.pathsep}{env['PATH']}"}


def new_venv(project, checkout):
    """The environment in which it is active."""
    sh(project, f"{shlex.quote(sys.executable)} -m venv .venv", checkout)
    return on_path(project.env, checkout / ".venv/bin") | {"VIRTUAL_ENV": str(checkout / ".venv")}


class Model:
    """Writes one version of a file each round, and approves whatever it is asked to review."""

    def __init__(self, name, versions, commits):
        self._name, self._versions, self._commits = name, versions, commits
        self.orders, self.tool_results = [], []

    def __call__(self, call):
        fields = call.tools["submit_result"]["input_schema"]["properties"]
        assert list(fields) != ["decisions"], f"the arbiter was needed:\n{call.prompt}"
        if "status" not in fields:
            approval = {"spec_compliant": True, "quality_approved": True}
            approval |= {"findings": [], "verdicts": []}
            return submit({name: value for name, value in approval.items() if name in fields})
        if not call.said:
            self.tool_results += call.results
            return submit(DONE)
        round = min(len(self.orders), len(self._versions) - 1)
        self.orders.append(call.said)
        write = bash(f"printf %s {shlex.quote(self._versions[round])} > {self._name}")
        return Reply(write, *[bash(f"git commit -am 'Round {round}'")] * self._commits)


def belongings(project):
    folders = (".venv", "node_modules", ".git/hooks", ".husky")
    found = {f"{f}/{name}": v for f in folders for name, v in contents(project.repo / f).items()}
    settings = (project.repo / ".git/config", project.home / ".gitconfig")
    return found | {
        **{path.name: path.read_text() for path in settings},
        "checkout": (project.git("rev-parse", "HEAD"), project.git("status", "--short")),
        "stash": project.git("stash", "list"),
    }


def break_and_mend(project, setup, checks, name, versions, commits=False, activate=None):
    project.configure(f"setup = {json.dumps([setup])}\nchecks = {json.dumps(checks)}\n")
    project.plan(1)
    before, model = belongings(project), Model(name, versions, commits)
    with MessagesServer(model) as server:
        done = project.run(env={"SDD_BACKEND": "anthropic", **server.env})

    assert differing(before, belongings(project)) == []
    assert len(model.orders) == 2, f"there should be one fix round:\n{done.stderr}"
    assert "the total is off" in model.orders[1]
    for check in checks:
        assert f"The check `{check}` " in model.orders[1]
    clone = project.folder / "clone"
    project.git("clone", "-q", "-b", "sdd/PLAN", str(project.repo), str(clone))
    assert (clone / name).read_text().startswith(versions[-1])
    env = activate and activate(project, clone)
    for command in (setup, *checks):
        sh(project, command, clone, env)
    return model


def test_pip_with_an_editable_install_in_the_active_venv(project):
    pytest.importorskip("ensurepip", reason="this Python cannot put pip in a venv")
    project.commit(PYTHON | {"pyproject.toml": PYPROJECT})
    project.env = new_venv(project, project.repo)
    sh(project, setup := "pip install -e .")
    checks, versions = ["python -m unittest discover -s tests"], (BROKEN_PYTHON, SOUND_PYTHON)
    break_and_mend(project, setup, checks, PYTHON_FILE, versions, activate=new_venv)


@pytest.mark.exhaustive
def test_uv_with_a_tool_run_by_uvx(project):
    require(project, "uv", "uvx")
    project.commit(PYTHON | {"pyproject.toml": PYPROJECT})
    sh(project, "uv sync")
    checks = ["uv run pytest", "uvx ruff check ."]
    break_and_mend(project, "uv sync", checks, PYTHON_FILE, (BROKEN_PYTHON, SOUND_PYTHON))


def test_npm_with_husky_and_lint_staged(project):
    require(project, "node", "npm")
    package = PACKAGE | {
        "scripts": {"test": "node check.js", "prepare": "husky"},
        "devDependencies": {"husky": "^9", "lint-staged": "^15"},
        "lint-staged": {"src/*.js": "node stamp.js"},
    }
    hook = {".husky/pre-commit": "npx lint-staged\n", "stamp.js": STAMPER}
    project.commit(NODE | hook | {"package.json": json.dumps(package)})
    sh(project, "npm install")
    versions = (BROKEN_NODE, SOUND_NODE)
    model = break_and_mend(project, "npm ci", ["npm test"], NODE_FILE, versions, commits=True)

    log = project.git("log", "--format=%s:%H", "main..sdd/PLAN").splitlines()
    commits = dict(line.rsplit(":", 1) for line in log)
    assert list(commits) == ["Round 1", "Round 0"], "\n".join(model.tool_results)
    for commit in commits.values():
        assert project.git("show", f"{commit}:{NODE_FILE}").endswith(STAMP)


@pytest.mark.exhaustive
def test_pnpm(project):
    require(project, "node", "npm")
    prefix = project.folder / "pnpm"
    sh(project, f"npm install --global --prefix {shlex.quote(str(prefix))} pnpm@10")
    project.env = on_path(project.env, prefix / "bin")
    package = PACKAGE | {"scripts": {"test": "node check.js"}}
    project.commit(NODE | {"package.json": json.dumps(package)})
    sh(project, "pnpm install")
    setup = "pnpm install --frozen-lockfile"
    break_and_mend(project, setup, ["pnpm test"], NODE_FILE, (BROKEN_NODE, SOUND_NODE))


def test_cargo(project):
    require(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    code = "pub fn total() -> u8 { %s }\n"
    test = '#[test]\nfn total() { assert_eq!(shop::total(), 3, "the total is off"); }\n'
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
    files = {"src/lib.rs": code % "3", "tests/total.rs": test, "Cargo.toml": manifest}
    project.commit(files | {".gitignore": "target/\nCargo.lock\n"})
    versions = (code % "4", code % "1 + 2")
    break_and_mend(project, "cargo fetch", ["cargo test"], "src/lib.rs", versions)


def test_make_with_a_build_folder_beside_the_checkout(project):
    require(project, "make", "cc")
    code = "int main(void) { return %s; }\n"
    makefile = "test: ../build/shop\n\t@$< || { echo the total is off; false; }\n"
    makefile += "../build/shop: shop.c\n\tmkdir -p ../build && cc -o $@ $<\n"
    project.commit({"shop.c": code % "0", "Makefile": makefile})
    break_and_mend(project, "true", ["make test"], "shop.c", (code % "1", code % "1 - 1"))


def hook_manager(project, package):
    """Installs it outside the project, as its users do."""
    require(project, "uv")
    sh(project, f"uv tool install {package}")
    project.env = on_path(project.env, project.home / ".local/bin")


def stamped_by_the_hook(project, setup, hook_files, commits):
    project.commit(hook_files | {"total.txt": "3\n", "stamp.sh": f"echo '{STAMP}' >> total.txt\n"})
    sh(project, setup)
    check = "head -1 total.txt | grep -x 3 || { echo the total is off; false; }"
    project.git("config", "core.hooksPath", "/dev/null")  # the test's own commits need no stamp
    project.configure(f"setup = {json.dumps([setup])}\nchecks = {json.dumps([check])}\n")
    project.plan(1)
    project.git("config", "--unset", "core.hooksPath")
    before, model = belongings(project), Model("total.txt", ("4\n", "3\nmended\n"), commits)
    with MessagesServer(model) as server:
        project.run(env={"SDD_BACKEND": "anthropic", **server.env})

    assert differing(before, belongings(project)) == []
    assert len(model.orders) == 2
    assert project.git("show", "sdd/PLAN:total.txt") == f"3\nmended\n{STAMP}"


@pytest.mark.exhaustive
def test_lefthook_installed_by_setup(project):
    hook_manager(project, "lefthook")
    config = "pre-commit:\n  commands:\n    stamp:\n      run: sh stamp.sh && git add total.txt\n"
    stamped_by_the_hook(project, "lefthook install", {"lefthook.yml": config}, commits=True)


def test_pre_commit_installed_by_setup(project):
    hook_manager(project, "pre-commit")
    entry = "sh -c 'grep -q Seen total.txt || sh stamp.sh'"
    hook = {"id": "stamp", "name": "stamp", "entry": entry, "language": "system"}
    config = json.dumps({"repos": [{"repo": "local", "hooks": [hook | {"files": "total"}]}]})
    files = {".pre-commit-config.yaml": config}
    stamped_by_the_hook(project, "pre-commit install", files, commits=False)
