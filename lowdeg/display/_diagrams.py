"""Draw a rooted multigraph as SVG.

The test point 0 is a filled square and the samples are circles, each with the power of its label if that is not 1.
Up to four parallel edges are drawn one by one; more become one thick edge with their count.
"""

import math
from collections.abc import Sequence

_INK, _ROOT = "#30343b", "#D55E00"
_VERTEX = 10
_MOST_STRANDS = 4

Point = tuple[float, float]


def diagram_svg(edges: Sequence[tuple[int, int, int]], powers: Sequence[int]) -> str:
    """Draw the edges (i, j, multiplicity) on the vertices 0..p, where samples 1..p have the given label powers."""
    count = len(powers) + 1
    radius = max(30.0, 27 / math.sin(math.pi / max(count, 2)))
    angles = [math.pi + 2 * math.pi * vertex / count for vertex in range(count)]
    points = [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]
    # Labels of powers stand outside the polygon, and need room there.
    labels = {
        vertex: (points[vertex][0] * (1 + 22 / radius), points[vertex][1] * (1 + 22 / radius))
        for vertex, power in enumerate(powers, 1)
        if power != 1
    }
    shapes = [_edge(points[i], points[j], multiplicity) for i, j, multiplicity in edges]
    shapes += [_vertex(vertex, point) for vertex, point in enumerate(points)]
    for vertex, point in labels.items():
        power = f'<tspan dy="-5" font-size="9">{int(powers[vertex - 1])}</tspan>'
        shapes.append(_label(point, f'<tspan font-style="italic">y</tspan>{power}', _INK))
    xs, ys = zip(*points, *labels.values(), strict=True)
    margin = _VERTEX + 5
    width, height = max(xs) - min(xs) + 2 * margin, max(ys) - min(ys) + 2 * margin
    box = f'x="{min(xs) - margin:.1f}" y="{min(ys) - margin:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" role="img" '
        f'viewBox="{min(xs) - margin:.1f} {min(ys) - margin:.1f} {width:.1f} {height:.1f}" '
        f'font-family="sans-serif" font-size="12"><rect {box} rx="6" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _edge(start: Point, end: Point, multiplicity: int) -> str:
    (x0, y0), (x1, y1) = start, end
    if multiplicity > _MOST_STRANDS:
        # Off the middle when the edge crosses the centre, where the counts of two diagonals would overlap.
        share = 0.32 if math.hypot(x0 + x1, y0 + y1) < 1 and math.dist(start, end) > 61 else 0.5
        x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
        return (
            f'<path d="M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}" stroke="{_INK}" stroke-width="3"/>'
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="8" fill="#fff"/>{_label((x, y), str(int(multiplicity)), _INK)}'
        )
    length = math.dist(start, end)
    strands = []
    for strand in range(multiplicity):
        bend = 9 * (strand - (multiplicity - 1) / 2) / length
        x, y = (x0 + x1) / 2 - bend * (y1 - y0), (y0 + y1) / 2 + bend * (x1 - x0)
        strands.append(
            f'<path d="M{x0:.1f} {y0:.1f}Q{x:.1f} {y:.1f} {x1:.1f} {y1:.1f}" '
            f'fill="none" stroke="{_INK}" stroke-width="1.2"/>'
        )
    return "".join(strands)


def _vertex(vertex: int, point: Point) -> str:
    x, y = point
    if vertex == 0:
        side = 2 * _VERTEX
        square = f'<rect x="{x - _VERTEX:.1f}" y="{y - _VERTEX:.1f}" width="{side}" height="{side}" rx="3" '
        return f'{square}fill="{_ROOT}"/>{_label(point, "0", "#fff")}'
    circle = f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_VERTEX}" fill="#fff" stroke="{_INK}" stroke-width="1.2"/>'
    return circle + _label(point, str(vertex), _INK)


def _label(point: Point, markup: str, colour: str) -> str:
    return f'<text x="{point[0]:.1f}" y="{point[1] + 4.2:.1f}" text-anchor="middle" fill="{colour}">{markup}</text>'
