from pathlib import Path

import click

from sdd.cli.options import plan_argument
from sdd.cli.runs import current_repository, find_place
from sdd.domain.errors import UsageError
from sdd.domain.facts import Answer
from sdd.domain.text import one_line
from sdd.store.run import locked


@click.command("answer")
@plan_argument
@click.argument("text")
@click.option("--task", metavar="ID", help="Whose question.  [default: the oldest open one]")
def command(plan: Path, text: str, task: str | None) -> None:
    """Record TEXT as the reply to the question that paused PLAN's run."""
    if not text.strip():
        raise UsageError("the answer is empty; say what is to be done")
    with locked(find_place(current_repository(), plan)) as run:
        waiting = [q for q in run.state.open_questions() if task is None or task in q.tasks]
        if not waiting:
            whose = f"task {task} of {plan}" if task else plan
            raise UsageError(f"{whose} has no open question; see `sdd status {plan}`")
        question = waiting[0]
        run.note(
            f"{question.id}/answer", Answer(tasks=question.tasks, question=question.id, text=text)
        )
        click.echo(f"Answered ({question.label}): {one_line(question.text)}")
        for other in run.state.open_questions():
            click.echo(f"Still open ({other.label}): {one_line(other.text)}")
        click.echo("Run the paused command again to go on.")
