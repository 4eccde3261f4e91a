"""Runs a command as the user would, in their checkout, and changes none of their files."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.agent_git import AgentGit
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.setup.copies import link_neighbours
from sdd.effects.checkouts.setup.environment import Environment
from sdd.effects.checkouts.setup.inputs import is_manifest
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.effects.shell import Shell, check_argv
from sdd.git.command import Git, git_program
from sdd.git.repository import Repository
from sdd.git.status import WorkingTree
from sdd.system import folders, processes
from sdd.system.environment import child_environment
from sdd.system.rights import Isolation
from sdd.system.sandbox import bubblewrap
from sdd.system.sandbox.policy import Access
from sdd.system.servers import sockets_in

# The index is a spare one, and holds the files as they are, so that read-tree removes new ones.
_AT_COMMIT = """
index=$(mktemp -u) && (export GIT_INDEX_FILE="$index"
"$0" read-tree "$1" && "$0" update-index -q --refresh; "$0" read-tree --reset -u "$2")
rm -f "$index"; shift 2; exec "$@"
"""


class UserTrial:
    def __init__(self, repository: Repository, shell: Shell) -> None:
        self._repository, self._shell = repository, shell

    async def passes(self, argv: Sequence[str], commit: Commit) -> bool:
        """Whether `argv` passes on `commit` or, if that is HEAD, with the uncommitted changes."""
        git = self._repository.git
        now = await WorkingTree(self._repository.root).as_commit()
        if git.tree_of(now) == git.tree_of(commit):
            return await self._passes(argv)
        if await self._passes(["/bin/sh", "-c", _AT_COMMIT, git_program(), now, commit, *argv]):
            return True
        return git.commit_of("HEAD") == commit and await self._passes(argv)

    async def in_subfolder(self, command: str, commit: Commit, source: str) -> str | None:
        """`cd FOLDER && command`, if that passes where the user is or in the plan's own project."""
        root, here = self._repository.root, self._repository.folder
        beside = (root / source).parent if source and os.path.isfile(root / source) else root  # noqa: PTH113
        is_project = any(is_manifest(f.name) or f.name == "Makefile" for f in beside.iterdir())
        for folder in dict.fromkeys((here, beside if is_project else root)):
            if root in folder.resolve().parents:
                there = f"cd {shlex.quote(str(folder.resolve().relative_to(root)))} && {command}"
                if await self.passes(check_argv(there), commit):
                    return there
        return None

    async def _passes(self, argv: Sequence[str]) -> bool:
        if not (overlay := await self._overlay()):
            return await self._passes_in_a_copy(argv)
        return (await self._run([*overlay, *argv])).code == 0

    async def _overlay(self) -> list[str] | None:
        """The bubblewrap command that discards writes, or None if it does not work here.

        A configured sandbox still applies, but more writes appear to succeed.
        """
        if not (program := shutil.which(bubblewrap.PROGRAM)):
            return None
        confined = self._shell.sandbox.program is not None
        own = (self._repository.root, self._repository.common_dir)
        usual = (Path.home().resolve(), Path(tempfile.gettempdir()).resolve())
        # A socket that is seen through an overlay leads nowhere.
        sockets = (*sockets_in(self._repository.root), *bubblewrap.database_sockets())
        paths = dict.fromkeys(sockets, Access.READ) | self._shell.sandbox.credential_rules()
        # A folder with another file system mounted inside cannot be overlaid.
        for more in (usual, usual[1:]) if confined else ((),):
            overlay = [program, *bubblewrap.overlay_arguments((*own, *more), paths, confined)]
            if (await self._run([*overlay, "/bin/sh", "-c", ":"])).code == 0:
                return overlay
        return None

    async def _run(self, argv: Sequence[str]) -> processes.Exited:
        config, root = self._shell.config, self._repository.root
        env = child_environment(config.pass_env)
        return await processes.run(
            argv, cwd=root, env=env, timeout=config.check_timeout, supervised=True
        )

    async def _passes_in_a_copy(self, argv: Sequence[str]) -> bool:
        """The fallback without an overlay. It is slower, as it copies every ignored file too."""
        repository, root = self._repository, self._repository.root
        home = Path(tempfile.mkdtemp(prefix="sdd-trial-")).resolve()
        try:
            origin, copy = Origin(repository.git, root), home / "files" / root.name
            rewriter = PathRewriter.from_checkout(repository, copy, self._shell.sandbox.allowed)
            for source in root.iterdir():
                if source.name != ".git":
                    folders.copy(source, copy / source.name)
            origin.create_git_dir(
                template := home / "template", origin.write_shared_config(home), ()
            )
            head, index = repository.git.commit_of("HEAD"), origin.git_dir / "index"
            AgentGit(copy / ".git", origin).rebuild(
                template, repository.current_branch(), head, index
            )
            rewriter.repoint_copied(root, copy)
            neighbours = link_neighbours(Git(copy), root, argv)
            environment = Environment(home, copy, origin, confined=True)
            environment.make_python(Git(copy), rewriter, has_setup=True)
            isolation = Isolation(
                env=environment.variables(rewriter),
                writable=(copy.parent, copy, *environment.writable),
                readable=(*environment.readable, root, repository.common_dir, *neighbours),
            )
            done = await self._shell.execute([*map(rewriter.text, argv)], copy, isolation)
            return done.code == 0
        finally:
            folders.remove(home)
