import click

from sdd.domain.errors import UsageError
from sdd.system import browser
from sdd.system.extras import require_extra


@click.command("browser")
@click.argument("file", default="-", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
def command(file: str) -> None:
    """Run a Playwright script (Python, sync API) from FILE or stdin, in headless Chromium.

    The script has `page`, `expect`, and `evidence`, the folder for screenshots. Under `sdd serve
    --`, a path such as "/login" goes to the last service. Exits 1 if the script raises.
    """
    require_extra("browser")
    if not (chromium := browser.find_chromium()):
        raise UsageError("this needs Chromium or Chrome on the PATH, or `playwright install`")
    raise click.exceptions.Exit(browser.run_file(chromium, file))
