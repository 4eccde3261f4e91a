"""A program that stays up while a command uses it, such as a web app or its database."""

from sdd.domain.frozen import Frozen

NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]*$"
PATH_PATTERN = r"^(/[!-~]*)?$"
DEFAULT_TIMEOUT = 60
TRIAL = "sdd serve -- true"
"""Passes if the services get ready."""


class Service(Frozen):
    name: str
    command: str
    ready: str = ""
    """A path that must answer. Without one, the port must accept a connection."""
    timeout: float = DEFAULT_TIMEOUT
