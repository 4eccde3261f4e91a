"""Tells the user that a run needs them or is over. Nothing here can fail a run or hold it up."""

import asyncio
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.text import inert, one_line
from sdd.system import processes
from sdd.system.environment import child_environment
from sdd.system.extras import require_extra
from sdd.system.os_text import to_os
from sdd.system.secrets import mask

Event: TypeAlias = Literal["accepted", "failed", "paused", "error"]
SECONDS = 20
_APPRISE_TYPES = {"accepted": "success", "paused": "warning"}


@dataclass(frozen=True)
class Message:
    event: Event
    run: str
    title: str
    body: str


def send(message: Message, config: Config, root: Path, seconds: float = SECONDS) -> list[str]:
    """Sends all notifications in parallel, within `seconds`. Returns the problems."""
    message = replace(message, title=inert(mask(message.title)), body=inert(mask(message.body)))
    deadline = time.monotonic() + seconds
    posts = [_Post(url, message) for url in config.notify]
    for post in posts:
        post.start()
    problems = (
        [_run(config.notify_command, message, root, seconds)] if config.notify_command else []
    )
    for post in posts:
        post.join(max(deadline - time.monotonic(), 0))
        problems.append(post.problem and f"the notification to {post.service} {post.problem}")
    return [problem for problem in problems if problem]


def _run(command: str, message: Message, root: Path, seconds: float) -> str:
    variables = {
        "SDD_EVENT": message.event,
        "SDD_RUN": message.run,
        "SDD_TITLE": to_os(message.title),
        "SDD_MESSAGE": to_os(message.body),
    }
    running = processes.run(
        ["/bin/sh", "-c", "--", to_os(command)],
        cwd=root,
        env=child_environment() | variables,
        stdin=f"{message.title}\n\n{message.body}\n",
        timeout=seconds,
    )
    try:
        done = asyncio.run(running)
    except (OSError, ValueError) as error:
        return f"notify_command could not start: {error}"
    if done.code is None:
        return "notify_command timed out"
    output = one_line(done.output, 300)
    return (
        f"notify_command failed with exit code {done.code}. {output}".strip() if done.code else ""
    )


class _Post(threading.Thread):
    """A daemon, so that a server which never answers cannot keep sdd alive."""

    def __init__(self, url: str, message: Message) -> None:
        super().__init__(daemon=True)
        self._url, self._message = url, message
        scheme, found, _ = url.partition("://")
        self.service = f"{scheme}://…" if found else "one address"  # the rest is a secret
        self.problem = "timed out"

    def run(self) -> None:
        try:
            self.problem = self._post()
        except UsageError as error:
            self.problem = f"was not sent: {error}"
        except Exception as error:  # a plugin's bug, whose message may quote the address
            self.problem = f"failed with {type(error).__name__}"

    def _post(self) -> str:
        require_extra("notify")
        import apprise

        service = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not service.add(self._url):
            return "was not sent: apprise does not understand the address"
        sent = service.notify(
            title=self._message.title,
            body=self._message.body,
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=apprise.NotifyType(_APPRISE_TYPES.get(self._message.event, "failure")),
        )
        return "" if sent else "was not delivered"
