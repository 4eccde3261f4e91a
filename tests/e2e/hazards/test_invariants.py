"""Whatever agents answer, and wherever the controller dies, the same things hold."""

import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdd.domain import facts, steps
from tests.e2e.hazards.world import CHECK, Script, World
from tests.support.project import finding, plan_text

STATUSES = ("DONE", "DONE", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED")
KINDS = ("important", "minor", "critical", "mandated", "unverified")
REVIEWERS = ("reviewer", "re-reviewer")
BUSY = {"kind": "transient", "retry_after_s": 0}


def some(elements, most=6):
    return st.lists(elements, min_size=1, max_size=most)


@st.composite
def graphs(draw):
    earlier = (range(1, task) for task in range(1, draw(st.integers(2, 4)) + 1))
    return [tuple(str(n) for n in tasks if draw(st.integers(0, 3)) == 3) for tasks in earlier]


works = st.sampled_from(("good", "red", "empty", "rejected"))
scripts = st.builds(
    Script,
    depends_on=graphs(),
    batch=st.booleans(),
    red_base=st.booleans(),
    writes=some(st.tuples(st.sampled_from(STATUSES), works), 16),
    reviews=some(st.tuples(st.booleans(), st.lists(st.sampled_from(KINDS), max_size=2)), 4),
    verdicts=some(st.sampled_from((True, False, None)), 3),
    decisions=some(st.integers(0, 3)),
    stops=some(st.booleans()),
    merges=some(st.sampled_from(("good", "red", "conflict"))),
    delays=some(st.integers(0, 5)),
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
        assert rounds == list(range(len(rounds))) and rounds[-1] <= (1 if subject == "final" else 5)
        answered = sum(id.startswith(f"{subject}/round") for id in state.questions.answers)
        assert passes[-1].loop.redispatches <= 3 + answered


def require_complete_to_mean_checked_reviewed_and_landed(world, state):
    on_branch = world.history(world.branch)
    checked = {step.commit for _, step in world.done if isinstance(step, steps.RunChecks)}
    assert {landed.tip for landed in state.work.landed.values()} <= checked

    reviewed = set()
    for _, step in dispatches(world):
        if step.role in ("reviewer", "re-reviewer"):
            reviewed |= world.history(step.commit) - world.history(step.since)
    assert on_branch.intersection(world.written) <= reviewed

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
        assert set(world.written) <= world.history(world.branch)
        if not world.commits[world.branch].green:
            tips = (world.base, *(landed.tip for landed in state.work.landed.values()))
            assert not any(world.commits[tip].green for tip in tips)
            assert any(CHECK in f.text for f in noted if isinstance(f, facts.Notice))

    deferred = (fact.finding.text for fact in noted if isinstance(fact, facts.Deferred))
    dismissed = (r.about for r in state.rulings.all if r.what.startswith(("note", "park")))
    carried = (finding.text for opened in state.work.opened.values() for finding in opened.carried)
    reported = (finding.text for finding in finished.open)
    fates = " ".join((*world.addressed, *deferred, *dismissed, *carried, *reported))
    assert [text for text in world.raised if text not in fates] == []


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.slow
def test_a_real_run_of_random_and_malformed_results_passes_its_audit(project, jobs):
    random = Random(jobs)
    project.commit(
        {"PLAN.md": plan_text(2).replace("Do thing", "**Depends on:** none\n\nDo thing")}
    )
    for task in "12":
        mischief = [
            ("implementer", {"result": {"status": random.choice(STATUSES[2:])}}),
            ("implementer", {"sh": "touch broken-$TASK"}),
            ("reviewer", {"result": {"findings": [finding("Wrong."), finding("Odd.", "minor")]}}),
            ("re-reviewer", {"addressed": False}),
            (random.choice(REVIEWERS), {"result": {"findings": "none"}}),
            (random.choice(REVIEWERS), {"reply": {"error": BUSY}}),
        ]
        for role, rule in random.sample(mischief, 4):
            project.on(role, task=task, times=1, **rule)
    project.on("implementer", sh="rm -f broken-$TASK; echo $ROUND > task-$TASK.txt")

    project.run("--jobs", jobs, "--check", "! ls broken-*")

    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    ends = re.findall(r"Task (\d): complete .* review clean", "\n".join(project.ledger()))
    assert sorted(ends) == ["1", "2"] and any("fix round" in x for x in project.ledger())
    project.sdd("audit", "PLAN.md")
