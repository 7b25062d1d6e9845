"""Checks what passes from one clock to another, since metastability is outside the meaning of a program.

A crossing must leave from a register. Its reader must then be one of two kinds, which are told by the structure of
the reading domain's logic:

    a synchroniser    next first = X;  next second = first        and nothing else reads X or `first`
    qualified         X passes a gate or a multiplexer, whose other input follows from such a `second` of the same clock
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.circuit.netlist import Register
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.ir.operators import Op
from esterel.passes.clocks import ClockedDesign, Crossing, Domain, split
from esterel.passes.inline import flattened, inline
from esterel.source import MAX_ERRORS, Instance, Place
from esterel.support.graphs import cone

PlainDataflow = Callable[[k.Program, str], Dataflow]  # of a circuit at some level, before any pass on data


def domains_of(program: k.Program, kept: Collection[str] = ()) -> ClockedDesign:
    """Instances of the `kept` modules stay `run` statements."""
    holders: dict[Instance, k.DeclareSignals] = {}

    def enclose(run: k.Run, copy: Callable[[k.Run], k.Statement]) -> k.Statement:
        if run.instance.module not in kept:
            return copy(run)
        return holders.setdefault(run.instance, k.DeclareSignals(run.place, (), copy(run)))

    return split(flattened(program, enclose), holders)


def check_crossings(program: k.Program, design: ClockedDesign, to_dataflow: PlainDataflow) -> set[Signal]:
    """Gives the ports that are qualified rather than synchronised, or raises ProgramError.

    The optimiser can lay a synchroniser bare, but can also hide a qualifier, so the logic may pass at either level.
    """
    errors, qualified = list[Diagnostic](), set[Signal]()
    for domain in design.domains:
        unregistered = [_unregistered(domain, crossing) for crossing in domain.crossings if not crossing.is_registered]
        errors += unregistered
        if domain.crossings and not unregistered:
            alone = inline(domain.alone(program))
            readers = CrossingReaders(to_dataflow(alone, "1"), domain)
            if found := list(readers.errors()):
                readers = CrossingReaders(to_dataflow(alone, "0"), domain)
                errors += found if any(readers.errors()) else []
            qualified |= readers.unsynchronised()
    if errors:
        raise ProgramError(*list(dict.fromkeys(errors))[:MAX_ERRORS])
    return qualified


class CrossingReaders:
    """What a domain's logic does with the signals of other clocks."""

    def __init__(self, flow: Dataflow, domain: Domain) -> None:
        self._flow, self._domain = flow, domain
        self._live = flow.live()
        self._observed = set(flow.observed()) | set(flow.enables.values())
        self._readers: dict[Term, list[Term]] = defaultdict(list)  # a register reads its next value
        for term in self._live:
            state = flow.states.get(term)
            for source in (state.next, flow.enables[state.domain]) if state else term.operands:
                self._readers[source].append(term)
        crossings = {crossing.port: crossing for crossing in domain.crossings}
        arrivals = (term for term in self._live if term.op in (Form.PRESENT, Form.PORT) and term.signal in crossings)
        self._arrivals = {term: crossings[term.signal] for term in arrivals}
        self.synchronisers: dict[Term, tuple[Term, Term]] = {}  # the two stages behind each arrival that has them
        for arrival in self._arrivals:
            if (first := self._only_copy(arrival)) and (second := self._only_copy(first)):
                self.synchronisers[arrival] = first, second

    def unsynchronised(self) -> set[Signal]:
        return {arrival.signal for arrival in self._arrivals if arrival not in self.synchronisers}

    def _only_copy(self, term: Term) -> Term | None:
        """The register that takes the term at every edge, as it is or inverted, if nothing else reads it."""
        while len(self._readers[term]) == 1 and term not in self._observed:
            (term,) = self._readers[term]
            if term in self._flow.states:
                return None if self._flow.states[term].domain else term
            if term.op not in (Op.NOT, Op.WRAP):
                break
        return None

    def errors(self) -> Iterator[Diagnostic]:
        for arrival, crossing in self._arrivals.items():
            if arrival not in self.synchronisers:
                seconds = [
                    second
                    for other, (_, second) in self.synchronisers.items()
                    if self._arrivals[other].source is crossing.source
                ]
                if victim := self._victim(arrival, set(cone(seconds, self._readers.__getitem__))):
                    yield _unqualified(self._domain, crossing, *victim)

    def _victim(self, arrival: Term, qualifiers: set[Term]) -> tuple[str, Place] | None:
        """A register or an output that the arrival reaches without passing a qualifier."""
        flow, exposed = self._flow, {arrival}
        for term in self._live:
            is_gated = any(gate in qualifiers and gate not in exposed for gate in _gates(term))
            if not is_gated and not exposed.isdisjoint(term.operands):
                exposed.add(term)
        for signal, presence in flow.outputs.items():
            if presence in exposed or flow.values.get(signal) in exposed and presence not in qualifiers:
                return f"the output `{signal.name}`", signal.place
        for held in filter(flow.states.__contains__, self._live):
            if flow.states[held].next in exposed or flow.enables[flow.states[held].domain] in exposed:
                owner = held.owner.label if isinstance(held.owner, Register) else held.owner
                return f"the register `{owner.name if owner else 'state'}`", (owner or self._domain.clock).place
        return None


def _gates(term: Term) -> Iterable[Term]:
    """The operands that can shut the others out."""
    if term.op in (Op.AND, Op.OR):
        return term.operands
    return term.operands[:1] if term.op is Op.CHOOSE else term.operands[1:2] if term.op is Form.WRITE else ()


def _unregistered(domain: Domain, crossing: Crossing) -> Diagnostic:
    name, source, reader = crossing.name, crossing.source.name, domain.clock.name
    return Diagnostic(
        "clock",
        f"`{name}` crosses from `{source}` to `{reader}`, but does not leave from a register",
        crossing.read_at,
        f"read on `{reader}`",
        ((crossing.emitted_at, f"on `{source}` it comes from logic, which can glitch"),),
        (f"help: declare `{name}` as `reg`, and write `emit next`",),
    )


def _unqualified(domain: Domain, crossing: Crossing, victim: str, place: Place) -> Diagnostic:
    name, source, reader = crossing.name, crossing.source.name, domain.clock.name
    return Diagnostic(
        "clock",
        f"`{name}` crosses from `{source}` to `{reader}` without a synchroniser or a handshake",
        crossing.read_at,
        f"read on `{reader}`",
        ((crossing.emitted_at, f"it leaves `{source}` from this register"), (place, f"and reaches {victim}")),
        (f"help: pass it through a `Synchroniser`, or read it only when a synchronised signal of `{source}` says so",),
    )
