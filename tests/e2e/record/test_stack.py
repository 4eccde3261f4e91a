"""Taking a run whose branch holds commits that the target has as a squash, or must not get."""

import pytest

from tests.e2e.record.conftest import copy_of, subjects
from tests.support.project import Project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A adds `a` and `shim`. B, on top of it, deletes `shim` and adds `b`."""
    project = Project(tmp_path_factory.mktemp("stack"))
    project.commit({f"{n}.md": f"# Plan {n}\n\n### Task 1: Make {n}\n\nDo it.\n" for n in "AB"})
    project.on("implementer", prompt_has="Make A", sh="echo a > a; echo shim > shim")
    project.on("implementer", prompt_has="Make B", sh="echo b > b; rm shim")
    project.sdd("run", "A.md", "B.md", "--stack")
    return project


@pytest.fixture
def stack(original, tmp_path):
    return copy_of(original, tmp_path)


def squash_a(project, by):
    if by == "sdd":
        project.sdd("finish", "A.md", "--merge", "--squash")
    else:
        project.commit({"theirs": "Another change\n"})
        project.git("merge", "--squash", "sdd/A")
        project.commit({}, "A (#1)")
        project.git("rm", "theirs")
        project.commit({})


def on_main(project):
    return [file for file in project.files("main") if not file.endswith(".md")]


@pytest.mark.parametrize(
    ("by", "syncs", "flags"),
    [("sdd", True, ["--squash"]), ("sdd", False, []), ("hand", False, ["--squash"])],
)
def test_a_deletion_survives_the_squash_of_the_run_under_it(stack, by, syncs, flags):
    squash_a(stack, by)
    old = stack.git("rev-parse", "main")
    if syncs:
        stack.sdd("sync", "B.md")
        assert "shim" not in stack.files("sdd/B")

    stack.sdd("finish", "B.md", "--merge", *flags)

    assert on_main(stack) == ["a", "b"]
    assert not flags or subjects(stack, f"{old}..main") == ["Plan B"]
    stack.sdd("audit", "B.md")


def test_a_later_fix_of_the_lower_run_survives_the_squash_of_the_upper(stack):
    stack.on("implementer", sh="rm a")
    stack.sdd("fix", "A.md", "-m", "Drop a.")
    squash_a(stack, "sdd")
    stack.sdd("finish", "B.md", "--merge", "--squash")
    assert on_main(stack) == ["b"] and subjects(stack, "main")[1:] == ["Plan A", "Plan B"]


def test_a_fix_after_a_squash_by_hand_reaches_the_target(stack):
    squash_a(stack, "hand")
    stack.on("implementer", sh="rm shim")
    stack.sdd("fix", "A.md", "-m", "Drop the shim.")
    stack.sdd("finish", "A.md", "--merge", "--squash")
    assert on_main(stack) == ["a"]
    stack.sdd("audit", "A.md")


def test_a_discarded_run_is_not_merged_through_the_run_on_top_of_it(stack):
    stack.sdd("finish", "A.md", "--discard", "--yes")
    assert "A, which was discarded" in stack.sdd("finish", "B.md", "--merge", code=2).stderr
    assert on_main(stack) == []
    stack.sdd("finish", "B.md", "--merge", "--force")
    assert on_main(stack) == ["a", "b"]
