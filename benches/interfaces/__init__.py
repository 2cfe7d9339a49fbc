"""The cases of growth.py, and what they share."""

import json
import resource
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any, NamedTuple

import limits
import report
from api import SETTLE_SECONDS, Api, serving
from clickhouse import ClickHouse
from kafka import Kafka
from limits import Request
from processes import BenchmarkError, Contender, Process

# How much faster than its job a cost may grow.
MOST_EXCESS = 2
# A smaller cost is mostly noise, and is judged as if it were this large.
NOISE_SECONDS = 0.002


class Cpu(NamedTuple):
    """In seconds."""

    nitrox: float
    clickhouse: float


@dataclass(frozen=True)
class Growth:
    name: str
    size: int
    usual: Cpu
    large: Cpu
    # How many times larger the job is at ten times the size.
    job: int = 10

    def holds(self) -> bool:
        return all(
            large <= max(usual, NOISE_SECONDS) * self.job * MOST_EXCESS
            for usual, large in zip(self.usual, self.large, strict=True)
        )


def grow(name: str, size: int, cost: Callable[[int], Cpu]) -> Growth:
    report.progress(name)
    return Growth(name, size, cost(size), cost(10 * size))


def request(path: str, body: Any, method: str = "POST") -> Request:
    return Request(path, [json.dumps(body).encode()], method=method)


def send(api: Api, sent: Request) -> str:
    """Returns the start of the answer."""
    status, text = limits.send(api, sent)
    if status >= 300:
        raise BenchmarkError(f"{sent.path} answered {status}: {text}")
    return text


def fetch(api: Api, path: str) -> str:
    with closing(HTTPConnection("127.0.0.1", api.port, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


@dataclass(frozen=True)
class Bench:
    nitrox: str
    seed: int
    kafka: Kafka
    topics: set[str]
    clickhouse: ClickHouse

    def create_topics(self, names: Iterable[str]) -> None:
        """Those that no earlier group has made."""
        if new := set(names) - self.topics:
            self.kafka.create_topics(new)
            self.topics.update(new)

    def serving(self, command: str = "api") -> AbstractContextManager[Api]:
        arguments = [self.nitrox, *command.split(), "--http-ingest"]
        return serving(Contender("Nitrox", arguments), self.clickhouse)

    def run(self, *arguments: str, folder: str | None = None) -> None:
        command, env = [self.nitrox, *arguments], self.clickhouse.env
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"`nitrox {' '.join(arguments)}` failed: {done.stderr[-2000:]}")

    def cost(self, work: Callable[[], object], server: Process | None = None) -> Cpu:
        """Nitrox's part is that of `server`, and of the commands that end during `work`."""

        def read() -> Cpu:
            time.sleep(SETTLE_SECONDS)
            ended = resource.getrusage(resource.RUSAGE_CHILDREN)
            own = ended.ru_utime + ended.ru_stime + (server.cpu_seconds() if server else 0)
            return Cpu(own, self.clickhouse.process.cpu_seconds())

        start = read()
        work()
        return Cpu(*(late - early for early, late in zip(start, read(), strict=True)))

    def least_cost(self, api: Api, sent: Request) -> Cpu:
        """Of three tries."""
        costs = [self.cost(lambda: send(api, sent), api.process) for _ in range(3)]
        return Cpu(*map(min, zip(*costs, strict=True)))
