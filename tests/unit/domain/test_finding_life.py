"""What becomes of a finding, as the facts of a run move it."""

import pytest

from sdd.domain import facts
from sdd.domain.findings.fates import track_findings
from tests.unit.domain.story import (
    HEAD,
    completed,
    deferred,
    finding,
    fold,
    judged,
    landed,
    opened,
    plan,
    ruled,
)

BUG, LATE = finding("task-1:0.1"), finding("final:0.1")
WANTED = BUG.replace(required=True)
RAISED = [opened("task-1"), judged("task-1", raised=[BUG])]
PARKED = [*RAISED, ruled(facts.Parked, BUG), *completed("task-1")]
CARRIED = [*RAISED, ruled(facts.Carried, BUG), *completed("task-1")]
SENT_BACK = [*PARKED, facts.Requested(kind="fix", findings=(WANTED,)), opened("fix-1", WANTED)]
IN_FINAL = [opened("final"), judged("final", raised=[LATE])]
OVERRULED = facts.Overruled(ruling="R1", text="Mend it.")


@pytest.mark.parametrize(
    ("story", "status", "fate"),
    [
        (RAISED, "open", "pending"),
        ([*RAISED, judged("task-1", addressed=[BUG])], "addressed", "addressed"),
        ([opened("task-1"), deferred(BUG)], "deferred", "deferred"),
        (PARKED, "parked", "parked"),
        (CARRIED, "carried", "carried"),
        ([*CARRIED, opened("task-2", carried=[BUG])], "handed on", "carried"),
        (SENT_BACK, "open", "pending"),
        ([*SENT_BACK, judged("fix-1", addressed=[BUG]), landed("fix-1")], "fixed", "addressed"),
        ([*PARKED, OVERRULED], "overruled", "pending"),
        ([*PARKED, plan("2", removed=["1"])], "lapsed", "lapsed"),
        ([*PARKED, plan("1", removed=["2"])], "parked", "parked"),
        ([*RAISED, deferred(BUG), facts.Abandoned(tasks=("1",), why="")], "lapsed", "lapsed"),
        ([*RAISED, facts.Reopened(tasks=("1",), why=facts.REDO)], "open", "dropped"),
        ([*IN_FINAL, facts.Finished(accepted=False, head=HEAD, open=(LATE,))], "open", "open"),
        ([*RAISED, *completed("task-1")], "open", "missing"),
        ([*CARRIED, facts.Finished(accepted=True, head=HEAD)], "carried", "missing"),
    ],
)
def test_the_status_and_the_fate(story, status, fate):
    first = track_findings(fold(story))[0]
    assert (first.status, first.fate) == (status, fate)


def test_a_finding_that_is_sent_back_is_no_longer_parked():
    assert [fact.finding for fact in fold(PARKED).findings.set_aside()] == [BUG]
    state = fold(SENT_BACK)
    assert state.findings.set_aside() == [] and state.rulings.in_force() == {}


def test_a_carried_finding_waits_for_its_task_and_returns_from_abandoned_work():
    assert fold(RAISED, ruled(facts.Carried, BUG)).findings.carried() == ()
    [carried] = fold(CARRIED).findings.carried()
    assert carried.text == "Defect task-1:0.1 Ruling: Leave it."

    taken = opened("task-2", carried=[carried])
    assert fold(CARRIED, taken).findings.carried() == ()
    redo = facts.Reopened(tasks=("2",), why=facts.REDO)
    assert fold(CARRIED, taken, redo).findings.carried() == (carried,)


def test_what_a_request_does_not_fix_goes_to_the_final_review():
    state = fold(SENT_BACK, judged("fix-1", still_open=[WANTED]), landed("fix-1"))
    assert state.findings.left_over() == (WANTED,)


def test_a_fix_that_never_landed_is_asked_for_again():
    fixed = judged("final", addressed=[LATE])
    assert fold(IN_FINAL, fixed, opened("task-2")).findings.left_over() == (LATE,)
    assert fold(IN_FINAL, fixed, landed("final"), opened("task-2")).findings.left_over() == ()


def test_removing_a_task_leaves_the_final_reviews_findings_to_a_new_one():
    state = fold(IN_FINAL, plan("1", removed=["2"]))
    assert state.findings.to_reconsider == [LATE] and state.findings.left_over() == ()


def test_an_overruled_finding_is_fixed_when_the_users_words_are_carried_out():
    [words] = fold(PARKED, OVERRULED).user.requests["fix-1"].findings
    unmet = [opened("fix-1", words), judged("fix-1", still_open=[words]), landed("fix-1")]
    met = [opened("final", words), judged("final", addressed=[words]), landed("final")]

    assert fold(PARKED, OVERRULED, unmet).findings.status(BUG.id) == "overruled"
    assert fold(PARKED, OVERRULED, unmet, met).findings.status(BUG.id) == "fixed"


def test_overruling_an_earlier_ruling_leaves_the_finding_to_the_later_one():
    again = ruled(facts.Carried, BUG).replace(tasks=(), what="Carry it on.")
    [carried] = fold(CARRIED, opened("final", BUG), again, OVERRULED).findings.carried()
    assert carried.text.endswith("Carry it on.")


def test_overruling_again_drops_the_earlier_words():
    state = fold(PARKED, OVERRULED, OVERRULED.replace(text="Remove it."))
    assert [one.status for one in track_findings(state)] == ["overruled", "dropped", "open"]


def test_a_verdict_on_the_whole_change_replaces_what_the_last_one_deferred():
    first, second = finding("do:0.1", "low"), finding("do:1.1", "low")
    attempts = [deferred(first), judged("do"), deferred(second), judged("do")]
    state = fold(opened("do"), attempts, workflow="do")
    assert [one.fate for one in track_findings(state)] == ["dropped", "deferred"]


def test_either_id_names_a_finding():
    findings = fold(PARKED, IN_FINAL).findings
    assert findings.named("f2") is findings.named(LATE.id) and findings.named("F3") is None
    assert findings.short_ids_with([finding("new"), BUG]) == {"new": "F3", BUG.id: "F1"}
