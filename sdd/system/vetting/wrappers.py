"""Programs whose arguments are another command."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import TypeAlias

Words: TypeAlias = tuple[str, ...]

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"}
_ASSIGNMENT = re.compile(r"\w+=")
_GIT_VALUE_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"
# Each wrapper, with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "coproc", "nohup", "setsid", "{"), ""),
    **dict.fromkeys(("bundle exec", "pipenv run", "poetry run", "pdm run", "hatch run"), ""),
    **dict.fromkeys(("bunx", "npx", "npm exec", "pnpm exec", "yarn exec"), "-p --package"),
    **dict.fromkeys(("sudo", "doas"), "-u -g -h -p -C -D -R -T -U --user --group --chdir"),
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "sdd serve": "",
    "stdbuf": "-i -o -e",
    "time": "-f -o --format --output",
    "timeout": "-s -k --signal --kill-after",
    "uv run": "-p --python --with --extra --group --project --directory --package --env-file",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
_TAKES_AN_OPERAND_FIRST = {"timeout", "flock"}


def program(words: Words) -> str:
    """The program's name without its folder or version: `/usr/bin/pip3.12` is `pip`."""
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].rpartition("/")[2])


def past_options(arguments: Words, with_value: str = "") -> Words:
    index, takes_value = 0, with_value.split()
    while index < len(arguments) and arguments[index].startswith(("-", "+")):
        index += 2 if arguments[index] in takes_value else 1
    return arguments[index:]


def has_option(arguments: Words, options: str) -> bool:
    """Whether one of `options` is given: alone, with `=value`, or in a cluster such as `-pi`."""
    given = set()
    for argument in takewhile(lambda word: word != "--", arguments):
        given.add(argument.partition("=")[0])
        if cluster := re.match(r"-(\w+)", argument):
            given |= {f"-{letter}" for letter in cluster[1]}
    return not given.isdisjoint(options.split())


def git_subcommand(words: Words) -> Words:
    return past_options(words[1:], _GIT_VALUE_OPTIONS)


def reads_script_from_stdin(words: Words) -> bool:
    return program(words) in _SHELLS and not _shell_operands(words)


def _shell_operands(words: Words) -> Words:
    # `-euo pipefail` ends in the one option that takes a value.
    options = tuple(re.sub(r"^[-+]\w*[oO]$", "-o", word) for word in words[1:])
    return past_options(options, "-o --rcfile --init-file")


def delegated(words: Words) -> Iterator[Words | str]:
    """The commands that `words` starts: as words, or as a script for a shell."""
    name, arguments = program(words), words[1:]
    if name in _SHELLS:
        yield from _shell_operands(words)[: has_option(arguments, "-c")]
    elif name == "eval":
        yield " ".join(arguments)
    elif name == "trap":
        yield from past_options(arguments)[:1]
    elif name == "su":
        yield from _values(arguments, "-c --command")
    elif name == "python" and (module := past_options(arguments, "-W -X")):
        if "-m" in arguments[: -len(module)]:
            yield module
    elif name == "find":
        for index, argument in enumerate(arguments):
            if argument in ("-exec", "-execdir", "-ok", "-okdir"):
                yield tuple(takewhile(lambda word: word not in (";", "+"), arguments[index + 1 :]))
    elif name == "git":
        yield from _run_by_git(words)
    elif name in _WRAPPERS:
        yield from _wrapped(name, arguments)
    elif arguments and (pair := f"{name} {arguments[0]}") in _WRAPPERS:
        yield from _wrapped(pair, arguments[1:])


def _wrapped(wrapper: str, arguments: Words) -> Iterator[Words | str]:
    rest = past_options(arguments, _WRAPPERS[wrapper])
    own_options = arguments[: len(arguments) - len(rest)]
    rest = rest[wrapper in _TAKES_AN_OPERAND_FIRST :]
    if wrapper == "command" and has_option(own_options, "-v -V"):
        return
    if wrapper == "watch" or has_option(own_options, "-S") or rest[:1] == ("-c",):
        yield " ".join(past_options(rest))
    yield tuple(dropwhile(_ASSIGNMENT.match, rest))


def _run_by_git(words: Words) -> Iterator[Words | str]:
    for setting in _values(words, "-c"):
        if alias := re.fullmatch(r"alias\.[^=]+=(!?)(.*)", setting, re.DOTALL):
            yield alias[2] if alias[1] else f"git {alias[2]}"
    match git_subcommand(words):
        case ("submodule", *rest) if "foreach" in rest:
            yield " ".join(past_options(tuple(rest[rest.index("foreach") + 1 :])))
        case ("bisect", "run", *rest):
            yield tuple(rest)
        case ("rebase", *rest):
            yield from _values(tuple(rest), "-x --exec")


def _values(arguments: Words, options: str) -> Iterator[str]:
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        option, equals, value = argument.partition("=")
        if option in options.split():
            yield value if equals else following
