"""The reference interpreter: the constructive semantics, applied to kernel terms.

An instant alternates two steps. Must (must.py) runs every thread as far as it is certain to go. When all are
blocked, Can (can.py) rules out the emissions that none of them can reach any more. If that unblocks no thread,
the reaction is a causality error. A blocked thread runs again only when its signal has news.

It takes a linked program, and judges the translations. It shares with them the front end, which has expanded the
derived statements, and the table of operators. It shares none of the control semantics: completion codes,
reincarnation, causality, counting, definedness and the order of combination are all worked out again here.
"""

from __future__ import annotations

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Present
from esterel.ir.kernel.data import Expression, Failure, Value
from esterel.ir.kernel.uses import Uses
from esterel.ir.operators import Fault
from esterel.simulate.engine import NO_RESULTS, Inputs, Reaction, ReactionError, Results
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.interpreter.can import Can
from esterel.simulate.interpreter.must import Must, find_meetings
from esterel.simulate.interpreter.state import (
    PAUSED,
    START,
    ControlPoint,
    InterpreterState,
    Observation,
    RunningParallel,
)
from esterel.simulate.interpreter.store import DataStore
from esterel.source import Place

SHOWN_WAITS = 6
PLAIN_SEARCHES = 2  # most instants need no more, and a search that keeps its visits costs about twice as much


class Interpreter:
    """An Engine. A failed reaction leaves its state as it was.

    While `observing` is set, each reaction, failed or not, leaves its details in `observation`.
    """

    def __init__(self, program: k.Program, level: str = "0", host: Host | None = None) -> None:
        self.program = program
        self.observing = False
        self.observation = Observation()
        self._host = host or PythonHost()
        self._uses = Uses(program)
        self._meetings = find_meetings(program.body) if any(signal.combine for signal in self._uses.emitted) else {}
        self._awaited: dict[Expression, list[Value]] = {}
        self._interface = {signal.name: signal for signal in program.interface}
        self._outputs = program.outputs
        self._state = InterpreterState(self._uses)

    def reset(self) -> None:
        self._state = InterpreterState(self._uses)

    def save(self) -> InterpreterState:
        return self._state

    def restore(self, state: InterpreterState) -> None:
        self._state = state

    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        before = self._state
        if self.observing:
            self.observation = Observation(before)
        if before.control is None:  # all that is left is the echo of inputoutputs
            return Reaction({s.name: inputs[s.name] for s in self._outputs if s.name in inputs}, alive=False)
        main = RunningParallel([(self.program.body, before.control)], None, 0)
        store = DataStore(self._host, self._uses.emitted, self._awaited, self.program.string_capacity, main.threads[0])
        must = Must(store, self._meetings, results, self.observation if self.observing else None)
        try:
            self._receive(store, inputs)
            control = _run_instant(must, main)
        finally:
            if self.observing:
                self.observation.note_instant(store)
        if self.observing and control:
            self.observation.note_rest(control)
        self._state = InterpreterState(self._uses, control, store.memories(self.program.interface))
        present = [signal for signal in self._outputs if store.signals[signal].status]
        outputs = {signal.name: store.signals[signal].value if signal.type else True for signal in present}
        reaction = Reaction(outputs, control is not None)
        return self._report_tasks(reaction, before, must, inputs) if self.program.launches else reaction

    def _receive(self, store: DataStore, inputs: Inputs) -> None:
        interface = self.program.interface
        if self._state.control is START:
            store.declare_fresh(interface, [store.evaluate(s.initial) if s.initial else None for s in interface])
        else:
            store.declare(interface, self._state.memories)
        for name, value in inputs.items():
            signal = self._interface[name]
            store.set_present(signal)
            if signal.type:
                store.add_value(signal, value, signal.place)

    def _report_tasks(self, reaction: Reaction, before: InterpreterState, must: Must, inputs: Inputs) -> Reaction:
        old, new = _running(before), _running(self._state)
        kept = (old & new) - must.starts.keys()
        launches, lost = self.program.launches, old - kept
        return reaction._replace(
            started=tuple(must.starts[task] for task in launches if task in new and task not in kept),
            suspended=tuple(task for task in launches if task in kept and task not in must.resumed),
            killed=tuple(task for task in launches if task in lost and task.signal.name not in inputs),
        )


def _run_instant(must: Must, main: RunningParallel) -> ControlPoint | None:
    """Where control rests afterwards; None if the program ends."""
    store = must.store
    must.run_woken(main)
    searches = 0
    while main.unfinished:
        searches += 1
        can = Can(store, keeps_visits=searches > PLAIN_SEARCHES)
        must.can = can if searches > PLAIN_SEARCHES else None
        if not can.unblock(main):
            raise _causality_error(must, can, main)
        must.run_woken(main)
    store.complete_all()
    code, resting = main.finish()
    return resting[0][1] if code == PAUSED else None


def _running(state: InterpreterState) -> set[k.Launch]:
    return {launch for pause in state.pauses() if isinstance(pause, k.Exec) for launch in pause.launches}


def _causality_error(must: Must, can: Can, main: RunningParallel) -> ReactionError:
    """Every thread tries once more, in vain, to show what it waits for."""
    store = must.store
    store.waits = []
    for incarnation in store.incomplete:
        incarnation.wake_waiters()
    must.run_woken(main)
    store.waits.sort(key=lambda read: (read.place.source.name, read.place.start))
    related: dict[tuple[Place, str], None] = {}
    for read in store.waits[:SHOWN_WAITS]:
        name = read.signal.name
        related[read.place, f"this waits for the {'status' if isinstance(read, Present) else 'value'} of {name}"] = None
        related[can.emissions[store.signals[read.signal]].place, f"{name} may still be emitted here"] = None
    names = list(dict.fromkeys(read.signal.name for read in store.waits))
    subject = ", ".join(names[:SHOWN_WAITS]) + ", ..." * (len(names) > SHOWN_WAITS)
    return ReactionError(Failure(Fault.CAUSALITY, store.waits[0].place, subject), tuple(related))
