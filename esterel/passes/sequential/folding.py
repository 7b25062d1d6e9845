"""Removes a register by folding it into others.

To fold register `r` into a *host* `h` that is never true with it, the host stores `h or r`. Then `r` is decoded from
the registers that remain, and the old `h` is `host and not r`. One move covers four optimisations:

    no host          `r` was redundant
    one host         two registers share a flip-flop behind a selector
    several hosts    `r` becomes a code word: re-encoding
    `r` decodes as 0   its state and the hosts' were equivalent, and are merged
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, Wire
from esterel.passes.sequential.editor import Editor, Verdict
from esterel.passes.sequential.graph import cone
from esterel.passes.sequential.recoding import add_union
from esterel.passes.sequential.resubstitution import divisors_near, resubstitute
from esterel.passes.sequential.rules import Guesser, Rules, length

ATTEMPTS = 30
NEIGHBOURS = 6
HOST_COST = 2  # in gates, to write it and to read it
LONGEST_DECODER = 8
LONGEST_SELECTOR = 4
TIDIED = 30  # gates around a fold
HOPE = 3  # the gates that tidying may still save


class Fold(NamedTuple):
    register: Wire  # in the polarity that excludes the hosts
    hosts: tuple[Wire, ...]
    decoder: int  # the wires that decoding is expected to read

    @property
    def cost(self) -> int:
        return self.decoder - 1 + HOST_COST * len(self.hosts)


def fold_registers(editor: Editor, price: int, most_hosts: int, trials: int) -> None:
    """Tries to fold each register, and keeps the result if it takes at most `price` more gates."""
    design = editor.design
    for node in list(design.latches):
        if not editor.effort.left:
            return
        if node not in design.latches:
            continue
        plans = [plan for plan in plans_for(editor, node, most_hosts) if plan.cost <= price + HOPE + 1]
        plans.sort(key=lambda plan: plan.cost)
        for plan in plans[:trials]:
            if try_fold(editor, plan, price):
                break


def try_fold(editor: Editor, plan: Fold, price: int) -> bool:
    network = editor.network
    if not all(editor.is_impossible([plan.register, host]) for host in plan.hosts):
        return False
    before, affordable, first_new = editor.design.snapshot(), editor.cost() + price, network.nodes
    touched = {reader for wire in [plan.register, *plan.hosts] for reader in network.readers[wire >> 1]}
    hosts = [_widen(editor, host, plan.register) for host in plan.hosts]
    if _decode(editor, plan, hosts):
        for _ in range(2):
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


def _widen(editor: Editor, host: Wire, register: Wire) -> Wire:
    union = add_union(editor, [host, register])
    editor.network.redirect(host >> 1, editor.conjoin([union, register ^ 1]) ^ (host & 1))
    editor.design.remove_latch(host >> 1)
    return union


def _decode(editor: Editor, plan: Fold, hosts: list[Wire]) -> bool:
    """Replaces the register by logic."""
    design, network = editor.design, editor.network
    node = plan.register >> 1
    sink = design.latches[node].sink
    network.rewire(sink, [FALSE])  # its next value need not survive the change
    editor.timing.forget()
    window = editor.window(node)
    divisors = sorted({*divisors_near(editor, window), *hosts})
    for _ in range(ATTEMPTS):
        rules = _shortest(editor, divisors, *editor.sides(window), plan.decoder + 1)
        verdict = editor.substitute(window, rules) if rules else Verdict.UNKNOWN
        if verdict is Verdict.PROVED:
            design.remove_latch(node)
        if verdict is not Verdict.REFUTED:
            return verdict is Verdict.PROVED
    return False


def _shortest(editor: Editor, divisors: list[Wire], off: int, on: int, limit: int) -> Rules | None:
    guesser = Guesser(divisors, editor.values, editor.random)
    rules = guesser.guess(off, on, limit)
    editor.effort.spend(20 + guesser.scans * len(divisors) // 5)
    return rules


def plans_for(editor: Editor, node: int, most_hosts: int) -> Iterator[Fold]:
    """The folds that the samples allow."""
    network, values = editor.network, editor.values
    window = editor.window(node)
    divisors = divisors_near(editor, window)
    if rules := _shortest(editor, divisors, *editor.sides(window), LONGEST_DECODER):
        yield Fold(2 * node, (), length(rules))
    if not most_hosts:
        return
    for register in 2 * node, 2 * node + 1:
        hosts = _likely_hosts(editor, register, divisors, window.downstream)
        fed = {host: network.downstream(host >> 1) | {host >> 1} for host in hosts}
        for size in range(1, most_hosts + 1):
            for group in combinations(hosts[: NEIGHBOURS // size + 1], size):
                confused, usable = values[register ^ 1], divisors
                for host in group:
                    confused &= values[host]
                    usable = [wire for wire in usable if wire >> 1 not in fed[host]]
                if rules := _shortest(editor, usable, confused, values[register], LONGEST_SELECTOR):
                    yield Fold(register, group, size + length(rules))


def _likely_hosts(editor: Editor, register: Wire, divisors: list[Wire], downstream: set[int]) -> list[Wire]:
    """Registers that are never true with this one, first those that are used most alike."""
    network, latches, values = editor.network, editor.design.latches, editor.values
    own = latches[register >> 1]
    nearby = [wire for wire in divisors if wire >> 1 in latches and latches[wire >> 1].domain is own.domain]
    hosts = [host for wire in nearby for host in (wire, wire ^ 1) if not values[host] & values[register]]
    readers = network.readers[register >> 1]
    feeders = {wire >> 1 for gate in cone(network.fanins, [2 * own.sink]) for wire in network.fanins[gate]}

    def likeness(host: Wire) -> float:
        together = len(readers & network.readers[host >> 1])
        linked = (latches[host >> 1].sink in downstream) + (host >> 1 in feeders)
        return 2 * together + linked - len(network.readers[host >> 1]) / 4 + 2 * editor.random.random()

    editor.effort.spend(2 * len(feeders) + 2 * len(hosts))
    return sorted(hosts, key=likeness, reverse=True)[: NEIGHBOURS + 1]
