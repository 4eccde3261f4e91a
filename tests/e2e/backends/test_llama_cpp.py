"""The `openai` backend against real llama.cpp, which parses tool calls and counts tokens."""

import shutil
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from sdd.backends.base import BackendFailure, Said
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from tests.support.bench import DONE, bench_for
from tests.support.project import wait_until
from tests.support.tiny_model import tool_call, write_model

SERVER = shutil.which("llama-server")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not SERVER, reason="llama.cpp is not installed")]

CONTEXT = 12_288  # a token is a byte


def is_up(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


@pytest.fixture
def bench(project):
    reply = tool_call("bash", command="echo ran >> log; cat output")
    model = write_model(project.folder / "tiny.gguf", reply + tool_call("submit_result", **DONE))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key dummy --alias tiny --jinja --offline "
    options += f"--ctx-size {CONTEXT} --parallel 1 --threads 1"
    argv, url = [SERVER, "--model", model, *options.split()], f"http://127.0.0.1:{port}"
    env = {"HOME": str(project.home)}
    with bench_for(project, "openai") as bench, subprocess.Popen(argv, env=env) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_up(url))
            bench.env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy"}
            yield bench
        finally:
            server.kill()


def test_tools_usage_resuming_and_a_full_context(bench):
    def dispatch(**fields):
        return bench.dispatch(model="tiny", effort="medium", **fields)

    bench.project.write("output", "x" * CONTEXT)
    first = dispatch()
    (usage,) = [event for event in bench.events if isinstance(event, Usage)]
    assert first.result == DONE
    assert (usage.input_tokens > 3000, usage.output_tokens) == (True, 2)

    assert dispatch(resume=first.resume, prompt="Fix it.").result == DONE
    (again,) = [event for event in bench.events if isinstance(event, Usage)]
    notes = [e.text for e in bench.events if isinstance(e, Said) and e.speaker == "runtime"]
    assert again.cache_read_tokens > 3000
    assert len(notes) == 1 and "without older tool output" in notes[0]
    assert (bench.project.repo / "log").read_text() == "ran\nran\n"

    with pytest.raises(BackendFailure, match="context of tiny is too small") as failure:
        dispatch(prompt="x" * CONTEXT)
    assert failure.value.kind == "spoiled"

    bench.env["OPENAI_API_KEY"] = "wrong"
    with pytest.raises(UsageError, match="Set OPENAI_API_KEY"):
        dispatch()
