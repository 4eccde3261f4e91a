"""Base classes for the immutable models that are journalled or sent to a worker."""

import hashlib
import json
from typing import Any, ClassVar, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

Commit: TypeAlias = str
"""A full git commit id."""

BlobId: TypeAlias = str
"""`blob:<sha256>`, naming a text in the blob store."""


class Frozen(BaseModel):
    # Deferred, so that a command builds only the models that it uses and starts faster.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        return self.model_copy(update=changes)


class Tagged(Frozen):
    """A model that is stored under the name of its class."""

    tag: ClassVar[str]
    _registry: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, registry: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if registry is not None:
            cls._registry = registry
        cls.tag, cls._registry[cls.__name__] = cls.__name__, cls


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
