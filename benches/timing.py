"""Times each query on every side, in a way that the host's drift does not decide.

A round goes through the whole workload. At each query the sides take short turns, one right after
another, so they meet the host in the same state; who goes first changes from round to round. A
query's figure is the median of its rounds, which lie far enough apart that a bad spell spoils few.
"""

import report
from api import Api, Cost, median_cost
from clickhouse import ClickHouse
from figures import NITROX, QueryResult
from options import Options

# Each turn has a new connection, and the side's own to ClickHouse may have been closed meanwhile.
WARM_UPS_A_TURN = 2


def time_queries(
    apis: dict[str, Api], options: Options, clickhouse: ClickHouse
) -> list[QueryResult]:
    method, sides = options.method, list(apis)
    costs: dict[str, dict[str, list[Cost]]] = {
        query.name: {side: [] for side in sides} for query in options.queries
    }
    report.progress(f"Timing queries; Nitrox's API is process {apis[NITROX].process.pid}")
    for number in range(method.rounds):
        for query in options.queries:
            for side in sides:
                cost = apis[side].measure(query, method.runs_a_round, clickhouse, WARM_UPS_A_TURN)
                costs[query.name][side].append(cost)
        sides.append(sides.pop(0))
        report.progress(f"Timed round {number + 1} of {method.rounds}")
    return [
        QueryResult(name, {side: median_cost(each) for side, each in rounds.items()}, rounds)
        for name, rounds in costs.items()
    ]
