"""Verifies that the commits which `sdd finish` made hold the reviewed files and nothing else."""

import re
from collections.abc import Iterator

from sdd.auditor.evidence import Evidence, Section
from sdd.domain.facts import Published, Squashed, Ticked
from sdd.domain.frozen import Commit
from sdd.domain.text import count
from sdd.git.command import Git
from sdd.git.files import file_mode, read_file
from sdd.git.history import trees_of
from sdd.git.squash import tree_on
from sdd.store.archive import ArchivedRun
from sdd.store.finish_record import last_published, original_of, rewrites
from sdd.system.os_text import to_os

_ANY_BOX = re.compile(r"\[.?\]")


def audit_finish(evidence: Evidence) -> list[Section]:
    """No section if `sdd finish` made no commit."""
    if not (made := rewrites(evidence.run)):
        return []
    git, run = evidence.git.using(GIT_NO_REPLACE_OBJECTS="1"), evidence.run
    exceptions, remarks = [], []
    verified: list[Squashed | Ticked] = []
    for fact in made:
        named = list(_named_commits(fact, evidence))
        present = trees_of(git, named)
        lost = [commit for commit in named if commit not in present]
        if lost and isinstance(run, ArchivedRun) and not _is_current(evidence, fact):
            remarks.append(f"not verified here: {fact.head[:7]}, which a later finish replaced")
        elif lost:
            exceptions.append(f"the record names {lost[0][:7]}, which this repository lacks")
        elif isinstance(fact, Ticked):
            exceptions += _tick_exceptions(git, fact)
            verified.append(fact)
        else:
            exceptions += _squash_exceptions(git, evidence, fact)
            verified.append(fact)
    exceptions += _push_exceptions(evidence)
    squash = evidence.squash
    if squash and (squash.into or not evidence.tree_of(squash.original)):
        remarks.append(f"not verified here: that {squash.head[:7]} has the reviewed files")
        verified = [fact for fact in verified if isinstance(fact, Ticked)]
    return [Section("finish", _verified(verified), list(dict.fromkeys(exceptions)), remarks)]


def _is_current(evidence: Evidence, fact: Squashed | Ticked) -> bool:
    """Whether it made the last commit that stands for the run. The notes keep only that one."""
    published = last_published(evidence.run)
    return fact.head == (published.head if published else rewrites(evidence.run)[-1].head)


def _named_commits(fact: Squashed | Ticked, evidence: Evidence) -> Iterator[Commit]:
    """Those that must be here. A clone of a squash has none of the originals."""
    if isinstance(fact, Ticked):
        yield from (fact.head, fact.parent)
        originals = [fact.original]
    else:
        yield from (commit for made in fact.commits for commit in (made.commit, *made.onto))
        yield from fact.earlier.values()
        originals = [*(made.original for made in fact.commits), *fact.earlier]
    if not evidence.squash:
        yield from originals


def _squash_exceptions(git: Git, evidence: Evidence, fact: Squashed) -> Iterator[str]:
    outside = [commit for made in fact.commits for commit in made.onto]
    found = git("rev-list", fact.head, *(f"^{commit}" for commit in {*outside}), "--").split()
    for commit in sorted(set(found) ^ {made.commit for made in fact.commits}):
        yield f"the squash {fact.head[:7]} and its record disagree about commit {commit[:7]}"
    for made in () if evidence.squash else fact.commits:
        tree, conflicts = tree_on(git, made.original, made.onto, fact.earlier)
        if not evidence.history.holds(evidence.state.tip, made.original):
            yield f"{made.commit[:7]} stands for {made.original[:7]}, which the run did not land"
        elif conflicts or tree != git.tree_of(made.commit):
            yield f"{made.commit[:7]} does not have the files of {made.original[:7]}, as it claims"
    reviewed = evidence.tree_of(fact.original) if evidence.squash else git.tree_of(fact.original)
    if not fact.into and reviewed and git.tree_of(fact.head) != reviewed:
        yield f"the squash {fact.head[:7]} differs from the reviewed {fact.original[:7]}"
    yield from _check_exceptions(git, evidence, fact)


def _check_exceptions(git: Git, evidence: Evidence, fact: Squashed) -> Iterator[str]:
    """The checks ran on the squash or, if the plan was ticked, on the commit that did that."""
    ticks = (made for made in rewrites(evidence.run) if isinstance(made, Ticked))
    trees = trees_of(git, [fact.head, *(made.head for made in ticks if made.parent == fact.head)])
    checked = (
        r for commit, tree in trees.items() for r in evidence.checked[commit] if r.tree == tree
    )
    passed = {run.command for results in checked for run in results.runs if run.passed}
    for check in fact.passed:
        if check not in passed:
            yield f"no passing run of `{check}` on the squash {fact.head[:7]} is recorded"


def _tick_exceptions(git: Git, fact: Ticked) -> Iterator[str]:
    old, new = (read_file(git, commit, fact.path) or "" for commit in (fact.parent, fact.head))
    if (
        git("rev-parse", f"{fact.head}^@").split() != [fact.parent]
        or git.changed_paths(fact.parent, fact.head) != [to_os(fact.path)]
        or file_mode(git, fact.parent, fact.path) != file_mode(git, fact.head, fact.path)
        or not _only_ticks(old, new, fact.tasks)
    ):
        yield f"{fact.head[:7]} does more than tick boxes in {fact.path}"


def _only_ticks(old: str, new: str, tasks: tuple[str, ...]) -> bool:
    """In JSON and YAML a tick is a changed value, so the ticking is done again to compare."""
    if _ANY_BOX.sub("[]", old) == _ANY_BOX.sub("[]", new):
        return True
    from sdd.plans.parse import parse_plan  # slow to import
    from sdd.plans.ticking import tick

    positions = [at for at, task in enumerate(parse_plan(old).tasks) if task.id in tasks]
    return bool(positions) and tick(old, positions)[0] == new


def _push_exceptions(evidence: Evidence) -> Iterator[str]:
    run, state, git = evidence.run, evidence.state, evidence.git
    under_ticks = {made.head: made.parent for made in rewrites(run) if isinstance(made, Ticked)}
    for fact in run.facts_of(Published):
        original = original_of(run, under_ticks.get(fact.head, fact.head))
        if evidence.squash:
            is_landed = original in (state.tip, *(one.tip for one in state.work.landed.values()))
        else:
            is_here = {original, state.tip} <= trees_of(git, [original, state.tip]).keys()
            is_landed = is_here and git.is_ancestor(original, state.tip)
        if not is_landed:
            yield f"{fact.head[:7]} was pushed, and stands for no commit that the run landed"


def _verified(made: list[Squashed | Ticked]) -> str:
    squash = next((fact for fact in reversed(made) if isinstance(fact, Squashed)), None)
    said = []
    if squash:
        merged = f", merged with {squash.into}" if squash.into else ""
        checks = f" and passing {count(len(squash.passed), 'check')}" if squash.passed else ""
        said.append(f"{squash.head[:7]} has the files of {squash.original[:7]}{merged}{checks}")
    if made and isinstance(made[-1], Ticked):
        said.append(f"{made[-1].head[:7]} only ticks boxes")
    return "; ".join(said) or "the squash is the commit that the record names"
