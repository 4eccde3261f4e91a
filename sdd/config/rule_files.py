"""The config, templates, plan and ticket as the user wrote them, whatever an agent did to them.

Work that is applied to the user's checkout may edit these files. Its edits stay there, and are
undone in what sdd reads. The user's own later edits count.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdd.config.undo_edits import undo_edit
from sdd.domain.frozen import Commit, digest
from sdd.git.checkout_change import CheckoutChange
from sdd.git.command import Git, nul_split
from sdd.git.files import read_file, read_through_links
from sdd.system.files import write_atomically
from sdd.system.folders import is_within

CONFIG, TEMPLATES = ".smartpowers/config.toml", ".smartpowers/templates"
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_LONGEST = 10_000_001


@dataclass
class AgentEdits:
    """What one run's work did to the rule files in a checkout."""

    checkout: str
    edits: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The user's text and the agent's. None stands for no file."""
    accepted: list[str] = field(default_factory=list)
    """Files whose edit was accepted and left uncommitted. It counts once the user commits it."""

    @classmethod
    def read(cls, run_folder: Path) -> "AgentEdits | None":
        if not (file := run_folder / "agent-edits.json").exists():
            return None
        stored = json.loads(file.read_bytes())
        return cls(stored["checkout"], stored["edits"], stored["accepted"])

    def write(self, run_folder: Path) -> None:
        write_atomically(run_folder / "agent-edits.json", json.dumps(asdict(self)), durable=True)

    def undo(self, name: str, text: str | None) -> str | None:
        return undo_edit(name, *self.edits[name], text) if name in self.edits else text


def record_edits(
    run_folder: Path, change: CheckoutChange, inputs: Collection[str], accepted: bool
) -> list[str]:
    """Call it before the change is written. Returns the rule files that it edits."""
    record = AgentEdits.read(run_folder) or AgentEdits("")
    record.checkout = str(change.path)
    rules = (CONFIG, TEMPLATES, *INSTRUCTIONS, *inputs)
    edited = [name for name in change.touched if is_within(name, rules)]
    for name in edited:
        before, after = (read_file(change.git, at, name) for at in (change.old, change.new))
        record.edits[name] = record.undo(name, before), after
    record.accepted = sorted(record.edits.keys() - set(inputs)) if accepted else []
    record.write(run_folder)
    return edited


def take_as_users(run_folder: Path) -> None:
    """Lets the run's edits count from now on."""
    if record := AgentEdits.read(run_folder):
        AgentEdits(record.checkout).write(run_folder)


class RuleFiles:
    def __init__(self, root: Path, base: Commit | None = None) -> None:
        """With `base`, what the commits since then did to a file does not count either."""
        self._root, self._base, self._records = root, base, dict[str, AgentEdits]()
        common = Git(root).maybe("rev-parse", "--path-format=absolute", "--git-common-dir")
        self._home = Path(common or root, "sdd")
        files = self._home.glob("runs/*/agent-edits.json") if common else ()
        for file in sorted(files, key=lambda file: -file.stat().st_mtime_ns):
            record = AgentEdits.read(file.parent)
            if record and (record.checkout == str(root) or not Path(record.checkout).exists()):
                for name in record.accepted:
                    if name in record.edits and _is_committed(root, name, record.edits[name][1]):
                        del record.edits[name]
                self._records[file.parent.name] = record

    def undone(self) -> Iterator[tuple[str, str]]:
        """Each run that has an edit which does not count, and the file."""
        for run, record in self._records.items():
            for name in record.edits:
                if record.undo(name, text := _read(self._root / name)) != text:
                    yield run, name

    def users_version(self, path: Path) -> Path:
        """`path` itself, or a file or folder that holds what the user wrote there."""
        top = os.path.relpath(path.parent.resolve() / path.name, self._root)
        edited = {name for _, name in self.undone() if f"{name}/".startswith(f"{top}/")}
        at_base = self._changed_since_base(top)
        if not (edited or at_base):
            return path
        texts = {name: self._text(name) for name in sorted({*edited, *_files_in(self._root, top)})}
        texts |= at_base
        copy = self._home / "rules" / digest(texts) / path.name
        for name, text in texts.items():
            if text is not None:
                target = copy / os.path.relpath(name, top)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(os.fsencode(text))
        return copy

    def _changed_since_base(self, top: str) -> dict[str, str | None]:
        """The base's text of each file at or below `top` that differs in HEAD."""
        if not self._base or top.startswith(".."):
            return {}
        git, changed = Git(self._root), {}
        touched = git.changed_paths(self._base, "HEAD")
        listed = nul_split(git("ls-tree", "-r", "-z", "--name-only", self._base, "--", top))
        for name in {top, *listed, *_files_in(self._root, top)}:
            before, now = (read_through_links(git, at, name) for at in (self._base, "HEAD"))
            # A link out of the repository, or a submodule, has no text in either commit.
            is_redirected = (
                now is None and is_within(name, touched) and not (self._root / name).is_dir()
            )
            if before != now or is_redirected:
                changed[name] = before
        return changed

    def _text(self, name: str) -> str | None:
        text = _read(self._root / name)
        for record in self._records.values():
            text = record.undo(name, text)
        return text


def _is_committed(root: Path, name: str, text: str | None) -> bool:
    committed = Git(root).maybe("cat-file", "blob", f"HEAD:{name}")
    return (committed and committed.split()) == (text and text.split())


def _files_in(root: Path, folder: str) -> Iterable[str]:
    return (os.path.relpath(file, root) for file in (root / folder).rglob("*") if file.is_file())


def _read(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return os.fsdecode(file.read(_LONGEST))
