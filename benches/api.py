"""Measures an API server while one client repeats a query on a kept-alive connection."""

import json
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field
from http.client import HTTPConnection, HTTPException
from statistics import geometric_mean, median
from typing import Any

from clickhouse import ClickHouse
from processes import BenchmarkError, Contender, Process, Running, free_port, running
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

    @property
    def cpu_seconds(self) -> float:
        return self.api_cpu_seconds + self.clickhouse_cpu_seconds


def mean_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(geometric_mean, zip(*map(astuple, costs), strict=True)))


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*map(astuple, costs), strict=True)))


@dataclass(frozen=True)
class Request:
    """A POST."""

    path: str
    body: bytes
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


@dataclass(frozen=True)
class Api:
    process: Process
    port: int
    host: str = "127.0.0.1"

    def requests(self, query: Query) -> Sequence[Request]:
        """What this server must be sent, one after another, to answer `query`."""
        return [Request(query.path, query.body)]

    def _connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self.host, self.port, timeout=60))

    def _send(self, connection: HTTPConnection, request: Request) -> tuple[int, bytes]:
        connection.request("POST", request.path, request.body, request.headers)
        response = connection.getresponse()
        return response.status, response.read()

    def refusal(self, query: Query, status: int, body: bytes) -> BenchmarkError:
        text = body[:1000].decode(errors="replace")
        return self.process.error(f"answered {query.name} with {status}: {text}")

    def _post(self, connection: HTTPConnection, query: Query) -> bytes:
        for request in self.requests(query):
            try:
                status, body = self._send(connection, request)
            except (OSError, HTTPException) as error:
                raise self.process.error(f"did not answer {query.name}: {error!r}") from error
            if status != 200:
                raise self.refusal(query, status, body)
        return body

    def _succeeds(self, method: str, request: Request) -> bool:
        try:
            with self._connect() as connection:
                connection.request(method, request.path, request.body or None, request.headers)
                response = connection.getresponse()
                response.read()
                return response.status == 200
        except (OSError, HTTPException):
            return False

    def is_ready(self, path: str = "/health") -> bool:
        return self._succeeds("GET", Request(path, b"", {}))

    def can_answer(self, query: Query) -> bool:
        return all(self._succeeds("POST", request) for request in self.requests(query))

    def lacks(self, path: str, body: bytes, error_types: Container[str]) -> bool:
        """Whether the request gets a 404 of one of these types."""
        try:
            with self._connect() as connection:
                status, answer = self._send(connection, Request(path, body))
        except (OSError, HTTPException) as error:
            raise self.process.error(f"did not answer at {path}: {error!r}") from error
        return status == 404 and json.loads(answer)["error"]["type"] in error_types

    def answer(self, query: Query) -> Any:
        with self._connect() as connection:
            return json.loads(self._post(connection, query))

    def measure(
        self, query: Query, runs: int, clickhouse: ClickHouse, warm_ups: int = WARM_UP_RUNS
    ) -> Cost:
        def read_clocks() -> tuple[float, float]:
            time.sleep(SETTLE_SECONDS)
            return self.process.cpu_seconds(), clickhouse.process.cpu_seconds()

        latencies, selects_before = [], clickhouse.count_selects()
        with self._connect() as connection:
            for _ in range(warm_ups):
                self._post(connection, query)
            start = read_clocks()
            for _ in range(runs):
                sent = time.perf_counter()
                self._post(connection, query)
                latencies.append(time.perf_counter() - sent)
            end = read_clocks()

        # One of the selects is the count itself.
        selects, sent_in_all = clickhouse.count_selects() - selects_before - 1, warm_ups + runs
        if selects < sent_in_all:
            raise BenchmarkError(
                f"{self.process.name} sent ClickHouse {selects} queries for {sent_in_all} runs of "
                f"{query.name}: turn its result cache off"
            )
        for process, before, after in zip(
            (self.process, clickhouse.process), start, end, strict=True
        ):
            if after <= before:
                raise process.error(f"spent no CPU on {query.name}: is that its process id?")
        return Cost((end[0] - start[0]) / runs, (end[1] - start[1]) / runs, median(latencies))


@contextmanager
def launching(contender: Contender, env: Mapping[str, str]) -> Iterator[Api]:
    port = free_port()
    command = [*contender.command, "--bind", f"127.0.0.1:{port}"]
    with running(f"{contender.name}'s API", command, env) as process:
        yield Api(process, port)


@contextmanager
def serving(contender: Contender, clickhouse: ClickHouse) -> Iterator[Api]:
    with launching(contender, clickhouse.env) as api:
        api.process.wait_until("answer /health", api.is_ready)
        yield api


def attach(name: str, given: Running) -> Api:
    api = Api(Process(f"{name}'s API", given.pid), given.port, given.host)
    api.process.wait_until(f"answer /health at {given.host}:{given.port}", api.is_ready, timeout=10)
    return api
