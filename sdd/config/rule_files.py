"""The config, templates, plan and ticket as the user wrote them, whatever an agent did to them.

An agent that works in the user's checkout can edit these files. Its edits stay there, as part of
the change under review, and are undone in what sdd reads. The user's own later edits count.
"""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdd.config.undo_edits import undo_edit
from sdd.domain.frozen import digest
from sdd.git.command import Git
from sdd.system.files import write_atomically

CONFIG, TEMPLATES = ".smartpowers/config.toml", ".smartpowers/templates"
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_LONGEST = 10_000_001


def ended_mark(run_folder: Path) -> Path:
    """Written when a dispatch ends, also if sdd is killed. Later changes are the user's."""
    return run_folder / "dispatch-ended"


def ended_at(run_folder: Path) -> float:
    mark = ended_mark(run_folder)
    return mark.stat().st_ctime_ns if mark.exists() else float("inf")


@dataclass
class AgentEdits:
    """What one run's agents did to the rule files."""

    checkout: str
    sources: list[str] = field(default_factory=list)
    before: dict[str, str] | None = None
    """The texts when the dispatch began, until its edits have been looked at."""
    edits: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The user's text and the agent's. None stands for no file."""
    accepted: list[str] = field(default_factory=list)
    """Files whose edit was accepted and left uncommitted. It counts once the user commits it."""

    @classmethod
    def read(cls, run_folder: Path) -> "AgentEdits | None":
        file = run_folder / "agent-edits.json"
        return cls(**json.loads(file.read_text())) if file.exists() else None

    def write(self, run_folder: Path) -> None:
        write_atomically(run_folder / "agent-edits.json", json.dumps(asdict(self)), durable=True)

    def begin(self) -> None:
        self.before = self._texts()

    def end(self, cutoff: float = float("inf")) -> list[str]:
        """Records the changes since `begin`, but none from after `cutoff`."""
        if (before := self.before) is None:
            return []
        root, now, self.before = Path(self.checkout), self._texts(), None
        changed = [name for name in sorted({*before, *now}) if before.get(name) != now.get(name)]
        agents = [n for n in changed if n not in now or (root / n).stat().st_ctime_ns <= cutoff]
        for name in agents:
            self.accepted = [other for other in self.accepted if other != name]
            self.edits[name] = self.undo(name, before.get(name)), now.get(name)
        return agents

    def undo(self, name: str, text: str | None) -> str | None:
        return undo_edit(name, *self.edits[name], text) if name in self.edits else text

    def _texts(self) -> dict[str, str]:
        root = Path(self.checkout)
        names = (CONFIG, *INSTRUCTIONS, *self.sources, *_files_in(root, TEMPLATES))
        return {name: text for name in names if (text := _read(root / name)) is not None}


def take_as_users(run_folder: Path) -> None:
    """Lets the run's edits count from now on."""
    if record := AgentEdits.read(run_folder):
        record.edits, record.before = {}, None
        record.write(run_folder)


class RuleFiles:
    def __init__(self, root: Path) -> None:
        self._root, self._records = root, dict[str, AgentEdits]()
        common = Git(root).maybe("rev-parse", "--path-format=absolute", "--git-common-dir")
        self._home = Path(common or root, "sdd")
        files = self._home.glob("runs/*/agent-edits.json") if common else ()
        for file in sorted(files, key=lambda file: -file.stat().st_mtime_ns):
            record = AgentEdits.read(file.parent)
            if record and (record.checkout == str(root) or not Path(record.checkout).exists()):
                record.checkout = str(root)
                record.end(ended_at(file.parent))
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
        if not edited:
            return path
        texts = {name: self._text(name) for name in sorted({*edited, *_files_in(self._root, top)})}
        copy = self._home / "rules" / digest(texts) / path.name
        for name, text in texts.items():
            if text is not None:
                target = copy / os.path.relpath(name, top)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(os.fsencode(text))
        return copy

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
