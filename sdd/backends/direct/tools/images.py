"""Makes an image small enough for every model's API."""

import base64
from io import BytesIO
from typing import IO

from PIL import Image, ImageOps

from sdd.backends.direct.tools.results import Media, ToolFailure

_MAX_SIDE = 2000  # Anthropic's limit, once a conversation has over 20 images
_MAX_BYTES = 3_700_000  # 5 MB in base64


def image_of(file: IO[bytes], type: str, rows: tuple[int, int] | None) -> Media:
    """`rows` are the first and last rows of pixels to show. An image that fits is left as it is."""
    try:
        with Image.open(file, formats=[type.removeprefix("image/").upper()]) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ToolFailure(f"the image cannot be read: {error}") from error
    file.seek(0)
    data, (width, height) = file.read(_MAX_BYTES + 1), image.size
    if not rows and max(image.size) <= _MAX_SIDE and len(data) <= _MAX_BYTES:
        return Media(type, base64.b64encode(data).decode())

    first, last = rows or (1, height)
    first, last = max(first, 1), height if last < 1 else min(last, height)
    if first > last:
        raise ToolFailure(f"view_range must be within the image's {height} rows of pixels")
    image = image.crop((0, first - 1, width, last))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    type, data = "image/png", _encoded(image, "PNG")
    if len(data) > _MAX_BYTES:
        type, data = "image/jpeg", _encoded(image.convert("RGB"), "JPEG")
    caption = (
        f"Rows {first} to {last} of {width} by {height} pixels, shown at {image.width} by "
        f"{image.height}. For detail, read at most {_MAX_SIDE} rows with view_range."
    )
    return Media(type, base64.b64encode(data).decode(), caption)


def _encoded(image: Image.Image, format: str) -> bytes:
    image.save(buffer := BytesIO(), format)
    return buffer.getvalue()
