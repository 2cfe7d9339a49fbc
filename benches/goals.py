"""The goals that Nitrox has beside Snuba, and whether a run's figures meet them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import geometric_mean, median

from api import Cost
from figures import LIMIT, NITROX, PEER, Figures, Verdict
from workload import MAIN_KINDS


@dataclass(frozen=True)
class Goal:
    unit: str
    # How many times better than the peer.
    goal: int | None
    at_least: int
    more_is_better: bool = False

    def judge(self, measure: str, by_side: Mapping[str, float]) -> Verdict:
        def advantage(side: str) -> float | None:
            if side not in by_side or PEER not in by_side:
                return None
            ratio = by_side[side] / by_side[PEER]
            return ratio if self.more_is_better else 1 / ratio

        ratio = advantage(NITROX)
        return Verdict(
            measure=measure,
            unit=self.unit,
            goal=self.goal,
            at_least=self.at_least,
            nitrox=by_side.get(NITROX),
            peer=by_side.get(PEER),
            ratio=ratio,
            limit=advantage(LIMIT),
            outcome=self._outcome(ratio),
        )

    def _outcome(self, ratio: float | None) -> str:
        if ratio is None:
            return "not measured"
        if self.goal and ratio >= self.goal:
            return "goal"
        return "at least" if ratio >= self.at_least else "NO"


API_CPU = Goal("ms", 100, 50)
WORST_API_CPU = Goal("ms", None, 20)
QUERY_CPU = Goal("ms", 3, 2)
SATURATION = Goal("queries/s", 3, 2, more_is_better=True)
CONSUMER_CPU = Goal("messages/CPU s", 10, 5, more_is_better=True)
INGESTION_CPU = Goal("messages/CPU s", 5, 3, more_is_better=True)
MEMORY = Goal("MB", 100, 50)
LAUNCH = Goal("ms", 100, 30)


def judge_queries(figures: Figures) -> Iterator[Verdict]:
    def api_ms(costs: Mapping[str, Cost]) -> dict[str, float]:
        return {side: cost.api_cpu_seconds * 1e3 for side, cost in costs.items()}

    means = figures.mean_costs()
    yield API_CPU.judge("API CPU a query", api_ms(means))

    each = [
        WORST_API_CPU.judge(f"The worst query ({query.name})", api_ms(query.costs))
        for query in figures.queries
    ]
    unmeasured = WORST_API_CPU.judge("The worst query", {})
    yield min(each, key=lambda verdict: verdict.ratio or 0, default=unmeasured)

    both_ms = {
        side: geometric_mean(query.costs[side].cpu_seconds for query in figures.queries) * 1e3
        for side in means
    }
    yield QUERY_CPU.judge("CPU a query, with ClickHouse's", both_ms)

    rates = {name: flood.queries_a_second for name, flood in figures.saturation.items()}
    if peers := [rate for name, rate in rates.items() if name.startswith(PEER)]:
        rates[PEER] = max(peers)
    yield SATURATION.judge("Saturation", rates)


def judge_ingestion(figures: Figures) -> Iterator[Verdict]:
    alone: dict[str, dict[str, float]] = {kind: {} for kind in MAIN_KINDS}
    both: dict[str, dict[str, float]] = {kind: {} for kind in MAIN_KINDS}
    for result in (each for each in figures.ingestion if each.kind in MAIN_KINDS):
        for side in result.drains:
            own = result.median(side).consumer_cpu_seconds
            # The limit inserts nothing, so it is charged what Nitrox's inserts cost.
            inserts = result.median(NITROX if side == LIMIT else side).clickhouse_cpu_seconds
            alone[result.kind][side] = result.messages / own
            both[result.kind][side] = result.messages / (own + inserts)
    for kind, rates in alone.items():
        yield CONSUMER_CPU.judge(f"Consumer of {kind}", rates)
    for kind, rates in both.items():
        yield INGESTION_CPU.judge(f"Consumer of {kind}, with ClickHouse", rates)


def judge_footprint(figures: Figures) -> Iterator[Verdict]:
    megabytes = {}
    if memory := figures.memory:
        megabytes[NITROX] = memory.nitrox_bytes / 1e6
        if peer := memory.stated_peer_bytes or (memory.peer and memory.peer.estimate_bytes):
            megabytes[PEER] = peer / 1e6
    yield MEMORY.judge("Idle memory (the peer's is an estimate)", megabytes)

    launch_ms = {side: median(each) * 1e3 for side, each in figures.launch_seconds.items()}
    yield LAUNCH.judge("Launch to first answer", launch_ms)


def judge(figures: Figures) -> list[Verdict]:
    queries = list(judge_queries(figures))
    # A wrong answer may be a cheap one. The list of columns costs nothing.
    if any(not each.startswith("meta") for found in figures.differences.values() for each in found):
        queries = [replace(verdict, outcome="NO: rows differ") for verdict in queries]
    return [*queries, *judge_ingestion(figures), *judge_footprint(figures)]
