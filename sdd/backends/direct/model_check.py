"""Finds a model that is not served before the run starts, and so before another role has spent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sdd.backends.base import Activity, BackendFailure, Event, Request
from sdd.backends.blocking import run_blocking
from sdd.backends.direct.caller import Caller, Refusals
from sdd.backends.direct.conversation import Conversation, Prompt
from sdd.backends.direct.model import Connect
from sdd.backends.model_lists import ModelList
from sdd.domain.errors import UsageError
from sdd.system import clock
from sdd.system.rights import JUDGE

_SECONDS = 10
_MAX_SHOWN = 12


def require_listed(lists: Mapping[str, ModelList], connect: Connect) -> bool:
    """Raises UsageError for a refused key or model. Returns whether the lists settle them all."""
    names = {source: source.names() for source in set(lists.values())}
    unlisted = [model for model, source in lists.items() if model not in (names[source] or ())]
    for model in unlisted:
        if (listed := names[lists[model]]) is not None:
            run_blocking(_try(connect, model, listed))
    # A list that anyone may read, as OpenRouter's, says nothing of the key.
    return bool(lists) and not unlisted and all(source.needs_key() for source in names)


async def _try(connect: Connect, name: str, listed: Sequence[str]) -> None:
    """Lists leave out aliases, so a call decides. It ends as soon as the model starts to reply."""
    request = Request("model-check", "sonnet", name, "Hi", {}, JUDGE, Path(), effort="low")
    conversation = Conversation("Be brief.", [], [Prompt(request.prompt)])
    try:
        with suppress(_Replying, BackendFailure, TimeoutError):
            async with connect(request, _hang_up) as model, clock.timeout(_SECONDS):
                await Caller(model, name, Refusals(), _hang_up).ask(conversation)
    except UsageError as error:
        if not 0 < len(listed) <= _MAX_SHOWN:
            raise
        raise UsageError(f"{error}. It lists: {', '.join(listed)}") from error


def _hang_up(event: Event) -> None:
    if isinstance(event, Activity):
        raise _Replying


class _Replying(Exception):
    """The server took the key and the model."""
