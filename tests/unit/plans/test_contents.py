import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import fixture, warnings


def only(text):
    (task,) = parse_plan(text).tasks
    return task


def with_checks(section):
    return f"# Plan\n## Validation Commands\n{section}\n### Task 1: A\n- `rm -r build`\n"


def test_the_plan_gives_its_title_context_constraints_checks_and_spec():
    plan = parse_plan(fixture("headings"))
    assert (plan.title, plan.spec) == ("Loan reminders", "docs/reminders.md")
    assert (plan.constraints, plan.checks) == ("- Send no mail from tests.", ("make test",))
    assert "owner: library team" in plan.context
    assert "Send no mail" not in plan.context
    assert "Phase 1" not in plan.context


def test_front_matter_may_name_the_title_and_the_spec():
    plan = parse_plan('---\ntitle: "Mail"\n# A comment\nspec: a/b.md\n---\n## Task 1: A\n')
    assert (plan.title, plan.spec) == ("Mail", "a/b.md")


def test_constraints_stop_at_the_first_task_even_if_it_is_a_subheading():
    assert parse_plan("## Global Constraints\n- One\n### Task 1: A\nText").constraints == "- One"


def test_a_task_gives_its_files_and_interfaces():
    first, second, _ = parse_plan(fixture("headings")).tasks
    assert first.files == ("loans/store.py",)
    assert second.files == ("loans/query.py", "tests/test_query.py")
    assert second.interfaces == (
        "**Interfaces:**\n- Consumes: `due_date` from Task 1\n- Produces: `late_loans()`"
    )
    assert parse_plan(fixture("kiro")).tasks[0].files == ("loans/store.py", "loans/model.py")
    assert parse_plan(fixture("speckit")).tasks[0].files == ("loans/__init__.py",)


@pytest.mark.parametrize(
    ("section", "checks"),
    [
        ("- `make a`\n- [ ] Run `make b`", ["make a", "make b"]),
        ("- **Lint:** `make a`\n1. `make b` - needs `gcc`", ["make a", "make b"]),
        ("- Tests: `make a` and `make b`", ["make a", "make b"]),
        ("| What | How |\n|-|-|\n| Tests | `make a` |", ["make a"]),
        ("```sh\n# All\nmake a \\\n  -j2\n\nmake b\n```", ["make a -j2", "make b"]),
        ("```console\n$ make a\nok\n```", ["make a"]),
        ("```bash\ncd web\nnpm test\n```", ["set -e\ncd web\nnpm test"]),
    ],
)
def test_checks_may_be_a_list_a_table_or_a_fenced_block(section, checks):
    assert list(parse_plan(with_checks(section)).checks) == checks
    assert warnings(with_checks(section)) == []


@pytest.mark.parametrize(
    "section",
    [
        "- All tests pass",
        "- Look at `build.log` afterwards",
        "`make` is needed first.",
        "- Never run: `make deploy`",
        "```json\n{}\n```",
    ],
)
def test_prose_is_never_taken_as_a_check_and_the_user_is_told(section):
    assert parse_plan(with_checks(section)).checks == ()
    (warning,) = warnings(with_checks(section))
    assert warning.startswith("line 3: this is not taken as a check")


def test_the_commands_of_one_task_or_phase_are_not_checks_of_the_plan():
    commands = "### Validation Commands\n- `make`\n"
    assert parse_plan(f"## Task 1: A\n{commands}").checks == ()
    assert parse_plan(f"## Phase 1\n### Task 1: A\n{commands}").checks == ()


@pytest.mark.parametrize(
    ("text", "done"),
    [
        ("## Task 1: A\n- [x] a\n  - [X] b", True),
        ("## Task 1: A ✅\nText", True),
        ("## Task 1: A (done)\nText", True),
        ("## ~~Task 1: A~~\nText", True),
        ("## Task 1: A\n**Status:** ✅ Complete", True),
        ("- [x] Step 1: A\n\n## Step 1: A\nText", True),
        ("- [x] Step 1: Another\n\n## Step 1: A\nText", False),
        ("## Task 1: A\nText", False),
        ("## Task 1: A\n- [x] a\n- [ ] b", False),
        ("## Task 1: A\n```\n- [x] a\n```", False),
        ("## Task 1: A\n- [x](http://example.com)", False),
        ("## Task 1: Mark loans as done\nText", False),
        ("## Task 1: Show ✅ in the list\nText", False),
        ("## Task 1: A\n**Status:** ✅ Partial", False),
        ("## Task 1: A\n**Status:** not done", False),
    ],
)
def test_a_task_is_done_only_when_the_plan_plainly_says_so(text, done):
    assert only(text).done is done


def test_a_tick_among_other_pictures_is_not_a_done_mark():
    assert not parse_plan("## 🔧 Task 1: Build\n## ✅ Task 2: Test\n").tasks[1].done


def test_optional_kiro_items_do_not_hold_a_task_open_but_others_do():
    assert [task.done for task in parse_plan(fixture("kiro")).tasks] == [True, False, False]


def test_a_fingerprint_follows_the_words_and_not_ticks_numbers_or_spacing():
    plain = only("## Task 1: Add mail\n- [ ] 1.1 Send it\n").fingerprint
    ticked = "## Task 7:\xa0Add mail ✅ DONE \n\nStatus: done\n- [x] 7.1 Send\xa0it  \n\n---\n"
    assert only(ticked).fingerprint == plain
    assert only("## Task 1: Add mail\n- [ ] 1.1 Send them\n").fingerprint != plain
    assert only("## Task 1: Add post\n- [ ] 1.1 Send it\n").fingerprint != plain


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("## Task 1: A\n", "line 1: task 1 is empty"),
        ("## Task 1: A\na\n## Task 1: B\nb", "line 3: task 1 repeats the id on line 1"),
        ("## Task 1: A\nRemove each `TBD`.\nPort: TBD", "line 3: task 1 has a placeholder: TBD"),
        ("## Task 1: A ✅\n- [ ] a", "line 1: task 1 is marked as done but has unticked items"),
        ("- [ ] T001 A\n- [ ] Forgot its id", "line 2: this item belongs to no task"),
        ("## Phase 1\n### Task 1: A\na\n## Phase 2\nb", 'line 4: "Phase 2" holds no task'),
    ],
)
def test_lint_warns_with_the_line(text, warning):
    (only_warning,) = warnings(text)
    assert only_warning.startswith(warning)
    assert parse_plan(text).errors == ()
