"""How each subject of the state follows the facts."""

import pytest

from sdd.domain import facts
from tests.unit.domain.story import (
    BASE,
    HEAD,
    WHY,
    check,
    completed,
    finding,
    fold,
    judged,
    landed,
    opened,
    plan,
)

FIRST_DONE = [opened("task-1"), *completed("task-1")]
ACCEPTED = [opened("final"), landed("final"), facts.Finished(accepted=True, head=HEAD)]
SKIP = facts.SkipRequested(tasks=("1",), title="Step 1")
REDO = facts.Reopened(tasks=("1",), why=facts.REDO)
ASKED = facts.Question(id="q", tasks=("1",), label="Task 1", text="Which?")
RULING = facts.Ruling(tasks=("1",), **WHY)


@pytest.mark.parametrize(
    ("story", "pending"),
    [
        ([], "12"),
        (FIRST_DONE, "2"),
        ([*FIRST_DONE, REDO], "12"),
        ([SKIP], "2"),
        ([SKIP, REDO], "12"),
        ([opened("task-1"), landed("task-1"), SKIP], "12"),
        ([*FIRST_DONE, plan("1", "2", "3").replace(renamed={"1": "3"})], "12"),
    ],
)
def test_which_tasks_are_pending(story, pending):
    assert [task.id for task in fold(story).tasks.pending()] == list(pending)


def test_a_check_that_is_red_at_the_base_is_excused_until_it_first_passes():
    red = facts.Baseline(commit=BASE, runs=(check(False),))
    assert fold(red, landed("task-1", [check(False)])).checks.never_green == ("make",)
    assert fold(red.replace(required=("make",))).checks.never_green == ()

    mended = judged("task-1", checks=[check(True)])
    checks = fold(red, mended, landed("task-2", [check(False)])).checks
    assert (checks.never_green, checks.red) == ((), ("make",))


@pytest.mark.parametrize(
    "more", [REDO, plan("1", "2", "3"), facts.Requested(kind="fix", findings=(finding("user:1"),))]
)
def test_more_work_withdraws_the_verdict(more):
    done = [*FIRST_DONE, opened("task-2"), *completed("task-2"), *ACCEPTED]
    assert fold(done, plan("1", "2")).finished and not fold(done, more).finished


def test_later_work_makes_the_final_review_obsolete_and_withdraws_its_question():
    state = fold(opened("final"), ASKED.replace(tasks=()), opened("task-2"))
    assert (state.work.final, state.work.final_reviews, state.questions.open()) == (None, 1, [])
    assert state.work.is_abandoned("final") and state.work.is_current("task-2")


def test_an_instruction_calls_for_reading_the_whole_branch_again():
    assert fold(ACCEPTED, plan("1", "2", "3")).work.last_verdict == "final"
    work = fold(ACCEPTED, facts.Steered(text="Use tabs.")).work
    assert work.final_is_outdated and not work.last_verdict


def test_an_answer_ends_a_pause_unless_its_question_was_withdrawn():
    paused, answer = facts.RunPaused(reason="Which?"), facts.Answer(question="q", text="That.")
    state = fold(ASKED, paused, answer)
    assert state.questions.answers == {"q": "That."} and not state.stopped

    state = fold(ASKED, FIRST_DONE, paused, answer)
    assert state.questions.answers == {} and state.stopped


@pytest.mark.parametrize(
    "ending", [SKIP, plan("2", removed=["1"]), facts.Overruled(ruling="R1", text="No.")]
)
def test_a_ruling_ends_with_its_task_or_when_it_is_overruled(ending):
    assert list(fold(RULING, RULING.replace(tasks=()), ending).rulings.in_force()) == ["R2"]


def test_an_overruling_asks_for_a_repair_only_of_work_that_has_begun():
    overruled = facts.Overruled(ruling="R1", text="No.")
    assert fold(RULING, overruled).work.open_requests() == []
    assert fold(RULING, FIRST_DONE, overruled).work.open_requests() == ["fix-1"]


def test_a_command_is_open_until_it_records_an_ending():
    started = facts.CommandStarted()
    assert fold(started).commands.is_open
    commands = fold(started, facts.RunPaused(reason=""), started, ACCEPTED).commands
    assert (commands.count, commands.pauses, commands.verdicts) == (2, 1, 1)
    assert not commands.is_open
