"""Measures an API server while one client repeats a query on a kept-alive connection."""

import json
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from http.client import HTTPConnection, HTTPException
from statistics import geometric_mean, median
from typing import Any

from clickhouse import ClickHouse
from processes import BenchmarkError, Contender, Process, free_port, running
from workload import Query

WARM_UP_RUNS = 5
# Another process's CPU clock is exact only once its threads are off the cores.
SETTLE_SECONDS = 0.005


@dataclass(frozen=True)
class Cost:
    """Of one request: mean CPU and median latency."""

    api_cpu_seconds: float
    clickhouse_cpu_seconds: float
    latency_seconds: float


def mean_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(geometric_mean, zip(*map(astuple, costs), strict=True)))


@dataclass(frozen=True)
class Api:
    process: Process
    port: int

    def _connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def _send(self, connection: HTTPConnection, path: str, body: bytes) -> tuple[int, bytes]:
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()

    def _post(self, connection: HTTPConnection, query: Query) -> bytes:
        try:
            status, body = self._send(connection, query.path, query.body)
        except (OSError, HTTPException) as error:
            raise self.process.error(f"did not answer {query.name}: {error!r}") from error
        if status != 200:
            text = body[:1000].decode(errors="replace")
            raise self.process.error(f"answered {query.name} with {status}: {text}")
        return body

    def is_ready(self) -> bool:
        try:
            with self._connect() as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False

    def lacks(self, path: str, body: bytes, error_types: Container[str]) -> bool:
        """Whether the request gets a 404 of one of these types."""
        try:
            with self._connect() as connection:
                status, answer = self._send(connection, path, body)
        except (OSError, HTTPException) as error:
            raise self.process.error(f"did not answer at {path}: {error!r}") from error
        return status == 404 and json.loads(answer)["error"]["type"] in error_types

    def answer(self, query: Query) -> Any:
        with self._connect() as connection:
            return json.loads(self._post(connection, query))

    def measure(self, query: Query, runs: int, clickhouse: ClickHouse) -> Cost:
        def read_clocks() -> tuple[float, float]:
            time.sleep(SETTLE_SECONDS)
            return self.process.cpu_seconds(), clickhouse.process.cpu_seconds()

        latencies = []
        with self._connect() as connection:
            for _ in range(WARM_UP_RUNS):
                self._post(connection, query)
            selects_before = clickhouse.count_selects()
            start = read_clocks()
            for _ in range(runs):
                sent = time.perf_counter()
                self._post(connection, query)
                latencies.append(time.perf_counter() - sent)
            end = read_clocks()

        # One of the selects is the count itself.
        if (selects := clickhouse.count_selects() - selects_before - 1) < runs:
            raise BenchmarkError(
                f"{self.process.name} sent ClickHouse {selects} queries for {runs} runs of "
                f"{query.name}: turn its result cache off"
            )
        return Cost((end[0] - start[0]) / runs, (end[1] - start[1]) / runs, median(latencies))


@contextmanager
def serving(contender: Contender, clickhouse: ClickHouse) -> Iterator[Api]:
    port = free_port()
    command = [*contender.command, "--bind", f"127.0.0.1:{port}"]
    with running(f"{contender.name}'s API", command, clickhouse.env) as process:
        api = Api(process, port)
        process.wait_until("answer /health", api.is_ready)
        yield api
