"""Finds the run that a command means."""

from pathlib import Path

from sdd.cli.inputs import read_text
from sdd.domain.errors import UsageError
from sdd.domain.facts import PlanMoved
from sdd.domain.outline import Outline
from sdd.effects.importing import plan_named_by
from sdd.effects.repository import Repository
from sdd.store.blobs import blob_id
from sdd.store.places import Place
from sdd.store.run import OpenRun, Run
from sdd.system.files import write_atomically


class NoSuchRun(UsageError):
    pass


def current_repository() -> Repository:
    return Repository.around(Path.cwd())


def plan_owner(repository: Repository, plan: Path) -> str:
    return f"plan:{repository.relative(plan)}"


def place_of_plan(
    repository: Repository, plan: Path, *, claim: bool, after: Place | None = None
) -> Place:
    """The plan's place, or the next one `after` it. Without `claim`, nothing is created."""
    owner, places = plan_owner(repository, plan), repository.places
    latest = places.find(owner)
    if latest and latest != after:
        return latest
    if not latest and (shared := _started_elsewhere(repository, plan)) and shared != after:
        return shared

    def is_taken(place: Place) -> bool:
        named = plan_named_by(repository, place.workspace / "progress.md")
        foreign = named is not None and (after is not None or named != repository.relative(plan))
        return foreign or repository.git.commit_of(f"refs/heads/{place.branch}") is not None

    if claim:
        return places.claim(owner, plan.stem, is_taken, after)
    return places.next_free(owner, plan.stem, is_taken)


def _started_elsewhere(repository: Repository, plan: Path) -> Place | None:
    """Another worktree's run is this one's too if it is of the same text, commit and branch."""
    for place in reversed(repository.places.all()):
        if place.owner == plan_owner(repository, plan) and (run := Run(place)).entries:
            started = run.state.started
            if (
                not started.in_place
                and started.user_branch in (None, repository.current_branch())
                and started.base == repository.git.commit_of("HEAD")
                and run.state.outline.text.blob == blob_id(read_text(plan, "plan"))
            ):
                return place
    return None


def renamed_run(repository: Repository, outline: Outline) -> Run | None:
    """The run of this plan under a path where there is no file any more."""
    places = repository.places
    for place in filter(places.is_here, reversed(places.all())):
        kind, _, path = place.owner.partition(":")
        if kind != "plan" or (repository.root / path).exists() or not (run := Run(place)).entries:
            continue
        old = run.state.outline
        shares_a_task = {c.fingerprint for c in old.cards} & {c.fingerprint for c in outline.cards}
        if old.text.blob == outline.text.blob or (
            shares_a_task and old.title == outline.title and not run.state.finished
        ):
            return run
    return None


def follow_rename(run: OpenRun, repository: Repository, plan: Path) -> None:
    run.note(f"moved-{len(run.entries)}", PlanMoved(source=repository.relative(plan)))
    write_atomically(run.place.folder / "owner", plan_owner(repository, plan), durable=True)


def find_place(repository: Repository, name: Path) -> Place:
    """By the path of its plan or ticket, or by the name that `sdd status` lists."""
    places, path = repository.places, repository.relative(name)
    started = [place for place in places.all() if place.journal.exists()]
    candidates = (
        places.find(plan_owner(repository, name)),
        *(place for place in started if place.name == str(name)),
        *(place for place in reversed(started) if place.owner.endswith(f":{path}")),
    )
    if place := next((place for place in candidates if place in started), None):
        return up_to_date(repository, place)
    raise NoSuchRun(f"there is no run of {name} here; `sdd status` lists the runs")


def up_to_date(repository: Repository, place: Place) -> Place:
    if place.ticket.exists():
        from sdd.cli.away import refresh  # slow to import, and few runs are on Temporal

        refresh(repository, place)
    return place


def find_run(repository: Repository, name: Path) -> Run:
    run = Run(find_place(repository, name))
    if not run.entries:
        raise UsageError(f"the run of {name} has not started; `sdd run {name}` starts it")
    return run
