"""Leaves out the parts of the workload that cannot be measured with the Nitrox at hand."""

from dataclasses import replace

import report
from api import serving
from clickhouse import ClickHouse
from options import Options
from processes import BenchmarkError, Contender


def narrow(options: Options, clickhouse: ClickHouse) -> Options:
    """Keep the streams and queries that Nitrox's build has, and print the names of the rest."""
    reasons: dict[str, str] = {}
    # Only an API that takes messages tells which storages it has.
    with serving(Contender("Nitrox", [options.nitrox, "api", "--http-ingest"]), clickhouse) as api:
        for kind in options.kinds:
            if api.lacks(f"/ingest/{kind.storage}", b"", {"storage"}):
                reasons[kind.name] = f"Nitrox has no storage `{kind.storage}`"
        kinds = [kind for kind in options.kinds if kind.name not in reasons]

        for query in options.queries:
            if api.lacks(query.path, query.body, {"dataset", "not_found"}):
                reasons[query.name] = f"Nitrox has no `{query.path}`"
            elif absent := sorted(query.reads - {kind.name for kind in kinds}):
                reasons[query.name] = f"no {' or '.join(absent)} are loaded"
        queries = [query for query in options.queries if query.name not in reasons]

    report.print_omissions(reasons)
    drained = [kind for kind in options.drained if kind in kinds]
    read = [kind for kind in kinds if any(kind.name in query.reads for query in queries)]
    if not drained and not read:
        raise BenchmarkError("nothing is left to measure")
    return replace(options, kinds=read, drained=drained, queries=queries)
