"""Read-only queries through GitPython, which is imported on first use because that is slow."""

import os
import tempfile
from typing import Any

from sdd.git.command import SETTINGS, Git, GitError
from sdd.system.environment import is_provider_key

_LOCATIONS = {
    "GIT_DIR": ("--git-dir",),
    "GIT_COMMON_DIR": ("--git-common-dir",),
    "GIT_WORK_TREE": ("--show-toplevel",),
    "GIT_INDEX_FILE": ("--git-path", "index"),
    "GIT_OBJECT_DIRECTORY": ("--git-path", "objects"),
}


class Queries:
    """Uses GitPython's command wrapper. Its object model cannot read a SHA-256 repository."""

    def __init__(self, repository: Git) -> None:
        import git

        # GitPython passes on sdd's whole environment, in which a git hook or an agent may have
        # named another repository. It cannot remove a variable, so each is given a value.
        arguments = (word for words in _LOCATIONS.values() for word in words)
        paths = repository("rev-parse", "--path-format=absolute", *arguments).split("\n")
        self._git = git.Git(repository.cwd)
        self._git.update_environment(
            **dict(zip(_LOCATIONS, paths, strict=True)),
            **dict.fromkeys(filter(is_provider_key, os.environ), ""),
            GIT_CONFIG_PARAMETERS="",
            GIT_NO_REPLACE_OBJECTS="1",  # `git replace` could disguise a commit
        )
        self._git.set_persistent_git_options(c=list(SETTINGS))

    def blame(self, path: str, line: int, at: str | None) -> str | None:
        """Blames one line, in porcelain format. None if there is no such line."""
        options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line},{line}")
        try:
            return self._run("blame", *options, at, "--", path)
        except GitError:
            return None

    def commits(self, revisions: list[str]) -> list[tuple[str, list[str], str]]:
        """The id, parents and subject line of each commit, parents first."""
        with tempfile.TemporaryFile() as stdin:  # there may be too many for a command line
            stdin.write("".join(f"{revision}\n" for revision in revisions).encode())
            stdin.seek(0)
            options = ("--topo-order", "--reverse", "--format=%H %P%x00%s", "--stdin")
            lines = self._run("rev_list", *options, istream=stdin).split("\n")[1::2]
        rows = (line.partition("\0") for line in lines)
        return [(ids.split()[0], ids.split()[1:], subject) for ids, _, subject in rows]

    def remotes(self) -> list[str]:
        return self._run("remote").split()

    def _run(self, command: str, *arguments: str | None, **options: Any) -> str:
        from git import GitCommandError

        try:
            return os.fsdecode(
                getattr(self._git, command)(*arguments, stdout_as_string=False, **options)
            )
        except GitCommandError as error:
            raise GitError(f"`git {command}` failed: {error.stderr.strip()}") from error
