"""Keeps one `nitrox serve` under a steady mixed load, and checks that its memory levels off.

Usage: scripts/python scripts/kafka python benches/soak.py NITROX [--minutes 60]

The first third of the run is for warming up. The exit status is 1 if the last third's median memory
is more than 5% above the second's, if any request fails, or if a message is not accounted for.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import Any

from confluent_kafka import Producer

import alerts
from api import Api, serving
from clickhouse import ClickHouse, migrated_clickhouse
from kafka import Kafka
from loading import page_view
from messages import DAY_SECONDS, START
from messages.world import hex_id, iso
from processes import BenchmarkError, Contender, kibibytes
from workload import KINDS, Kind, load_queries

MOST_GROWTH = 0.05
SAMPLE_SECONDS = 2
BURST = 20
LIVE_SUBSCRIPTIONS = 30
TENANTS = 10**6
REPLACEMENTS_TOPIC = "event-replacements"
# Never reached, but each tenant and referrer then has an account.
QUOTA = {"concurrent_queries": 100, "queries_per_second": 10**5, "bytes_scanned": 10**15}


class Load:
    """Each public method is one action of a user."""

    def __init__(self, api: Api, brokers: str, seed: int) -> None:
        self._api, self._rng = api, random.Random(seed)
        self._kept_alive = HTTPConnection("127.0.0.1", api.port, timeout=60)
        # A message that is not delivered shows in the final account.
        self._producer = Producer(
            {"bootstrap.servers": brokers, "linger.ms": 50, "delivery.report.only.error": True}
        )
        self._queries = [(query.path, json.loads(query.body)) for query in load_queries()]
        self._subscriptions: deque[str] = deque()
        # How many messages the server should count under each fate.
        self.fates: Counter[str] = Counter()

    def _request(self, method: str, path: str, body: Any = None, status: int = 200) -> bytes:
        """One in four has a connection of its own."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(HTTPConnection("127.0.0.1", self._api.port, timeout=60)) as fresh:
            connection = fresh if self._rng.random() < 0.25 else self._kept_alive
            try:
                connection.request(method, path, data)
                response = connection.getresponse()
                answer = response.read()
            except (OSError, HTTPException) as error:
                connection.close()
                raise BenchmarkError(f"{method} {path}: {error!r}") from error
        if response.status != status:
            raise BenchmarkError(f"{method} {path} got {response.status}: {answer[:300]!r}")
        return answer

    def _caller(self) -> dict[str, Any]:
        who = {"organization_id": self._tenant(), "referrer": f"soak.{hex_id(self._rng, 6)}"}
        return {"tenant_ids": who}

    def _tenant(self) -> int:
        """The workload's projects about one time in six, and otherwise mostly a new one."""
        return int(TENANTS ** self._rng.random())

    def _workload_query(self, language: str) -> tuple[str, dict[str, Any]]:
        path, body = self._rng.choice([q for q in self._queries if q[0].endswith(language)])
        return path, body | self._caller()

    def _novel_query(self) -> dict[str, Any]:
        word = hex_id(self._rng, 8)
        query = (
            f"MATCH (events) SELECT count() AS n{word} BY tags[{word}] "
            f"WHERE project_id = {self._tenant()} AND message != '{word}' "
            "AND timestamp >= toDateTime('2036-03-03') AND timestamp < toDateTime('2036-03-04')"
        )
        return {"query": query} | self._caller()

    def _produce(self, topic: str, message: bytes, fate: str, headers: Any = None) -> None:
        self._producer.produce(topic, message, headers=headers)
        self.fates[fate] += 1

    def query(self, language: str) -> None:
        self._request("POST", *self._workload_query(language))

    def novel_query(self) -> None:
        self._request("POST", "/events/snql", self._novel_query())

    def json_query(self) -> None:
        body = {
            "dataset": "events",
            "project": self._tenant(),
            "from_date": "2036-03-03",
            "to_date": "2036-03-04",
            "groupby": ["group_id"],
            "aggregations": [["count()", "", "errors"]],
            "conditions": [["tags[browser.name]", "!=", hex_id(self._rng, 8)]],
        }
        self._request("POST", "/query", body | self._caller())

    def dry_run(self) -> None:
        path, body = self._workload_query(self._rng.choice(["/snql", "/snql", "/mql"]))
        self._request("POST", path, body | {"dry_run": True})

    def explain(self) -> None:
        self._request("POST", "/events/explain", self._novel_query())

    def invalid_query(self) -> None:
        body = self._novel_query()
        body["query"] = body["query"].replace("message", f"c{hex_id(self._rng, 8)}")
        self._request("POST", "/events/snql", body, status=400)

    def burst(self, kind: Kind) -> None:
        """The last message of one burst in four is cut short."""
        for left in reversed(range(BURST)):
            when = START + self._rng.random() * DAY_SECONDS
            message = json.dumps(kind.make(self._rng, self._rng.randrange(10**6), when)).encode()
            if left == 0 and self._rng.random() < 0.25:
                self._produce(kind.topic, message[:-9], "dead_letter", list(kind.headers))
            else:
                self._produce(kind.topic, message, "stored", list(kind.headers))

    def current_errors(self) -> None:
        """For the subscriptions and the replacements to find."""
        for _ in range(BURST):
            project, number = self._rng.randrange(100, 108), self._rng.randrange(10**6)
            self._produce("events", alerts.error(project, int(time.time()), number), "stored")

    def post(self) -> None:
        count = self._rng.choice([1, 1, 10, 200])
        views = (page_view(self._rng, 0, time.time()) for _ in range(count))
        self._request("POST", "/ingest/page_views", "\n".join(map(json.dumps, views)).encode())
        self.fates["stored"] += count

    def invalid_post(self) -> None:
        self._request("POST", "/ingest/page_views", {"site_id": hex_id(self._rng)}, status=400)

    def replacement(self) -> None:
        old, new = self._rng.sample(range(1, 32), 2)
        merge = {
            "project_id": self._rng.randrange(100, 108),
            "previous_group_ids": [old],
            "new_group_id": new,
            "datetime": iso(time.time()),
        }
        topic = self._rng.choice(["events", REPLACEMENTS_TOPIC])
        self._produce(topic, json.dumps([2, "end_merge", merge]).encode(), "replacement")

    def delete(self) -> None:
        project = self._rng.randrange(1, 4)
        groups = [project * 1000 + 900 + self._rng.randrange(5)]
        columns = {"project_id": [project], "group_id": groups}
        self._request("DELETE", "/search_issues", {"query": {"columns": columns}})

    def subscription(self) -> None:
        """Adds one, and removes the oldest once there are enough."""
        shard, project = self._rng.randrange(7), self._rng.randrange(100, 108)
        query = f"MATCH (events) SELECT count() AS value WHERE tags[shard] = '{shard}'"
        body = {"project_id": project, "query": query, "time_window": 600, "resolution": 60}
        answer = self._request("POST", "/events/events/subscriptions", body, status=202)
        self._subscriptions.append(json.loads(answer)["subscription_id"])
        if len(self._subscriptions) > LIVE_SUBSCRIPTIONS:
            oldest = self._subscriptions.popleft()
            self._request("DELETE", f"/events/events/subscriptions/{oldest}", status=202)

    def scrape(self) -> Counter[str]:
        """The messages that the server has counted under each fate."""
        counted: Counter[str] = Counter()
        pattern = r'^nitrox_messages_total{.*fate="(\w+)".*} (\d+)$'
        for fate, count in re.findall(pattern, self._request("GET", "/metrics").decode(), re.M):
            counted[fate] += int(count)
        return counted


def schedule(load: Load) -> dict[str, tuple[float, Callable[[], object]]]:
    """Each action, with the seconds between its turns."""
    return {
        "SnQL queries": (0.4, partial(load.query, "/snql")),
        "MQL queries": (2, partial(load.query, "/mql")),
        "JSON queries": (2, load.json_query),
        "queries never seen before": (2, load.novel_query),
        "dry runs": (0.1, load.dry_run),
        "explanations": (0.5, load.explain),
        "invalid queries": (0.5, load.invalid_query),
        **{f"bursts of {kind.name}": (15, partial(load.burst, kind)) for kind in KINDS},
        "bursts of current errors": (15, load.current_errors),
        "posts": (3, load.post),
        "invalid posts": (3, load.invalid_post),
        "replacements": (30, load.replacement),
        "deletes": (30, load.delete),
        "subscriptions": (10, load.subscription),
        "scrapes": (10, load.scrape),
    }


def apply(load: Load, api: Api, clickhouse: ClickHouse, minutes: int) -> tuple[list[float], int]:
    """Returns the samples of the server's resident megabytes, and the number of failures."""
    actions, samples, started = schedule(load), list[float](), time.monotonic()
    done, failed = Counter[str](), Counter[str]()
    per_minute = 60 // SAMPLE_SECONDS

    def sample() -> None:
        status = kibibytes(api.process.pid, "status")
        if "VmRSS" not in status:
            raise api.process.error("has exited")
        samples.append(status["VmRSS"] * 1024 / 1e6)
        if len(samples) % per_minute == 0:
            last = samples[-per_minute:]
            files = len(list(Path(f"/proc/{api.process.pid}/fd").iterdir()))
            cpu = f"{api.process.cpu_seconds():>12.1f}{clickhouse.process.cpu_seconds():>16.1f}"
            figures = f"{median(last):>11.1f}{max(last):>9.1f}{files:>12}{cpu}"
            print(f"{len(samples) // per_minute:>6}{figures}{failed.total():>10}", flush=True)

    print("minute  median MB  most MB  open files  Nitrox CPU  ClickHouse CPU  failures")
    due = {name: started + period * random.random() for name, (period, _) in actions.items()}
    while len(samples) < minutes * per_minute:
        name = min(due, key=due.__getitem__)
        time.sleep(max(0, due[name] - time.monotonic()))
        period, action = actions[name]
        due[name] = max(due[name] + period, time.monotonic())
        try:
            action()
            done[name] += 1
        except BenchmarkError as error:
            failed[name] += 1
            if failed[name] <= 3:
                print(f"{name}: {error}", file=sys.stderr, flush=True)
        if time.monotonic() > started + SAMPLE_SECONDS * (len(samples) + 1):
            sample()

    print(f"\n{'':<28}{'done':>8}{'failed':>8}")
    for name in actions:
        print(f"{name:<28}{done[name]:>8}{failed[name]:>8}")
    return samples, failed.total()


def levels_off(samples: Sequence[float]) -> bool:
    third = len(samples) // 3
    second, last = median(samples[third : 2 * third]), median(samples[2 * third :])
    is_level = last <= second * (1 + MOST_GROWTH)
    print(
        f"Memory {'levels off' if is_level else 'GROWS'}: {second:.1f} MB in the second third, "
        f"{last:.1f} MB in the last ({last / second - 1:+.1%}), at most {max(samples):.1f} MB"
    )
    return is_level


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nitrox")
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options, brokers = parser.parse_args(), os.environ["DEFAULT_BROKERS"]
    print(f"Seed {options.seed}", flush=True)
    topics = [name for kind in KINDS for name in (kind.topic, *kind.output_topics)]
    Kafka(brokers).create_topics([*topics, *alerts.TOPICS])
    with (
        migrated_clickhouse(options.nitrox) as clickhouse,
        tempfile.NamedTemporaryFile("w") as config,
    ):
        print(json.dumps({"quotas": {"tenant": QUOTA, "referrer": QUOTA}}), file=config, flush=True)
        command = [options.nitrox, "serve", "--http-ingest", "--config", config.name]
        with serving(Contender("Nitrox", command), clickhouse) as api:
            load = Load(api, brokers, options.seed)
            samples, failures = apply(load, api, clickhouse, options.minutes)
            is_level = levels_off(samples)
            results = alerts.Results(brokers, alerts.RESULTS).count()
            print(f"Results of subscriptions: {results}")
            goal = f"account for {dict(load.fates)}"
            api.process.wait_until(goal, lambda: load.scrape() == load.fates, interval=1)
            print(f"Every message is accounted for: {dict(load.fates)}")
    # The first result is due up to a minute and a half after the start.
    return 0 if is_level and not failures and (results or options.minutes < 3) else 1


if __name__ == "__main__":
    sys.exit(main())
