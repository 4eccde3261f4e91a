"""`sdd serve`: starts services on free ports, runs a command beside them, and ends them all.

It is also a script, `serve.py ROOT SERVICES [-- COMMAND...]`, which is how a run's copies have it.
There it starts for every probe and cannot count on sdd's packages, so it imports none of them.
"""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

NOT_READY = 125
"""Not 126 or 127, which would say that the command lacks a program."""
NO_SERVICES = """no services are declared. Add one to .smartpowers/config.toml, such as:

    [services.web]
    command = "flask --app shop run --port $PORT"
"""
PYTHON = os.path.realpath(sys.executable)
SUPERVISOR = os.path.join(os.path.dirname(__file__), "supervisor.py")
_USAGE = """Usage: sdd serve [-- COMMAND...]

Starts this copy's services, runs COMMAND with their $SDD_<NAME>_URL and $SDD_<NAME>_PORT, and ends
them. Without COMMAND, it prints their URLs and stays up."""
_NONE_IN_RUN = "this run has no services, whatever the config in this copy says"
_HOSTS = ("127.0.0.1", "::1")  # a server that binds `localhost` may get either
_POLL_SECONDS = 0.02
_LOG_BYTES, _LOG_LINES = 3000, 30
_LOG_BYTES_AFTER_COMMAND = 1000
"""Agents see the end of a failure's output, which must still have the command's own."""


class _NotReady(Exception):
    pass


class _Service:
    def __init__(self, name: str, command: str, ready: str, timeout: float) -> None:
        self.name, self._command, self._ready, self._timeout = name, command, ready, timeout
        self.url = ""
        self.shows_log = False
        self._log = b""

    def start(
        self, stack: ExitStack, root: str, env: Mapping[str, str], sandbox: Sequence[str]
    ) -> dict[str, str]:
        """Waits until it is ready, and returns its variables. It runs until `stack` closes."""
        port = _free_port(stack)
        reader, writer = os.pipe()
        reading = threading.Thread(target=self._read_log, args=[reader], daemon=True)
        reading.start()
        stack.callback(reading.join, 1)
        shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
        starting = _supervised(
            [shell, "-c", "--", self._command],
            [*sandbox, PYTHON, "-IS", SUPERVISOR, "--service"],
            cwd=root,
            env={"PYTHONUNBUFFERED": "1", **env, "PORT": str(port), "BROWSER": "none"},
            stdin=subprocess.PIPE,  # Vite and others quit at the end of their input
            stdout=writer,
            stderr=writer,
        )
        self.process = stack.enter_context(starting)
        os.close(writer)
        host = self._await_ready(port)
        self._log = b""  # how it started explains no later failure
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        prefix = f"SDD_{self.name.upper().replace('-', '_')}"
        return {f"{prefix}_PORT": str(port), f"{prefix}_URL": self.url, "SDD_URL": self.url}

    def _await_ready(self, port: int) -> str:
        """Returns the address at which it listens."""
        deadline = time.monotonic() + self._timeout
        problem = f"nothing listens on its $PORT, {port}"
        while (code := self.process.poll()) is None and time.monotonic() < deadline:
            host = next((host for host in _HOSTS if _accepts(host, port)), None)
            if host:
                problem = _problem_with(self._ready, host, port, deadline) if self._ready else ""
                if not problem:
                    return host
            time.sleep(_POLL_SECONDS * 10 if host else _POLL_SECONDS)  # requests fill its log
        if code is not None:
            raise _NotReady(f"exited with code {code} before it was ready")
        raise _NotReady(f"was not ready within its `timeout` of {self._timeout:g} s: {problem}")

    def _read_log(self, reader: int) -> None:
        while chunk := os.read(reader, 65536):
            self._log = (self._log + chunk)[-_LOG_BYTES:]
            if self.shows_log:
                with suppress(OSError):  # the service must not block because nobody reads
                    os.write(2, chunk)
        os.close(reader)

    def show_end_of_log(self, size: int) -> None:
        lines = self._log[-size:].decode(errors="replace").strip().splitlines()[-_LOG_LINES:]
        if len(self._log) >= size and len(lines) > 1:
            lines[0] = "[...]"
        if lines and not self.shows_log:
            _say("\n    ".join((f"the end of the log of {self.name}:", *lines)))


def serve(
    declared: Sequence[Mapping[str, Any]],
    root: str,
    command: Sequence[str],
    env: Mapping[str, str] = os.environ,
    sandbox: Sequence[str] = (),
) -> int:
    """Returns the exit code. `env` and the command prefix `sandbox` are for the services alone."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    services = [_Service(**fields) for fields in declared]
    variables = _without_proxy()
    with ExitStack() as stack:
        try:
            for service in services:
                variables |= service.start(stack, root, {**env, **variables}, sandbox)
        except _NotReady as error:
            _say(f"the service {service.name} {error}")
            code = NOT_READY
        else:
            code = _run(command, variables) if command else _stay_up(services)
            for service in services:
                if code and service.process.poll() is not None:
                    _say(f"the service {service.name} exited with code {service.process.poll()}")
    if code:
        for service in services:
            service.show_end_of_log(_LOG_BYTES if code == NOT_READY else _LOG_BYTES_AFTER_COMMAND)
    return code


def _run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    supervisor = [PYTHON, "-IS", SUPERVISOR]
    with _supervised(command, supervisor, env={**os.environ, **variables}) as process:
        return process.wait()


def _stay_up(services: Sequence[_Service]) -> int:
    for service in services:
        print(f"{service.name}: {service.url}", flush=True)
        service.shows_log = True
    _say("ready; Ctrl-C stops the services")
    while all(service.process.poll() is None for service in services):
        time.sleep(0.2)
    return NOT_READY


@contextmanager
def _supervised(
    argv: Sequence[str], supervisor: Sequence[str], **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """All that `argv` starts ends with the block, or with this process if that is killed."""
    watched, held = os.pipe()
    process = subprocess.Popen(
        [*supervisor, f"/dev/fd/{watched}", *argv],
        pass_fds=[watched],
        start_new_session=True,
        **options,
    )
    os.close(watched)
    try:
        yield process
    finally:
        os.close(held)
        process.wait()
        if process.stdin:
            process.stdin.close()


def _free_port(stack: ExitStack) -> int:
    """A port that no other `sdd serve` is given while `stack` is open."""
    while True:
        with socket.socket() as trial:
            trial.bind(("", 0))
            port: int = trial.getsockname()[1]
        if sys.platform != "linux":  # macOS hands out ports in turn, and Linux at random
            return port
        claim = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            claim.bind(f"\0sdd-port-{port}")
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
        return port


def _accepts(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _problem_with(path: str, host: str, port: int, deadline: float) -> str:
    """Empty if `path` answers. A redirect or a demand to log in is an answer."""
    import http.client  # slow to import

    connection = http.client.HTTPConnection(host, port, max(deadline - time.monotonic(), 1))
    try:
        connection.request("GET", path, headers={"Accept": "text/html, */*"})
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"{path} does not answer ({error!r:.100})"
    finally:
        connection.close()
    return f"{path} answers {status}" if status >= 404 else ""


def _without_proxy() -> dict[str, str]:
    """The variables that keep requests to the services away from the user's proxy."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if direct != "*":
        direct = ",".join(filter(None, (direct, "localhost", *_HOSTS)))
    return {"no_proxy": direct, "NO_PROXY": direct}


def _say(text: str) -> None:
    print(f"sdd: {text}", file=sys.stderr)


def main(root: str, services: str, *arguments: str) -> int:
    if arguments and arguments[0] != "--":
        print(_USAGE)
        return 0 if arguments[0] in ("-h", "--help") else 2
    if not (declared := json.loads(services)):
        _say(_NONE_IN_RUN)
        return 2
    return serve(declared, root, arguments[1:])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
