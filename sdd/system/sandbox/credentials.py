"""The credential stores and sockets that confined commands cannot reach unless the user says so."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sdd.system.sandbox.caches import expanded

_SOCKET_IN_ADDRESS = re.compile(r"(?:unix://|unix:path=)?(/[^,;]+)")
_LOGIN = re.compile(rb"token|password|_auth", re.IGNORECASE)


@dataclass(frozen=True)
class _Group:
    signs: str = ""
    """A pattern for what a program prints when it has to do without."""
    paths: str = ""
    addresses: str = ""
    """Variables that hold a socket's address."""
    settings: str = ""
    """Files that are closed only if they hold a login, since they also name mirrors and proxies."""

    def existing(self) -> Iterator[Path]:
        runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
        names = [name.replace("$XDG_RUNTIME_DIR", runtime) for name in self.paths.split()]
        found = [expanded(name) for name in names]
        # Some programs keep to ~/.config whatever $XDG_CONFIG_HOME says.
        found += (Path.home() / name[2:] for name in names if name.startswith("~/"))
        for variable in self.addresses.split():
            if address := _SOCKET_IN_ADDRESS.match(os.environ.get(variable, "")):
                found.append(Path(address[1]))
        found += filter(_holds_login, map(expanded, self.settings.split()))
        # Unlike Path.exists, it takes a folder that cannot be searched for a missing one.
        return (path.resolve() for path in found if path and os.path.exists(path))  # noqa: PTH110


_GROUPS = (
    _Group(
        r"docker\.sock|podman\.sock|[Dd]ocker (daemon|API|environment)|DockerException"
        r"|container runtime",
        "/run/docker.sock /var/run/docker.sock /run/podman /run/containerd ~/.docker/config.json "
        "~/.docker/run ~/.docker/desktop ~/.colima ~/.orbstack/run ~/.rd/docker.sock "
        "$XDG_RUNTIME_DIR/docker.sock $XDG_RUNTIME_DIR/podman $XDG_RUNTIME_DIR/containers",
        addresses="DOCKER_HOST CONTAINER_HOST",
    ),
    _Group(
        r"Permission denied \(publickey|Host key verification failed|authentication agent",
        "~/.ssh",
        addresses="SSH_AUTH_SOCK",
    ),
    _Group(
        r"[Ff]ailed to connect to (\w+ )*bus|DBUS_SESSION_BUS_ADDRESS|DBusException",
        "/run/dbus $XDG_RUNTIME_DIR/bus $XDG_RUNTIME_DIR/systemd",
        addresses="DBUS_SESSION_BUS_ADDRESS",
    ),
    _Group(
        r"https://.*\b40[13]\b|\b40[13]\b.*https://|\bE40[13]\b|ENEEDAUTH|could not read Username"
        r"|no token found|lack of valid authentication",
        "~/.netrc ~/.git-credentials ~/.config/git/credentials ~/.git-credential-cache "
        "~/.cache/git/credential ~/.config/gh/hosts.yml ~/.cargo/credentials.toml "
        "~/.cargo/credentials $CARGO_HOME/credentials.toml ~/.config/pypoetry/auth.toml "
        "~/.local/share/uv/credentials ~/.config/composer/auth.json ~/.composer/auth.json",
        settings="~/.npmrc ~/.yarnrc.yml ~/.m2/settings.xml ~/.gradle/gradle.properties",
    ),
    _Group(
        r"Unable to locate credentials|NoCredentialsError|DefaultCredentialsError",
        "~/.aws ~/.azure ~/.config/gcloud",
    ),
    _Group(
        paths="~/.gnupg ~/.kube ~/.pypirc ~/.gem/credentials ~/.password-store ~/.vault-token "
        "~/.terraform.d/credentials.tfrc.json ~/.config/glab-cli ~/.config/op "
        "~/.local/share/keyrings $XDG_RUNTIME_DIR/gnupg $XDG_RUNTIME_DIR/keyring "
        "$XDG_RUNTIME_DIR/gcr ~/.claude/.credentials.json $CLAUDE_CONFIG_DIR/.credentials.json "
        "~/.codex/auth.json $CODEX_HOME/auth.json ~/.gemini/oauth_creds.json "
        "~/.local/share/opencode/auth.json"
    ),
)


def closed_paths(allowed: Collection[Path]) -> list[Path]:
    return [path for group in _GROUPS for path in group.existing() if path not in allowed]


def missed_by(output: str, allowed: Collection[Path]) -> list[Path]:
    """The closed paths that a failing command seems to have needed."""
    missed: list[Path] = []
    for group in _GROUPS:
        closed = [path for path in group.existing() if path not in allowed]
        is_needed = group.signs and closed and re.search(group.signs, output)
        missed += (path for path in closed if is_needed or str(path) in output)
    return list(dict.fromkeys(missed))


def _holds_login(file: Path | None) -> bool:
    with suppress(OSError):
        return bool(file and _LOGIN.search(file.read_bytes()))
    return False
