"""The reachable states as BDDs, exactly if the budget allows and otherwise cluster by cluster, and their uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Wire
from esterel.logic.aig import Aig
from esterel.logic.bdd import Bdd, Manager, create_manager
from esterel.logic.twolevel import Product, count_literals, minimise
from esterel.passes.sequential.design import WorkingDesign
from esterel.support.budget import UNLIMITED, Budget, OutOfBudget
from esterel.support.progress import Progress

BDD_WORK_PER_UNIT = 5  # of the optimiser's budget
WORK_TO_MODEL_A_NODE = 20
WORK_PER_REGISTER = 1200  # with less, exact reachability is not worth trying
WORK_PER_NODE = 60  # nor are clusters
MOST_WORK_FOR_EXACT = 2_000_000  # what is not done by then seldom ends
SHARE_FOR_EXACT = 0.8  # of what is left; the rest is for clusters, should it fail
SHARE_FOR_A_CLUSTER = 1 / 6
NODES_PER_REGISTER = 25  # a larger set would slow every later proof more than it helps

CLUSTER_SIZES = 12, 24, 48, 96  # the most registers of a cluster, in each round
NEARLY = 0.7  # two clusters are joined if their affinity is this much of the best that each has
WIDEST_SUPPORT = 24  # a wire that reads more sources is cut

MOST_PRODUCTS = 12  # of a two-level cover

WORK_FOR_A_COUNT = 20_000_000
MOST_COUNTED_REGISTERS = 10_000  # also keeps the count short enough to print

Affinities = dict[Wire, dict[Wire, float]]  # how much two registers, or two clusters, depend on each other


class StateSet(NamedTuple):
    """Holds every reachable state of these registers."""

    registers: list[Wire]
    states: Bdd


class StateSpace:
    """Every reachable state is in all the `sets`. If `is_exact`, no other state is."""

    manager: Manager  # these two exist if there are sets
    model: Model

    def __init__(self, circuit: Circuit, budget: Budget) -> None:
        self._circuit = circuit
        self._budget = budget
        self.sets: list[StateSet] = []
        self.is_exact = False

    @contextmanager
    def allowance(self, share: float = 1) -> Iterator[None]:
        """Gives the BDDs a share of the budget that is left. The block just ends if they use it up."""
        manager = self.manager
        allowed = manager.budget.remaining = int(share * self._budget.left * BDD_WORK_PER_UNIT)
        with suppress(OutOfBudget):
            yield
        self._budget.charge((allowed - manager.budget.left) // BDD_WORK_PER_UNIT)
        manager.budget.remaining = UNLIMITED

    def explore(self, structure_is_given: bool) -> None:
        if not self.explore_exactly(structure_is_given) and self._budget.left >= WORK_PER_NODE * len(
            self._circuit.nodes
        ):
            self.explore_clusters()

    def explore_exactly(self, structure_is_given: bool) -> bool:
        registers = list(self._circuit.registers())
        if self._budget.left >= WORK_PER_REGISTER * len(registers):
            self._start([])
            share = min(SHARE_FOR_EXACT, MOST_WORK_FOR_EXACT / (self._budget.left + 1))
            whole = self._explore(registers, share, structure_is_given)
            if whole and self._is_compact(whole):
                self.sets, self.is_exact = [whole], True
        return self.is_exact

    def _start(self, cuts: list[Wire]) -> None:
        self.manager = create_manager(self._budget.left * BDD_WORK_PER_UNIT)
        self.manager.budget.remaining = UNLIMITED  # outside `allowance`, work is linear in what has been paid for
        self.model = Model(self._circuit, self.manager)
        for wire in cuts:
            self.model.free(wire)
        self._budget.charge(WORK_TO_MODEL_A_NODE * len(self._circuit.nodes))

    def explore_clusters(self, sizes: Sequence[int] = CLUSTER_SIZES) -> None:
        supports = _narrow_supports(self._circuit)
        self._start(supports.cuts)
        for cluster in _growing_clusters(self._circuit, supports, sizes):
            if not self._budget.left:
                return
            found = self._explore(cluster, SHARE_FOR_A_CLUSTER, structured=True)
            if found and self._is_compact(found):
                members = set(cluster)
                self.sets = [known for known in self.sets if not members.issuperset(known.registers)] + [found]

    def _is_compact(self, found: StateSet) -> bool:
        return self.manager.size(found.states) <= NODES_PER_REGISTER * len(found.registers)

    def _explore(self, registers: list[Wire], share: float, structured: bool) -> StateSet | None:
        model, manager = self.model, self.manager
        with self.allowance(share):
            care = model.permitted()
            if structured:
                care = manager.and_(care, model.structural(model.widened(registers, 1)))
            search = model.reachability(registers, care)
            while search.advance():
                self._budget.charge(0)
            return StateSet(registers, search.reached)
        return None

    def as_wire(self, function: Bdd, graph: Aig) -> Wire:
        """The diagram as gates: a multiplexer for each of its nodes."""
        manager = self.manager
        wires = {manager.false: FALSE, manager.true: TRUE}
        pending = [function]
        while pending:
            top = pending.pop()
            if top not in wires:
                variable, low, high = manager.branches(top)
                if low in wires and high in wires:
                    test = self.model.wires[variable]
                    wires[top] = graph.sum_of_products([[test, wires[high]], [test ^ 1, wires[low]]])
                    wires[~top] = wires[top] ^ 1
                else:
                    pending += top, low, high
        return wires[function]


class _Supports(NamedTuple):
    """The sources that each node reads, if the gates in `cuts` are taken as free inputs."""

    of: list[frozenset[Wire]]
    cuts: list[Wire]


def _narrow_supports(circuit: Circuit) -> _Supports:
    """Cuts the widest wires, which are mostly signals between modules, so that all the BDDs stay small."""
    supports = _Supports([frozenset()], [])
    for index in range(1, len(circuit.nodes)):
        read = sorted({wire >> 1 for wire in circuit.operands(index)}, key=lambda node: (len(supports.of[node]), node))
        support = set() if read else {2 * index}
        for node in read:
            if len(supports.of[node]) > 1 and len(support | supports.of[node]) > WIDEST_SUPPORT:
                supports.cuts.append(2 * node)
                supports.of[node] = frozenset([2 * node])
            support |= supports.of[node]
        supports.of.append(frozenset(support))
    return supports


def _growing_clusters(circuit: Circuit, supports: _Supports, sizes: Sequence[int]) -> Iterator[list[Wire]]:
    """Small clusters that cover the registers, then unions of them, and so on."""
    affinities = _affinities(circuit, supports)
    members = {wire: [wire] for wire in affinities}
    for size in sizes:
        grown = set()
        while pairs := _closest_pairs(affinities, members, size):
            for kept, joined in pairs:
                members[kept] += members.pop(joined)
                _join(affinities, kept, joined)
                grown.add(kept)
        yield from [sorted(cluster) for leader, cluster in members.items() if leader in grown]


def _affinities(circuit: Circuit, supports: _Supports) -> Affinities:
    """Each register shares one unit among the registers that its next value reads."""
    registers = circuit.registers()
    affinities: Affinities = {wire: defaultdict(float) for wire in registers}
    for wire, register in registers.items():
        support = [other for other in supports.of[register.next >> 1] if other in registers and other != wire]
        for other in sorted(support):
            affinities[wire][other] += 1 / len(support)
            affinities[other][wire] += 1 / len(support)
    return affinities


def _closest_pairs(affinities: Affinities, members: dict[Wire, list[Wire]], size: int) -> list[tuple[Wire, Wire]]:
    """Disjoint pairs of clusters that fit together, each nearly the best choice for both."""
    ranked = sorted(
        (-affinity / (len(members[first]) * len(members[second])), first, second)
        for first, others in affinities.items()
        for second, affinity in others.items()
        if first < second and len(members[first]) + len(members[second]) <= size
    )
    best: dict[Wire, float] = {}
    taken: set[Wire] = set()
    pairs = []
    for merit, *pair in ranked:
        if merit <= NEARLY * min([best.setdefault(leader, merit) for leader in pair]) and taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append((pair[0], pair[1]))
    return pairs


def _join(affinities: Affinities, kept: Wire, joined: Wire) -> None:
    for other, affinity in affinities.pop(joined).items():
        del affinities[other][joined]
        if other != kept:
            affinities[kept][other] += affinity
            affinities[other][kept] += affinity


def minimise_two_level(design: WorkingDesign, space: StateSpace) -> None:
    """Makes a sink a minimal sum of products over the care set, where that takes fewer gates.

    Like the next pass, it works on BDDs, and knows only the registers that are still those of the specification.
    """
    manager, model, network = space.manager, space.model, design.network
    specification = design.specification
    wires = dict(zip(design.ports, specification.port_wires, strict=True))
    wires |= {
        design.latches[w >> 1].sink: r.next for w, r in specification.registers.items() if w >> 1 in design.latches
    }
    readable = {*specification.free, *[2 * node for node in design.latches]}
    with space.allowance():
        care = manager.all_of([model.permitted(), *[known.states for known in space.sets]])
        for sink, wire in wires.items():
            driver = network.driver(sink)
            if driver >> 1 not in network.fanins:
                continue
            function = model.function(wire)
            products = minimise(manager, manager.and_(function, care), manager.and_(~function, care), MOST_PRODUCTS)
            freed = sum([len(network.fanins[gate]) - 1 for gate in network.private(driver >> 1)])
            if products is not None and count_literals(products) - 1 < freed * network.is_private(driver):
                cubes = _cubes(space, products)
                if readable.issuperset([wire & ~1 for cube in cubes for wire in cube]):
                    network.rewire(sink, [network.sum_of_products(cubes)])


def remove_redundant_registers(design: WorkingDesign, space: StateSpace, most_literals: int) -> None:
    """Register r is redundant if R[r=1] and R[r=0] are disjoint. Any function between them then replaces it."""
    manager, model, network = space.manager, space.model, design.network
    with space.allowance():
        for registers, states in space.sets:
            states = manager.exists([model.variables[w] for w in registers if w >> 1 not in design.latches], states)
            for wire in [wire for wire in reversed(registers) if wire >> 1 in design.latches]:
                if wire in design.pinned:
                    continue
                on, off = [manager.cofactor(states, {model.variables[wire]: value}) for value in (True, False)]
                products = None if manager.meet(on, off) else minimise(manager, on, off, most_literals)
                if products is not None and count_literals(products) <= most_literals:
                    network.redirect(wire >> 1, network.sum_of_products(_cubes(space, products)))
                    design.remove_latch(wire >> 1)
                    states = manager.or_(on, off)


def _cubes(space: StateSpace, products: list[Product]) -> list[list[Wire]]:
    return [[space.model.wires[variable] ^ (not value) for variable, value in product] for product in products]


class StateCount(NamedTuple):
    """There are more `states` unless the count `is_complete`."""

    states: int
    is_complete: bool


def count_states(circuit: Circuit, work: int = WORK_FOR_A_COUNT) -> StateCount:
    """Inputs obey the relations, and each data test can go either way."""
    count = StateCount(1, False)
    registers = list(circuit.registers())
    if len(registers) > MOST_COUNTED_REGISTERS:
        return count
    with Progress("counting states") as progress, suppress(OutOfBudget):
        model = Model(circuit, create_manager(work))
        search = model.reachability(registers, model.permitted())
        while not count.is_complete:
            advanced = search.advance()
            if not advanced or len(search.rings).bit_count() == 1:  # counting is dear, so only at powers of two
                count = StateCount(model.manager.count(search.reached, len(registers)), not advanced)
            progress.show(f"{count.states} or more, {len(search.rings)} instants deep")
    return count
