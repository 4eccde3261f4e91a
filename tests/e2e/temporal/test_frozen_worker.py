"""A worker that freezes, and wakes after another has taken its step over."""

import json
import signal

import pytest

from sdd.domain import facts
from sdd.domain.usage import Usage
from sdd.engines.temporal.journal import WorkflowJournal, as_line, still_needed
from sdd.engines.temporal.messages import RecordPage, StepReport
from sdd.store.journal import Contents, Entry
from sdd.store.paths import RunPaths
from sdd.store.run import Run
from tests.e2e.temporal.fleet import Fleet
from tests.e2e.temporal.test_runs import finish, until
from tests.support.project import is_alive, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.exhaustive
def test_all_of_its_dispatches_are_counted(project, server):
    go, end, pid = (project.folder / name for name in ("go", "end", "pid"))
    project.plan(1)
    # The shell's parent is the agent.
    project.on("implementer", times=1, sh=f"echo $PPID > {pid}; {until(go)}", usage={"cost_usd": 1})
    project.on("reviewer", sh=until(end))

    with Fleet(project, server, worker_timeout=3) as fleet:
        [frozen] = fleet.hire()
        client = fleet.start("--json")
        agent = int(wait_until(lambda: pid.exists() and pid.read_text()))
        frozen.process.send_signal(signal.SIGSTOP)
        go.touch()
        wait_until(lambda: not is_alive(agent))
        fleet.hire()
        wait_until(lambda: project.calls("reviewer"))
        frozen.process.send_signal(signal.SIGCONT)
        wait_until(lambda: '"cost_usd":1.0' in project.journal().read_text(), seconds=30)
        end.touch()
        finish(client)
        fleet.replay(fleet.histories())

    status = project.status()
    assert status["roles"]["implementer"]["dispatches"] == len(project.calls("implementer")) == 2
    assert status["cost_usd"] == 1.04
    assert json.loads(project.sdd("audit", "--json").stdout)["exceptions"] == []


def first_attempt(sender, cost):
    names = {"step": "task-1/write", "cache_key": "abc", "attempt": 0}
    cast = {"role": "implementer", "round": 0, "tier": "opus", "model": "m", "backend": "command"}
    noted = {
        "": facts.AttemptStarted(prompt="", **cast, **names),
        "/spent-0": facts.UsageRecorded(usage=Usage(cost_usd=cost), **names),
        "/end": facts.AttemptEnded(outcome="done", detail=sender, **names),
    }
    entries = (Entry.now(f"task-1/write/attempt-abc-0{end}", fact) for end, fact in noted.items())
    return StepReport(lines=tuple(as_line(entry.record()) for entry in entries), sender=sender)


@pytest.mark.parametrize("continued", [False, True])
def test_two_attempts_of_one_number_count_once_each_also_after_continuing_as_new(
    tmp_path, continued
):
    """A real run cannot be made to meet these orders of events reliably."""
    book = WorkflowJournal(RecordPage())
    book.take(first_attempt("successor", 1))
    done = facts.Completed(tasks=("1",), work_item="task-1", base="a", head="b")
    book.add(as_line(Entry.now("task-1/complete", done).record()))
    if continued:
        kept, book = still_needed(book.records, book.state), WorkflowJournal(book.unarchived())
        for line in kept:
            book.recall(line)

    for _ in range(2):
        book.take(first_attempt("frozen", 2))

    journal = Contents()
    for line in book.unarchived().lines:
        journal.add(json.loads(line))
    meters = Run(RunPaths("run", tmp_path, tmp_path), journal).state.usage
    assert (meters.cost_usd, len(meters.attempts)) == (3, 2)
    assert meters.attempts[0].ended.detail == "successor"
