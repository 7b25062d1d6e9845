"""From sources to the product machine: links a program and its observers, finds their hosts, and compiles them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, Undecided, UsageError, nearest
from esterel.elaborate.library import UnitLibrary
from esterel.elaborate.search import read_sources
from esterel.formal.environment import is_exact
from esterel.formal.product import MAX_NODES, Duty, ProductPart, with_scope_outputs
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Role, Signal
from esterel.ir.kernel.uses import Uses
from esterel.logic.aig import TooLarge
from esterel.passes.causality.levelise import levelise
from esterel.passes.circuit import translate
from esterel.passes.datapath.translate import build_dataflow
from esterel.passes.externs import OPEN, ExternUse
from esterel.passes.grc.build import build_graph
from esterel.passes.sequential import optimise
from esterel.pipeline import link
from esterel.simulate.host import Host
from esterel.simulate.machine import with_header
from esterel.source import Place, Source
from esterel.support.record import replace
from esterel.syntax.parser import parse
from esterel.verify.hosts import HostCode, StandIn

# The optimised circuit is used only if it keeps at most this share of the registers, since proofs then lose the facts
# about which of them exclude each other.
WORTH_OPTIMISING = 0.6


class Part(NamedTuple):
    """One of the programs that a question is about."""

    program: k.Program
    host: Host
    duty: Duty = Duty.SUBJECT
    values: Mapping[str, Sequence[object]] = {}


class Project(NamedTuple):
    sources: list[Source]
    main: str | None = None
    host: HostCode = HostCode()
    integer_bits: int | None = 32
    externs: ExternUse = OPEN  # a proof takes no model's word for what a block does
    values: Mapping[str, Sequence[object]] = {}  # that inputs of an abstract type may have, by the type's name

    @staticmethod
    def read(paths: Sequence[str], main: str | None = None, host: object = None, integer_bits: int = 32) -> Project:
        return Project(read_sources(paths), main, HostCode(paths[0], host), integer_bits)

    def within(self, seconds: float) -> Project:
        """Its host may not hang for longer than this, from now on."""
        return self._replace(host=self.host._replace(deadline=time.monotonic() + seconds))

    def link(self, observers: Iterable[str] = (), keep_unread: bool = False) -> k.Program:
        """A new copy. The observers are no candidates for the main module."""
        main, excluded = self.main, set(observers)
        if main is None and excluded:
            roots = [root.unit.name.text for root in UnitLibrary(list(map(parse, self.sources))).roots()]
            others = [name for name in roots if name not in excluded]
            main = others[0] if len(others) == 1 else None
        return self._link(main, keep_unread)

    def link_module(self, name: str, source: Source) -> k.Program:
        return self._replace(sources=[*self.sources, source])._link(name)

    def _link(self, main: str | None, keep_unread: bool = False) -> k.Program:
        program = link(
            self.sources, main, integer_bits=self.integer_bits, every_signal=keep_unread, externs=self.externs
        )
        return with_header(program, self.host.first_source)

    def part(self, program: k.Program, duty: Duty = Duty.SUBJECT) -> Part:
        part = Part(program, self.host.host_for(program), duty, self.values)
        types = {type_.name: type_ for type_ in program.types}
        for name, values in self.values.items() if duty is Duty.SUBJECT else ():
            if name not in types:
                raise UsageError(f"values are listed for {name}, which is no abstract type of {program.name}")
            for value in values:
                try:
                    part.host.admit(types[name], value)
                except ValueError:
                    raise UsageError(f"the host refuses the value {value!r} of type {name}") from None
        return part

    def watchers(self, program: k.Program, observers: Iterable[str], assumptions: Iterable[str]) -> list[Part]:
        duties = dict.fromkeys(observers, Duty.OBSERVER) | dict.fromkeys(assumptions, Duty.ASSUMPTION)
        return [self.part(self._link_observer(name, program, duty), duty) for name, duty in duties.items()]

    def _link_observer(self, name: str, program: k.Program, duty: Duty) -> k.Program:
        """The module, ready to take the program's signals as its inputs, as `run` would bind them.

        An input of the program that it also emits becomes an inputoutput, so that the observer sees that.
        """
        observer = self._link(name)
        actuals, emitted = {signal.name: signal for signal in program.interface}, Uses(program).emitted
        problems = [
            Diagnostic("module", problem, signal.place, related=_declaration(actuals.get(signal.name)))
            for signal in observer.interface
            if (problem := _mismatch(signal, actuals, program.name))
        ]
        related = _related(observer) if duty is Duty.ASSUMPTION else []
        for signal in related:
            if signal.name in actuals and not actuals[signal.name].is_input:
                message = f"a relation can only restrict inputs, and `{signal.name}` is an output of `{program.name}`"
                problems.append(Diagnostic("module", message, signal.place))
        asserts = any(isinstance(s, k.Assert) for s in k.statements(observer.body))
        if not (observer.outputs or asserts or related):
            message = f"the observer `{name}` has no output and no assertion, so it cannot object to anything"
            problems.append(Diagnostic("module", message, observer.place))
        if problems:
            raise ProgramError(*problems)
        for signal in observer.inputs:
            actual = actuals[signal.name]
            signal.initial = actual.initial
            if actual.role is Role.INPUT and actual in emitted:
                actual.role = Role.INPUTOUTPUT
        return observer


def _related(program: k.Program) -> list[Signal]:
    """The signals that its relations name."""
    groups = [relation.signals for relation in program.exclusions]
    groups += [(relation.premise, relation.conclusion) for relation in program.implications]
    return list(dict.fromkeys([signal for group in groups for signal in group]))


def _declaration(actual: Signal | None) -> tuple[tuple[Place, str], ...]:
    return ((actual.place, "the program declares it here"),) if actual else ()


def _mismatch(signal: Signal, actuals: dict[str, Signal], module: str) -> str | None:
    name, actual = signal.name, actuals.get(signal.name)
    if signal.role is Role.OUTPUT:
        return f"an observer must not emit `{name}`, a signal of `{module}`: declare it as an input" if actual else None
    if signal.role in (Role.INPUTOUTPUT, Role.RETURN):
        return f"an observer cannot have the {signal.role.value} signal `{name}`: declare it as an input"
    if not actual:
        near = nearest(name, actuals)
        return f"the interface of `{module}` has no signal `{name}`" + (f": did you mean `{near}`?" if near else "")
    if (signal.role is Role.SENSOR) != (actual.role is Role.SENSOR):
        return f"`{name}` must be a sensor in both the observer and `{module}`, or in neither"
    if signal.type and signal.type != actual.type:
        return f"`{name}` is {actual.type or 'pure'} in `{module}`, not {signal.type}"
    return None


def compile_parts(parts: Sequence[Part], level: str = "0") -> list[ProductPart]:
    compares = sum(part.duty is Duty.SUBJECT for part in parts) > 1
    return [_compile(part, level, compares) for part in parts]


def _compile(part: Part, level: str, compares: bool) -> ProductPart:
    """A cycle that is not proved constructive becomes a run-time error."""
    program, host, duty, _ = part
    if duty is not Duty.SUBJECT:  # it also sees what the subject emits, which obeys no relation
        program = replace(program, exclusions=(), implications=())
    raw, scopes = with_scope_outputs(translate(build_graph(program)))
    plain = levelise(raw, "monitor")
    optimised = optimise(plain, level)
    is_smaller = len(optimised.registers()) <= WORTH_OPTIMISING * len(plain.registers())
    flow = build_dataflow(optimised if is_smaller else plain, pure_host=compares, distinct_procedures=True)
    used = [] if isinstance(host, StandIn) else Uses(program).host_objects
    constants = {item: host.constant(item) for item in used if isinstance(item, Constant) and is_exact(item.type)}
    return ProductPart(part.program, flow, scopes, duty, constants)


@contextmanager
def within_limits(program: k.Program) -> Iterator[None]:
    try:
        yield
    except TooLarge:
        message = f"undecided: at the level of bits, the program has more than the limit of {MAX_NODES:,} gates"
        raise Undecided(Diagnostic("limit", message, program.place)) from None
