"""Prints the register-transfer model as Verilog-2005.

Every operand already has the width and signedness of its operation, so Verilog's own rules never change a value.
"""

from __future__ import annotations

from collections import defaultdict
from typing import assert_never

from esterel.backends.hdl import spelling
from esterel.backends.hdl.spelling import filled, indented, paragraphs, spelling_of
from esterel.files import runtime_text
from esterel.ir import rtl
from esterel.ir.operators import Op
from esterel.ir.rtl import BIT, Assignment, Expression, Net, NetKind, NetType, PartSelect, SizedNumber, Statement

COMMENT = "//"
LINT_WAIVERS = ("DECLFILENAME", "SYMRSVDWORD")  # the user names the file and the signals
IN_SYNTHESIS = "`ifdef SYNTHESIS\nlocalparam {0} = 1'b1;\n`else\nlocalparam {0} = 1'b0;\n`endif"
LONGEST_REPLICATION = 8192  # that Verilator takes to be meant
LONGEST_LOOP = 1024  # that Verilator unrolls
ZEROED_TOGETHER = 64  # elements of a memory, in one initial loop


def print_verilog(module: rtl.RtlModule) -> str:
    return _VerilogPrinter(module).text()


def vector(type_: NetType) -> str:
    """What stands between `wire` and the name."""
    return "" if type_ == BIT else f"{'signed ' * type_.signed}[{type_.width - 1}:0] "


def number(type_: NetType, value: int) -> str:
    if type_ == BIT:
        return f"1'b{value}"
    return f"{'-' * (value < 0)}{type_.width}'{'s' * type_.signed}d{abs(value)}"


def _line(text: str, comment: str = "") -> list[str]:
    return spelling.statement(text, COMMENT, comment)


def _refusal_if_unset(parameter: Net, clock: Net) -> list[str]:
    """Verilog-2005 demands a default. Ours is X, which leaves every value free to be set."""
    return runtime_text("hdl/unset_parameter.v").format(name=parameter.name, clock=clock.name).splitlines()


def _all_bits(net: Net) -> int:
    return (1 << (net.length if net.packed else net.type.width)) - 1


def _for(k: str, first: str, condition: str, stride: int, label: str, body: list[str]) -> list[str]:
    return [f"for ({k} = {first}; {condition}; {k} = {k} + {stride}) begin : {label}", *indented(body), "end"]


def _generate(counters: list[str], loop: list[str]) -> list[str]:
    opening, *inside, closing = loop
    return [f"genvar {', '.join(counters)};", f"generate {opening}", *inside, f"{closing} endgenerate"]


class _VerilogPrinter:
    def __init__(self, module: rtl.RtlModule) -> None:
        self._module = module
        self._read: dict[Net, int] = defaultdict(int)  # which of its bits
        self._constants: dict[str, str] = {}  # the declarations of those that are used

    def text(self) -> str:
        module = self._module
        inputs = [*module.parameters, *[net for net, is_output in module.ports.items() if not is_output]]
        blocks = [
            *[_refusal_if_unset(net, module.clock) for net, required in module.parameters.items() if required],
            *map(self._table, module.tables),
            [line for net in module.registers for line in self._register(net)],
            self._power_up() if module.powers_up and not module.resets_everything else [],
            *self._body(module.body),
            *map(self._loop, module.loops),
            *map(self._assertions, module.assertions),
        ]
        blocks.insert(0, [line for text in sorted(self._constants.values()) for line in text.splitlines()])
        blocks.append(self._unused([*inputs, *module.registers, *module.body.wires]))
        gate = runtime_text("hdl/clock_gate.v").replace("CELL", module.clock_gate.name) if module.clock_gate else ""
        waivers = [*LINT_WAIVERS]
        waivers += ["WIDTHCONCAT"] * any(net.packed and net.length > LONGEST_REPLICATION for net in module.registers)
        sections = [
            [f"{COMMENT} {module.heading}"],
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
            (f"parameter {vector(net.type)}{net.name} = {net.type.width}'b{'x' if required else 0}", "")
            for net, required in module.parameters.items()
        ]
        ports = [
            (f"{'output' if is_output else 'input '} wire {vector(net.type)}{net.name}", net.comment)
            for net, is_output in module.ports.items()
        ]
        opening = [f"module {module.name} ("]
        if parameters:
            opening = [f"module {module.name} #(", *indented(spelling.listed(parameters, ",", COMMENT)), ") ("]
        return [*opening, *indented(spelling.listed(ports, ",", COMMENT)), ");"]

    def _table(self, net: Net) -> list[str]:
        """A `case` is what every tool takes for a read-only memory."""
        index = NetType(NetKind.UNSIGNED, (net.length - 1).bit_length())
        *entries, last = [f"{net.name} = {number(net.type, value)};" for value in self._module.tables[net]]
        arms = [*[f"{position}: {entry}" for position, entry in enumerate(entries)], f"default: {last}"]
        head = f"function {vector(net.type)}{net.name}(input {vector(index)}at$);"
        return [head, *indented(["case (at$)", *indented(arms), "endcase"]), "endfunction"]

    def _register(self, net: Net) -> list[str]:
        if net.packed:
            return _line(f"reg [{net.length - 1}:0] {net.name};", net.comment)
        bounds = f" [0:{net.length - 1}]" if net.length else ""
        attribute = '(* no_rw_check, ramstyle = "no_rw_check" *) ' * net.collision_free
        if net.synchronises:
            attribute = f"(* {', '.join(map(' = '.join, spelling.SYNCHRONISER.items()))} *)\n"
        return _line(f"{attribute}reg {vector(net.type)}{net.name}{bounds};", net.comment)

    def _power_up(self) -> list[str]:
        """Of every register, or one that reset leaves alone could take an X from another at the first edge."""
        registers = self._module.registers
        scalars = [
            f"{net.name} = {0 if net.packed else number(net.type, 0)};"
            for net in registers
            if net.packed or not (net.length or net.memory_output)
        ]
        outputs = [f"{net.name} = {number(net.type, 0)};" for net in registers if net.memory_output]
        scalars += ["`ifndef SYNTHESIS  // a block of RAM would need logic for this", *outputs, "`endif"] * bool(
            outputs
        )
        arrays = [self._zeroed(net) for net in registers if net.length and not net.packed]
        return paragraphs([["initial begin", *indented(scalars), "end"] if scalars else [], *arrays])

    def _zeroed(self, array: Net) -> list[str]:
        """In blocks, since Yosys takes a time that is quadratic in the length of an initial loop."""
        stride, first = max(ZEROED_TOGETHER, -(-array.length // LONGEST_LOOP)), self._module.array_names[array]
        loop = f"for (k$ = {first}; k$ < {first} + {stride} && k$ < {array.length}; k$ = k$ + 1)"
        body = ["integer k$;", *_line(f"initial {loop} {array.name}[k$] = {number(array.type, 0)};")]
        return _generate([first], _for(first, "0", f"{first} < {array.length}", stride, f"{array.name}$zero", body))

    def _unused(self, nets: list[Net]) -> list[str]:
        """Lint tools take this for a statement that the bits are left over on purpose."""
        names = [net.name for net in nets if self._read[net] != _all_bits(net)]
        return _line(f"wire unused$ = &{{1'b0, {', '.join(names)}}};") if names else []

    def _body(self, body: rtl.ModuleBody) -> list[list[str]]:
        wires, drivers, instances = [], [], []
        for net, value in body.wires.items():
            wires += _line(f"wire {vector(net.type)}{net.name}{self._driven(value) if value else ''};", net.comment)
        for net, driver, comment in body.outputs:
            drivers += _line(f"assign {net.name}{self._driven(driver)};", comment)
        for component, name, connections, comment, by_name in body.instances:
            inputs = len(component.inputs)
            names = [*map(self._expression, connections[:inputs]), *[net.name for net in connections[inputs:]]]
            if by_name:
                ports = component.inputs + component.outputs
                names = [f".{port.name}({actual})" for port, actual in zip(ports, names, strict=True)]
            given = ", ".join(f".{parameter}({value})" for parameter, value in component.parameters)
            module = f"{component.name} #({given})" if given else component.name
            instances += _line(f"{module} {name} ({', '.join(names)});", comment)
        return [wires, instances, drivers, *map(self._process, body.processes)]

    def _process(self, process: rtl.ClockedProcess) -> list[str]:
        edges, statements = f"posedge {self._expression(process.clock)}", process.statements
        if process.asynchronous:
            (net, level), resets = process.asynchronous
            edges += f" or {'posedge' if level else 'negedge'} {net.name}"
            active = net if level else rtl.WordOperation(BIT, Op.NOT, (net,))
            statements = [rtl.IfChain([(active, resets), (None, statements)] if statements else [(active, resets)])]
        return [f"always @({edges}) begin", *self._statements(statements), "end"]

    def _assertions(self, block: rtl.AssertionBlock) -> list[str]:
        """SystemVerilog's immediate assertions, which are what SymbiYosys and Verilator both take."""
        checks = []
        for name, is_assumed, condition, comment in block.assertions:
            checks += _line(f"{name}: {'assume' if is_assumed else 'assert'} ({self._expression(condition)});", comment)
        opening = f"always @(posedge {self._expression(block.clock)}) if ({self._expression(block.is_instant)}) begin"
        from_reset = ["`ifdef FORMAL", f"initial assume ({self._expression(block.resetting)});", "`endif"]
        return ["`ifndef SYNTHESIS", *from_reset, opening, *indented(checks), "end", "`endif"]

    def _loop(self, loop: rtl.GenerateLoop) -> list[str]:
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
        target, value, position, comment, low = assignment
        new, index = self._expression(value), f"[{self._expression(position)}]" if position else ""
        if target.packed and not position:
            new = f"{{{target.length}{{{new}}}}}"
        part = "" if low is None else f"[{low + value.type.width - 1}:{low}]"
        return _line(f"{opening}{target.name}{index}{part} <= {new};", comment)

    def _choice(self, choice: rtl.IfChain) -> list[str]:
        lines = []
        is_brief = all(len(body) == 1 and isinstance(body[0], Assignment) for _, body in choice.arms)
        for position, (condition, body) in enumerate(choice.arms):
            opening = "else " * bool(position) + (f"if ({self._expression(condition)}) " if condition else "")
            if is_brief and isinstance(body[0], Assignment):
                lines += self._assignment(body[0], opening)
            else:
                lines += [*_line(f"{'end ' * bool(position)}{opening}begin"), *self._statements(body)]
        return lines if is_brief else [*lines, "end"]

    # Expressions

    def _driven(self, driver: rtl.Driver) -> str:
        if not isinstance(driver, rtl.Multiplexer):
            return f" = {self._expression(driver)}"
        arms = [f"{self._operand(condition)} ? {self._operand(value)} :" for condition, value in driver.arms]
        return ("\n" if len(arms) > 1 else " ").join([" =", *arms, self._operand(driver.otherwise)])

    def _operand(self, e: Expression) -> str:
        text = self._expression(e)
        is_atom = not isinstance(e, rtl.WordOperation) or e.op is Op.NOT
        return text if is_atom and not text.startswith("-") else f"({text})"

    def _expression(self, e: Expression) -> str:
        match e:
            case Net():
                self._read[e] = _all_bits(e)
                return e.name
            case SizedNumber(_, _, name, True):
                self._constants[name] = IN_SYNTHESIS.format(name)
                return name
            case SizedNumber(type_, value, name):
                if name:
                    self._constants[name] = f"localparam {vector(type_)}{name} = {number(type_, value)};"
                return name or number(type_, value)
            case PartSelect(type_, net, low):
                self._read[net] |= ((1 << type_.width) - 1) << low
                bits = f"{net.name}[{low}]" if type_ == BIT else f"{net.name}[{low + type_.width - 1}:{low}]"
                return f"$signed({bits})" if type_.signed else bits
            case rtl.ElementSelect(_, array, position):
                if array in self._module.tables:
                    return f"{array.name}({self._expression(position)})"
                if array.packed and isinstance(position, SizedNumber):
                    return self._expression(PartSelect(BIT, array, position.value))
                return f"{self._expression(array)}[{self._expression(position)}]"
            case rtl.Widening(type_, operand):
                return self._widened(operand, type_)
            case rtl.WordOperation(type_, op, operands):
                return filled(spelling_of(op, type_.signed).verilog, [*map(self._operand, operands)], type_.width)
            case _:
                assert_never(e)

    def _widened(self, e: Expression, type_: NetType) -> str:
        text, signed = self._expression(e), e.type.signed
        if extra := type_.width - e.type.width:
            padding = f"{{{extra}{{{text}[{e.type.width - 1}]}}}}" if signed else f"{extra}'d0"
            text, signed = f"{{{padding}, {text}}}", False
        elif signed == type_.signed:
            return self._operand(e)
        return text if signed == type_.signed else f"${'signed' if type_.signed else 'unsigned'}({text})"
