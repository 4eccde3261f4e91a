"""`sdd init`: writes a commented config and, where there are no plans, a starter plan."""

import json
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sdd.app.inputs import read_text
from sdd.app.setup.manifests import proposals
from sdd.domain.errors import UsageError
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
    manifests: list[str] = field(default_factory=list)
    """Where `setup` and `checks` come from. A new config holds them; a kept one is not changed."""


def init(folder: Path) -> InitResult:
    root = find_root(here := folder.resolve())
    found = proposals(root or here)
    result = InitResult(
        written=[],
        kept=[],
        in_repository=root is not None,
        plans=_plans(root) if root else [],
        setup=[command for proposal in found for command in proposal.setup],
        checks=[command for proposal in found for command in proposal.checks],
        manifests=[proposal.manifest for proposal in found],
    )
    files = {(root or here) / ".smartpowers" / "config.toml": _config(result)}
    if not result.plans or (here / "PLAN.md").exists():
        files[here / "PLAN.md"] = _example("PLAN.md")
    for target, text in files.items():
        (result.written if _write_new(target, text) else result.kept).append(target)
    return result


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
