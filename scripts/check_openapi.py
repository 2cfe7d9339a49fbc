"""Check a server against its own OpenAPI document, with Schemathesis.

It stores and deletes rows, so give it a throwaway server, and that server's NITROX_TOKEN_SECRET.
Schemathesis also loads this file for its hooks.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import schemathesis
from hypothesis import strategies
from schemathesis import Case, CheckContext, Response

# JSON Schema cannot bound a date, and ClickHouse's types do.
times = strategies.datetimes(
    datetime(2001, 1, 1), datetime(2090, 1, 1), timezones=strategies.just(UTC)
)
schemathesis.openapi.format("date-time", times.map(datetime.isoformat))
schemathesis.openapi.format("date", times.map(datetime.date).map(date.isoformat))
schemathesis.serializer.alias("application/x-ndjson", "application/json")


def is_positive(case: Case[Any]) -> bool:
    return case.meta is not None and case.meta.generation.mode.is_positive


@schemathesis.check
def fitting_message_is_stored(_: CheckContext, response: Response, case: Case[Any]) -> None:
    if case.path.startswith("/ingest/") and case.method == "POST" and is_positive(case):
        schemas = case.operation.schema.raw_schema["components"]["schemas"]
        schema = schemas[case.path.removeprefix("/ingest/") + ".message"]
        assert response.status_code == 200 or schema.get("x-has-logic"), response.text


@schemathesis.check
def fitting_body_has_the_right_keys(_: CheckContext, response: Response, case: Case[Any]) -> None:
    """Random text is seldom a query, so this is as far as a body that fits must get."""
    if case.path.endswith(("/snql", "/mql")) and is_positive(case) and response.status_code == 400:
        assert response.json()["error"]["type"] != "schema", response.text


CONFIG = """
seed = 1
warnings = false
generation.database = "none"
generation.max-examples = 3
suppress-health-check = ["too_slow"]
phases.stateful.enabled = false
# The two checks above take its place.
checks.positive_data_acceptance.enabled = false

# The decoder converts more than a message's schema promises.
[[operations]]
include-path-regex = "^/ingest/"
checks.negative_data_rejection.enabled = false

# A DELETE there is about a storage of that name.
[[operations]]
include-path = "/datasets"
checks.unsupported_method.enabled = false

# It answers 503 if ClickHouse is slow, as the document says.
[[operations]]
include-path = "/ready"
checks.not_a_server_error.enabled = false

# Datasets share their handlers, so one is enough for the phase that tries every boundary.
[[operations]]
exclude-path-regex = "^/(web/snql|(web|ingest)/page_views|subscriptions|dead-letters|ready)"
phases.coverage.enabled = false
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nitrox", help="the binary, to make a token")
    parser.add_argument("url")
    arguments, further = parser.parse_known_args()
    token = subprocess.check_output([arguments.nitrox, "token", "--scope", "admin"], text=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schemathesis.toml").write_text(CONFIG)
        command = ["schemathesis", "run", f"{arguments.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {token.strip()}"]
        hooks = {
            "SCHEMATHESIS_HOOKS": Path(__file__).stem,
            "PYTHONPATH": str(Path(__file__).resolve().parent),
        }
        sys.exit(subprocess.call(command + further, cwd=folder, env=os.environ | hooks))


if __name__ == "__main__":
    main()
