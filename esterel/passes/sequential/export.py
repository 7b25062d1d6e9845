"""From a design back to a circuit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

from esterel.ir.circuit.netlist import FALSE, Circuit, Cube, Gate, Input, Label, Node, Register, Step, Wire, Zero
from esterel.passes.sequential.design import Design
from esterel.passes.sequential.graph import cone
from esterel.passes.sequential.network import Network

Covers = dict[int, tuple[tuple[Cube, ...], bool]]  # for each node that stays: cubes, and is their `or` its negation?


def literals(covers: Covers) -> int:
    return sum([len(cube) for cubes, _ in covers.values() for cube in cubes])


def two_level_covers(network: Network, kept: Container[int]) -> Covers:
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


def to_circuit(design: Design, covers: Covers, labels: Mapping[Wire, Label], unshared: Container[int] = ()) -> Circuit:
    """Each gate goes as late as it can. `labels` is keyed by the design's wires.

    An `unshared` gate is repeated for each sink that it drives, which saves a level of buffers in a netlist.
    """
    original, network = design.specification.circuit, design.network
    reads = {node: tuple([wire for cube in cubes for wire in cube]) for node, (cubes, _) in covers.items()}
    nodes: list[Node] = [Zero(None)]
    image = {0: FALSE}

    def add(node: Node) -> Wire:
        nodes.append(node)
        return 2 * len(nodes) - 2

    def translate(wire: Wire, reader: Label | None) -> Wire:
        if wire >> 1 in unshared:
            image.pop(wire >> 1, None)
        for node in cone(reads, [wire], image):
            cubes, negated = covers[node]
            if 2 * node + (not negated) in labels and (len(cubes) == 1 or max(map(len, cubes)) == 1):
                cubes, negated = _complement(cubes), not negated
            label = labels.get(2 * node + negated)
            if opposite := labels.get(2 * node + (not negated)):
                label = opposite._replace(name=f"not_{opposite.name}")
            label = label or reader and Label("control", "", reader.place)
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
