"""Refuses what hardware cannot express."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.backends.hdl.settings import Settings
from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.ir.circuit.netlist import Circuit
from esterel.ir.kernel import terms as k
from esterel.ir.types import Kind, Type
from esterel.source import Place

SOFTWARE_KINDS = (Kind.FLOAT, Kind.DOUBLE, Kind.STRING)


def check_expressible(program: k.Program, settings: Settings) -> None:
    declared = [type_.name for type_ in program.types]
    for name in settings.widths:
        if name not in declared:
            raise UsageError(f"--width {name}: the program has no abstract type of that name")
    if program.launches:
        raise _refusal("hardware cannot run a task", program.launches[0].place, "use an output and an input instead")
    _check_types(_declared_types(program), settings)


def check_expressions(circuit: Circuit, settings: Settings) -> None:
    """A value may be of a type that no signal or variable has."""
    actions = [step.action for step in circuit.steps().values()]
    _check_types(((e.type, action.place) for action in actions for e in action.expressions()), settings)


def _check_types(types: Iterator[tuple[Type, Place]], settings: Settings) -> None:
    for type_, place in types:
        type_ = type_.element or type_
        if type_.kind in SOFTWARE_KINDS:
            raise _refusal(f"hardware has no values of type {type_}", place, "use an integer or an abstract type")
        if type_.kind is Kind.ABSTRACT and type_.name not in settings.widths:
            raise _refusal(f"the width of type {type_} is not known", place, f"give it, as in --width {type_}=8")


def _refusal(message: str, place: Place, advice: str) -> ProgramError:
    return ProgramError(Diagnostic("target", message, place, notes=(f"help: {advice}",)))


def _declared_types(program: k.Program) -> Iterator[tuple[Type, Place]]:
    yield from ((signal.type, signal.place) for signal in program.interface if signal.type)
    yield from ((constant.type, constant.place) for constant in program.constants)
    for statement in k.statements(program.body):
        if isinstance(statement, k.DeclareSignals):
            yield from ((signal.type, signal.place) for signal in statement.signals if signal.type)
        elif isinstance(statement, k.DeclareVariables):
            yield from ((variable.type, variable.place) for variable in statement.variables)
