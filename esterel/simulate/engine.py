"""What every way of running a program offers.

A value is a `bool`, an `int` (also for a bit vector), a `float` (already rounded if the type is `float`), a `str`,
the `int` of ir/values.py for an enumeration or a structure,
a tuple for an array, or whatever the host uses for an abstract type. A present pure signal has the value True.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.kernel.data import Failure
from esterel.ir.kernel.terms import Launch, Program
from esterel.ir.operators import Fault
from esterel.source import Place

Inputs = Mapping[str, Any]
Results = Mapping[str, tuple[Any, ...]]

NO_RESULTS: Results = MappingProxyType({})

ENGINES = ("c", "c-eq", "circuit", "interpreter")  # each runs any program, with any host
NATIVE_ENGINES = ("c", "c-eq", "llvm")
ENGINE_NAMES = tuple(dict.fromkeys(NATIVE_ENGINES + ENGINES))


class Start(NamedTuple):
    """A task and the values that it starts with. An undefined reference shows some value of its type."""

    launch: Launch
    references: tuple[Any, ...]
    arguments: tuple[Any, ...]


class Reaction(NamedTuple):
    """The present outputs in the order of their declarations, and the tasks in that of `Program.launches`."""

    outputs: dict[str, Any]
    alive: bool = True  # False in the instant in which the program ends, and afterwards
    started: tuple[Start, ...] = ()
    suspended: tuple[Launch, ...] = ()
    killed: tuple[Launch, ...] = ()


class Engine(Protocol):
    """Runs a program, and is ready for the first instant when it is made. It trusts its inputs."""

    def reset(self) -> None: ...

    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        """Runs one instant, or raises ReactionError, after which the caller must reset or restore.

        `inputs` holds the present inputs, and the sensors that change; a sensor is undefined until it is first
        set. `results` holds, by the name of each present return signal, the new values of its task's references.
        """

    def save(self) -> Hashable:
        """The state between two instants, for any engine of the same class, program and level."""

    def restore(self, state: Any) -> None: ...


class ReactionError(ProgramError):
    """A run-time error: the reaction is abandoned."""

    def __init__(self, failure: Failure, related: tuple[tuple[Place, str], ...] = ()) -> None:
        kind = "causality" if failure.fault is Fault.CAUSALITY else "runtime"
        super().__init__(Diagnostic(kind, describe(failure), failure.place, related=related))
        self.failure = failure


_MESSAGES = {
    Fault.DIVISION: "division by zero",
    Fault.UNDEFINED: "value read before being written",
    Fault.EMITTED_TWICE: "single signal emitted twice",
    Fault.STRING_LENGTH: "string longer than STRLEN allows",
    Fault.RANGE: "value out of range",
    Fault.ASSERTION: "assertion violated",
    Fault.ASSUMPTION: "assumption violated",
    Fault.CAUSALITY: "causality error, the reaction cannot go on without guessing",
}


def describe(failure: Failure) -> str:
    return _MESSAGES[failure.fault] + (f": {failure.subject}" if failure.subject else "")


def classic_message(failure: Failure, program: Program) -> str:
    """In the words of v5's simulator, where it has some."""
    if failure.fault is Fault.CAUSALITY:
        return "Causality error"
    if failure.fault is Fault.UNDEFINED:
        return f"variable read before being written: {failure.subject}"
    if failure.fault is Fault.STRING_LENGTH:
        return describe(failure).replace("STRLEN allows", f"{program.string_capacity} bytes", 1)
    if failure.fault is Fault.EMITTED_TWICE:
        instance = failure.place.instance
        return f"{describe(failure)} in module {instance.module if instance else program.name}"
    return describe(failure)
