"""The passes that work on BDDs. They know only the registers that are still those of the specification."""

from __future__ import annotations

from esterel.ir.circuit.netlist import Wire
from esterel.logic.twolevel import Product, literals, minimise
from esterel.passes.sequential.design import Design
from esterel.passes.sequential.graph import sum_of_products
from esterel.passes.sequential.states import StateSpace

MOST_PRODUCTS = 12


def collapse(design: Design, space: StateSpace) -> None:
    """Makes a sink a minimal sum of products over the care set, where that takes fewer gates."""
    manager, model, network = space.manager, space.model, design.network
    specification = design.specification
    wires = dict(zip(design.ports, specification.port_wires, strict=True))
    wires |= {
        design.latches[w >> 1].sink: r.next for w, r in specification.registers.items() if w >> 1 in design.latches
    }
    readable = {*specification.free, *[2 * node for node in design.latches]}
    with space.working():
        care = manager.all_of([model.permitted(), *[known.states for known in space.sets]])
        for sink, wire in wires.items():
            driver = network.driver(sink)
            if driver >> 1 not in network.fanins:
                continue
            function = model.function(wire)
            products = minimise(manager, manager.and_(function, care), manager.and_(~function, care), MOST_PRODUCTS)
            freed = sum([len(network.fanins[gate]) - 1 for gate in network.private(driver >> 1)])
            if products is not None and literals(products) - 1 < freed * network.is_private(driver):
                cubes = _cubes(space, products)
                if readable.issuperset([wire & ~1 for cube in cubes for wire in cube]):
                    network.rewire(sink, [sum_of_products(network.conjoin, cubes)])


def remove_redundant_registers(design: Design, space: StateSpace, most_literals: int) -> None:
    """Register r is redundant if R[r=1] and R[r=0] are disjoint. Any function between them then replaces it."""
    manager, model, network = space.manager, space.model, design.network
    with space.working():
        for registers, states in space.sets:
            states = manager.exists([model.variables[w] for w in registers if w >> 1 not in design.latches], states)
            for wire in [wire for wire in reversed(registers) if wire >> 1 in design.latches]:
                on, off = [manager.cofactor(states, {model.variables[wire]: value}) for value in (True, False)]
                products = None if manager.meet(on, off) else minimise(manager, on, off, most_literals)
                if products is not None and literals(products) <= most_literals:
                    network.redirect(wire >> 1, sum_of_products(network.conjoin, _cubes(space, products)))
                    design.remove_latch(wire >> 1)
                    states = manager.or_(on, off)


def _cubes(space: StateSpace, products: list[Product]) -> list[list[Wire]]:
    return [[space.model.wires[variable] ^ (not value) for variable, value in product] for product in products]
