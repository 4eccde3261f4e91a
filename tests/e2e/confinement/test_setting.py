"""The `sandbox` setting, seen through a check that writes outside its checkout."""

import pytest

from tests.support.messages_agent import broken_sandbox

CHECK = ("--check", "touch ~/escaped; true")


@pytest.mark.parametrize(("sandbox", "escapes"), [("on", False), ("off", True)])
def test_checks_are_confined_unless_the_sandbox_is_off(project, sandbox, escapes):
    project.plan(1)
    project.run(*CHECK, env={"SDD_SANDBOX": sandbox})
    assert (project.home / "escaped").exists() == escapes


def test_on_without_a_sandbox_runs_nothing(project):
    project.plan(1)
    done = project.run(*CHECK, env={"SDD_SANDBOX": "on", **broken_sandbox(project)}, code=2)
    assert "no namespaces here" in done.stderr
    assert not (project.home / "escaped").exists() and project.calls() == []
