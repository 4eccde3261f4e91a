"""A script: `lifeline.py FIFO PROGRAM ARG...` execs PROGRAM in a new session.

A forked guard process kills the process group once nobody holds FIFO open for writing.
"""

import os
import signal
import sys
import time

# The runtimes answer TERM by ending their own shells and saving the conversation.
GRACE_SECONDS = 0.5


def _guard(watched: int) -> None:
    os.closerange(0, 3)  # or the SDK would never see the end of the program's output
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.read(watched, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def main(fifo: str, *argv: str) -> None:
    watched = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)  # sdd may be gone already
    os.set_blocking(watched, True)
    os.setsid()
    if os.fork() == 0:
        _guard(watched)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
