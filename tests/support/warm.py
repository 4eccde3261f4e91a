"""Starts the installed `sdd` script from an interpreter that has done its imports already.

Imports are most of a short run, and the suite makes hundreds of runs. Each still gets a process of
its own, with its own arguments, environment, folder and streams. `pytest --cold` does without this.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

STREAMS = ("stdin", "stdout", "stderr")
LAZY = ("filelock", "genai_prices.data", "rich.live", "temporalio.client")
# Every test has a new home, in which the secret scanner would take seconds to compile its rules.
RULE_CACHE = {"KF_RULE_CACHE_DIR": str(Path(sys.prefix, "secret-rules"))}


class WarmStarter:
    """One server starts the commands of every pytest worker, so the imports are done once."""

    def __init__(self, address):
        self.address = address

    @classmethod
    @contextmanager
    def serving(cls):
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/warm")
            listener.listen()
            argv = [sys.executable, "-P", __file__, str(listener.fileno())]
            options = {"env": {"LANG": "C.UTF-8"} | RULE_CACHE, "pass_fds": [listener.fileno()]}
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)  # it ends when stdin does
            with subprocess.Popen(argv, **pipes, **options) as server:
                listener.close()  # so that a client fails, and does not wait, if the server dies
                try:
                    yield cls(address)
                finally:
                    server.kill()

    def run(self, argv, cwd, env, stdin, timeout):
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
            Path(folder, "stdin").write_text(stdin)
            server.connect(self.address)
            server.sendall(json.dumps((argv, str(cwd), env, folder, timeout)).encode() + b"\n")
            code = int(server.recv(16))
            out, err = (Path(folder, name).read_text() for name in STREAMS[1:])
        return subprocess.CompletedProcess(argv, code, out, err)


def _preload():
    gc.disable()
    import sdd
    from sdd.domain.frozen import Frozen

    own = (module.name for module in pkgutil.walk_packages(sdd.__path__, "sdd.", lambda _: None))
    for name in (*own, *LAZY):
        if name != "sdd.__main__":
            with suppress(ImportError):  # an extra that is not installed
                import_module(name)
    models = Frozen.__subclasses__()
    for model in models:
        model.model_rebuild()
        models += model.__subclasses__()
    _compile_templates()
    import_module("sdd.system.secrets").scanner()
    gc.freeze()
    gc.enable()


def _compile_templates():
    """Jinja would compile the same shipped prompts in every run. Any other text still is."""
    from jinja2 import Environment

    from sdd.effects.agents.prompts import Prompts

    jinja = Prompts(Path(os.devnull))._jinja
    sources = ((name, *jinja.loader.get_source(jinja, name)[:2]) for name in jinja.list_templates())
    known = {(text, name, file): jinja.compile(text, name, file) for name, text, file in sources}
    compile_anew = Environment.compile
    Environment.compile = lambda self, *args, **options: (
        known.get(args) or compile_anew(self, *args, **options)
    )


def _serve(listener):
    _preload()
    clients = {}
    exits, wake_up = socket.socketpair()
    wake_up.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake_up.fileno())
    while sys.stdin not in (ready := select.select([listener, exits, sys.stdin], [], [])[0]):
        if listener in ready:
            client = listener.accept()[0]
            if not (child := os.fork()):
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.set_wakeup_fd(-1)
                with client.makefile() as lines:
                    order = json.loads(lines.readline())
                for inherited in (listener, exits, wake_up, client, *clients.values()):
                    inherited.close()
                _become_sdd(*order)
            clients[child] = client
        if exits in ready:
            exits.recv(1024)
            while clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with clients.pop(ended[0]) as client, suppress(OSError):
                    client.sendall(b"%d" % os.waitstatus_to_exitcode(ended[1]))


def _become_sdd(argv, cwd, env, folder, timeout):
    for number, name in enumerate(STREAMS):
        with Path(folder, name).open("w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(timeout)
    sys.argv = argv
    try:
        runpy.run_path(argv[0], run_name="__main__")
    except SystemExit as end:  # a normal exit, less the slow teardown of all that was preloaded
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(end.code or 0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
