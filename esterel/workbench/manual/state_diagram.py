"""Draws a state machine from the top down, as a layered graph after Sugiyama, Tagawa and Toda.

Labels are boxes of the layout, so they cover nothing.
"""

from __future__ import annotations

from itertools import combinations, pairwise
from math import hypot
from statistics import fmean
from typing import NamedTuple

from esterel.workbench.manual.markup import LINE, Markup, arrowhead, drawing, tag, width_of
from esterel.workbench.manual.mealy import MealyMachine, MealyState, Transition, format_product

SWEEPS = 12
RELAXATIONS = 150
STIFFNESS = 12  # the pull between two boxes of one edge, which have no left side: it keeps the edge straight
GAP_ACROSS, GAP_DOWN = 18, 30


class Box:
    """Edges meet it at `x`. It reaches `left` and `right` of that, and `y` is its middle."""

    def __init__(self, layer: int, left: float, right: float, height: float) -> None:
        self.layer = layer
        self.left, self.right, self.height = left, right, height
        self.x = self.y = 0.0
        self.above: list[Box] = []
        self.below: list[Box] = []

    def link(self, lower: Box) -> None:
        """To a box of the next layer."""
        self.below.append(lower)
        lower.above.append(self)


class _Cluster(NamedTuple):
    origin: float
    pull: int
    size: int


def arrange(boxes: list[Box]) -> tuple[float, float]:
    """Gives the width and height of the whole. A box gets the height of its layer, and no two overlap."""
    layers = [[box for box in boxes if box.layer == n] for n in range(max(box.layer for box in boxes) + 1)]
    layers = _untangled(layers)
    for sweep in range(RELAXATIONS):
        for layer in layers if sweep % 2 else reversed(layers):
            _spread(layer)
    shift, top = GAP_ACROSS - min(box.x - box.left for box in boxes), GAP_DOWN / 2
    for layer in layers:
        height = max(box.height for box in layer)
        for box in layer:
            box.x, box.y, box.height = box.x + shift, top + height / 2, height
        top += height + GAP_DOWN
    return max(box.x + box.right for box in boxes) + GAP_ACROSS, top - GAP_DOWN / 2


def _untangled(layers: list[list[Box]]) -> list[list[Box]]:
    """Sorts each layer by the mean position of its neighbours, down and up, and keeps the best order seen."""
    positions = {box: n for layer in layers for n, box in enumerate(layer)}
    tried = []
    for sweep in range(SWEEPS):
        for layer in reversed(layers) if sweep % 2 else layers:
            means = {
                box: fmean([positions[other] for other in (box.below if sweep % 2 else box.above) or [box]])
                for box in layer
            }
            layer.sort(key=means.__getitem__)
            positions.update((box, n) for n, box in enumerate(layer))
        tried.append((sum(_crossings(layer, positions) for layer in layers), [list(layer) for layer in layers]))
    return min(tried, key=lambda trial: trial[0])[1]


def _crossings(layer: list[Box], positions: dict[Box, int]) -> int:
    edges = [(positions[box], positions[lower]) for box in layer for lower in box.below]
    return sum((a - c) * (b - d) < 0 for (a, b), (c, d) in combinations(edges, 2))


def _spread(layer: list[Box]) -> None:
    """As near to their neighbours as their order and widths allow: boxes that would collide move as one block."""
    offsets, edge = [], 0.0
    for box in layer:
        offsets.append(edge + box.left)
        edge += box.left + box.right + GAP_ACROSS
    blocks: list[_Cluster] = []
    for box, offset in zip(layer, offsets, strict=True):
        neighbours = box.above + box.below or [box]
        pulls = [1 if box.left or other.left else STIFFNESS for other in neighbours]
        block = _Cluster(fmean([other.x for other in neighbours], pulls) - offset, sum(pulls), 1)
        while blocks and blocks[-1].origin > block.origin:
            other = blocks.pop()
            origin = fmean([other.origin, block.origin], [other.pull, block.pull])
            block = _Cluster(origin, other.pull + block.pull, other.size + block.size)
        blocks.append(block)
    origins = [block.origin for block in blocks for _ in range(block.size)]
    for box, offset, origin in zip(layer, offsets, origins, strict=True):
        box.x = origin + offset


RADIUS = 19
LOOP = 30  # how far an edge from a state to itself reaches out
PADDING = 6

Line = tuple[str, str]  # a guard and the outputs
Point = tuple[float, float]


def state_name(number: int, state: MealyState) -> str:
    return {"start": "start", "ended": "end"}.get(state.kind, str(number))


def draw_states(name: str, machine: MealyMachine) -> Markup:
    labels: dict[tuple[int, int], list[Line]] = {}
    for transition in machine.transitions:
        labels.setdefault((transition.source, transition.target), []).extend(_lines(transition))
    loops = [labels.pop((number, number), []) for number in range(len(machine.states))]
    ranks = _ranks(len(machine.states), list(labels))
    nodes = [
        Box(2 * rank, RADIUS, RADIUS + (LOOP + _width(loop) if loop else 0), max(2 * RADIUS, LINE * len(loop)))
        for rank, loop in zip(ranks, loops, strict=True)
    ]
    routes = [_route(nodes[source], nodes[target], lines) for (source, target), lines in labels.items()]
    size = arrange(nodes + [box for route in routes for box in route[1:-1]])
    shapes = [_edge(route, lines) for route, lines in zip(routes, labels.values(), strict=True)]
    shapes += [_loop(node, lines) for node, lines in zip(nodes, loops, strict=True) if lines]
    for number, (node, state) in enumerate(zip(nodes, machine.states, strict=True)):
        text = tag("text.centred", state_name(number, state), x=node.x, y=node.y)
        shapes.append(tag(f"g.state.{state.kind}", tag("circle", cx=node.x, cy=node.y, r=RADIUS), text))
    return drawing("fitted", f"The states of {name}", *size, *shapes)


def _lines(transition: Transition) -> list[Line]:
    outputs = " / " + " ".join(transition.outputs) if transition.outputs else ""
    return [(format_product(product), outputs) for product in transition.guard]


def _width(lines: list[Line]) -> float:
    return width_of(*["".join(line) for line in lines]) + PADDING


def _ranks(count: int, edges: list[tuple[int, int]]) -> list[int]:
    """An edge to a lower number is drawn upwards."""
    ranks = [0] * count
    for upper, lower in sorted((min(edge), max(edge)) for edge in edges):
        ranks[lower] = max(ranks[lower], ranks[upper] + 1)
    return ranks


def _route(source: Box, target: Box, lines: list[Line]) -> list[Box]:
    """A box in each layer from the source to the target. The second one holds the label."""
    way = 1 if target.layer > source.layer else -1
    label = Box(source.layer + way, 0, _width(lines), LINE * len(lines))
    route = [source, label, *[Box(n, 0, 0, 0) for n in range(label.layer + way, target.layer, way)], target]
    for upper, lower in pairwise(route[::way]):
        upper.link(lower)
    return route


def _edge(route: list[Box], lines: list[Line]) -> Markup:
    source, *between, target = route
    way = 1 if target.y > source.y else -1
    start, (x, y), leaving = _exit(source, between[0], way)
    path = f"M{start[0]:.1f} {start[1]:.1f}L{x:.1f} {y:.1f}"
    for box in between:
        entry = box.y - way * box.height / 2
        path += _curve((x, y), leaving, (box.x, entry), (0, -way)) + f"v{way * box.height:.1f}"
        (x, y), leaving = (box.x, entry + way * box.height), (0, way)
    tip, border, outwards = _exit(target, between[-1], -way)
    path += _curve((x, y), leaving, border, outwards) + f"L{tip[0]:.1f} {tip[1]:.1f}"
    head = arrowhead("head", *tip, -outwards[0], -outwards[1])
    return tag("g.transition", tag("path", d=path), head, _label(between[0].x + PADDING, between[0].y, lines))


def _exit(state: Box, neighbour: Box, way: int) -> tuple[Point, Point, Point]:
    """Where an edge to a neighbour above or below leaves the circle and the layer, and its direction."""
    dx, dy = neighbour.x - state.x, way * (1.5 * state.height + abs(neighbour.x - state.x) * 0.6)
    dx, dy = dx / hypot(dx, dy), dy / hypot(dx, dy)
    rim, border = [(state.x + reach * dx, state.y + reach * dy) for reach in (RADIUS, state.height / 2 / abs(dy))]
    return rim, border, (dx, dy)


def _curve(start: Point, leaving: Point, end: Point, outwards: Point) -> str:
    reach = abs(end[1] - start[1]) * 0.6
    controls = [(x + reach * dx, y + reach * dy) for (x, y), (dx, dy) in ((start, leaving), (end, outwards))]
    return "C" + " ".join([f"{x:.1f} {y:.1f}" for x, y in (*controls, end)])


def _loop(state: Box, lines: list[Line]) -> Markup:
    x, y = state.x + RADIUS - 1, state.y
    path = tag("path", d=f"M{x:.1f} {y - 7:.1f}c{LOOP} -12 {LOOP} 26 0 14")
    return tag("g.transition", path, arrowhead("head", x, y + 7, -0.96, -0.28), _label(x + LOOP, y, lines))


def _label(x: float, middle: float, lines: list[Line]) -> Markup:
    top = middle - LINE * (len(lines) - 1) / 2
    texts = [
        tag("text", guard, tag("tspan.output", outputs), x=x, y=top + LINE * n)
        for n, (guard, outputs) in enumerate(lines)
    ]
    return tag("g.label", *texts)
