import json
import shlex

import pytest

from tests.support.project import plan_text
from tests.unit.plans.reading import fixture


def test_check_shows_tasks_dialect_checks_and_spec_without_a_repository(project):
    (project.home / "plan.md").write_text(fixture("headings"))
    out = project.sdd("check", "plan.md", cwd=project.home).stdout
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert rows[:2] == ["Loan reminders", "3 tasks, 1 done (task headings)"]
    assert "2 26-41 Find late loans 1 2" in rows
    assert "3 47-49 Send the reminder all above" in rows
    assert rows[-2:] == ["Spec: docs/reminders.md", "Check: make test"]


def test_check_gives_json_and_exits_0_with_warnings(project):
    project.write("PLAN.md", "## Task 1: A\nFiles: a.py\n\n## Task 1: B\nDepends on: Task 1\n")
    result = json.loads(project.sdd("check", "PLAN.md", "--json").stdout)
    assert result["tasks"][0] == {
        "id": "1",
        "label": "1",
        "title": "A",
        "line": 1,
        "end_line": 2,
        "done": False,
        "depends_on": [],
        "waits_for_earlier": True,
        "files": ["a.py"],
    }
    assert (result["tasks"][1]["id"], result["tasks"][1]["depends_on"]) == ("1-2", ["1"])
    repeated, unchecked = result["warnings"]
    assert repeated.startswith("line 4: task 1 repeats")
    assert unchecked.startswith("no checks declared")


def test_check_lists_the_checks_of_the_config_too(project):
    project.configure('checks = ["make test"]')
    project.plan()
    result = json.loads(project.sdd("check", "PLAN.md", "--json").stdout)
    assert (result["checks"], result["warnings"], result["guessed"]) == (["make test"], [], False)


def test_check_lists_the_tasks_before_it_fails_on_a_cycle(project):
    project.write("PLAN.md", "## Task 1: First\nDeps: 2\n## Task 2: Second\nDeps: 1\n")
    done = project.sdd("check", "PLAN.md", code=2)
    assert "Second" in done.stdout
    assert "PLAN.md: line 1: dependency cycle: 1 -> 2 -> 1" in done.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(None, "there is no plan at PLAN.md", id="missing"),
        pytest.param(b" \n", "is empty", id="empty"),
        pytest.param(b"# Ideas\n", "### Task 1: Title", id="no tasks"),
        pytest.param("## Task 1: Café".encode("cp1252"), "not UTF-8", id="not UTF-8"),
        pytest.param(plan_text(5001).encode(), "limit of 5,000 tasks", id="too many tasks"),
        pytest.param(b"- [ ] Add a thing\n" * 500_000, "100,000 headings", id="too many items"),
        pytest.param(b"x" * 10_000_001, "limit of 10 MB", id="too large"),
    ],
)
def test_check_refuses_what_is_not_a_plan_and_says_why(project, content, message):
    if content is not None:
        (project.repo / "PLAN.md").write_bytes(content)
    done = project.sdd("check", "PLAN.md", code=2)
    assert (done.stdout, message in done.stderr) == ("", True)


def test_check_prints_markup_and_escapes_as_text(project):
    project.write("-plan.md", "# [/b]\x1b[2J\n## Task 1: [red]x\x1b]0;y\x07\nText\n")
    out = project.sdd("check", "--", "-plan.md").stdout
    assert "\x1b" not in out
    assert r"[/b]\x1b[2J" in out
    assert r"[red]x\x1b]0;y\x07" in out


def test_init_writes_the_config_at_the_root_and_a_plan_without_warnings(project):
    (folder := project.repo / "sub").mkdir()
    out = project.sdd("init", cwd=folder).stdout
    assert out.startswith("Wrote ../.smartpowers/config.toml\nWrote PLAN.md\n")
    assert "#" in (project.repo / ".smartpowers/config.toml").read_text()
    result = json.loads(project.sdd("check", "sub/PLAN.md", "--json").stdout)
    assert (len(result["tasks"]), result["warnings"]) == (2, [])


def test_init_overwrites_nothing(project):
    files = [project.write(name, "mine") for name in ("PLAN.md", ".smartpowers/config.toml")]
    assert project.sdd("init").stdout.count("Kept") == 2
    assert [file.read_text() for file in files] == ["mine", "mine"]


def test_init_outside_a_repository_says_to_make_one(project):
    assert "git init" in project.sdd("init", cwd=project.home).stdout
    assert (project.home / ".smartpowers/config.toml").exists()


def test_check_says_where_sections_go_and_why_a_task_waits(project):
    tasks = "".join(f"## Task {n}: A\nDepends on: none\nFiles: a.py\n" for n in (1, 2))
    project.write("PLAN.md", f"# Mail\n{tasks}## Scope\nUTC.\n### More\nb\n## Self-review\nFine.\n")
    rows = [" ".join(line.split()) for line in project.sdd("check", "PLAN.md").stdout.splitlines()]
    assert "2 5-7 A 1 (shares a.py) 1" in rows
    assert {
        "Mail 1-1 every agent, as background",
        "Scope 8-11 every brief",
        "Self-review 12-13 pre-flight and final review only",
    } <= set(rows)
    result = json.loads(project.sdd("check", "PLAN.md", "--json").stdout)
    assert result["waits"] == {"1": {}, "2": {"1": "shares a.py"}}
    assert [section["use"] for section in result["sections"]] == ["context", "rules", "none"]
    project.commit({"a.py": ""})
    assert "task 2 waits for 1: it shares a.py" in project.sdd("run", "PLAN.md", "--dry-run").stdout


def test_the_command_that_a_file_without_tasks_is_refused_with_makes_a_plan_of_it(project):
    project.commit({"my ideas.md": "Readers forget their loans.", "tasks.md": "- [ ] T001 Mail"})
    refusal = project.sdd("run", "my ideas.md", code=2).stderr
    assert "The tasks may be in tasks.md." in refusal
    assert project.calls() == []
    project.sdd(*shlex.split(refusal.partition("turn it into a plan: sdd ")[2]))
    assert "Readers forget their loans." in project.calls("planner")[0]["prompt"]
    project.sdd("check", "my ideas-plan.md")
