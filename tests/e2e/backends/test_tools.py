"""The shared tools, called directly. test_anthropic_tools.py has them behind a real SDK."""

import asyncio
import fcntl
import sys
from contextlib import suppress

import pytest

from sdd.backends.base import Options
from sdd.backends.direct.tools import Toolbox
from sdd.system.rights import JUDGE, WRITER
from sdd.system.sandbox import Sandbox
from tests.support import messages_agent
from tests.support.project import wait_until
from tests.support.sandboxes import working_sandbox

bench = messages_agent.bench


@pytest.fixture(params=["off", "auto"])
def sandbox(request):
    return Sandbox() if request.param == "off" else working_sandbox()


def answers(bench, sandbox, *calls, timeout=60, **changes):
    """The text that each call gets. A string is a command."""

    async def work():
        options = Options(bench.state, sandbox, command_timeout=timeout)
        async with Toolbox(bench.request(**changes), options, bench.events.append) as tools:
            named = [("bash", {"command": c}) if isinstance(c, str) else c for c in calls]
            return [(await tools.call(*call)).text for call in named]

    return asyncio.run(work())


def is_unlocked(path):
    with path.open() as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


SERVER = """
import fcntl, os, socket
os.setsid()
fcntl.flock(lock := open("lock"), fcntl.LOCK_EX)
server = socket.create_server(("127.0.0.1", 0))
open(os.environ["TMPDIR"] + "/port", "w").write(str(server.getsockname()[1]))
while True:
    server.accept()[0].sendall(b"served\\n")
"""


@pytest.mark.parametrize("rights", [JUDGE, WRITER], ids=["judge", "writer"])
def test_a_server_answers_later_commands_and_ends_with_the_dispatch(bench, sandbox, rights):
    bench.project.commit({"serve.py": SERVER, "lock": ""})
    *_, served = answers(
        bench,
        sandbox,
        f"{sys.executable} serve.py &",
        "until test -s $TMPDIR/port; do sleep 0.05; done",
        "head -1 </dev/tcp/127.0.0.1/$(cat $TMPDIR/port)",
        rights=rights,
    )
    assert served == "served\n"
    assert wait_until(lambda: is_unlocked(bench.project.repo / "lock"))


def test_the_shell_goes_on_after_a_command_that_exits_kills_or_hangs(bench, sandbox):
    results = answers(
        bench,
        sandbox,
        *("cd /; x=1; exit 4", "echo $PWD $x", "kill 0", "echo a", "kill -9 $PPID", "echo b"),
        *("sleep 600", "echo c"),
        timeout=2,
    )
    assert results[:2] == ["[exit code 4]", f"{bench.project.repo}\n"]
    assert results[3::2] == ["a\n", "b\n", "c\n"]


def test_file_tools_and_commands_share_the_temp_folder(bench, sandbox):
    temp, _, _, shown, _, read, found, listed = answers(
        bench,
        sandbox,
        "printf %s $TMPDIR",
        ("write", {"file_path": "$TMPDIR/a/note", "content": "one\n"}),
        ("edit", {"file_path": "${TMPDIR}/a/note", "old_string": "one", "new_string": "two"}),
        "cat $TMPDIR/a/note",
        r"printf '\033[1;31mred\033[0m\n' > $TMPDIR/log",
        ("read", {"file_path": "$TMPDIR/log"}),
        ("grep", {"pattern": "two", "path": "$TMPDIR"}),
        ("glob", {"pattern": "*/note", "path": "$TMPDIR"}),
    )
    assert (shown, read) == ("two\n", "1\tred")
    assert (found, listed) == (f"In {temp}:\na/note:1:two\n", f"{temp}/a/note")
    assert answers(bench, sandbox, ("read", {"file_path": listed})) == ["1\ttwo"]


def test_terminal_escapes_are_dropped_and_their_text_is_kept(bench):
    coloured = r"\033[2K\033[38;5;1mFAIL\033(B\033[m \033]8;;file:///a\033\\a.py\033]8;;\a\033"
    assert answers(bench, Sandbox(), f"printf '{coloured}'; exit 1") == ["FAIL a.py\n[exit code 1]"]


def test_a_pipe_a_folder_and_a_link_that_leads_out_are_refused(bench):
    (bench.project.repo / "out").symlink_to(bench.project.home)
    _, *refused, listed = answers(
        bench,
        Sandbox(),
        "mkfifo pipe",
        *(("read", {"file_path": name}) for name in ("pipe", ".", "out/.gitconfig")),
        ("glob", {"pattern": "out/*"}),
    )
    causes = ["regular file", "regular file", "outside the checkout"]
    assert all(cause in text for cause, text in zip(causes, refused, strict=True))
    assert listed == "no matches"


def test_an_edit_keeps_the_mode_and_other_bytes_and_leaves_a_hard_link_alone(bench):
    cached, script = bench.project.home / "cached", bench.project.repo / "run.sh"
    cached.write_bytes(b"caf\xe9\r\nold\r\n")
    cached.chmod(0o751)
    script.hardlink_to(cached)
    *_, no_pattern, folder = answers(
        bench,
        Sandbox(),
        ("edit", {"file_path": "run.sh", "old_string": "old", "new_string": "new"}),
        ("glob", {"pattern": "."}),
        ("write", {"file_path": ".", "content": ""}),
    )
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"caf\xe9\r\nnew\r\n", 0o751)
    assert b"old" in cached.read_bytes()
    assert "relative pattern" in no_pattern and "is a folder" in folder
    assert bench.project.git("status", "--porcelain") == "?? run.sh"
