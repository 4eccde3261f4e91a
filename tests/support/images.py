from io import BytesIO

from PIL import Image


def png(width=2, height=2):
    Image.new("RGB", (width, height), "white").save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()
