"""The passes that change the encoding of states. Each change is made, tidied, and undone if it does not pay.

A `price` is the number of two-input gates that may be added for each register that is saved.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import combinations, product
from operator import or_
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, TRUE, Group, Wire, selection_groups
from esterel.logic.aig import assign
from esterel.passes.sequential.decision_lists import DecisionList, Learner, length
from esterel.passes.sequential.design import Latch, shared_label
from esterel.passes.sequential.editor import Editor, ProofResult
from esterel.passes.sequential.resubstitution import divisors_near, resubstitute
from esterel.source import Instance

# Folding.
ATTEMPTS = 30  # at a decoder; each refuted guess teaches a sample
NEIGHBOURS = 6  # the registers that are tried as partners
PARTNER_COST = 2  # in gates, to write it and to read it
LONGEST_DECODER = 8  # in wires
LONGEST_SELECTOR = 4
TIDIED = 30  # gates around a fold
TIDYING_ROUNDS = 2
HOPE = 3  # the gates that tidying may still save

# Merging.
CANDIDATES = 6  # for one register
MERGING_PRICE = 2  # besides one gate for each partner; later passes win them back
VALUES_COPIED_PER_WORK = 50

# Recoding of groups.
RECODING_ROUNDS = 6
SMALLEST_GROUP = 6  # of registers that get binary codes; folding does better below
LARGEST_GROUP = 63  # six bits, of which the code 0 says that none is true
MOST_PAIRS = 32  # of registers that two parallels share


class Fold(NamedTuple):
    """To fold register `r` into a *partner* `h` that is never true with it, the partner stores `h or r`.

    Then `r` is decoded from the registers that remain, and the old `h` is `partner and not r`. This covers four moves:

        no partner          `r` was redundant
        one partner         two registers share a flip-flop behind a selector
        several partners    `r` becomes a code word: re-encoding
        `r` decodes as 0    its state and the partners' were equivalent, and are merged
    """

    register: Wire  # in the polarity that excludes the partners
    partners: tuple[Wire, ...]
    decoder: int  # the wires that decoding is expected to read

    @property
    def cost(self) -> int:
        return self.decoder - 1 + PARTNER_COST * len(self.partners)


def fold_registers(editor: Editor, price: int, most_partners: int, trials: int) -> None:
    """Tries to fold each register, and keeps the result if it takes at most `price` more gates."""
    design = editor.design
    for node in list(design.latches):
        if not editor.budget.left:
            return
        if node not in design.latches:
            continue
        plans = [plan for plan in _plans_for(editor, node, most_partners) if plan.cost <= price + HOPE + 1]
        plans.sort(key=lambda plan: plan.cost)
        for plan in plans[:trials]:
            if _try_fold(editor, plan, price):
                break


def _try_fold(editor: Editor, plan: Fold, price: int) -> bool:
    network = editor.network
    if any(wire & ~1 in editor.design.pinned for wire in [plan.register, *plan.partners]):
        return False
    if not all(editor.is_impossible([plan.register, partner]) for partner in plan.partners):
        return False
    before, affordable, first_new = editor.design.checkpoint(), editor.cost() + price, network.nodes
    touched = {reader for wire in [plan.register, *plan.partners] for reader in network.readers[wire >> 1]}
    partners = [_widen(editor, partner, plan.register) for partner in plan.partners]
    if _decode(editor, plan, partners):
        for _ in range(TIDYING_ROUNDS):
            touched = {node for node in [*touched, *range(first_new, network.nodes)] if node in network.fanins}
            touched.update([wire >> 1 for node in touched if node >= first_new for wire in network.fanins[node]])
            resubstitute(editor, sorted(touched, key=lambda node: network.rank.get(node, 0))[:TIDIED])
            excess = editor.cost() - affordable
            if excess <= 0:
                return True
            if excess > HOPE:
                break
    editor.restore(before)
    return False


def _widen(editor: Editor, partner: Wire, register: Wire) -> Wire:
    union = _add_union(editor, [partner, register])
    editor.network.redirect(partner >> 1, editor.conjoin([union, register ^ 1]) ^ (partner & 1))
    editor.design.remove_latch(partner >> 1)
    return union


def _decode(editor: Editor, plan: Fold, partners: list[Wire]) -> bool:
    """Replaces the register by logic."""
    design, network = editor.design, editor.network
    node = plan.register >> 1
    sink = design.latches[node].sink
    network.rewire(sink, [FALSE])  # its next value need not survive the change
    editor.timing.forget()
    window = editor.window(node)
    divisors = sorted({*divisors_near(editor, window), *partners})
    for _ in range(ATTEMPTS):
        rules = _shortest(editor, divisors, *editor.sides(window), plan.decoder + 1)
        result = editor.substitute(window, rules) if rules else ProofResult.UNKNOWN
        if result is ProofResult.PROVED:
            design.remove_latch(node)
        if result is not ProofResult.REFUTED:
            return result is ProofResult.PROVED
    return False


def _shortest(editor: Editor, divisors: list[Wire], off: int, on: int, limit: int) -> DecisionList | None:
    learner = Learner(divisors, editor.values, editor.random)
    rules = learner.guess(off, on, limit)
    editor.budget.charge(learner.work)
    return rules


def _plans_for(editor: Editor, node: int, most_partners: int) -> Iterator[Fold]:
    """The folds that the samples allow."""
    network, values = editor.network, editor.values
    window = editor.window(node)
    divisors = divisors_near(editor, window)
    if rules := _shortest(editor, divisors, *editor.sides(window), LONGEST_DECODER):
        yield Fold(2 * node, (), length(rules))
    if not most_partners:
        return
    for register in 2 * node, 2 * node + 1:
        partners = _likely_partners(editor, register, divisors, window.downstream)
        fed = {partner: network.downstream(partner >> 1) | {partner >> 1} for partner in partners}
        for size in range(1, most_partners + 1):
            for group in combinations(partners[: NEIGHBOURS // size + 1], size):
                confused, usable = values[register ^ 1], divisors
                for partner in group:
                    confused &= values[partner]
                    usable = [wire for wire in usable if wire >> 1 not in fed[partner]]
                if rules := _shortest(editor, usable, confused, values[register], LONGEST_SELECTOR):
                    yield Fold(register, group, size + length(rules))


def _likely_partners(editor: Editor, register: Wire, divisors: list[Wire], downstream: set[int]) -> list[Wire]:
    """Registers that are never true with this one, first those that are used most alike."""
    network, latches, values = editor.network, editor.design.latches, editor.values
    own = latches[register >> 1]
    nearby = [wire for wire in divisors if wire >> 1 in latches and latches[wire >> 1].domain is own.domain]
    partners = [partner for wire in nearby for partner in (wire, wire ^ 1) if not values[partner] & values[register]]
    readers = network.readers[register >> 1]
    feeders = {wire >> 1 for gate in network.gates_behind([2 * own.sink]) for wire in network.fanins[gate]}

    def likeness(partner: Wire) -> float:
        """Common readers count most, then that one feeds the other. Each reader of the partner will need a decoder."""
        together = len(readers & network.readers[partner >> 1])
        linked = (latches[partner >> 1].sink in downstream) + (partner >> 1 in feeders)
        return 2 * together + linked - len(network.readers[partner >> 1]) / 4 + 2 * editor.random.random()

    editor.budget.charge(2 * len(feeders) + 2 * len(partners))
    return sorted(partners, key=likeness, reverse=True)[: NEIGHBOURS + 1]


def merge_states(editor: Editor) -> None:
    """Merges states that no run can tell apart, such as two pauses that wait for the same thing.

    It goes on while it succeeds: states are often equivalent because those after them are.
    """
    latches = editor.design.latches
    merged = True
    while merged and editor.budget.left:
        merged = False
        for plan in [*_into_second_state(editor), *_alike_pairs(editor)]:
            if editor.budget.left and all(wire >> 1 in latches for wire in [plan.register, *plan.partners]):
                price = len(plan.partners) + MERGING_PRICE
                merged |= _is_invisible(editor, plan) and _try_fold(editor, plan, price)


def _alike_pairs(editor: Editor) -> Iterator[Fold]:
    """Registers that are never true together, and reach the same ports."""
    design, values = editor.design, editor.values
    reached: dict[int, int] = defaultdict(int, {sink: 1 << n for n, sink in enumerate(design.ports)})
    for node in reversed(editor.network.order()):
        for wire in editor.network.fanins[node]:
            reached[wire >> 1] |= reached[node]
    editor.budget.charge(len(reached))
    alike: dict[object, list[Wire]] = defaultdict(list)
    for node, latch in design.latches.items():
        earlier = alike[reached[node], latch.domain]
        for partner in reversed(earlier[-CANDIDATES:]):
            if not values[partner] & values[2 * node]:
                yield Fold(2 * node, (partner,), 0)
        earlier.append(2 * node)


def _into_second_state(editor: Editor) -> Iterator[Fold]:
    """The first instant may be like the one that follows it when no input is present."""
    latches, network = editor.design.latches, editor.network
    values = {FALSE: 0, TRUE: 1}
    for wire in editor.design.specification.free:
        assign(values, wire, 0)
    for node, latch in latches.items():
        assign(values, 2 * node, latch.initial)
    network.simulate(network.order(), values)
    partners = [node for node, latch in latches.items() if values[2 * latch.sink] and not latch.initial]
    for node, latch in latches.items():
        if network.driver(latch.sink) == FALSE and all(latches[partner].domain is latch.domain for partner in partners):
            yield Fold(2 * node, tuple([2 * partner for partner in partners]), 0)


def _is_invisible(editor: Editor, plan: Fold) -> bool:
    """Do the samples react alike when control is moved from the register to the partners?"""
    network, latches, before = editor.network, editor.design.latches, editor.values
    moved = [plan.register, *plan.partners]
    affected = set[int]().union(*[network.downstream(wire >> 1) for wire in moved])
    after = dict(before)
    assign(after, plan.register, 0)
    for partner in plan.partners:
        assign(after, partner, before[partner] | before[plan.register])
    network.simulate(sorted(affected, key=network.rank.__getitem__), after)
    editor.budget.charge(len(before) // VALUES_COPIED_PER_WORK + 2 * len(affected))
    own, *shared = [2 * latches[wire >> 1].sink for wire in moved]
    others = {2 * sink for sink in affected & network.sinks} - {own, *shared}
    return not any((before[sink] ^ after[sink]) & ~editor.ignored.get(sink >> 1, 0) for sink in others) and all(
        before[sink] | before[own] == after[sink] | after[own] for sink in shared
    )


def _add_union(editor: Editor, members: list[Wire]) -> Wire:
    """A new register that is true whenever one of these is. They share a domain."""
    design, network, values = editor.design, editor.network, editor.values
    parts = [(design.latches[wire >> 1], wire & 1) for wire in members]
    following = editor.conjoin([network.driver(latch.sink) ^ negated ^ 1 for latch, negated in parts]) ^ 1
    meaning = design.specification.graph.disjoin([latch.meaning ^ negated for latch, negated in parts])
    initial = any(latch.initial != negated for latch, negated in parts)
    first = parts[0][0]
    label = first.label and shared_label(first.label)
    node, sink = network.new_node(), network.add_sink(following)
    design.latches[node] = Latch(sink, initial, first.domain, label, meaning)
    assign(values, 2 * sink, values[following])
    assign(values, 2 * node, reduce(or_, [values[wire] for wire in members]))
    return 2 * node


def register_gates(editor: Editor, price: float) -> None:
    """Gives what a gate makes of registers alone a register of its own, if that lowers the cost by more than `price`.

    The decode is then computed a cycle early, and the registers that only it read go: the outputs become the code.
    """
    design, network = editor.design, editor.network
    tried: set[frozenset[Wire]] = set()
    while editor.budget.left:
        cubes = [network.fanins[gate] for gate in network.gates()]
        decodes = [frozenset([wire for wire in cube if wire >> 1 in design.latches]) for cube in cubes]
        if not (decode := next((each for each in decodes if len(each) > 1 and each not in tried), None)):
            return
        tried.add(decode)
        if len({design.latches[wire >> 1].domain for wire in decode}) > 1:
            continue
        before, first_new, old_cost = design.checkpoint(), network.nodes, editor.cost()
        union = _add_union(editor, [wire ^ 1 for wire in sorted(decode)])
        touched = {reader for wire in decode for reader in network.readers[wire >> 1]}
        for gate in sorted(touched):
            if decode.issubset(network.fanins.get(gate, ())):
                network.rewire(gate, [union ^ 1, *set(network.fanins[gate]) - decode])
        editor.refresh()
        for _ in range(TIDYING_ROUNDS):
            resubstitute(editor, sorted(touched.union(range(first_new, network.nodes)), reverse=True)[:TIDIED])
        design.remove_unobserved_latches()
        if editor.cost() + price * (len(design.latches) - len(before.latches)) >= old_cost:
            editor.restore(before)


def _try_recoding(editor: Editor, recode: Callable[[], dict[Wire, list[Wire]]], price: int) -> bool:
    """`recode` adds registers, and gives the cube of them that equals each old one.

    The change stays if, once tidied, it takes at most `price` more gates for each register that it saves.
    """
    design, network = editor.design, editor.network
    before, first_new, old_cost = design.checkpoint(), network.nodes, editor.cost()
    decoders = recode()
    touched = {reader for wire in decoders for reader in network.readers[wire >> 1]}
    for wire, cube in decoders.items():
        network.redirect(wire >> 1, editor.conjoin(cube))
    for wire in decoders:
        design.remove_latch(wire >> 1)
    affordable = old_cost + price * (len(before.latches) - len(design.latches))
    cost = editor.cost()
    for rounds_left in reversed(range(RECODING_ROUNDS)):
        resubstitute(editor, sorted(touched.union(range(first_new, network.nodes)), reverse=rounds_left % 2 == 1))
        previous, cost = cost, editor.cost()
        if cost <= affordable:
            return True
        if cost - rounds_left * (previous - cost) / 2 > affordable:  # even at half this pace, it would not pay
            break
    editor.restore(before)
    return False


def encode_groups(editor: Editor, price: int) -> None:
    """Re-encodes each group of exclusive registers at one stroke, as the binary number of the one that is true.

    Folding takes one register at a time, and so never finds the counter that a long sequence of pauses can become.
    """
    for group in _groups(editor):
        if editor.budget.left and _is_exclusive(editor, group):
            _try_recoding(editor, partial(_in_binary, editor, group), price)


def _groups(editor: Editor) -> list[list[Wire]]:
    """Runs of registers, in the order of the text, that no sample has true together."""
    groups: list[list[Wire]] = []
    taken, domain = 0, None
    for node, latch in editor.design.latches.items():
        if 2 * node in editor.design.pinned:
            continue
        if (
            not groups
            or taken & editor.values[2 * node]
            or latch.domain is not domain
            or len(groups[-1]) == LARGEST_GROUP
        ):
            groups.append([])
            taken, domain = 0, latch.domain
        groups[-1].append(2 * node)
        taken |= editor.values[2 * node]
    return [group for group in groups if len(group) >= SMALLEST_GROUP]


def _is_exclusive(editor: Editor, group: list[Wire]) -> bool:
    return all(editor.is_impossible([first, second]) for n, first in enumerate(group) for second in group[:n])


def _in_binary(editor: Editor, group: list[Wire]) -> dict[Wire, list[Wire]]:
    codes = {wire: code for code, wire in enumerate(group, 1)}
    positions = range(len(group).bit_length())
    bits = [_add_union(editor, [wire for wire in group if codes[wire] >> bit & 1]) for bit in positions]
    return {wire: [bits[bit] if codes[wire] >> bit & 1 else bits[bit] ^ 1 for bit in positions] for wire in group}


def multiplex_parallels(editor: Editor, price: int) -> None:
    """Lets two exclusive parallel statements share their flip-flops, behind a new register that says which is running.

    Folding can only use a selector that the other registers give already.
    """
    _multiplex(editor, selection_groups(editor.design.specification.circuit), price)


def _multiplex(editor: Editor, part: Group | Wire, price: int) -> list[Wire]:
    """The registers of the part afterwards."""
    latches = editor.design.latches
    if not isinstance(part, Group):
        return [part]
    done: list[Wire] = []
    previous: list[Wire] = []
    for inner in part.parts:
        registers = [wire for wire in dict.fromkeys(_multiplex(editor, inner, price)) if wire >> 1 in latches]
        if not part.exclusive or len(registers) < 2:
            done += registers
        elif shared := _share(editor, [wire for wire in previous if wire >> 1 in latches], registers, price):
            previous = shared
        else:
            done += previous
            previous = registers
    return done + previous


def _share(editor: Editor, first: list[Wire], second: list[Wire], price: int) -> list[Wire]:
    """The registers that stand for both lists, if they do."""
    latches = editor.design.latches
    first, second = sorted([first, second], key=len)
    if not editor.budget.left or not 2 <= len(first) <= MOST_PAIRS or len(second) > 2 * MOST_PAIRS:
        return []
    if len({latches[wire >> 1].domain for wire in first + second}) > 1 or not set(first).isdisjoint(second):
        return []
    if not all(editor.is_impossible([one, other]) for one in first for other in second):
        return []
    added: list[Wire] = []

    def recode() -> dict[Wire, list[Wire]]:
        added.append(selector := _add_union(editor, first))
        decoders: dict[Wire, list[Wire]] = {}
        for one, other in zip(first, second, strict=False):
            added.append(shared := _add_union(editor, [one, other]))
            decoders |= {one: [shared, selector], other: [shared, selector ^ 1]}
        return decoders

    return added + second[len(first) :] if _try_recoding(editor, recode, price) else []


def share_instances(editor: Editor, price: int) -> None:
    """Lets instances of a module that never run together share their registers, as calls share a subroutine.

    Each instance keeps one register, which says that it is the one that runs:

        a1, b1, c1,  a2, b2, c2    become    a, b, c,  one, two    where    a1 = a and one
    """
    latches = editor.design.latches
    by_module: dict[str, dict[Instance, dict[str, Wire]]] = defaultdict(lambda: defaultdict(dict))
    for node, (_, _, domain, label, _) in latches.items():
        is_free = not domain and 2 * node not in editor.design.pinned
        if is_free and label and label.role == "pause" and label.place.instance:
            by_module[label.place.instance.module][label.place.instance][label.name] = 2 * node

    def recode(instances: list[dict[str, Wire]]) -> dict[Wire, list[Wire]]:
        names = dict.fromkeys([name for registers in instances for name in registers])
        shared = {name: _add_union(editor, [each[name] for each in instances if name in each]) for name in names}
        selectors = [_add_union(editor, list(registers.values())) for registers in instances]
        pairs = zip(instances, selectors, strict=True)
        return {wire: [shared[name], selector] for registers, selector in pairs for name, wire in registers.items()}

    for instances in by_module.values():
        apart: list[dict[str, Wire]] = []
        for registers in instances.values():
            others = [wire for earlier in apart for wire in earlier.values()]
            if editor.budget.left and all(map(editor.is_impossible, product(registers.values(), others))):
                apart.append(registers)
        if sum(map(len, apart)) > len(apart) + max(map(len, apart), default=0):
            _try_recoding(editor, partial(recode, apart), price)
