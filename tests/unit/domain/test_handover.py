"""Which of the agents' notes reach the user."""

from sdd.domain import facts, handover
from tests.unit.domain.story import completed, fold, judged, landed, opened

MIGRATE = "Run `flask migrate`."


def said(work_item, **loop):
    fact = judged(work_item)
    return [opened(work_item), fact.replace(loop=fact.loop.replace(**loop))]


def release_steps(*story, **options):
    return [note.text for note in handover.before_release(fold(*story, **options))]


def test_a_note_that_is_made_twice_is_listed_once_with_both_sources():
    first = said("task-1", before_release=(MIGRATE, "None.", " "))
    second = said("task-2", before_release=("run  flask migrate", "Set KEY."))
    notes = handover.before_release(fold(first, completed("task-1"), second))
    assert [(n.text, n.source) for n in notes] == [
        (MIGRATE, "task-1, task-2"),
        ("Set KEY.", "task-2"),
    ]


def test_a_merge_keeps_its_notes_and_so_does_a_final_fix_if_it_lands():
    merge = opened("task-1"), said("task-1/merge-1", before_release=(MIGRATE,))
    assert release_steps(*merge) == release_steps(*merge, completed("task-1")) == [MIGRATE]
    final = said("final", before_release=(MIGRATE,))
    assert release_steps(final, landed("final"), opened("task-2")) == [MIGRATE]
    assert release_steps(final, opened("task-2")) == []


def test_skipped_and_redone_work_takes_its_notes_with_it():
    first = said("task-1", before_release=(MIGRATE,))
    assert release_steps(first, facts.Abandoned(tasks=("1",), why="skipped")) == []
    redo = completed("task-1"), facts.Reopened(tasks=("1",), why=facts.REDO), said("task-1~1")
    assert release_steps(first, *redo) == [MIGRATE]  # until other work has taken its place
    assert release_steps(first, *redo, completed("task-1~1")) == []


def test_a_batch_keeps_its_notes_while_part_of_it_stands():
    both = {"tasks": ("1", "2")}
    batch = [*said("task-1", before_release=(MIGRATE,)), *completed("task-1")]
    redo = facts.Reopened(tasks=("2",), why=facts.REDO), said("task-2~1"), completed("task-2~1")
    assert release_steps([fact.replace(**both) for fact in batch], *redo) == [MIGRATE]


def test_feedback_keeps_the_earlier_notes_and_replaces_the_overview():
    story = said("do", before_release=(MIGRATE,), overview="Old"), said("do~1", overview="New")
    assert release_steps(*story, workflow="do") == [MIGRATE]
    assert handover.overview(fold(*story, workflow="do")) == "New"


def test_only_evidence_closes_a_step_by_hand_and_a_later_judge_can_reopen_it():
    story = [said("task-1", by_hand=("Open it.", "Print it.")), completed("task-1")]
    to_open, to_print = handover.by_hand(fold(*story))
    proofs = {to_open.id: "It opened.", to_print.id: "", "H-none": "Made up."}
    story += said("final", verified=proofs), landed("final")
    state = fold(*story)
    assert handover.by_hand(state) == [to_print]
    assert [(n.text, n.evidence) for n in handover.verified(state)] == [("Open it.", "It opened.")]
    assert handover.verified(fold(*story, said("task-2", by_hand=("open it",)))) == []
