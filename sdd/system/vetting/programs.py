"""What well-known programs do, judged by their arguments."""

import re
from typing import Literal, TypeAlias

from sdd.system.vetting.wrappers import Words, git_subcommand, has_option, past_options, program

Effect: TypeAlias = Literal[
    "push", "users", "hidden", "unhooked", "git", "install", "fetch", "pull", "edit"
]
"""`pull` is a fetch by a daemon."""


def _any_of(alternatives: str) -> re.Pattern[str]:
    """Matches a command that starts with one of these; spaces separate them, `~` joins words."""
    return re.compile(f"(?:{'|'.join(alternatives.split()).replace('~', ' ')})(?: |$)")


_GIT_PUSHES = _any_of("push send-pack http-push send-email (subtree|lfs)~(.*~)?push svn~dcommit")
_GIT_READS = _any_of("""
    annotate blame cat-file check-(attr|ignore|mailmap|ref-format) cherry count-objects describe
    diff diff-(files|index|tree) for-each-ref fsck grep help log ls-files ls-tree merge-base
    merge-tree name-rev patch-id range-diff rev-list rev-parse shortlog show show-branch show-ref
    status var verify-(commit|pack|tag) version whatchanged
    (stash|notes)~(list|show) (worktree|sparse-checkout)~list bisect~log remote~(get-url|show)
    submodule~(status|summary|foreach) lfs~(env|ls-files|status|version) config~(get|list)
    (notes|remote|submodule)$ reflog(?!~(expire|delete|drop))
""")
_GIT_LISTS = "-l --list --contains --no-contains --merged --no-merged --points-at"
_GIT_LIST_VALUES = "--sort --format"
_GIT_BRANCH_WRITES = "-d -D -m -M -c -C -u --delete --unset-upstream --set-upstream-to"

_PUSHES = _any_of("gh~pr~(create|merge) gh~repo~sync glab~mr~(create|merge) git-push")
_USERS_OWN = _any_of("sdd~(answer|steer|pause|skip|overrule|fix|sync|finish|trust)")
_INSTALLS = _any_of("""
    (pip|uv~pip)~(install|uninstall|download|wheel|sync) pipx uvx ensurepip easy_install
    uv~(add|remove|sync|venv|tool~(install|run|upgrade)|python~install)
    (poetry|pdm|pipenv|pixi|rye)~(install|add|remove|update|sync)
    (conda|mamba|micromamba)~(install|create|update|remove|env~(create|update))
    (npm|pnpm|yarn|bun)~(i|install|ci|add|remove|rm|uninstall|update|up|upgrade|link|dlx)
    (yarn|bundle)$ (bundle|gem)~(install|add|update|uninstall)
    composer~(install|require|update|remove) cargo~(install|add|remove|fetch|update)
    rustup~(install|update|(toolchain|component|target)~(add|install))
    go~(get|install|mod~(download|tidy|vendor)) dotnet~(add|restore|tool~install)
    (apt|apt-get|dnf|yum|zypper|apk|brew|snap|port)~(install|add|remove|purge|update|upgrade)
    (playwright|pre-commit|make|deno)~install mix~deps.get
""")
_FETCHES = _any_of("""
    curl wget aria2c http https xh ftp sftp scp ssh nc ncat telnet gh glab
""")
_ADDRESS = re.compile(r"://|^\$|^localhost|^127\.")
_OWN_SERVICE = re.compile(
    r"(?:\$\{?SDD_(?:\w+_)?URL\}?"
    r"|(?:http://)?(?:localhost|127\.0\.0\.1)(?::[^/@]+)?)(?:[/?]|$)"
)
_PULLS = _any_of("(docker|podman)~pull")
_EDITS = _any_of("""
    rm rmdir unlink mv cp ln touch mkdir install truncate shred chmod chown chgrp patch rsync
    sponge ed ex vi vim nano emacs go~(fmt|generate) cargo~fix
""")
_FORMATTERS = _any_of("black isort rustfmt (ruff|dotnet)~format (cargo|deno|terraform)~fmt")
_ONLY_CHECKS = "--check --check-only --diff -check --verify-no-changes --dry-run"
_ONLY_DESCRIBES = ("--help", "-h", "--version", "-v")
_EDITING_OPTIONS = {
    "sed": "-i --in-place",
    "gofmt": "-w",
    "goimports": "-w",
    "prettier": "-w --write",
    "biome": "--write",
    "clang-format": "-i",
    "eslint": "--fix",
    "ruff": "--fix",
    "sort": "-o --output",
    "find": "-delete -fprint -fprintf",
    "tar": "-x --extract",
    "yq": "-i --inplace",
}
_VALUE_OPTIONS = "-C --prefix --cwd --dir --directory --project --filter -w --workspace --python"


def effect_of(words: Words) -> Effect | None:
    """None for a command that only reads, and for one that is not known."""
    name, arguments = program(words), words[1:]
    if name == "git":
        effect = _git_effect(git_subcommand(words))
        return "unhooked" if effect == "git" and _skips_hooks(words) else effect
    if len(arguments) == 1 and arguments[0] in _ONLY_DESCRIBES:
        return None
    line = " ".join((name, *past_options(arguments, _VALUE_OPTIONS)))
    if _PUSHES.match(line):
        return "push"
    if _USERS_OWN.match(line):
        return "users"
    if _INSTALLS.match(line) and not (name == "make" and has_option(arguments, "-n --dry-run")):
        return "install"
    if _FETCHES.match(line):
        return None if _asks_only_this_machine(arguments) else "fetch"
    if _PULLS.match(line):
        return "pull"
    # Also after `--`, from where `cargo fmt` hands its options to rustfmt.
    passed_on = tuple(word for word in arguments if word != "--" or name != "cargo")
    if has_option(passed_on, _ONLY_CHECKS):
        return None
    edits = _FORMATTERS.match(line) or _EDITS.match(line) or _edits_as_called(name, arguments)
    return "edit" if edits else None


def _asks_only_this_machine(arguments: Words) -> bool:
    addresses = [word for word in arguments if _ADDRESS.search(word)]
    return bool(addresses) and all(map(_OWN_SERVICE.match, addresses))


def _edits_as_called(name: str, arguments: Words) -> bool:
    match name:
        case "tee":
            return not all(word.startswith(("-", "/dev/")) for word in arguments)
        case "dd":
            return any(re.match("of=(?!/dev/null)", word) for word in arguments)
        case "awk" | "gawk":
            return "inplace" in arguments
        case "perl" | "ruby":  # not `-Ilib` or `-Mstrict`, where the letters are a value
            return any(re.match(r"-[0alnpw]*i", word) for word in arguments)
    return has_option(arguments, _EDITING_OPTIONS.get(name, ""))


def _skips_hooks(words: Words) -> bool:
    name, *arguments = git_subcommand(words)
    short = name == "commit" and any(re.match("-[aqsv]*n", word) for word in arguments)
    elsewhere = any(word.lower().startswith("core.hookspath=") for word in words)
    return short or elsewhere or "--no-verify" in arguments


def _git_effect(words: Words) -> Effect | None:
    if not words or words[1:] in (("--help",), ("-h",)):
        return None
    name, arguments = words[0], words[1:]
    if not re.fullmatch(r"[\w-]+", name):
        return "hidden"
    line = " ".join((name, *past_options(arguments)))
    if _GIT_PUSHES.match(line):
        return "push"
    if name == "ls-remote":
        return "fetch"
    if name == "apply" and not has_option(arguments, "--index --cached --3way -3 -N"):
        return None if has_option(arguments, "--check --stat --numstat --summary") else "edit"
    if _GIT_READS.match(line) or _git_reads_as_called(name, arguments):
        return "edit" if has_option(arguments, "--output") else None
    return "git"


def _git_reads_as_called(name: str, arguments: Words) -> bool:
    match name:
        case "branch" | "tag":
            lists = has_option(arguments, _GIT_LISTS)
            names = past_options(arguments, _GIT_LIST_VALUES)
            return not has_option(arguments, _GIT_BRANCH_WRITES) and (lists or not names)
        case "config":
            if has_option(arguments, "--get --get-all --get-regexp --get-urlmatch --list -l"):
                return True
            writes = has_option(arguments, "--unset --unset-all --remove-section --edit -e")
            names = past_options(arguments, "-f --file --type --default")
            return not writes and len(names) == 1 and "." in names[0]
        case "symbolic-ref":
            return len(past_options(arguments)) == 1 and not has_option(arguments, "-d --delete")
        case "clean":
            return has_option(arguments, "-n --dry-run")
        case "hash-object":
            return not has_option(arguments, "-w")
    return False
