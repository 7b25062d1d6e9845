"""Explains a causality error: a shortest cycle in the source, a script that leads to it, and a way out."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, Undecided
from esterel.ir.circuit.netlist import Circuit, Label, Wire, fanin
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Present, atoms
from esterel.ir.kernel.data import Signal
from esterel.ir.types import Kind, Type
from esterel.passes.causality.cycles import Cycle
from esterel.support.graphs import strong_components

TRIED_SIGNALS = 40  # the search for a shortest cycle starts from this many
SHOWN_TESTS = 5
SHOWN_NAMES = 8

_RUN_ANYWAY = "help: `esterel run` still runs the program, and `-I` compiles it to C that detects the error at run time"


class NotConstructive(ProgramError):
    """Whatever its data tests give, the program deadlocks in the last instant of `script`."""

    def __init__(self, diagnostic: Diagnostic, script: str) -> None:
        super().__init__(diagnostic)
        self.script = script


class Deadlock(NamedTuple):
    """After `instants`, the `unknown` nodes wait for each other, if the data `tests` come out that way."""

    instants: list[dict[Wire, bool]]
    unknown: list[int]
    tests: list[Wire]


def report(raw: Circuit, deadlock: Deadlock) -> ProgramError:
    first, *others = labels = _shortest_cycle(raw, deadlock.unknown)
    related = [(label.place, _describe(label)) for label in others]
    instant = f"instant {len(deadlock.instants)}"
    script = _script(raw, deadlock.instants)
    if deadlock.tests:
        message = f"undecided: whether {_subject(labels)} depends on data tests"
        tests = [label for wire in deadlock.tests[:SHOWN_TESTS] if (label := raw.nodes[wire >> 1].label)]
        related += [(label.place, "the verdict hangs on this data test") for label in tests]
        notes = [f"note: if the tests can come out either way, that happens in {instant} of:\n{script}", _RUN_ANYWAY]
    else:
        message = f"the program is not constructive: {_subject(labels)}"
        notes = [f"note: that happens in {instant} of this script:\n{script}"]
    notes.append(f"help: {_hint(raw.program, labels)}")
    diagnostic = Diagnostic("causality", message, first.place, _describe(first), tuple(related), tuple(notes))
    return Undecided(diagnostic) if deadlock.tests else NotConstructive(diagnostic, script)


def out_of_budget(raw: Circuit, cycle: Cycle) -> Undecided:
    first, *others = labels = _shortest_cycle(raw, cycle.order)
    message = f"undecided: the budget ran out before it was settled whether {_subject(labels)}"
    related = tuple([(label.place, _describe(label)) for label in others])
    notes = _RUN_ANYWAY, f"help: {_hint(raw.program, labels)}"
    return Undecided(Diagnostic("causality", message, first.place, _describe(first), related, notes))


def _shortest_cycle(raw: Circuit, indices: list[int]) -> list[Label]:
    """Its tests and emissions, from a test on: each waits for the next. It waits for no other cycle among the nodes."""
    members = set(indices)
    reads = {n: [wire >> 1 for wire in fanin(raw.nodes[n]) if wire >> 1 in members] for n in indices}
    component = next(part for part in strong_components(sorted(indices), reads.__getitem__) if len(part) > 1)
    labels = {n: label for n in component if (label := raw.nodes[n].label)}
    starts = sorted(n for n, label in labels.items() if label.role in ("signal", "value"))[:TRIED_SIGNALS]
    shown = {n for n, label in labels.items() if label.role in ("test", "emit")}
    best = min([_cycle_through(start, reads, shown) for start in starts], key=len)
    turn = best.index(min(n for n in best if labels[n].role == "test"))
    return [labels[n] for n in best[turn:] + best[:turn]]


def _cycle_through(start: int, reads: dict[int, list[int]], shown: set[int]) -> list[int]:
    """The `shown` nodes of a cycle that has the fewest of them."""
    reached_from: dict[int, int] = {}
    queue = deque([start])
    while start not in reached_from:
        index = queue.popleft()
        for source in reads[index]:
            if source not in reached_from:
                reached_from[source] = index
                (queue.append if source in shown else queue.appendleft)(source)
    path = [reached_from[start]]
    while path[-1] != start:
        path.append(reached_from[path[-1]])
    return [index for index in reversed(path) if index in shown]


def _subject(labels: list[Label]) -> str:
    names = list(dict.fromkeys([label.name for label in labels if label.role == "test"]))
    if len(names) == 1:
        return f"{names[0]} waits for itself"
    listed = names if len(names) <= SHOWN_NAMES else [*names[: SHOWN_NAMES - 1], f"{len(names) - SHOWN_NAMES + 1} more"]
    return f"{', '.join(listed[:-1])} and {listed[-1]} wait for each other"


def _describe(label: Label) -> str:
    if label.role == "emit":
        return f"{label.name} may still be emitted here"
    return f"this waits for the value of {label.name[1:]}" if label.name[0] == "?" else f"this waits for {label.name}"


def _hint(program: k.Program, labels: list[Label]) -> str:
    tests = {label.place: label.name for label in labels if label.role == "test"}
    for s in k.statements(program.body):
        if isinstance(s, k.Abort) and not isinstance(s.body, (k.Halt, k.Exec)):
            keyword, conditions = "abort", [case.condition for case in s.cases]
        elif isinstance(s, k.Suspend):
            keyword, conditions = "suspend", [s.condition]
        else:
            continue
        tested = [
            a for condition in conditions for a in atoms(condition) if isinstance(a, Present) and a.place in tests
        ]
        if tested and _emits_one_of(s.body, labels):
            name = tested[0].signal.name
            return f"the body cannot run until {name} is known: use `weak {keyword}`, or test `pre({name})`"
    name = labels[0].name
    return f"read the previous instant with `pre({name})`, or put a `pause` between the read and the emission"


def _emits_one_of(body: k.Statement, labels: list[Label]) -> bool:
    places = {label.place for label in labels if label.role == "emit"}
    return any(isinstance(s, k.Emit) and s.place in places for s in k.statements(body))


def _script(raw: Circuit, instants: list[dict[Wire, bool]]) -> str:
    program, wires = raw.program, raw.inputs()
    returned = {launch.signal: launch.task.references for launch in program.launches}

    def written(signal: Signal) -> str:
        text = f"{signal.name}({_some_value(signal.type)})" if signal.type else signal.name
        results = ", ".join(map(_some_value, returned.get(signal, ())))
        return f"{text} return({results})" if results else text

    events = [[signal for signal in program.inputs if values.get(wires[signal])] for values in instants]
    events[0] += program.sensors
    return "\n".join([" ".join(map(written, event)) + ";" for event in events])


def _some_value(type_: Type) -> str:
    if type_.kind in (Kind.BOOLEAN, Kind.STRING):
        return "true" if type_.kind is Kind.BOOLEAN else '""'
    return str(max(type_.low, min(1, type_.high)) if type_.is_whole else 1)
