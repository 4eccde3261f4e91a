"""The names under which the journal stores facts and step results."""

import re

_MERGE = re.compile(r"[^/]+/merge-\d+(?=/|$)")


class Key(str):
    """A path such as `task-3/round-1/review`. It is stored as plain text, and never changes."""

    @staticmethod
    def of_task(id: str, reopenings: int = 0) -> "Key":
        return Key(f"task-{id}").repeated(reopenings)

    def repeated(self, times: int) -> "Key":
        """The key of the same work when it is done again."""
        return Key(f"{self}~{times}") if times else self

    def __truediv__(self, part: str) -> "Key":
        return Key(f"{self}/{part}")

    def round(self, number: int) -> "Key":
        return self / f"round-{number}"

    def merge(self, number: int) -> "Key":
        return self / f"merge-{number}"

    def finding_id(self, name: str) -> str:
        return f"{self}:{name}"

    @staticmethod
    def of_finding(id: str) -> "Key":
        """The work item in which the finding was raised."""
        return Key(id.rpartition(":")[0])

    @property
    def label(self) -> str:
        """`Fix 2`, for the request `fix-2`."""
        return self.replace("-", " ").capitalize()

    @property
    def is_final(self) -> bool:
        return self.root.partition("~")[0] == "final"

    @property
    def parts(self) -> list[str]:
        return self.split("/")

    @property
    def parent(self) -> "Key":
        return Key(self.rpartition("/")[0])

    @property
    def root(self) -> "Key":
        """The first part of the key: its task, final review or other top-level work item."""
        return Key(self.partition("/")[0])

    @property
    def work_item(self) -> "Key":
        """Like `root`, except that resolving a task's merge is a separate work item."""
        return Key(merge[0]) if (merge := _MERGE.match(self)) else self.root
