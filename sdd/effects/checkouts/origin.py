"""What a private repository takes from the user's: objects, refs, config, hooks and keys."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from sdd.git.command import Git, nul_split
from sdd.git.ignore_rules import filter_attributes
from sdd.git.sign_off import SignOff
from sdd.system import folders
from sdd.system.os_text import os_bytes

Setting: TypeAlias = tuple[str, str | None]

# These describe the user's git folder, or would lead back to it.
_NOT_INHERITED = re.compile(
    r"(include|includeif|branch|extensions|submodule|maintenance)\..*|lfs\.storage"
    r"|remote\..*\.(pushurl|push|mirror)"
    r"|core\.(bare|worktree|repositoryformatversion|hookspath|fsmonitor)"
)
# git reads the user's global file anyway, and would apply each of these twice.
_CUMULATIVE = re.compile(r"(credential|http|url)\..*")
_OVERRIDES = (
    *(("core.fsmonitor", "false"), ("core.splitIndex", "false"), ("index.sparse", "false")),
    *(("core.untrackedCache", "false"), ("core.ignoreStat", "false")),
    ("core.sparseCheckoutCone", "false"),  # so that single files can be added to the patterns
    *(("gc.auto", "0"), ("maintenance.auto", "false"), ("rerere.enabled", "false")),
)
HOOK_EVENT = re.compile(r"hook\..+\.event")
_NO_PUSH = "sdd-does-not-push:"


class Origin:
    """The user's repository, or their clone of one of its submodules. Read once per process."""

    def __init__(self, git: Git, checkout: Path | None, rules_at: str | None = None) -> None:
        """`rules_at` is the commit whose filter attributes apply, even if the files change."""
        self.git, self.checkout, self.rules_at = git, checkout, rules_at
        args = ("--git-dir", "--git-common-dir", "--git-path", "objects", "--git-path", "hooks")
        output = git("rev-parse", "--path-format=absolute", *args, "--show-object-format")
        *paths, self._object_format = output.split("\n")
        self.git_dir, self.common_dir, self.objects, self.hooks = map(Path, paths)
        listed = nul_split(git("config", "--list", "-z", "--includes", "--show-scope"))
        self._settings: list[tuple[str, str, str | None]] = []
        for scope, entry in zip(listed[::2], listed[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            self._settings.append((scope, key, value if has_value else None))

    def setting(self, key: str) -> str | None:
        return next((value for _, name, value in reversed(self._settings) if name == key), None)

    def has_settings(self, section: str) -> bool:
        return any(key.startswith(f"{section}.") for _, key, _ in self._settings)

    @cached_property
    def hook_events(self) -> list[Setting]:
        """Each `hook.NAME.event`. Since 2.54, git runs such hooks beside the hook files."""
        return [(key, value) for _, key, value in self._settings if HOOK_EVENT.fullmatch(key)]

    @cached_property
    def signs(self) -> bool:
        is_set = any(key == "commit.gpgsign" for _, key, _ in self._settings)
        return is_set and self.git.signs_commits()

    @cached_property
    def sign_off(self) -> SignOff:
        return SignOff.of(self.git, self.rules_at or "HEAD")

    @cached_property
    def lfs_objects(self) -> Path:
        return self.common_dir / (self.setting("lfs.storage") or "lfs") / "objects"

    @cached_property
    def local_hooks(self) -> str | None:
        """The hooks' folder, if it lies among the checkout's files, as husky's does."""
        folder = self.hooks.resolve()
        if not self.checkout or folder.is_relative_to(self.common_dir.resolve()):
            return None
        inside = folder.is_relative_to(self.checkout)
        return folder.relative_to(self.checkout).as_posix() if inside else None

    @cached_property
    def packed_refs(self) -> dict[str, str]:
        """The user's branches, tags and remote branches, so that `git describe` and such work."""
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", *kinds)
        return dict(line.split(" ") for line in listed.split("\n") if line)

    @cached_property
    def global_config(self) -> str:
        users = [(key, value) for scope, key, value in self._settings if scope == "global"]
        # The controller reads refs as files, also those of a submodule that an agent clones.
        return config_text([*users, ("init.defaultRefFormat", "files")])

    def write_shared_config(self, folder: Path) -> Path:
        """The user's settings, in a file that lies outside the git folders that include it."""
        attributes = folder / "attributes"
        own = [("core.attributesFile", str(attributes))] if self._attributes else []
        _write(attributes, self._attributes)
        _write(path := folder / "config", config_text((*self._inherited(), *_OVERRIDES, *own)))
        return path

    @cached_property
    def _attributes(self) -> str:
        """The filter attributes. Without them, git-crypt files would be committed unencrypted."""
        if not (self.rules_at and self.has_settings("filter")):
            return ""
        return filter_attributes(self.git, self.rules_at)

    def sparse_patterns(self, git: Git, tree: str) -> bytes | None:
        """The user's sparse patterns, plus each path that the run changed, so checks see it."""
        file = self.git_dir / "info/sparse-checkout"
        if not (self.rules_at and self.setting("core.sparsecheckout") and file.is_file()):
            return None
        changed = (
            re.sub(r"[*?[\\ ]", r"\\\g<0>", p) for p in git.changed_paths(self.rules_at, tree)
        )
        return file.read_bytes() + os.fsencode("".join(f"\n/{path}" for path in changed))

    def _inherited(self) -> Iterator[Setting]:
        for scope, key, value in self._settings:
            if scope == "command":  # sdd's own, or in variables that every child gets
                continue
            is_global = scope in ("system", "global")
            if not (_NOT_INHERITED.fullmatch(key) or (is_global and _CUMULATIVE.fullmatch(key))):
                yield key, value
            if key.startswith("remote.") and key.endswith(".url"):
                yield f"{key.removesuffix('url')}pushurl", _NO_PUSH

    def create_git_dir(self, folder: Path, shared_config: Path, own: Iterable[Setting]) -> None:
        """A git folder without HEAD, refs or hooks. Written by hand: `git init` is slower."""
        folders.remove(folder)
        for name in ("refs", "objects/info", "info", "hooks"):
            (folder / name).mkdir(parents=True)
        extensions = [("extensions.objectFormat", self._object_format)]
        if self._object_format == "sha1":
            extensions.clear()
        if promisor := self.setting("extensions.partialclone"):
            extensions.append(("extensions.partialClone", promisor))
        core = (
            ("core.repositoryFormatVersion", "1" if extensions else "0"),
            ("core.bare", "false"),
        )
        # Always true. A `git config include.path FILE` in `setup` would replace a plain include.
        included = ("includeIf.gitdir:/.path", str(shared_config))
        _write(folder / "config", config_text((*core, *extensions, included, *own)))
        _write(folder / "objects/info/alternates", f"{self.objects}\n")
        for name in ("shallow", "info/exclude", "info/attributes", "git-crypt"):
            folders.copy(self.common_dir / name, folder / name)
        for name in ("info/sparse-checkout", "git-crypt"):  # each linked worktree has its own
            if (self.git_dir / name).exists():
                folders.copy(self.git_dir / name, folder / name)

    def copy_hooks(self, git_dir: Path, worktree: Path) -> None:
        if self.local_hooks or not self.hooks.is_dir():
            return
        for hook in self.hooks.iterdir():
            target, real = git_dir / "hooks" / hook.name, hook.resolve()
            if hook.is_symlink() and self._is_in_checkout(real) and self.checkout:
                target.symlink_to(worktree / real.relative_to(self.checkout))
            elif hook.is_symlink() and real.parent != self.hooks.resolve():
                target.symlink_to(real)
            elif hook.suffix != ".sample":
                folders.copy(hook, target)

    def _is_in_checkout(self, path: Path) -> bool:
        inside = self.checkout is not None and path.is_relative_to(self.checkout)
        return inside and not path.is_relative_to(self.common_dir)

    def without_hooks(self) -> list[tuple[str, str]]:
        """The settings for a git outside the sandbox: a hook could run an agent's script."""
        names = (key.removesuffix(".event") for key, _ in self.hook_events)
        return [("core.hooksPath", os.devnull), *((f"{name}.enabled", "false") for name in names)]

    def hooks_setting(self) -> list[Setting]:
        """Sets `core.hooksPath` only if needed: `pre-commit install` fails when it is set."""
        if self.local_hooks or self.setting("core.hookspath"):
            return [("core.hooksPath", self.local_hooks or ".git/hooks")]
        return []


def config_text(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        assigned = "" if value is None else f" = {_quoted(value)}"
        lines.append(f"[{section}{subsection}]\n\t{name}{assigned}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _write(path: Path, text: str) -> None:
    path.write_bytes(os_bytes(text))
