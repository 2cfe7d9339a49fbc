"""Everything that one run finds, in the shape of its JSON file."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from api import Cost, mean_cost
from clickhouse import ClickHouse
from ingestion import Drain, median_drain

# The sides. The limit is the proxy that only forwards, or the consumer that only reads.
NITROX, PEER, LIMIT = "Nitrox", "peer", "limit"
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Method:
    seed: int
    # Of the rows that queries read, and of the backlogs that are timed.
    size: str
    ingestion_size: str
    rounds: int
    runs_a_round: int
    clients: int
    repeats: int
    peer_repeats: int


@dataclass(frozen=True)
class QueryResult:
    name: str
    # By side: the median of the rounds, and each round.
    costs: dict[str, Cost]
    rounds: dict[str, list[Cost]]


@dataclass(frozen=True)
class Throughput:
    queries_a_second: float
    # The part of all cores' time that the API, ClickHouse and the clients took.
    busy_share: float
    client_cpu_seconds: float


@dataclass(frozen=True)
class IngestionResult:
    kind: str
    messages: int
    message_bytes: float
    yardstick: float
    # By side.
    drains: dict[str, list[Drain]]

    def median(self, side: str) -> Drain:
        return median_drain(self.drains[side])


@dataclass(frozen=True)
class PeerMemory:
    api_bytes: int
    consumer_bytes: int
    consumer_private_bytes: int
    other_services: int

    @property
    def estimate_bytes(self) -> int:
        others = self.other_services * self.consumer_private_bytes
        return self.api_bytes + self.consumer_bytes + others


@dataclass(frozen=True)
class IdleMemory:
    groups: int
    # Before any query, and after each has been answered once.
    fresh_bytes: int
    nitrox_bytes: int
    peer: PeerMemory | None
    stated_peer_bytes: int | None


@dataclass(frozen=True)
class Verdict:
    """A goal, and how far the run came. What was not measured is None."""

    measure: str
    unit: str
    goal: int | None
    at_least: int
    nitrox: float | None
    peer: float | None
    # How many times better than the peer Nitrox is, and the limit is.
    ratio: float | None
    limit: float | None
    outcome: str


@dataclass
class Figures:
    setting: str
    method: Method
    # By query.
    rows: dict[str, int] = field(default_factory=dict)
    differences: dict[str, list[str]] = field(default_factory=dict)
    queries: list[QueryResult] = field(default_factory=list)
    # By side. The peer's may be several, each named `peer` and its flags.
    saturation: dict[str, Throughput] = field(default_factory=dict)
    ingestion: list[IngestionResult] = field(default_factory=list)
    memory: IdleMemory | None = None
    launch_seconds: dict[str, list[float]] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)

    def mean_costs(self) -> dict[str, Cost]:
        """By side, the geometric mean over the queries."""
        sides = self.queries[0].costs if self.queries else {}
        return {side: mean_cost([each.costs[side] for each in self.queries]) for side in sides}

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")


def describe_setting(clickhouse: ClickHouse) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    version = clickhouse.execute("SELECT version()").strip()
    return f"{CORES} cores of {model[1] if model else platform.machine()}, ClickHouse {version}"
