"""The ClickHouse server that all contenders share: the embedded one, or one that is running."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from processes import BenchmarkError, Process, Running, free_port, running
from workload import KINDS

DATABASE = "bench"


@dataclass(frozen=True)
class ClickHouse:
    process: Process
    # The whole environment for a program that uses this server.
    env: dict[str, str]

    @property
    def address(self) -> tuple[str, int]:
        return self.env["CLICKHOUSE_HOST"], int(self.env["CLICKHOUSE_HTTP_PORT"])

    def execute(self, sql: str) -> str:
        headers = {
            "X-ClickHouse-User": self.env["CLICKHOUSE_USER"],
            "X-ClickHouse-Key": self.env["CLICKHOUSE_PASSWORD"],
        }
        with closing(HTTPConnection(*self.address, timeout=300)) as connection:
            connection.request("POST", "/?wait_end_of_query=1", sql.encode(), headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        if response.status != 200:
            raise BenchmarkError(f"ClickHouse answered {response.status} to `{sql}`: {text}")
        return text

    def is_ready(self) -> bool:
        try:
            self.execute("SELECT 1")
        except ConnectionError:
            return False
        return True

    def count_rows(self, table: str) -> int:
        return int(self.execute(f"SELECT count() FROM {DATABASE}.{table}"))

    def count_selects(self) -> int:
        return int(self.execute("SELECT sum(value) FROM system.events WHERE event = 'SelectQuery'"))

    def filled_tables(self) -> list[str]:
        sql = f"SELECT DISTINCT table FROM system.parts WHERE active AND database = '{DATABASE}'"
        return self.execute(sql).split()

    def set_merges(self, on: bool) -> None:
        """Table by table, since the server may have other databases."""
        condition = f"database = '{DATABASE}' AND engine LIKE '%MergeTree'"
        for table in self.execute(f"SELECT name FROM system.tables WHERE {condition}").split():
            self.execute(f"SYSTEM {'START' if on else 'STOP'} MERGES {DATABASE}.{table}")

    def empty_and_stop_merges(self, tables: Iterable[str]) -> None:
        for table in tables:
            self.execute(f"TRUNCATE TABLE IF EXISTS {DATABASE}.{table} SYNC")
        self.set_merges(on=False)

    def merge_fully(self) -> None:
        """Leave one part a partition, so that queries cost the same however rows were batched."""
        self.set_merges(on=True)
        for table in self.filled_tables():
            self.execute(f"OPTIMIZE TABLE {DATABASE}.{table} FINAL")

    def migrate(self, nitrox: str) -> None:
        with running("nitrox migrate", [nitrox, "migrate"], self.env) as migration:
            migration.wait_for_success()


@contextmanager
def migrated_clickhouse(nitrox: str) -> Iterator[ClickHouse]:
    port = str(free_port())
    env = os.environ | {
        "CLICKHOUSE_HOST": "127.0.0.1",
        "CLICKHOUSE_HTTP_PORT": port,
        "CLICKHOUSE_USER": "bench",
        "CLICKHOUSE_PASSWORD": secrets.token_hex(16),
        "CLICKHOUSE_DATABASE": DATABASE,
    }
    with tempfile.TemporaryDirectory(prefix="nitrox-bench.") as data:
        command = [nitrox, "clickhouse", "--data-dir", data, "--http-port", port]
        with running("ClickHouse", command, env) as process:
            server = ClickHouse(process, env)
            # Its first start may have to download the engine.
            process.wait_until("answer", server.is_ready, timeout=600)
            server.migrate(nitrox)
            yield server


@contextmanager
def borrowed_clickhouse(given: Running, nitrox: str) -> Iterator[ClickHouse]:
    """The workload's tables must be empty or absent there, and are left empty."""
    login = {"CLICKHOUSE_USER": "default", "CLICKHOUSE_PASSWORD": ""}
    place = {
        "CLICKHOUSE_HOST": given.host,
        "CLICKHOUSE_HTTP_PORT": str(given.port),
        "CLICKHOUSE_DATABASE": DATABASE,
    }
    server = ClickHouse(Process("ClickHouse", given.pid), {**login, **os.environ, **place})
    server.process.wait_until(f"answer at {given.host}:{given.port}", server.is_ready, timeout=10)
    tables = {table for kind in KINDS for table in kind.tables}
    if filled := sorted(tables.intersection(server.filled_tables())):
        raise BenchmarkError(
            f"the benchmark would delete the rows of {', '.join(filled)} in the database "
            f"`{DATABASE}`: empty those tables, or use another ClickHouse"
        )
    server.migrate(nitrox)
    try:
        yield server
    finally:
        server.empty_and_stop_merges(tables)
        server.set_merges(on=True)
