"""Results as an SVG bar chart of cost against each row's baseline, on a logarithmic axis."""

import math
from html import escape

from .model import THROUGHPUT, Result, Row
from .report import quantity

WIDTH = 900
AXIS_LEFT, AXIS_WIDTH = 190, 520
TOP, LINE = 76, 16
SUBJECT_COLOUR, OTHER_COLOUR, FAILED_COLOUR = "#0b6bcb", "#9aa3ad", "#b3261e"


def cost(row: Row, ratio: float) -> float:
    """Throughput is turned over, so that further left is faster in every row."""
    return 1 / ratio if row.unit == THROUGHPUT else ratio


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(content)}</text>'


def rectangle(left: float, right: float, y: float, height: float, colour: str) -> str:
    return f'<rect x="{left:.1f}" y="{y}" width="{max(right - left, 1):.1f}" height="{height}" fill="{colour}"/>'


class Axis:
    """Spans whole powers of two around every ratio and target."""

    def __init__(self, results: list[Result]) -> None:
        costs = [1.0, 2.0]
        for result in results:
            ratios = [result.row.target, *map(result.ratio, result.series)]
            costs += [cost(result.row, ratio) for ratio in ratios if ratio]
        self.low, self.high = math.floor(math.log2(min(costs))), math.ceil(math.log2(max(costs)))

    def x(self, value: float) -> float:
        return AXIS_LEFT + AXIS_WIDTH * (math.log2(value) - self.low) / (self.high - self.low)

    def grid(self, bottom: int) -> list[str]:
        shapes = []
        for power in range(self.low, self.high + 1):
            x = self.x(2**power)
            shapes.append(rectangle(x, x, TOP - 8, bottom - TOP, "#e3e6ea"))
            shapes.append(text(x, TOP - 12, f"{2**power}" if power >= 0 else f"1/{2**-power}", 'text-anchor="middle"'))
        return shapes


def bar(result: Result, name: str, axis: Axis, y: int) -> list[str]:
    row, ratio = result.row, result.ratio(name)
    shapes = [text(AXIS_LEFT - 8, y, name, 'text-anchor="end"')]
    if ratio is None:
        return [*shapes, text(AXIS_LEFT + 4, y, "failed", f'fill="{FAILED_COLOUR}"')]
    left, right = sorted((axis.x(1), axis.x(cost(row, ratio))))
    shapes.append(rectangle(left, right, y - 10, 11, SUBJECT_COLOUR if name == row.subject else OTHER_COLOUR))
    if name == row.subject and row.target:
        x = axis.x(cost(row, row.target))
        shapes.append(rectangle(x - 1, x + 1, y - 12, 15, "#000"))
    label = f"{cost(row, ratio):.2f}× ({quantity(result.series[name].median, row.unit)})"
    return [*shapes, text(AXIS_LEFT + AXIS_WIDTH + 12, y, label)]


def draw(machine: dict[str, str], results: list[Result]) -> str:
    axis, shapes, y = Axis(results), [], TOP
    for result in results:
        y += LINE
        shapes.append(text(12, y, f"{result.row.name}: {result.row.title}", 'font-weight="bold"'))
        for name in result.series:
            y += LINE
            shapes += bar(result, name, axis, y)
        y += LINE // 2
    title = "Time against the first line of each row. Left is faster; a black mark is the target."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}"'
            ' font-family="sans-serif" font-size="12">',
            rectangle(0, WIDTH, 0, y + LINE, "#fff"),
            text(12, 20, title, 'font-size="14" font-weight="bold"'),
            text(12, 38, "; ".join(machine[key] for key in ("processor", "system", "filesystem"))),
            *axis.grid(y + LINE // 2),
            *shapes,
            "</svg>\n",
        ]
    )
