"""The benchmark's command line."""

import argparse
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase

from processes import Contender
from workload import KINDS, SIZES, Kind, Query, load_queries


@dataclass(frozen=True)
class Options:
    nitrox: str
    # Nitrox first. There are no consumers when ingestion is left out.
    consumers: list[Contender]
    apis: list[Contender]
    sizes: list[str]
    kinds: list[Kind]
    queries: list[Query]
    # Measure optimizations on many errors, in the place of everything else.
    rules: bool
    seed: int
    repeats: int
    runs: int


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measure the CPU that Nitrox spends on ingestion and on queries.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--nitrox", metavar="PATH", default="nitrox", help="measure this binary; build nothing")
    add("--only", choices=["ingestion", "queries", "rules"], help="measure one part, or rules")
    add("--size", choices=SIZES, help="measure at one size")
    kinds = [kind.name for kind in KINDS]
    add("--kind", choices=kinds, action="append", help="load only this stream; repeatable")
    add("--query", metavar="GLOB", action="append", help="run only these queries; repeatable")
    add("--seed", type=int, default=0, help="of the generated messages (%(default)s)")
    add("--repeats", type=positive, default=3, help="drains of each backlog (%(default)s)")
    add("--runs", type=positive, default=30, help="timed requests of each query (%(default)s)")
    add("--peer-api", metavar="COMMAND", help="an API to compare, with its result cache off")
    add("--peer-consumer", metavar="COMMAND", help="a consumer to compare")
    return parser


def parse_options() -> Options:
    parser = make_parser()
    args = parser.parse_args()

    def contenders(role: str, peer: str | None) -> list[Contender]:
        nitrox = Contender("Nitrox", [args.nitrox, role])
        return [nitrox, Contender("peer", shlex.split(peer))] if peer else [nitrox]

    queries, patterns = load_queries(), args.query or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(query.name, pattern) for query in queries):
            names = ", ".join(query.name for query in queries)
            parser.error(f"no query matches {pattern!r}; there are {names}")
    chosen = [q for q in queries if any(fnmatchcase(q.name, each) for each in patterns)]

    kinds = ["errors"] if args.only == "rules" else args.kind

    return Options(
        nitrox=args.nitrox,
        consumers=[] if args.only == "queries" else contenders("consumer", args.peer_consumer),
        apis=contenders("api", args.peer_api),
        sizes=[args.size] if args.size else list(SIZES),
        kinds=[kind for kind in KINDS if not kinds or kind.name in kinds],
        queries=[] if args.only == "ingestion" else chosen,
        rules=args.only == "rules",
        seed=args.seed,
        repeats=args.repeats,
        runs=args.runs,
    )
