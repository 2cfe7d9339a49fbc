"""Measures what a tenant's token and a full set of quotas add to the API's CPU for a query.

Usage: scripts/python python benches/tokens.py NITROX
"""

import json
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from api import SETTLE_SECONDS, Api, serving
from clickhouse import migrated_clickhouse
from fairness import DAY, SMALL, SMALL_SITE, load
from processes import BenchmarkError, Contender

# Short turns spread a noisy spell over both sides.
TURNS, RUNS = 200, 10
QUOTA = {"concurrent_queries": 100, "queries_per_second": 10**5, "bytes_scanned": 10**15}
BODY = json.dumps({"query": f"MATCH (page_views) {SMALL} WHERE site_id = {SMALL_SITE} AND {DAY}"})


def microseconds(api: Api, connection: HTTPConnection, headers: dict[str, str]) -> float:
    start = api.process.cpu_seconds()
    for _ in range(RUNS):
        connection.request("POST", "/web/snql", BODY, headers)
        response = connection.getresponse()
        if (answer := response.read()) and response.status != 200:
            raise BenchmarkError(f"the query got {response.status}: {answer.decode()}")
    time.sleep(SETTLE_SECONDS)
    return (api.process.cpu_seconds() - start) / RUNS * 1e6


def main(nitrox: str) -> None:
    with_secret = ["env", f"NITROX_TOKEN_SECRET={secrets.token_hex()}", nitrox]
    mint = [*with_secret, "token", "--dataset", "web", "--tenant", f"site_id={SMALL_SITE}"]
    bearer = {"Authorization": f"Bearer {subprocess.check_output(mint, text=True).strip()}"}
    with migrated_clickhouse(nitrox) as clickhouse, tempfile.NamedTemporaryFile("w") as config:
        load(clickhouse)
        print(json.dumps({"quotas": {"tenant": QUOTA, "referrer": QUOTA}}), file=config, flush=True)
        guard = Contender("Nitrox", [*with_secret, "api", "--config", config.name])
        with (
            serving(Contender("Nitrox", [nitrox, "api"]), clickhouse) as plain,
            serving(guard, clickhouse) as guarded,
            closing(HTTPConnection("127.0.0.1", plain.port)) as to_plain,
            closing(HTTPConnection("127.0.0.1", guarded.port)) as to_guarded,
        ):
            turns = [
                (microseconds(plain, to_plain, {}), microseconds(guarded, to_guarded, bearer))
                for _ in range(TURNS)
            ]
    without, with_both = map(median, zip(*turns, strict=True))
    added = median(second / first - 1 for first, second in turns)
    print(f"{without:.0f} µs without, {with_both:.0f} µs with a token and quotas: {added:+.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
