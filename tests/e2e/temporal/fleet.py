"""A real Temporal server on loopback, a bare remote, and workers that share no files."""

import asyncio
import os
import socket
import subprocess
from contextlib import ExitStack

from tests.support.project import Project, wait_until
from tests.support.warm import RULE_CACHE


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def independent_tasks(count):
    tasks = (
        f"### Task {n}: Step number {n}\n\n**Depends on:** none\n\nDo thing {n}.\n\n"
        for n in range(1, count + 1)
    )
    return f"# A plan\n\n{''.join(tasks)}"


def without_the_extra(project):
    """Variables under which temporalio cannot be imported."""
    (project.folder / "sitecustomize.py").write_text("import sys; sys.modules['temporalio'] = None")
    return {"PYTHONPATH": str(project.folder)}


class Server:
    def __init__(self, folder, *settings):
        self._folder, self._settings, self._port = folder, settings, free_port()
        self.address = f"127.0.0.1:{self._port}"
        folder.mkdir(exist_ok=True)

    def start(self):
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self._port), "--db-filename", str(self._folder / "db")]
        command += ["--sqlite-pragma", "synchronous=off"]
        command += [f"--dynamic-config-value={setting}" for setting in self._settings]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, env=self._env(), stdout=log, stderr=log)
        wait_until(self._is_up)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self._port)):
                return False
        command = ["temporal", "operator", "namespace", "describe", "--namespace", "default"]
        command += ["--address", self.address]
        return not subprocess.run(command, env=self._env(), capture_output=True).returncode

    def _env(self):
        thrift = {"GOGC": "800", "GOMAXPROCS": "1"}
        return thrift | RULE_CACHE | {"PATH": os.environ["PATH"], "HOME": str(self._folder)}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Fleet(ExitStack):
    """The project is the client. It has no agent; the workers run its scripted one."""

    def __init__(self, project, server, worker_timeout=60):
        super().__init__()
        self.project, self.server, self.workers = project, server, []
        self.remote, self.queue = project.folder / "remote.git", project.folder.name
        project.git("init", "-q", "--bare", "-b", "main", str(self.remote))
        project.git("config", "receive.autogc", "false", cwd=self.remote)
        self._shared = {"TEMPORAL_ADDRESS": server.address, "SDD_TASK_QUEUE": self.queue}
        self.agent = {name: project.env.pop(name) for name in ("SDD_BACKEND", "SDD_AGENT_COMMAND")}
        project.env |= self._shared | {"SDD_WORKER_TIMEOUT": str(worker_timeout)}
        self.flags = ("--engine", "temporal", "--remote", str(self.remote))

    def hire(self, count=1, *args, env=None):
        hired = [self._start_worker(args, env or {}) for _ in range(count)]
        for worker in hired:
            wait_until(lambda w=worker: "serves" in w.log.read_text() or w.process.poll())
            assert worker.process.poll() is None, worker.log.read_text()
        return hired

    def _start_worker(self, args, env):
        worker = Project(self.project.folder / f"worker-{len(self.workers)}")
        worker.git("remote", "add", "origin", str(self.remote))
        worker.env |= self._shared | self.agent | env
        worker.log = worker.folder / "log"
        with worker.log.open("w") as log:
            worker.process = self._owned(worker.start("worker", *args, stdout=log, stderr=log))
        self.workers.append(worker)
        return worker

    def _owned(self, process):
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def worker_of(self, call):
        return next(worker for worker in self.workers if call["env"]["HOME"] == str(worker.home))

    def run(self, *args, **options):
        return self.project.run(*self.flags, *args, **options)

    def start(self, *args):
        return self._owned(self.project.start("run", "PLAN.md", *self.flags, *args))

    def histories(self):
        """Those of the fleet's one workflow, from its start through each continuation."""
        from temporalio.client import Client

        async def fetch():
            client = await Client.connect(self.server.address)
            listed = client.list_workflows(f"TaskQueue = '{self.queue}'")
            runs = sorted([run async for run in listed], key=lambda run: run.start_time)
            handles = (client.get_workflow_handle(run.id, run_id=run.run_id) for run in runs)
            return [await handle.fetch_history() for handle in handles]

        return asyncio.run(fetch())

    def replay(self, histories):
        from temporalio.contrib.pydantic import pydantic_data_converter
        from temporalio.worker import Replayer

        from sdd.engines.temporal.workflow import PlanRun

        replayer = Replayer(workflows=[PlanRun], data_converter=pydantic_data_converter)
        for history in histories:
            asyncio.run(replayer.replay_workflow(history))

    def remote_refs(self):
        return self.project.git("for-each-ref", "--format=%(refname)", cwd=self.remote).split()
