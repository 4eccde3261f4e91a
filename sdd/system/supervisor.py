"""A script: `supervisor.py LIFELINE PROGRAM ARG...` runs PROGRAM, and leaves nothing of it running.

When the program exits, or nobody holds the pipe LIFELINE open for writing, it ends every process
that the program started. On Linux it adopts the orphans, so a daemon cannot get away. Other
systems have no such call, and there it finds them by a variable that they inherit.

With `--service` first, a program that exits with 0 may leave a daemon, which runs on in its place.
"""

import ctypes
import os
import signal
import sys
import threading
import time

# Agent programs answer TERM by ending their own shells and saving the conversation.
_GRACE_SECONDS = 0.5
_SERVICE_GRACE_SECONDS = 3  # for a database to close its files
_KILL_SECONDS = 2
SECONDS_TO_END = _GRACE_SECONDS + _KILL_SECONDS + 1
_POLL_SECONDS = 0.01
_SET_CHILD_SUBREAPER = 36
_AWAITED = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_MARK = f"SDD_SUPERVISED_BY_{os.getpid()}"
_ADOPTS_ORPHANS = sys.platform == "linux"


class _Family:
    """The program and all that descends from it."""

    def __init__(self, argv: tuple[str, ...]) -> None:
        self.code: int | None = None
        self._program = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", 'exec "$@"', "sh", *argv],
            {**os.environ, _MARK: "1"},
            setpgroup=0,  # or its `kill 0` would reach the supervisor
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these
        )

    def reap(self) -> bool:
        """Collects the children that have exited. True if any is still running."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self._program:
                code = os.waitstatus_to_exitcode(status)
                self.code = code if code >= 0 else 128 - code  # as a shell reports a signal

    def has_daemon(self) -> bool:
        return self.code == 0 and self._signal(0)

    def end(self, grace: float) -> None:
        self._signal(signal.SIGTERM)
        for number, seconds in ((0, grace), (signal.SIGKILL, _KILL_SECONDS)):
            deadline = time.monotonic() + seconds
            while self._signal(number) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)

    def _signal(self, number: int) -> bool:
        """Signals those that are left. True if there may be any."""
        has_children = self.reap()
        if _ADOPTS_ORPHANS and not has_children:
            return False
        is_any_left = has_children
        for pid in _descendants() if _ADOPTS_ORPHANS else (-self._program, *_marked()):
            try:
                os.kill(pid, number)
            except OSError:  # it has exited, or runs as another user
                continue
            is_any_left = True
        return is_any_left


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):  # it has exited
            continue
        children.setdefault(parent, []).append(int(name))
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def _marked() -> list[int]:
    import subprocess  # slow to import, and Linux does without

    lines = subprocess.check_output(["/bin/ps", "-axEww", "-o", "pid=,command="]).splitlines()
    return [int(line.split()[0]) for line in lines if f" {_MARK}=1".encode() in line]


def _stop_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main(lifeline_path: str, *argv: str, is_service: bool = False) -> int:
    lifeline = os.open(lifeline_path, os.O_RDONLY | os.O_NONBLOCK)  # sdd may be gone already
    os.set_blocking(lifeline, True)
    if os.getsid(0) != os.getpid():
        os.setsid()
    if _ADOPTS_ORPHANS:
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
    for number in _AWAITED:
        signal.signal(number, lambda *_: None)  # one that is ignored cannot be awaited
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    family = _Family(argv)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # or its reader would not see the end of the program's output
        os.dup2(nothing, stream)
    threading.Thread(target=_stop_when_closed, args=[lifeline], daemon=True).start()
    while signal.sigwait(_AWAITED) == signal.SIGCHLD:
        family.reap()
        if family.code is not None and not (is_service and family.has_daemon()):
            break
    family.end(_SERVICE_GRACE_SECONDS if is_service else _GRACE_SECONDS)
    return 128 + signal.SIGKILL if family.code is None else family.code


if __name__ == "__main__":
    if sys.argv[1] == "--service":
        os._exit(main(*sys.argv[2:], is_service=True))
    os._exit(main(*sys.argv[1:]))
