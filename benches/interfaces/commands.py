"""`nitrox ingest`, `new`, `check` and `migrate`."""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import messages
from api import Api
from clickhouse import DATABASE
from interfaces import Bench, Cpu, Growth, grow
from loading import TABLE, check_rows, page_view
from messages.world import hex_id, iso
from processes import BenchmarkError

WEB = Path(__file__).resolve().parents[2] / "datasets" / "web"

# Writes a file of some size into a folder, and returns its name.
Sample = Callable[[Path, int], str]


def json_lines(seed: int, folder: Path, count: int) -> str:
    lines = messages.generate("page_views", page_view, count, seed)
    (folder / "views.jsonl").write_bytes(b"\n".join(lines))
    return "views.jsonl"


def csv(seed: int, folder: Path, count: int) -> str:
    rng = random.Random(seed)
    rows = (
        f"{rng.randrange(50)},{iso(messages.START + row)},/{rng.randrange(500)},{hex_id(rng)},{row}"
        for row in range(count)
    )
    (folder / "views.csv").write_text("\n".join(["site_id,ts,path,visitor,duration_ms", *rows]))
    return "views.csv"


def wide_lines(folder: Path, fields: int) -> str:
    message = {"site_id": 1, "ts": iso(messages.START)} | {f"f{n}": n for n in range(fields)}
    (folder / "wide.jsonl").write_text(f"{json.dumps(message)}\n" * 20)
    return "wide.jsonl"


def copy_web(folder: Path, number: int, more_columns: int = 0) -> None:
    columns = "".join(f"  c{column}: UInt32\n" for column in range(more_columns))
    for source in WEB.rglob("*.yaml"):
        text = source.read_text().replace("name: web", f"name: web{number}")
        text = text.replace("page_views", f"views{number}").replace("page-views", f"views{number}")
        text = text.replace("\nstream:", f"\n{columns}stream:")
        copy = folder / f"web{number}" / source.relative_to(WEB)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)


def ingest(bench: Bench, api: Api, sample: Sample, count: int) -> Cpu:
    with tempfile.TemporaryDirectory() as folder:
        arguments = [sample(Path(folder), count), "--url", f"http://127.0.0.1:{api.port}"]
        work = partial(bench.run, "ingest", "page_views", *arguments, folder=folder)
        cost = bench.cost(work, api.process)
    check_rows(bench.clickhouse, count)
    return cost


def new(bench: Bench, sample: Sample, size: int) -> Cpu:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--from", sample(Path(folder), size), "--time", "ts", "--tenant", "site_id"]
        source = ["--nitrox", str(WEB.parents[1])]
        return bench.cost(partial(bench.run, "new", "views", *flags, *source, folder=folder))


def check(bench: Bench, datasets: int, columns: int) -> Cpu:
    with tempfile.TemporaryDirectory() as folder:
        for number in range(datasets):
            copy_web(Path(folder), number, columns)
        return bench.cost(partial(bench.run, "check", folder))


def fill_rollup(bench: Bench, rows: int) -> Cpu:
    execute, rollup = bench.clickhouse.execute, f"{DATABASE}.page_views_hourly_local"
    views = f"SELECT arrayJoin(dependencies_table) FROM system.tables WHERE name = '{TABLE}'"
    for view in execute(views).split():
        execute(f"DROP TABLE {DATABASE}.{view} SYNC")
    execute(f"DROP TABLE {rollup} SYNC")
    execute(f"TRUNCATE TABLE {DATABASE}.{TABLE} SYNC")
    execute(
        f"INSERT INTO {DATABASE}.{TABLE} (site_id, timestamp, path) "
        f"SELECT number % 50, {messages.START:.0f} + intDiv(number, 5), "
        f"toString(cityHash64(number, {bench.seed}) % 20) FROM numbers({rows})"
    )
    bench.clickhouse.merge_fully()
    cost = bench.cost(partial(bench.run, "migrate"))
    if (counted := int(execute(f"SELECT sum(views) FROM {rollup}"))) != rows:
        raise BenchmarkError(f"the rollup counts {counted} of {rows} rows")
    return cost


def measure(bench: Bench) -> Iterator[Growth]:
    lines, table = partial(json_lines, bench.seed), partial(csv, bench.seed)
    with bench.serving() as api:
        yield grow("ingest, JSON lines", 10_000, partial(ingest, bench, api, lines))
        yield grow("ingest, rows of CSV", 30_000, partial(ingest, bench, api, table))
    yield grow("new, JSON lines", 5000, partial(new, bench, lines))
    yield grow("new, rows of CSV", 30_000, partial(new, bench, table))
    yield grow("new, fields", 95, partial(new, bench, wide_lines))
    yield grow("check, datasets", 50, lambda datasets: check(bench, datasets, 0))
    yield grow("check, columns", 500, partial(check, bench, 1))
    yield grow("migrate, rows for a new rollup", 500_000, partial(fill_rollup, bench))
