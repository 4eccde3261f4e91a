"""`sdd answer`: records the reply to the question that paused a run."""

from dataclasses import dataclass
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.find_run import find_paths
from sdd.app.inputs import require_text
from sdd.domain.errors import UsageError
from sdd.domain.facts import Answer
from sdd.domain.keys import Key
from sdd.store.run import locked
from sdd.views.run_result import QuestionSummary


@dataclass(frozen=True)
class AnswerResult:
    answered: QuestionSummary
    still_open: list[QuestionSummary]


def answer(caller: Caller, plan: Path, text: str, task: str | None) -> AnswerResult:
    """Without `task`, to the oldest open question."""
    require_text(text, "answer")
    with locked(find_paths(caller.repository, plan, caller.warn)) as run:
        waiting = [q for q in run.state.open_questions() if task is None or task in q.tasks]
        if not waiting:
            whose = f"task {task} of {plan}" if task else plan
            raise UsageError(f"{whose} has no open question; see `sdd status {plan}`")
        question = waiting[0]
        reply = Answer(tasks=question.tasks, question=question.id, text=text)
        run.note(Key(question.id) / "answer", reply)
        still_open = list(map(QuestionSummary.of, run.state.open_questions()))
        return AnswerResult(QuestionSummary.of(question), still_open)
