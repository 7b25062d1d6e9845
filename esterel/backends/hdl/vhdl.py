"""Prints the register-transfer model as VHDL that is valid as 93 and as 2008."""

from __future__ import annotations

from esterel.backends.hdl import layout, rtl
from esterel.backends.hdl.layout import indented, paragraphs
from esterel.backends.hdl.rtl import BIT, Assignment, Expression, Net, Number, Operation, Shape, Slice, Statement, Style
from esterel.files import runtime_text
from esterel.ir.operators import Op

COMMENT = "--"
LIBRARIES = ["library ieee;", "use ieee.std_logic_1164.all;", "use ieee.numeric_std.all;"]
USE_WORK = "use work.all;  -- VHDL-93 binds a component only to a visible entity"
LARGEST_INTEGER = (1 << 31) - 1

COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.GE)
PREFIXES = {Op.NOT: "not ", Op.BIT_NOT: "not ", Op.NEG: "0 - "}
SHIFTS = {Op.SHIFT_LEFT: "shift_left", Op.SHIFT_RIGHT: "shift_right"}
SPELLINGS = {Op.NE: "/=", Op.MOD: "rem", Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor"}
CALLS = (Op.WRAP, Op.INDEX, Op.MUL, *SHIFTS, *COMPARISONS)  # printed so that they need no brackets


def print_vhdl(module: rtl.Module) -> str:
    return _Printer(module).text()


def subtype(shape: Shape) -> str:
    return shape.style.value + ("" if shape in (BIT, rtl.INTEGER) else f"({shape.width - 1} downto 0)")


def zero(shape: Shape) -> str:
    """As an initial value."""
    return number(shape, 0) if shape in (BIT, rtl.INTEGER) else "(others => '0')"


def number(shape: Shape, value: int) -> str:
    if shape in (BIT, rtl.INTEGER):
        return f"'{value}'" if shape == BIT else str(value)
    if abs(value) <= LARGEST_INTEGER and shape.style is not Style.VECTOR:
        return f"to_{shape.style.value}({value}, {shape.width})"
    return f"""{shape.style.value}'("{value % (1 << shape.width):0{shape.width}b}")"""


def _line(text: str, comment: str = "") -> list[str]:
    return layout.statement(text, COMMENT, comment)


def _clause(keyword: str, items: list[tuple[str, str]]) -> list[str]:
    return indented([f"{keyword} (", *indented(layout.listed(items, ";", COMMENT)), ");"]) if items else []


def _ports(ports: list[rtl.Port]) -> list[str]:
    items = [(f"{net.name} : {'out' if out else 'in'} {subtype(net.shape)}", net.comment) for net, out in ports]
    return _clause("port", items)


def _component(cell: rtl.Cell) -> list[str]:
    ports = [rtl.Port(net, net in cell.outputs) for net in cell.inputs + cell.outputs]
    return [f"component {cell.name} is", *_ports(ports), "end component;"]


def _refusal_if_unset(module: rtl.Module, generic: Net) -> list[str]:
    """Having no default is enough, except at the top of GHDL's simulator, which takes the first value of the type."""
    if generic.shape == rtl.INTEGER:
        is_set = f"""{generic.name} /= integer'left or {module.name}'path_name /= ":{module.name.lower()}:\""""
    else:
        bits = generic.name if generic.shape == BIT else f"std_logic_vector({generic.name})"
        is_set = f"not ieee.std_logic_1164.is_x({bits})"
    report = f'report "generic {generic.name} must be set" severity std.standard.failure;'
    return ["-- pragma translate_off", f"assert {is_set}", *indented([report]), "-- pragma translate_on"]


def _cast(text: str, own: Style, wanted: Style) -> str:
    return text if own is wanted else f"{wanted.value}({text})"


class _Printer:
    def __init__(self, module: rtl.Module) -> None:
        self._module = module
        self._needs_to_logic = False

    def text(self) -> str:
        module = self._module
        refusals = [_refusal_if_unset(module, net) for net, required in module.parameters if required]
        statements = paragraphs([*refusals, *self._body(module.body), *map(self._loop, module.loops)])
        cells = {instance.cell.name: instance.cell for instance in module.body.instances}
        declarations = [
            runtime_text("hdl/to_logic.vhd").splitlines() if self._needs_to_logic else [],
            *map(_component, cells.values()),
            *[self._signals([table]) for table in module.tables],
            self._signals(module.registers),
            self._signals(list(module.body.wires)),
        ]
        generics = [
            (f"{net.name} : {subtype(net.shape)}" + ("" if required else f" := {zero(net.shape)}"), "")
            for net, required in module.parameters
        ]
        gate = runtime_text("hdl/clock_gate.vhd").replace("CELL", module.clock_gate.name) if module.clock_gate else ""
        sections = [
            [f"{COMMENT} {line}" for line in module.heading],
            gate.splitlines(),
            [*LIBRARIES, USE_WORK] if cells else LIBRARIES,
            [f"entity {module.name} is", *_clause("generic", generics), *_ports(module.ports), "end entity;"],
            [f"architecture rtl of {module.name} is", *indented(paragraphs(declarations))],
            ["begin", *indented(statements), "end architecture;"],
        ]
        return "\n".join(paragraphs(sections)) + "\n"

    def _signals(self, nets: list[Net]) -> list[str]:
        """Initial values keep the simulator from warning of metavalues before the first reset."""
        lines = []
        for net in nets:
            type_, initial = subtype(net.shape), zero(net.shape)
            if net.length:
                name = self._module.array_names[net]
                lines.append(f"type {name} is array (0 to {net.length - 1}) of {type_};")
                type_, initial = name, f"(others => {initial})"
            if entries := self._module.tables.get(net):
                initial = f"({', '.join([number(net.shape, entry) for entry in entries])})"
            lines += _line(f"{'constant' if entries else 'signal'} {net.name} : {type_} := {initial};", net.comment)
        return lines

    def _body(self, body: rtl.Body) -> list[list[str]]:
        wires, drivers, instances = [], [], []
        for net, value in body.wires.items():
            wires += _line(f"{net.name}{self._driven(value)};", net.comment) if value else []
        for driver in body.drivers:
            drivers += _line(f"{self._target(driver)}{self._driven(driver.value)};", driver.comment)
        for cell, name, connections, comment in body.instances:
            actuals = ", ".join(net.name for net in connections)
            instances += _line(f"{name} : {cell.name} port map ({actuals});", comment)
        processes = []
        for clock, statements in body.processes:
            edge = [f"if rising_edge({clock.name}) then", *self._statements(statements), "end if;"]
            processes.append([f"process ({clock.name})", "begin", *indented(edge), "end process;"])
        return [wires, instances, drivers, *processes]

    def _loop(self, loop: rtl.Loop) -> list[str]:
        return [
            f"{loop.name} : for {loop.counter.name} in 0 to {loop.length - 1} generate",
            *indented(self._signals(list(loop.body.wires))),
            "begin",
            *indented(paragraphs(self._body(loop.body))),
            "end generate;",
        ]

    # Statements

    def _statements(self, statements: list[Statement]) -> list[str]:
        lines = []
        for statement in statements:
            if isinstance(statement, Assignment):
                value = self._expression(statement.value)
                if statement.target.packed and not statement.position:
                    value = f"(others => {value})"
                lines += _line(f"{self._target(statement)} <= {value};", statement.comment)
                continue
            for position, (condition, body) in enumerate(statement.arms):
                keyword = "elsif" if position else "if"
                lines += _line(f"{keyword} {self._condition(condition)} then" if condition else "else")
                lines += self._statements(body)
            lines.append("end if;")
        return indented(lines)

    def _target(self, assignment: Assignment) -> str:
        return assignment.target.name + (f"({self._integer(assignment.position)})" if assignment.position else "")

    # Expressions

    def _driven(self, value: Expression) -> str:
        arms = []
        while isinstance(value, Operation) and value.op is Op.CHOOSE:
            condition, chosen, value = value.operands
            arms.append(f"{self._expression(chosen)} when {self._condition(condition)} else")
        return ("\n" if len(arms) > 1 else " ").join([" <=", *arms, self._expression(value)])

    def _condition(self, e: Expression) -> str:
        if isinstance(e, Operation) and e.op in COMPARISONS:
            return self._infix(e)
        if isinstance(e, Operation) and e.op is Op.NOT:
            return f"{self._operand(e.operands[0])} = '0'"
        return ("true" if e.value else "false") if isinstance(e, Number) else f"{self._operand(e)} = '1'"

    def _integer(self, e: Expression) -> str:
        if isinstance(e, Number):
            return str(e.value)
        return self._expression(e) if e.shape == rtl.INTEGER else f"to_integer({self._expression(e)})"

    def _operand(self, e: Expression, among_gates: bool = False) -> str:
        is_atom = not isinstance(e, Operation) or e.op in CALLS or among_gates and e.op is Op.NOT
        return self._expression(e) if is_atom else f"({self._expression(e)})"

    def _expression(self, e: Expression) -> str:
        if isinstance(e, Net):
            return e.name
        if isinstance(e, Number):
            return number(e.shape, e.value)
        if isinstance(e, Slice) and e.shape == BIT:
            return f"{e.net.name}({e.low})"
        if isinstance(e, Slice):
            return _cast(f"{e.net.name}({e.low + e.shape.width - 1} downto {e.low})", e.net.shape.style, e.shape.style)
        first, last = e.operands[0], e.operands[-1]
        if e.op is Op.WRAP:
            return self._conversion(first, e.shape)
        if e.op is Op.INDEX:
            return f"{self._expression(first)}({self._integer(last)})"
        if e.op in PREFIXES:
            return PREFIXES[e.op] + self._operand(first)
        if e.op in SHIFTS:
            return f"{SHIFTS[e.op]}({self._expression(first)}, {self._integer(last)})"
        if e.op is Op.MUL:  # resizing a signed product would keep its sign, not its low bits
            product = _cast(self._infix(e), e.shape.style, Style.UNSIGNED)
            return _cast(f"resize({product}, {e.shape.width})", Style.UNSIGNED, e.shape.style)
        if e.op in COMPARISONS:
            self._needs_to_logic = True
            return f"to_logic({self._infix(e)})"
        return self._infix(e)

    def _infix(self, e: Operation) -> str:
        operands = [self._operand(operand, among_gates=e.op in (Op.AND, Op.OR)) for operand in e.operands]
        last = e.operands[-1]
        takes_integer = e.op in (Op.ADD, Op.SUB, *COMPARISONS) and last.shape != BIT
        if takes_integer and isinstance(last, Number) and 0 <= last.value <= LARGEST_INTEGER:
            operands[-1] = str(last.value)
        return f" {SPELLINGS.get(e.op, e.op.value)} ".join(operands)

    def _conversion(self, e: Expression, shape: Shape) -> str:
        text, style = self._expression(e), e.shape.style
        if style is Style.INTEGER:
            return f"to_signed({text}, {shape.width})"
        if shape.width > e.shape.width:
            numeric = Style.SIGNED if e.shape.signed else Style.UNSIGNED
            text, style = f"resize({_cast(text, style, numeric)}, {shape.width})", numeric
        return _cast(text, style, shape.style)
