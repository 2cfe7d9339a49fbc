"""Draws the figures of a run beside Snuba as SVG.

Usage: python3 benches/plot.py FIGURES.json >PLOT.svg
"""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

WIDTH, LINE = 800, 22
QUERIES_HEIGHT = 380
# The background is the page's, so each colour has to stand out from both white and black.
INK = "#737c87"
COLOURS = {"peer": "#d2691e", "Nitrox": "#2f81f7", "limit": "#2da44e"}


@dataclass(frozen=True)
class LogScale:
    """Maps the powers of ten around some values onto the pixels from `start` to `end`."""

    low: int
    high: int
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "LogScale":
        powers = [math.log10(value) for value in values]
        return cls(math.floor(min(powers)), math.floor(max(powers)) + 1, start, end)

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1)]


def element(tag: str, content: str = "", /, **attributes: str | float) -> str:
    pairs = (
        f'{name.replace("_", "-")}="{value if isinstance(value, str) else round(value, 2)}"'
        for name, value in attributes.items()
    )
    return f"<{tag} {' '.join(pairs)}" + (f">{content}</{tag}>" if content else "/>")


def text(x: float, middle: float, words: str, **attributes: str | float) -> str:
    return element("text", escape(words), x=x, y=middle + 4.5, **attributes)


def heading(y: float, words: str) -> str:
    return text(10, y, words, font_size=15, font_weight=600)


def grid_line(x1: float, y1: float, x2: float, y2: float) -> str:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=INK, opacity=0.3)


def marker(kind: str, x: float, y: float) -> str:
    """Each has a shape of its own, for those who cannot tell the colours apart."""
    paint: dict[str, str | float] = {"fill": COLOURS.get(kind, "none")}
    if kind == "Nitrox":
        return element("circle", cx=x, cy=y, r=4, **paint)
    if kind not in COLOURS:
        paint |= {"stroke": INK, "stroke_width": 2}
    outline = {
        "peer": "m-3.5 -3.5h7v7h-7z",
        "limit": "m0 -4.5l4.5 8h-9z",
        "goal": "m0 -8v16",
        "at_least": "m4 -7h-4v14h4",
    }
    return element("path", d=f"M{x:.1f} {y:.1f}{outline[kind]}", **paint)


def legend(x: float, y: float, labels: dict[str, str]) -> Iterator[str]:
    for kind, label in labels.items():
        yield marker(kind, x, y)
        yield text(x + 11, y, label)
        x += 36 + 6.8 * len(label)


def draw_queries(queries: Sequence[Any], top: float) -> Iterator[str]:
    costs = [
        {side: cost["api_cpu_seconds"] * 1e3 for side, cost in query["costs"].items()}
        for query in queries
    ]
    costs.sort(key=lambda by_side: by_side["peer"])
    left, right, bottom = 76, WIDTH - 20, top + QUERIES_HEIGHT - 50
    scale = LogScale.around((ms for each in costs for ms in each.values()), bottom, top + 66)

    yield heading(top + 16, "The API's CPU for each query")
    labels = {"peer": "Snuba", "Nitrox": "Nitrox", "limit": "A proxy that only forwards"}
    yield from legend(left, top + 42, {side: labels[side] for side in labels if side in costs[0]})
    for tick in scale.ticks():
        yield grid_line(left, scale(tick), right, scale(tick))
        yield text(left - 8, scale(tick), f"{tick:,g} ms", text_anchor="end")
    for index, by_side in enumerate(costs):
        x = left + (index + 0.5) * (right - left) / len(costs)
        yield from (marker(side, x, scale(ms)) for side, ms in by_side.items())
    caption = f"{len(costs)} queries, in the order of what they cost Snuba"
    yield text((left + right) / 2, bottom + 16, caption, text_anchor="middle")


def draw_verdicts(verdicts: Sequence[Any], top: float) -> Iterator[str]:
    marks = {"at_least": "at_least", "goal": "goal", "limit": "limit", "Nitrox": "ratio"}
    values = [verdict[key] for verdict in verdicts for key in marks.values() if verdict[key]]
    left, first = 365, top + 74
    bottom = first + LINE * (len(verdicts) - 0.5)
    scale = LogScale.around([1, *values], left, WIDTH - 30)

    yield heading(top + 16, "How many times better than Snuba")
    labels = {"Nitrox": "Nitrox", "limit": "The limit", "at_least": "At least", "goal": "Goal"}
    yield from legend(left, top + 42, labels)
    for tick in scale.ticks():
        yield grid_line(scale(tick), first - LINE / 2, scale(tick), bottom)
        yield text(scale(tick), bottom + 14, f"{tick:,g}x", text_anchor="middle")
    for index, verdict in enumerate(verdicts):
        y, ratio = first + index * LINE, verdict["ratio"]
        blue = COLOURS["Nitrox"]
        yield text(10, y, verdict["measure"].partition(" (")[0])
        # Rounded down, so that no figure seems to meet a goal that it misses.
        label = f"{int(ratio):,}x" if ratio >= 10 else f"{int(ratio * 10) / 10}x"
        yield text(left - 10, y, label, text_anchor="end", font_weight=600, fill=blue)
        yield element("line", x1=scale(1), y1=y, x2=scale(ratio), y2=y, stroke=blue, stroke_width=2)
        yield from (
            marker(kind, scale(verdict[key]), y) for kind, key in marks.items() if verdict[key]
        )


def draw(figures: Any) -> str:
    queries = [query for query in figures["queries"] if "peer" in query["costs"]]
    verdicts = [verdict for verdict in figures["verdicts"] if verdict["ratio"]]
    if not verdicts:
        raise ValueError("the run had no peer")
    top = QUERIES_HEIGHT if queries else 0
    height = top + 96 + LINE * len(verdicts)
    shapes = [*(draw_queries(queries, 0) if queries else ()), *draw_verdicts(verdicts, top)]
    return element(
        "svg",
        "\n".join(
            ["", f"<title>Nitrox beside Snuba on {escape(figures['setting'])}</title>", *shapes, ""]
        ),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {height}",
        width=WIDTH,
        height=height,
        fill=INK,
        font_family="system-ui, sans-serif",
        font_size=13,
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(draw(json.loads(Path(sys.argv[1]).read_bytes())))
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot draw {sys.argv[1]}: {error}")
    except (KeyError, TypeError):
        sys.exit(f"error: {sys.argv[1]} is not what `benches/run --json` writes")


if __name__ == "__main__":
    main()
