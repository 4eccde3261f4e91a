"""The base of everything that is written to a journal or sent to a worker."""

import hashlib
import json
from typing import Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

Commit: TypeAlias = str
"""A full git commit id."""

BlobId: TypeAlias = str
"""`blob:<sha256>`, naming a text in the blob store."""


class Frozen(BaseModel):
    # Deferred, so that a command pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
