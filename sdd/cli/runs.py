"""Finds the run that a command means."""

from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.effects.importing import plan_named_by
from sdd.effects.repository import Repository
from sdd.store.places import Place
from sdd.store.run import Run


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

    def is_taken(place: Place) -> bool:
        named = plan_named_by(repository, place.workspace / "progress.md")
        foreign = named is not None and (after is not None or named != repository.relative(plan))
        return foreign or repository.git.commit_of(f"refs/heads/{place.branch}") is not None

    if claim:
        return places.claim(owner, plan.stem, is_taken, after)
    return places.next_free(owner, plan.stem, is_taken)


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
