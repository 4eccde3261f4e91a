"""The setting `tick_plan`: ticks the boxes of completed tasks when a run is finished."""

import shutil
from collections.abc import Callable

from sdd.app.finish.commits import FinishCommits
from sdd.domain.facts import Ticked
from sdd.domain.frozen import Commit
from sdd.domain.reading import as_reading
from sdd.git.files import read_file, tree_with_file
from sdd.git.repository import Repository
from sdd.store.run import Run


async def commit_ticks(commits: FinishCommits, parent: Commit, original: Commit) -> Ticked | None:
    """A commit on top of `parent`. None if the setting is off or there is no box to tick."""
    git, state = commits.repository.git, commits.run.state
    path = state.started.source
    if not commits.config.tick_plan or not (text := read_file(git, parent, path)):
        return None
    ticked, tasks = _ticked(text, commits.run)
    if not tasks:
        return None
    message = commits.style.apply("docs", "Tick the completed tasks in the plan")
    head = await commits.make(tree_with_file(git, parent, path, ticked), [parent], message)
    return Ticked(tasks=tasks, head=head, parent=parent, original=original, path=path)


def tick_uncommitted_plan(
    repository: Repository, run: Run, head: Commit, warn: Callable[[str], None]
) -> None:
    """A plan that is not in `head`, and that git does not track, is ticked where it lies."""
    state = run.state
    git, file = repository.git, repository.recorded_file(state.started.source).resolve()
    is_tracked = git.maybe("--literal-pathspecs", "ls-files", "--", str(file))
    if is_tracked or read_file(git, head, state.started.source) or not file.is_file():
        return
    try:
        ticked, tasks = _ticked(file.read_bytes().decode("utf-8", "surrogateescape"), run)
        if tasks:
            new = file.with_name(f".{file.name}.tmp")
            new.write_bytes(ticked.encode("utf-8", "surrogateescape"))
            shutil.copymode(file, new)
            new.replace(file)
    except OSError as error:
        warn(f"the boxes in {state.started.source} were not ticked: {error.strerror}")


def _ticked(text: str, run: Run) -> tuple[str, tuple[str, ...]]:
    """The plan may have been edited, so a task counts only if it still asks for what was done."""
    from sdd.plans.edits import plan_after_edit  # slow to import, and the setting is off by default
    from sdd.plans.parse import parse_plan
    from sdd.plans.ticking import tick

    state = run.state
    if not state.plan.tasks:
        return text, ()
    cards = state.plan.tasks
    done = {(card.id, card.fingerprint) for card in cards if card.id in state.tasks.completed}
    unfinished = {card.fingerprint for card in cards if card.id not in state.tasks.completed}
    under_any_id = {fingerprint for _, fingerprint in done} - unfinished
    by_rules = parse_plan(text)
    followed = plan_after_edit(state.plan, run.blobs.get(state.plan.text.blob), text, by_rules)
    tasks = (followed or by_rules).tasks
    reading = as_reading(tasks) if followed else ()
    positions = [
        at
        for at, task in enumerate(tasks)
        if (task.id, task.fingerprint) in done or task.fingerprint in under_any_id
    ]
    ticked, changed = tick(text, positions, reading) if positions else (text, [])
    return ticked, tuple(tasks[at].id for at in changed)
