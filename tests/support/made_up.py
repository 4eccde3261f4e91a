"""Made-up secrets. They are built at run time, so that no scanner finds one in this repository."""

import random
import string
import zlib

_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def password(seed, size=18):
    return "7" + "".join(random.Random(seed).choices(_BASE62, k=size - 1))


def token(seed):
    """Has the shape of GitHub's, with its checksum."""
    body = password(seed, 30)
    number = zlib.crc32(body.encode())
    checksum = "".join(_BASE62[number // 62**place % 62] for place in reversed(range(6)))
    return "gh" + f"p_{body}{checksum}"


def private_key(seed):
    lines = [password(f"{seed}-{number}", 64) for number in range(6)]
    edge = "-----{} RSA PRIVATE " + "KEY-----"
    return "\n".join((edge.format("BEGIN"), *lines, edge.format("END")))
