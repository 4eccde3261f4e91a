import asyncio
import json
import socket
import time
from email.utils import formatdate

import pytest

from sdd.backends.base import Activity, BackendFailure, Turn
from sdd.domain.errors import Paused, UsageError
from sdd.domain.roles import RESULTS, schema
from sdd.domain.usage import Usage
from sdd.system.rights import JUDGE, WRITER
from tests.support import messages_agent
from tests.support.messages_agent import DONE, bash, in_turn, submit
from tests.support.messages_server import KEY, Failure, Reply, compaction, fallback, text

bench = messages_agent.bench

TOUCH = bash("touch ran")


def failure_of(bench, *answers, **changes):
    with pytest.raises(BackendFailure) as raised:
        bench.run(*answers, **changes)
    return raised.value


def test_the_api_accepts_the_schema_of_every_role(bench):
    for role in RESULTS:
        assert bench.run(role=role, schema=schema(role)).result == DONE


def test_a_request_asks_for_thinking_effort_and_compaction(bench):
    bench.run(effort="high")
    body = bench.server.calls[0].body
    assert (body["thinking"], body["output_config"]) == ({"type": "adaptive"}, {"effort": "high"})
    assert body["context_management"]["edits"] == [{"type": "compact_20260112"}]


@pytest.mark.parametrize(("rights", "ttl"), [(WRITER, {"ttl": "1h"}), (JUDGE, {})])
def test_a_roles_prefix_is_cached_and_only_a_writers_cache_lasts_an_hour(bench, rights, ttl):
    bench.run(Reply(usage={"cache_creation_input_tokens": 8}), rights=rights)
    bench.run(rights=rights, prompt="Another task.", checkout=bench.project.home)
    first, second = (call.body for call in bench.server.calls)
    assert (first["tools"], first["system"]) == (second["tools"], second["system"])
    cached = {"type": "ephemeral"} | ttl
    assert first["cache_control"] == first["system"][-1]["cache_control"] == cached
    assert bench.emitted(Usage)[0].hour_cache_write_tokens == (8 if ttl else 0)


def test_a_gateway_without_the_long_cache_keeps_the_short_one(bench):
    bench.run(Failure(400, "system.0.cache_control.ttl: Extra inputs are not permitted"))
    assert bench.server.calls[-1].body["cache_control"] == {"type": "ephemeral"}


def test_minimal_effort_becomes_the_lowest_that_the_api_has(bench):
    bench.run(effort="minimal")
    assert [call.body["output_config"] for call in bench.server.calls] == [{"effort": "low"}]


def test_a_token_resumes_from_the_same_place_every_time(bench):
    first = bench.run(Reply(text("Looking."), bash("true")))
    for _ in range(2):
        bench.run(resume=first.resume, prompt="Fix it.", checkout=bench.project.home)
        call = bench.server.calls[-1]
        assert (call.turn, call.results) == (2, ["Received."])
        assert call.said == f"Fix it.\nYour checkout is {bench.project.home}"


def test_the_server_rejects_a_conversation_whose_earlier_turn_was_edited(bench):
    token = bench.run().resume
    saved = bench.state / f"{token}.json"
    saved.write_text(saved.read_text().replace("Do it.", "Do that."))
    assert failure_of(bench, resume=token).kind == "spoiled"
    assert "earlier turns cannot be modified" in bench.server.rejected[0]


def test_a_token_that_cannot_be_continued_is_spoiled_without_a_call(bench):
    token, torn = bench.run().resume, bench.run().resume
    (bench.state / f"{torn}.json").write_text('{"setting"')
    tries = [{"resume": other} for other in ("0" * 24, "../../x", torn)]
    tries.append({"resume": token, "model": "claude-opus-5-6"})
    assert {failure_of(bench, **changes).kind for changes in tries} == {"spoiled"}
    assert len(bench.server.calls) == 2


@pytest.mark.parametrize(
    "reply",
    [
        Reply(text("Rate limit: 429.")),
        Reply(),
        Reply(text(" ")),
        Reply(text("a"), stop="stop_sequence"),
    ],
)
def test_a_turn_that_ends_without_a_result_gives_none_and_can_be_resumed(bench, reply):
    outcome = bench.run(reply)
    assert outcome.result is None
    assert bench.run(resume=outcome.resume, prompt="Submit.").result == DONE


@pytest.mark.parametrize("stop", ["max_tokens", "server_timeout", "schema_enforcement_failed"])
def test_the_tools_of_an_unfinished_reply_never_run(bench, stop):
    unfinished = Reply(TOUCH, *submit({"status": "BLOCKED"}).content, stop=stop)
    assert bench.run(unfinished).result == DONE
    assert "none of its tool calls ran" in bench.server.calls[-1].said
    assert failure_of(bench, *[unfinished] * 3).kind == "spoiled"
    assert not (bench.project.repo / "ran").exists()


@pytest.mark.parametrize(
    ("stop", "kind"), [("refusal", "refused"), ("model_context_window_exceeded", "spoiled")]
)
def test_a_refusal_or_a_full_context_ends_the_conversation(bench, stop, kind):
    failure = failure_of(bench, Reply(bash("true")), Reply(TOUCH, stop=stop))
    assert (failure.kind, failure.resume) == (kind, None)
    assert not (bench.project.repo / "ran").exists()


CYBER = Reply(stop="refusal", details={"type": "refusal", "category": "cyber"})


def test_what_a_classifier_declines_goes_to_the_fallback_model_at_its_own_price(bench):
    handover = fallback("claude-sonnet-5-6", "claude-opus-5-5")
    steps = [
        {"type": "message", "input_tokens": 100, "output_tokens": 5},
        {"type": "fallback_message", "model": "claude-opus-5-5", "input_tokens": 1000},
    ]
    served = Reply(TOUCH, handover, bash("echo served"), usage={"iterations": steps})
    assert bench.run(CYBER, served).result == DONE
    assert [call.body.get("fallbacks") for call in bench.server.calls] == [None, *["default"] * 2]
    last = bench.server.calls[-1]
    assert (last.messages[1]["content"][0], last.results) == (handover, ["served\n"])
    assert not (bench.project.repo / "ran").exists()
    assert bench.emitted(Usage)[1:3] == [
        Usage(input_tokens=100, output_tokens=5),
        Usage(input_tokens=1000, cost_usd=0.004),
    ]


@pytest.mark.parametrize("lacks", [(), ("fallbacks",)])
def test_a_refusal_that_stands_names_its_category(bench, lacks):
    bench.server.lacks = lacks
    failure = failure_of(bench, CYBER, CYBER)
    assert failure.kind == "refused" and "refused (cyber)" in str(failure)


def test_a_model_that_needs_data_retention_names_one_that_does_not(bench):
    refusal = Failure(400, "To access this model, your organization must have data retention on.")
    with pytest.raises(UsageError, match=r'models\.anthropic\.opus = "claude-opus-5-5"'):
        bench.run(refusal, model="claude-opus-5-6")
    assert len(bench.server.calls) == 1


def test_a_paused_turn_is_sent_back_as_it_is(bench):
    assert bench.run(Reply(text("So far."), stop="pause_turn")).result == DONE
    assert bench.server.calls[-1].messages[-1]["content"][-1] == text("So far.")


def test_a_tool_call_runs_although_a_local_server_says_end_turn(bench):
    assert bench.run(Reply(TOUCH, stop="end_turn")).result == DONE
    assert (bench.project.repo / "ran").exists()


def test_a_compaction_is_sent_back_and_paid_for(bench):
    steps = [
        {"type": "compaction", "input_tokens": 150_000, "output_tokens": 900},
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
    ]
    usage = {"iterations": steps, "cache_read_input_tokens": 7, "cache_creation_input_tokens": 8}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 8}
    bench.run(Reply(compaction("In short."), bash("true"), usage=usage))
    assert compaction("In short.") in bench.server.calls[-1].messages[1]["content"]
    assert bench.emitted(Usage) == [
        Usage(input_tokens=100, output_tokens=10, cache_read_tokens=7, cache_write_tokens=8),
        Usage(input_tokens=150_000, output_tokens=900),
        Usage(input_tokens=100, output_tokens=10),
    ]


@pytest.mark.parametrize(
    ("breaks", "kind"),
    [
        ("cut", "transient"),
        ("reset", "transient"),
        ("overloaded_error", "transient"),
        ("rate_limit_error", "rate_limit"),
    ],
)
def test_a_broken_stream_runs_nothing_is_paid_for_and_can_be_continued(bench, breaks, kind):
    failure = failure_of(bench, Reply(bash("echo earlier")), Reply(TOUCH, breaks=breaks))
    assert failure.kind == kind
    assert [usage.input_tokens for usage in bench.emitted(Usage)] == [100, 100]
    assert not (bench.project.repo / "ran").exists()
    assert bench.run(resume=failure.resume, prompt="Go on.").result == DONE
    assert bench.server.calls[-1].results == ["earlier\n"]


def test_a_tool_call_that_is_not_json_is_discarded_and_paid_for_to_its_end(bench):
    garbled = Reply(TOUCH, bash("") | {"input": '{"command": ls}'}, usage={"output_tokens": 77})
    assert bench.run(garbled).result == DONE
    assert "none of its tool calls ran" in bench.server.calls[-1].said
    assert bench.emitted(Usage)[0] == Usage(input_tokens=100, output_tokens=77)
    assert not (bench.project.repo / "ran").exists()


@pytest.mark.parametrize("reported", [None, {"input_tokens": 0, "output_tokens": 0}])
def test_a_gateway_that_counts_no_tokens_is_not_free(bench, reported):
    reply = Reply(TOUCH)
    reply.usage = reported
    bench.run(reply)
    assert (bench.project.repo / "ran").exists()
    usage = bench.emitted(Usage)[0]
    assert usage.estimated and usage.input_tokens > 500 and usage.output_tokens


@pytest.mark.parametrize(("lacks", "dropped"), [((), "new"), (("thinking",), "old")])
def test_a_full_context_loses_only_output_that_no_signature_covers(bench, lacks, dropped):
    bench.server.lacks = lacks
    output = Reply(bash("yes old | head -500")), Reply(bash("yes new | head -400"))
    assert bench.run(*output, Failure(400, "prompt is too long")).result == DONE
    sent = json.dumps(bench.server.calls[-1].messages)
    assert [word for word in ("old", "new") if f"{word}\\n{word}" not in sent] == [dropped]


def test_a_stream_that_is_cancelled_is_paid_for(bench):
    bench.server.script = in_turn(Reply(text("Slowly"), breaks="hang"))

    def emit(event):
        bench.events.append(event)
        if event == Activity("writing"):
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(bench.backend().run(bench.request(), emit))
    assert bench.emitted(Usage) == [Usage(input_tokens=100, output_tokens=1)]


def test_a_limit_stops_the_next_call(bench):
    def emit(event):
        if event == Turn() and bench.server.calls:
            raise Paused("over the budget")

    with pytest.raises(Paused):
        bench.run(Reply(bash("true")), emit=emit)
    assert len(bench.server.calls) == 1


@pytest.mark.parametrize(
    ("answer", "kind", "wait"),
    [
        (Failure(429, headers={"retry-after": "3600"}), "rate_limit", 3600),
        (Failure(429, headers={"retry-after": "soon"}), "rate_limit", None),
        (Failure(429, code="enforced_spend_limit_reached"), "fatal", None),
        (Failure(529), "transient", None),
        (Failure(500), "transient", None),
        (Failure(402), "fatal", None),
        (Failure(413), "spoiled", None),
        (Failure(400, "prompt is too long: 1000001 tokens"), "spoiled", None),
        (Failure(400, code="image_dimensions_too_large"), "spoiled", None),
    ],
)
def test_an_error_is_reported_by_kind_and_never_retried_here(bench, answer, kind, wait):
    failure = failure_of(bench, answer)
    assert (failure.kind, failure.retry_after_s, failure.resume) == (kind, wait, None)
    assert len(bench.server.calls) == 1


def test_a_reset_time_may_be_a_date(bench):
    reset = formatdate(time.time() + 7200, usegmt=True)
    failure = failure_of(bench, Failure(429, headers={"retry-after": reset}))
    assert failure.retry_after_s == pytest.approx(7200, abs=600)


def test_a_server_that_is_down_is_named(bench, monkeypatch):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{address}")
        failure = failure_of(bench)
    assert failure.kind == "transient" and address in str(failure)


def test_a_wrong_key_or_model_is_a_usage_error_that_does_not_quote_the_key(bench, monkeypatch):
    with pytest.raises(UsageError, match=r"does not serve the model claude-x.*--model"):
        bench.run(model="claude-x")
    with pytest.raises(UsageError, match=r"granted this model.*region") as raised:
        bench.run(Failure(403, f"{KEY} may not"))
    assert KEY not in str(raised.value)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-dummy")
    with pytest.raises(UsageError, match="Set ANTHROPIC_API_KEY"):
        bench.run()
    assert len(bench.server.calls) == 3


def test_what_a_gateway_lacks_is_left_out_from_then_on(bench):
    bench.server.lacks = ("context_management", "thinking", "output_config", "cache_control")
    backend = bench.backend()
    assert bench.run(Reply(bash("true")), backend=backend, effort="low").result == DONE
    assert bench.run(backend=backend, effort="low").result == DONE
    assert (len(bench.server.rejected), len(bench.emitted(Turn))) == (4, 3)
    last = bench.server.calls[-1]
    assert "anthropic-beta" not in last.headers
    assert "cache_control" in last.messages[-1]["content"][-1]


def test_a_server_that_does_not_say_what_it_lacks_gets_a_plain_request(bench):
    assert bench.run(Failure(400, "Bad request")).result == DONE
    body = bench.server.calls[-1].body
    assert body.keys() == {"model", "max_tokens", "system", "tools", "messages", "stream"}


def test_a_small_context_gets_shorter_replies(bench):
    bench.run(*[Failure(400, "max_tokens is too large for the context length of 32768")] * 2)
    assert [call.body["max_tokens"] for call in bench.server.calls] == [128_000, 64_000, 8_192]


def test_a_bad_request_with_another_cause_costs_no_feature(bench):
    backend, disabled = bench.backend(), Failure(400, "This organization has been disabled")
    failure = failure_of(bench, disabled, disabled, backend=backend)
    assert failure.kind == "fatal" and "has been disabled" in str(failure)
    bench.run(backend=backend)
    assert json.dumps(bench.server.calls[-1].body) == json.dumps(bench.server.calls[0].body)
