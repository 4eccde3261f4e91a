"""What a repository's `.env` files make secret, and what its tracked files make public."""

import subprocess

import pytest

from sdd.git.command import Git
from sdd.git.secrets import RepositorySecrets
from sdd.system import secrets
from tests.support.made_up import password

RANDOM = password(1)


@pytest.fixture
def mask(tmp_path, monkeypatch):
    def masking(tracked, ignored):
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
        for name, text in (tracked | ignored).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        subprocess.run(["git", "add", "-f", "--", *tracked], cwd=tmp_path, check=True)
        monkeypatch.setattr(secrets, "_sources", {tmp_path: RepositorySecrets(Git(tmp_path))})
        return secrets.mask

    return masking


@pytest.mark.parametrize(
    ("entry", "secret"),
    [
        ("RPC_URL=https://rpc.example.com/v2/{}", RANDOM),
        ("SAS_URL=https://blob.example.com/c?sv=2020&sig={}%3D", RANDOM),
        ("MYSQL_DSN=app:{}@tcp(db.example.com:3306)/app", RANDOM),
        ("DB_URL=postgres://app:{}@db.example.com/app", "a1#Kf/m3Lp"),
        ("# OLD_KEY={}", RANDOM),
        ("HEADERS=x-team={}", RANDOM),
        ("API_KEYS={},other", RANDOM),
        ("MAIL_PASSWORD={}", "qzvxkfmwplrtbnhd"),
        ("DB_PASSWORD={}", "839201748392"),
        ("ADMIN_PASSWORD={}", "Sunshine.Dragon"),
    ],
    ids=range(10),
)
def test_a_secret_in_an_ignored_env_file_is_masked(mask, entry, secret):
    assert secret not in mask({"app.py": ""}, {".env": entry.format(secret)})(f"got {secret}")


@pytest.mark.parametrize("name", ["deploy/.env", ".dev.vars", ".env-local"])
def test_env_files_have_many_names_and_places(mask, name):
    assert RANDOM not in mask({"app.py": ""}, {name: f"A_TOKEN={RANDOM}"})(RANDOM)


def test_what_the_repository_has_committed_is_not_garbled(mask):
    example = f"ROUTING_KEY=orders.created.v1\nTENANT={RANDOM}\nAPI_TOKEN=your_token_goes_here\n"
    tracked = {
        ".env.example": example,
        ".env.test": "DB_PASSWORD=test_password_1\n",
        "app.py": 'hasher = "argon2id"\n',
    }
    private = example + "PASSWORD_HASHER=argon2id\nHOST=ec2-18-204-55-101.compute.example.com\n"
    text = "".join(tracked.values()) + private
    assert mask(tracked, {".env": private})(text) == text


def test_a_random_secret_is_masked_even_if_it_was_committed(mask):
    assert RANDOM not in mask({".env": f"DB_PASSWORD={RANDOM}"}, {})(RANDOM)
