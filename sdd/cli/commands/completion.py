import click
from click.shell_completion import get_completion_class

from sdd.cli.main import cli
from sdd.domain.errors import UsageError


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print the completion script for SHELL.

    \b
    bash:  eval "$(sdd completion bash)"   in ~/.bashrc
    zsh:   eval "$(sdd completion zsh)"    in ~/.zshrc
    fish:  sdd completion fish > ~/.config/fish/completions/sdd.fish
    """
    click.echo(completion(shell))


def completion(shell: str) -> str:
    """The completion script for bash, zsh or fish."""
    if not (script := get_completion_class(shell)):
        raise UsageError(f"there is no completion for {shell!r}; choose bash, zsh or fish")
    return script(cli, {}, "sdd", "_SDD_COMPLETE").source()
