"""Prints the register-transfer model in CIRCT's dialects `hw`, `comb` and `seq`, with `sv` for assertions.

Those have values but no statements, so each process becomes one register operation for each thing that it assigns:

    if (a) x <= u; else if (b) x <= v;      becomes      %x = seq.firreg (a ? u : b ? v : x)

Within a module a value may be used before it is defined, so every net is simply known by its name.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple, assert_never

from esterel.backends.hdl.spelling import indented, paragraphs, spelling_of
from esterel.ir import rtl
from esterel.ir.operators import Op
from esterel.ir.rtl import Assignment, Expression, Net, NetType, SizedNumber, Statement

COMMENT = "//"


class _Value(NamedTuple):
    name: str
    width: int

    def __str__(self) -> str:
        return self.name


class _Write(NamedTuple):
    """To a memory: the value, or with `low` a part of it, if the `guard` holds."""

    guard: _Value | None
    address: _Value
    value: _Value
    low: int | None


class _Clocking(NamedTuple):
    clock: _Value
    reset: _Value | None  # the asynchronous one, active high


def print_circt(modules: Sequence[rtl.RtlModule]) -> str:
    """A component that is none of the modules is declared external: the user's own, or the cell that gates a clock."""
    bodies = [body for module in modules for body in (module.body, *[loop.body for loop in module.loops])]
    components = {_symbol(instance.component): instance.component for body in bodies for instance in body.instances}
    own = {module.name for module in modules}
    externals = [_external(component) for component in components.values() if component.name not in own]
    texts = [_CirctPrinter(module).lines() for module in modules]
    return "\n".join(paragraphs([[f"{COMMENT} {modules[-1].heading}"], externals, *texts])) + "\n"


def _symbol(component: rtl.Component) -> str:
    """The widths of the ports may follow the parameters, so each set of their values has its own declaration."""
    return ".".join([component.name, *[str(value).replace("-", "m") for _, value in component.parameters]])


def _external(component: rtl.Component) -> str:
    name, inputs, outputs, parameters = component
    ports = _listed(_ports(dict.fromkeys(inputs, False) | dict.fromkeys(outputs, True)))
    if not parameters:
        return f"hw.module.extern @{name}({ports})"
    declared = _listed([f"{parameter}: i32" for parameter, _ in parameters])
    return f'hw.module.extern @{_symbol(component)}<{declared}>({ports}) attributes {{verilogName = "{name}"}}'


def _ports(ports: dict[Net, bool]) -> list[str]:
    return [f"{'out ' if is_output else 'in %'}{net.name}: i{net.type.width}" for net, is_output in ports.items()]


def _index_width(array: Net) -> int:
    return (array.length - 1).bit_length()


class _CirctPrinter:
    def __init__(self, module: rtl.RtlModule) -> None:
        self._module = module
        self._lines: list[str] = []
        self._numbers = count()
        self._known: dict[str, _Value] = {}  # by the text of its operation
        self._lane: dict[Net, _Value | int] = {}  # in a loop: its counter, and its wires for this element
        self._writes: dict[Net, list[_Write]] = defaultdict(list)
        self._following: dict[_Value, _Value] = {}  # the next value of each register
        self._resets: dict[_Value, _Value] = {}  # its value under an asynchronous reset
        self._clocking: dict[Net, _Clocking] = {}
        assigned = [a for process in module.body.processes for a in _assignments(process.statements)]
        self._memories = {a.target for a in assigned if a.target.length > 1 and not a.target.packed}

    def lines(self) -> list[str]:
        module = self._module
        for net in module.parameters:
            self._lines.append(f'%{net.name} = hw.param.value i{net.type.width} = #hw.param.decl.ref<"{net.name}">')
        self._body(module.body)
        for loop in module.loops:
            for k in range(loop.length):
                self._lane = {net: _Value(f"%{net.name}.{k}", net.type.width) for net in loop.body.wires}
                self._lane[loop.counter] = k
                self._body(loop.body)
        self._lane = {}
        for net in module.registers:
            self._memory(net) if net in self._memories else self._register(net)
        for block in module.assertions:
            self._assertions(block)
        drivers = {net: self._driver(driver) for net, driver, _ in module.body.outputs}
        for net in [net for net in drivers if net not in module.ports]:  # these go to a submodule
            self._define(self._value(net), f"hw.wire {drivers[net]} : i{net.type.width}")
        results = [drivers.get(net, self._value(net)) for net, is_output in module.ports.items() if is_output]
        types = ", ".join([f"i{result.width}" for result in results])
        self._lines.append(f"hw.output {', '.join(map(str, results))} : {types}" if results else "hw.output")
        # A parameter that the user need not set serves only an initial value that nothing reads.
        declared = [f"{net.name}: i{net.type.width}{'' if must else ' = 0'}" for net, must in module.parameters.items()]
        *ports, last = _ports(module.ports)
        head = f"hw.module @{module.name}{f'<{_listed(declared)}>' if declared else ''}("
        return [head, *indented([*[f"{port}," for port in ports], last]), ") {", *indented(self._lines), "}"]

    # Structure

    def _body(self, body: rtl.ModuleBody) -> None:
        for net, driver in body.wires.items():
            if driver:
                self._define(self._value(net), f"hw.wire {self._driver(driver)} : i{net.type.width}", net.comment)
        for component, name, connections, comment, _ in body.instances:
            _, inputs, outputs, parameters = component
            values = _listed([f"{parameter}: i32 = {value}" for parameter, value in parameters])
            module = _symbol(component) + (f"<{values}>" if values else "")
            given = zip(inputs, map(self._value, connections), strict=False)
            arguments = _listed([f"{port.name}: {value}: i{value.width}" for port, value in given])
            results = _listed([self._value(net).name for net in connections[len(inputs) :]])
            types = _listed([f"{port.name}: i{port.type.width}" for port in outputs])
            operation = f'hw.instance "{name}" @{module}({arguments}) -> ({types})'
            self._lines.append(_commented(f"{results} = {operation}" if results else operation, comment))
        for process in body.processes:
            self._process(process)

    def _process(self, process: rtl.ClockedProcess) -> None:
        clocking = _Clocking(self._operation(f"seq.to_clock {self._value(process.clock)}", 1), None)
        for assignment in _assignments(process.statements):
            self._clocking[assignment.target] = clocking
        self._following |= self._assigned(process.statements, self._following)
        if not self._memories.isdisjoint([assignment.target for assignment in _assignments(process.statements)]):
            self._record_writes(process.statements, None)
        if process.asynchronous:
            (net, level), resets = process.asynchronous
            active = self._value(net) if level else self._not(self._value(net))
            for assignment in _assignments(resets):
                self._clocking[assignment.target] = clocking._replace(reset=active)
            self._resets |= self._assigned(resets, {})

    def _assigned(self, statements: list[Statement], earlier: Mapping[_Value, _Value]) -> dict[_Value, _Value]:
        """The new value of each register that the statements assign, given those that were assigned `earlier`."""
        changes: dict[_Value, _Value] = {}
        now = ChainMap(changes, earlier)  # type: ignore[arg-type]
        for statement in statements:
            if isinstance(statement, rtl.IfChain):
                merged: dict[_Value, _Value] = {}
                for condition, body in reversed(statement.arms):
                    taken, holds = self._assigned(body, now), self._value(condition) if condition else None
                    for own in {**merged, **taken}:
                        kept = now.get(own, own)
                        merged[own] = self._mux(holds, taken.get(own, kept), merged.get(own, kept))
                changes |= merged
            elif statement.target not in self._memories:
                target, value, index, _, low = statement
                position = self._position(index, target) if index else None
                for element in [position] if isinstance(position, int) else _elements(target):
                    own, named = _element(target, element), None
                    if isinstance(position, _Value):
                        named = self._equal(position, self._constant(element or 0, position.width))
                    kept = now.get(own, own)
                    changes[own] = self._mux(named, self._inserted(kept, self._value(value), low), kept)
        return changes

    def _record_writes(self, statements: list[Statement], guard: _Value | None) -> None:
        for statement in statements:
            if isinstance(statement, rtl.IfChain):
                otherwise = guard
                for number, (condition, body) in enumerate(statement.arms, 1):
                    holds = self._value(condition) if condition else None
                    self._record_writes(body, self._and(otherwise, holds) if holds else otherwise)
                    if holds and number < len(statement.arms):
                        otherwise = self._and(otherwise, self._not(holds))
            elif statement.target in self._memories:
                target, value, index, _, low = statement
                assert index
                address = self._address(self._position(index, target), target)
                self._writes[target].append(_Write(guard, address, self._value(value), low))

    def _register(self, net: Net) -> None:
        """An array that is no memory is a register for each element."""
        clock, reset = self._clocking.get(net) or (self._operation(f"seq.to_clock %{self._module.clock.name}", 1), None)
        for element in _elements(net):
            own = _element(net, element)
            options = f" reset async {reset}, {self._resets[own]}" if own in self._resets else ""
            options += " preset 0" if self._module.powers_up else ""
            operation = f"seq.firreg {self._following.get(own, own)} clock {clock}{options} : i{own.width}"
            self._define(own, operation, net.comment)

    def _memory(self, net: Net) -> None:
        """Ports have no order. So a write takes in the earlier ones to its address, which it then turns off."""
        clock, never = self._clocking[net].clock, self._constant(0, 1)
        declaration = f"seq.hlmem @{net.name} {clock}, {never} : <{net.length}xi{net.type.width}>"
        self._lines.insert(0, _commented(f"%{net.name} = {declaration}", net.comment))  # CIRCT lowers it only there
        ports: list[tuple[_Value, _Value, _Value]] = []
        for guard, address, value, low in self._writes[net]:
            enable = guard or self._constant(1, 1)
            old = self._read(net, address) if low is not None else value
            for number, (other, written, enabled) in enumerate(ports):
                same = self._equal(address, other)
                old = old if low is None else self._mux(self._and(enabled, same), written, old)
                ports[number] = other, written, self._and(enabled, self._not(self._and(enable, same)))
            ports.append((address, self._inserted(old, value, low), enable))
        for address, value, enable in ports:
            write = f"seq.write %{net.name}[{address}] {value} wren {enable} {{latency = 1 : i64}}"
            self._lines.append(f"{write} : !seq.hlmem<{net.length}xi{net.type.width}>")

    def _assertions(self, block: rtl.AssertionBlock) -> None:
        checks = []
        for name, is_assumed, condition, comment in block.assertions:
            check = f'sv.{"assume" if is_assumed else "assert"} {self._value(condition)}, immediate label "{name}"'
            checks.append(_commented(check, comment))
        when = [f"sv.if {self._value(block.is_instant)} {{", *indented(checks), "}"]
        self._lines += [f"sv.always posedge {self._value(block.clock)} {{", *indented(when), "}"]

    # Expressions

    def _driver(self, driver: rtl.Driver) -> _Value:
        if not isinstance(driver, rtl.Multiplexer):
            return self._value(driver)
        result = self._value(driver.otherwise)
        for condition, value in reversed(driver.arms):
            result = self._mux(self._value(condition), self._value(value), result)
        return result

    def _value(self, e: Expression) -> _Value:
        match e:
            case Net():
                known = self._lane.get(e, _element(e, None))
                return self._constant(known, e.type.width) if isinstance(known, int) else known
            case SizedNumber(type_, number):
                return self._constant(number, type_.width)
            case rtl.PartSelect(type_, net, low):
                return self._extract(self._value(net), low, type_.width)
            case rtl.ElementSelect(_, array, position):
                return self._select(array, self._position(position, array))
            case rtl.Widening(type_, operand):
                return self._resized(self._value(operand), type_.width, operand.type.signed)
            case rtl.WordOperation(type_, op, operands):
                return self._word_operation(type_, op, operands)
            case _:
                assert_never(e)

    def _word_operation(self, type_: NetType, op: Op, operands: tuple[Expression, ...]) -> _Value:
        """Even a shift's distance must have the width of the other operand, so that may be widened for the while."""
        width, signed = max([operand.type.width for operand in operands]), operands[0].type.signed
        values = [self._resized(self._value(operand), width, operand.type.signed) for operand in operands]
        name, constant = spelling_of(op, signed).circt
        values = values if constant is None else [self._constant(constant, width), *values]
        result = self._operation(f"{name} {_listed(values)} : i{width}", 1 if "icmp" in name else width)
        if signed and op in (Op.DIV, Op.MOD):  # CIRCT 1.62 exports these as unsigned inside another expression
            named = _Value(f"%{op.name.lower()}.{next(self._numbers)}", width)
            self._define(named, f"hw.wire {result} : i{width}")
            result = named
        return self._extract(result, 0, type_.width)

    def _position(self, position: Expression, array: Net) -> _Value | int:
        if array.length == 1:
            return 0
        if isinstance(position, SizedNumber):
            return position.value
        if isinstance(position, Net) and isinstance(known := self._lane.get(position), int):
            return known
        return self._resized(self._value(position), _index_width(array), False)

    def _address(self, position: _Value | int, array: Net) -> _Value:
        return self._constant(position, _index_width(array)) if isinstance(position, int) else position

    def _select(self, array: Net, position: _Value | int) -> _Value:
        width, table = array.type.width, self._module.tables.get(array)
        if array in self._memories:
            return self._read(array, self._address(position, array))
        if isinstance(position, int):
            return self._constant(table[position], width) if table else _element(array, position)
        if array.name not in self._known:
            elements = [self._select(array, k) for k in reversed(range(array.length))]
            self._known[array.name] = self._operation(f"hw.array_create {_listed(elements)} : i{width}", width)
        whole = f"!hw.array<{array.length}xi{width}>, i{position.width}"
        return self._operation(f"hw.array_get {self._known[array.name]}[{position}] : {whole}", width)

    # Operations

    def _define(self, value: _Value, operation: str, comment: str = "") -> None:
        self._lines.append(_commented(f"{value} = {operation}", comment))

    def _operation(self, text: str, width: int) -> _Value:
        if text not in self._known:
            self._known[text] = _Value(f"%{next(self._numbers)}", width)
            self._define(self._known[text], text)
        return self._known[text]

    def _read(self, memory: Net, address: _Value) -> _Value:
        type_ = f"!seq.hlmem<{memory.length}xi{memory.type.width}>"
        return self._operation(f"seq.read %{memory.name}[{address}] {{latency = 0 : i64}} : {type_}", memory.type.width)

    def _constant(self, number: int, width: int) -> _Value:
        return self._operation(f"hw.constant {number % (1 << width)} : i{width}", width)

    def _not(self, bit: _Value) -> _Value:
        return self._operation(f"comb.xor {self._constant(1, 1)}, {bit} : i1", 1)

    def _and(self, first: _Value | None, second: _Value) -> _Value:
        return self._operation(f"comb.and {first}, {second} : i1", 1) if first else second

    def _equal(self, first: _Value, second: _Value) -> _Value:
        return self._operation(f"comb.icmp eq {first}, {second} : i{first.width}", 1)

    def _mux(self, condition: _Value | None, yes: _Value, no: _Value) -> _Value:
        if not condition or yes == no:
            return yes
        return self._operation(f"comb.mux {condition}, {yes}, {no} : i{yes.width}", yes.width)

    def _extract(self, value: _Value, low: int, width: int) -> _Value:
        if width == value.width:
            return value
        return self._operation(f"comb.extract {value} from {low} : (i{value.width}) -> i{width}", width)

    def _concat(self, parts: list[_Value]) -> _Value:
        """The high part comes first."""
        types = _listed([f"i{part.width}" for part in parts])
        return self._operation(f"comb.concat {_listed(parts)} : {types}", sum([part.width for part in parts]))

    def _resized(self, value: _Value, width: int, signed: bool) -> _Value:
        if (extra := width - value.width) <= 0:
            return self._extract(value, 0, width)
        if not signed:
            return self._concat([self._constant(0, extra), value])
        sign = self._extract(value, value.width - 1, 1)
        return self._concat([self._operation(f"comb.replicate {sign} : (i1) -> i{extra}", extra), value])

    def _inserted(self, whole: _Value, part: _Value, low: int | None) -> _Value:
        if low is None or part.width == whole.width:
            return part
        high = low + part.width
        above = [self._extract(whole, high, whole.width - high)] if high < whole.width else []
        return self._concat([*above, part, *([self._extract(whole, 0, low)] if low else [])])


def _assignments(statements: list[Statement]) -> Iterator[Assignment]:
    for statement in statements:
        if isinstance(statement, Assignment):
            yield statement
        else:
            for _, body in statement.arms:
                yield from _assignments(body)


def _elements(net: Net) -> Sequence[int | None]:
    """None stands for a net that is no array."""
    return range(net.length) or [None]


def _element(net: Net, element: int | None) -> _Value:
    return _Value(f"%{net.name}" if element is None else f"%{net.name}.{element}", net.type.width)


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def _commented(text: str, comment: str) -> str:
    return f"{text}  {COMMENT} {comment}" if comment else text
