"""Chat completions, with all the output that a server charges for."""

from collections.abc import AsyncIterator

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _ChatStream


class _ChatStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """xAI and Gemini leave reasoning out of `completion_tokens`, but not out of the total.

        The library's own setting for this skips usage that has details, as xAI's does.
        """
        async for chunk in super().validate_chunks():
            if (usage := chunk.usage) and usage.total_tokens and usage.prompt_tokens:
                output = usage.total_tokens - usage.prompt_tokens
                usage.completion_tokens = max(usage.completion_tokens or 0, output)
            yield chunk
