"""The review package: a range's commits, its stat and its diff, whatever the user's git config."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch

from sdd.domain.frozen import Commit
from sdd.git.command import Git, nul_split
from sdd.system.os_text import from_os

_GENERATED = (
    *("*.lock", "*.lockb", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum"),
    *(
        "packages.lock.json",
        "*.min.js",
        "*.min.css",
        "*.js.map",
        "*.css.map",
        "*.pb.go",
        "*_pb2.py",
    ),
)
_MAX_FILE_LINES = 50_000
_MAX_FILE_BYTES = 10_000_000
# Plumbing, which reads none of the settings that style `git diff`.
DIFF = (
    *("-c", f"core.bigFileThreshold={_MAX_FILE_BYTES}"),  # git loads no larger file to compare it
    *("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color"),
)
_RAW_ENTRY = re.compile(r":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0")


def package_name(base: Commit, head: Commit) -> str:
    return f"review-{base[:7]}..{head[:7]}.diff"


def build_package(git: Git, base: Commit, head: Commit) -> str:
    """Returns the package's text, which is empty when the two commits have the same files."""
    large = large_files(git, base, head)
    counted = git(*DIFF, "-z", "--numstat", base, head, "--", *excluding(large))
    stats = [entry.split("\t", 2) for entry in nul_split(counted)]
    if not stats and not large:
        return ""
    generated = _marked_generated(git, [path for _, _, path in stats])
    left_out = {}
    for added, removed, path in stats:
        if reason := _reason_to_leave_out(path, added, removed, generated):
            left_out[path] = f"{path} | +{added} -{removed} ({reason})"
    left_out |= {path: f"{path} | {size:,} bytes (too large)" for path, size in large.items()}
    commits = git("log", "--reverse", "--format=%h %s%n%w(0,4,4)%b", f"{base}..{head}", "--")
    patch = ("-M", "--stat=200", "--patch", "-U10", "--submodule=diff")
    sections = {
        "Commits": commits.strip(),
        f"Not shown (read one with `git diff {base[:7]} {head[:7]} -- PATH`)": "\n".join(
            left_out.values()
        ),
        "Stat and diff": git(*DIFF, *patch, base, head, "--", *excluding(left_out)),
    }
    body = (f"## {title}\n\n{text}\n" for title, text in sections.items() if text)
    return from_os("\n".join((f"# Review package for {base[:7]}..{head[:7]}\n", *body)))


def large_files(git: Git, *revisions: str, stdin: str | None = None) -> dict[str, int]:
    """The changed files that are too large to diff, before or after, with their sizes in bytes."""
    entries = _RAW_ENTRY.findall(git(*DIFF, "-z", *revisions, stdin=stdin))
    blobs = [(blob, path) for old, new, path in entries for blob in (old, new)]
    request = "".join(f"{blob}\n" for blob, _ in blobs)
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=request).splitlines()
    return {
        path: int(size)
        for (_, path), size in zip(blobs, sizes, strict=True)
        if size.isdigit() and int(size) > _MAX_FILE_BYTES  # a missing side has no size
    }


def excluding(paths: Iterable[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def is_generated(path: str) -> bool:
    return any(fnmatch(path.rpartition("/")[2], name) for name in _GENERATED)


def _marked_generated(git: Git, paths: list[str]) -> set[str]:
    # Read the attributes in the user's checkout, so that a change cannot mark itself as generated.
    if not (git.cwd / ".gitattributes").exists():
        return set()
    request = "".join(f"{path}\0" for path in paths)
    output = nul_split(git("check-attr", "-z", "--stdin", "linguist-generated", stdin=request))
    return {output[at] for at in range(0, len(output), 3) if output[at + 2] in ("set", "true")}


def _reason_to_leave_out(path: str, added: str, removed: str, generated: set[str]) -> str:
    if added == "-":
        return ""  # git already reports it as binary
    if path in generated or is_generated(path):
        return "generated"
    return "too large" if int(added) + int(removed) > _MAX_FILE_LINES else ""
