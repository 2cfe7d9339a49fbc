"""What all kinds of message share.

Whatever the seed, the world is the same: organization 1 and projects 1 to 8, of which the low
numbers get most of the traffic. The queries rely on that.
"""

import hashlib
import random
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar

T = TypeVar("T")
Doc = dict[str, Any]

PLATFORMS = ["python", "javascript", "java", "node", "cocoa", "python", "javascript", "php"]


@cache
def zipf(size: int) -> list[float]:
    return list(accumulate(1 / (rank + 1) ** 1.1 for rank in range(size)))


def skewed(rng: random.Random, items: Sequence[T]) -> T:
    return rng.choices(items, cum_weights=zipf(len(items)))[0]


def hex_id(rng: random.Random, digits: int = 32) -> str:
    return f"{rng.getrandbits(digits * 4):0{digits}x}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def iso(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def pick_project(rng: random.Random) -> int:
    return skewed(rng, range(1, len(PLATFORMS) + 1))
