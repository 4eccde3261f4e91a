"""Gives the job's token to git and `gh`, and keeps it from the run."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from sdd.domain.errors import UsageError
from sdd.git.command import Git
from sdd.integrations.action.runner import required_input

# Tokens, this action's inputs, and the files through which a step can change later steps.
_WITHHELD = re.compile(
    r"(GH|GITHUB)_(\w+_)?(TOKEN|PAT)|ACTIONS_\w*(TOKEN|URL)|INPUT_\w+"
    r"|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)"
)
_HELPER = '!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'


def environment_for_the_run() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}


def require_secrets_out_of_reach(git: Git) -> None:
    """The sandbox lets a command read every file, and the variables that the run is given."""
    stored = git.maybe("config", "--get-regexp", r"^http\..*extraheader$|^core\.sshcommand$")
    url = urlsplit(git("remote", "get-url", "origin"))
    if stored or (url.scheme.startswith("http") and url.username):
        raise UsageError(
            "git's config holds a credential, which agents could read; give actions/checkout "
            "`persist-credentials: false`"
        )
    for secret in ("token", "passphrase"):
        given = required_input(secret)
        for name, value in environment_for_the_run().items():
            if given in value:
                raise UsageError(
                    f"the variable {name} holds the {secret}, which agents could read; set it only "
                    "on the steps that need it"
                )


def is_from_an_app(token: str) -> bool:
    """The job's own token is one too."""
    return token.startswith("ghs_")


def lasting_token() -> str:
    """An App's token lasts an hour, and the job's own as long as the job."""
    token = required_input("token")
    return required_input("job_token") if is_from_an_app(token) else token


@contextmanager
def signed_in(git: Git, token: str) -> Iterator[None]:
    """This process's children can use the token. No file holds it."""
    server = os.environ["GITHUB_SERVER_URL"]
    usual = os.environ.get("GIT_CONFIG_GLOBAL") or str(Path.home() / ".gitconfig")
    with tempfile.TemporaryDirectory() as folder:
        config = str(Path(folder, "gitconfig"))
        helper = f"credential.{server}.helper"
        # The empty helper turns off the others, which might store the token.
        for key, value in (("include.path", usual), (helper, ""), (helper, _HELPER)):
            git("config", "--file", config, "--add", key, value)
        before = dict(os.environ)
        os.environ.update(GH_HOST=urlsplit(server).netloc, GIT_CONFIG_GLOBAL=config)
        os.environ.update(GH_TOKEN=token, GH_ENTERPRISE_TOKEN=token)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
