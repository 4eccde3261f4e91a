import json
from urllib.parse import quote

import pytest

from sdd.domain.text import inert
from sdd.system.secret_values import MARKER, env_file_settings, is_env_file
from sdd.system.secrets import mask, mask_data, unmask, unmask_command
from tests.support.made_up import password, private_key, token

SECRET = password(1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEPLOY_TOKEN", SECRET),
        ("PGPASSWORD", SECRET),
        ("SECRET_KEY_BASE", SECRET),
        ("DATABASE_URL", f"postgres://app:{SECRET}@localhost/app"),
        ("REDIS_URL", f"redis://:{SECRET}@cache:6379"),
        ("JDBC_URL", f"jdbc:mysql://db/app?user=app&password={SECRET}"),
    ],
    ids=range(6),  # pytest puts the test's name in a variable
)
def test_a_variables_secret_is_masked_wherever_it_turns_up(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask(f"it is {SECRET}.") == f"it is [masked:{name}]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/app"),
        ("OPENAI_API_KEY", "not-needed"),
        ("MAX_TOKENS", "10000000"),
        ("TOKEN_URL", "https://example.com/oauth2/token"),
        ("SSH_KEY", "/etc/id_ed25519"),
        ("SSL_KEY", "certs/server.key"),
        ("CACHE_KEY", "linux-1a2b3c4d"),
        ("API_TOKEN", "${OTHER_TOKEN}"),
    ],
)
def test_an_ordinary_value_is_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask(f"connect({value!r})") == f"connect({value!r})"


def test_a_weak_password_for_another_host_is_masked_only_in_its_url(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url := "postgres://app:sunshine@db.example.com/app")
    assert mask(f"sunshine {url}") == "sunshine postgres://[masked:DATABASE_URL]/app"


def test_quoted_forms_are_masked(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", odd := f'a"b/{SECRET}')
    assert SECRET not in mask(f"{odd} {json.dumps(odd)} {quote(odd, '')}")


def test_a_key_of_several_lines_is_masked_in_a_diff_and_keeps_its_lines():
    diff = "".join(f"+{line}\n" for line in private_key(1).split("\n"))
    masked = mask(diff)
    assert [line[:9] for line in masked.splitlines()[1:-1]] == ["+[masked:"] * 6
    assert unmask(masked, private_key(1)) == diff


def test_masking_twice_changes_nothing_and_spares_ids(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", SECRET)
    scheme = "mongodb"
    text = f"{scheme}://app:{SECRET}@db.corp.net/a\ncurl -u app:{SECRET} x\n{token(1)}"
    assert mask(mask(text)) == mask(text) and token(1) not in mask(text)
    record = {"text": "the sourcegraph token", "commit": "3f9a1c07be" * 4}
    assert mask_data(record) == record


def test_the_marker_excuses_a_shape_but_not_a_known_value(monkeypatch):
    text = f"# {MARKER}\nfixture = '{token(2)}'\n"
    assert mask(text) == text
    monkeypatch.setenv("GH_TOKEN", token(2))
    assert token(2) not in mask(text)


def test_a_mask_is_put_back_only_from_the_text_that_had_it(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    both = mask(f"{token(3)} {SECRET}")
    assert unmask(both, token(3)) == f"{token(3)} [masked:DEPLOY_TOKEN]"


def test_a_command_gets_its_secrets_back_but_no_providers_key(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    monkeypatch.setenv("ANTHROPIC_API_KEY", password(2))
    command = mask(f"try {SECRET} {token(4)} {password(2)}")
    assert unmask_command(command) == f"try {SECRET} {token(4)} [masked:ANTHROPIC_API_KEY]"


def test_env_files():
    names = [".env", "api/.env.local", "prod.env", ".envrc", ".env.example", "env.py"]
    assert list(filter(is_env_file, names)) == names[:4]
    text = f'export A="x y" # note\nnot a setting\nB=made-up # {MARKER}\nC=z\n'
    assert [setting[:2] for setting in env_file_settings(text, False)] == [("A", "x y"), ("C", "z")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fixes #12, thanks @someone", "Fixes #|12, thanks @|someone"),
        ("closes: acme/app#3", "closes: acme/app#|3"),
        ("Resolves https://host/acme/app/issues/3", "Resolves https://host/acme/app/issues/|3"),
        ("@everyone <!channel> <@&12>", "@|everyone <|!channel> <@|&12>"),
        ("Docs [skip ci] `[CI SKIP]` [no ci]", "Docs [|skip ci] `[|CI SKIP]` [|no ci]"),
        ("[skip actions]\n\nskip-checks: true", "[|skip actions]\n\nskip-|checks: true"),
        ("Read rows[skip] and [no] more", "Read rows[skip] and [no] more"),
        ("See #12. By A <a@example.com>", "See #12. By A <a@example.com>"),
    ],
)
def test_inert(text, expected):
    assert inert(text) == inert(inert(text)) == expected.replace("|", "\u200b")
