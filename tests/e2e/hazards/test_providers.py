"""Providers that refuse, agents that answer nonsense, and the limits on both."""

import pytest

from tests.support.project import finding


def error(kind, **more):
    return {"error": {"kind": kind, "message": f"it is {kind}", **more}}


def test_a_providers_failure_is_waited_out_and_only_a_structured_one_counts(project):
    project.plan(1)
    project.on(
        "implementer", times=1, sh="touch half", reply=error("rate_limit", retry_after_s=0.2)
    )
    project.on("reviewer", times=4, reply=error("transient", retry_after_s=0))
    prose = "Error 429: rate limit exceeded, usage limit reached, overloaded"
    project.on(
        "implementer", sh=f"echo '{prose}' | tee a.txt /dev/stderr", result={"summary": prose}
    )

    said = project.run().stderr

    assert said.count("met a rate limit") == 1 and said.count("met a passing failure") == 4
    assert {call["round"] for call in project.calls()} == {0}
    assert len(project.calls("implementer")) == 2
    assert project.files() == ["PLAN.md", "a.txt", "half"]


@pytest.mark.slow
def test_a_restart_renews_neither_a_dispatchs_wait_nor_its_turns_nor_its_time(project):
    project.plan(1)
    project.env["SDD_MAX_WAIT"] = "0.5"
    limited = error("rate_limit", retry_after_s=0.2)
    project.on("preflight", times=4, reply=limited)
    project.on("preflight", times=1, sh="sleep 1", reply=limited)

    for calls in (3, 4):
        assert "max_wait = 0.5" in project.run(code=3).stderr
        assert len(project.calls()) == calls
    # Each limit ends the attempt; the fresh one that follows has a full allowance.
    said = project.run(env={"SDD_MAX_TURNS": "4"}, code=3).stderr
    assert "ran out of turns (max_turns = 4)" in said and len(project.calls()) == 5
    said = project.run("--budget", "0.01", env={"SDD_DISPATCH_TIMEOUT": "0.9"}, code=3).stderr
    assert "timed out (dispatch_timeout = 0.9)" in said


@pytest.mark.slow
def test_a_missing_or_malformed_result_is_repaired_then_tried_afresh_and_never_passes(project):
    project.plan(1)
    project.on("reviewer", times=1, result={"spec_compliant": "yes"})
    project.on("reviewer", times=1, reply={"result": None})
    project.on("reviewer", times=1, stdout="Looks good to me!")
    project.on("reviewer", times=1, reply=error("fatal"))

    for _ in range(2):
        assert "keeps failing" in project.run(code=3).stderr

    calls = project.calls("reviewer")
    assert [call["resume"] for call in calls] == [None, "reviewer-1", None, None]
    assert "spec_compliant" in calls[1]["prompt"]
    assert not project.lines("Task 1: complete") and project.files() == ["PLAN.md"]
    assert len(project.calls("implementer")) == 1

    project.on("reviewer", result={"findings": [finding("Wrong.")]})
    project.on("implementer", resume="implementer-1", reply=error("fatal"))  # a lost conversation
    project.run()

    assert (
        len(project.calls("implementer", round=0)) == len(project.lines("Task 1: fix round")) == 1
    )
    fresh = project.calls("implementer", round=1, resume=None)[0]["prompt"]
    assert all(text in fresh for text in ("Do thing 1.", "Report of task 1, round 0.", "Wrong."))


def test_use_that_has_no_price_is_never_counted_as_free(project):
    project.plan(1)
    project.on("preflight", usage={"input_tokens": 1_000_000})
    assert "price of opus is not known" in project.run("--budget", "1", code=2).stderr

    project.write(".smartpowers/config.toml", "prices.opus = { input = 4, output = 20 }\n")

    assert "$4.00 spent" in project.run("--budget", "1", code=3).stderr
    assert project.roles() == ["preflight"]
