"""What is measured. A new stream is a row of KINDS, and a new query a line of queries.jsonl."""

import json
from dataclasses import dataclass
from pathlib import Path

from messages import Maker, errors, group_attributes, metrics, occurrences, outcomes, transactions

SIZES = ("standard", "large")
# The streams that have goals. The others are measured only when they are asked for.
MAIN_KINDS = ("errors", "transactions", "outcomes", "metrics")


@dataclass(frozen=True)
class Kind:
    """A stream of messages, each of which becomes one row of `table`."""

    name: str
    make: Maker
    counts: dict[str, int]
    storage: str
    topic: str
    table: str
    # Tables that views fill from `table`.
    rollups: tuple[str, ...] = ()
    # Topics that the consumer writes; they are created ahead so that it does not wait for them.
    output_topics: tuple[str, ...] = ()
    # Kafka headers of every message.
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table, *self.rollups)

    @property
    def topics(self) -> tuple[str, ...]:
        return (self.topic, *self.output_topics)


KINDS = (
    Kind(
        name="errors",
        make=errors.error,
        counts={"standard": 20_000, "large": 100_000},
        storage="errors",
        topic="events",
        table="errors_local",
        output_topics=("snuba-commit-log", "event-replacements"),
    ),
    Kind(
        name="transactions",
        make=transactions.transaction,
        counts={"standard": 20_000, "large": 100_000},
        storage="transactions",
        topic="transactions",
        table="transactions_local",
        output_topics=("snuba-transactions-commit-log",),
    ),
    Kind(
        name="occurrences",
        make=occurrences.occurrence,
        counts={"standard": 2_000, "large": 10_000},
        storage="search_issues",
        topic="generic-events",
        table="search_issues_local_v2",
        output_topics=("snuba-generic-events-commit-log", "snuba-dead-letter-generic-events"),
    ),
    Kind(
        name="group_attributes",
        make=group_attributes.snapshot,
        # A second snapshot of an issue would replace its row.
        counts=dict.fromkeys(SIZES, group_attributes.ISSUES),
        storage="group_attributes",
        topic="group-attributes",
        table="group_attributes_local",
        output_topics=("snuba-dead-letter-group-attributes",),
    ),
    Kind(
        name="outcomes",
        make=outcomes.outcome,
        counts={"standard": 50_000, "large": 1_000_000},
        storage="outcomes_raw",
        topic="outcomes",
        table="outcomes_raw_local",
        rollups=("outcomes_hourly_local", "outcomes_daily_local_v2"),
    ),
    Kind(
        name="metrics",
        make=metrics.release_health,
        counts={"standard": 50_000, "large": 500_000},
        storage="metrics_raw",
        topic="snuba-metrics",
        table="metrics_raw_v2_local",
        rollups=(
            "metrics_counters_v2_local",
            "metrics_distributions_v2_local",
            "metrics_sets_v2_local",
        ),
        output_topics=("snuba-metrics-commit-log", "snuba-dead-letter-metrics"),
    ),
    Kind(
        name="generic_metrics",
        make=metrics.generic_counter,
        counts={"standard": 50_000, "large": 500_000},
        storage="generic_metrics_counters_raw",
        topic="snuba-generic-metrics",
        table="generic_metric_counters_raw_local",
        rollups=(
            "generic_metric_counters_aggregated_local",
            "generic_metric_counters_meta_local",
            "generic_metric_counters_meta_tag_values_local",
        ),
        output_topics=(
            "snuba-generic-metrics-counters-commit-log",
            "snuba-dead-letter-generic-metrics",
        ),
        headers=(("metric_type", "c"),),
    ),
)


@dataclass(frozen=True)
class Query:
    """A request shaped like one from Sentry's product pages."""

    name: str
    # The names of the kinds whose rows it needs.
    reads: frozenset[str]
    path: str
    body: bytes


def load_queries() -> list[Query]:
    lines = Path(__file__).with_name("queries.jsonl").read_bytes().splitlines()
    return [
        Query(
            each["name"], frozenset(each["reads"]), each["path"], json.dumps(each["body"]).encode()
        )
        for each in map(json.loads, lines)
    ]
