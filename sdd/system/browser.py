"""`sdd browser`: runs a Playwright script with a page open.

It is also a script, `browser.py LIBRARIES CHROMIUM [FILE]`, which is how a run's copies have it.
The project's own Python need not have Playwright, and this imports nothing of sdd's.
"""

import linecache
import os
import shutil
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

LACKS_PROGRAM = 127
USAGE = """Usage: sdd browser [FILE]

Runs a Playwright script (Python, sync API) from FILE or stdin, with `page`, `expect` and `evidence`
defined. A path such as "/login" goes to the last service of `sdd serve`."""
_PROGRAMS = (
    *("chromium", "google-chrome", "google-chrome-stable", "chromium-browser"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_CACHE = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
_TIMEOUT_MS, _LOADING_MS = 10_000, 60_000  # a development server compiles at the first request
_LAST_PAGE = "last-page.png"


def find_chromium() -> str | None:
    """Playwright's own comes first, as Ubuntu's is a snap, which cannot start in a sandbox."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or _CACHE, "ms-playwright").expanduser()
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or cache)
    own = sorted(downloads.glob("chromium_headless_shell-*/*/*headless?shell"), reverse=True)
    return next(filter(None, map(shutil.which, (*map(str, own), *_PROGRAMS))), None)


def run_file(chromium: str, file: str) -> int:
    """Returns the exit code."""
    source = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    if not source.strip():  # or a probe that lost its here-document would pass
        print("sdd: the script is empty", file=sys.stderr)
        return 2
    if b"sync_playwright(" in source:
        print("sdd: Playwright is running already; use `page`, which is open", file=sys.stderr)
        return 2
    return _run_script(chromium, source.decode("utf-8-sig", "replace"))


def _run_script(chromium: str, source: str) -> int:
    from playwright.sync_api import Error, expect, sync_playwright

    evidence = Path(os.environ.get("SDD_EVIDENCE") or tempfile.gettempdir())
    evidence.mkdir(parents=True, exist_ok=True)
    before = _images_in(evidence)
    expect.set_options(timeout=_TIMEOUT_MS)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=chromium)
        except Error as error:
            print(f"sdd: {chromium} does not start: {error}", file=sys.stderr)
            return LACKS_PROGRAM
        page = browser.new_context(base_url=os.environ.get("SDD_URL")).new_page()
        page.context.set_default_timeout(_TIMEOUT_MS)
        page.context.set_default_navigation_timeout(_LOADING_MS)
        page.on("pageerror", lambda error: print(f"error in the page: {error}", file=sys.stderr))
        passed = _passes(source, {"page": page, "expect": expect, "evidence": evidence})
        if "SDD_EVIDENCE" in os.environ and not (passed and _images_in(evidence) != before):
            with suppress(Error):  # the script may have closed the page
                page.screenshot(path=evidence / _LAST_PAGE)
    return 0 if passed else 1


def _images_in(folder: Path) -> dict[Path, int]:
    return {file: file.lstat().st_mtime_ns for file in folder.glob("*.png")}


def _passes(source: str, names: dict[str, object]) -> bool:
    name = "<script>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    try:
        exec(compile(source, name, "exec"), {"__name__": "__main__", **names})
    except Exception as error:
        # Playwright's own frames would bury the line that failed.
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == name]
        lines = (*traceback.format_list(frames), *traceback.format_exception_only(error))
        print("".join(lines), end="", file=sys.stderr)
        return False
    return True


def main(libraries: str, chromium: str, file: str = "-", *rest: str) -> int:
    if rest or not (file == "-" or Path(file).is_file()):
        print(USAGE)
        return 0 if file in ("-h", "--help") else 2
    if not (libraries and chromium):
        print("sdd: this needs sdd's [browser] extra, and Chromium", file=sys.stderr)
        return LACKS_PROGRAM
    sys.path.append(libraries)
    return run_file(chromium, file)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
