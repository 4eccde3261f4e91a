"""Conversations that 0.4.0 saved: a command that printed 42000, and then a result.

One is continued only with the system prompt and tools that it began with, so a change to those
makes paused runs start fresh agents.
"""

import shutil
from pathlib import Path

import pytest

from sdd.backends.base import BackendFailure
from tests.support.bench import Finish, bench_for

SAVED = Path(__file__).with_name("conversations")
SCHEMA = {"type": "object", "properties": {"status": {"type": "string"}}}
TOKEN = "0" * 24


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_a_conversation_goes_on_and_is_saved_again(project, backend):
    with bench_for(project, backend) as bench:
        bench.messages.strict = True  # so that it refuses a turn that has changed
        bench.options["state"].mkdir()
        shutil.copy(SAVED / f"{backend}-0.4.0.json", bench.options["state"] / f"{TOKEN}.json")
        token = TOKEN
        for turn in (2, 3):
            outcome = bench.dispatch(Finish({"status": "FIXED"}), schema=SCHEMA, resume=token)
            assert (outcome.result, bench.calls[0].turn) == ({"status": "FIXED"}, turn)
            assert "42000" in bench.sent() and bench.sent().count("You work alone") == 1
            token = outcome.resume
        with pytest.raises(BackendFailure, match="another model or other tools"):
            bench.dispatch(schema=SCHEMA, resume=TOKEN, model="another")
