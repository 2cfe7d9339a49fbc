"""A fixed job by which figures from different machines can be scaled."""

import json
import time
from collections.abc import Iterable
from itertools import islice
from statistics import median

SAMPLE_MESSAGES = 5000
ROUND_SECONDS = 0.3
ROUNDS = 3


def json_loads_rate(messages: Iterable[bytes]) -> float:
    """Messages that `json.loads` parses in a CPU second."""
    sample = list(islice(messages, SAMPLE_MESSAGES))
    rates = []
    for _ in range(ROUNDS):
        parsed, start = 0, time.thread_time()
        while (spent := time.thread_time() - start) < ROUND_SECONDS:
            for message in sample:
                json.loads(message)
            parsed += len(sample)
        rates.append(parsed / spent)
    return median(rates)
