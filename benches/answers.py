"""Compares two servers' answers, allowing for the order of rows and for rounding."""

import json
import math
from collections.abc import Iterator
from typing import Any

RELATIVE_TOLERANCE = 1e-6


def sort_key(value: Any) -> str:
    """Text that is the same for values that differ only by rounding or by the order of keys."""
    if isinstance(value, dict):
        return str([(key, sort_key(value[key])) for key in sorted(value)])
    if isinstance(value, list):
        return str([sort_key(item) for item in value])
    if isinstance(value, float) and math.isfinite(value):
        rounded = round(value, 4)
        return str(int(rounded) if rounded.is_integer() else rounded)
    return json.dumps(value)


def same_scalar(ours: Any, theirs: Any) -> bool:
    if {type(ours), type(theirs)} in ({float}, {int, float}):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=RELATIVE_TOLERANCE)
    return type(ours) is type(theirs) and bool(ours == theirs)


def walk(path: str, ours: Any, theirs: Any) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            if key in ours and key in theirs:
                yield from walk(f"{path}.{key}", ours[key], theirs[key])
            else:
                yield f"{path}.{key}: only in {'ours' if key in ours else 'theirs'}"
    elif isinstance(ours, list) and isinstance(theirs, list):
        if len(ours) != len(theirs):
            yield f"{path}: {len(ours)} items against {len(theirs)}"
        else:
            for index, pair in enumerate(zip(ours, theirs, strict=True)):
                yield from walk(f"{path}[{index}]", *pair)
    elif not same_scalar(ours, theirs):
        yield f"{path}: {ours!r:.80} against {theirs!r:.80}"


def differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    """Describe the first difference in each of `meta`, `data` and `totals`."""
    rows = [sorted(answer["data"], key=sort_key) for answer in (ours, theirs)]
    parts = (
        walk("meta", ours.get("meta"), theirs.get("meta")),
        walk("data", *rows),
        walk("totals", ours.get("totals"), theirs.get("totals")),
    )
    return [first for part in parts if (first := next(part, None))]
