"""A check that only sdd's copy fails stops the run. One that fails for the user too is reported."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.acceptance.oracle import contents
from tests.support.project import plan_text


def without_bubblewrap(project):
    tools = project.folder / "tools"
    tools.mkdir()
    for program in Path(shutil.which("git")).parent.iterdir():
        if program.name != "bwrap":
            (tools / program.name).symlink_to(program)
    return {"PATH": str(tools)}


@pytest.mark.parametrize("overlay", [True, False])
def test_a_check_that_needs_an_ignored_file_stops_the_run_and_names_it(project, overlay):
    project.commit({".gitignore": ".env\n", ".env": "A=1\n"})
    project.plan(1)
    env, check = {} if overlay else without_bubblewrap(project), "cat .env && echo x >> PLAN.md"

    said = project.run("--check", check, env=env, code=2).stderr

    assert "passes in your checkout" in said and "No such file" in said
    assert "what git ignores (.env)" in said and "`copy`" in said
    assert not project.calls() and not project.git("status", "--short")
    project.run("--check", check, env={"SDD_COPY": ".env"})


@pytest.mark.slow
def test_a_setup_that_preflight_proposes_may_mend_the_baseline(project):
    project.commit({".gitignore": "node_modules/\n", "node_modules/a": "a"})
    project.plan(1)
    project.on("preflight", result={"setup": ["mkdir node_modules; touch node_modules/a"]})
    assert (
        json.loads(project.run("--check", "ls node_modules/a", "--json").stdout)["never_passed"]
        == []
    )


@pytest.mark.slow
def test_with_no_setup_from_anywhere_no_implementer_starts(project):
    project.commit({".gitignore": "node_modules/\n", "node_modules/a": "a"})
    project.plan(1)
    for _ in range(2):
        assert "Have `setup` make it" in project.run("--check", "ls node_modules/a", code=2).stderr
    assert project.roles() == ["preflight"]


def test_a_denial_names_the_sandbox(sandboxed):
    sandboxed.plan(1)
    said = sandboxed.run("--check", "touch ~/cache", code=2).stderr
    assert "Likely cause: the sandbox" in said and "`sandbox_caches`" in said
    assert not sandboxed.calls()


SERVE = """import socket, time
servers = [socket.create_server("db.sock", family=socket.AF_UNIX)]
servers.append(socket.create_server(("127.0.0.1", 0)))
print(servers[1].getsockname()[1], flush=True)
time.sleep(300)
"""
CONNECT = "python -IS -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"run/db.sock\")' 2>&-"


@pytest.mark.slow
def test_a_server_in_the_checkout_is_named_and_its_socket_can_be_copied(sandboxed):
    sandboxed.plan(1)
    (folder := sandboxed.repo / "run").mkdir()
    argv = [sys.executable, "-IS", "-c", SERVE]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline())
            said = sandboxed.run("--check", CONNECT, code=2).stderr
            assert f"(process {server.pid})" in said and f"port {port}" in said
            assert 'Add ["run/db.sock"] to `copy`' in said and not sandboxed.calls("implementer")
            sandboxed.run("--check", CONNECT, env={"SDD_COPY": "run/db.sock"})
            assert not sandboxed.status()["never_passed"]
        finally:
            server.kill()


@pytest.mark.slow
def test_a_check_that_needs_a_server_from_setup_stops_the_run(project):
    project.commit({".gitignore": "pid\n"})
    project.plan(1)
    env = {"SDD_SETUP": "sleep 300 & echo $! > pid"}
    said = project.run("--check", "kill -0 $(cat pid)", env=env, code=2).stderr
    assert "start it in the check" in said and not project.calls()


@pytest.mark.slow
def test_a_check_finds_the_repositorys_neighbour(either_sandbox):
    (project := either_sandbox).plan(1)
    (project.folder / "lib").mkdir()
    (project.folder / "lib/a").touch()
    project.run("--check", "ls ../lib/a")
    assert project.lines("Baseline: `ls ../lib/a` passed")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run PLAN.md", "do Work"])
def test_a_check_that_never_passed_is_in_the_headline_and_fails_require_green(project, command):
    project.plan(1)
    command = (*command.split(), "--check", "false", "--check", "true")

    assert "never passed" in project.sdd(*command, "--no-require-green").stdout.splitlines()[0]
    result = json.loads(project.sdd(*command, "--json").stdout)
    assert (result["state"], result["never_passed"]) == ("complete", ["false"])

    dispatches = len(project.calls())
    assert "--no-require-green" in project.sdd(*command, "--require-green", code=1).stdout
    assert len(project.calls()) == dispatches


@pytest.mark.slow
def test_require_green_accepts_a_check_that_the_run_mends(project):
    project.plan(1)
    project.run("--check", "test -f task-1.txt", "--require-green")
    assert project.status()["never_passed"] == []


@pytest.mark.slow
@pytest.mark.parametrize("task", ["Work", "Other work"])
def test_a_check_that_an_earlier_run_broke_is_never_excused(project, task):
    project.commit({"a.txt": "a\n"})
    project.on("implementer", sh="touch broken")
    project.sdd("do", "Work", "--check", "test ! -e broken", code=1)
    project.write("note.txt", "Any edit.")
    project.sdd("do", task, "--check", "test ! -e broken", code=1)


@pytest.mark.slow
def test_a_judge_has_the_users_dependencies_without_any_config(project):
    project.commit({".gitignore": "node_modules/\n", "node_modules/a": "dependency"})
    project.on("judge", sh=f"cp node_modules/a {project.home}/seen; rm -r node_modules")
    project.sdd("do", "Work")
    assert (project.home / "seen").read_text() == "dependency"
    assert (project.repo / "node_modules/a").exists()


@pytest.mark.slow
def test_doctor_tries_setup_checks_and_hooks_and_changes_nothing(project):
    project.commit({".gitignore": ".env\n", ".env": "A=1\n"})
    project.configure('setup = ["touch made"]\nchecks = ["ls made", "false", "cat .env"]')
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch hooked\n").chmod(0o755)
    before = contents(project.repo)

    report = json.loads(project.sdd("doctor", "--checks", "--json", code=1).stdout)

    tried = [(row["name"], row["status"]) for row in report["checks"][-5:]]
    checks = [("check", status) for status in ("ok", "warning", "problem")]
    assert tried == [("setup", "ok"), *checks, ("hook", "ok")]
    after = contents(project.repo)
    assert {name: after[name] for name in after if not name.startswith(".git/objects")} == {
        name: before[name] for name in before if not name.startswith(".git/objects")
    }
    assert not project.calls()


@pytest.mark.parametrize(("folder", "plan"), [("app", "PLAN.md"), (".", "app/PLAN.md")])
def test_a_check_that_is_meant_for_a_subfolder_stops_the_run(project, folder, plan):
    files = {"PLAN.md": plan_text(1), "package.json": "{}", ".smartpowers/config.toml": ""}
    project.commit({f"app/{name}": text for name, text in files.items()})
    check = ("--check", "test -e package.json")
    said = project.sdd("run", plan, *check, cwd=project.repo / folder, code=2).stderr
    assert "`cd app && test -e package.json`" in said
    assert "app/.smartpowers/config.toml is not read" in said
    assert not project.calls()
