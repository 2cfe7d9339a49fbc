"""Measures queries a second while several clients leave the cores no rest.

The clients share one endless cycle through the workload, and each sends its next query as soon as
it has an answer. A flood is timed from the end of one lap to the end of a later one, with every
client busy at both moments, so each side answers the same mix and neither ramps up or down on the
clock. The sides take turns, and the median flood counts.

The clients share the cores with the servers. They send prepared bytes and parse no JSON.
"""

import math
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BufferedReader
from itertools import count, cycle
from queue import SimpleQueue
from threading import Event

import report
from api import Api, Request, serving
from clickhouse import ClickHouse
from figures import CORES, PEER, Throughput
from options import Options
from workload import Query

FLOOD_SECONDS = 3
# A lap is the workload, as often as it takes for each client to have sent about this many queries.
LAP_QUERIES_A_CLIENT = 4


def encode(request: Request, api: Api) -> bytes:
    framing = {"Host": f"{api.host}:{api.port}", "Content-Length": len(request.body)}
    headers = "".join(
        f"{name}: {value}\r\n" for name, value in {**request.headers, **framing}.items()
    )
    return f"POST {request.path} HTTP/1.1\r\n{headers}\r\n".encode("latin-1") + request.body


def read_response(stream: BufferedReader) -> tuple[int, bytes]:
    """The status and the body, for a fraction of the CPU that `http.client` takes."""
    if not (first_line := stream.readline()):
        raise ConnectionError("the server closed the connection")
    length = None
    while line := stream.readline().strip():
        if line[:15].lower() == b"content-length:":
            length = int(line[15:])
    if length is not None:
        return int(first_line[9:12]), stream.read(length)
    chunks = []
    while length := int(stream.readline(), 16):
        chunks.append(stream.read(length))
        stream.readline()
    stream.readline()
    return int(first_line[9:12]), b"".join(chunks)


class Flood:
    def __init__(self, api: Api, queries: Sequence[Query], clients: int) -> None:
        self._api = api
        self._clients = clients
        self._work = cycle(
            [(query, [encode(each, api) for each in api.requests(query)]) for query in queries]
        )
        self._lap = len(queries) * math.ceil(LAP_QUERIES_A_CLIENT * clients / len(queries))
        self._answers = count(1)
        # The time at which each lap ended, or why a client gave up.
        self._laps: SimpleQueue[float | Exception] = SimpleQueue()
        self._over = Event()

    def _ask_until_over(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            while not self._over.is_set():
                query, requests = next(self._work)
                for request in requests:
                    connection.sendall(request)
                    status, body = read_response(stream)
                    if status != 200:
                        raise self._api.refusal(query, status, body)
                if next(self._answers) % self._lap == 0:
                    self._laps.put(time.perf_counter())

    def _run_client(self) -> None:
        try:
            with socket.create_connection((self._api.host, self._api.port), 60) as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._ask_until_over(connection)
        except (OSError, ValueError) as error:
            self._laps.put(self._api.process.error(f"failed a client at saturation: {error!r}"))
        except Exception as error:
            self._laps.put(error)

    def _next_lap(self) -> float:
        if isinstance(ending := self._laps.get(), Exception):
            raise ending
        return ending

    def _time_laps(self, clickhouse: ClickHouse) -> Throughput:
        def servers_cpu() -> float:
            return self._api.process.cpu_seconds() + clickhouse.process.cpu_seconds()

        start = end = self._next_lap()
        servers_before, client_before, answers = servers_cpu(), time.process_time(), 0
        while end - start < FLOOD_SECONDS:
            end, answers = self._next_lap(), answers + self._lap
        client, seconds = time.process_time() - client_before, end - start
        busy = (servers_cpu() - servers_before + client) / seconds / CORES
        return Throughput(answers / seconds, busy, client / answers)

    def measure(self, clickhouse: ClickHouse) -> Throughput:
        with ThreadPoolExecutor(self._clients) as pool:
            try:
                for _ in range(self._clients):
                    pool.submit(self._run_client)
                return self._time_laps(clickhouse)
            finally:
                self._over.set()


def median_flood(floods: Sequence[Throughput]) -> Throughput:
    return sorted(floods, key=lambda flood: flood.queries_a_second)[len(floods) // 2]


def measure_saturation(
    apis: dict[str, Api], options: Options, clickhouse: ClickHouse
) -> dict[str, Throughput]:
    with ExitStack() as stack:
        if options.tuned_peers:
            apis = {side: api for side, api in apis.items() if side != PEER}
            for peer in options.tuned_peers:
                report.progress(f"Starting {peer.name}")
                apis[peer.name] = stack.enter_context(serving(peer, clickhouse))
        floods: dict[str, list[Throughput]] = {side: [] for side in apis}
        for side in list(apis) * options.method.repeats:
            result = Flood(apis[side], options.queries, options.method.clients).measure(clickhouse)
            floods[side].append(result)
            report.progress(f"{side} answered {result.queries_a_second:.1f} queries a second")
    return {side: median_flood(each) for side, each in floods.items()}
