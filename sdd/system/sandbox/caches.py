"""The build caches that confined commands may write."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

# Not all of ~/.cache: other programs keep code there, and sdd keeps other tasks' checkouts.
_CACHES_OF = {
    "bun": "~/.bun/install/cache",
    "cargo": "~/.cargo/registry ~/.cargo/git $CARGO_HOME/registry $CARGO_HOME/git",
    "ccache": "~/.cache/ccache",
    "composer": "~/.cache/composer",
    "deno": "~/.cache/deno ~/Library/Caches/deno",
    "dotnet": "~/.nuget/packages",
    "go": "~/.cache/go-build ~/Library/Caches/go-build ~/go/pkg $GOCACHE $GOMODCACHE",
    "golangci-lint": "~/.cache/golangci-lint ~/Library/Caches/golangci-lint",
    "java": "~/.m2/repository ~/.m2/wrapper ~/.gradle",
    "npm": "~/.npm ~/.cache/node ~/.cache/node-gyp",
    "pip": "~/.cache/pip ~/Library/Caches/pip $PIP_CACHE_DIR",
    "pnpm": "~/.cache/pnpm ~/.local/share/pnpm ~/.local/state/pnpm ~/Library/pnpm $PNPM_HOME",
    "poetry": "~/.cache/pypoetry ~/Library/Caches/pypoetry",
    "pre-commit": "~/.cache/pre-commit",
    "sccache": "~/.cache/sccache",
    "uv": "~/.cache/uv ~/.local/share/uv $UV_CACHE_DIR $UV_TOOL_DIR $UV_PYTHON_INSTALL_DIR",
    "yarn": "~/.cache/yarn ~/Library/Caches/Yarn ~/.yarn/berry",
    "zig": "~/.cache/zig",
}
_USED_BY = {folder: tool for tool, folders in _CACHES_OF.items() for folder in folders.split()}
DEFAULT_CACHES: tuple[str, ...] = tuple(_USED_BY)
_XDG_FOLDERS = {
    "~/.cache": "XDG_CACHE_HOME",
    "~/.local/share": "XDG_DATA_HOME",
    "~/.local/state": "XDG_STATE_HOME",
}


def cache_folders(caches: tuple[str, ...]) -> tuple[Path, ...]:
    """Returns the cache folders that exist, first creating those a sandboxed tool will need."""
    folders = {name: folder for name in caches if (folder := _expanded(name))}
    for name, folder in folders.items():
        if not folder.exists() and _will_be_used(name):
            with suppress(OSError):  # then the tool could not have used it either
                folder.mkdir(parents=True)
    return tuple(folder.resolve() for folder in folders.values() if folder.exists())


def _expanded(name: str) -> Path | None:
    for usual, variable in _XDG_FOLDERS.items():
        if name.startswith(f"{usual}/") and os.environ.get(variable):
            name = name.replace(usual, f"${variable}", 1)
    folder = Path(os.path.expandvars(name)).expanduser()
    return folder if folder.is_absolute() else None


def _will_be_used(name: str) -> bool:
    if name not in _USED_BY:
        return True
    is_foreign = name.startswith("~/Library/") and not (Path.home() / "Library").exists()
    return not is_foreign and shutil.which(_USED_BY[name]) is not None
