"""sdd's tools, with calls and results in the Messages API's blocks."""

import base64
from typing import Any

from anthropic.types.beta import BetaToolResultBlockParam, BetaToolUseBlock

from sdd.backends.direct.tools import Media, Toolbox


class Tools(Toolbox):
    async def run(self, call: BetaToolUseBlock) -> BetaToolResultBlockParam:
        result = await self.call(call.name, call.input)
        block: BetaToolResultBlockParam = {"type": "tool_result", "tool_use_id": call.id}
        block["content"] = [_media_block(result.media)] if result.media else result.text
        if result.is_error:
            block["is_error"] = True
        return block


def _media_block(media: Media) -> Any:
    data = base64.b64encode(media.data).decode()
    return {
        "type": "image" if media.type.startswith("image/") else "document",
        "source": {"type": "base64", "media_type": media.type, "data": data},
    }
