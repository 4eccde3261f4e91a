"""`sdd init`: writes a commented config and, in an empty project, a starter plan."""

import json
import os
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.inputs import read_text
from sdd.app.setup.manifests import proposals
from sdd.app.setup.web_apps import web_command
from sdd.config.rule_files import CONFIG
from sdd.config.values import ServiceConfig
from sdd.domain.errors import SddError, UsageError
from sdd.domain.text import one_line
from sdd.git.command import Git, nul_split
from sdd.git.repository import find_root
from sdd.plans.parse import parse_plan
from sdd.system.files import shipped

_NAMED_LIKE_A_PLAN = re.compile(
    r"(?:^|/)(?:[\w.-]*plans?|\.planning)/.*\.md$|(?:^|[/_.@-])plan(?:[_.-][^/]*)?\.md$"
    r"|(?:^|/)(?:tasks|prd)\.(?:md|json|ya?ml)$",
    re.IGNORECASE,
)
_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:node_modules|vendor|fixtures|templates?)/")
_MOST_READ, _MOST_NAMED = 50, 3
_SECONDS_TO_START = 30


@dataclass(frozen=True)
class InitResult:
    written: list[Path]
    kept: list[Path]
    """Those that existed, and are left as they are."""
    in_repository: bool
    plans: list[Path] = field(default_factory=list)
    """The first few plans that were there."""
    setup: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    services: dict[str, str] = field(default_factory=dict)
    """The command of each."""
    manifests: list[str] = field(default_factory=list)
    """Where `setup` and `checks` come from. A new config holds them; a kept one is not changed."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The commands that the manifests suggest and that were not seen to pass, and why."""


def init(caller: Caller) -> InitResult:
    root = find_root(here := caller.cwd.resolve())
    found = proposals(root or here)
    setup = [command for proposal in found for command in proposal.setup]
    checks = [command for proposal in found for command in proposal.checks]
    web = web_command(root or here, found)
    is_new = not ((root or here) / CONFIG).exists()
    left_out = _not_passing(caller, setup, checks, web) if (found or web) and is_new else {}
    result = InitResult(
        written=[],
        kept=[],
        in_repository=root is not None,
        plans=_plans(root) if root else [],
        setup=[command for command in setup if command not in left_out],
        checks=[command for command in checks if command not in left_out],
        services={"web": web} if web and web not in left_out else {},
        manifests=[proposal.manifest for proposal in found],
        left_out=left_out,
    )
    files = {(root or here) / CONFIG: _config(result)}
    if _is_empty(root or here) or (here / "PLAN.md").exists():
        files[here / "PLAN.md"] = _example("PLAN.md")
    for target, text in files.items():
        (result.written if _write_new(target, text) else result.kept).append(target)
    return result


def _not_passing(
    caller: Caller, setup: list[str], checks: list[str], web: str | None
) -> dict[str, str]:
    """A check that fails already would keep every run from being accepted."""
    from sdd.app.setup.doctor_checks import failing_commands  # slow to import

    services = {"web": ServiceConfig(command=web, timeout=_SECONDS_TO_START)} if web else {}
    commands = (*setup, *checks, *([web] if web else []))
    try:
        proposed = {"setup": (*setup,), "checks": (*checks,), "services": services}
        config = caller.config().model_copy(update=proposed)
        caller.warn("trying what the manifests suggest, in a copy of your files")
        failing = failing_commands(caller, config)
    except SddError as error:
        return dict.fromkeys(commands, f"not tried: {one_line(str(error), 200)}")
    if broken := [command for command in setup if command in failing]:
        return dict.fromkeys(commands, f"`{broken[0]}` fails")
    return failing


def _is_empty(folder: Path) -> bool:
    """Whether it has no more than a host puts in a new repository."""
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if not all(name.upper().startswith(("README", "LICEN", ".")) for name in files):
            return False
    return True


def _plans(root: Path) -> list[Path]:
    listed = Git(root)("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = (
        name
        for name in nul_split(listed)
        if _NAMED_LIKE_A_PLAN.search(name) and not _NOT_THE_PROJECTS.search(name)
    )
    paths = (root / name for name in islice(names, _MOST_READ))
    return list(islice(filter(_has_tasks, paths), _MOST_NAMED))


def _has_tasks(path: Path) -> bool:
    try:
        return path.is_file() and bool(parse_plan(read_text(path, "plan")).tasks)
    except (UsageError, OSError):
        return False


def _config(result: InitResult) -> str:
    lines = _example("config.toml").split("\n")
    for name, commands in (("checks", result.checks), ("setup", result.setup)):
        at = next(at for at, line in enumerate(lines) if line.startswith(f"# {name} = "))
        if commands:
            lines[at] = f"{name} = {json.dumps(commands)}   #{lines[at].rpartition('#')[2]}"
    for name, command in result.services.items():
        at = lines.index(f"# [services.{name}]")
        lines[at : at + 2] = f"[services.{name}]", f"command = {json.dumps(command)}"
    return "\n".join(lines)


def _example(name: str) -> str:
    return (shipped("example") / name).read_text("utf-8")


def _write_new(target: Path, text: str) -> bool:
    target.parent.mkdir(exist_ok=True)
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
