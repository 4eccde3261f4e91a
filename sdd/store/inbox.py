"""Messages that other processes leave for a run's one writer, a file each.

The writer records a message under a key made of its file's name and then deletes the file, so a
kill between the two cannot lose or repeat it.
"""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.facts import Fact
from sdd.domain.keys import Key
from sdd.store.journal import FORMAT, as_line, fact_of
from sdd.store.paths import RunPaths
from sdd.store.upgrade import upgraded
from sdd.system.faults import fault_points
from sdd.system.files import write_atomically
from sdd.system.secrets import mask_data


@dataclass(frozen=True)
class InboxMessage:
    file: Path
    fact: Fact

    @property
    def key(self) -> Key:
        return Key("inbox") / self.file.stem


def leave(paths: RunPaths, fact: Fact) -> Path:
    file = paths.folder / "inbox" / f"{time.time_ns()}-{os.urandom(3).hex()}.json"
    record = {"format": FORMAT, "fact": fact.tag, "data": fact.model_dump(mode="json")}
    with fault_points("leave message"):
        write_atomically(file, as_line(mask_data(record)).decode(), durable=True)
    return file


def waiting(paths: RunPaths) -> list[InboxMessage]:
    """Oldest first."""
    found = map(_read, sorted((paths.folder / "inbox").glob("[0-9]*.json")))
    return list(filter(None, found))


def _read(file: Path) -> InboxMessage | None:
    try:
        record = json.loads(file.read_bytes())
        if record.get("format", 0) < FORMAT:
            [record] = upgraded([record])
        return InboxMessage(file, fact_of(record))
    except FileNotFoundError:  # the writer has just taken it
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"the message {file} is damaged; delete it and send it again") from error
