"""Notices that the user has edited the plan of a live run."""

from pathlib import Path

from sdd.app.inputs import read_text
from sdd.app.runs.plan_file import PlanFile
from sdd.config.rule_files import RuleFiles
from sdd.domain.errors import Paused, UsageError
from sdd.git.repository import Repository
from sdd.store.blobs import blob_id
from sdd.store.run import Run


class PlanWatch:
    def __init__(self, repository: Repository, path: Path, run: Run) -> None:
        self._repository, self._path, self._run = repository, path, run
        self._branch = repository.current_branch()
        self._looked_at: object = None
        self._is_edited = False

    def is_edited(self) -> bool:
        """A file that is gone, or that changed with a switch of branch, is no edit."""
        try:
            found = self._path.stat()
        except OSError:
            return False
        version = (found.st_ino, found.st_ctime_ns, found.st_size, self._run.state.plan.text.blob)
        if version != self._looked_at:
            self._looked_at = version
            self._is_edited = (
                self._differs(self._path)
                and self._repository.current_branch() == self._branch
                and self._differs(RuleFiles(self._repository.root).users_version(self._path))
            )
        return self._is_edited

    def _differs(self, path: Path) -> bool:
        try:
            return blob_id(read_text(path, "plan")) != self._run.state.plan.text.blob
        except UsageError:
            return path.exists()

    def read(self) -> PlanFile:
        try:
            return PlanFile.read(self._path, self._repository.root, self._run)
        except UsageError as error:
            raise Paused(f"the plan was edited, and cannot be run as it is now: {error}") from error
