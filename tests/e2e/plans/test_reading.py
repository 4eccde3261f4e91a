"""A plan in no fixed format: pre-flight says which lines are its tasks."""

import json

import pytest

BOARD = """# Garden

## Phase 1: Spring

| What | State |
|---|---|
| Dig the long bed | done |
| Sow the early beans | todo |
| Net the cabbages | todo |

## Some day

- [ ] Build a pond
"""


def read(title, line, **more):
    return {"title": title, "line": line, "end_line": line, **more}


READING = [read("Dig", 7, done=True), read("Sow", 8), read("Net", 9)]


def built(project):
    """The task and the first line of the brief that is a table row or a list item."""
    briefs = ((c["task"], c["prompt"].split("<brief ")[1]) for c in project.calls("implementer"))
    return [
        (task, next(line for line in brief.split("\n") if "todo" in line or "[ ]" in line))
        for task, brief in briefs
    ]


@pytest.fixture
def board(project):
    project.commit({"PLAN.md": BOARD})
    project.on("preflight", times=1, result={"reading": READING})
    return project


def test_a_reading_replaces_the_guess_once_it_is_valid(project):
    project.commit({"PLAN.md": BOARD})
    assert json.loads(project.sdd("check", "PLAN.md", "--json").stdout)["guessed"] is True
    project.on("preflight", times=1, result={"reading": [read("Sow", 80)]})
    project.on("preflight", result={"reading": READING, "tasks": [{"id": "3", "tier": "opus"}]})
    project.run()

    first, second = project.calls("preflight")
    assert "\n8|| Sow the early beans | todo |\n" in first["prompt"]
    assert "is no range of the plan's lines" in second["prompt"]
    assert built(project) == [
        ("2", "| Sow the early beans | todo |"),
        ("3", "| Net the cabbages | todo |"),
    ]
    assert project.calls("implementer")[1]["tier"] == "opus"
    assert "only tasks are: Dig; Sow; Net" in project.calls("final-reviewer")[0]["prompt"]
    (ruling,) = project.lines("Ruling:")
    assert "3 tasks (by line: 7 done, 8, 9)" in ruling
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_it_survives_an_edit_and_a_tick_is_not_read_again(board):
    board.run("--until", "2", code=3)
    board.commit(
        {"PLAN.md": (text := BOARD.replace("Garden\n", "Garden\n\n\n").replace("[ ]", "[x]"))}
    )
    assert "Net" in board.run("--dry-run").stdout
    board.run("--step", code=3)
    assert len(board.calls("preflight")) == 1

    board.commit({"PLAN.md": text.replace("| Dig", "| Weed the path | todo |\n| Dig")})
    again = [read("Weed", 9), read("Dig", 10, done=True), read("Sow", 11), read("Net", 12)]
    board.on("preflight", result={"reading": again})
    board.run()
    assert [task for task, _ in built(board)] == ["2", "3", "5"]
    assert built(board)[-1][1] == "| Weed the path | todo |"
    board.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize("finished", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_overruling_it_has_the_plan_read_again(board, finished):
    board.run() if finished else board.run("--step", code=3)
    board.sdd("overrule", "PLAN.md", "R1", "Build the pond, and no nets.")
    board.on("preflight", result={"reading": [*READING[:2], read("Pond", 13, id="pond")]})
    board.configure("tick_plan = true")
    board.run()

    assert "Build the pond, and no nets." in board.calls("preflight")[1]["prompt"]
    assert [task for task, _ in built(board)] == (["2", "3", "pond"] if finished else ["2", "pond"])
    board.sdd("finish", "PLAN.md", "--merge")
    assert (board.repo / "PLAN.md").read_text() == BOARD.replace("[ ]", "[x]")
    board.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_task_that_is_moved_to_some_day_is_named_and_not_built(project):
    project.commit({"PLAN.md": "# Garden\n- [ ] Dig\n- [ ] Sow\n## Some day\n- [ ] Pond\n"})
    project.on("preflight", times=1, result={"reading": [read("Dig", 2), read("Sow", 3)]})
    assert 'context, including "Pond"' in project.run("--step", code=3).stdout
    project.write("PLAN.md", "# Garden\n- [ ] Dig\n## Some day\n- [ ] Pond\n- [ ] Sow\n")
    project.on("preflight", result={"reading": [read("Dig", 2)]})
    (ruling,) = json.loads(project.run("--json").stdout)["rulings"]
    assert 'context, including "Sow"' in ruling["what"]
    assert [call["task"] for call in project.calls("implementer")] == ["1"]
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_file_with_no_work_exits_2_and_leaves_no_run(project):
    project.commit({"PLAN.md": "# Manual\n## Steps\n1. Open it\n2. Read it\n"})
    project.on("preflight", result={"reading": []})
    assert "no tasks found" in project.run(code=2).stderr
    assert "No runs" in project.sdd("status").stdout
    assert (project.git("branch"), project.workspace().exists()) == ("* main", False)
    project.plan(1)
    project.run()
    assert project.roles().count("implementer") == 1


@pytest.mark.slow
def test_a_task_that_is_only_a_link_gets_its_file(project):
    rows = "| 1 | [beds](beds.md) |\n| 2 | [keys](../../keys.md) |\n"
    project.commit({"docs/index.md": f"| No. | File |\n|-|-|\n{rows}"})
    project.write("docs/beds.md", "Dig two spades deep.")
    (project.folder / "keys.md").write_text("Under the mat.")
    project.on("preflight", result={"reading": [read("Beds", 3), read("Keys", 4)]})
    project.sdd("run", "docs/index.md")
    one, two = (call["prompt"] for call in project.calls("implementer"))
    assert ("two spades" in one, "two spades" in two, "the mat" in two) == (True, False, False)


@pytest.mark.slow
def test_a_link_may_have_a_title_and_start_at_the_root(project):
    index = '- [ ] [Beds](/docs/beds.md "The beds")\n- [ ] [Nets](docs/nets.md)\n'
    project.commit({"docs/index.md": index, "docs/beds.md": "Two spades.", "docs/nets.md": "Fine."})
    project.sdd("run", "docs/index.md")
    one, two = (call["prompt"] for call in project.calls("implementer"))
    assert "Two spades." in one and "says:\n\nFine." in two


@pytest.mark.slow
def test_the_run_waits_for_a_task_that_is_a_persons(project):
    kinds = ("auto", "checkpoint:human-action", "auto")
    tasks = (
        f'<task type="{kind}">\n<name>Step {n}</name>\n</task>\n' for n, kind in enumerate(kinds)
    )
    project.commit({"PLAN.md": "".join(tasks)})
    assert "waits until you do task 2" in project.sdd("check", "PLAN.md").stdout
    assert "task 2 is for you to do first" in project.run("--jobs", "2", code=3).stderr
    assert [call["task"] for call in project.calls("implementer")] == ["1"]
    project.run()
    assert [call["task"] for call in project.calls("implementer")] == ["1", "3"]
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_skipping_a_guessed_task_skips_the_tasks_that_are_found_in_it(project):
    project.commit({"PLAN.md": BOARD})
    project.sdd("skip", "PLAN.md", "1")
    project.on("preflight", result={"reading": [*READING, read("Pond", 13)]})
    project.run()
    assert built(project) == [("4", "- [ ] Build a pond")]


@pytest.mark.slow
def test_a_reading_may_find_that_everything_is_done(project):
    project.commit({"PLAN.md": BOARD})
    project.on("preflight", result={"reading": READING[:1], "requirements": ["The bed is dug."]})
    project.run()
    assert project.roles() == ["preflight"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("point", ["before step */apply", "after step */apply", "after *reading-0"])
def test_a_kill_neither_loses_the_reading_nor_pays_for_it_twice(board, point):
    board.run(env={"SDD_FAULT": point}, code=-9)
    board.run()
    assert (len(board.calls("preflight")), len(board.lines("Ruling:"))) == (1, 1)
    assert [task for task, _ in built(board)] == ["2", "3"]


def test_a_dry_run_counts_preflight_where_the_guess_finds_nothing(project):
    project.commit({"PLAN.md": "# Garden\n## Beds\nDig them.\n## Beans\nSow them.\n"})
    shown = json.loads(project.run("--dry-run", "--json").stdout)
    assert shown["tasks"] == [] and shown["estimate"]["dispatches"] > 0
