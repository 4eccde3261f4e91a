import re
import shutil
import subprocess

import pytest

from sdd.plans.ticket import parse_ticket

TICKET = """# Add a flag

## Mechanical checks (run these)
- `test -e flag` passes
- The linter is happy

## Acceptance criteria
- `touch never` is documented
"""


@pytest.fixture
def project(project):
    project.commit({"T.md": TICKET})
    return project


def test_a_revise_goes_to_a_fresh_implementer(project):
    project.on("implementer", sh="echo $ROUND > flag")
    ran = [{"command": "lint", "result": "clean"}]
    project.on("evaluator", round=0, result={"verdict": "revise", "reasons": ["No test"]})
    project.on("evaluator", result={"commands": ran})
    assert "`lint`: clean" in project.sdd("ticket", "T.md").stdout
    assert [call["tier"] for call in project.calls()] == ["sonnet", "opus"] * 2
    writer, evaluator = project.calls(round=1)
    assert writer["resume"] is None
    assert "No test" in writer["prompt"]
    for expected in (
        TICKET.strip(),
        "Report of task None, round 1.",
        "`test -e flag` passed",
        "+1",
    ):
        assert expected in evaluator["prompt"]
    assert "no automated test proves" in evaluator["prompt"]
    assert "automated test" not in writer["prompt"]
    assert project.git("status", "--short") == "?? flag"
    assert project.status("T.md")["state"] == "complete"


@pytest.mark.slow
def test_a_failing_mechanical_check_outweighs_a_pass_and_the_third_cycle_is_the_last(project):
    closing = project.sdd("ticket", "T.md", code=1).stdout
    assert project.roles() == ["implementer", "evaluator"] * 3
    assert "`test -e flag` failed" in closing


@pytest.mark.slow
def test_evaluate_judges_commits_and_uncommitted_work_once(project):
    project.git("switch", "-qc", "feature")
    project.commit({"flag": "committed\n"})
    project.git("switch", "-q", "main")
    project.commit({"unrelated": "later on main\n"})
    project.git("switch", "-q", "feature")
    project.write("extra", "uncommitted\n")
    project.write("note.md", "I tried it by hand.")
    project.on("evaluator", times=1, result={"verdict": "revise", "reasons": ["No test"]})
    for _ in range(2):
        assert "No test" in project.sdd("evaluate", "T.md", "--handoff", "note.md", code=1).stdout
    [call] = project.calls()
    for expected in ("+committed", "+uncommitted", "I tried it by hand."):
        assert expected in call["prompt"]
    assert "later on main" not in call["prompt"]

    project.sdd("evaluate", "T.md", "--base", "HEAD")
    assert "+committed" not in project.calls()[1]["prompt"]


@pytest.mark.slow
def test_evaluate_runs_a_failed_check_again(project):
    command = ("evaluate", "T.md", "--check", f"test -e {project.home}/database")
    project.write("flag", "mine\n")
    project.sdd(*command, code=1)
    (project.home / "database").touch()
    project.sdd(*command)


@pytest.mark.slow
def test_an_evaluator_that_edits_cannot_reach_the_checkout_and_revise_needs_a_reason(project):
    project.write("flag", "mine\n")
    project.on("evaluator", times=1, sh="echo theirs > flag")
    project.on("evaluator", times=1, result={"verdict": "revise"})
    project.sdd("evaluate", "T.md")
    assert "at least one reason" in project.calls()[2]["prompt"]
    assert (project.repo / "flag").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("item", "commands"),
    [
        ("`pytest`", ["pytest"]),
        ("[ ] `pytest -q` passes with no failures", ["pytest -q"]),
        ("Run `make`.", ["make"]),
        ("**Lint:** `ruff check .` and `mypy`", ["ruff check .", "mypy"]),
        ("Tests pass (`npm test`)", ["npm test"]),
        ("`README.md` mentions the flag", []),
        ("No `print` calls remain in `src/`", []),
        ("The output contains `Hello world`", []),
        ("`grep -r TODO src` finds nothing", []),
        ("`tool --bad` exits 2", []),
        ("Ensure `make test` passes", ["make test"]),
        ("`mypy` reports no errors", ["mypy"]),
        ("Tests: `make test`; lint: `make lint`", ["make test", "make lint"]),
        ("`cd web; npm test` and `./check.py`", ["cd web; npm test", "./check.py"]),
        ("`scripts/lint.sh`", ["scripts/lint.sh"]),
        ("`grep -rn TODO src` is empty", []),
        ("`GET /health` returns 200", []),
        ("`package.json`: version is bumped", []),
        ("New file: `src/export.py`", []),
    ],
)
def test_which_code_spans_are_commands(item, commands):
    ticket = parse_ticket(f"## Mechanical checks\n- {item}\n## Acceptance criteria\n- It works")
    assert list(ticket.commands) == commands


@pytest.mark.parametrize(
    ("text", "commands", "criteria"),
    [
        ("# Flat\n- `pytest` passes\n- It works", (), 2),
        ("**Mechanical Checks**\n* `make`\n\n**Acceptance Criteria:**\n1. Works", ("make",), 1),
        ("Mechanical checks:\n```sh\nmake\n```\nAcceptance criteria:\n- Works", ("make",), 1),
        ("# Mechanical checks\n## Fast\n- `make`\n# Notes\n- `rm -r x`", ("make",), 1),
        ("## Acceptance criteria\n\nTBD\n## Notes\n- A note", (), 0),
        ("```\n## Acceptance criteria\n- An example\n```", (), 0),
    ],
)
def test_the_two_lists_as_people_write_them(text, commands, criteria):
    ticket = parse_ticket(text)
    assert (ticket.commands, len(ticket.criteria)) == (commands, criteria)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("name", ["other-commands.md", "record.md"])
def test_the_documented_gate_passes_actionlint(pytestconfig, tmp_path, name):
    page = (pytestconfig.rootpath / "docs" / name).read_text()
    (workflow := tmp_path / "gate.yml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    linted = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
