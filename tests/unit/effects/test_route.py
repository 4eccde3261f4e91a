"""Which model a dispatch asks next, on a clock that the test moves."""

import pytest

from sdd.backends.base import BackendFailure
from sdd.config.settings import Config
from sdd.effects.agents.model_router import ModelChoice, ModelRouter
from sdd.effects.agents.route import Route, marked_token

A, B, C = (ModelChoice("anthropic", "sonnet", model, None) for model in "abc")
HOUR = 3600


class Night:
    def __init__(self):
        self.now, self.outages = 1000, {}

    def dispatch(self, *choices):
        route = Route(choices or (A, B, C), self.outages, lambda: self.now)
        self.now += route.start()
        return route

    def fail(self, route, seconds=None, kind="rate_limit", may_wait=6 * HOUR, resume=None, hung=0):
        self.now += hung
        failure = BackendFailure(kind, "", retry_after_s=seconds, resume=resume)
        self.now += (wait := route.after_outage(failure, may_wait, hung))
        return route.choice, wait


@pytest.fixture
def night():
    return Night()


def test_a_short_limit_is_waited_out_and_a_long_one_is_not(night):
    route = night.dispatch()
    assert night.fail(route, 60) == (A, 60)
    assert night.fail(route, 90) == (B, 0)
    assert night.fail(route, HOUR) == (C, 0)


def test_other_dispatches_keep_away_until_the_reset_and_then_come_back(night):
    night.fail(night.dispatch(), HOUR)
    night.now += HOUR - 1
    assert night.dispatch().choice == B
    night.now += 1
    assert night.dispatch().choice == A


@pytest.mark.parametrize("kind", ["rate_limit", "transient"])
def test_an_outage_with_no_known_end_is_left_and_then_tried_once_in_five_minutes(night, kind):
    route = night.dispatch()
    waits = [night.fail(route, kind=kind) for _ in range(7)]
    assert waits == [*((A, 2**n) for n in range(6)), (B, 0)]
    night.now += 299
    assert night.dispatch().choice == B
    night.now += 1
    assert night.fail(night.dispatch(), kind=kind) == (B, 0)
    night.now += 300
    night.dispatch().succeeded()
    assert night.fail(night.dispatch(), kind=kind) == (A, 1)


def test_a_model_that_answers_between_its_limits_is_kept(night):
    route = night.dispatch()
    assert {night.fail(route, 60, resume="token") for _ in range(9)} == {(A, 60)}
    assert night.fail(route, kind="transient", resume="token") == (A, 60)


def test_a_model_that_hangs_is_left_at_once_and_the_last_may_take_its_time(night):
    route = night.dispatch(A, B)
    assert night.fail(route, kind="transient", resume="token", hung=route.max_silence_s) == (B, 0)
    assert route.max_silence_s is None and night.dispatch(A, B).choice == B
    assert night.dispatch(C).max_silence_s is None


def test_a_fallback_keeps_its_conversation_through_a_short_wait(night):
    route = night.dispatch()
    night.fail(route, 200)
    later = night.dispatch()
    night.now += 200
    assert night.fail(later, 5, resume="token") == (B, 5)


def test_with_every_model_limited_the_first_to_reset_is_awaited(night):
    route = night.dispatch()
    night.fail(route, 3 * HOUR)
    night.fail(route, HOUR)
    assert night.fail(route, 2 * HOUR) == (B, HOUR)


def test_a_wait_that_would_pause_the_run_is_a_move_but_moves_do_not_go_on_for_ever(night):
    route = night.dispatch(A, B)
    assert night.fail(route, 0.5, may_wait=0) == (B, 0)
    night.now += 10
    assert night.fail(route, 0.5, may_wait=0) == (A, 0.5)


def test_a_model_that_rejects_the_work_is_dropped_for_that_dispatch_unless_it_is_the_last(night):
    route = night.dispatch(A, B)
    assert (route.after_rejection(), route.choice) == (0, B)
    assert night.fail(route, HOUR) == (B, HOUR)
    assert (route.after_rejection(), route.choice) == (None, B)
    assert night.dispatch(A, B).choice == A


def test_without_a_fallback_a_limit_holds_up_the_whole_backend(night):
    Route([A], night.outages, lambda: night.now).after_outage(
        BackendFailure("rate_limit", "", retry_after_s=HOUR), 6 * HOUR, 0
    )
    assert (night.dispatch(B).choice, night.now) == (B, 1000 + HOUR)


def test_a_conversation_goes_only_to_the_model_that_held_it(night):
    route, of_b = night.dispatch(), marked_token("b's", "anthropic", "b")
    seen = []
    for _ in range(3):
        seen.append((route.own_token("a's"), route.own_token(of_b)))
        route.after_rejection()
    assert seen == [("a's", None), (None, "b's"), (None, None)]


@pytest.mark.parametrize(
    ("entry", "chosen"),
    [
        ({"backend": "openai"}, ["gpt-6.1-sol (openai)"]),
        ({"backend": "openai", "model": "opus"}, ["gpt-6.1-sol (openai)"]),
        ({"backend": "openai", "model": "gpt-6-astra"}, ["gpt-6.1-sol (openai)"]),
        ({"model": "haiku"}, ["claude-haiku-5-5 (anthropic)"]),
        ({"model": "other"}, ["other (anthropic)"]),
        ({"model": "claude-opus-5-6"}, []),
    ],
)
def test_an_entry_keeps_the_dispatchs_tier_and_the_cap(entry, chosen):
    router = ModelRouter(Config(max_tier="sonnet", fallback=[entry]), ["reviewer"])
    _, *others = router.with_fallbacks(router.choice("reviewer", "sonnet"))
    assert list(map(str, others)) == chosen
