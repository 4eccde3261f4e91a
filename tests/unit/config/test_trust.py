import tomllib

import pytest

from sdd.config.settings import Config, is_free


def needing_trust(toml, users=""):
    table = tomllib.loads(toml)
    config, own = Config.model_validate(table), Config.model_validate(tomllib.loads(users))
    return [key for key in table if not is_free(key, config, own)]


@pytest.mark.parametrize(
    ("toml", "users"),
    [
        ('notify_command = "x"', ""),
        ('notify = ["json://example.com"]', ""),
        ('agent_command = "x"', ""),
        ('backend = "command"', ""),
        ('roles.reviewer.backend = "acp"', ""),
        ('planners = [{ model = "a" }, { backend = "command" }]', ""),
        ('researchers = [{ backend = "command" }]', ""),
        ('fallback = [{ model = "a" }, { backend = "openai" }]', ""),
        ('fallback = [{ backend = "codex" }]', 'fallback = [{ backend = "openai" }]'),
        ('roles.implementer.backend = "anthropic"', 'backend = "openai"'),
        ('final_reviewers = [{ model = "a" }, { backend = "codex" }]', 'backend = "openai"'),
        ('planners = [{ backend = "codex" }]', 'backend = "claude"'),
        ('research_sources = ["../secret"]', ""),
        ('sandbox = "off"', ""),
        ('sandbox = "auto"', 'sandbox = "on"'),
        ('sandbox_caches = ["~"]', ""),
        ('pass_env = ["A", "B"]', 'pass_env = ["A"]'),
        ('sandbox_allow = ["~/.ssh"]', ""),
        ("user_plugins = true", ""),
        ('engine = "temporal"', ""),
        ('remote = "elsewhere"', ""),
        ("budget = 41", ""),
        ("budget = 6", "budget = 5"),
        ("prices.claude-opus-5-6 = { input = 0, output = 0 }", ""),
        ("prices.claude-opus-5-6 = { input = 900, output = 900, cache_read = 0 }", ""),
        ("prices.unknown = { input = 900, output = 900 }", ""),
        ("prices.a = { input = 1, output = 1 }", "prices.a = { input = 1, output = 2 }"),
    ],
)
def test_what_widens_needs_trust(toml, users):
    assert len(needing_trust(toml, users)) == 1


@pytest.mark.parametrize(
    ("toml", "users"),
    [
        ('checks = ["make"]\nsetup = ["make deps"]\ncopy = [".env"]\nmodel = "opus"', ""),
        ('backend = "codex"\nroles.reviewer = { backend = "openai", model = "a" }', ""),
        ('sandbox = "on"\nsandbox_caches = []\nuser_plugins = false', "user_plugins = true"),
        ('final_reviewers = [{ model = "a" }, { backend = "openai" }]', 'backend = "openai"'),
        (
            'planners = [{ backend = "codex" }]',
            'backend = "claude"\nroles.arbiter.backend = "codex"',
        ),
        ('pass_env = ["A"]', 'pass_env = ["A", "B"]'),
        ('agent_command = "x"', 'agent_command = "x"'),
        ("budget = 40", ""),
        ("budget = 500", "budget = 600"),
        ("prices.claude-opus-5-6 = { input = 900, output = 900 }", ""),
    ],
)
def test_what_is_ordinary_or_stricter_needs_none(toml, users):
    assert needing_trust(toml, users) == []


def test_the_users_backend_and_tier_cap_are_not_the_repositorys_to_replace():
    table = {"backend": "anthropic", "max_tier": "sonnet"}
    theirs, own = Config.model_validate(table), Config(backend="openai", max_tier="haiku")
    assert [key for key in table if not is_free(key, theirs, own)] == [*table]
    assert all(is_free(key, theirs, Config()) for key in table)
