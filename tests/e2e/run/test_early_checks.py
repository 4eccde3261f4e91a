"""With several jobs, the verdict's checks run beside the last task's own checks and review."""

import json

import pytest

pytestmark = pytest.mark.slow

# It asks git, so sdd sees no reason to run it again for a later commit, unless as in a fresh clone.
SETUP = "mkdir deps; git log -1 --format=%s >deps/made-for"
IS_FRESH = "grep -q ^Task deps/made-for"


def await_file(name):
    return f"timeout 30 sh -c 'until test -e \"$HOME/{name}\"; do sleep 0.05; done'"


def prepare(project, check, setup=SETUP, more=""):
    project.commit({".gitignore": "deps\n"})
    project.configure(f"setup = {json.dumps([setup])}\nchecks = {json.dumps([check])}\n{more}")
    project.plan(1)


def test_the_last_review_does_not_wait_for_the_verdicts_setup_and_the_verdict_reuses_it(project):
    setup = f"{SETUP}; if {IS_FRESH}; then {await_file('reviewing')}; fi"
    prepare(project, f'if {IS_FRESH}; then echo fresh >>"$HOME/log"; fi', setup)
    project.on("reviewer", sh='touch "$HOME/reviewing"')
    project.run("--jobs", "2")
    assert (project.home / "log").read_text() == "fresh\n"
    assert len(project.calls()) == 4
    project.sdd("audit", "PLAN.md")


def test_a_check_that_fails_only_as_in_a_fresh_clone_is_not_accepted(project):
    prepare(project, f"! {IS_FRESH}")
    project.on("implementer", round=1, sh="true")
    project.run("--jobs", "2", code=1)
    project.sdd("audit", "PLAN.md")


def test_an_early_failure_counts_for_nothing(project):
    collides = f'test -e "$HOME/collided" || ! {IS_FRESH} || {{ touch "$HOME/collided"; false; }}'
    prepare(project, collides)
    project.run("--jobs", "2")
    assert (project.home / "collided").exists()
    assert len(project.calls()) == 4
    project.sdd("audit", "PLAN.md")


def test_an_early_pass_does_not_overrule_the_tasks_own_checks(project):
    prepare(project, f'test ! -e broken || {{ {IS_FRESH} && mkdir "$HOME/lucky"; }}')
    project.on("implementer", round=0, sh="touch broken")
    project.on("implementer", sh=await_file("lucky"))
    project.run("--jobs", "2", code=1)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("more", "flags"), [("checks_at_once = 1", ()), ("", ("--lean",))])
def test_the_last_task_is_checked_once_if_a_second_run_is_unwanted(project, more, flags):
    prepare(project, 'test ! -e task-1.txt || cat deps/made-for >>"$HOME/log"', more=more)
    project.run("--jobs", "2", *flags)
    assert (project.home / "log").read_text() == "Task 1: Step number 1\n"
