"""Check that requests built by Sentry's `snuba-sdk` package get the right answers.

Starts `NITROX dev` on a free port and in a temporary folder, stores a few messages and asks.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from snuba_sdk import (
    ArithmeticOperator,
    Column,
    Condition,
    Direction,
    Entity,
    Formula,
    Function,
    Join,
    Metric,
    MetricsQuery,
    MetricsScope,
    Op,
    OrderBy,
    Query,
    Relationship,
    Request,
    Rollup,
    Timeseries,
)
from snuba_sdk.legacy import json_to_snql

END = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
START = END - timedelta(hours=1)
# It holds every character that the SDK escapes.
AWKWARD = "it's\n\\"
VISITS, ORDERS = "c:shop/visits@none", "c:shop/orders@none"
NUMBERS: dict[str, str | int] = {VISITS: 1, ORDERS: 2, "env": 10}
COUNT = Function("count", [], "n")


def error(number: int, group: int, browser: str) -> list[Any]:
    event = {
        "project_id": 1,
        "event_id": f"{number:032x}",
        "group_id": group,
        "primary_hash": "a",
        "message": "",
        "datetime": START.isoformat(),
        "data": {"tags": [["browser", browser]]},
    }
    return [2, "insert", event, {}]


def counter(metric: str, env: str, value: int) -> dict[str, Any]:
    return {
        "use_case_id": "shop",
        "org_id": 1,
        "project_id": 1,
        "metric_id": NUMBERS[metric],
        "timestamp": int(START.timestamp()),
        "retention_days": 90,
        "type": "c",
        "value": value,
        "tags": {str(NUMBERS["env"]): env},
    }


MESSAGES: dict[str, list[Any]] = {
    "errors": [error(1, 1, AWKWARD), error(2, 1, "Safari"), error(3, 2, AWKWARD)],
    "group_attributes": [
        {"project_id": 1, "group_id": group, "status": status, "first_seen": START.isoformat()}
        for group, status in [(1, 0), (2, 1)]
    ],
    "generic_metrics_counters_raw": [
        counter(VISITS, "prod", 40),
        counter(VISITS, "dev", 5),
        counter(ORDERS, "prod", 10),
    ],
}


def required(entity: Entity | None = None) -> list[Condition]:
    return [
        Condition(Column("project_id", entity), Op.IN, [1]),
        Condition(Column("timestamp", entity), Op.GTE, START),
        Condition(Column("timestamp", entity), Op.LT, END),
    ]


def join() -> Request:
    events, groups = Entity("events", "e"), Entity("group_attributes", "g")
    query = Query(
        Join([Relationship(events, "attributes", groups)]),
        select=[COUNT],
        groupby=[Column("group_status", groups)],
        where=[*required(events), Condition(Column("project_id", groups), Op.EQ, 1)],
        orderby=[OrderBy(COUNT, Direction.DESC)],
    )
    return Request("events", "check", query)


def subquery() -> Request:
    inner = Query(Entity("events"), select=[COUNT], groupby=[Column("group_id")], where=required())
    return Request("events", "check", Query(inner, select=[Function("max", [Column("n")], "most")]))


def legacy() -> Request:
    body = {
        "project": [1],
        "from_date": START.isoformat(),
        "to_date": END.isoformat(),
        "aggregations": [["uniq", "group_id", "groups"]],
        "conditions": [["tags[browser]", "=", AWKWARD]],
    }
    return json_to_snql(body, "events")


def mql() -> Request:
    orders, visits = (Timeseries(Metric(mri=name), "sum") for name in (ORDERS, VISITS))
    share = Formula(
        ArithmeticOperator.DIVIDE.value,
        [orders, visits],
        filters=[Condition(Column("env"), Op.IN, ["prod", "dev"])],
        groupby=[Column("env")],
    )
    rollup, scope = Rollup(interval=3600, granularity=60), MetricsScope([1], [1], "shop")
    query = MetricsQuery(share, START, END, rollup, scope, indexer_mappings=NUMBERS)
    return Request("generic_metrics", "check", query)


CASES: list[tuple[Request, list[dict[str, Any]]]] = [
    (join(), [{"g.group_status": 0, "n": 2}, {"g.group_status": 1, "n": 1}]),
    (subquery(), [{"most": 2}]),
    (legacy(), [{"groups": 2}]),
    (mql(), [{"aggregate_value": 0.25, "env": "prod", "time": START.isoformat()}]),
]


@contextmanager
def server(nitrox: str) -> Iterator[str]:
    """The address of a fresh server."""
    # These would point it at the developer's own servers.
    own = ("CLICKHOUSE_", "DEFAULT_BROKERS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [nitrox, "dev", "--data-dir", f"{folder}/data", "--bind", "127.0.0.1:0"]
        with (
            log.open("w") as sink,
            subprocess.Popen(command, stderr=sink, env=environment) as child,
        ):
            try:
                while not (found := re.search(r"listening on http://([\d.:]+)\D", log.read_text())):
                    if child.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.1)
                yield found[1]
            finally:
                child.terminate()


def post(address: str, path: str, body: str) -> Any:
    connection = HTTPConnection(address, timeout=60)
    connection.request("POST", path, body.encode())
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(f"{path} {body}\nanswered {response.status}: {response.read().decode()}")
    return json.load(response)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nitrox", help="the binary to check")
    with server(parser.parse_args().nitrox) as address:
        for storage, messages in MESSAGES.items():
            post(address, f"/ingest/{storage}", "\n".join(map(json.dumps, messages)))
        for request, expected in CASES:
            language = "mql" if isinstance(request.query, MetricsQuery) else "snql"
            found = post(address, f"/{request.dataset}/{language}", request.serialize())["data"]
            if found != expected:
                sys.exit(f"{request.serialize()}\nexpected {expected}\nreceived {found}")
    print(f"{len(CASES)} requests built by snuba-sdk were answered correctly")


if __name__ == "__main__":
    main()
