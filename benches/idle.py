"""Measures memory while every role runs and nothing arrives. ClickHouse and Kafka are not counted.

Nitrox has every role in one `serve`. The peer has a process for each, too many to start here, so
its total is estimated: its API, one idle consumer, and that consumer's private memory once more
for each other service. Both APIs have answered every query before they are measured.
"""

import shutil
import tempfile
from collections import deque

import report
from api import Api, serving
from clickhouse import ClickHouse
from figures import NITROX, PEER, IdleMemory, PeerMemory
from ingestion import consuming, new_group
from kafka import Kafka
from options import Options
from processes import Contender, Process, running

# Those of Snuba in self-hosted Sentry, the API among them.
PEER_SERVICES = 21
STEADY_SECONDS = 6
STEADY_RATIO = 1.01


def settled_memory(process: Process, kafka: Kafka) -> int:
    """Wait until groups are joined, and neither they nor the memory have changed for a while."""
    readings: deque[tuple[frozenset[str], int]] = deque(maxlen=STEADY_SECONDS + 1)

    def is_steady() -> bool:
        readings.append((kafka.settled_groups(), process.memory_bytes()))
        groups, sizes = zip(*readings, strict=True)
        has_joined = len(readings) == readings.maxlen and all(groups) and len(set(groups)) == 1
        return has_joined and max(sizes) < min(sizes) * STEADY_RATIO

    process.wait_until("join its groups and settle", is_steady, interval=1)
    return readings[-1][1]


def measure_peer(api: Api, options: Options, kafka: Kafka, clickhouse: ClickHouse) -> PeerMemory:
    kind, group = options.kinds[0], new_group()
    with consuming(
        options.consumers[PEER], kind.storage, kind.topic, group, clickhouse
    ) as consumer:
        consumer.wait_until("join its group", lambda: kafka.has_members(group))
        return PeerMemory(
            consumer_bytes=settled_memory(consumer, kafka),
            consumer_private_bytes=consumer.private_memory_bytes(),
            api_bytes=api.process.memory_bytes(),
            other_services=PEER_SERVICES - 2,
        )


def measure_idle_memory(
    peer_api: Api | None, options: Options, kafka: Kafka, clickhouse: ClickHouse
) -> IdleMemory:
    report.progress("Waiting for idle memory to settle")
    command = [options.nitrox, "bootstrap", "--force", "--no-migrate"]
    with running("nitrox bootstrap", command, clickhouse.env) as bootstrap:
        bootstrap.wait_for_success()

    with tempfile.TemporaryDirectory(prefix="nitrox-bench.") as folder:
        # The embedded ClickHouse runs the same binary, and would bear a share of its pages.
        copy = shutil.copy(shutil.which(options.nitrox) or options.nitrox, folder)
        with serving(Contender(NITROX, [copy, "serve"]), clickhouse) as api:
            api.process.wait_until("answer /ready", lambda: api.is_ready("/ready"))
            fresh = settled_memory(api.process, kafka)
            for query in options.queries:
                api.answer(query)
            used, groups = settled_memory(api.process, kafka), len(kafka.settled_groups())

    peer = None
    if peer_api and PEER in options.consumers:
        peer = measure_peer(peer_api, options, kafka, clickhouse)
    return IdleMemory(groups, fresh, used, peer, options.stated_peer_bytes)
