"""`sdd answer`: records the reply to the question that paused a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import require_text
from sdd.app.records.find import find_paths
from sdd.app.steering.messages import deliver, with_waiting_messages
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.facts import Answer
from sdd.views.run_result import QuestionSummary


@dataclass(frozen=True)
class AnswerResult:
    answered: QuestionSummary
    still_open: list[QuestionSummary]
    live: bool


def answer(
    caller: Caller,
    plan: Path,
    text: str,
    task: Annotated[
        str | None, Flag("Whose question.  [default: the oldest open one]", "ID")
    ] = None,
) -> AnswerResult:
    """Without `task`, to the oldest open question."""
    require_text(text, "answer")
    run = with_waiting_messages(find_paths(caller.repository, plan, caller.warn))
    asked = run.state.questions.open()
    if not (question := next((q for q in asked if task is None or task in q.tasks), None)):
        whose = f"task {task} of {plan}" if task else plan
        raise UsageError(f"{whose} has no open question; see `sdd status {plan}`")
    live = deliver(caller, run.paths, Answer(tasks=question.tasks, question=question.id, text=text))
    still_open = [QuestionSummary.of(other) for other in asked if other is not question]
    return AnswerResult(QuestionSummary.of(question), still_open, live)
