"""The embedded ClickHouse server that all contenders share."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from processes import BenchmarkError, Process, free_port, running

DATABASE = "bench"


@dataclass(frozen=True)
class ClickHouse:
    process: Process
    # The whole environment for a program that uses this server.
    env: dict[str, str]

    def execute(self, sql: str) -> str:
        headers = {
            "X-ClickHouse-User": self.env["CLICKHOUSE_USER"],
            "X-ClickHouse-Key": self.env["CLICKHOUSE_PASSWORD"],
        }
        port = int(self.env["CLICKHOUSE_HTTP_PORT"])
        with closing(HTTPConnection(self.env["CLICKHOUSE_HOST"], port, timeout=300)) as connection:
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

    def empty_and_stop_merges(self, tables: Iterable[str]) -> None:
        for table in tables:
            self.execute(f"TRUNCATE TABLE IF EXISTS {DATABASE}.{table} SYNC")
        self.execute("SYSTEM STOP MERGES")

    def merge_fully(self) -> None:
        """Leave one part a partition, so that queries cost the same however rows were batched."""
        self.execute("SYSTEM START MERGES")
        tables = f"SELECT DISTINCT table FROM system.parts WHERE active AND database = '{DATABASE}'"
        for table in self.execute(tables).split():
            self.execute(f"OPTIMIZE TABLE {DATABASE}.{table} FINAL")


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
            with running("nitrox migrate", [nitrox, "migrate"], env) as migration:
                migration.wait_for_success()
            yield server
