"""Measures how input past each limit is refused, and how cost grows with size below the limits.

Usage: scripts/python python benches/limits.py NITROX [GLOB]

Each case has a fresh process, capped by `prlimit` at 512 MB of address space. The exit status is 1
if a refusal takes more than a second, or ten times the size costs over twenty times as much.
"""

import gzip
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from http.client import HTTPConnection

from api import Api, serving
from clickhouse import ClickHouse, migrated_clickhouse
from processes import BenchmarkError, Contender

MIB = 1 << 20
MOST_SECONDS, MOST_GROWTH = 1, 20
CAP = ["prlimit", "--as=512000000"]
# Of text that nearly fills a query's body.
FULL = 15 * MIB
DAY = "timestamp >= toDateTime('2024-01-02') AND timestamp < toDateTime('2024-01-03')"


@dataclass(frozen=True)
class Request:
    path: str
    # Several pieces are sent in chunks, with no length stated.
    pieces: list[bytes]
    headers: dict[str, str] = field(default_factory=dict)
    method: str = "POST"


def snql(select: str, condition: str = "", runs: bool = False) -> Request:
    query = f"MATCH (page_views) SELECT {select} WHERE site_id = 1 AND {DAY} {condition}"
    return Request("/web/snql", [json.dumps({"query": query, "dry_run": not runs}).encode()])


def mql(query: str) -> Request:
    return Request("/metrics/mql", [json.dumps({"query": query, "mql_context": {}}).encode()])


def view(**changes: object) -> bytes:
    message = {
        "site_id": 1,
        "ts": "2024-01-02T03:04:05Z",
        "request": {"path": "/"},
        "visitor": "00000000-0000-4000-8000-00000000000a",
        "duration_ms": 1,
    }
    return json.dumps(message | changes).encode() + b"\n"


def post(*pieces: bytes) -> Request:
    return Request("/ingest/page_views", list(pieces))


def bomb(unit: bytes) -> Request:
    """A gibibyte of `unit`, in gzip."""
    member = gzip.compress(unit * (MIB // len(unit)))
    return Request("/ingest/page_views", [member * 1024], {"Content-Encoding": "gzip"})


def listed(item: Callable[[int], str], count: int) -> str:
    return ", ".join(map(item, range(count)))


def fill(unit: str) -> str:
    return unit * (FULL // len(unit))


def rows(count: int, text: str) -> Request:
    return snql(f"{text}, arrayJoin(range({count}))", "LIMIT 10000", runs=True)


def nest(unit: str, depth: int) -> str:
    return unit * depth + "1" + ")" * depth


def doubling(levels: int) -> str:
    return "abs(1) AS a0, " + listed(lambda n: f"plus(a{n}, a{n}) AS a{n + 1}", levels)


# Each with the words that its refusal must have.
PAST: dict[str, tuple[Callable[[], Request], str]] = {
    "headers": (lambda: Request("/web/snql", [b""], {"Padding": "x" * MIB}), "431"),
    "query body": (lambda: Request("/web/snql", [b" " * MIB] * 1024), "16 MiB"),
    "JSON nesting": (lambda: Request("/web/snql", [b"[" * 50_000]), "recursion limit"),
    "JSON values": (lambda: Request("/query", [f"[{fill('{},')}1]".encode()]), "values"),
    "values of a delete": (
        lambda: Request("/search_issues", [f"[{fill('1,')}1]".encode()], method="DELETE"),
        "values",
    ),
    "SnQL nesting": (lambda: snql(fill("(")), "nests deeper"),
    "SnQL list": (lambda: snql(f"array({fill('1,')}1)"), "list items"),
    "SnQL columns": (lambda: snql(f"{fill('tags[a],')}1"), "list items"),
    "SnQL conditions": (lambda: snql("1", fill("OR 1=1 ")), "list items"),
    "SnQL arithmetic": (lambda: snql(f"{fill('1+')}1"), "list items"),
    "expansion of aliases": (lambda: snql(doubling(60)), "expand the query"),
    "expansion in a full body": (lambda: snql(doubling(60), fill(" ")), "expand the query"),
    "MQL nesting": (lambda: mql(fill("(")), "nest deeper"),
    "MQL filter": (lambda: mql(f"sum(c:a/b@none){{{fill('a:b ')}}}"), "list items"),
    "result": (lambda: rows(135, "repeat('x', 1000000)"), "larger than the limit"),
    "posted body": (lambda: post(*[b" " * MIB] * 1024), "128 MiB"),
    "decompressed messages": (lambda: bomb(view()), "128 MiB"),
    "decompressed line": (lambda: bomb(b" "), "8 MiB"),
    "decompressed blank lines": (lambda: bomb(b"\n"), "1000000 lines"),
    "message nesting": (lambda: post(b"[" * MIB), "too deeply nested"),
}

# Each with a size that is large already, so that what every request costs hides nothing.
BELOW: dict[str, tuple[Callable[[int], Request], int]] = {
    "ids in a list": (lambda n: snql("1", f"AND duration_ms IN ({listed(str, n)})"), 20_000),
    "columns": (lambda n: snql(listed(lambda key: f"tags[k{key}]", n)), 20_000),
    "conditions": (lambda n: snql("1", "".join(f"AND path != '{i}' " for i in range(n))), 2000),
    "aliases": (lambda n: snql(listed(lambda i: f"abs({i}) AS a{i}, abs(a{i})", n)), 1000),
    "levels of nesting": (lambda n: snql(listed(lambda i: nest(f"plus({i},", n), 100)), 19),
    "bytes of a string": (lambda n: snql("1", f"AND path = '{'x' * n}'"), MIB),
    "rows of a result": (lambda n: rows(n, "repeat('x', 1000)"), 1000),
    "posted lines": (lambda n: post(view() * n), 10_000),
    "tags in a line": (lambda n: post(view(tags={f"k{i}": "v" for i in range(n)})), 20_000),
}


def send(api: Api, request: Request) -> tuple[int, str]:
    body: bytes | Iterable[bytes] = request.pieces if request.pieces[1:] else request.pieces[0]
    with closing(HTTPConnection("127.0.0.1", api.port, timeout=120)) as connection:
        # A server that refuses a body stops reading it.
        with suppress(ConnectionError):
            connection.request(request.method, request.path, body, request.headers)
        response = connection.getresponse()
        return response.status, response.read()[:500].decode(errors="replace")


def refusals(nitrox: Contender, clickhouse: ClickHouse, only: str) -> Iterator[bool]:
    print(f"\n{'Past the limit of':<28}status  seconds  peak MB")
    for name, (make, words) in PAST.items():
        if fnmatchcase(name, only):
            with serving(nitrox, clickhouse) as api:
                request, sent = make(), time.perf_counter()
                status, text = send(api, request)
                seconds, peak = time.perf_counter() - sent, api.process.peak_memory_bytes()
            if status < 400 or words not in f"{status} {text}":
                raise BenchmarkError(f"{name} was answered with {status}: {text}")
            print(f"{name:<28}{status:>6}{seconds:>9.3f}{peak / 1e6:>9.0f}", flush=True)
            yield seconds <= MOST_SECONDS


def cpu_seconds(api: Api, request: Request) -> float:
    """The least of three."""
    costs = []
    for _ in range(3):
        before = api.process.cpu_seconds()
        status, text = send(api, request)
        if status != 200:
            raise BenchmarkError(f"{request.path} answered {status}: {text}")
        time.sleep(0.02)
        costs.append(api.process.cpu_seconds() - before)
    return min(costs)


def growth(nitrox: Contender, clickhouse: ClickHouse, only: str) -> Iterator[bool]:
    print(f"\n{'Below the limits':<28}    size   CPU ms   at 10x    ratio  peak MB")
    for name, (make, size) in BELOW.items():
        if fnmatchcase(name, only):
            with serving(nitrox, clickhouse) as api:
                usual, large = cpu_seconds(api, make(size)), cpu_seconds(api, make(10 * size))
                peak = api.process.peak_memory_bytes()
            figures = f"{usual * 1000:>9.1f}{large * 1000:>9.1f}{large / usual:>9.1f}"
            print(f"{name:<28}{size:>8}{figures}{peak / 1e6:>9.0f}", flush=True)
            yield large / usual <= MOST_GROWTH


def main(binary: str, only: str = "*") -> int:
    nitrox = Contender("Nitrox", [*CAP, binary, "api", "--http-ingest"])
    with migrated_clickhouse(binary) as clickhouse:
        with serving(nitrox, clickhouse) as api:
            send(api, post(view()))
        held = [*refusals(nitrox, clickhouse, only), *growth(nitrox, clickhouse, only)]
    print(f"\n{sum(held)} of {len(held)} are within their bounds.")
    return 0 if held and all(held) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
