import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for SHELL.

    \b
    bash:  eval "$(sdd completion bash)"   in ~/.bashrc
    zsh:   eval "$(sdd completion zsh)"    in ~/.zshrc
    fish:  sdd completion fish > ~/.config/fish/completions/sdd.fish
    """
    completion = get_completion_class(shell)
    assert completion, "click knows all three shells"
    click.echo(completion(context.find_root().command, {}, "sdd", "_SDD_COMPLETE").source())
