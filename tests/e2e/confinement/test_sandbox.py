"""Real commands under the real sandbox, on repositories and homes in the test's own folder."""

import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from sdd.domain.errors import UsageError
from sdd.system.rights import JUDGE, WRITER
from sdd.system.sandbox import DEFAULT_CACHES, Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these drive bubblewrap")
COMMIT = "echo new > new.txt && git add -A && git commit -qm 'By the agent'"


@pytest.fixture
def confined(project, monkeypatch):
    for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(project.home))
    project.commit({"file.txt": "old\n"})
    (project.repo / ".git/sdd").mkdir()

    def run(script, checkout, rights=WRITER, caches=(), **more):
        argv = Sandbox.find("on", caches).wrap(["sh", "-c", script], checkout, rights, **more)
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


def test_caches_are_writable_and_only_those_of_installed_tools_are_made(
    project, confined, private, monkeypatch
):
    (tools := project.folder / "tools").mkdir()
    (tools / "zig").touch(0o755)
    (tools / "bwrap").symlink_to(Sandbox.find("on", ()).program)
    monkeypatch.setenv("PATH", str(tools))
    cached = [project.home / ".cache/zig/entry", project.home / "mine/entry"]
    wanted = [*cached, project.home / ".cache/entry"]
    assert writable(confined, wanted, private, caches=(*DEFAULT_CACHES, "~/mine")) == cached
    assert sorted(path.name for path in project.home.iterdir()) == [".cache", ".gitconfig", "mine"]


def test_writers_reach_the_network_and_judges_only_their_own_loopback(confined, private):
    python = f"{sys.executable} -IS -c 'import socket as s; %s'"
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python % f's.create_connection(("127.0.0.1", {server.getsockname()[1]}))'
        assert confined(connect, private, WRITER).returncode == 0
        assert "ConnectionRefusedError" in confined(connect, private, JUDGE).stderr
    own = python % 'a = s.create_server(("127.0.0.1", 0)); s.create_connection(a.getsockname())'
    assert confined(own, private, JUDGE).returncode == 0


def test_a_key_in_another_process_cannot_be_read_through_proc(confined, private):
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"KEY": "dummy"}) as holder:
        script = f"cat /proc/{holder.pid}/environ"
        assert "KEY=dummy" in subprocess.getoutput(script)
        assert "KEY=dummy" not in confined(script, private).stdout


@pytest.mark.parametrize(
    ("program", "cause"),
    [(None, "not installed"), ("#!/bin/sh\necho no namespaces >&2; exit 1", "no namespaces")],
)
def test_without_a_working_sandbox_auto_says_why_and_on_refuses(
    tmp_path, monkeypatch, program, cause
):
    if program:
        (tmp_path / "bwrap").write_text(program)
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cause in Sandbox.find("auto", ()).missing
    assert Sandbox.find("auto", ()).wrap(["ls"], tmp_path, JUDGE) == ["ls"]
    assert Sandbox.find("off", ()) == Sandbox()
    with pytest.raises(UsageError, match=cause):
        Sandbox.find("on", ())


def test_a_relative_cache_is_refused():
    with pytest.raises(UsageError, match="must start with"):
        Sandbox.find("auto", ["build"])
