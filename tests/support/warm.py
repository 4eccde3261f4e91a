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
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

STREAMS = ("stdin", "stdout", "stderr")
LAZY = ("filelock", "genai_prices.data", "rich.live", "temporalio.client")


class WarmStarter:
    def __init__(self):
        self._server = None

    def run(self, argv, cwd, env, stdin, timeout):
        self._server = self._server or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"LANG": "C.UTF-8"},
            text=True,
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stdin").write_text(stdin)
            order = (argv, str(cwd), env, folder, timeout)
            print(json.dumps(order), file=self._server.stdin, flush=True)
            code = int(self._server.stdout.readline())
            out, err = (Path(folder, name).read_text() for name in STREAMS[1:])
        return subprocess.CompletedProcess(argv, code, out, err)

    def close(self):
        if self._server:
            self._server.communicate()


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


def _serve():
    _preload()
    while order := sys.stdin.readline():
        if not (child := os.fork()):
            _become_sdd(*json.loads(order))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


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
    _serve()
