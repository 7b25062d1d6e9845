"""Two ways to run many instants of a script at little cost each, for programs that call no host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import Stimulus
from esterel.simulate.engine import Inputs, ReactionError
from esterel.simulate.machine import Machine
from esterel.simulate.script import Memo
from esterel.simulate.transcript import Outcome

if TYPE_CHECKING:
    from esterel.simulate.interpreter.state import InterpreterState
    from esterel.simulate.native.engine import NativeEngine

Describe = Callable[[Stimulus, dict[str, Any]], Outcome]

_UNKNOWN = Stimulus({})  # only an observer needs the inputs
MAX_REMEMBERED_ELEMENTS = 5_000  # of arrays. Comparing states reads them all, which a reaction does not
MAX_REMEMBERED_WEIGHT = 2_000_000  # transitions times the statements, signals and elements
LEAST_REMEMBERED = 8  # transitions


class Runner(Protocol):
    has_given_up: bool  # it saves no time on this run

    def prepare(self, inputs: Inputs) -> Any: ...

    def run(self, instants: Sequence[Any]) -> list[Outcome]:
        """Stops before an instant that would fail, and leaves the engine there."""


def choose_runner(machine: Machine, describe: Describe, is_observed: bool) -> Runner | None:
    """`describe` gives the outcome of an instant. If `is_observed`, it must be called just after the reaction."""
    program = machine.program
    if program.launches or program.types:
        return None
    if machine.engine_name == "interpreter":
        statements = list(k.statements(program.body))
        elements = sum(v.type.length for s in statements if isinstance(s, k.DeclareVariables) for v in s.variables)
        size = len(statements) + elements + len(program.interface)
        return TransitionCache(machine, describe, size) if elements <= MAX_REMEMBERED_ELEMENTS else None
    if is_observed or machine.engine_name == "circuit":
        return None
    from esterel.simulate.native.engine import NativeEngine

    engine = machine.engine
    return NativeRunner(engine, describe) if isinstance(engine, NativeEngine) and engine.layout.can_play else None


class NativeRunner:
    """The loop is in native code, and Python looks only at answers that it has not seen."""

    has_given_up = False

    def __init__(self, engine: NativeEngine, describe: Describe) -> None:
        self._engine = engine
        self._outcomes: Memo[bytes, Outcome] = Memo(lambda answer: describe(_UNKNOWN, engine.unpack(answer)))

    def prepare(self, inputs: Inputs) -> bytes:
        return self._engine.pack(inputs)

    def run(self, instants: Sequence[bytes]) -> list[Outcome]:
        before = self._engine.save()
        answers = self._engine.play(instants)
        if len(answers) < len(instants):
            self._engine.restore(before)
            self._engine.play(instants[: len(answers)])
        return list(map(self._outcomes.__getitem__, answers))


class _KnownState:
    def __init__(self, state: InterpreterState) -> None:
        self.state = state
        self.transitions: dict[_KnownInputs, tuple[Outcome, _KnownState]] = {}


class _KnownInputs:
    """Hashed by identity, which is quickest."""

    def __init__(self, inputs: Inputs) -> None:
        self.step = Stimulus(inputs)


class TransitionCache:
    """Builds the automaton of the program as far as the script explores it, so the interpreter makes each move once."""

    def __init__(self, machine: Machine, describe: Describe, size: int) -> None:
        self.has_given_up = False
        self._engine, self._describe = machine.engine, describe
        self._limit = max(LEAST_REMEMBERED, MAX_REMEMBERED_WEIGHT // (size + 100))
        self._states: dict[InterpreterState, _KnownState] = {}
        self._instants = self._misses = 0
        # States are equal if they differ only in values that nothing reads, but a waveform shows those.
        self._uses = Uses(machine.program)
        self._uses.read |= self._uses.emitted | set(machine.program.interface)

    def prepare(self, inputs: Inputs) -> _KnownInputs:
        return _KnownInputs(inputs)

    def _current(self) -> _KnownState:
        from esterel.simulate.interpreter.state import InterpreterState

        state = self._engine.save()
        assert isinstance(state, InterpreterState)
        key = InterpreterState(self._uses, state.control, state.memories)
        return self._states.get(key) or self._states.setdefault(key, _KnownState(state))

    def run(self, instants: Sequence[_KnownInputs]) -> list[Outcome]:
        outcomes, current = [], self._current()
        for inputs in instants:
            if (transition := current.transitions.get(inputs) or self._explore(current, inputs)) is None:
                break
            outcome, current = transition
            outcomes.append(outcome)
        self._engine.restore(current.state)
        self._instants += len(outcomes)
        return outcomes

    def _explore(self, known: _KnownState, inputs: _KnownInputs) -> tuple[Outcome, _KnownState] | None:
        self._engine.restore(known.state)
        try:
            outputs = self._engine.react(inputs.step.inputs).outputs
        except ReactionError:
            return None
        self._misses += 1
        if self._misses % self._limit == 0:
            self.has_given_up = 2 * self._misses > self._instants
            for old in self._states.values():
                old.transitions.clear()
            self._states.clear()
        transition = known.transitions[inputs] = self._describe(inputs.step, outputs), self._current()
        return transition
