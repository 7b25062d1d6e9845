"""Programs and their observers as one bit-level machine.

An observer cannot act on what it watches, so each is compiled alone and wired to the signals of the first program.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from esterel.formal import hints as knowledge
from esterel.formal.blasting import Blaster, Ports
from esterel.formal.environment import Environment, is_exact
from esterel.formal.scopes import with_scope_outputs
from esterel.formal.system import Problem, Source, System
from esterel.ir.dataflow.terms import Dataflow, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Failure, Signal
from esterel.ir.kernel.uses import Uses
from esterel.logic import words
from esterel.logic.aig import FALSE, Aig, Literal
from esterel.logic.words import Word
from esterel.passes.causality.levelise import levelise
from esterel.passes.circuit import translate
from esterel.passes.datapath.translate import build_dataflow
from esterel.passes.grc.build import build_graph
from esterel.passes.sequential import optimise
from esterel.support.record import replace
from esterel.verify.hosts import StandIn
from esterel.verify.parts import Duty, Part

MAX_NODES = 3_000_000
WORTH_OPTIMISING = 0.6  # the share of registers left, since proofs lose the knowledge of which exclude each other


class Rig:
    """If it `compares` two subjects, host calls and real arithmetic depend on their operands alone."""

    def __init__(self, parts: list[Part], level: str = "1", limit: int = MAX_NODES) -> None:
        self.parts = parts
        self.compares = sum(part.duty is Duty.SUBJECT for part in parts) > 1
        self.aig = Aig(limit)
        compiled = [_dataflow(part, level, self.compares) for part in parts]
        self.counters: list[Word] = []  # the latches that properties count with
        self.flows = [flow for flow, _ in compiled]
        programs = [part.program for part in parts if part.duty is not Duty.OBSERVER]
        tokens = sum(map(_tokens, self.flows))
        self.environment = environment = Environment(self.aig, programs, tokens, self.compares)
        self.constants = [_constants(part) for part in parts]
        self._outputs = [{signal.name: signal for signal in flow.outputs} for flow in self.flows]
        given = Ports(lambda s: environment.presence[s.name], lambda s: environment.values[s.name])
        watched = Ports(lambda s: self.status(s.name), self._watched_value)
        self.blasters = [
            Blaster(flow, scopes, environment, given if part.duty is Duty.SUBJECT else watched, constants)
            for part, (flow, scopes), constants in zip(parts, compiled, self.constants, strict=True)
        ]

    def output(self, part: int, name: str) -> Literal:
        return self.blasters[part].bit(self.flows[part].outputs[self._outputs[part][name]])

    def value(self, part: int, name: str) -> Word:
        """Of an output, while it is present."""
        signal = self._outputs[part][name]
        assert signal.type
        return self.blasters[part].word(self.flows[part].values[signal], signal.type)

    def status(self, name: str) -> Literal:
        """Of a signal in the interface of the first part."""
        emitted = self.output(0, name) if name in self._outputs[0] else FALSE
        return self.aig.or_(emitted, self.environment.presence.get(name, FALSE))

    def _watched_value(self, signal: Signal) -> Word:
        name, received = signal.name, self.environment.values.get(signal.name)
        if name not in self._outputs[0]:
            return self.environment.values[name]
        emitted = self.value(0, name)
        return words.choose(self.aig, self.output(0, name), emitted, received) if received else emitted

    def errors(self) -> list[Failure]:
        """Those that the compiler could not rule out."""
        pairs = zip(self.parts, self.flows, strict=True)
        return [failure for part, flow in pairs for failure in flow.failures if part.is_error(failure)]

    def reporting(self, wanted: Callable[[Failure], bool], parts: Iterable[int] | None = None) -> Literal:
        """Is some such error reported in this instant?"""
        return self.aig.any_of(
            [
                self.blasters[n].bit(term)
                for n in (range(len(self.parts)) if parts is None else parts)
                for failure, term in self.flows[n].failures.items()
                if self.parts[n].is_error(failure) and wanted(failure)
            ]
        )

    @cached_property
    def failing(self) -> Literal:
        return self.reporting(lambda _: True)

    @cached_property
    def failed(self) -> Literal:
        return self.aig.earlier(self.failing)

    @cached_property
    def permitted(self) -> Literal:
        breaches: list[Literal] = []
        for part, flow, blaster in zip(self.parts, self.flows, self.blasters, strict=True):
            if part.duty is Duty.ASSUMPTION:
                violations = [term for failure, term in flow.failures.items() if not part.is_error(failure)]
                breaches += map(blaster.bit, [*flow.outputs.values(), *violations])
        return self.aig.any_of(breaches) ^ 1

    def bare_system(self, goals: Mapping[int, Literal]) -> System:
        return System(self.aig, Problem(goals, self.permitted), self.environment.sources)

    def system(self, goals: Mapping[int, Literal]) -> System:
        """With all that may help a proof."""
        aig, permitted = self.aig, self.permitted
        cone = aig.cone([*goals.values(), permitted])
        facts: list[Literal] = []
        hints: list[Literal] = []
        for blaster in self.blasters:
            exclusive, endless = knowledge.threads(aig, blaster, cone)
            facts += exclusive
            hints += endless + knowledge.bounds(aig, blaster, cone)
        numbers = [word for blaster in self.blasters for held, word in blaster.stored.items() if held.type.is_whole]
        return System(aig, Problem(goals, permitted, facts, hints, numbers + self.counters), self._ordered_sources())

    def _ordered_sources(self) -> dict[Literal, Source]:
        sources = dict(self.environment.sources)

        def place(word: Word, position: float) -> None:
            for literal in [bit & ~1 for bit in word]:
                sources[literal] = sources.get(literal, Source(literal))._replace(position=position)

        for blaster, positions in zip(self.blasters, self._positions, strict=True):
            for held, word in blaster.stored.items():
                place(word, positions.get(held.detail, -1))
        for name, literal in self.environment.raw_presence.items():
            place([literal], self._positions[0].get(name, -1))
        return sources

    @cached_property
    def _positions(self) -> list[dict[object, float]]:
        return list(map(knowledge.positions, self.flows))


def _dataflow(part: Part, level: str, functional: bool) -> tuple[Dataflow, dict[Cell, Term]]:
    """Also, for some cells, whether they are in scope after the instant. A cycle that is not proved is an error."""
    program = part.program
    if part.duty is not Duty.SUBJECT:  # it also sees what the subject emits, which obeys no relation
        program = replace(program, exclusions=(), implications=())
    raw, scopes = with_scope_outputs(replace(translate(build_graph(program)), alive=None))
    plain = levelise(raw, "monitor")
    optimised = optimise(plain, level)
    is_smaller = len(optimised.registers()) <= WORTH_OPTIMISING * len(plain.registers())
    flow = build_dataflow(optimised if is_smaller else plain, pure_host=functional)
    return flow, {cell: flow.outputs.pop(signal) for cell, signal in scopes.items()}


def _tokens(flow: Dataflow) -> int:
    """No instant has more values that are not exact."""
    terms = flow.cone([*flow.nodes, *flow.states, *flow.values.values(), *flow.failures.values()])
    types = [term.type for term in terms] + [signal.type for signal in flow.circuit.program.interface if signal.type]
    return sum([max(1, type_.length) for type_ in types if not is_exact(type_.element or type_)])


def _constants(part: Part) -> dict[Constant, Any]:
    if isinstance(part.host, StandIn):
        return {}
    used = [item for item in Uses(part.program).host_objects if isinstance(item, Constant)]
    return {constant: part.host.constant(constant) for constant in used if is_exact(constant.type)}
