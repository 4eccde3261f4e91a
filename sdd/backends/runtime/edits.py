"""Which files a runtime's own editing tools may change."""

from pathlib import Path

from sdd.system.rights import Rights


def edit_denial(name: str, checkout: Path, rights: Rights) -> str | None:
    """Why the file may not be changed, in words for the agent; None if it may."""
    if not rights.edit:
        return "this role may read and test, but not edit"
    root = checkout.resolve()
    path = (root / Path(name).expanduser()).resolve()
    if not path.is_relative_to(root):
        return f"{name} is outside the checkout"
    if any(part.lower() == ".git" for part in path.relative_to(root).parts):
        return f"{name} is one of git's own files"
    return None
