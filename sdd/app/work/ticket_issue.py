"""A GitHub issue as a ticket."""

import re
from dataclasses import dataclass
from pathlib import Path

from sdd.app.inputs import require_text
from sdd.effects.forges.cli import Cli, ForgeFailed

_URL = re.compile(
    r"https?://(?P<host>[\w.:-]+)/(?P<repository>[\w.-]+/[\w.-]+)/issues/(?P<number>\d+)"
)
_SHORT = re.compile(r"(?:(?P<repository>\w[\w.-]*/[\w.-]+)#|#?)(?P<number>\d{1,12})")
_EDITOR = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { editor { login } } }
}"""


@dataclass(frozen=True)
class GitHubIssue:
    gh: Cli
    url: str
    text: str
    """Its title and body. Comments are left out, since anyone may write one."""
    author: str

    @property
    def name(self) -> str:
        place = _URL.match(self.url)
        return f"{place['repository']}#{place['number']}" if place else self.url

    def is_users_own(self) -> bool:
        """Whether the user wrote it and nobody else edited it last. In doubt it is not."""
        if not (place := _URL.match(self.url)):
            return False
        host, (owner, name) = ("--hostname", place["host"]), place["repository"].split("/")
        asked = ("-f", f"owner={owner}", "-f", f"name={name}", "-F", f"number={place['number']}")
        try:
            users = self.gh.objects("api", "user", *host, select=".login")
            editors = self.gh.objects(
                *("api", "graphql", *host, "-f", f"query={_EDITOR}", *asked),
                select=".data.repository.issue.editor.login // empty",
            )
        except ForgeFailed:
            return False
        return users == [self.author] and editors in ([], users)


def names_an_issue(argument: str) -> bool:
    return bool(_URL.match(argument) or _SHORT.fullmatch(argument))


def fetch_issue(reference: str, root: Path) -> GitHubIssue:
    gh = Cli("gh", root).require("a GitHub issue", "save the issue's text in a file")
    which = [reference]
    if short := _SHORT.fullmatch(reference):
        which = [short["number"], *(["--repo", short["repository"]] if short["repository"] else [])]
    [found] = gh.objects("issue", "view", *which, "--json", "title,body,author,url")
    text = require_text(f"# {found['title']}\n\n{found['body'] or ''}", "issue")
    return GitHubIssue(gh, found["url"], text, (found["author"] or {}).get("login", ""))
