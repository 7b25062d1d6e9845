"""Reads a circuit's text back. The program keeps its interface but has no body, and registers lose their stops."""

from __future__ import annotations

from esterel.circuit.reader_data import DataReader
from esterel.circuit.words import Malformed, Word, declare, expected, find, matched, member, split, text
from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.circuit.checker import violations
from esterel.ir.circuit.netlist import After, Circuit, Gate, Input, Label, Node, Register, Step, Wire, Zero
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.grc.graph import TaskSite
from esterel.ir.grc.selection import Region
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Function, Procedure, Role, Signal
from esterel.ir.operators import Op
from esterel.ir.types import Kind, abstract
from esterel.source import Place, Source
from esterel.support.recursion import allow_deep_recursion


def parse_circuit(source: Source, raw: bool = False) -> Circuit:
    """Raises ProgramError unless the text is a valid circuit, and a levelised one unless it is `raw`."""
    allow_deep_recursion()
    reader = _Reader(Place(source, 0, 0))
    start = 0
    try:
        for line in source.text.split("\n"):
            reader.here = Place(source, start, start + len(line))
            start += len(line) + 1
            if not line.lstrip().startswith("%") and (words := split(line)):
                reader.read(words)
        circuit = reader.circuit()
    except Malformed as problem:
        raise ProgramError(Diagnostic("syntax", str(problem), reader.here)) from None
    for index, violation in violations(circuit, raw):
        raise ProgramError(Diagnostic("circuit", violation, reader.lines[index]))
    return circuit


def _wire(word: Word) -> Wire:
    constant, negated, index = matched(r"([01])|(!?)n([1-9]\d{0,11})", word, "a wire").groups()
    return int(constant) if constant else 2 * int(index) + len(negated)


def _gate(label: Label | None, words: list[Word]) -> Gate:
    cubes: list[list[Wire]] = [[]]
    for operator, word in zip(["&", *words[1::2]], [*words[::2], "the end of the line"], strict=False):
        if operator == "|":
            cubes.append([])
        elif operator != "&":
            raise expected("`&` or `|`", operator)
        cubes[-1].append(_wire(word))
    return Gate(label, tuple(map(tuple, cubes)))


class _Reader(DataReader):
    def __init__(self, here: Place) -> None:
        super().__init__(here)
        self.lines = [here]  # of each node
        self._module: tuple[str, Place] | None = None
        self._tasks: dict[str, Procedure] = {}
        self._exclusions: list[k.Exclusion] = []
        self._implications: list[k.Implication] = []
        self._domains: dict[str, Region] = {}
        self._nodes: list[Node] = [Zero(None)]
        self._outputs: dict[Signal, Wire] = {}
        self._values: dict[Signal, Cell] = {}
        self._frozen: dict[Region, Wire] = {}
        self._sites: dict[TaskSite, Wire] = {}
        self._alive: Wire | None = None

    def circuit(self) -> Circuit:
        if not self._module:
            raise Malformed("there is no `module` line")
        name, place = self._module
        program = k.Program(
            name,
            place,
            tuple(self.signals.values()),
            k.Nothing(place),
            tuple(self._exclusions),
            tuple(self._implications),
            tuple([type_ for type_ in self.types.values() if type_.kind is Kind.ABSTRACT]),
            tuple(self.constants.values()),
            tuple(self.functions.values()),
            tuple(self.procedures.values()),
            tuple(self._tasks.values()),
            tuple([site.launch for site in self._sites]),
        )
        cells = list(self.cells.values())
        return Circuit(program, self._nodes, self._outputs, self._values, cells, self._frozen, self._sites, self._alive)

    def read(self, words: list[Word]) -> None:
        match words:
            case [name, "=", *definition]:
                if name != f"n{len(self._nodes)}":
                    raise expected(f"n{len(self._nodes)}", name)
                end = definition.index(";") if ";" in definition else len(definition)
                self._nodes.append(self._node(definition[:end], self._label(definition[end:])))
                self.lines.append(self.here)
            case ["emit" | "freeze" | "exec" | "alive", *_]:
                self._observe(words)
            case ["input" | "output" | "inputoutput" | "return" | "sensor" as role, name, *channel]:
                declare(self.signals, text(name), self._signal(text(name), member(Role, role, "a role"), channel))
            case _:
                self._declare(words)

    def _declare(self, words: list[Word]) -> None:
        match words:
            case ["origin", name, file, *run]:
                self.add_origin(text(name), text(file), run)
            case ["module", name, place] if not self._module:
                self._module = text(name), self.place(place)
                self.lines[0] = self.here
            case ["type", name]:
                declare(self.types, text(name), abstract(text(name)))
            case ["constant", name, type_]:
                declare(self.constants, text(name), Constant(text(name), self.type(type_), self.here))
            case ["function", name, list(parameters), result]:
                function = Function(text(name), self.type_list(parameters), self.type(result), self.here)
                declare(self.functions, function.name, function)
            case ["procedure" | "task" as keyword, name, list(references), list(parameters)]:
                procedure = Procedure(text(name), self.type_list(references), self.type_list(parameters), self.here)
                declare(self._tasks if keyword == "task" else self.procedures, procedure.name, procedure)
            case ["exclusion", _, _, *_]:
                self._exclusions.append(k.Exclusion(tuple(map(self._input, words[1:]))))
            case ["implication", premise, conclusion]:
                self._implications.append(k.Implication(self._input(premise), self._input(conclusion)))
            case ["domain", name, place, *within]:
                declare(self._domains, text(name), Region(self.place(place), True, self._domain(within)))
            case ["cell", word, type_, lifetime, "hidden" | "named" as kind, place, *rest]:
                key, name = matched(r"(\$([\w\[\]]*)(?:\.\d+)?)", word, "the name of a cell").groups()
                cell = Cell(name, self.type(type_), self.place(place), None, kind == "hidden")
                if len(rest) > 1 and rest[0] == ":=":
                    cell.initial, rest = self.expression(rest[1]), rest[2:]
                cell.lifetime, cell.domain = member(Lifetime, lifetime, "a lifetime"), self._domain(rest)
                declare(self.cells, key, cell)
            case _:
                raise expected("a complete declaration or a node", words[0])

    def _signal(self, name: str, role: Role, channel: list[Word]) -> Signal:
        signal = Signal(name, role, self.type(channel[0]) if channel else None, self.here)
        match channel[1:]:
            case [["call", function]]:
                signal.combine = find(self.functions, function, "a declared function")
            case ["+" | "*" | "and" | "or" | "&" | "|" | "^" as op]:
                signal.combine = Op(op)
            case [other, *_]:
                raise expected("a way to combine values", other)
        if role is Role.SENSOR and not signal.type:
            raise Malformed("a sensor needs a type")
        return signal

    def _input(self, word: Word) -> Signal:
        signal = find(self.signals, word, "a declared input")
        if not signal.is_input:
            raise expected("an input", word)
        return signal

    def _domain(self, words: list[Word]) -> Region | None:
        match words:
            case ["in", name]:
                return find(self._domains, name, "a declared domain")
            case [other, *_]:
                raise expected("`in` and a domain", other)
        return None

    def _label(self, words: list[Word]) -> Label | None:
        match words:
            case []:
                return None
            case [";", role, *name, place] if len(name) < 2:
                return Label(text(role), "".join(map(text, name)), self.place(place))
        raise Malformed("expected a role, perhaps a name, and a place after `;`")

    def _node(self, words: list[Word], label: Label | None) -> Node:
        match words:
            case ["input", name]:
                return Input(label, find(self.signals, name, "a declared input"))
            case ["register", "0" | "1" as initial, following, *within]:
                return Register(label, initial == "1", _wire(following), self._domain(within))
            case ["step", trigger, *parts]:
                return Step(label, _wire(trigger), self.action(parts, label.place if label else self.here))
            case ["after", step]:
                return After(label, _wire(step))
        return _gate(label, words)

    def _observe(self, words: list[Word]) -> None:
        match words:
            case ["emit", name, wire, *value] if len(value) < 2:
                signal = find(self.signals, name, "a declared output")
                if signal in self._outputs:
                    raise Malformed("this output already has a wire")
                self._outputs[signal] = _wire(wire)
                if value:
                    (self._values[signal],) = self.cell_list(value)
            case ["freeze", name, wire]:
                self._frozen[find(self._domains, name, "a declared domain")] = _wire(wire)
            case ["exec", task, name, wire, [_, _] as flags, list(references), list(arguments)]:
                copies = self.cell_list(references)
                launch = k.Launch(find(self._tasks, task, "a declared task"), copies, (), self._input(name), self.here)
                started, resumed = self.cell_list(flags)
                self._sites[TaskSite(launch, None, started, resumed, copies, self.cell_list(arguments))] = _wire(wire)
            case ["alive", wire]:
                self._alive = _wire(wire)
            case _:
                raise Malformed(f"this `{words[0]}` line has the wrong number or kind of parts")
