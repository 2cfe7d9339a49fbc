"""Check that the workload has the single node's answers on two shards and on a server in Berlin.

Usage: PYTHONPATH=benches scripts/python python scripts/check_layouts.py NITROX [MESSAGES]
"""

import json
import os
import re
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import messages
from answers import differences
from api import serving
from clickhouse import DATABASE, ClickHouse
from processes import BenchmarkError, Contender, free_port, running
from workload import KINDS, Query, load_queries

LOGIN = {"CLICKHOUSE_USER": "layouts", "CLICKHOUSE_PASSWORD": secrets.token_hex(16)}
SETS = ["events", "transactions", "search_issues", "group_attributes"]
SETS += ["outcomes", "metrics", "generic_metrics_counters"]
BERLIN = "Europe/Berlin"


@contextmanager
def server(nitrox: str, data: Path, zone: str = "UTC") -> Iterator[ClickHouse]:
    place = {"CLICKHOUSE_HOST": "127.0.0.1", "CLICKHOUSE_HTTP_PORT": str(free_port())}
    env = os.environ | LOGIN | place | {"CLICKHOUSE_DATABASE": DATABASE, "TZ": zone}
    command = [nitrox, "clickhouse", "--data-dir", str(data), "--time-zone", zone]
    with running("ClickHouse", command, env) as process:
        started = ClickHouse(process, env)
        process.wait_until("answer", started.is_ready, timeout=600)
        if started.execute("SELECT timezone()").strip() != zone:
            raise BenchmarkError(f"the server is not in {zone}")
        yield started


def migrate(nitrox: str, home: ClickHouse) -> None:
    with running("nitrox migrate", [nitrox, "migrate"], home.env) as migration:
        migration.wait_for_success()


def without_ties(query: Query) -> Query:
    """Order groups by their keys last. Otherwise chance picks among those that tie at a LIMIT."""
    body = json.loads(query.body)
    shape = r" BY (.+?) WHERE .+ ORDER BY .+?(?= LIMIT )"
    if found := re.search(shape, body.get("query", "")):
        keys = re.sub(r" AS `[^`]+`", "", found[1])
        body["query"] = body["query"].replace(found[0], f"{found[0]}, tuple({keys}) ASC")
    return replace(query, body=json.dumps(body).encode())


def answer_all(nitrox: str, home: ClickHouse, bodies: dict[str, bytes]) -> dict[str, Any]:
    """Load the messages, and answer each query as it is written and without ties."""
    with serving(Contender("Nitrox", [nitrox, "api", "--http-ingest"]), home) as api:
        for storage, body in bodies.items():
            with closing(HTTPConnection("127.0.0.1", api.port, timeout=300)) as connection:
                connection.request("POST", f"/ingest/{storage}", body)
                if (response := connection.getresponse()).status != 200:
                    raise BenchmarkError(f"{storage}: {response.read().decode()}")
        return {
            query.name: (api.answer(query), api.answer(without_ties(query)))
            for query in load_queries()
        }


def on_one_node(nitrox: str, data: Path, bodies: dict[str, bytes], zone: str) -> dict[str, Any]:
    with server(nitrox, data, zone) as home:
        migrate(nitrox, home)
    # Only a table that is loaded from the disk takes the server's zone.
    with server(nitrox, data, zone) as home:
        return answer_all(nitrox, home, bodies)


def on_two_shards(nitrox: str, data: Path, bodies: dict[str, bytes]) -> dict[str, Any]:
    ports = [free_port(), free_port()]
    login = "<user>{CLICKHOUSE_USER}</user><password>{CLICKHOUSE_PASSWORD}</password>"
    replica = "<shard><replica><host>127.0.0.1</host><port>{port}</port>" + login
    members = "".join(replica.format(port=port, **LOGIN) + "</replica></shard>" for port in ports)
    with ExitStack() as stack:
        shards = []
        for port in ports:
            (folder := data / str(port) / "config.d").mkdir(parents=True)
            (folder / "cluster.xml").write_text(
                f"<clickhouse><tcp_port>{port}</tcp_port>"
                f"<remote_servers><two>{members}</two></remote_servers></clickhouse>"
            )
            shards.append(stack.enter_context(server(nitrox, folder.parent)))
            shards[-1].execute("SYSTEM START LISTEN TCP")
        nodes = [[f"127.0.0.1:{shard.env['CLICKHOUSE_HTTP_PORT']}"] for shard in shards]
        cluster = {"name": "two", "cluster_name": "two", "shards": nodes, "storage_sets": SETS}
        (config := data / "nitrox.yaml").write_text(json.dumps({"clusters": [cluster]}))
        home = replace(shards[0], env=shards[0].env | {"NITROX_CONFIG": str(config)})
        migrate(nitrox, home)
        answers = answer_all(nitrox, home, bodies)
        for kind in KINDS:
            print(f"{kind.table}: {[shard.count_rows(kind.table) for shard in shards]} rows")
        return answers


def main(nitrox: str, count: str = "2000") -> None:
    bodies = {
        kind.storage: b"\n".join(
            messages.generate(kind.name, kind.make, min(int(count), kind.counts["standard"]), 0)
        )
        for kind in KINDS
    }
    with tempfile.TemporaryDirectory(prefix="nitrox-layouts.") as name:
        expected = on_one_node(nitrox, Path(name, "single"), bodies, "UTC")
        layouts = {
            "on two shards": on_two_shards(nitrox, Path(name, "shards"), bodies),
            f"in {BERLIN}": on_one_node(nitrox, Path(name, "berlin"), bodies, BERLIN),
        }
    print(f"{sum(bool(answer['data']) for answer, _ in expected.values())} answers have rows")
    wrong = 0
    for layout, answers in layouts.items():
        same = tied = 0
        for query in expected:
            as_written, untied = map(differences, answers[query], expected[query])
            if untied:
                print(f"{query} differs {layout}: {'; '.join(untied)}")
                wrong += 1
            same += not as_written
            tied += bool(as_written) and not untied
        print(f"{layout}: {same} of {len(expected)} are the same, and {tied} differ only in ties")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
