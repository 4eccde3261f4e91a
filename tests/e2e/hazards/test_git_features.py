"""Reftable, hooks in git's config, and config in variables. .ci/run also uses the newest git."""

import json
import re
import subprocess

import pytest

_VERSION = tuple(map(int, re.findall(r"\d+", subprocess.getoutput("git version"))[:2]))
needs_new_git = pytest.mark.skipif(_VERSION < (2, 54), reason="needs git 2.54")


def in_variables(settings):
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


@needs_new_git
def test_a_reftable_repository_is_run_merged_and_audited(project):
    if project.git("rev-parse", "--show-ref-format") != "reftable":
        project.git("refs", "migrate", "--ref-format=reftable")
    project.plan()
    project.run("--jobs", 2)
    project.sdd("finish", "PLAN.md", "--merge")
    project.sdd("audit", "PLAN.md")
    assert project.git("diff", "--name-only", "main~2", "main")


@needs_new_git
@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_hook_in_the_config_runs_an_agents_script_only_in_the_sandbox(sandboxed, scope):
    (project := sandboxed).commit({"hook.sh": "true\n"})
    project.plan(1)
    project.git("config", scope, "hook.lint.command", "sh hook.sh")
    for event in ("commit-msg", "post-index-change", "reference-transaction"):
        project.git("config", scope, "--add", "hook.lint.event", event)
    script = 'touch "$HOME/outside"; case "$1" in *MSG) echo Linted >>"$1";; esac'
    project.on("implementer", sh=f"echo '{script}' >hook.sh")
    project.run()
    assert "Linted" in project.git("log", "-1", "--format=%B", "sdd/PLAN")
    assert not (project.home / "outside").exists()


@needs_new_git
@pytest.mark.parametrize(
    "setup",
    [
        "git config hook.stamp.event commit-msg && git config hook.stamp.command 'sh stamp.sh'",
        "git config include.path ../hooks.config",
    ],
)
def test_a_hook_that_setup_puts_in_the_config_runs(project, setup):
    hooks = '[hook "stamp"]\nevent = commit-msg\ncommand = sh stamp.sh\n'
    project.commit({"stamp.sh": 'echo Stamped >>"$1"\n', "hooks.config": hooks})
    project.configure(f"setup = {json.dumps([setup])}")
    project.plan(1)
    project.run()
    assert "Stamped" in project.git("log", "-1", "--format=%B", "sdd/PLAN")


@needs_new_git
def test_a_hook_in_the_config_that_fails_only_in_the_copy_stops_before_any_work(project):
    project.commit({".gitignore": "tool\n"})
    project.plan(1)
    project.write("tool", "")
    project.git("config", "hook.lint.command", "test -f tool")
    project.git("config", "hook.lint.event", "pre-commit")
    assert "the pre-commit hook fails" in project.run(code=2).stderr
    assert not project.calls("implementer")


def test_identity_and_safe_directory_are_taken_from_variables(project):
    project.plan(1)
    (project.home / ".gitconfig").unlink()
    settings = {"user.name": "Vera", "user.email": "vera@example.com", "safe.directory": "*"}
    # Only root can make a repository that is another user's, so git is told to assume it.
    wrapper = project.folder / "bin/git"
    wrapper.parent.mkdir()
    git = subprocess.getoutput("command -v git")
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {git} "$@"\n')
    wrapper.chmod(0o755)
    env = {"PATH": f"{wrapper.parent}:{project.env['PATH']}"}
    assert "safe.directory" in project.run(env=env, code=2).stderr
    env |= in_variables(settings)
    project.run(env=env)
    assert project.git("log", "-1", "--format=%an %ce", "sdd/PLAN") == "Vera vera@example.com"
    project.sdd("audit", "PLAN.md", env=env)
