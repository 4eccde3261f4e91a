"""What is particular to the `openai` backend. test_contract.py has the rest."""

import json
import socket
from contextlib import contextmanager
from functools import partial

import pytest

from sdd.backends.base import BackendFailure, Said
from sdd.backends.prices import price
from sdd.domain.errors import UsageError
from sdd.domain.roles import RESULTS, schema
from sdd.domain.usage import Usage
from tests.support import chat_server as chat
from tests.support import gemini_server as gemini
from tests.support import responses_server as responses
from tests.support.bench import DONE, Finish, Limit, Run, Write, bench_for
from tests.support.chat_server import Failure, Reply, tool
from tests.support.images import png

GEMINI = "gemini-3.8-flash"
TOO_LARGE = "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 41000."
TOUCH = tool("bash", command="touch ran")


@pytest.fixture
def bench(project):
    with bench_for(project, "openai") as bench:
        yield bench


@contextmanager
def gemini_beside(bench):
    with gemini.GeminiServer(
        partial(bench.reply_with_sdds_tools, gemini), models=[GEMINI]
    ) as server:
        bench.env |= server.env
        yield server


def failure_of(bench, *steps, **fields):
    with pytest.raises(BackendFailure) as raised:
        bench.dispatch(*steps, **fields)
    return raised.value


def emitted(bench, kind):
    return [event for event in bench.events if isinstance(event, kind)]


@pytest.mark.slow
def test_each_roles_schema_is_offered_whole_and_no_tool_is_forced(bench):
    for role in RESULTS:
        bench.dispatch(Finish(DONE), role=role, schema=schema(role), effort="minimal")
        (call,) = bench.calls
        assert call.tools["submit_result"]["parameters"] == schema(role)
        assert (call.body["tool_choice"], call.body["reasoning_effort"]) == ("auto", "low")
    assert emitted(bench, Usage) == [
        Usage(input_tokens=100, cache_read_tokens=40, output_tokens=10)
    ]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Failure(429, "You exceeded your current quota.", "insufficient_quota"), "fatal"),
        (Failure(402, "Insufficient credits"), "fatal"),
        (Failure(400), "fatal"),
        (Failure(429, TOO_LARGE, "rate_limit_exceeded"), "fatal"),
        (Failure(413, TOO_LARGE, "rate_limit_exceeded"), "fatal"),
        (
            Failure(429, "On tokens per min (TPM): Limit 6000, Used 5034, Requested 1443"),
            "rate_limit",
        ),
        (Failure(429, gemini.no_quota().message), "fatal"),
        (Failure(503), "transient"),
        (Failure(200, "a page, not a stream"), "spoiled"),
        (chat.context_full(), "spoiled"),
        (Reply(TOUCH, finish="content_filter"), "refused"),
    ],
)
def test_failures_are_told_apart_and_not_retried_here(bench, reply, kind):
    assert failure_of(bench, reply).kind == kind
    assert len(bench.calls) == 1 and not (bench.project.repo / "ran").exists()


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Failure(404, "model 'x' not found"), r"does not serve the model gpt.*\[models\.openai\]"),
        (Failure(400, "a/b is not a valid model ID"), "does not serve the model"),
        (Failure(400, "library/x does not support tools"), "cannot call tools"),
        (
            Failure(403, f"{chat.KEY} may not"),
            r"\[masked:OPENAI_API_KEY\] may not.*Set OPENAI_API_KEY",
        ),
    ],
)
def test_what_the_user_must_change_is_named(bench, reply, advice):
    with pytest.raises(UsageError, match=advice):
        bench.dispatch(reply)


@pytest.mark.parametrize(
    ("variables", "model", "advice"),
    [
        ({"OPENAI_API_KEY": " "}, "coder", "no API key for coder. Set OPENAI_API_KEY, to any"),
        ({"OPENAI_API_KEY": "“dummy”"}, "coder", "stray character"),
        ({"OPENAI_BASE_URL": ""}, GEMINI, "Set GEMINI_API_KEY"),
        ({"OPENAI_BASE_URL": "127.0.0.1:8080/v1"}, "coder", "starts with http"),
        ({"OPENAI_BASE_URL": "{url}/chat/completions"}, "coder", "must not end in"),
    ],
)
def test_a_wrong_setup_is_refused_before_any_request(bench, variables, model, advice):
    bench.env |= {name: value.format(url=bench.chat.url) for name, value in variables.items()}
    bench.options["models_in_use"] = {"openai": (model,)}
    with pytest.raises(UsageError, match=advice):
        bench.dispatch()
    assert bench.chat.calls == []


def test_an_unfinished_reply_runs_nothing_and_bad_arguments_are_answered(bench):
    cut_off, broken = Reply(TOUCH, finish="length"), Reply(TOUCH, usage=None)
    broken.finish = None
    half = tool("bash")
    half["function"]["arguments"] = '{"command": "touch ran'
    failure = failure_of(bench, cut_off, Reply(half), broken)
    assert "none of its tool calls ran" in bench.sent(1) and "JSON object" in bench.result_of(1)
    assert failure.kind == "transient" and not (bench.project.repo / "ran").exists()
    assert [m["role"] for m in bench.calls[1].body["messages"]] == ["system", "user"]
    assert bench.dispatch(Finish(DONE), resume=failure.resume).result == DONE
    assert failure_of(bench, *[cut_off] * 3).kind == "spoiled"


@pytest.mark.parametrize("details", [{"completion_tokens_details": {"reasoning_tokens": 900}}, {}])
@pytest.mark.parametrize("completion_tokens", [10, 910])
def test_reasoning_is_counted_once_wherever_it_is_reported(bench, details, completion_tokens):
    usage = chat.USAGE | details | {"completion_tokens": completion_tokens, "total_tokens": 1050}
    bench.dispatch(Reply(tool("submit_result", **DONE), usage=usage))
    assert bench.tokens() == (100, 910)


@pytest.mark.parametrize("after", [None, Reply(chat.text("Now the file."))])
def test_a_call_that_the_server_finds_malformed_is_discarded_and_counted(bench, after):
    refused = Failure(400, "The call's file_path is no string.", "tool_use_failed", after=after)
    assert bench.dispatch(refused, Finish(DONE)).result == DONE
    assert "did not match a tool's schema" in bench.calls[1].body["messages"][-1]["content"]
    assert [usage.estimated for usage in emitted(bench, Usage)] == [True, False]
    failure = failure_of(bench, *[refused] * 3)
    assert failure.kind == "spoiled" and "tool_use_failed" in str(failure)


@pytest.mark.parametrize("reported", [None, {"prompt_tokens": 0, "completion_tokens": 11}])
def test_a_call_without_reported_usage_is_estimated_and_never_free(bench, reported):
    bench.dispatch(Reply(tool("submit_result", **DONE), usage=reported), prompt="word " * 3000)
    (usage,) = emitted(bench, Usage)
    assert 3000 < usage.input_tokens < 9000 and usage.output_tokens > 10 and usage.estimated
    assert any("estimated" in said.text for said in emitted(bench, Said))


def test_a_full_context_loses_the_oldest_output_first(bench):
    steps = Run("yes old | head -500"), Run("yes new | head -400"), chat.context_full()
    assert bench.dispatch(*steps, Finish(DONE)).result == DONE
    assert "old\\nold" not in bench.sent() and "new\\nnew" in bench.sent()
    assert failure_of(bench, *steps, *[chat.context_full()] * 2).kind == "spoiled"
    assert bench.dispatch(steps[0], Failure(429, TOO_LARGE), Finish(DONE)).result == DONE


def test_effort_and_images_are_left_out_for_a_model_that_refuses_them(bench):
    (bench.project.repo / "shot.png").write_bytes(png(2, 2001))
    outcome = bench.dispatch(
        Failure(400, '"coder" does not support thinking'),
        Reply(tool("read", file_path="shot.png")),
        Failure(500, "image input is not supported"),
        Finish(DONE),
        effort="high",
    )
    assert outcome.result == DONE
    assert ["reasoning_effort" in call.body for call in bench.calls] == [True, False, False, False]
    assert "data:image/png;base64," in bench.sent(2) and "base64" not in bench.sent(3)


def test_an_image_survives_a_resume(bench):
    (bench.project.repo / "shot.png").write_bytes(png(2, 2001))
    first = bench.dispatch(Reply(tool("read", file_path="shot.png")), Finish(DONE))
    before = bench.calls[-1].body["messages"]
    bench.dispatch(Finish(DONE), resume=first.resume)
    assert bench.calls[0].body["messages"][: len(before)] == before


@pytest.mark.slow
def test_openais_own_api_is_called_through_responses_and_stores_nothing(bench, monkeypatch):
    monkeypatch.setattr("sdd.backends.openai.endpoints.API_OF_HOST", {"127.0.0.1": "responses"})
    bench.env["OPENAI_BASE_URL"] = f"{bench.responses.url}/v1"
    limit = responses.Failure(429, {"code": "rate_limit_exceeded"})
    steps = responses.function("bash", command="echo $((6 * 7))000"), limit
    failure = failure_of(bench, *steps, effort="high")
    assert failure.kind == "rate_limit" and "42000" in bench.result_of(0)
    assert bench.tokens() == (100, 10)
    assert (bench.calls[0].body["store"], bench.calls[0].body["reasoning"]["effort"]) == (
        False,
        "high",
    )
    finish = responses.function("submit_result", **DONE)
    assert bench.dispatch(finish, resume=failure.resume).result == DONE
    assert "42000" in bench.sent()


@pytest.mark.slow
def test_a_proxy_that_asks_for_the_responses_api_gets_it(bench):
    with pytest.raises(UsageError, match="does not serve"):  # this server has only chat
        bench.dispatch(Failure(400, "Function tools are not supported here. Use /v1/responses."))
    assert any("without chat completions" in said.text for said in emitted(bench, Said))


@pytest.mark.slow
def test_openrouter_is_asked_to_cache_and_its_models_have_prices(bench, monkeypatch):
    monkeypatch.setattr("sdd.backends.openai.endpoints.API_OF_HOST", {"127.0.0.1": "openrouter"})
    bench.chat.models = None
    model = "anthropic/claude-sonnet-5.5"
    assert bench.dispatch(Run("true"), Finish(DONE), model=model, effort="high").result == DONE
    assert '"ttl": "1h"' in bench.sent() and bench.calls[0].body["reasoning"]["effort"] == "high"
    assert bench.tokens() == (200, 20)
    assert all(price(name, Usage(input_tokens=1000)) for name in (model, "qwen/qwen3-coder"))


@pytest.mark.slow
def test_gemini_works_resumes_and_names_its_failures(bench):
    dispatch = partial(bench.dispatch, model=GEMINI, effort="high")
    with gemini_beside(bench):
        thought = gemini.Reply(gemini.tool("bash", command="env"), usage={"thoughtsTokenCount": 5})
        limit = failure_of(bench, Write("a.txt"), thought, Limit(90), model=GEMINI)
        assert (limit.kind, limit.retry_after_s, bench.tokens()) == ("rate_limit", 90, (200, 25))
        assert (bench.project.repo / "a.txt").exists() and gemini.KEY not in bench.sent()

        assert dispatch(Finish(DONE), resume=limit.resume).result == DONE
        assert bench.sent().count('"thoughtSignature": "c2lnbmVk"') == 2
        assert "high" in json.dumps(bench.calls[0].body["generationConfig"]).lower()

        touch = gemini.tool("bash", command="touch ran")
        for reply, kind in (
            (gemini.Reply(touch, finish=None), "transient"),
            (gemini.Reply(touch, finish="SAFETY"), "refused"),
            (gemini.Failure(503), "transient"),
            (gemini.no_quota(), "fatal"),
            (gemini.context_full(), "spoiled"),
        ):
            assert (failure_of(bench, reply, model=GEMINI).kind, len(bench.calls)) == (kind, 1)
        malformed = gemini.Reply(finish="MALFORMED_FUNCTION_CALL")
        assert dispatch(malformed, Finish(DONE)).result == DONE
        assert not (bench.project.repo / "ran").exists()

        with pytest.raises(UsageError, match="does not serve the model gemini-0"):
            dispatch(model="gemini-0")
        bench.env["GEMINI_API_KEY"] = "wrong"
        with pytest.raises(UsageError, match="Set GEMINI_API_KEY"):
            dispatch()
    assert bench.chat.calls == []


def test_a_local_server_that_was_not_started_is_named_and_not_waited_for(bench):
    bench.options["models_in_use"] = {"openai": ("coder",)}
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        bench.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(UsageError, match="Start the model's server"):
            bench.dispatch()
