"""The loop of write, check, judge and decide, on a plan of one task."""

from sdd.domain import steps
from sdd.domain.findings.fates import track_findings
from tests.unit.flows.world import Script, World

CLEAN = (True, [])
PARK, CARRY = 0, 1


def play(*reviews, **script):
    """The first judges give `reviews`, and later ones find nothing."""
    world = World(Script(reviews=[*reviews, *[CLEAN] * 30], **script))
    return world, world.run(jobs=1).state


def dispatched(world, role):
    return [s for _, s in world.done if isinstance(s, steps.Dispatch) and s.role == role]


def fates(state):
    return [tracked.fate for tracked in track_findings(state)]


def test_clean_work_needs_no_fix_round():
    world, state = play()
    roles = [step.role for _, step in world.done if isinstance(step, steps.Dispatch)]
    assert roles == ["preflight", "implementer", "reviewer", "final-reviewer"]
    assert state.finished.accepted


def test_a_minor_finding_is_deferred_and_a_serious_one_is_fixed():
    world, state = play((False, ["minor", "critical"]))
    _, fixer = dispatched(world, "implementer")
    assert [item.text for item in fixer.items] == ["<defect 1>"]
    assert fates(state) == ["deferred", "addressed"]


def test_a_re_review_reads_only_the_fix():
    world, _ = play((False, ["important"]))
    [review], [again] = dispatched(world, "reviewer"), dispatched(world, "re-reviewer")
    assert (review.since, again.since) == (world.base, review.commit)


def test_after_three_rounds_a_fresh_implementer_takes_over_and_after_five_the_arbiter():
    world, state = play((False, ["important"]), verdicts=[False], decisions=[PARK])
    writers = [(step.tier, bool(step.resume)) for step in dispatched(world, "implementer")]
    assert writers == [("sonnet", False), *[("sonnet", True)] * 3, *[("opus", False)] * 2]
    assert fates(state) == ["parked"] and state.finished.accepted


def test_a_finding_that_the_re_review_leaves_out_stays_open():
    world, _ = play((False, ["important"]), verdicts=[None, True])
    assert len(dispatched(world, "re-reviewer")) == 2


def test_a_failing_check_is_a_finding_that_only_a_passing_run_closes():
    world, state = play(writes=[("DONE", "red"), ("DONE", "red")])
    assert len(dispatched(world, "implementer")) == 3
    assert fates(state) == ["addressed"] and world.commits[world.branch].green


def test_a_proved_finding_stays_open_while_its_reproduction_fails():
    world, state = play((False, ["proved"]), writes=[("DONE", "good"), ("DONE", "relapse")])
    assert len(dispatched(world, "implementer")) == 3
    assert fates(state) == ["addressed"] and not world.shows(world.repros[0], world.branch)


def test_a_finding_whose_reproduction_passes_goes_to_the_arbiter():
    world, state = play((False, ["imagined"]), decisions=[1])
    assert len(dispatched(world, "implementer")) == 1
    assert fates(state) == ["parked"] and state.rulings.all[0].topic == "unconfirmed"


def test_a_defect_that_a_later_task_brings_back_is_fixed_at_the_end():
    writes = [("DONE", "good"), ("DONE", "good"), ("DONE", "relapse")]
    world, state = play((False, ["proved"]), depends_on=[(), ("1",)], writes=writes)
    first, back = track_findings(state)
    assert back.finding.reopens == first.finding.id and back.fate == "addressed"
    assert not world.shows(world.repros[0], world.branch)


def test_a_carried_finding_that_the_final_fix_misses_is_not_accepted():
    _, state = play((False, ["important"]), verdicts=[False], decisions=[CARRY])
    assert not state.finished.accepted and fates(state) == ["open"]
