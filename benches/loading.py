"""Measures ingestion over HTTP: large posts, `nitrox ingest`, and many clients' single events.

Usage: scripts/python python benches/loading.py NITROX [MEGABYTES [SECONDS]]
"""

import random
import resource
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from statistics import median, quantiles

import messages
from api import SETTLE_SECONDS, Api, serving
from clickhouse import DATABASE, ClickHouse, migrated_clickhouse
from messages.outcomes import outcome
from messages.world import Doc, hex_id, iso
from processes import BenchmarkError, Contender
from yardstick import SAMPLE_MESSAGES, json_loads_rate

STORAGE, TABLE = "page_views", "page_views_local"
# The yardstick for outcomes, on the machine for which the targets are set.
BASELINE_YARDSTICK = 364_000
MESSAGES_IN_A_POST = 8000
CLIENTS = 200


def page_view(rng: random.Random, _index: int, when: float) -> Doc:
    """About 1 kB, of which the storage keeps two thirds."""
    return {
        "site_id": rng.randrange(1, 50),
        "ts": iso(when),
        "request": {
            "path": f"/products/{rng.randrange(500)}/reviews",
            "method": "GET",
            "headers": {
                "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox",
                "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
                "Accept-Language": "pt-PT,pt;q=0.8,en;q=0.5",
            },
        },
        "geo": {"country": rng.choice(["PT", "DE", "US"]), "lat": rng.uniform(-90, 90)},
        "visitor": hex_id(rng),
        "duration_ms": rng.randrange(5000),
        "referrer": f"https://example.org/search?q={rng.getrandbits(128):032x}",
        "tags": {f"experiment_{n}": f"variant-{rng.getrandbits(16):04x}" for n in range(18)},
    }


def check_rows(clickhouse: ClickHouse, expected: int) -> None:
    if (rows := clickhouse.count_rows(TABLE)) != expected:
        raise BenchmarkError(f"{rows} rows are stored, and {expected} were acknowledged")
    clickhouse.execute(f"TRUNCATE TABLE {DATABASE}.{TABLE} SYNC")


def clocks(api: Api) -> tuple[float, float]:
    """The CPU time of the server and of the commands that have ended, and the time."""
    time.sleep(SETTLE_SECONDS)
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return api.process.cpu_seconds() + commands.ru_utime + commands.ru_stime, time.perf_counter()


def report(
    name: str, size: int, start: Sequence[float], end: Sequence[float], scale: float
) -> None:
    per_cpu, per_second = (size / 1e6 / (b - a) for a, b in zip(start, end, strict=True))
    print(
        f"{name}: {per_cpu:.0f} MB per CPU second of Nitrox, {per_cpu * scale:.0f} on the "
        f"baseline's scale; {per_second:.0f} MB a second",
        flush=True,
    )


def post_bodies(api: Api, body: bytes, count: int) -> None:
    with closing(HTTPConnection("127.0.0.1", api.port, timeout=60)) as connection:
        for _ in range(count):
            connection.request("POST", f"/ingest/{STORAGE}", body)
            response = connection.getresponse()
            if (answer := response.read()) and response.status != 200:
                raise BenchmarkError(f"a post got {response.status}: {answer.decode()}")


def post_singly(api: Api, events: Sequence[bytes], seconds: float) -> list[float]:
    """Each client posts an event once its last is answered. Returns every post's latency."""
    head = b"POST /ingest/%s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"
    requests = [head % (STORAGE.encode(), len(event)) + event for event in events]
    latencies: list[float] = []
    with ExitStack() as stack:
        poller, clients = stack.enter_context(select.epoll()), {}
        for _ in range(CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", api.port)))
            clients[client.fileno()] = client
            poller.register(client, select.EPOLLIN)
        deadline, sent = time.perf_counter() + seconds, {}
        for number, client in clients.items():
            sent[number] = time.perf_counter()
            client.sendall(requests[number])
        while sent:
            if not (ready := poller.poll(60)):
                raise api.process.error("left posts unanswered")
            for number, _ in ready:
                answer = clients[number].recv(4096)
                if not answer.startswith(b"HTTP/1.1 200") or not answer.endswith(b"}"):
                    raise api.process.error(f"answered a post with {answer!r}")
                now = time.perf_counter()
                latencies.append(now - sent.pop(number))
                if now < deadline:
                    sent[number] = now
                    clients[number].sendall(requests[len(latencies) % len(requests)])
    return latencies


def measure_clients(
    api: Api, clickhouse: ClickHouse, events: Sequence[bytes], seconds: float
) -> None:
    def count(event: str) -> int:
        sql = f"SELECT sum(value) FROM system.events WHERE event = '{event}'"
        return int(clickhouse.execute(sql))

    inserts, start = count("InsertQuery"), clocks(api)
    latencies = post_singly(api, events, seconds)
    cpu, wall = (b - a for a, b in zip(start, clocks(api), strict=True))
    inserts = count("InsertQuery") - inserts
    parts = f"SELECT count() FROM system.parts WHERE active AND table = '{TABLE}'"
    print(
        f"{CLIENTS} clients, one event a post: {len(latencies) / wall:,.0f} stored a second, "
        f"{cpu / len(latencies) * 1e6:.0f} µs of Nitrox's CPU each\n"
        f"  latency: median {median(latencies) * 1e3:.0f} ms, "
        f"99th percentile {quantiles(latencies, n=100)[-1] * 1e3:.0f} ms\n"
        f"  {inserts / wall:.0f} inserts a second, {count('DelayedInserts')} delayed for too many "
        f"parts, {int(clickhouse.execute(parts))} parts at the end"
    )
    check_rows(clickhouse, len(latencies))


def main(nitrox: str, megabytes: float = 500, seconds: float = 20) -> None:
    yardstick = json_loads_rate(messages.generate("outcomes", outcome, SAMPLE_MESSAGES, 0))
    scale = BASELINE_YARDSTICK / yardstick
    events = list(messages.generate(STORAGE, page_view, MESSAGES_IN_A_POST, 0))
    body = b"".join(event + b"\n" for event in events)
    posts = max(1, round(megabytes * 1e6 / len(body)))
    size, rows = posts * len(body), posts * len(events)
    print(f"{rows:,} messages of {size / rows:,.0f} bytes. Yardstick: {yardstick:,.0f}", flush=True)
    with (
        migrated_clickhouse(nitrox) as clickhouse,
        serving(Contender("Nitrox", [nitrox, "api", "--http-ingest"]), clickhouse) as api,
        tempfile.NamedTemporaryFile(suffix=".jsonl") as file,
    ):
        # First, while no merge of large parts runs beside it.
        measure_clients(api, clickhouse, events, seconds)

        start = clocks(api)
        post_bodies(api, body, posts)
        report(f"Posts of {len(body) / 1e6:.0f} MB", size, start, clocks(api), scale)
        check_rows(clickhouse, rows)

        file.writelines([body] * posts)
        file.flush()
        start = clocks(api)
        command = [nitrox, "ingest", STORAGE, file.name, "--url", f"http://127.0.0.1:{api.port}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        report("`nitrox ingest` and its server", size, start, clocks(api), scale)
        check_rows(clickhouse, rows)


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
