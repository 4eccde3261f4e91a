"""The build caches that confined commands may write."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

# Downloads and build results only. Not all of ~/.cache: other programs keep code there, and sdd
# keeps other tasks' checkouts.
_CACHES_OF = {
    "bun": "~/.bun/install/cache",
    "cargo": "~/.cargo/registry ~/.cargo/git $CARGO_HOME/registry $CARGO_HOME/git",
    "ccache": "~/.cache/ccache",
    "composer": "~/.cache/composer",
    "deno": "~/.cache/deno ~/Library/Caches/deno",
    "dotnet": "~/.nuget/packages",
    "go": "~/.cache/go-build ~/Library/Caches/go-build ~/go/pkg $GOCACHE $GOMODCACHE",
    "golangci-lint": "~/.cache/golangci-lint ~/Library/Caches/golangci-lint",
    "java": "~/.m2/repository",
    "npm": "~/.cache/node-gyp",
    "pip": "~/.cache/pip ~/Library/Caches/pip $PIP_CACHE_DIR",
    "pnpm": "~/.cache/pnpm ~/.local/state/pnpm",
    "poetry": "~/.cache/pypoetry/cache ~/.cache/pypoetry/artifacts "
    "~/Library/Caches/pypoetry/cache ~/Library/Caches/pypoetry/artifacts",
    "sccache": "~/.cache/sccache",
    "yarn": "~/.cache/yarn ~/Library/Caches/Yarn ~/.yarn/berry",
    "zig": "~/.cache/zig",
}
# The user's own hold programs or settings that they run, so confined commands get others.
_TOOL_HOMES = {
    "COREPACK_HOME": "~/.cache/node/corepack",
    "GRADLE_USER_HOME": "~/.gradle",
    "MAVEN_USER_HOME": "~/.m2",  # only its wrapper reads this
    "npm_config_cache": "~/.npm",
    "PNPM_HOME": "~/.local/share/pnpm",
    "POETRY_VIRTUALENVS_PATH": "~/.cache/pypoetry/virtualenvs",
    "PRE_COMMIT_HOME": "~/.cache/pre-commit",
    "UV_CACHE_DIR": "~/.cache/uv",
    "UV_PYTHON_INSTALL_DIR": "~/.local/share/uv/python",
    "UV_TOOL_DIR": "~/.local/share/uv/tools",
}
_GRADLE_SETTINGS = ("gradle.properties", "init.gradle", "init.gradle.kts", "init.d")
_USED_BY = {folder: tool for tool, folders in _CACHES_OF.items() for folder in folders.split()}
DEFAULT_CACHES: tuple[str, ...] = tuple(_USED_BY)
_XDG_FOLDERS = {
    "~/.cache": "XDG_CACHE_HOME",
    "~/.config": "XDG_CONFIG_HOME",
    "~/.local/share": "XDG_DATA_HOME",
    "~/.local/state": "XDG_STATE_HOME",
}


def cache_folders(caches: tuple[str, ...]) -> tuple[Path, ...]:
    """Returns the cache folders that exist, first creating those a sandboxed tool will need."""
    named = {name: expanded(name) for name in caches}
    folders = {name: folder for name, folder in named.items() if folder}
    for name, folder in folders.items():
        if not folder.exists() and _will_be_used(name):
            with suppress(OSError):  # then the tool could not have used it either
                folder.mkdir(parents=True)
    return tuple(folder.resolve() for folder in folders.values() if folder.exists())


def tool_homes(caches: Collection[Path]) -> dict[str, Path]:
    """sdd's own folder for each tool's variable, unless the user's is among `caches`."""
    homes = {}
    for variable, usual in _TOOL_HOMES.items():
        users = expanded(f"${variable}") or expanded(usual)
        if users is None or any(map(users.resolve().is_relative_to, caches)):
            continue
        if variable == "UV_PYTHON_INSTALL_DIR" and any(users.glob("*-*")):
            continue  # reading the user's Pythons saves downloading them
        home = homes[variable] = (user_cache_path("sdd") / "tools").resolve() / variable.lower()
        home.mkdir(parents=True, exist_ok=True)
        for name in _GRADLE_SETTINGS if variable == "GRADLE_USER_HOME" else ():
            if (users / name).exists():
                with suppress(FileExistsError):
                    (home / name).symlink_to(users / name)
    return homes


def expanded(name: str) -> Path | None:
    """The path that `name` stands for. None if it starts with a variable that is not set."""
    for usual, variable in _XDG_FOLDERS.items():
        if name.startswith(f"{usual}/") and os.environ.get(variable):
            name = name.replace(usual, f"${variable}", 1)
    folder = Path(os.path.expanduser(os.path.expandvars(name)))  # noqa: PTH111
    return folder if folder.is_absolute() else None


def _will_be_used(name: str) -> bool:
    if name not in _USED_BY:
        return True
    is_foreign = name.startswith("~/Library/") and not (Path.home() / "Library").exists()
    return not is_foreign and shutil.which(_USED_BY[name]) is not None
