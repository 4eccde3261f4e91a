"""Gets one reply. What the server objects to is left out, and the call is made again."""

import re
from dataclasses import dataclass

from sdd.backends.base import BackendFailure, Emit, Said
from sdd.backends.direct.conversation import Conversation
from sdd.backends.direct.model import Model, Reply, Server
from sdd.backends.direct.tools import sendable
from sdd.backends.server_errors import KINDS, ServerError
from sdd.domain.errors import UsageError

_ABOUT_MEDIA = re.compile(r"image|vision|multi-?modal|pdf|document_|\bfile|content.*type", re.I)


@dataclass
class Refusals:
    """The features that one model's server has refused. They stay out until sdd exits."""

    features: frozenset[str] = frozenset()
    has_answered: bool = False


@dataclass(frozen=True)
class Caller:
    model: Model
    model_name: str
    refusals: Refusals
    emit: Emit

    async def ask(self, conversation: Conversation) -> Reply:
        without = self.refusals.features
        while True:
            try:
                reply = await self.model.reply(conversation, without)
                break
            except ServerError as error:
                if error.cause == "filter":
                    return Reply("filtered", str(error))
                suspects = self._suspects(error, without)
                without = without.union(suspects)
                left_out = ", ".join(suspects) or _shorten(conversation, error)
                if not left_out:
                    raise _failure(error, self.model.server, self.model_name) from error
                self.emit(Said("runtime", f"The server said: {error}. Trying without {left_out}."))
        # Only now, so that a request that was bad for another reason costs no feature.
        self.refusals.features |= without
        self.refusals.has_answered = True
        if reply.text.strip():
            self.emit(Said("assistant", sendable(reply.text)))
        return reply

    def _suspects(self, error: ServerError, without: frozenset[str]) -> list[str]:
        """The next features to leave out; empty if that cannot help."""
        # A small context may still hold a shorter reply.
        is_about_length = error.cause == "context" and "max_tokens" in str(error)
        if error.status not in (400, 422) or (error.cause and not is_about_length):
            return []
        in_use = [feature for feature in self.model.features if feature.name not in without]
        named = [f.name for f in in_use if re.search(f.named_by, str(error), re.I)]
        if named or error.code or error.cause or self.refusals.has_answered:
            return named[:1]
        return [feature.name for feature in in_use if not feature.is_basic]


def _shorten(conversation: Conversation, error: ServerError) -> str | None:
    """Takes out of the conversation what the server objects to, and names it."""
    if error.cause in ("context", "size"):
        return "older tool output" if conversation.drop_old_results() else None
    if error.status in (400, 404, 415, 422, 500) and _ABOUT_MEDIA.search(f"{error.code} {error}"):
        return "images and PDFs" if conversation.drop_media() else None
    return None


def _failure(error: ServerError, server: Server, model: str) -> BackendFailure | UsageError:
    match error.cause:
        case "tools":
            return UsageError(
                f"{server.name} cannot call tools with {model} ({error}). sdd needs a model that "
                "can, and a server with tool calling turned on"
            )
        case "model":
            return UsageError(
                f"{server.name} does not serve the model {model} ({error}). Name one that it has, "
                f"with --model or for each tier under [models.{server.backend}], and check the "
                f"base URL if you set one{server.model_advice}"
            )
        case "key" if error.status == 403:
            return UsageError(
                f"{server.name} refused the credentials for {model} ({error}). If they are valid, "
                "check that the account is granted this model and that your region is served, or "
                f"choose another --model. If not: {server.key_advice}"
            )
        case "key":
            return UsageError(
                f"{server.name} refused the credentials ({error}). {server.key_advice}"
            )
    said = f"{server.name} answered {error.status}" if error.status else server.name
    if error.cause == "context":
        return BackendFailure("spoiled", f"the context of {model} is too small ({said}: {error})")
    kind = KINDS.get(error.cause, "fatal")
    return BackendFailure(kind, f"{said}: {error}", retry_after_s=error.retry_after_s)
