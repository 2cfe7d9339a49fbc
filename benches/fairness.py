"""Measures one tenant's small queries and /health, on a quiet server and during another's flood.

Usage: scripts/python python benches/fairness.py NITROX [SECONDS]
"""

import json
import math
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from api import Api, serving
from clickhouse import DATABASE, ClickHouse, migrated_clickhouse
from processes import BenchmarkError, Contender

HEAVY_SITE, SMALL_SITE = 1, 2
ROWS = {HEAVY_SITE: 2_000_000, SMALL_SITE: 2000}
FLOOD_CLIENTS = 32
PAUSE_SECONDS = 0.005
WARM_UP_RUNS = 20
DAY = "timestamp >= toDateTime('2024-01-02') AND timestamp < toDateTime('2024-01-03')"
HEAVY = "SELECT uniqExact(visitor), quantile(0.99)(duration_ms) BY path"
SMALL = "SELECT max(duration_ms) BY country"
# So many that nothing ever waits or is throttled.
NO_QUEUE = "limits: { clickhouse_cores: 1000, running_queries: 1000 }"


def load(clickhouse: ClickHouse) -> None:
    for site, rows in ROWS.items():
        clickhouse.execute(
            f"INSERT INTO {DATABASE}.page_views_local"
            " (site_id, timestamp, path, country, visitor, duration_ms)"
            f" SELECT {site}, toDateTime('2024-01-02') + number % 86400,"
            " concat('/', toString(number % 100)), toString(number % 7),"
            f" reinterpretAsUUID(sipHash128(number)), number % 997 FROM numbers({rows})"
        )
    clickhouse.merge_fully()


class Client:
    """Of one site, on a kept-alive connection."""

    def __init__(self, api: Api, site: int, select: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", api.port, timeout=120)
        self.connection.connect()
        self.socket = self.connection.sock
        query = f"MATCH (page_views) {select} WHERE site_id = {site} AND {DAY}"
        self._body = json.dumps({"query": query}).encode()

    def send(self, path: str) -> int:
        if path == "/health":
            self.connection.request("GET", path)
        else:
            self.connection.request("POST", path, self._body)
        response = self.connection.getresponse()
        response.read()
        return response.status

    def seconds(self, path: str) -> float:
        sent = time.perf_counter()
        if (status := self.send(path)) != 200:
            raise BenchmarkError(f"{path} answered {status}")
        return time.perf_counter() - sent

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


@contextmanager
def flood(api: Api) -> Iterator[Counter[int]]:
    """Yields how many heavy queries have had each status."""
    statuses: Counter[int] = Counter()
    clients = [Client(api, HEAVY_SITE, HEAVY) for _ in range(FLOOD_CLIENTS)]

    def repeat(client: Client) -> None:
        with suppress(OSError, HTTPException):
            while True:
                statuses[client.send("/web/snql")] += 1

    threads = [threading.Thread(target=repeat, args=[client]) for client in clients]
    for thread in threads:
        thread.start()
    try:
        time.sleep(1)
        yield statuses
    finally:
        for client, thread in zip(clients, threads, strict=True):
            client.close()
            thread.join()


def milliseconds(samples: Sequence[float], quantile: float) -> float:
    return 1000 * sorted(samples)[math.ceil(quantile * len(samples)) - 1]


def probe(name: str, api: Api, seconds: float, quiet: float | None) -> float:
    """Prints a row, and returns the small queries' p99."""
    queries, health = [], []
    with closing(Client(api, SMALL_SITE, SMALL)) as client:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            queries.append(client.seconds("/web/snql"))
            health.append(client.seconds("/health"))
            time.sleep(PAUSE_SECONDS)
    p99 = milliseconds(queries, 0.99)
    print(
        f"{name:<34}{len(queries):>8}{milliseconds(queries, 0.5):>9.1f}{p99:>9.1f}"
        f"{p99 / (quiet or p99):>9.1f}{milliseconds(health, 0.99):>12.1f}",
        end="",
    )
    return p99


def under_flood(name: str, api: Api, seconds: float, quiet: float) -> None:
    with flood(api) as statuses:
        probe(name, api, seconds, quiet)
        print(f"   {dict(statuses)}", flush=True)


def main(nitrox: str, seconds: float) -> None:
    default = Contender("Nitrox", [nitrox, "api"])
    with migrated_clickhouse(nitrox) as clickhouse, tempfile.NamedTemporaryFile("w") as config:
        load(clickhouse)
        with serving(default, clickhouse) as api:
            with closing(Client(api, HEAVY_SITE, HEAVY)) as client:
                alone = min(client.seconds("/web/snql") for _ in range(2))
            print(f"{FLOOD_CLIENTS} clients repeat a query that takes {alone:.2f} s alone.\n")
            with closing(Client(api, SMALL_SITE, SMALL)) as client:
                for _ in range(WARM_UP_RUNS):
                    client.seconds("/web/snql")
            print(f"{'':<34} queries   p50 ms   p99 ms  x quiet  health p99   flood's answers")
            quiet = probe("Quiet", api, seconds, None)
            print(flush=True)
            under_flood("Flood", api, seconds, quiet)
        with serving(default, clickhouse) as api:
            under_flood("Flood that had the server first", api, seconds, quiet)
        print(NO_QUEUE, file=config, flush=True)
        with serving(
            Contender("Nitrox", [nitrox, "api", "--config", config.name]), clickhouse
        ) as api:
            under_flood("Flood, with no queue", api, seconds / 2, quiet)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 15)
