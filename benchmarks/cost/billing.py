"""Prices recorded requests as the Messages API does, with its prompt cache, on a made-up clock.

It shares no code with sdd's own prices, so that it charges both versions alike.
"""

import hashlib
import json
from collections import Counter

BYTES_PER_TOKEN = 4
SECONDS_PER_REPLY = 30
SECONDS_BETWEEN_DISPATCHES = 120  # the controller's checks
SMALLEST_CACHED = 1024
DOLLARS_PER_MILLION_IN = {"claude-sonnet-5-6": 2, "claude-opus-5-6": 4}
RATE = {"input": 1, "output": 5, "cache read": 0.05, "5m write": 1.25, "1h write": 2}
LIFETIME = {"5m": 300, "1h": 3600}


def tokens(value: object) -> float:
    if isinstance(value, dict):
        return sum(len(key) / BYTES_PER_TOKEN + tokens(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return sum(map(tokens, value))
    return len(str(value).encode()) / BYTES_PER_TOKEN


def prefixes(body: dict) -> list[tuple[str, float, str | None]]:
    """For each block: the hash and size of the request up to it, and a breakpoint's lifetime."""
    said = [block for message in body["messages"] for block in message["content"]]
    blocks = [dict(block) for block in (*body["tools"], *body["system"], *said)]
    if "cache_control" in body:
        blocks[-1]["cache_control"] = body["cache_control"]
    found, hash, size = [], hashlib.sha256(body["model"].encode()), 0.0
    for block in blocks:
        mark = block.pop("cache_control", None)
        hash.update(json.dumps(block, sort_keys=True).encode())
        size += tokens(block)
        is_cached = mark and size >= SMALLEST_CACHED
        found.append((hash.hexdigest(), size, mark.get("ttl", "5m") if is_cached else None))
    return found


class Bill:
    def __init__(self) -> None:
        self.dollars, self.tokens = Counter(), Counter()
        self._now, self._cache = 0, {}

    def add(self, body: dict, reply: object, role: str, starts_dispatch: bool) -> None:
        self._now += SECONDS_PER_REPLY + SECONDS_BETWEEN_DISPATCHES * starts_dispatch
        used, paid_up_to = Counter(output=tokens(reply)), 0.0
        parts = prefixes(body)
        for hash, size, _ in parts:
            last_use, lifetime = self._cache.get(hash, (0, None))
            if lifetime and self._now - last_use <= LIFETIME[lifetime]:
                used["cache read"] = paid_up_to = size
                self._cache[hash] = self._now, lifetime
        for hash, size, lifetime in parts:
            if lifetime and size > paid_up_to:
                used[f"{lifetime} write"] += size - paid_up_to
                self._cache[hash], paid_up_to = (self._now, lifetime), size
        used["input"] = parts[-1][1] - paid_up_to
        price = DOLLARS_PER_MILLION_IN[body["model"]] / 1e6
        self.dollars[role] += sum(count * RATE[kind] * price for kind, count in used.items())
        self.tokens.update({kind: round(count) for kind, count in used.items()})
