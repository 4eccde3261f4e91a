"""The environment of the commands that run in one checkout."""

import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.effects.checkouts.setup.venv import Python, copy_venv, link_venv
from sdd.git.command import Git, git_program
from sdd.system import folders
from sdd.system.sandbox import DISTRUST

_SCRIPT_MODE = stat.S_IFREG | 0o755
_PYTHON_FILES = ("*.py", "pyproject.toml", "requirements*.txt")
# By default these link each installed file to their cache, so one edit would reach every project.
_UV = {"UV_LINK_MODE": "copy"}
_PNPM = dict.fromkeys(
    ("npm_config_package_import_method", "pnpm_config_package_import_method"), "clone-or-copy"
)


class Environment:
    def __init__(self, home: Path, checkout: Path, origin: Origin, confined: bool) -> None:
        """`home` is a folder of the controller's, for the `git` wrapper and the private Python."""
        self._home, self._checkout, self._origin, self._confined = home, checkout, origin, confined
        self.bin, self.venv = home / "bin", home / "venv"
        self._python: Python | None = None
        self._is_linked = False

    @property
    def writable(self) -> tuple[Path, ...]:
        return (self.venv,) if self._python else ()

    @property
    def readable(self) -> tuple[Path, ...]:
        """With the Python that the private one is made from, which may be in the checkout."""
        if not self._python:
            return (self._home,)
        prefix = self._python.executable.resolve().parent.parent
        lent = [prefix] if self._origin.git.cwd in prefix.parents else []
        lent += [self._python.venv] if self._python.venv and self._is_linked else []
        return (self._home, *lent)

    def write_git_wrapper(self) -> None:
        """Writes a wrapper that sends `git config --global` to a private file.

        A test that sets its own HOME is not affected.
        """
        private = self._home / "global-config"
        private.write_bytes(os.fsencode(self._origin.global_config))
        users = shlex.quote(f"{Path.home()}:{os.environ.get('GIT_CONFIG_GLOBAL', '')}")
        script = (
            f"#!/bin/sh\ngit={shlex.quote(git_program())}\n"
            f'[ "$HOME:$GIT_CONFIG_GLOBAL" != {users} ] ||\n'
            f"  export GIT_CONFIG_GLOBAL={shlex.quote(str(private))}\n"
            'exec "$git" "$@"\n'
        )
        write_script(self.bin / "git", script)

    def make_python(self, git: Git, rewriter: PathRewriter, has_setup: bool) -> None:
        python = Python.active_venv()
        if not python and git("ls-files", "--", *_PYTHON_FILES):
            python = Python.on_path(self._origin.git.cwd)
        self._python = python
        folders.remove(self.venv)
        if not python:
            return
        root = self._origin.git.cwd
        non_editable = list(python.fixed_installs_from(root))
        if non_editable and not has_setup:
            raise UsageError(
                f"{non_editable[0]} was installed from this checkout, and not as editable, so "
                "the checks would test that old copy. Install it with `pip install -e .`, or set "
                "`setup`."
            )
        # Only a sandbox keeps an agent from editing packages that are merely linked.
        is_project_venv = "VIRTUAL_ENV" in os.environ or python.leads_to(
            lambda text: str(root) in text
        )
        needs_copy = non_editable or (is_project_venv and not self._confined)
        self._is_linked = not (python.venv and needs_copy)
        if self._is_linked:
            link_venv(python, self.venv, rewriter.text)
        else:
            copy_venv(python, self.venv, rewriter.text)

    def variables(self, rewriter: PathRewriter) -> dict[str, str]:
        env = rewriter.variables()
        path = env.get("PATH", os.environ.get("PATH", os.defpath)).split(os.pathsep)
        if self._python:
            # A `.venv` that `setup` or `copy` has put in the copy goes before this one.
            own = [entry for entry in path if f"{entry}/".startswith(f"{self._checkout}/")]
            path = [*own, str(self.venv / "bin"), *(e for e in path if e not in own)]
            active = env.get("VIRTUAL_ENV", os.environ.get("VIRTUAL_ENV"))
            is_own = (
                active and Path(active).is_relative_to(self._checkout) and Path(active).is_dir()
            )
            if active and not is_own:
                env["VIRTUAL_ENV"] = str(self.venv)
        pnpm = _PNPM if (self._checkout / "pnpm-lock.yaml").exists() else {}
        return env | _UV | pnpm | DISTRUST | {"PATH": os.pathsep.join((str(self.bin), *path))}


def write_script(path: Path, text: str) -> None:
    content = os.fsencode(text)
    with suppress(OSError):
        if path.lstat().st_mode == _SCRIPT_MODE and path.read_bytes() == content:
            return
    folders.remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(stat.S_IMODE(_SCRIPT_MODE))
