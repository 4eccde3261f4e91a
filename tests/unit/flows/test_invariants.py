"""Whatever agents answer, and wherever the controller dies, the same things hold."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdd.domain import facts, steps
from sdd.domain.findings.fates import track_findings
from sdd.domain.keys import Key
from tests.unit.flows.world import CHECK, PROBE, Script, World

STATUSES = ("DONE", "DONE", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED")
KINDS = ("important", "minor", "critical", "mandated", "unverified", "proved", "imagined")


def some(elements, most=6):
    return st.lists(elements, min_size=1, max_size=most)


@st.composite
def graphs(draw):
    earlier = (range(1, task) for task in range(1, draw(st.integers(2, 4)) + 1))
    return [tuple(str(n) for n in tasks if draw(st.booleans())) for tasks in earlier]


works = st.sampled_from(("good", "red", "empty", "rejected", "relapse"))
scripts = st.builds(
    Script,
    depends_on=graphs(),
    batch=st.booleans(),
    red_base=st.booleans(),
    lean=st.booleans(),
    probe=st.sampled_from(("", "proved", "imagined")),
    writes=some(st.tuples(st.sampled_from(STATUSES), works), 16),
    reviews=some(st.tuples(st.booleans(), st.lists(st.sampled_from(KINDS), max_size=2)), 4),
    verdicts=some(st.sampled_from((True, False, None)), 3),
    decisions=some(st.integers(0, 3)),
    stops=some(st.booleans()),
    merges=some(st.sampled_from(("good", "red", "conflict"))),
    delays=some(st.integers(0, 5)),
    afterwards=st.lists(
        st.tuples(st.sampled_from(("fix", "ask", "overrule")), st.integers(0, 9)), max_size=2
    ),
)


@pytest.mark.parametrize("jobs", [1, 4])
@settings(max_examples=40)
@given(script=scripts, lives=st.lists(st.integers(1, 40), max_size=4))
def test_the_invariants_hold_for_any_sequence_of_results(jobs, script, lives):
    world = World(script)
    end = world.run(jobs, lives)
    noted = [entry.fact for entry in end.contents.entries]

    require_nothing_paid_twice_and_caps_kept(world, end.state, noted)
    require_complete_to_mean_checked_reviewed_and_landed(world, end.state)
    if end.state.finished:
        require_an_honest_ending(world, end.state, noted)
        require_every_finding_to_be_settled(world, end.state)
    if jobs == 1 and lives:
        assert ledger(end) == ledger(World(script).run(jobs))


def ledger(process):
    return [line for entry in process.contents.entries for line in entry.lines]


def dispatches(world):
    return [(key, step) for key, step in world.done if isinstance(step, steps.Dispatch)]


def require_nothing_paid_twice_and_caps_kept(world, state, noted):
    assert max(Counter(key for key, _ in dispatches(world)).values()) == 1
    assert all(step.writes or step.resume is None for _, step in dispatches(world))
    completions = [task for f in noted if isinstance(f, facts.Completed) for task in f.tasks]
    assert len(completions) == len(set(completions))
    for subject, passes in state.work.passes.items():
        rounds = [judged.loop.round for judged in passes]
        first = 1 if subject in state.user.requests else 0  # its findings stand in for a review
        assert rounds == list(range(first, first + len(rounds)))
        assert rounds[-1] <= (1 if Key(subject).is_final and not state.tasks.unreviewed() else 5)
        answered = sum(id.startswith(f"{subject}/round") for id in state.questions.answers)
        assert passes[-1].loop.redispatches <= 3 + answered


def require_complete_to_mean_checked_reviewed_and_landed(world, state):
    on_branch = world.history(world.branch)
    checked = {step.commit for _, step in world.done if isinstance(step, steps.RunChecks)}
    assert {landed.tip for landed in state.work.landed.values()} <= checked

    reviewed, lean = set(), state.tasks.unreviewed()
    for _, step in dispatches(world):
        if step.role in ("reviewer", "re-reviewer") or (step.role == "final-reviewer" and lean):
            reviewed |= world.history(step.commit) - world.history(step.since)
    assert on_branch.intersection(world.written) <= reviewed or (lean and not state.finished)

    ruled = {r.finding.id for r in state.rulings.all if isinstance(r, facts.Parked | facts.Carried)}
    for task, completed in state.tasks.completed.items():
        standing = state.work.loop_of(completed.work_item)
        assert completed.head in on_branch & checked
        assert {finding.id for finding in standing.open} <= ruled
        assert completed.parked or not standing.open
        if not world.commits[completed.head].green:
            assert completed.parked or not world.commits[completed.base].green
        for needed in set(world.script.depends_on[int(task) - 1]) - set(completed.tasks):
            assert state.tasks.completed[needed].head in world.history(completed.base)


def require_an_honest_ending(world, state, noted):
    finished = state.finished
    assert len(state.tasks.completed) == len(world.script.depends_on)
    assert finished.head == world.branch and finished.accepted == (not finished.open)
    if finished.accepted:
        assert world.written_in_turn <= world.history(world.branch)
        assert not world.shows(PROBE, world.branch) or any(r.reconsiders for r in state.rulings.all)
        if not world.commits[world.branch].green:
            tips = (world.base, *(landed.tip for landed in state.work.landed.values()))
            assert not any(world.commits[tip].green for tip in tips)
            assert any(CHECK in f.text for f in noted if isinstance(f, facts.Notice))

    deferred = (fact.finding.text for fact in noted if isinstance(fact, facts.Deferred))
    dismissed = (r.about for r in state.rulings.all if r.what.startswith(("note", "park")))
    carried = (finding.text for opened in state.work.opened.values() for finding in opened.carried)
    endings = (fact for fact in noted if isinstance(fact, facts.Finished))
    reported = (finding.text for ending in endings for finding in ending.open)
    fates = " ".join((*world.addressed, *deferred, *dismissed, *carried, *reported))
    assert [text for text in world.raised if text not in fates] == []


def require_every_finding_to_be_settled(world, state):
    tracked = track_findings(state)
    assert [one for one in tracked if one.fate == "missing"] == []
    assert {one.finding.id for one in tracked if one.fate == "open"} == {
        finding.id for finding in state.finished.open
    }
    if state.finished.accepted:
        assert [one for one in tracked if one.fate == "pending"] == []
        set_aside = {fact.finding.repro for fact in state.findings.set_aside()}
        proved = {one.proved_by for one in tracked if one.proved_by}
        assert {repro for repro in proved if world.shows(repro, world.branch)} <= set_aside
