"""What the interactive tools ask of some sources: any module as a main one, its instances, and a quick proof."""

from __future__ import annotations

from collections import Counter

from esterel.diagnostics import ProgramError
from esterel.elaborate.library import Member, UnitLibrary
from esterel.elaborate.linker import elaborate_main
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal, Variable
from esterel.ir.kernel.terms import Program, statements
from esterel.passes.causality.deadlock import NotConstructive
from esterel.passes.grc.build import build_graph
from esterel.passes.inline import inline
from esterel.pipeline import prove_constructive
from esterel.source import Instance, Place, Source
from esterel.syntax.parser import parse


class ModuleSet:
    """The sources must have no error."""

    def __init__(self, sources: list[Source]) -> None:
        self.library = UnitLibrary([parse(source) for source in sources])

    def link(self, module: Member) -> Program | None:
        """None if the module cannot stand alone, as when it lacks a generic size."""
        self.library.report.errors.clear()
        try:
            program, _ = elaborate_main(self.library, module, every_signal=True)
        except ProgramError:
            return None
        return None if self.library.report.errors else inline(program)


BUDGET = 2_000_000
MAX_STATEMENTS = 10_000


def find_deadlock(program: Program) -> NotConstructive | None:
    """A causality error that is certain and quickly found. None proves nothing."""
    if sum(1 for _ in statements(program.body)) > MAX_STATEMENTS:
        return None
    try:
        prove_constructive(build_graph(program), BUDGET)
    except ProgramError as error:
        return error if isinstance(error, NotConstructive) else None
    return None


class InstanceNode:
    """The main module or one instance, with what it declares."""

    def __init__(self, module: str, place: Place, parent: InstanceNode | None, ports: list[k.FormalSignal]) -> None:
        self.module = module
        self.label = module  # unlike those of its siblings
        self.place = place  # of its `run`
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.ports = ports
        self.children: list[InstanceNode] = []
        self.signals: list[Signal] = []
        self.variables: list[Variable] = []


def instance_tree(program: k.Program) -> dict[Instance | None, InstanceNode]:
    """Each before its children, in the order of the text."""
    interface = [k.FormalSignal(signal.name, signal.role, signal) for signal in program.interface]
    parts: dict[Instance | None, InstanceNode] = {None: InstanceNode(program.name, program.place, None, interface)}
    copies = Counter((instance.place.instance, instance.label) for instance in program.instances)
    seen: Counter[tuple[Instance | None, str]] = Counter()
    for instance, expansion in program.instances.items():
        parent, key = parts[instance.place.instance], (instance.place.instance, instance.label)
        part = parts[instance] = InstanceNode(instance.module, instance.place, parent, expansion.interface)
        seen[key] += 1
        part.label = instance.label + f" #{seen[key]}" * (copies[key] > 1)
        parent.children.append(part)
    for statement in k.statements(program.body):
        if isinstance(statement, k.DeclareSignals):
            for signal in statement.signals:  # those of a multiclock unit have moved to their clock
                parts[signal.place.instance].signals += [signal] * (not signal.hidden)
        elif isinstance(statement, k.DeclareVariables):
            parts[statement.place.instance].variables += [each for each in statement.variables if not each.hidden]
    return parts
