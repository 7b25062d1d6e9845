"""Explains a causality error: a shortest cycle in the source, a script that leads to it, and a way out."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, alternatives
from esterel.ir.circuit.netlist import Circuit, Origin, Wire, fanin
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Present, atoms
from esterel.ir.stimulus import Stimulus, format_stimulus
from esterel.support.graphs import strong_components
from esterel.support.repeats import Repeated, with_repeats

TRIED_SIGNALS = 40  # the search for a shortest cycle starts from this many
SHOWN_TESTS = 5
SHOWN_NAMES = 8
INSTANTS_ON_THEIR_OWN_LINES = 24
MAX_REPEAT_COUNT = 10**12  # that a script may have
WIDTH = 100

_RUN_ANYWAY = "help: `esterel run` still runs the program, and `-I` compiles it to C that detects the error at run time"

Steps = list[Stimulus] | Repeated[Stimulus]


class NotConstructive(ProgramError):
    """The program deadlocks in the last instant of `script`."""

    def __init__(self, diagnostic: Diagnostic, program: k.Program, steps: Steps) -> None:
        super().__init__(diagnostic)
        self._program = program
        self._steps = steps

    @property
    def script(self) -> str:
        return "\n".join(script_lines(self._program, self._steps))


class Deadlock(NamedTuple):
    """In the last of the `steps`, the `unknown` nodes wait for each other, if the data `tests` come out that way."""

    steps: Steps
    unknown: list[int]
    tests: Sequence[Wire] = ()


def not_constructive(raw: Circuit, deadlock: Deadlock, condition: str = "") -> NotConstructive:
    """`condition` is what the script needs of the host."""
    message = "the program is not constructive: {}" + (f" if {condition}" if condition else "")
    note = script_note(raw.program, deadlock.steps)
    return NotConstructive(_explain(raw, deadlock.unknown, message, note), raw.program, deadlock.steps)


def possible_deadlock(raw: Circuit, deadlock: Deadlock, depends_on: Sequence[str] = ()) -> Diagnostic:
    """It hangs on the deadlock's data tests, or else on the free values that it `depends_on`."""
    causes = alternatives(list(depends_on), "and") if depends_on else "data tests"
    condition = "if those come out suitably, " if depends_on else "if the tests can come out either way, "
    note = script_note(raw.program, deadlock.steps, condition)
    diagnostic = _explain(raw, deadlock.unknown, f"undecided: whether {{}} depends on {causes}", note, _RUN_ANYWAY)
    tests = [label for wire in deadlock.tests[:SHOWN_TESTS] if (label := raw.nodes[wire >> 1].label)]
    hanging = [(label.place, "the verdict hangs on this data test") for label in tests]
    return diagnostic._replace(related=(*diagnostic.related, *hanging))


def out_of_budget(raw: Circuit, nodes: list[int]) -> Diagnostic:
    return _explain(raw, nodes, "undecided: the budget ran out before it was settled whether {}", _RUN_ANYWAY)


def suspicion(raw: Circuit, nodes: list[int]) -> Diagnostic:
    """For the user to read while the proof goes on."""
    return _explain(raw, nodes, "there is a cycle; searching for an instant in which {}")._replace(severity="note")


def _explain(raw: Circuit, nodes: list[int], message: str, *notes: str) -> Diagnostic:
    """Shows a cycle among the nodes. Who waits for whom takes the place of `{}` in the message."""
    labels = _shortest_cycle(raw, nodes)
    emitted = {(label.place, label.name) for label in labels if label.role == "emit"}
    # An ordered combination waits, at each of its emissions, for those before it.
    waits = [one for one in labels if one.role == "emit" or (one.place, one.name[1:]) not in emitted]
    (place, text), *related = dict.fromkeys([(label.place, _describe(label)) for label in [labels[0], *waits]])
    notes += (f"help: {_hint(raw.program, labels)}",)
    return Diagnostic("causality", message.replace("{}", _subject(labels)), place, text, tuple(related), notes)


def script_note(program: k.Program, steps: Steps, condition: str = "") -> str:
    script = "\n".join(script_lines(program, steps))
    return f"note: {condition}that happens in instant {len(steps)} of this script:\n{script}"


def script_lines(program: k.Program, steps: Steps, loop: int | None = None) -> list[str]:
    """A long script has its repeats counted, and several commands on a line. Steps from `loop` on go round twice."""
    texts: dict[int, str] = {}

    def command(step: Stimulus) -> str:
        return texts.get(id(step)) or texts.setdefault(id(step), format_stimulus(program, step))

    def written(commands: Repeated[str]) -> Iterator[str]:
        for part in commands.parts:
            if isinstance(part, str):
                yield part
            elif part.times == 1:
                yield from written(part)
            else:
                outer, rest = divmod(part.times, MAX_REPEAT_COUNT)
                body = " ".join(written(part))
                yield from [f"{outer} * {{ {MAX_REPEAT_COUNT} * {{ {body} }} }}"] * bool(outer) + [
                    f"{rest} * {{ {body} }}"
                ] * bool(rest)

    if loop is not None:
        stem: Steps = steps[:loop] if isinstance(steps, list) else Repeated(steps.parts[:-1])
        turn: Steps = steps[loop:] if isinstance(steps, list) else Repeated(steps.parts[-1:])  # its last part
        inner = [f"  {line}" for line in script_lines(program, turn)]
        return [*script_lines(program, stem), "2 * { % and so on, for ever", *inner, "}"]
    if isinstance(steps, Repeated):
        parts = list(written(Repeated([steps.map(command).simplified()])))
    else:
        parts = list(map(command, steps))
        parts = list(written(with_repeats(parts))) if len(parts) > INSTANTS_ON_THEIR_OWN_LINES else parts
    lines = parts[:1]
    for part in parts[1:]:
        if len(parts) <= INSTANTS_ON_THEIR_OWN_LINES or len(lines[-1]) + len(part) >= WIDTH:
            lines.append(part)
        else:
            lines[-1] += f" {part}"
    return lines


def _shortest_cycle(raw: Circuit, indices: list[int]) -> list[Origin]:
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


def _subject(labels: list[Origin]) -> str:
    names = list(dict.fromkeys([label.name for label in labels if label.role == "test"]))
    if len(names) == 1:
        return f"{names[0]} waits for itself"
    listed = names if len(names) <= SHOWN_NAMES else [*names[: SHOWN_NAMES - 1], f"{len(names) - SHOWN_NAMES + 1} more"]
    return f"{', '.join(listed[:-1])} and {listed[-1]} wait for each other"


def _describe(label: Origin) -> str:
    if label.role == "emit":
        return f"{label.name} may still be emitted here"
    return f"this waits for the value of {label.name[1:]}" if label.name[0] == "?" else f"this waits for {label.name}"


def _hint(program: k.Program, labels: list[Origin]) -> str:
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


def _emits_one_of(body: k.Statement, labels: list[Origin]) -> bool:
    places = {label.place for label in labels if label.role == "emit"}
    return any(isinstance(s, k.Emit) and s.place in places for s in k.statements(body))
