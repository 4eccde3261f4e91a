"""Finds processes by the folder that they work in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SECONDS_TO_DIE = 2


@dataclass(frozen=True)
class Server:
    name: str
    pid: int
    port: int


def servers_in(folder: Path) -> list[Server]:
    """The processes that work in `folder` and listen on a TCP port."""
    found = set()
    for process in _working_in(folder):
        with suppress(psutil.Error):
            for socket in process.net_connections("tcp"):
                if socket.status == psutil.CONN_LISTEN:
                    found.add(Server(process.name(), process.pid, socket.laddr.port))
    by_port = {server.port: server for server in sorted(found, key=lambda server: -server.pid)}
    return [by_port[port] for port in sorted(by_port)]


def sockets_in(folder: Path) -> list[Path]:
    """The Unix sockets in `folder` that a process which works there has bound."""
    found = set()
    for process in _working_in(folder):
        with suppress(psutil.Error):
            names = (str(socket.laddr) for socket in process.net_connections("unix"))
            found |= {Path(process.cwd(), name) for name in names if "\0" not in name}
    inside = (path.resolve() for path in found if path.is_socket())
    return sorted(path for path in inside if path.is_relative_to(folder))


@contextmanager
def ending_newcomers_in(folder: Path) -> Iterator[None]:
    """Kills the processes that start during the block, and work in `folder` at its end.

    It serves code that runs inside sdd's own process, which no supervisor can stand above.
    """
    before = set(psutil.pids())
    try:
        yield
    finally:
        terminals, killed = (None, psutil.Process().terminal()), []
        for process in _working_in(folder.resolve()):
            with suppress(psutil.Error):
                # One with another terminal is the user's, who has come to have a look.
                if process.pid not in before and process.terminal() in terminals:
                    process.kill()
                    killed.append(process)
        psutil.wait_procs(killed, _SECONDS_TO_DIE)


def _working_in(folder: Path) -> Iterator[psutil.Process]:
    for process in psutil.process_iter(["cwd"]):
        cwd = process.info["cwd"]
        if cwd and Path(cwd).is_relative_to(folder) and process.pid != os.getpid():
            yield process
