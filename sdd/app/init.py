"""`sdd init`: writes a commented config and a starter plan."""

from dataclasses import dataclass
from pathlib import Path

from sdd.git.repository import find_root
from sdd.system.files import shipped


@dataclass(frozen=True)
class InitResult:
    written: list[Path]
    kept: list[Path]
    """Those that existed, and are left as they are."""
    in_repository: bool


def init(folder: Path) -> InitResult:
    root = find_root(here := folder.resolve())
    result = InitResult([], [], root is not None)
    for target in ((root or here) / ".smartpowers" / "config.toml", here / "PLAN.md"):
        (result.written if _copy_example(target) else result.kept).append(target)
    return result


def _copy_example(target: Path) -> bool:
    content = (shipped("example") / target.name).read_bytes()
    target.parent.mkdir(exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
