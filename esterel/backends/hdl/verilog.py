"""Prints the register-transfer model as Verilog-2005.

Every operand already has the width and signedness of its operation, so Verilog's own rules never change a value.
"""

from __future__ import annotations

from collections import defaultdict

from esterel.backends.hdl import layout, rtl
from esterel.backends.hdl.layout import indented, paragraphs
from esterel.backends.hdl.rtl import BIT, Assignment, Expression, Net, Number, Operation, Shape, Slice, Statement
from esterel.files import runtime_text
from esterel.ir.operators import Op

COMMENT = "//"
PREFIXES = {Op.NOT: "~", Op.BIT_NOT: "~", Op.NEG: "-"}
SPELLINGS = {Op.AND: "&", Op.OR: "|", Op.EQ: "==", Op.NE: "!=", Op.MOD: "%"}
LINT_WAIVERS = ("DECLFILENAME", "SYMRSVDWORD")  # the user names the file and the signals
LONGEST_REPLICATION = 8192  # that Verilator takes to be meant
LONGEST_LOOP = 1024  # that Verilator unrolls
ZEROED_TOGETHER = 64


def print_verilog(module: rtl.Module) -> str:
    return _Printer(module).text()


def vector(shape: Shape) -> str:
    """What stands between `wire` and the name."""
    return "" if shape == BIT else f"{'signed ' * shape.signed}[{shape.width - 1}:0] "


def number(shape: Shape, value: int) -> str:
    if shape == BIT:
        return f"1'b{value}"
    return f"{'-' * (value < 0)}{shape.width}'{'s' * shape.signed}d{abs(value)}"


def _line(text: str, comment: str = "") -> list[str]:
    return layout.statement(text, COMMENT, comment)


def _refusal_if_unset(parameter: Net) -> list[str]:
    """Verilog-2005 demands a default. Ours is X, which leaves every value free to be set."""
    return runtime_text("hdl/unset_parameter.v").replace("NAME", parameter.name).splitlines()


def _all_bits(net: Net) -> int:
    return (1 << (net.length if net.packed else net.shape.width)) - 1


def _for(k: str, first: str, condition: str, stride: int, label: str, body: list[str]) -> list[str]:
    return [f"for ({k} = {first}; {condition}; {k} = {k} + {stride}) begin : {label}", *indented(body), "end"]


def _generate(counters: list[str], loop: list[str]) -> list[str]:
    opening, *inside, closing = loop
    return [f"genvar {', '.join(counters)};", f"generate {opening}", *inside, f"{closing} endgenerate"]


class _Printer:
    def __init__(self, module: rtl.Module) -> None:
        self._module = module
        self._read: dict[Net, int] = defaultdict(int)  # which of its bits

    def text(self) -> str:
        module = self._module
        inputs = [net for net, _ in module.parameters] + [net for net, is_output in module.ports if not is_output]
        blocks = [
            *[_refusal_if_unset(net) for net, required in module.parameters if required],
            *map(self._table, module.tables),
            [line for net in module.registers for line in self._register(net)],
            [] if module.resets_everything else self._power_up(),
            *self._body(module.body),
            *map(self._loop, module.loops),
        ]
        blocks.append(self._unused([*inputs, *module.registers, *module.body.wires]))
        gate = runtime_text("hdl/clock_gate.v").replace("CELL", module.clock_gate.name) if module.clock_gate else ""
        waivers = [*LINT_WAIVERS]
        waivers += ["WIDTHCONCAT"] * any(net.packed and net.length > LONGEST_REPLICATION for net in module.registers)
        sections = [
            [f"{COMMENT} {line}" for line in module.heading],
            [f"/* verilator lint_off {warning} */" for warning in waivers],
            gate.splitlines(),
            self._header(),
            indented(paragraphs(blocks)),
            ["endmodule", *[f"/* verilator lint_on {warning} */" for warning in waivers]],
        ]
        return "\n".join(paragraphs(sections)) + "\n"

    def _header(self) -> list[str]:
        module = self._module
        parameters = [
            (f"parameter {vector(net.shape)}{net.name} = {net.shape.width}'b{'x' if required else 0}", "")
            for net, required in module.parameters
        ]
        ports = [
            (f"{'output' if is_output else 'input '} wire {vector(net.shape)}{net.name}", net.comment)
            for net, is_output in module.ports
        ]
        opening = [f"module {module.name} ("]
        if parameters:
            opening = [f"module {module.name} #(", *indented(layout.listed(parameters, ",", COMMENT)), ") ("]
        return [*opening, *indented(layout.listed(ports, ",", COMMENT)), ");"]

    def _table(self, net: Net) -> list[str]:
        """A `case` is what every tool takes for a read-only memory."""
        index = Shape(rtl.Style.UNSIGNED, (net.length - 1).bit_length())
        *entries, last = [f"{net.name} = {number(net.shape, value)};" for value in self._module.tables[net]]
        arms = [*[f"{position}: {entry}" for position, entry in enumerate(entries)], f"default: {last}"]
        head = f"function {vector(net.shape)}{net.name}(input {vector(index)}at$);"
        return [head, *indented(["case (at$)", *indented(arms), "endcase"]), "endfunction"]

    def _register(self, net: Net) -> list[str]:
        if net.packed:
            return _line(f"reg [{net.length - 1}:0] {net.name};", net.comment)
        bounds = f" [0:{net.length - 1}]" if net.length else ""
        return _line(f"reg {vector(net.shape)}{net.name}{bounds};", net.comment)

    def _power_up(self) -> list[str]:
        """Of every register, or one that reset leaves alone could take an X from another at the first edge."""
        registers = self._module.registers
        scalars = [
            f"{net.name} = {0 if net.packed else number(net.shape, 0)};"
            for net in registers
            if net.packed or not net.length
        ]
        arrays = [self._zeroed(net) for net in registers if net.length and not net.packed]
        return paragraphs([["initial begin", *indented(scalars), "end"] if scalars else [], *arrays])

    def _zeroed(self, array: Net) -> list[str]:
        """In blocks, since Yosys takes a time that is quadratic in the length of an initial loop."""
        stride, first = max(ZEROED_TOGETHER, -(-array.length // LONGEST_LOOP)), self._module.array_names[array]
        loop = f"for (k$ = {first}; k$ < {first} + {stride} && k$ < {array.length}; k$ = k$ + 1)"
        body = ["integer k$;", *_line(f"initial {loop} {array.name}[k$] = {number(array.shape, 0)};")]
        return _generate([first], _for(first, "0", f"{first} < {array.length}", stride, f"{array.name}$zero", body))

    def _unused(self, nets: list[Net]) -> list[str]:
        """Lint tools take this for a statement that the bits are left over on purpose."""
        names = [net.name for net in nets if self._read[net] != _all_bits(net)]
        return _line(f"wire unused$ = &{{1'b0, {', '.join(names)}}};") if names else []

    def _body(self, body: rtl.Body) -> list[list[str]]:
        wires, drivers, instances = [], [], []
        for net, value in body.wires.items():
            wires += _line(f"wire {vector(net.shape)}{net.name}{self._driven(value) if value else ''};", net.comment)
        for driver in body.drivers:
            drivers += _line(f"assign {self._target(driver)}{self._driven(driver.value)};", driver.comment)
        for cell, name, connections, comment in body.instances:
            inputs = len(cell.inputs)
            names = [*map(self._expression, connections[:inputs]), *[net.name for net in connections[inputs:]]]
            instances += _line(f"{cell.name} {name} ({', '.join(names)});", comment)
        processes = [
            [f"always @(posedge {self._expression(clock)}) begin", *self._statements(statements), "end"]
            for clock, statements in body.processes
        ]
        return [wires, instances, drivers, *processes]

    def _loop(self, loop: rtl.Loop) -> list[str]:
        """A long loop goes inside one that counts blocks of elements, and that one perhaps inside a third."""
        lines = paragraphs([*self._body(loop.body), self._unused(list(loop.body.wires))])
        k, label, stride = loop.counter.name, loop.name, 1
        counters = [k]
        while (block := stride * LONGEST_LOOP) < loop.length:
            first = f"{loop.counter.name}${block}"
            lines = _for(k, first, f"{k} < {first} + {block} && {k} < {loop.length}", stride, label, lines)
            k, label, stride = first, f"{loop.name}${block}", block
            counters.append(k)
        return _generate(counters, _for(k, "0", f"{k} < {loop.length}", stride, label, lines))

    # Statements

    def _statements(self, statements: list[Statement]) -> list[str]:
        lines = []
        for statement in statements:
            lines += self._assignment(statement) if isinstance(statement, Assignment) else self._choice(statement)
        return indented(lines)

    def _assignment(self, assignment: Assignment, opening: str = "") -> list[str]:
        value = self._expression(assignment.value)
        if assignment.target.packed and not assignment.position:
            value = f"{{{assignment.target.length}{{{value}}}}}"
        return _line(f"{opening}{self._target(assignment)} <= {value};", assignment.comment)

    def _choice(self, choice: rtl.Choice) -> list[str]:
        lines = []
        is_brief = all(len(body) == 1 and isinstance(body[0], Assignment) for _, body in choice.arms)
        for position, (condition, body) in enumerate(choice.arms):
            opening = "else " * bool(position) + (f"if ({self._expression(condition)}) " if condition else "")
            if is_brief and isinstance(body[0], Assignment):
                lines += self._assignment(body[0], opening)
            else:
                lines += [*_line(f"{'end ' * bool(position)}{opening}begin"), *self._statements(body)]
        return lines if is_brief else [*lines, "end"]

    def _target(self, assignment: Assignment) -> str:
        return assignment.target.name + (f"[{self._expression(assignment.position)}]" if assignment.position else "")

    # Expressions

    def _driven(self, value: Expression) -> str:
        arms = []
        while isinstance(value, Operation) and value.op is Op.CHOOSE:
            condition, chosen, value = value.operands
            arms.append(f"{self._operand(condition)} ? {self._operand(chosen)} :")
        separator = "\n" if len(arms) > 1 else " "
        return separator.join([" =", *arms, self._operand(value) if arms else self._expression(value)])

    def _operand(self, e: Expression) -> str:
        is_atom = not isinstance(e, Operation) or e.op in (Op.WRAP, Op.INDEX, Op.NOT)
        text = self._expression(e)
        return text if is_atom and not text.startswith("-") else f"({text})"

    def _expression(self, e: Expression) -> str:
        if isinstance(e, Net):
            self._read[e] = _all_bits(e)
            return e.name
        if isinstance(e, Number):
            return number(e.shape, e.value)
        if isinstance(e, Slice):
            self._read[e.net] |= (1 << e.shape.width) - 1 << e.low
            bits = f"{e.net.name}[{f'{e.low + e.shape.width - 1}:' * (e.shape != BIT)}{e.low}]"
            return f"$signed({bits})" if e.shape.signed else bits
        if e.op is Op.WRAP:
            return self._conversion(e.operands[0], e.shape)
        if e.op is Op.INDEX:
            array, position = e.operands
            assert isinstance(array, Net)
            if array in self._module.tables:
                return f"{array.name}({self._expression(position)})"
            if array.packed and isinstance(position, Number):
                return self._expression(Slice(BIT, array, position.value))
            return f"{self._expression(array)}[{self._expression(position)}]"
        operands = [self._operand(operand) for operand in e.operands]
        if e.op in PREFIXES:
            return PREFIXES[e.op] + operands[0]
        symbol = ">>>" if e.op is Op.SHIFT_RIGHT and e.shape.signed else SPELLINGS.get(e.op, e.op.value)
        return f" {symbol} ".join(operands)

    def _conversion(self, e: Expression, shape: Shape) -> str:
        text, signed = self._expression(e), e.shape.signed
        if extra := shape.width - e.shape.width:
            padding = f"{{{extra}{{{text}[{e.shape.width - 1}]}}}}" if signed else f"{extra}'d0"
            text, signed = f"{{{padding}, {text}}}", False
        elif signed == shape.signed:
            return self._operand(e)
        return text if signed == shape.signed else f"${'signed' if shape.signed else 'unsigned'}({text})"
