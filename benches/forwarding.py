"""The limit for queries: a proxy that is sent what Nitrox would send to ClickHouse.

A second Nitrox answers the workload through a relay that records its requests, with their SQL,
settings and headers. ClickHouse therefore does the same work behind the proxy as behind Nitrox,
and leaves the processor's caches as cold.
"""

import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http.client import parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

from api import Api, Request, launching, serving
from clickhouse import ClickHouse
from figures import LIMIT
from processes import BenchmarkError, Contender
from workload import Query

# The client that replays a request writes these itself.
FRAMING_HEADERS = {"host", "content-length"}


@dataclass(frozen=True, kw_only=True)
class Proxy(Api):
    recorded: Mapping[str, Sequence[Request]]

    def requests(self, query: Query) -> Sequence[Request]:
        return self.recorded[query.name]


def copy_all(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def recording(upstream: tuple[str, int], log: list[Request]) -> Iterator[int]:
    """Relay HTTP to `upstream` from the port that is yielded, and add each request to `log`."""

    class Relay(StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(OSError), socket.create_connection(upstream) as server:
                Thread(target=copy_all, args=(server, self.connection), daemon=True).start()
                while first_line := self.rfile.readline():
                    headers = parse_headers(self.rfile)
                    body = self.rfile.read(int(headers.get("content-length", 0)))
                    own = {k: v for k, v in headers.items() if k.lower() not in FRAMING_HEADERS}
                    log.append(Request(first_line.split()[1].decode(), body, own))
                    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                    server.sendall(first_line + head.encode("latin-1") + b"\r\n" + body)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def record(api: Api, query: Query, log: list[Request]) -> list[Request]:
    """The requests of one answer. What Nitrox asks once, or now and then, is not among them."""
    answers = []
    for _ in range(3):
        log.clear()
        api.answer(query)
        answers.append(log.copy())
    always = set.intersection(*({request.body for request in each} for each in answers))
    if not always:
        raise BenchmarkError(f"Nitrox sent ClickHouse other SQL for each run of {query.name}")
    return [request for request in answers[-1] if request.body in always]


@contextmanager
def forwarding(
    floors: str, nitrox: Contender, queries: Sequence[Query], clickhouse: ClickHouse
) -> Iterator[Api]:
    log: list[Request] = []
    with recording(clickhouse.address, log) as port:
        relay = {"CLICKHOUSE_HOST": "127.0.0.1", "CLICKHOUSE_HTTP_PORT": str(port)}
        with serving(nitrox, replace(clickhouse, env=clickhouse.env | relay)) as api:
            recorded = {query.name: record(api, query, log) for query in queries}
    with launching(Contender(LIMIT, [floors, "api"]), clickhouse.env) as api:
        proxy = Proxy(api.process, api.port, recorded=recorded)
        proxy.process.wait_until(
            "forward a query", lambda: proxy.can_answer(queries[0]), timeout=10
        )
        yield proxy
