"""`sdd doctor`."""

import json
import select
import shutil
import socket
from importlib.util import find_spec

import pytest

from tests.support.sandboxes import no_sandbox


def doctor(project, *flags, **options):
    done = project.sdd("doctor", "--json", *flags, **options)
    result = json.loads(done.stdout)
    assert result["ok"] == (done.returncode == 0)
    return {check["name"]: f"{check['status']}: {check['detail']}" for check in result["checks"]}


def program(project, name, script):
    path = project.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"PATH": f"{path.parent}:{project.env['PATH']}"}


def test_a_ready_machine_passes_outside_a_repository_and_nothing_is_asked_or_written(project):
    with socket.create_server(("127.0.0.1", 0)) as provider:
        url = f"http://127.0.0.1:{provider.getsockname()[1]}"
        env = {"ANTHROPIC_API_KEY": "sk-dummy-key", "ANTHROPIC_BASE_URL": url}
        said = project.sdd("doctor", "--backend", "anthropic", cwd=project.home, env=env).stdout
        assert not select.select([provider], [], [], 0)[0]

    rows = [" ".join(line.split()) for line in said.splitlines()]
    assert "ok identity Test <test@example.com>" in rows and rows[-1] == "Ready."
    assert "ok credentials anthropic ANTHROPIC_API_KEY" in rows and "sk-dummy" not in said
    assert [row.split()[1] for row in rows if row.startswith("warning")] == ["repository"]
    assert [path.name for path in project.home.iterdir()] == [".gitconfig"]


def test_every_problem_is_named_at_once_with_its_remedy(project):
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    (project.home / ".cache").write_text("a file")
    project.write(".smartpowers/templates/reviewer.md.j2", "{% if %}")
    env = no_sandbox(project)
    env["XDG_CACHE_HOME"] = str(project.home / ".cache")

    found = doctor(project, "--agent-command", "no-such-agent", env=env, code=1)

    remedies = {
        "identity": "git config --global user.name",
        "templates": "Fix it or delete it",
        "worktrees": "XDG_CACHE_HOME",
        "backend command": "not an executable file or on PATH",
        "sandbox": 'set sandbox = "off"',
    }
    assert [name for name in found if found[name].startswith("problem")] == list(remedies)
    assert all(remedy in found[name] for name, remedy in remedies.items())


def test_an_old_git_and_a_bad_config_are_named(project):
    echoes = f'echo --path-format=absolute; exec {shutil.which("git")} "$@"'
    env = program(
        project, "git", f'case "$*" in *version) echo git version 2.9.5;; *) {echoes}; esac'
    )
    project.write(".smartpowers/config.toml", "bugdet = 5\n")

    found = doctor(project, env=env, code=1)

    assert found["git"] == "problem: git 2.9.5 is too old; install git 2.31 or later"
    assert "did you mean `budget`?" in found["config"]
    assert "too old" in project.sdd("status", env=env, code=2).stderr


@pytest.mark.skipif(
    not (find_spec("claude_agent_sdk") and find_spec("openai_codex")), reason="needs both extras"
)
def test_each_backend_that_a_role_uses_needs_a_login(project):
    project.write(".smartpowers/config.toml", 'roles.reviewer.backend = "codex"\n')
    (project.home / ".claude").mkdir()
    (project.home / ".claude" / ".credentials.json").write_text("{}")

    found = doctor(project, "--backend", "claude", code=1)

    assert found["credentials claude"] == f"ok: {project.home}/.claude/.credentials.json"
    assert found["credentials codex"].startswith("problem") and "codex login" in str(found)
