"""A sandbox, or a stop. The backend is `command`, whose own agent is never confined."""

import json
import socket

import pytest

from tests.support.sandboxes import no_sandbox, only_landlock

CHECK = ("--check", "touch ~/escaped; true")


def test_setup_checks_and_hooks_are_confined_and_cannot_use_the_checkout(each_sandbox):
    (project := each_sandbox).commit({".gitignore": "mine\n", "mine": "the user's"})
    project.plan(1)
    users = f"$(echo {project.folder})/repo"  # which no rewriting finds
    tries = f"touch ~/escaped {users}/escaped; rm -f escaped; ! cat {users}/mine"
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\n{tries}\n").chmod(0o755)
    usual = (
        'git log -1 && echo > /dev/null && mkdir "$TMPDIR/a$$" ../b$$ && mv "$TMPDIR/a$$" ../b$$'
    )

    project.run("--check", f"{tries} && {usual}", env={"SDD_SETUP": tries})

    assert project.status()["never_passed"] == []
    assert not list(project.folder.glob("*/escaped"))


@pytest.mark.slow
def test_off_is_the_users_choice(project):
    project.plan(1)
    project.run(*CHECK, env=no_sandbox(project) | {"SDD_SANDBOX": "off"})
    assert (project.home / "escaped").exists()


@pytest.mark.slow
def test_without_a_sandbox_nothing_runs_but_the_demo(project):
    project.plan(1)
    env = no_sandbox(project) | {"TMPDIR": str(project.folder)}
    said = project.run(*CHECK, env=env, code=2).stderr
    assert "no namespaces here" in said and 'sandbox = "off"' in said
    assert not (project.home / "escaped").exists() and project.calls() == []
    project.sdd("demo", env=env)


def test_doctor_says_what_landlock_does_not_cover(project):
    report = json.loads(project.sdd("doctor", "--json", env=only_landlock(project)).stdout)
    [row] = [row for row in report["checks"] if row["name"] == "sandbox"]
    assert row["status"] == "warning"
    assert "can use the network" in row["detail"] and "no namespaces here" in row["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("needs", ["a socket", "a registry"])
def test_what_needs_a_closed_path_stops_with_the_line_that_opens_it(sandboxed, needs, monkeypatch):
    sandboxed.plan(1)
    monkeypatch.chdir(sandboxed.home)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as stand_in:
        if needs == "a socket":
            stand_in.bind("engine")
            path, env = "~/engine", {"DOCKER_HOST": f"unix://{sandboxed.home}/engine"}
            check = f"test -S {path} || {{ echo Cannot connect to the Docker daemon; false; }}"
        else:
            (sandboxed.home / ".npmrc").write_text("//registry.example/:_authToken=made-up\n")
            path, check = "~/.npmrc", "true"
            env = {"SDD_SETUP": f"grep -q made-up {path} || {{ echo npm error code E401; false; }}"}

        said = sandboxed.run("--check", check, env=env, code=2).stderr

        assert f'"{path}"' in said.partition("sandbox_allow = ")[2] and not sandboxed.calls()
        sandboxed.write(".smartpowers/config.toml", f'sandbox_allow = ["{path}"]\n')
        sandboxed.run("--check", check, env=env)
        assert sandboxed.status()["never_passed"] == []
