"""The loop, on a model in memory. Only the file tools run, so no process starts."""

import asyncio
import copy
from contextlib import asynccontextmanager

import pytest

from sdd.backends.base import BackendFailure, Options, Request, Said, Turn
from sdd.backends.direct.conversation import Answer, Conversation, Message, Prompt
from sdd.backends.direct.loop import DirectBackend
from sdd.backends.direct.model import Feature, Reply, Server, ToolCall, report_usage
from sdd.backends.server_errors import ServerError
from sdd.domain.errors import Paused, UsageError
from sdd.domain.usage import Usage
from sdd.system.rights import WRITER
from tests.support.images import png

FULL = ServerError("prompt is too long", 400)


def calling(tool, ending="complete", is_signed=False, **arguments):
    message = Message({"tool": tool}, 10, is_signed)
    return Reply(ending, "its reason", calls=[ToolCall("id", tool, arguments)], message=message)


def writing(ending="complete"):
    return calling("write", ending, file_path="written", content="")


SUBMIT = calling("submit_result", status="DONE")


class Agent:
    """A backend, and the model behind it. That gives its replies in order, and then submits."""

    server = Server("memory", "the server", "Set THE_KEY")
    features = (Feature("effort", "effort"), Feature("thinking", "think"), Feature("x", "^x", True))

    def __init__(self, folder):
        self.checkout, self.state = folder / "checkout", folder / "state"
        self.checkout.mkdir()
        self.backend = DirectBackend("memory", Options(self.state), self.connect, {})

    @asynccontextmanager
    async def connect(self, request, emit):
        yield self

    async def reply(self, conversation, without):
        self.sent.append(copy.deepcopy(conversation))
        self.left_out.append(set(without))
        reply = next(self.replies, SUBMIT)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def run(self, *replies, emit=None, model="small", **fields):
        self.replies, self.sent, self.left_out, self.events = iter(replies), [], [], []
        request = Request("a-role", "sonnet", model, "Go.", {}, WRITER, self.checkout, **fields)
        return asyncio.run(self.backend.run(request, emit or self.events.append))

    def failure(self, *replies, **fields):
        with pytest.raises(BackendFailure) as raised:
            self.run(*replies, **fields)
        return raised.value

    def reading(self, name, content, **fields):
        (self.checkout / name).write_bytes(content)
        return calling("read", file_path=name, **fields)

    @property
    def results(self):
        return [entry.result for entry in self.sent[-1].entries if isinstance(entry, Answer)]

    @property
    def has_written(self):
        return (self.checkout / "written").exists()


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Agent(tmp_path)


def test_tools_run_and_are_answered_until_a_result_comes(agent):
    assert agent.run(writing(), calling("absent")).result == {"status": "DONE"}
    assert [result.is_error for result in agent.results] == [False, True]
    assert agent.has_written and agent.events.count(Turn()) == 3


def test_prose_is_no_result_but_a_paused_reply_goes_on(agent):
    assert agent.run(Reply("complete", text="Done.")).result is None
    assert Said("assistant", "Done.") in agent.events
    assert agent.run(Reply("paused")).result


def test_a_limit_stops_the_next_call(agent):
    def emit(event):
        if event == Turn() and agent.sent:
            raise Paused("over the budget")

    with pytest.raises(Paused):
        agent.run(writing(), emit=emit)
    assert len(agent.sent) == 1


def test_a_model_is_told_of_a_blocked_reply_and_three_in_a_row_are_a_refusal(agent):
    blocked = ServerError("Output blocked by content filtering policy", 400)
    assert agent.run(blocked, blocked).result and agent.left_out == [set()] * 3
    assert "content filter blocked" in agent.sent[1].entries[-1].text
    assert agent.failure(blocked, blocked, blocked).kind == "refused"


@pytest.mark.parametrize("ending", ["cut off", "malformed"])
def test_a_lost_reply_runs_nothing_and_three_in_a_row_spoil_the_conversation(agent, ending):
    lost = writing(ending)
    assert agent.run(lost, lost, Reply("paused"), lost, lost).result
    assert all(isinstance(entry, Prompt) for entry in agent.sent[-1].entries)
    assert "none of its tool calls ran" in agent.sent[-1].entries[-1].text
    assert agent.failure(lost, lost, lost).kind == "spoiled"
    assert not agent.has_written


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (writing("refused"), "refused"),
        (writing("context full"), "spoiled"),
        (writing("broken"), "transient"),
        (ServerError("Slow down", 429), "rate_limit"),
        (ServerError("Pay up", 402), "fatal"),
    ],
)
def test_a_failure_can_be_resumed_if_there_was_progress_and_nothing_is_spoiled(agent, last, kind):
    assert agent.failure(last).resume is None
    failure = agent.failure(calling("glob", pattern="*"), last)
    assert (failure.kind, bool(failure.resume)) == (kind, kind not in ("spoiled", "refused"))
    assert not agent.has_written


def test_a_token_restores_every_entry_each_time(agent):
    token = agent.run(agent.reading("a.png", png(), is_signed=True)).resume
    before = agent.sent[-1].entries
    for _ in range(2):
        assert agent.failure(ServerError("Busy", 503), resume=token).resume is None
        assert agent.sent[0].entries[: len(before)] == before
        assert len(agent.sent[0].entries) == len(before) + 4


@pytest.mark.parametrize("damage", ["{", "[]", "null", "{}", '{"messages": 1, "setting": ""}'])
def test_a_damaged_copy_is_spoiled_without_a_call(agent, damage):
    token = agent.run().resume
    (agent.state / f"{token}.json").write_text(damage)
    assert (agent.failure(resume=token).kind, agent.sent) == ("spoiled", [])


def test_a_refused_feature_stays_out_for_that_model_alone(agent):
    agent.run(ServerError("It cannot think", 400))
    assert (agent.left_out, agent.events.count(Turn())) == ([set(), {"thinking"}], 1)
    agent.run()
    assert agent.left_out == [{"thinking"}]
    agent.run(model="large")
    assert agent.left_out == [set()]


def test_only_a_server_that_never_answered_gets_a_plain_request(agent):
    bad = ServerError("Bad request", 400)
    assert agent.failure(bad, bad).kind == "fatal"
    assert agent.left_out == [set(), {"effort", "thinking"}]
    agent.run()
    assert agent.failure(bad).kind == "fatal" and agent.left_out == [set()]


def test_a_full_context_loses_the_older_output_until_none_is_left(agent):
    reads = agent.reading("old", b"old " * 200), agent.reading("new", b"new " * 100)
    agent.run(*reads, FULL)
    assert ["Left out" in result.text for result in agent.results] == [True, False]
    assert agent.failure(*reads, FULL, FULL, FULL).kind == "spoiled"


def test_nothing_before_a_signed_reply_changes(agent):
    reads = agent.reading("old", b"old " * 200), agent.reading("new", b"new " * 100, is_signed=True)
    agent.run(*reads, FULL)
    assert ["Left out" in result.text for result in agent.results] == [False, True]


def test_an_image_that_the_server_refuses_is_left_out(agent):
    agent.run(agent.reading("a.png", png()), ServerError("No image input", 400))
    assert agent.sent[1].entries[-1].result.media and not agent.results[0].media


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "THE_KEY"), (403, "granted.*THE_KEY"), (404, r"\[models.memory\]")]
)
def test_what_the_user_must_change_is_named(agent, status, advice):
    with pytest.raises(UsageError, match=advice):
        agent.run(ServerError("No", status))


@pytest.mark.parametrize(
    ("reported", "reply_size", "counted"),
    [
        (Usage(cache_read_tokens=5), 30, [Usage(cache_read_tokens=5)]),
        (Usage(), 30, [Usage(input_tokens=100, output_tokens=10, estimated=True)]),
        (Usage(output_tokens=7), 0, [Usage(input_tokens=100, output_tokens=7, estimated=True)]),
        (Usage(), 0, []),
    ],
)
def test_usage_is_estimated_for_a_reply_that_has_none(reported, reply_size, counted):
    events = []
    report_usage(events.append, [reported], Conversation("", [], [Prompt("x" * 300)]), reply_size)
    assert [event for event in events if isinstance(event, Usage)] == counted
