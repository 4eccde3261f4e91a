import click

from sdd.integrations.mcp import mcp


@click.command("mcp")
@click.option("--cwd", metavar="FOLDER", help="The project's folder.  [default: this one]")
def command(cwd: str | None) -> None:
    """Serve sdd's commands to a chat, as an MCP server on stdin and stdout.

    The chat's program starts this. Merging, publishing and discarding ask the user first.
    """
    mcp(cwd=cwd)
