"""Adds `Signed-off-by` to commit messages, in a repository whose commits have it."""

from dataclasses import dataclass

from sdd.git.command import Git, nul_split
from sdd.system.os_text import from_os, to_os

_KEY = "Signed-off-by"


@dataclass(frozen=True)
class SignOff:
    git: Git
    committer: str | None
    """None if the repository does not sign off."""

    @classmethod
    def of(cls, git: Git, at: str) -> "SignOff":
        """It does if at least half of people's recent commits do. Dependabot's always do."""
        format = f"--format=%an%n%(trailers:key={_KEY})"
        log = git.maybe("log", "-z", "--no-merges", "-30", format, at, "--") or ""
        commits = (entry.partition("\n") for entry in nul_split(log))
        signed = [bool(trailers) for author, _, trailers in commits if not author.endswith("[bot]")]
        if not signed or 2 * sum(signed) < len(signed):
            return cls(git, None)
        return cls(git, git("var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0])

    def apply(self, message: str) -> str:
        if not self.committer:
            return message
        options = ("--no-divider", "--if-exists=addIfDifferent", "--if-missing=add")
        trailer = f"--trailer={_KEY}: {self.committer}"
        given = to_os(f"{message.rstrip()}\n")
        return from_os(self.git("interpret-trailers", *options, trailer, stdin=given)) + "\n"
