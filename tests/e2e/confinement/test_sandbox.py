"""Real commands under the real sandbox, on repositories and homes in the test's own folder."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from sdd.domain.errors import UsageError
from sdd.system.rights import JUDGE, WRITER
from sdd.system.sandbox import DEFAULT_CACHES, DISTRUST, Sandbox, landlock

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="these drive bubblewrap and Landlock"
)
COMMIT = "echo new > new.txt && git add -A && git commit -qm 'By the agent'"


bubblewrap_only = pytest.mark.parametrize("each_sandbox", ["usual"], indirect=True)


@pytest.fixture
def confined(each_sandbox, project, monkeypatch):
    for name in os.environ.keys() - project.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.setenv("HOME", str(project.home))
    project.commit({"file.txt": "old\n"})
    (project.repo / ".git/sdd").mkdir()

    def run(script, checkout, rights=WRITER, caches=(), allow=(), **more):
        sandbox = Sandbox.find("on", caches, allow)
        argv = sandbox.wrap(["sh", "-c", script], checkout, rights, **more)
        return subprocess.run(argv, cwd=checkout, env=project.env, capture_output=True, text=True)

    return run


@pytest.fixture
def private(project, confined):
    path = project.folder / "work trée"
    project.git("clone", "-q", "--shared", ".", path)
    return path


def writable(confined, paths, checkout, rights=WRITER, **more):
    probes = "; ".join(f"(echo >> '{path}') && echo '{path}'" for path in paths)
    return [Path(line) for line in confined(probes, checkout, rights, **more).stdout.splitlines()]


def test_an_implementer_commits_in_its_private_without_a_complaint(project, confined, private):
    done = confined(f"{COMMIT} && git commit -q --amend -m Amended", private)
    assert (done.returncode, done.stderr) == (0, "")
    assert project.git("log", "-1", "--format=%s by %an", cwd=private) == "Amended by Test"


def test_nothing_outside_the_private_can_be_written(project, confined, private):
    git = project.repo / ".git"
    (private / "link").symlink_to(project.repo)
    outside = [project.repo / "file.txt", private / "link/file.txt", project.home / ".gitconfig"]
    outside += [git / name for name in ("config", "hooks/pre-commit", "sdd/journal", "index")]
    outside += [git / "refs/heads/main"]
    inside = [private / "file.txt"]
    assert writable(confined, outside + inside, private) == inside


@bubblewrap_only
def test_the_temp_folder_lasts_between_commands_and_is_not_shared_with_judges(confined, private):
    made = confined('f=$(mktemp) && echo kept > "$f" && echo "$f"', private).stdout.strip()
    assert confined(f"cat {made}", private).stdout == "kept\n"
    assert confined(f"cat {made}", private, JUDGE).returncode != 0
    assert not Path(made).exists()


def test_a_readable_folder_under_tmp_stays_in_sight(confined, private):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (source := Path(name) / "source.md").write_text("text")
        assert confined(f"cat {source}", private, readable=[Path(name)]).stdout == "text"
        assert writable(confined, [source], private, readable=[Path(name)]) == []


@bubblewrap_only
def test_caches_are_writable_and_only_those_of_installed_tools_are_made(
    project, confined, private, monkeypatch
):
    (tools := project.folder / "tools").mkdir()
    (tools / "zig").touch(0o755)
    (tools / "bwrap").symlink_to(shutil.which("bwrap"))
    monkeypatch.setenv("PATH", str(tools))
    cached = [project.home / ".cache/zig/entry", project.home / "mine/entry"]
    wanted = [*cached, project.home / ".cache/entry"]
    assert writable(confined, wanted, private, caches=(*DEFAULT_CACHES, "~/mine")) == cached
    assert sorted(path.name for path in project.home.iterdir()) == [".cache", ".gitconfig", "mine"]


@bubblewrap_only
def test_writers_reach_the_network_and_judges_only_their_own_loopback(confined, private):
    python = f"{sys.executable} -IS -c 'import socket as s; %s'"
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python % f's.create_connection(("127.0.0.1", {server.getsockname()[1]}))'
        assert confined(connect, private, WRITER).returncode == 0
        assert "ConnectionRefusedError" in confined(connect, private, JUDGE).stderr
    own = python % 'a = s.create_server(("127.0.0.1", 0)); s.create_connection(a.getsockname())'
    assert confined(own, private, JUDGE).returncode == 0


@bubblewrap_only
def test_a_key_in_another_process_cannot_be_read_through_proc(confined, private):
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"KEY": "dummy"}) as holder:
        script = f"cat /proc/{holder.pid}/environ"
        assert "KEY=dummy" in subprocess.getoutput(script)
        assert "KEY=dummy" not in confined(script, private).stdout


def test_no_cache_holds_a_program_or_a_setting_of_the_users(project, confined, private):
    names = [".gradle/init.gradle", ".local/share/pnpm/pnpm", ".local/share/uv/tools/ruff/bin/ruff"]
    names += [".npm/_npx/a/index.js", ".cache/pre-commit/repo/hook", ".m2/wrapper/dists/mvn"]
    for path in (users := [project.home / name for name in names]):
        path.parent.mkdir(parents=True)
        path.write_text("the user's")
    assert writable(confined, users, private, caches=DEFAULT_CACHES) == []
    own = 'touch "$UV_TOOL_DIR/a" "$GRADLE_USER_HOME/a" && cat "$GRADLE_USER_HOME/init.gradle"'
    assert confined(own, private, caches=DEFAULT_CACHES).stdout == "the user's"
    assert confined('echo "$npm_config_cache"', private, caches=["~/.npm"]).stdout == "\n"


def test_credentials_are_unreadable_unless_they_are_allowed(project, confined, private):
    names = [".ssh/id", ".ssh/known_hosts", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"]
    for name in (*names, ".npmrc", ".yarnrc.yml", ".config/other"):
        (project.home / name).parent.mkdir(parents=True, exist_ok=True)
        (project.home / name).write_text(f"{name}\n")
    (project.home / ".npmrc").write_text("_authToken=made-up\n")
    (private / "link").symlink_to(project.home / ".netrc")
    read = f"cat link; cd; cat {' '.join(names)} .npmrc .yarnrc.yml .config/other"
    ordinary = [".yarnrc.yml", ".config/other"]
    assert confined(read, private).stdout.split() == ordinary
    allowed = confined(read, private, allow=["~/.ssh/known_hosts", "~/.aws"]).stdout.split()
    assert allowed == [".ssh/known_hosts", ".aws/credentials", *ordinary]


def test_sockets_are_closed_unless_allowed_and_a_database_is_open(
    project, confined, private, monkeypatch
):
    if Sandbox.find("on", ()).fallback_because and "Docker" in " ".join(landlock.gaps()):
        pytest.skip("this kernel's Landlock does not cover sockets")
    monkeypatch.chdir(project.home)  # a socket's path must be short
    monkeypatch.setenv("DOCKER_HOST", f"unix://{project.home}/engine")
    monkeypatch.setenv("SSH_AUTH_SOCK", f"{project.home}/agent")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={project.home}/bus,guid=1")
    database = f"/tmp/.s.PGSQL.sdd-test-{os.getpid()}"
    names = ("engine", "agent", "bus", database)
    connect = (
        "import socket as s, sys; s.socket(s.AF_UNIX).connect(sys.argv[1]); print(sys.argv[1])"
    )
    tries = f"cd; for n in {' '.join(names)}; do {sys.executable} -IS -c '{connect}' $n; done"
    with ExitStack() as cleanup:
        for name in names:
            cleanup.enter_context(socket.create_server(name, family=socket.AF_UNIX))
            cleanup.callback(os.unlink, name)
        assert confined(tries, private).stdout.split() == [database]
        assert confined(tries, private, allow=["$SSH_AUTH_SOCK"]).stdout.split() == [
            "agent",
            database,
        ]


def test_what_the_user_trusts_counts_only_inside_the_sandbox(
    project, confined, private, monkeypatch
):
    monkeypatch.setenv("MISE_TRUSTED_CONFIG_PATHS", str(project.home))
    project.env |= DISTRUST
    shown = confined('echo "$MISE_TRUSTED_CONFIG_PATHS:$DIRENV_CONFIG"', private).stdout
    assert shown == f"{project.home}:\n"


@pytest.mark.parametrize(
    ("program", "cause"),
    [(None, "not installed"), ("#!/bin/sh\necho no namespaces >&2; exit 1", "no namespaces")],
)
def test_without_a_working_sandbox_only_off_goes_on(tmp_path, monkeypatch, program, cause):
    if program:
        (tmp_path / "bwrap").write_text(program)
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(landlock, "is_available", lambda: False)
    assert Sandbox.find("off", ()).wrap(["ls"], tmp_path, JUDGE) == ["ls"]
    for mode in ("auto", "on"):
        with pytest.raises(UsageError, match=cause):
            Sandbox.find(mode, ())


def test_a_relative_cache_is_refused():
    with pytest.raises(UsageError, match="must start with"):
        Sandbox.find("auto", ["build"])
