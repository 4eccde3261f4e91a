import pytest

from sdd.backends.prices import price
from sdd.backends.table import DEFAULT_MODELS
from sdd.domain.usage import Usage

CALL = Usage(input_tokens=10_000, output_tokens=1_000)


def test_every_default_model_has_a_price():
    prices = {tier: price(model, CALL) for tier, model in DEFAULT_MODELS["anthropic"].items()}
    assert prices == pytest.approx({"haiku": 0.0015, "sonnet": 0.03, "opus": 0.06})


def test_cached_input_is_charged_once_at_its_own_rate():
    cached = CALL.replace(cache_read_tokens=100_000, cache_write_tokens=10_000)
    assert price("claude-sonnet-5-6", cached) == pytest.approx(0.03 + 0.01 + 0.025)


@pytest.mark.parametrize(
    "model",
    ["us.anthropic.claude-opus-5-6-v1:0", "anthropic/claude-opus-5-6", "claude-opus-5-6@20261101"],
)
def test_a_cloud_providers_name_for_a_model_gets_its_list_price(model):
    assert price(model, CALL) == pytest.approx(0.06)


@pytest.mark.parametrize("model", ["my-local-model", "claude-sonnet-9-9", "sonnet", ""])
def test_an_unknown_model_has_no_price_rather_than_being_free(model):
    assert price(model, CALL) is None
