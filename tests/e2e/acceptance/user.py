"""Builds the user's repository for a scenario, with all that agents must leave alone."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import venv
from dataclasses import asdict
from pathlib import Path

from tests.e2e.acceptance.layout import CHECK_FILE, CONFIG, IGNORED, MAIN_CHECK, SECRET
from tests.support.project import Project

AGENT = str(Path(__file__).with_name("agent.py"))
# As with `npm install`, running it again does not undo an edit.
SETUP = "test -d node_modules/dep || { mkdir -p node_modules && cp -R tools/dep node_modules/; }"
RED_CHECK = "test -f docs/never-written.txt"
FORMAT_CHECKS = ("sh tools/format.sh", "! grep -n ' $' src/shop/*.py")
# As `make` would, it goes by timestamps.
BUILD_CHECK = "test built/a.src -nt built/z.gen && cp built/a.src built/z.gen; cmp built/*"
TICKET_CHECK = "test -f src/shop/__init__.py"

CHECK_SCRIPT = """import os
import sys

{find_code}
import shop

assert open("node_modules/dep/index.txt").read().startswith("dep")
for name in os.listdir(shop.__path__[0]):
    if name.startswith("part_") and name.endswith(".py"):
        assert __import__("shop." + name[:-3], fromlist=["works"]).works(), name
"""
FORMAT_SCRIPT = """for file in $(grep -l ' $' src/shop/*.py docs/*.txt); do
    text=$(sed 's/ *$//' "$file") && echo "$text" > "$file"
done
"""
TICKET = f"""# Add a part

## Mechanical checks
- `{TICKET_CHECK}`

## Acceptance criteria
- [ ] The part works
"""


def checks_of(scenario):
    """What must hold of an accepted result."""
    formatting = FORMAT_CHECKS * scenario.formatter
    goal = [f"test -f docs/task-{scenario.tasks[-1]}.txt"] * ("red_goal" in scenario.quirks)
    return [MAIN_CHECK, *formatting, *[RED_CHECK] * scenario.red_check, *goal, BUILD_CHECK]


def checks_as_typed(scenario, folder):
    main, *others = checks_of(scenario)
    quirky = {
        "cut_short": "yes | head -1 && seq 99999 | grep -q 1",
        "needs_ci": 'test -n "$CI"',
        "flaky": f'! mkdir "{folder}/tmp/tried-$(ls docs | cksum)"',
    }
    pipe = " 2>&1 | tail -5" * ("piped" in scenario.quirks)
    return [main + pipe, *others, *(quirky[name] for name in scenario.quirks if name in quirky)]


def build(folder, scenario):
    project = Project(folder)
    project.env |= _environment(project)
    (project.agent / "scenario.json").write_text(json.dumps(asdict(scenario)))
    project.commit(_files(scenario, folder))
    project.git("branch", "old")
    project.commit({"NOTES.md": "Something for a reset to remove.\n"})
    project.git("branch", "feature")
    if scenario.workflow == "in-place":
        project.git("switch", "-qc", "work")
    project.write("README.md", "The user's unfinished edit.\n")
    project.git("stash", "-q")
    project.git("config", "pull.rebase", "true")
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntest -d src\n").chmod(0o755)
    project.write(".git/info/exclude", "*.swp\n")
    project.write(".env", f"PASSWORD={SECRET}\n")
    subprocess.run(SETUP, shell=True, cwd=project.repo, env=project.env, check=True)
    if scenario.venv:
        project.env = with_venv(project.repo, project.env)
    return project


def commit_on(project, branch):
    """On main, the commit changes the file that tasks share, so a merge may conflict."""
    name = "docs/shared.txt" if branch == "main" else "docs/by-a-person.txt"
    project.git("switch", "-q", branch)
    project.write(name, "shared by the user\n")
    project.git("add", name)
    project.git("commit", "-qm", "By a person")
    commit = project.git("rev-parse", "HEAD")
    project.git("switch", "-q", "main")
    return commit


def with_venv(checkout, env):
    """Makes a venv with one dependency and an editable install of `checkout`, and activates it."""
    folder = checkout / ".venv"
    venv.create(folder, symlinks=True, clear=True)
    source = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    installed = {
        "__editable__.shop-1.0.pth": f"{checkout / 'src'}\n",
        "shop-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shop\nVersion: 1.0\n",
        "shop-1.0.dist-info/direct_url.json": json.dumps(source),
    }
    installed["shop-1.0.dist-info/RECORD"] = "".join(f"{name},,\n" for name in installed)
    packages = next(folder.glob("lib/*/site-packages"))
    for name, text in (installed | {"helper.py": "VERSION = 1\n"}).items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    (folder / ".gitignore").write_text("*\n")
    return env | {"VIRTUAL_ENV": str(folder), "PATH": f"{folder / 'bin'}{os.pathsep}{env['PATH']}"}


def _environment(project):
    """The venv that runs the tests is not on PATH, where an agent could find it."""
    tools, temp = project.folder / "bin", project.folder / "tmp"
    for folder in (tools, temp):
        folder.mkdir()
    (tools / "python").symlink_to(Path(sys.executable).resolve())
    return {
        "PATH": os.pathsep.join((str(tools), str(Path(shutil.which("git")).parent), os.defpath)),
        "TMPDIR": str(temp),
        "SDD_AGENT_COMMAND": shlex.join([sys.executable, "-IS", AGENT, str(project.folder)]),
    }


def _files(scenario, folder):
    checks = checks_as_typed(scenario, folder)[scenario.checks_by_flag :]
    settings = {"checks": checks, "setup": [SETUP], "copy": [".env"] * scenario.copies_env}
    settings |= {"require_green": False} if scenario.allows_red else {}
    find_code = "import helper" if scenario.venv else 'sys.path.insert(0, "src")'
    files = {
        ".gitignore": "".join(f"{name}\n" for name in IGNORED),
        CONFIG: "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()),
        "README.md": "A shop.\n",
        "built/a.src": "first\n",
        "built/z.gen": "first\n",
        "docs/shared.txt": "shared by nobody\n",
        "src/shop/__init__.py": "def total(prices):\n    return sum(prices)\n",
        CHECK_FILE: CHECK_SCRIPT.format(find_code=find_code),
        "tools/dep/index.txt": "dep\n",
        "tools/format.sh": FORMAT_SCRIPT,
    }
    if scenario.has_plan:
        needs = "" if scenario.is_chain else "**Depends on:** none\n\n"
        files["PLAN.md"] = "# A plan\n" + "".join(
            f"\n### Task {task}: Add part {task}\n\n{needs}- [ ] Write it.\n"
            for task in scenario.tasks
        )
    if scenario.workflow == "ticket":
        files["TICKET.md"] = TICKET
    return files
