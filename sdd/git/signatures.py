"""Signs a text with the user's git signing key, and verifies it. Git does both, on a commit."""

import asyncio
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sdd.domain.text import one_line
from sdd.git.command import Git
from sdd.system.os_text import from_os, to_os

_SIGNING_SECONDS = 30


class SigningFailed(Exception):
    pass


@dataclass(frozen=True)
class Verification:
    is_ssh: bool
    matches: bool | None
    """Whether the signature fits the text. None if this machine cannot tell."""
    key: str
    principal: str
    """The name under which the allowed signers list the key, or "" if they do not."""


def has_signing_key(git: Git) -> bool:
    settings = r"^(user\.signingkey|commit\.gpgsign|sdd\.sign)$"
    if not git.maybe("config", "--get-regexp", settings):
        return False
    if (chosen := git.maybe("config", "--type=bool", "sdd.sign")) is not None:
        return chosen == "true"
    return git.signs_commits() or bool(git.maybe("config", "user.signingkey"))


def sign(git: Git, text: str) -> str:
    """Returns the text of a signed commit that has no files, and `text` as its message."""
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", "-m", to_os(text))
    done = asyncio.run(git.with_hooks(*command, git("mktree", stdin=""), timeout=_SIGNING_SECONDS))
    made = re.findall(r"^[0-9a-f]{40,64}$", done.output, re.MULTILINE)
    if done.code != 0 or not made:
        raise SigningFailed(one_line(done.output, 300) or "git timed out")
    return from_os(git("cat-file", "commit", made[-1])) + "\n"


def verify(git: Git, commit: str, allowed_signers: str) -> Verification:
    """Writes nothing to the repository."""
    is_ssh = bool(re.search(r"^gpgsig\S* -----BEGIN SSH SIGNATURE", commit, re.MULTILINE))
    with tempfile.TemporaryDirectory() as folder:
        (signers := Path(folder) / "allowed_signers").write_text(allowed_signers, "utf-8")
        git = git.using(GIT_OBJECT_DIRECTORY=folder, GIT_NO_REPLACE_OBJECTS="1")
        id = git.maybe("hash-object", "-t", "commit", "-w", "--stdin", stdin=to_os(commit))
        setting = ("-c", f"gpg.ssh.allowedSignersFile={signers}")
        said = id and git.maybe(*setting, "log", "-1", "--no-notes", "--format=%G?%n%GK%n%GS", id)
    status, key, principal = [*(said or "B").split("\n"), "", ""][:3]
    # For OpenPGP and X.509, E and N also mean that the key or the program is not here.
    matches = None if status in ("E", "N") and not is_ssh else status not in ("B", "E", "N")
    return Verification(is_ssh, matches, key, principal if is_ssh and status == "G" else "")
