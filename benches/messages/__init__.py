"""Kafka messages shaped like Sentry's. The same arguments always give the same bytes."""

import hashlib
import json
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

# Makes one message, given its position in the stream and its time in seconds since the epoch.
Maker = Callable[[random.Random, int, float], object]

# Far ahead, so that no TTL removes the rows. The queries name this day.
START = datetime(2036, 3, 3, tzinfo=UTC).timestamp()
DAY_SECONDS = 86400
SOURCES = Path(__file__).resolve().parent
CACHE = SOURCES.parent.parent / "target" / "bench-messages"


def generate(name: str, make: Maker, count: int, seed: int) -> Iterator[bytes]:
    """Yield `count` JSON documents, spread evenly over one day."""
    rng = random.Random(f"{name}/{seed}")
    for index in range(count):
        when = round(START + (index + rng.random()) * DAY_SECONDS / count, 3)
        message = make(rng, index, when)
        yield json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()


def cached(name: str, make: Maker, count: int, seed: int) -> Path:
    """Return a file of the generated messages, one a line."""
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.py")))
    path = CACHE / f"{name}-{count}-seed{seed}-{hashlib.sha256(sources).hexdigest()[:8]}.jsonl"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            file.writelines(message + b"\n" for message in generate(name, make, count, seed))
        partial.replace(path)
    return path


def read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        for line in file:
            yield line[:-1]
