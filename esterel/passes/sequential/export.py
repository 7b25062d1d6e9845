"""From a design back to a netlist: its `and` gates are grouped into sums of products, and named."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from math import inf
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Cube, Gate, Input, Node, Origin, Register, Step, Wire, Zero
from esterel.logic.network import Network
from esterel.passes.sequential.design import WorkingDesign
from esterel.passes.sequential.editor import Editor, ProofResult
from esterel.support.graphs import cone

LITERALS_FOR_FEWER_LEVELS = 1.6  # times those of the smallest grouping
MOST_LITERALS = 60  # of a cover that is multiplied out
MOST_LEVELS = 16
NAMED_ROLES = "signal", "emit"  # the first is preferred
NAMING_ATTEMPTS = 3  # each refuted match teaches a sample

Covers = dict[int, tuple[tuple[Cube, ...], bool]]  # for each node that stays: cubes, and is their `or` its negation?


def draft(design: WorkingDesign) -> Circuit:
    """The circuit as it stands, without names. Asking for it has no effect on the result."""
    return _to_circuit(design, _smallest_covers(design.network, ()), {})


def finish(editor: Editor, shallow: bool, keep_signals: bool) -> Circuit:
    """`shallow` groups the gates into few levels. `keep_signals` leaves a gate for each signal that is still there."""
    labels = _surviving_labels(editor)
    signals = {wire >> 1 for wire, label in labels.items() if keep_signals and label.role == "signal"}
    covers = _smallest_covers(editor.network, signals)
    if shallow and (found := _shallow_covers(editor.network, LITERALS_FOR_FEWER_LEVELS * _literals(covers))):
        return _to_circuit(editor.design, found[0], labels, unshared=found[1])
    return _to_circuit(editor.design, covers, labels)


def _surviving_labels(editor: Editor) -> dict[Wire, Origin]:
    """For each wire of a gate that is proved to equal a named wire of the specification, that wire's label."""
    specification = editor.design.specification
    wanted = [
        (specification.wires[2 * index], node.label)
        for role in NAMED_ROLES
        for index, node in enumerate(specification.circuit.nodes)
        if isinstance(node, Gate) and node.label and node.label.role == role
    ]
    labels: dict[Wire, Origin] = {}
    for _ in range(NAMING_ATTEMPTS):
        wires = [2 * node + negated for node in editor.network.gates() for negated in (0, 1)]
        by_value = {editor.values[wire]: wire for wire in wires if editor.values[wire] not in (0, editor.values[TRUE])}
        values = editor.samples.evaluate([wire for wire, _ in wanted])
        # Rare signals look alike in the samples, so the gate that a signal had at first is the best guess.
        matches = [
            named if named >> 1 in editor.network.fanins and editor.values[named] == value else by_value.get(value)
            for (named, _), value in zip(wanted, values, strict=True)
        ]
        refuted = []
        for (named, label), wire in zip(wanted, matches, strict=True):
            if wire is not None and wire not in labels and wire ^ 1 not in labels:
                result = editor.equals_specified(wire, named)
                if result is ProofResult.PROVED:
                    labels[wire] = label
                elif result is ProofResult.REFUTED:
                    refuted.append((named, label))
        if not refuted:
            break
        wanted = refuted
        editor.refresh()
    return labels


def _literals(covers: Covers) -> int:
    return sum([len(cube) for cubes, _ in covers.values() for cube in cubes])


def _smallest_covers(network: Network, kept: Container[int]) -> Covers:
    """Groups the `and` gates into as few sums of products as there can be without repeating a wire."""
    fanins = network.fanins
    gates = network.gates()
    as_sum: dict[int, int] = {}  # the gates saved behind this one, if it heads a sum
    as_product: dict[int, int] = {}  # or if it is one product of its reader's sum
    terms: dict[int, list[Wire]] = {}
    for node in gates:
        inner = [wire for wire in fanins[node] if network.is_private(wire)]
        as_product[node] = sum([as_sum[wire >> 1] for wire in inner])
        terms[node] = [w for w in inner if w & 1 and w >> 1 not in kept and as_product[w >> 1] >= as_sum[w >> 1]]
        as_sum[node] = as_product[node] + sum([1 + as_product[w >> 1] - as_sum[w >> 1] for w in terms[node]])
    covers: Covers = {}
    absorbed = set()
    for node in reversed(gates):
        if node in absorbed:
            continue
        own = set(terms[node])
        absorbed.update([wire >> 1 for wire in own])
        if own or all(wire & 1 for wire in fanins[node]):
            covers[node] = tuple([fanins[wire >> 1] if wire in own else (wire ^ 1,) for wire in fanins[node]]), True
        else:
            covers[node] = (fanins[node],), False
    return covers


def _to_circuit(
    design: WorkingDesign, covers: Covers, labels: Mapping[Wire, Origin], unshared: Container[int] = ()
) -> Circuit:
    """Each gate goes as late as it can. `labels` is keyed by the design's wires.

    An `unshared` gate is repeated for each sink that it drives, which saves a level of buffers in a netlist.
    """
    original, network = design.specification.circuit, design.network
    reads = {node: [wire >> 1 for cube in cubes for wire in cube] for node, (cubes, _) in covers.items()}
    nodes: list[Node] = [Zero(None)]
    image = {0: FALSE}

    def add(node: Node) -> Wire:
        nodes.append(node)
        return 2 * len(nodes) - 2

    def translate(wire: Wire, reader: Origin | None) -> Wire:
        if wire >> 1 in unshared:
            image.pop(wire >> 1, None)
        for node in cone([wire >> 1], reads.__getitem__, image):
            cubes, negated = covers[node]
            if 2 * node + (not negated) in labels and (len(cubes) == 1 or max(map(len, cubes)) == 1):
                cubes, negated = _complement(cubes), not negated
            label = labels.get(2 * node + negated)
            if opposite := labels.get(2 * node + (not negated)):
                label = opposite._replace(name=f"not_{opposite.name}")
            label = label or reader and Origin("control", "", reader.place)
            cubes = tuple([tuple(sorted([image[part >> 1] ^ (part & 1) for part in cube])) for cube in cubes])
            image[node] = add(Gate(label, cubes)) ^ negated
        return image[wire >> 1] ^ (wire & 1)

    for index, node in enumerate(original.nodes):
        if isinstance(node, Input):
            image[index] = add(node)
    registers = {n: Register(latch.label, latch.initial, FALSE, latch.domain) for n, latch in design.latches.items()}
    image |= {node: add(register) for node, register in registers.items()}
    drivers = iter([network.driver(sink) for sink in design.ports])
    for wire, step in original.steps().items():
        image[wire >> 1] = add(Step(step.label, translate(next(drivers), step.label), step.action))
    observed = defaultdict(list)  # two ports that shared a wire need not share one now
    for wire in original.observed():
        observed[wire].append(translate(next(drivers), original.nodes[wire >> 1].label))
    for index, register in registers.items():
        register.next = translate(network.driver(design.latches[index].sink), register.label)
    return original.rebuilt(nodes, lambda wire: observed[wire].pop(0))


def _complement(cubes: tuple[Cube, ...]) -> tuple[Cube, ...]:
    """Of a plain `and` or a plain `or`."""
    wires = [wire ^ 1 for cube in cubes for wire in cube]
    return tuple([(wire,) for wire in wires]) if len(cubes) == 1 else (tuple(wires),)


class _Option(NamedTuple):
    """A cover of a wire. `behind` is its share of the literals of the gates that it reads."""

    cubes: tuple[Cube, ...]
    behind: float

    @property
    def cost(self) -> float:
        return sum(map(len, self.cubes)) + self.behind


_IMPOSSIBLE = _Option((), inf)
_Options = dict[Wire, _Option]


def _shallow_covers(network: Network, most_literals: float) -> tuple[Covers, set[int]] | None:
    """Few levels of wide gates, repeating logic where it must: the covers that fit, and the gates of the last level."""
    gates = network.gates()
    roots = [network.driver(sink) >> 1 for sink in sorted(network.sinks)]
    by_level: list[_Options] = [{wire: _IMPOSSIBLE for node in gates for wire in (2 * node, 2 * node + 1)}]
    for _ in range(MOST_LEVELS):
        by_level.append(_one_level_more(network, gates, by_level[-1]))
        if all(_gate_cost(by_level[-1], root) < inf for root in roots):
            covers = _chosen(gates, roots, by_level)
            last = _last_level(covers, len(by_level) - 1)
            copies = Counter([root for root in roots if root in last])
            if sum([copies.get(n, 1) * sum(map(len, cubes)) for n, (cubes, _) in covers.items()]) <= most_literals:
                return covers, last
    return None


def _gate_cost(options: _Options, node: int) -> float:
    return min(options[2 * node].cost, options[2 * node + 1].cost) if 2 * node in options else 0


def _one_level_more(network: Network, gates: list[int], below: _Options) -> _Options:
    options: _Options = {}

    def choices(wire: Wire) -> list[_Option]:
        """To read the wire, or to take its cover in."""
        read = _Option(((wire,),), _gate_cost(below, wire >> 1) / len(network.readers[wire >> 1]))
        return [read, options.get(wire, _IMPOSSIBLE)]

    for node in gates:
        product = _Option(((),), 0)
        for wire in network.fanins[node]:
            product = min([_times(product, factor) for factor in choices(wire)], key=lambda option: option.cost)
        terms = [min(choices(wire ^ 1), key=lambda option: option.cost) for wire in network.fanins[node]]
        options[2 * node] = product
        options[2 * node + 1] = _option([c for term in terms for c in term.cubes], sum([term.behind for term in terms]))
    return options


def _times(first: _Option, second: _Option) -> _Option:
    count = len(first.cubes) * len(second.cubes)
    if count > MOST_LITERALS:
        return _IMPOSSIBLE
    cubes = [{*a, *b} for a in first.cubes for b in second.cubes]
    consistent = [tuple(sorted(cube)) for cube in cubes if len({wire >> 1 for wire in cube}) == len(cube)]
    if count > 1 and sum(map(len, consistent)) > MOST_LITERALS:
        return _IMPOSSIBLE
    return _option(consistent, first.behind + second.behind)


def _option(cubes: list[Cube], behind: float) -> _Option:
    cubes = list(dict.fromkeys(cubes))
    if 1 < len(cubes) <= MOST_LITERALS:
        sets = [set(cube) for cube in cubes]
        cubes = [cube for cube, own in zip(cubes, sets, strict=True) if not any(other < own for other in sets)]
    return _Option(tuple(cubes), behind) if cubes else _IMPOSSIBLE


def _chosen(gates: list[int], roots: list[int], by_level: list[_Options]) -> Covers:
    allowed = dict.fromkeys(roots, len(by_level) - 1)
    covers: Covers = {}
    for node in reversed(gates):
        if node in allowed:
            options = by_level[allowed[node]]
            negated = options[2 * node + 1].cost < options[2 * node].cost
            covers[node] = options[2 * node + negated].cubes, negated
            for read in [wire >> 1 for cube in covers[node][0] for wire in cube]:
                allowed[read] = min(allowed.get(read, MOST_LEVELS), allowed[node] - 1)
    return covers


def _last_level(covers: Covers, last: int) -> set[int]:
    levels: dict[int, int] = {}
    for node, (cubes, _) in reversed(covers.items()):
        levels[node] = 1 + max([levels.get(wire >> 1, 0) for cube in cubes for wire in cube])
    return {node for node, level in levels.items() if level == last}
