"""The summary of a state that is folded from facts, and the views that lay it out."""

from dataclasses import asdict, fields, replace
from pathlib import Path

import pytest
from click import unstyle

from sdd.domain import facts
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import NO_PLAN, PlannedTask, PlanSnapshot
from sdd.domain.requirements import Requirement
from sdd.domain.state import State
from sdd.store.archive import FinishOutcome
from sdd.views.queue import QueueEntry, QueueResult
from sdd.views.run_result import RulingSummary, RunResult
from sdd.views.summary import summarize
from sdd.views.surroundings import Surroundings
from sdd.views.terminal import status
from sdd.views.terminal.closing import closing_message, ruling_line
from sdd.views.terminal.queue import queue_message

BASE, HEAD, LATER = "a" * 40, "b" * 40, "c" * 40
RUN = facts.Started(workflow="run", source="PLAN.md", base=BASE, branch="sdd/PLAN")
ACCEPTED = facts.Finished(accepted=True, head=HEAD)
TYPO = Finding(id="task-1:0.1", severity="minor", text="A typo", location="a.py:3")


def summary(*story, **surroundings):
    state = State()
    for fact in story:
        state.apply(fact)
    workspace = Path.cwd() / ".smartpowers/sdd/PLAN"
    return summarize(state, Surroundings("PLAN", workspace, **surroundings))


def plan(*tasks):
    planned = tuple(
        PlannedTask(id=str(n), title=f"Step {n}", line=n, end_line=n, fingerprint="", **options)
        for n, options in enumerate(tasks, 1)
    )
    return facts.PlanRead(plan=PlanSnapshot(title="", text=NO_PLAN.text, tasks=planned))


def judged(work_item, tasks=(), **loop):
    start = LoopState(head=HEAD, tier="sonnet")
    return (
        facts.WorkStarted(tasks=tasks, work_item=work_item, base=BASE, start=start, line=""),
        facts.RoundJudged(
            work_item=work_item, label="Work", loop=start.replace(**loop), since=BASE, line=""
        ),
    )


def completed(task, **loop):
    work_item = f"task-{task}"
    return (
        *judged(work_item, (task,), **loop),
        facts.Landed(work_item=work_item, tip=HEAD, checks=()),
        facts.Completed(tasks=(task,), work_item=work_item, base=BASE, head=HEAD),
    )


def closing(run):
    return unstyle(closing_message(run))


def in_a_queue(run):
    entry = QueueEntry("PLAN.md", run.state, None, None, None, run.result())
    return unstyle(queue_message(QueueResult.of([entry], None)))


@pytest.mark.parametrize(
    ("story", "is_live", "state", "exit_code"),
    [
        ((RUN,), True, "running", 3),
        ((RUN,), False, "interrupted", 3),
        ((RUN.replace(queued=True),), True, "queued", 3),
        ((RUN, facts.RunPaused(reason="budget")), False, "paused", 3),
        ((RUN, ACCEPTED), True, "complete", 0),
        ((RUN, ACCEPTED.replace(accepted=False)), False, "failed", 1),
    ],
)
def test_the_state_and_its_exit_code(story, is_live, state, exit_code):
    run = summary(*story, is_live=is_live)
    assert (run.state, run.exit_code) == (state, exit_code)


def test_a_ticked_task_counts_as_done_and_a_skipped_one_does_not_in_every_view():
    skip = facts.SkipRequested(tasks=("3",), title="Step 3", reason="later")
    run = summary(RUN, plan({}, {"done": True}, {}), skip, *completed("1", round=2), ACCEPTED)
    rows = [(task.state, task.rounds) for task in run.tasks]
    assert rows == [("complete", 2), ("skipped", 0), ("skipped", 0)]
    assert (run.tasks_done, run.tasks_ticked) == (2, 1)
    assert run.left_out == ["Task 3, Step 3: skipped (later)"]
    assert run.headline == "Accepted: 2/3 tasks done on sdd/PLAN, but no check ran."
    assert " 2/3 " in in_a_queue(run) and " 2/3 " in status.of_runs([run])


@pytest.mark.parametrize(
    ("checks", "caveat"),
    [(("lint",), ", but `lint` never passed"), (("lint", "test"), ", but 2 checks never passed")],
)
def test_checks_that_never_passed_follow_the_verdict(checks, caveat):
    runs = tuple(CheckRun(command=check, code=1, output="") for check in checks)
    red = facts.ChecksChosen(checks=checks, setup=()), facts.Baseline(commit=BASE, runs=runs)
    run = summary(RUN, plan({"done": True}), *red, ACCEPTED)
    assert run.headline.endswith(f"{caveat}.") and f"accepted{caveat}" in in_a_queue(run)


def test_a_finding_that_is_still_open_is_listed_once():
    story = RUN, plan({}), *completed("1"), facts.Deferred(label="Task 1", finding=TYPO)
    assert "Deferred\n  - [F1] Task 1, minor: A typo (a.py:3)" in closing(summary(*story, ACCEPTED))
    run = summary(*story, ACCEPTED.replace(accepted=False, open=(TYPO,)))
    assert ([finding.id for finding in run.open], run.deferred) == ([TYPO.id], [])
    assert closing(run).count("A typo") == 1


def test_a_finding_from_an_imported_ledger_is_in_the_result():
    line = facts.Imported(tasks=("1",), line="Task 1: minor (deferred): Slow", means="set aside")
    assert [finding.text for finding in summary(RUN, plan({}), line).result().deferred] == ["Slow"]


def test_the_result_holds_only_the_public_fields():
    result = summary(RUN, plan({}), *completed("1"), ACCEPTED).result()
    assert list(asdict(result)) == list(vars(result)) == [field.name for field in fields(RunResult)]


def test_a_clean_run_has_no_sections_and_says_how_to_take_the_work():
    story = RUN, plan({}), *completed("1"), ACCEPTED
    assert closing(summary(*story)).splitlines() == [
        "Accepted: 1/1 tasks done on sdd/PLAN, but no check ran.",
        "",
        "Cost:   $0.00 in 0 dispatches",
        "Ledger: sdd log PLAN",
        "Read:   git diff aaaaaaa bbbbbbb",
        "        sdd report PLAN.md",
        'Change: sdd fix PLAN.md -m "what to change"',
        "Take:   sdd finish PLAN.md --merge (or --pr, --keep, --discard)",
    ]
    assert "`git branch NAME bbbbbbb`" in closing(summary(*story, branch_is_gone=True))
    merged = summary(*story, finish=FinishOutcome("merged", HEAD, "merged into main"))
    assert closing(merged).endswith("Taken:  merged into main")


def test_a_run_that_was_not_accepted_offers_only_commands_that_work():
    failed = ACCEPTED.replace(accepted=False, open=(TYPO,))
    said = closing(summary(RUN, plan({}), *judged("task-1", ("1",), open=(TYPO,)), failed))
    assert "sdd fix PLAN.md F1\n" in said
    assert said.endswith("sdd finish PLAN.md --merge --force (or --pr --force, --keep, --discard)")


def test_a_ruling_that_ends_in_a_question_gets_no_full_stop():
    ruling = RulingSummary("R1", [], "Is it public?", "Nobody said.", "a leak", "", None, [])
    assert ruling_line(ruling) == "[R1] Is it public? Why: Nobody said. If wrong: a leak"


def test_a_pause_outranks_an_earlier_verdict_and_offers_nothing_to_take():
    run = replace(summary(RUN, plan({}), *completed("1"), ACCEPTED), state="paused")
    assert run.headline == "Paused with 1/1 tasks complete." and "Take:" not in closing(run)


def test_work_without_tasks_is_described_by_its_last_attempt():
    started = facts.Started(workflow="do", source="Add a flag", base=BASE)
    opened, first = judged("do", verdict="FAIL", score=2, summary="Tried", concerns=("Old",))
    _, second = judged("do", head=LATER, verdict="PASS", score=4.5, summary="Added it")
    ending = ACCEPTED.replace(headline="Verdict: PASS.", files=("cli.py",), options=("Install",))
    run = summary(started, opened, first, second, ending)
    assert [attempt.verdict for attempt in run.attempts] == ["FAIL", "PASS"]
    assert (run.verdict, run.head, run.concerns, run.progress) == ("PASS", LATER, [], "")
    said = closing(run)
    assert said.startswith("Verdict: PASS, but no check ran.\n\nAdded it\n")
    assert "sdd finish" not in said
    assert "Files changed\n  - cli.py" in said and "Options\n  - Install" in said


def test_a_review_names_its_commit_and_what_it_does_not_cover():
    started = facts.Started(workflow="review", source="topic", base=BASE, user_branch="topic")
    run = summary(
        started,
        *judged("final", open=(TYPO,), by_hand=("Print a page.",)),
        facts.Landed(work_item="branch", tip=HEAD, checks=()),
        ACCEPTED.replace(accepted=False, open=(TYPO,)),
        reviewed_branch_head=LATER,
    )
    assert run.headline == "Not accepted: topic at bbbbbbb."
    for part in ("with --fix", "topic has moved to ccccccc", "[ ] Work: Print a page."):
        assert part in closing(run)


def test_a_failed_requirement_and_one_whose_command_could_not_run():
    runs = [CheckRun(command="try", code=code, output="") for code in (1, 127)]
    tried = tuple(
        Requirement(id=f"REQ-{n}", text="It works.", probe="try", run=run, is_tried=True)
        for n, run in enumerate(runs, 1)
    )
    story = RUN, plan({}), *completed("1"), facts.RequirementsListed(added=tried)
    said = closing(summary(*story, ACCEPTED.replace(accepted=False)))
    assert "0 of 2 requirements proved, 1 failed, 1 to check by hand.\n" in said
    assert "REQ-1  failed   It works." in said
    assert "[ ] REQ-2: It works. (Its command could not run here.)" in said
