import pytest

from sdd.backends.prices import price
from sdd.backends.table import DEFAULT_MODELS
from sdd.config.settings import Config
from sdd.domain.roles import ROLES
from sdd.domain.usage import Usage
from sdd.effects.agents.model_router import ModelRouter, cost_of

CALL = Usage(input_tokens=10_000, output_tokens=1_000)


def test_every_default_model_has_a_price():
    prices = {tier: price(model, CALL) for tier, model in DEFAULT_MODELS["anthropic"].items()}
    assert prices == pytest.approx({"haiku": 0.0015, "sonnet": 0.03, "opus": 0.06})


def test_cached_input_is_charged_once_at_its_own_rate():
    cached = CALL.replace(cache_read_tokens=100_000, cache_write_tokens=10_000)
    assert price("claude-sonnet-5-6", cached) == pytest.approx(0.03 + 0.01 + 0.025)
    for_an_hour = cached.replace(hour_cache_write_tokens=4_000)
    assert price("claude-sonnet-5-6", for_an_hour) == pytest.approx(0.03 + 0.01 + 0.015 + 0.016)


def test_the_users_prices_charge_cached_input_as_the_list_does_unless_they_say_otherwise():
    usage = CALL.replace(
        cache_read_tokens=100_000, cache_write_tokens=10_000, hour_cache_write_tokens=4_000
    )
    plain = {"input": 2, "output": 10}
    config = Config(prices={"plain": plain, "own": plain | {"cache_read": 1, "cache_write": 0}})
    assert cost_of(config, "plain", usage) == pytest.approx(price("claude-sonnet-5-6", usage))
    assert cost_of(config, "own", usage) == pytest.approx(0.03 + 0.1 + 0.016)


def test_each_role_has_an_effort_on_every_backend_and_the_users_setting_wins():
    def efforts(**settings):
        router = ModelRouter(Config(**settings), ROLES)
        return {role: router.choice(role, "sonnet").effort for role in ROLES}

    for backend in DEFAULT_MODELS:
        usual = efforts(backend=backend)
        assert set(usual.values()) == {"low", "medium", "high"}
        assert usual["final-reviewer"] == "high"
    chosen = efforts(effort="max", roles={"triage": {"effort": "high"}})
    assert chosen == dict.fromkeys(ROLES, "max") | {"triage": "high"}


@pytest.mark.parametrize(
    "model",
    ["us.anthropic.claude-opus-5-6-v1:0", "anthropic/claude-opus-5-6", "claude-opus-5-6@20261101"],
)
def test_a_cloud_providers_name_for_a_model_gets_its_list_price(model):
    assert price(model, CALL) == pytest.approx(0.06)


@pytest.mark.parametrize("model", ["my-local-model", "claude-sonnet-9-9", "sonnet", ""])
def test_an_unknown_model_has_no_price_rather_than_being_free(model):
    assert price(model, CALL) is None
