"""The benchmark's command line."""

import argparse
import math
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clickhouse import DATABASE
from figures import LIMIT, NITROX, PEER, Method
from processes import Contender, Running
from workload import KINDS, MAIN_KINDS, SIZES, Kind, Query, load_queries

PARTS = ("queries", "saturation", "memory", "launch", "ingestion")


@dataclass(frozen=True)
class Options:
    nitrox: str
    floors: str | None
    # Some of PARTS, or `rules` alone, which measures optimizations on many errors.
    parts: frozenset[str]
    method: Method
    # By side, those that the benchmark starts.
    apis: dict[str, Contender]
    consumers: dict[str, Contender]
    # The peer's API with other flags, to take its place at saturation.
    tuned_peers: list[Contender]
    running_peer: Running | None
    running_clickhouse: Running | None
    # The streams that are loaded for the queries, and those whose consumers are measured.
    kinds: list[Kind]
    drained: list[Kind]
    queries: list[Query]
    runs: int
    stated_peer_bytes: int | None
    json: Path | None


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise argparse.ArgumentTypeError("must be HOST:PORT")
    return host, int(port)


def process_id(text: str) -> int:
    if not Path(f"/proc/{positive(text)}").exists():
        raise argparse.ArgumentTypeError(f"there is no process {text} on this machine")
    return int(text)


def new_file(text: str) -> Path:
    if (path := Path(text)).is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError("must name a file in a folder that exists")
    return path


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measure Nitrox, alone or beside a server that speaks Snuba's protocols.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--nitrox", metavar="PATH", default="nitrox", help="measure this binary; build nothing")
    add("--floors", metavar="PATH", help="the binary of benches/floors, to measure the two limits")
    add("--json", metavar="FILE", type=new_file, help="write all figures here, for benches/plot.py")

    add = parser.add_argument_group("what to measure").add_argument
    add("--only", choices=[*PARTS, "rules"], action="append", help="only this part; repeatable")
    add("--size", choices=SIZES, default=SIZES[0], help="of the load (%(default)s)")
    add("--ingestion-size", choices=SIZES, help="of the backlogs that are timed, if it differs")
    kinds = [kind.name for kind in KINDS]
    add("--kind", choices=kinds, action="append", help="load and time only this stream; repeatable")
    add("--query", metavar="GLOB", action="append", help="run only these queries; repeatable")
    add("--seed", type=int, default=0, help="of the generated messages (%(default)s)")

    add = parser.add_argument_group("how often").add_argument
    add("--runs", type=positive, default=25, help="timed requests of each query (%(default)s)")
    add("--rounds", type=positive, default=5, help="to spread those over (%(default)s)")
    add("--clients", type=positive, default=8, help="at saturation (%(default)s)")
    add("--repeats", type=positive, default=3, help="drains, launches and floods (%(default)s)")
    add("--peer-repeats", type=positive, default=1, help="the peer's drains (%(default)s)")

    add = parser.add_argument_group("the peer, whose result cache must be off").add_argument
    add("--peer-api", metavar="COMMAND", help="starts its API")
    add("--peer-consumer", metavar="COMMAND", help="starts its consumer")
    tuning = "added to --peer-api at saturation; repeatable, and the fastest counts"
    add("--peer-tuning", metavar="FLAGS", action="append", default=[], help=tuning)
    memory = "its idle memory with every role running, in the place of an estimate"
    add("--peer-memory-mb", metavar="MB", type=positive, help=memory)

    add = parser.add_argument_group(
        "servers that are running on this machine",
        f"A running peer must read the database `{DATABASE}` of that ClickHouse, whose login is "
        "taken from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD. The workload's tables must be empty "
        "or absent, and are left empty. A process's descendants count as part of it.",
    ).add_argument
    add("--peer-address", metavar="HOST:PORT", type=address, help="in the place of --peer-api")
    add("--peer-pid", metavar="PID", type=process_id)
    add("--clickhouse-address", metavar="HOST:PORT", type=address, help="of its HTTP interface")
    add("--clickhouse-pid", metavar="PID", type=process_id)
    return parser


def find_conflict(args: argparse.Namespace) -> str | None:
    needs = [
        ("peer_address", "peer_pid"),
        ("peer_pid", "peer_address"),
        ("peer_address", "clickhouse_address"),
        ("clickhouse_address", "clickhouse_pid"),
        ("clickhouse_pid", "clickhouse_address"),
        ("peer_tuning", "peer_api"),
    ]
    for flag, other in needs:
        if getattr(args, flag) and not getattr(args, other):
            return f"--{flag} needs --{other}".replace("_", "-")
    if args.peer_api and args.peer_address:
        return "give either --peer-api or --peer-address"
    if "rules" in (args.only or ()) and (len(args.only) > 1 or args.json or args.clickhouse_pid):
        return "--only rules goes with no other part, no --json and no running ClickHouse"
    return None


def choose_queries(patterns: list[str], parser: argparse.ArgumentParser) -> list[Query]:
    queries = load_queries()
    for pattern in patterns:
        if not any(fnmatchcase(query.name, pattern) for query in queries):
            names = ", ".join(query.name for query in queries)
            parser.error(f"no query matches {pattern!r}; there are {names}")
    return [query for query in queries if any(fnmatchcase(query.name, each) for each in patterns)]


def contenders(commands: dict[str, list[str]]) -> dict[str, Contender]:
    return {side: Contender(side, command) for side, command in commands.items() if command}


def parse_options() -> Options:
    parser = make_parser()
    args = parser.parse_args()
    if conflict := find_conflict(args):
        parser.error(conflict)

    def running(place: tuple[str, int] | None, pid: int) -> Running | None:
        return Running(*place, pid) if place else None

    parts = frozenset(args.only or PARTS)
    named = ["errors"] if "rules" in parts else args.kind
    timed = (named or MAIN_KINDS) if "ingestion" in parts else ()
    queries = choose_queries(args.query or ["*"], parser)
    rounds = min(args.rounds, args.runs)
    peer_api = shlex.split(args.peer_api or "")
    consumers = {
        NITROX: [args.nitrox, "consumer"],
        PEER: shlex.split(args.peer_consumer or ""),
        LIMIT: [args.floors, "consumer"] if args.floors else [],
    }
    return Options(
        nitrox=args.nitrox,
        floors=args.floors,
        parts=parts,
        method=Method(
            seed=args.seed,
            size="standard" if "rules" in parts else args.size,
            ingestion_size=args.ingestion_size or args.size,
            rounds=rounds,
            runs_a_round=math.ceil(args.runs / rounds),
            clients=args.clients,
            repeats=args.repeats,
            peer_repeats=args.peer_repeats,
        ),
        apis=contenders({NITROX: [args.nitrox, "api"], PEER: peer_api}),
        consumers=contenders(consumers),
        tuned_peers=[
            Contender(f"{PEER} {flags}", peer_api + shlex.split(flags))
            for flags in args.peer_tuning
        ],
        running_peer=running(args.peer_address, args.peer_pid),
        running_clickhouse=running(args.clickhouse_address, args.clickhouse_pid),
        kinds=[kind for kind in KINDS if not named or kind.name in named],
        drained=[kind for kind in KINDS if kind.name in timed],
        queries=[] if parts == {"ingestion"} else queries,
        runs=args.runs,
        stated_peer_bytes=args.peer_memory_mb and args.peer_memory_mb * 10**6,
        json=args.json,
    )
