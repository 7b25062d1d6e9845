"""Writes a circuit as text, one declaration or node a line. `esterel.circuit.reader` reads it back.

A line that starts with `%` is a comment. Names are declared before their use, and quoted as in JSON where they need
it. A WIRE is `0`, `1`, `n7` or `!n7`. A PLACE is `@ORIGIN:LINE:COLUMN`. A TYPE is a name, `(sized LOW HIGH)`,
`(bits LOW HIGH)` or `(array TYPE LENGTH)`. Square brackets mark what is optional.

    origin ID FILE [run MODULE LABEL PLACE [NAME]]    a source file, or an instance; NAME tells equal labels apart
    module NAME PLACE [integer-bits 16] [string-capacity BYTES]       by default 32 bits and 80 bytes
    type T; constant K TYPE; function F (TYPES) TYPE; procedure P (TYPES) (TYPES); task ...      the host's objects
    input S [TYPE [COMBINE]]                          also output, inputoutput, return and sensor
    exclusion A B ...; implication A B                the relations
    domain D PLACE [in PARENT]; freeze D WIRE         a weak suspension, whose cells keep their values while WIRE holds
    cell $C TYPE kept|flag|scratch named|hidden PLACE [:= VALUE] [in D]
    nK = NODE [; ROLE [NAME] PLACE]                   the nodes, numbered from 1
    emit S WIRE [$C]                                  an output and its value
    exec TASK RETURN WIRE ($STARTED $RESUMED) (REFERENCES) (ARGUMENTS)    WIRE: is it active after this instant?
    alive WIRE                                        will there be another instant?

A NODE is one of:

    input S
    register INITIAL NEXT [in D]        only here may a wire come from further down
    n1 & !n2 | n3                       a gate, as a sum of products
    step TRIGGER [(test E)] EFFECTS     its wire is the outcome of the test
    after STEP                          the step's trigger, once it has run; only in a raw circuit

An effect is `(store $C [INDEX] E)`, `(call P ($C ...) E ...)` or `(require E FAILURE)`. An expression E is `3`,
`true`, `"text"`, `(literal TYPE NUMBER)`, `$C`, `(port S)`, `(constant K)`, `(call F E ...)` or
`(OPERATOR TYPE E ... [FAILURE])`, with the operators of `ir/operators.py`. A FAILURE is `(else FAULT PLACE "SUBJECT")`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from esterel.ir.circuit.netlist import After, Circuit, Gate, Input, Node, Origin, Register, Step, Wire
from esterel.ir.grc.actions import Cell, Effect, Invoke, Store, cell_of
from esterel.ir.grc.selection import Region
from esterel.ir.kernel.data import Expression, Failure, Function, HostCall, HostConstant, Literal, Read, Value
from esterel.ir.types import INTEGER, STRING_CAPACITY, Kind, Type
from esterel.source import Instance, Place, Source
from esterel.support.names import Names


def format_circuit(circuit: Circuit) -> str:
    return _CircuitPrinter(circuit).text()


def _wire(wire: Wire) -> str:
    return str(wire) if wire < 2 else f"{'!' * (wire & 1)}n{wire >> 1}"


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w.\[\]]*", name, re.ASCII) else json.dumps(name)


def _list(*items: str) -> str:
    return f"({' '.join(items)})"


def _type(type_: Type) -> str:
    if type_.element:
        return _list("array", _type(type_.element), str(type_.length))
    if type_.kind in (Kind.SIZED, Kind.BITS):
        return _list(type_.kind.value, str(type_.low), str(type_.high))
    return _name(type_.name)


def _types(types: Iterable[Type]) -> str:
    return _list(*map(_type, types))


class _CircuitPrinter:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._origins: dict[tuple[Source, Instance | None], str] = {}
        self._origin_lines: list[str] = []
        self._domains = {domain: f"d{number}" for number, domain in enumerate(circuit.frozen)}
        names = Names(legal=lambda name: re.sub(r"[^\w\[\].]", "_", name, flags=re.ASCII), separator=".")
        self._cells = {cell: "$" + names.fresh(cell.name.replace(".", "_")) for cell in circuit.cells}

    def text(self) -> str:
        circuit = self._circuit
        lines = [*self._declarations(), *self._storage()]
        for index, node in enumerate(circuit.nodes[1:], 1):
            lines.append(f"n{index} = {self._node(node)}{self._remark(node.label) if node.label else ''}")
        lines += self._observers()
        return "\n".join([*self._origin_lines, *lines, ""])

    def _remark(self, label: Origin) -> str:
        name = f" {_name(label.name)}" if label.name else ""
        return f" ; {label.role}{name} {self._place(label.place)}"

    def _place(self, place: Place) -> str:
        key = place.source, place.instance
        if key not in self._origins:
            run = place.instance
            chain = f" run {_name(run.module)} {_name(run.label)} {self._place(run.place)}" if run else ""
            chain += f" {_name(run.name)}" if run and run.name != run.label else ""
            self._origins[key] = f"o{len(self._origins)}"
            self._origin_lines.append(f"origin {self._origins[key]} {json.dumps(place.source.name)}{chain}")
        line, column = place.source.position(place.start)
        return f"@{self._origins[key]}:{line}:{column}"

    def _declarations(self) -> Iterator[str]:
        program = self._circuit.program
        width = f" integer-bits {program.integer.width}" * (program.integer != INTEGER)
        capacity = f" string-capacity {program.string_capacity}" * (program.string_capacity != STRING_CAPACITY)
        yield f"module {_name(program.name)} {self._place(program.place)}{width}{capacity}"
        yield from (f"type {_type(type_)}" for type_ in program.types)
        for type_ in program.named_types:
            parts = [_list(_name(name), str(code)) for name, code in type_.enumerators]
            parts += [
                _list(_name(field.name), _type(field.type), *map(str, field.dimensions)) for field in type_.fields
            ]
            yield f"{type_.kind.value} {_type(type_)} {' '.join(parts)}"
        yield from (f"constant {_name(constant.name)} {_type(constant.type)}" for constant in program.constants)
        yield from (f"function {_name(f.name)} {_types(f.parameters)} {_type(f.result)}" for f in program.functions)
        for keyword, declared in ("procedure", program.procedures), ("task", program.tasks):
            for p in declared:
                words = [keyword, _name(p.name), _types(p.references), _types(p.parameters), *map(str, p.order)]
                yield " ".join(words)
        for signal in program.interface:
            words = [signal.role.value, _name(signal.name), *([_type(signal.type)] if signal.type else [])]
            if isinstance(signal.combine, Function):
                words.append(_list("call", _name(signal.combine.name)))
            elif signal.combine:
                words.append(signal.combine.value)
            yield " ".join(words)
        yield from (" ".join(["exclusion", *[_name(s.name) for s in r.signals]]) for r in program.exclusions)
        yield from (f"implication {_name(r.premise.name)} {_name(r.conclusion.name)}" for r in program.implications)

    def _storage(self) -> Iterator[str]:
        for domain, name in self._domains.items():
            yield f"domain {name} {self._place(domain.place)}{self._within(domain.parent and domain.parent.domain)}"
        for cell, name in self._cells.items():
            initial = f" := {self._expression(cell.initial)}" if cell.initial else ""
            kind = f"{cell.lifetime.value} {'hidden' if cell.hidden else 'named'}"
            yield f"cell {name} {_type(cell.type)} {kind} {self._place(cell.place)}{initial}{self._within(cell.domain)}"

    def _within(self, domain: Region | None) -> str:
        return f" in {self._domains[domain]}" if domain else ""

    def _observers(self) -> Iterator[str]:
        circuit = self._circuit
        for signal, wire in circuit.outputs.items():
            value = f" {self._cells[circuit.values[signal]]}" if signal.type else ""
            yield f"emit {_name(signal.name)} {_wire(wire)}{value}"
        yield from (f"freeze {self._domains[domain]} {_wire(wire)}" for domain, wire in circuit.frozen.items())
        for site, wire in circuit.tasks.items():
            launch, groups = site.launch, ((site.started, site.resumed), site.references, site.arguments)
            cells = " ".join([self._cell_list(group) for group in groups])
            yield f"exec {_name(launch.task.name)} {_name(launch.signal.name)} {_wire(wire)} {cells}"
        if circuit.alive is not None:
            yield f"alive {_wire(circuit.alive)}"

    def _cell_list(self, cells: Iterable[Cell]) -> str:
        return _list(*[self._cells[cell] for cell in cells])

    def _node(self, node: Node) -> str:
        match node:
            case Input():
                return f"input {_name(node.signal.name)}"
            case Register():
                return f"register {node.initial:d} {_wire(node.next)}{self._within(node.domain)}"
            case Step():
                action = node.action
                parts = [_list("test", self._expression(action.test))] if action.test else []
                parts += [self._effect(effect) for effect in action.effects]
                return " ".join(["step", _wire(node.trigger), *parts])
            case After():
                return f"after {_wire(node.step)}"
        assert isinstance(node, Gate)
        return " | ".join([" & ".join(map(_wire, cube)) or "1" for cube in node.cubes]) or "0"

    def _effect(self, effect: Effect) -> str:
        if isinstance(effect, Store):
            index = [self._expression(effect.index)] if effect.index else []
            return _list("store", self._cells[effect.cell], *index, self._expression(effect.value))
        if isinstance(effect, Invoke):
            arguments = [self._expression(argument) for argument in effect.arguments]
            return _list("call", _name(effect.procedure.name), self._cell_list(effect.references), *arguments)
        return _list("require", self._expression(effect.condition), self._failure(effect.failure))

    def _failure(self, failure: Failure) -> str:
        return _list("else", failure.fault.value, self._place(failure.place), json.dumps(failure.subject))

    def _expression(self, e: Expression) -> str:
        match e:
            case Literal(type=type_, value=value):
                text = repr(float(value)) if type_.is_real else json.dumps(value)
                plain = type_.kind in (Kind.INTEGER, Kind.BOOLEAN, Kind.STRING)
                return text if plain else _list("literal", _type(type_), text)
            case Read():
                return self._cells[cell_of(e)]
            case Value():
                return _list("port", _name(e.signal.name))
            case HostConstant():
                return _list("constant", _name(e.constant.name))
        operands = [self._expression(operand) for operand in e.operands]
        if isinstance(e, HostCall):
            return _list("call", _name(e.function.name), *operands)
        return _list(e.op.value, _type(e.type), *operands, *([self._failure(e.failure)] if e.failure else []))
