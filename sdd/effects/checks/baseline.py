"""Stops a run whose checks or hooks fail in sdd's copy although they pass for the user.

No agent could make such a check pass, so the run would be paid for and never accepted.
"""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line
from sdd.effects.checkouts.private_repository import PoolContext, PrivateRepository
from sdd.effects.checkouts.setup.dependencies import dependency_folders
from sdd.effects.checkouts.setup.installed import Fidelity
from sdd.effects.checks.user_trial import UserTrial
from sdd.effects.shell import check_argv
from sdd.git.checkout_change import index_entries
from sdd.git.status import GITLINK, WORKSPACES, Status, WorkingTree, is_cache
from sdd.system.environment import is_provider_key
from sdd.system.processes import Exited
from sdd.system.sandbox import credentials
from sdd.system.servers import sockets_in

AGAIN = "`sdd doctor --checks` tries it again, for free."
_OUTPUT_LINES = 30
_HIDDEN_CHECKOUT = (
    "it reaches into your checkout, which the sandbox hides so that the agents' work is tested and "
    "not your files. Use paths relative to the repository, and have `setup` install into the copy"
)
_MAY_START_A_SERVER = re.compile(r"(?<![&>|])&(?![&>])|daemon|start|serv|\bup\b")
_MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
# The hook gets a file with the last commit's message, which it has presumably passed before.
_WITH_MESSAGE = 'file=$(mktemp) && printf "%s\\n" "$0" >"$file" && "$@" "$file"; exit'


@dataclass(frozen=True)
class BaselineVerifier:
    private: PrivateRepository
    shared: PoolContext
    provisional: bool = False
    """Pre-flight may still propose a `setup`, so a failure that one could fix is not fatal."""

    async def verify_check(
        self, command: str, commit: Commit, done: Exited, users_pass: Collection[str] = ()
    ) -> bool:
        """Raises UsageError unless the check fails for the user too. True if still undecided."""
        what, passes = f"the check `{command}`", command in users_pass
        if await self._verify(what, check_argv(command), commit, done, passes):
            return True
        trial = UserTrial(self.shared.repository, self.shared.shell)
        if in_subfolder := await trial.in_subfolder(command, commit, self.shared.source):
            raise UsageError(
                f"{what} fails at the repository's root, where sdd runs checks, and passes as "
                f"`{in_subfolder}`. Write it so. If the root is meant, start sdd from there."
            )
        if done.code is not None and await self._passes_beside_setup(command, commit):
            raise UsageError(
                f"{what} fails after `setup`, and passes in one command with it. A server that "
                f"`setup` starts ends with it, so start it in the check: `START && {command}`.\n"
                f"{AGAIN}"
            )
        return False

    async def _passes_beside_setup(self, command: str, commit: Commit) -> bool:
        setup = self.private.installed_files.setup
        if not any(map(_MAY_START_A_SERVER.search, setup)):  # the trial costs two more setups
            return False
        together = "".join(f"(\n{line}\n)\n" for line in setup) + command
        await self.private.begin_check(commit, setup, Fidelity.EXACT)
        done, _ = await self.private.check(together)
        return done.code == 0

    async def verify_hooks(self, commit: Commit, setup: tuple[str, ...]) -> dict[str, Exited]:
        """Tries the hooks with nothing staged. Returns how each ended."""
        private, git, endings = self.private, self.shared.repository.git, {}
        for name in ("pre-commit", *_MESSAGE_HOOKS):
            await private.show(commit, setup)
            if private.hooks.is_in_config(name):
                here = users = ["git", "hook", "run", "--ignore-missing", name, "--"]
            elif hook := private.hooks.path_of(name):
                copy = hook if private.hooks.local_folder else private.path / ".git/hooks" / name
                here, users = [str(copy)], [str(self.shared.origin.hooks / name)]
            else:
                continue
            message = git("log", "-1", "--format=%B", commit, "--")[:10_000]
            done = endings[name] = await private.try_out(_hook_argv(here, name, message))
            if done.code != 0 and self._user_has_hook(name):
                argv = _hook_argv(users, name, message)
                await self._verify(f"the {name} hook", argv, commit, done, False)
        return endings

    def _user_has_hook(self, name: str) -> bool:
        origin = self.shared.origin
        is_in_config = any(event == name for _, event in origin.hook_events)
        return is_in_config or os.access(origin.hooks / name, os.X_OK)

    async def _verify(
        self, what: str, argv: Sequence[str], commit: Commit, done: Exited, passes: bool
    ) -> bool:
        how = "times out" if done.code is None else f"fails with exit code {done.code}"
        text = f"{what} {how} in sdd's copy of {commit[:7]}"
        if not (cause := self.sandbox_cause(done.output) or self._key_cause(done)):
            trial = UserTrial(self.shared.repository, self.shared.shell)
            if not (passes or await trial.passes(argv, commit)):
                return False
            text += ", and passes in your checkout"
            cause, is_setup = await self._cause(argv, done, commit)
            if self.provisional and (is_setup or passes):
                return True
        output = "\n".join(f"  {line}" for line in done.output.splitlines()[-_OUTPUT_LINES:])
        lines = (f"{text}.", output, cause, AGAIN)
        raise UsageError("\n".join(filter(None, lines)))

    def sandbox_cause(self, output: str) -> str:
        sandbox = self.shared.shell.sandbox
        if not sandbox.program:
            return ""
        if missed := credentials.missed_by(output, sandbox.allowed):
            allow = [*self.shared.shell.config.sandbox_allow, *map(_from_home, missed)]
            return (
                "Likely cause: the sandbox closes your credentials and sockets. To open these to "
                f"the checks and the agents, add to the config: sandbox_allow = {json.dumps(allow)}"
            )
        if "sandbox_apply" in output:
            return (
                "Likely cause: it starts a sandbox of its own, which cannot nest in sdd's. Pass "
                "`--disable-sandbox` to `swift build` and `swift test`."
            )
        if not any(denial in output.lower() for denial in sandbox.denials):
            return ""
        if self.private.rewriter.is_mentioned(output):
            return f"Likely cause: {_HIDDEN_CHECKOUT}."
        return (
            "Likely cause: the sandbox, which lets it write only to the copy and to build "
            'caches. Add the folder to `sandbox_caches`, or set `sandbox = "off"`.'
        )

    def _key_cause(self, done: Exited) -> str:
        kept = self.shared.shell.config.pass_env
        for name in filter(is_provider_key, os.environ):
            if name in done.output and name not in kept:
                return f"Likely cause: sdd withholds {name}. Add it to `pass_env` if it is needed."
        return ""

    async def _cause(self, argv: Sequence[str], done: Exited, commit: Commit) -> tuple[str, bool]:
        """Returns the likely cause with its remedy, and whether a `setup` might fix it."""
        root, text = self.shared.repository.root, f"{argv[-1]} {done.output}"
        status = await WorkingTree(root, [WORKSPACES, ".smartpowers/config.toml"]).status()
        ignored = (path for path in status.ignored if not is_cache(path))
        missing = [
            path.rstrip("/")
            for path in dict.fromkeys((*dependency_folders(root, status), *ignored))
            if not (self.private.path / path).exists()
        ]
        uncommitted = status.changed + status.untracked if status.head == commit else []
        if named := [path for path in missing + uncommitted if path.rpartition("/")[2] in text]:
            missing, uncommitted = (
                [p for p in paths if p in named] for paths in (missing, uncommitted)
            )
        causes = []
        if done.code is None:
            causes.append("it needs longer without your build caches. Raise `check_timeout`")
        if missing:
            causes.append(
                f"the copy lacks what git ignores ({_short_list(missing)}). Have `setup` make "
                "it, or name it in `copy`; each check starts afresh, so join those that build on "
                "each other with &&"
            )
        if nested := self._nested_repositories(status):
            causes.append(
                f"the copy lacks {_short_list(nested)}, a repository of its own. Make it a "
                "submodule, or leave it untracked and name it in `copy`"
            )
        if uncommitted := [path for path in uncommitted if path not in nested]:
            causes.append(
                f"the copy lacks your uncommitted changes ({_short_list(uncommitted)}). Commit them"
            )
        if sockets := [str(path.relative_to(root)) for path in sockets_in(root)]:
            causes.append(
                f"the copy lacks the socket of your server. Add {json.dumps(sockets)} to `copy`, "
                "or have the server listen outside the checkout"
            )
        if "../" in text:
            causes.append("the copy lies in another folder. Name `../FOLDER` in the command")
        if self.shared.shell.sandbox.program and not named:
            causes.append(_HIDDEN_CHECKOUT)
            causes.append('the sandbox. Add folders to `sandbox_caches`, or set `sandbox = "off"`')
        causes = causes or ["it depends on your checkout's path, or does not pass every time"]
        is_setup = any((root / path).is_dir() for path in missing)
        return "Likely cause: " + ".\nOr: ".join(causes) + ".", is_setup

    def _nested_repositories(self, status: Status) -> list[str]:
        """Untracked ones, and those that were committed with no entry in `.gitmodules`."""
        tree = WorkingTree(self.shared.repository.root)
        links = (name for name, entry in index_entries(tree.git).items() if entry.mode == GITLINK)
        return status.nested + [name for name in links if name not in tree.submodule_names()]


def _hook_argv(hook: list[str], name: str, message: str) -> list[str]:
    if name in _MESSAGE_HOOKS:
        return ["/bin/sh", "-c", _WITH_MESSAGE, message, *hook]
    # A shell runs a hook that has no `#!`, as git does.
    return ["/bin/sh", "-c", '"$0" "$@"; exit', *hook]


def _from_home(path: Path) -> str:
    home = Path.home().resolve()
    return f"~/{path.relative_to(home)}" if home in path.parents else str(path)


def _short_list(paths: list[str]) -> str:
    return one_line(", ".join(paths), 300)
