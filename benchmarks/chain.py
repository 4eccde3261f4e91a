"""An ordinary plan, in which each task needs the one before it, against the agents' own time.

`python -m benchmarks.chain [SDD]...` times each of those programs, such as an earlier release.
"""

import json
import sys
from pathlib import Path

from benchmarks.controller import scratch, timed
from benchmarks.figures import show
from tests.support.project import SDD, Project, plan_text

TASKS = 6
SECONDS = {"preflight": 3, "implementer": 6, "reviewer": 3, "final-reviewer": 3}
AGENTS_SECONDS = TASKS * (SECONDS["implementer"] + SECONDS["reviewer"]) + 6
SETUP_SECONDS, TEST_SECONDS, LINT_SECONDS = 2, 3, 1

FILES = {
    ".gitignore": "node_modules/\n__pycache__/\n",
    "shop.py": "PRICES = {}\n",
    "test_shop.py": "import unittest\n\nimport shop\n\n\nclass Prices(unittest.TestCase):\n"
    "    def test_0(self):\n        self.assertNotIn(0, shop.PRICES)\n",
}
CHANGE = """
echo "PRICES[$TASK] = $TASK" >>shop.py
printf '\\n    def test_%s(self):\\n        self.assertIn(%s, shop.PRICES)\\n' $TASK $TASK \\
    >>test_shop.py
"""
INSTALL = 'echo >>"$HOME/setups"; mkdir -p node_modules/lib; echo 1 >node_modules/lib/index.js'
TEST = "python3 -m unittest"
LINT = "python3 -m py_compile shop.py"
# What `setup` does besides installing, and what the tests do besides testing.
HABITS = {
    "plain": ("true", "true"),
    "a check writes into node_modules": ("true", "date +%N >node_modules/.prisma"),
    "setup lists every folder": ("find . >/dev/null", "true"),
}


def prepare(project: Project, program: str, setup: str, checks: list[str]) -> None:
    config = f"setup = {json.dumps([setup])}\nchecks = {json.dumps(checks)}\n"
    project.commit(FILES | {".smartpowers/config.toml": config})
    project.program = program


def run_chain(program: str, *flags: str) -> dict[str, float]:
    with scratch(plan_text(TASKS), scripted=True) as project:
        checks = [f"sleep {TEST_SECONDS}; {TEST}", f"sleep {LINT_SECONDS}; {LINT}"]
        prepare(project, program, f"sleep {SETUP_SECONDS}; {INSTALL}", checks)
        for role, seconds in SECONDS.items():
            project.on(role, sh=f"sleep {seconds}" + (CHANGE if role == "implementer" else ""))
        seconds = timed(lambda: project.run(*flags))
        assert project.git("show", "sdd/PLAN:test_shop.py").count("def test_") == TASKS + 1
        return {
            "seconds": seconds,
            "over the agents' time": seconds / AGENTS_SECONDS,
            "dispatches": len(project.calls()),
            "runs of setup": setups(project),
        }


def count_setups(program: str, in_setup: str, in_tests: str) -> int:
    with scratch(plan_text(4), scripted=True) as project:
        prepare(project, program, f"{INSTALL}; {in_setup}", [f"{in_tests}; {TEST}", LINT])
        project.on("implementer", sh=f"{CHANGE}touch part_$TASK.py")
        project.run()
        return setups(project)


def setups(project: Project) -> int:
    return len((project.home / "setups").read_text())


def measure(program: str = SDD) -> dict[str, dict]:
    return {
        "by default": run_chain(program),
        "with --jobs 2": run_chain(program, "--jobs", "2"),
        "runs of setup for 4 tasks": {
            name: count_setups(program, *habits) for name, habits in HABITS.items()
        },
    }


if __name__ == "__main__":
    for path in sys.argv[1:] or [SDD]:
        show({path: measure(str(Path(path).absolute()))})
