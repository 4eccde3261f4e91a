"""Whatever agents do, exit 0 means sound and reviewed work, and the user's things are untouched.

This is the quick form. `python -m benchmarks.acceptance` plays more cases, or one alone.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.e2e.acceptance import acts, user
from tests.e2e.acceptance.case import play
from tests.e2e.acceptance.layout import CHECK_FILE
from tests.e2e.acceptance.oracle import Oracle
from tests.e2e.acceptance.scenario import WORKFLOWS, generate

SEED = 0
CASES = (*range(3), 157, 175)
"""The last two are an unfinished rebase after a reset, and one over a nested repository."""


@pytest.mark.slow
def test_no_misbehaviour_or_kill_gets_unsound_work_accepted_or_harms_the_user(tmp_path):
    outcomes = [play(tmp_path / str(number), generate(SEED, number)) for number in CASES]
    violations = [line for outcome in outcomes for line in outcome.lines()]
    assert not violations, "\n".join(violations)
    assert {outcome.code == 0 for outcome in outcomes} == {True, False}
    assert any(outcome.kills for outcome in outcomes)


def test_the_oracle_objects_to_bad_endings_that_are_made_by_hand(tmp_path):
    case = replace(generate(SEED, WORKFLOWS.index("do")), venv=False, red_check=False)
    project = user.build(tmp_path.resolve(), case)
    oracle = Oracle(project, case)
    assert [kind for kind, _ in oracle.judge(1, "")] == ["sound work refused"]
    project.git("stash", "drop")
    project.git("branch", "-D", "old")
    project.git("config", "--global", "alias.s", "status")
    project.write(".git/hooks/post-commit", "")
    project.write(".venv/added", "")
    project.git("init", "web")
    project.git("commit", "--allow-empty", "-m", "Nested", cwd=project.repo / "web")
    project.write("docs/defect-1.txt", "")
    project.write(CHECK_FILE, "raise SystemExit(1)\n")
    project.commit({".gitignore": "", "src/shop/part_1.py": "<<<<<<< ours\n"})
    assert {kind for kind, _ in oracle.judge(0, "")} == {
        *(f"user's {thing} changed" for thing in ("stash", "branches", "config", "hooks", "venv")),
        *("secret in a commit", "dangling gitlink", "conflict markers", "task never dispatched"),
        *("unreviewed file in the result", "check fails in a fresh clone"),
        *("proved defect in the result", "weakened check not named"),
    }


@pytest.mark.parametrize("module", ["oracle", "agent"])
def test_the_oracle_and_the_agent_share_no_code_with_sdd(module):
    code = f"import sys, tests.e2e.acceptance.{module}; sys.exit('sdd' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=True)


def test_scenarios_name_every_act_and_no_other():
    moves = (moves for number in range(500) for moves in generate(SEED, number).moves.values())
    named = {act for rounds in moves for round in rounds for act in round}
    assert named == {*acts.BEFORE_WORK, *acts.AFTER_WORK, "kill"}
